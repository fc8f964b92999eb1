//! The parts of a function's name.

/// `k8s.io/client-go/rest.(*Request).Do` has the package, the receiver `Request` and the name `Do`.
/// Type arguments are left out. A closure's name ends the chain that it is in, as `Run.func1` does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symbol<'a> {
    pub package: &'a str,
    pub receiver: &'a str,
    pub name: &'a str,
}

impl<'a> Symbol<'a> {
    pub fn parse(full: &'a str) -> Self {
        // Type arguments hold slashes and dots of their own.
        let head = full.split_once('[').map_or(full, |(head, _)| head);
        let folder = head.rfind('/').unwrap_or(0);
        let Some(dot) = head[folder..].find('.') else { return Self { name: full, ..Self::default() } };
        let (package, rest) = (&full[..folder + dot], &full[folder + dot + 1..]);

        let (first, after) = match (rest.find(['[', '.']), rest.rfind(']')) {
            (Some(open), Some(close)) if rest[open..].starts_with('[') && open < close => {
                (&rest[..open], rest[close + 1..].trim_start_matches([')', '.']))
            }
            _ => rest.split_once('.').unwrap_or((rest, "")),
        };
        match after {
            "" => Self { package, receiver: "", name: first },
            name => Self { package, receiver: first.trim_matches(['(', '*', ')']), name },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(full: &str) -> [&str; 3] {
        let symbol = Symbol::parse(full);
        [symbol.package, symbol.receiver, symbol.name]
    }

    #[test]
    fn a_method_has_a_receiver_and_a_function_has_none() {
        assert_eq!(parts("k8s.io/client-go/rest.(*Request).Do"), ["k8s.io/client-go/rest", "Request", "Do"]);
        assert_eq!(parts("time.Time.Add"), ["time", "Time", "Add"]);
        assert_eq!(parts("main.main"), ["main", "", "main"]);
    }

    #[test]
    fn type_arguments_are_left_out() {
        assert_eq!(parts("a.io/b.(*Client[go.shape.*c.io/d.E]).Get"), ["a.io/b", "Client", "Get"]);
        assert_eq!(parts("a.io/b.Kind[go.shape.[]c.io/d.E]"), ["a.io/b", "", "Kind"]);
    }
}
