//! Splits a shell script into its commands, and sets comments and here-documents apart.

use std::mem::take;
use std::sync::LazyLock;

use regex::Regex;

/// What follows the first `<` of a here-document's operator.
static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^ \t\n;&|<>()'"])+)"#).unwrap());

#[derive(Default)]
pub struct Lines<'a> {
    pub commands: Vec<Line>,
    /// The lines of its here-documents.
    pub documents: Vec<&'a str>,
}

/// One simple command, with the keywords before it.
#[derive(Debug, Default)]
pub struct Line {
    /// Each command substitution is [`OUTPUT`], unless it is one word.
    pub text: String,
    /// What stands between it and the command before.
    pub after: Separator,
    /// The commands whose output it takes, at any depth.
    pub substitutions: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Separator {
    #[default]
    Plain,
    /// `&&`, `||` or a pipe, so that it may not run, or runs in a shell of its own.
    Operator,
    /// `;;`.
    CaseEnd,
}

/// Stands for the output of a command.
pub const OUTPUT: &str = "$(…)";

/// A command that is interrupted by a substitution.
struct Outer {
    text: String,
    quote: Option<char>,
    closer: char,
    /// The parentheses that are open within the substitution.
    depth: usize,
}

/// The commands of a script, while they are put together.
#[derive(Default)]
struct Commands {
    done: Vec<Line>,
    line: Line,
    outer: Vec<Outer>,
}

impl Commands {
    fn end(&mut self, text: String, separator: Separator) {
        if !self.outer.is_empty() {
            self.line.substitutions.push(text);
        } else if !text.trim().is_empty() {
            self.done.push(Line { text, ..take(&mut self.line) });
        }
        if self.outer.is_empty() && separator != Separator::Plain {
            self.line.after = separator;
        }
    }
}

/// The line that ends a here-document.
struct Delimiter {
    word: String,
    allows_tabs: bool,
}

/// Splits at line ends, `;`, `&` and `|` outside quotes.
pub fn split(text: &str) -> Lines<'_> {
    let mut lines = Lines::default();
    let (mut commands, mut command) = (Commands::default(), String::new());
    let mut delimiters = Vec::new();
    // Each search for a delimiter that is missing would read to the end again.
    let mut has_open_document = false;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match (c, quote) {
            ('\\', None | Some('"')) => match chars.next() {
                Some('\n') | None => {}
                Some(escaped) => command.extend([c, escaped]),
            },
            (')' | '`', _)
                if commands.outer.last().is_some_and(|it| it.closer == c && it.depth == 0)
                    && (quote.is_none() || c == '`') =>
            {
                let inner = take(&mut command);
                let is_word = c == ')' && inner.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                let shown = if is_word { format!("$({inner})") } else { OUTPUT.into() };
                commands.end(inner, Separator::Plain);
                if let Some(outer) = commands.outer.pop() {
                    (command, quote) = (outer.text + &shown, outer.quote);
                }
            }
            // Arithmetic, in which `<<` is a shift.
            ('$' | '(', None | Some('"')) if let Some(end) = arithmetic(c, quote, rest) => {
                command += if c == '$' { OUTPUT } else { ":" };
                chars = rest[end..].chars();
            }
            ('$' | '`', None | Some('"')) if c == '`' || rest.starts_with('(') => {
                let closer = if c == '`' { c } else { chars.next().map_or(c, |_| ')') };
                commands.outer.push(Outer {
                    text: take(&mut command),
                    quote: quote.take(),
                    closer,
                    depth: 0,
                });
            }
            ('\'' | '"', None) => {
                quote = Some(c);
                command.push(c);
            }
            (_, Some(opening)) => {
                quote = if c == opening { None } else { quote };
                command.push(c);
            }
            ('#', None) if command.is_empty() || command.ends_with([' ', '\t']) => {
                chars = rest[rest.find('\n').unwrap_or(rest.len())..].chars();
            }
            ('<', None) => {
                if let Some(found) = HERE_DOCUMENT.captures(rest)
                    && !command.ends_with('<')
                {
                    let word = found[2].replace(['\'', '"', '\\'], "");
                    delimiters.push(Delimiter { word, allows_tabs: &found[1] == "-" });
                    // `cat<<END` is two words.
                    if !command.ends_with(|c: char| c.is_ascii_digit()) {
                        command.push(' ');
                    }
                }
                command.push(c);
            }
            ('(' | ')', None) => {
                if let Some(outer) = commands.outer.last_mut() {
                    outer.depth = if c == '(' { outer.depth + 1 } else { outer.depth.saturating_sub(1) };
                }
                command.push(c);
            }
            ('&', None) if command.ends_with('>') => command.push(c),
            (';', None) if rest.starts_with(';') => commands.end(take(&mut command), Separator::CaseEnd),
            (';', None) => commands.end(take(&mut command), Separator::Plain),
            ('&' | '|', None) => commands.end(take(&mut command), Separator::Operator),
            ('\n', None) => {
                commands.end(take(&mut command), Separator::Plain);
                for delimiter in take(&mut delimiters) {
                    // One without an end may be misread, and must not swallow the commands after it.
                    if !has_open_document && let Some((document, after)) = delimiter.split(chars.as_str()) {
                        lines.documents.extend(document.lines());
                        chars = after.chars();
                    } else {
                        has_open_document = true;
                    }
                }
            }
            _ => command.push(c),
        }
    }
    // A substitution that never ends must not swallow the command that it is in.
    while let Some(outer) = commands.outer.pop() {
        commands.line.substitutions.push(std::mem::replace(&mut command, outer.text + OUTPUT));
    }
    commands.end(command, Separator::Plain);
    Lines { commands: commands.done, ..lines }
}

/// How much of `rest` belongs to a `$((…))` or a `((…))` that starts with `first`, if it runs no command.
fn arithmetic(first: char, quote: Option<char>, rest: &str) -> Option<usize> {
    let opening = if first == '$' { "((" } else { Some("(").filter(|_| quote.is_none())? };
    let inner = rest.strip_prefix(opening)?;
    let end = inner[..inner.floor_char_boundary(200)].find("))")?;
    (!inner[..end].contains("$(") && !inner[..end].contains('`')).then_some(opening.len() + end + 2)
}

impl Delimiter {
    /// What comes before it, and what after.
    fn split<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let content = if self.allows_tabs { line.trim_start_matches('\t') } else { line };
            if content.trim_end_matches('\n') == self.word {
                return Some((&text[..start], &text[start + line.len()..]));
            }
            start += line.len();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_here_document_is_no_command() {
        for operator in ["<<END", "<< 'END'", "<<\\END", "<<-\"END\" >/a # note", "<<END | tee /a"] {
            let text = format!("cat{operator}\nit's; /text\nEND\nlast");
            let Lines { commands, documents } = split(&text);
            assert_eq!(
                (documents, commands.last().unwrap().text.as_str()),
                (vec!["it's; /text"], "last"),
                "{operator}"
            );
        }
        assert_eq!(split("a <<-A; b <<B\n\t1\n\tA\n\tB\nB\n").documents, ["\t1", "\tB"]);
    }

    #[test]
    fn what_only_looks_like_one_swallows_nothing() {
        for line in ["cat <<<END", "echo '<<END'", "echo $((1<<END))", "# <<END", "cat <<OTHER"] {
            assert!(
                split(&format!("{line}\n/manager\nEND")).commands.iter().any(|it| it.text == "/manager"),
                "{line}"
            );
        }
    }
}
