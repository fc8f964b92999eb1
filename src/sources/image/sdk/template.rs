//! Reduces a Go or Jinja template to lines of text, each with how certain it is to be written.
//! Nothing is rendered: what an expression would write becomes a mark.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::definitions::{self, Definitions};
use super::expression::{truth, value_at};
use super::step::Certainty;
use super::text::COMPUTED;

static GO_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{\{-?\s*/\*.*?\*/\s*-?\}\}|\{\{-?(.*?)-?\}\}").unwrap());
static JINJA_TAG: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\{#.*?#\}|\{%[-+]?(.*?)[-+]?%\}|\{\{(.*?)\}\}").unwrap());

#[derive(Clone, Copy)]
pub enum Dialect<'a> {
    /// With the chart's values.
    Go(&'a Value, &'a Definitions<'a>),
    Jinja,
}

#[derive(Debug)]
pub struct Line {
    pub text: String,
    pub number: u64,
    pub certainty: Certainty,
}

#[derive(Default)]
pub struct Template {
    pub lines: Vec<Line>,
    pub effects: Vec<Effect>,
}

/// What a Go template does besides writing its own lines.
pub struct Effect {
    pub kind: EffectKind,
    /// The definition that it stands in. Its certainty is then that of a call of it.
    pub within: Option<String>,
    pub number: u64,
    pub certainty: Certainty,
}

pub enum EffectKind {
    /// An expression that calls `lookup`.
    Lookup(String),
    /// A call of a definition. `None` if its name is computed.
    Include(Option<String>),
    /// It starts a document that is not among the template's lines.
    Document,
}

/// An `if`, a loop or a definition that is open.
struct Block {
    /// Of the branch that is being read, the enclosing blocks included.
    certainty: Certainty,
    /// That no earlier branch was taken.
    rest: Certainty,
    /// The definition that it is, or is in. That writes nothing where it stands.
    definition: Option<Rc<str>>,
}

enum Tag {
    Open(Certainty),
    Define(Rc<str>),
    /// A plain `else` has a condition that is on.
    Else(Certainty),
    End,
    Output,
    Silent,
}

pub fn read(text: &str, dialect: Dialect) -> Template {
    let pattern = if let Dialect::Jinja = dialect { &JINJA_TAG } else { &GO_TAG };
    let mut reader = Reader { template: Template::default(), blocks: Vec::new(), line: None, number: 1 };
    let mut end = 0;
    for found in pattern.captures_iter(text) {
        let whole = found.get_match();
        reader.write(&text[end..whole.start()]);
        end = whole.end();
        let code = found.get(1).or(found.get(2)).map_or("", |code| code.as_str().trim());
        if let Dialect::Go(..) = dialect {
            reader.note_effects(code);
        }
        let tag = match dialect {
            Dialect::Go(values, _) => go_tag(code, values),
            Dialect::Jinja if found.get(2).is_some() => Tag::Output,
            Dialect::Jinja => jinja_tag(code),
        };
        match (tag, dialect) {
            // `kind: {{ .Values.kind }}`.
            (Tag::Output, Dialect::Go(values, _)) if reader.is_at("kind:") => {
                let value = value_at(code.trim_end_matches("| quote").trim(), values).and_then(Value::as_str);
                // No kind is that long, and each line would have a copy.
                let value = value.filter(|value| value.len() < 256);
                reader.write(&value.map_or(COMPUTED.into(), |value| value.replace('\n', " ")));
            }
            (Tag::Output, Dialect::Go(values, definitions)) if reader.is_at("  namespace:") => {
                reader.write(&definitions.namespace(code, values));
            }
            (tag, _) => reader.apply(tag),
        }
        reader.number += whole.as_str().matches('\n').count() as u64;
    }
    reader.write(&text[end..]);
    reader.write("\n");
    reader.template
}

struct Reader {
    template: Template,
    blocks: Vec<Block>,
    line: Option<Line>,
    number: u64,
}

impl Reader {
    fn certainty(&self) -> Certainty {
        self.blocks.last().map_or(Certainty::On, |block| block.certainty)
    }

    fn is_defining(&self) -> bool {
        self.definition().is_some()
    }

    fn definition(&self) -> Option<Rc<str>> {
        self.blocks.last()?.definition.clone()
    }

    /// Whether the line so far is this key, indented at least as far.
    fn is_at(&self, key: &str) -> bool {
        let Some(line) = &self.line else { return false };
        let indent = line.text.trim_end_matches([' ', '"', '\'']).strip_suffix(key);
        indent.is_some_and(|indent| indent.is_empty() || key.starts_with(' ') && indent.trim().is_empty())
    }

    fn note(&mut self, kind: EffectKind) {
        let within = self.definition().as_deref().map(String::from);
        self.template.effects.push(Effect { kind, within, number: self.number, certainty: self.certainty() });
    }

    fn note_effects(&mut self, code: &str) {
        if code.contains("lookup") {
            self.note(EffectKind::Lookup(code.into()));
        }
        for name in definitions::included(code) {
            self.note(EffectKind::Include(name.map(String::from)));
        }
        // Text from a value or a file that is not indented may be whole objects.
        let is_foreign = ["tpl ", ".Files.Get", "$.Files.Get"].iter().any(|start| code.starts_with(start));
        let is_at_margin = self.line.as_ref().is_none_or(|line| line.text.is_empty());
        if is_foreign && is_at_margin && !code.contains("indent") && !self.is_defining() {
            self.note(EffectKind::Document);
        }
    }

    fn write(&mut self, text: &str) {
        for part in text.split_inclusive('\n') {
            if self.is_defining() && part.starts_with("---") && part.trim() == "---" {
                self.note(EffectKind::Document);
            } else if !self.is_defining() {
                let (number, certainty) = (self.number, self.certainty());
                let line = self.line.get_or_insert(Line { text: String::new(), number, certainty });
                if line.text.trim().is_empty() {
                    line.certainty = certainty;
                } else if line.certainty != certainty && !part.trim().is_empty() {
                    // A condition within a line makes its value computed.
                    line.text.push(COMPUTED);
                }
                line.text.push_str(part.trim_end_matches(['\n', '\r']));
            }
            if part.ends_with('\n') {
                self.template.lines.extend(self.line.take().filter(|line| !line.text.trim().is_empty()));
                self.number += 1;
            }
        }
    }

    fn apply(&mut self, tag: Tag) {
        let (outer, definition) = (self.certainty(), self.definition());
        match tag {
            Tag::Open(condition) => {
                let (certainty, rest) = (outer.min(condition), outer.min(condition.negated()));
                self.blocks.push(Block { certainty, rest, definition });
            }
            Tag::Define(name) => {
                self.blocks.push(Block {
                    certainty: Certainty::On,
                    rest: Certainty::Off,
                    definition: Some(name),
                });
            }
            Tag::Else(condition) => {
                if let Some(block) = self.blocks.last_mut() {
                    block.certainty = block.rest.min(condition);
                    block.rest = block.rest.min(condition.negated());
                }
            }
            Tag::End => drop(self.blocks.pop()),
            Tag::Output => self.write(&COMPUTED.to_string()),
            Tag::Silent => {}
        }
    }
}

fn keyword(code: &str) -> (&str, &str) {
    let (word, rest) =
        code.split_at(code.find(|c: char| c.is_whitespace() || c == '(').unwrap_or(code.len()));
    (word, rest.trim())
}

fn go_tag(code: &str, values: &Value) -> Tag {
    // `range $name, $item := .Values.items` runs if `.Values.items` has anything.
    let condition = |code: &str| truth(code.split_once(":=").map_or(code, |(_, value)| value), values);
    match keyword(code) {
        ("if" | "with" | "range", rest) => Tag::Open(condition(rest)),
        ("block", _) => Tag::Open(Certainty::On),
        ("define", name) => Tag::Define(name.trim_matches('"').chars().take(256).collect::<String>().into()),
        ("else", "") => Tag::Else(Certainty::On),
        ("else", rest) => Tag::Else(condition(keyword(rest).1)),
        ("end", _) => Tag::End,
        ("" | "fail" | "break" | "continue", _) => Tag::Silent,
        (word, rest) if word.starts_with('$') && (word.contains('=') || rest.starts_with([':', '='])) => {
            Tag::Silent
        }
        _ => Tag::Output,
    }
}

fn jinja_tag(code: &str) -> Tag {
    match keyword(code) {
        ("if" | "for", _) => Tag::Open(Certainty::Unknown),
        ("elif", _) => Tag::Else(Certainty::Unknown),
        ("else", _) => Tag::Else(Certainty::On),
        ("macro", _) => Tag::Define("".into()),
        ("set", rest) if !rest.contains('=') => Tag::Define("".into()),
        ("endif" | "endfor" | "endmacro" | "endset", _) => Tag::End,
        ("include" | "extends", _) => Tag::Output,
        _ => Tag::Silent,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use Certainty::*;

    fn lines(text: &str, dialect: Dialect) -> Vec<(String, u64, Certainty)> {
        read(text, dialect).lines.into_iter().map(|line| (line.text, line.number, line.certainty)).collect()
    }

    #[test]
    fn each_branch_has_its_own_certainty() {
        let text = "{{- if .Values.a -}}\na\n{{ else if .Values.b }}\nb\n{{ else }}\nc\n{{- end }}\nd";
        let expected = [("a", 2, Off), ("b", 4, On), ("c", 6, Off), ("d", 8, On)];
        assert_eq!(
            lines(text, Dialect::Go(&json!({"b": 1}), &Definitions::default())),
            expected.map(|(a, b, c)| (a.into(), b, c))
        );
    }

    #[test]
    fn comments_definitions_and_assignments_write_nothing() {
        let text =
            "{{/* a }}\n */}}{{ define \"x\" }}\nb{{ if 1 }}c{{ end }}\n{{ end }}{{ $x := 1 }}\nd: {{ $x }}";
        assert_eq!(
            lines(text, Dialect::Go(&Value::Null, &Definitions::default())),
            [(format!("d: {COMPUTED}"), 5, On)]
        );
    }

    #[test]
    fn jinja_conditions_are_not_settled() {
        let expected = [("a".into(), 2, Unknown), ("b".into(), 4, On)];
        assert_eq!(lines("{% if x -%}\na\n{% endif %}{# c #}\nb", Dialect::Jinja), expected);
    }
}
