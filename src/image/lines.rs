//! Splits a shell script into its commands, and sets comments and here-documents apart.

use std::mem::take;
use std::sync::LazyLock;

use regex::Regex;

/// What follows the first `<` of a here-document's operator.
static HERE_DOCUMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[^ \t\n;&|<>()'"])+)"#).unwrap());

#[derive(Default)]
pub struct Lines<'a> {
    pub commands: Vec<String>,
    /// The lines of its here-documents.
    pub documents: Vec<&'a str>,
}

/// The line that ends a here-document.
struct Delimiter {
    word: String,
    allows_tabs: bool,
}

/// Splits at line ends, `;`, `&` and `|` outside quotes.
pub fn split(text: &str) -> Lines<'_> {
    let mut lines = Lines::default();
    let mut command = String::new();
    let mut delimiters = Vec::new();
    // Each search for a delimiter that is missing would read to the end again.
    let mut has_open_document = false;
    // There, `<<` is a shift.
    let mut is_in_arithmetic = false;
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        match (c, quote) {
            ('\\', None | Some('"')) => match chars.next() {
                Some('\n') | None => {}
                Some(escaped) => command.extend([c, escaped]),
            },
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
                    && !is_in_arithmetic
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
            ('(' | ')', None) if rest.starts_with(c) => {
                is_in_arithmetic = c == '(';
                command.push(c);
            }
            ('&', None) if command.ends_with('>') => command.push(c),
            (';' | '&' | '|', None) => lines.commands.push(take(&mut command)),
            ('\n', None) => {
                lines.commands.push(take(&mut command));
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
    lines.commands.push(command);
    lines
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
                (documents, commands.last().unwrap().as_str()),
                (vec!["it's; /text"], "last"),
                "{operator}"
            );
        }
        assert_eq!(split("a <<-A; b <<B\n\t1\n\tA\n\tB\nB\n").documents, ["\t1", "\tB"]);
    }

    #[test]
    fn what_only_looks_like_one_swallows_nothing() {
        for line in ["cat <<<END", "echo '<<END'", "echo $((1<<END))", "# <<END", "cat <<OTHER"] {
            assert!(split(&format!("{line}\n/manager\nEND")).commands.contains(&"/manager".into()), "{line}");
        }
    }
}
