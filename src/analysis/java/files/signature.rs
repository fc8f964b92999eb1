//! Generic signatures, such as `<R:LObject;>La/Base<TR;La/Thing;>;`.

/// A type argument, without its own arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument<'a> {
    Class(&'a str),
    /// The position of one of the class's own type parameters.
    Parameter(usize),
    Other,
}

/// Each class that a signature names, and `None` for each type variable or wildcard.
pub fn classes_in(signature: &str) -> Vec<Option<&str>> {
    let mut classes = Vec::new();
    for part in signature.split(['<', '>', ';']) {
        classes.extend(part.starts_with('*').then_some(None));
        match part.trim_start_matches(['*', '+', '-', '[']) {
            name if name.starts_with('L') => classes.push(Some(&name[1..])),
            name if name.starts_with('T') => classes.push(None),
            _ => {}
        }
    }
    classes
}

/// The type arguments that a class with this signature gives to one of its parents.
pub fn arguments_of<'a>(signature: &'a str, parent: &str) -> Vec<Argument<'a>> {
    let (parameters, parents) =
        if signature.starts_with('<') { inside_brackets(signature) } else { ("", signature) };
    let declarations = top_level(parameters);
    // A further bound of the same parameter starts with a colon.
    let names: Vec<&str> =
        declarations.iter().filter_map(|it| it.split(':').next()).filter(|it| !it.is_empty()).collect();
    let of_parent = top_level(parents)
        .into_iter()
        .find_map(|it| it.strip_prefix('L')?.strip_prefix(parent).filter(|it| it.starts_with('<')));
    let argument = |text: &'a str| match text.split('<').next().unwrap_or(text).split_at_checked(1) {
        Some(("L", name)) => Argument::Class(name),
        Some(("T", name)) => {
            names.iter().position(|it| *it == name).map_or(Argument::Other, Argument::Parameter)
        }
        _ => Argument::Other,
    };
    top_level(inside_brackets(of_parent.unwrap_or_default()).0).into_iter().map(argument).collect()
}

/// What the `<…>` at the start holds, and what follows it.
fn inside_brackets(text: &str) -> (&str, &str) {
    let mut depth = 0;
    for (at, letter) in text.char_indices() {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        if depth == 0 && letter == '>' {
            return (&text[1..at], &text[at + 1..]);
        }
    }
    ("", "")
}

/// Splits at each `;` outside brackets.
fn top_level(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_end = |letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0 && letter == ';'
    };
    text.split(is_end).filter(|part| !part.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_gets_classes_and_type_parameters() {
        let signature = "<A:La/B<TA;>;:La/C;R::La/D;>La/Base<TR;La/List<TA;>;>;La/Other<TA;>;";
        assert_eq!(arguments_of(signature, "a/Base"), [Argument::Parameter(1), Argument::Class("a/List")]);
        assert_eq!(arguments_of(signature, "a/Other"), [Argument::Parameter(0)]);
        assert_eq!(arguments_of(signature, "a/Bas"), []);
        assert_eq!(classes_in("La/Map<+La/K;[TV;*>;"), [Some("a/Map"), Some("a/K"), None, None]);
    }
}
