//! The start-up settings that a call lies behind, and whether given values lead to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// A decision diagram. Each step leads only to earlier ones, and the last step comes first.
/// Without steps, it always holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct When(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Step {
    pub question: Question,
    pub yes: Next,
    pub no: Next,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Next {
    Holds,
    Fails,
    Step(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Question {
    pub setting: Setting,
    pub part: Part,
    pub test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Setting {
    Flag(String),
    Variable(String),
    Gate(String),
    /// A subcommand, which is true if the command line names it.
    Command(String),
    /// A field that no code was seen to set, so that a parser of flags or of a file must fill it.
    Field {
        owner: String,
        name: String,
    },
    /// Something that no workload shows, in words.
    Hidden(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Part {
    Whole,
    /// One item of a list with commas. The code runs once for each.
    Item,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Test {
    IsTrue,
    IsSet,
    Equals(String),
    EqualsInAnyCase(String),
    Is(Measure, i64),
    Below(Measure, i64),
    /// The code branches on it in a way that was not understood. The number tells such branches apart.
    Unclear(u64),
}

/// A number that the code takes from a setting. It compares short strings by their length and bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Measure {
    Length,
    Items,
    Number,
    Bytes { offset: u8, width: u8 },
}

/// What a setting is for one workload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Given {
    Value(String),
    Unset,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Holds,
    Fails,
    /// It turns on these settings, whose values are not known.
    Open(BTreeSet<Setting>),
}

/// Bounds the combinations of items that are tried, where several lists matter.
const MAX_CHOICES: usize = 4096;

impl When {
    pub fn settings(&self) -> BTreeSet<&Setting> {
        self.0.iter().map(|step| &step.question.setting).collect()
    }

    pub fn answer(&self, given: &dyn Fn(&Setting) -> Given) -> Answer {
        let mut answer = Answer::Fails;
        for items in self.choices(given) {
            match self.walk(given, &items) {
                Answer::Holds => return Answer::Holds,
                Answer::Fails => {}
                open => answer = open,
            }
        }
        answer
    }

    /// Every way to pick one item from each list that is asked about.
    fn choices(&self, given: &dyn Fn(&Setting) -> Given) -> Vec<BTreeMap<&Setting, String>> {
        let questions = self.0.iter().map(|step| &step.question);
        let lists: BTreeSet<_> = questions.filter(|q| q.part == Part::Item).map(|q| &q.setting).collect();
        let mut choices = vec![BTreeMap::new()];
        for list in lists {
            let Given::Value(value) = given(list) else { continue };
            let mut longer = Vec::new();
            for item in value.split(',') {
                for mut choice in choices.iter().take(MAX_CHOICES.saturating_sub(longer.len())).cloned() {
                    choice.insert(list, item.trim().to_string());
                    longer.push(choice);
                }
            }
            choices = longer;
        }
        choices
    }

    fn walk(&self, given: &dyn Fn(&Setting) -> Given, items: &BTreeMap<&Setting, String>) -> Answer {
        let mut answers: Vec<Answer> = Vec::new();
        for Step { question, yes, no } in &self.0 {
            let follow = |next: &Next| match next {
                Next::Holds => Answer::Holds,
                Next::Fails => Answer::Fails,
                Next::Step(index) => answers.get(*index).cloned().unwrap_or(Answer::Open(BTreeSet::new())),
            };
            let value = match items.get(&question.setting) {
                Some(item) if question.part == Part::Item => Given::Value(item.clone()),
                _ => given(&question.setting),
            };
            answers.push(match question.test.passes(&value) {
                Some(true) => follow(yes),
                Some(false) => follow(no),
                None => either(&question.setting, follow(yes), follow(no)),
            });
        }
        answers.pop().unwrap_or(Answer::Holds)
    }
}

fn either(setting: &Setting, yes: Answer, no: Answer) -> Answer {
    if yes == no {
        return yes;
    }
    let mut open = BTreeSet::from([setting.clone()]);
    for answer in [yes, no] {
        if let Answer::Open(more) = answer {
            open.extend(more);
        }
    }
    Answer::Open(open)
}

impl Test {
    pub(super) fn passes(&self, given: &Given) -> Option<bool> {
        let value = match given {
            Given::Value(value) => value,
            Given::Unset => "",
            Given::Unknown => return None,
        };
        match self {
            // The spellings of strconv.ParseBool.
            Self::IsTrue => Some(matches!(value, "1" | "t" | "T" | "true" | "TRUE" | "True")),
            Self::IsSet => Some(*given != Given::Unset),
            Self::Equals(text) => Some(value == text),
            Self::EqualsInAnyCase(text) => Some(value.eq_ignore_ascii_case(text)),
            Self::Is(measure, number) => Some(measure.of(value)? == *number),
            Self::Below(measure, number) => Some(measure.of(value)? < *number),
            Self::Unclear(_) => None,
        }
    }
}

impl Measure {
    fn of(self, value: &str) -> Option<i64> {
        match self {
            Self::Length => Some(value.len() as i64),
            Self::Items if value.is_empty() => Some(0),
            Self::Items => Some(value.split(',').count() as i64),
            Self::Number => value.parse().ok(),
            Self::Bytes { offset, width } => {
                let bytes = value.bytes().skip(offset.into()).take(width.min(8).into());
                Some(bytes.rev().fold(0, |number, byte| number << 8 | i64::from(byte)))
            }
        }
    }
}

impl Setting {
    /// As `--set` takes it.
    pub fn name(&self) -> &str {
        let (Self::Flag(name)
        | Self::Variable(name)
        | Self::Gate(name)
        | Self::Command(name)
        | Self::Field { name, .. }
        | Self::Hidden(name)) = self;
        name
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flag(name) => write!(f, "--{name}"),
            Self::Variable(name) => write!(f, "${name}"),
            Self::Gate(name) => write!(f, "the feature gate {name}"),
            Self::Command(name) => write!(f, "the subcommand {name}"),
            Self::Field { owner, name } => write!(f, "its setting {owner}.{name}"),
            Self::Hidden(words) => f.write_str(words),
        }
    }
}
