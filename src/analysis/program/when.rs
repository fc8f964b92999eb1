//! The start-up settings that a call lies behind, and whether given values lead to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// A decision diagram. Each step leads only to earlier ones, and the last step is asked first.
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
    /// The settings do not decide it.
    Maybe,
    Step(usize),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Question {
    About(View, Test),
    /// Whether a condition on the items of lists holds for some choice of items.
    ForSomeItem(When),
}

/// A setting as the code looks at it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct View {
    pub setting: Setting,
    /// The code looks at one item of a list with commas, and runs once for each.
    pub is_item: bool,
    pub case: LetterCase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum LetterCase {
    AsGiven,
    Lower,
    Upper,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Setting {
    Flag(String),
    Variable(String),
    /// A key that a Java program takes from a variable, a system property or a file.
    Property(String),
    Gate(String),
    /// A subcommand, which is true if the command line names it.
    Command(String),
    /// A field of a configuration that some parser fills by reflection. `key` is its name in a file.
    Field {
        owner: String,
        name: String,
        key: String,
    },
    /// Something that no workload shows, in words.
    Hidden(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Test {
    IsTrue,
    IsSet,
    Equals(String),
    EqualsInAnyCase(String),
    StartsWith(String),
    Contains(String),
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
pub enum SettingValue {
    Set(String),
    Unset,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Holds,
    Fails,
    /// It turns on these settings, whose values are not known, or on something that has no name.
    Open(BTreeSet<Setting>),
}

/// Gives the value of each setting.
pub type Lookup<'a> = &'a dyn Fn(&Setting) -> SettingValue;

/// Bounds the combinations of items that are tried, where several lists matter. Past it, the answer is open.
const MAX_CHOICES: usize = 4096;

/// The spellings of Go's `strconv.ParseBool`, which flags and most variables go through.
pub fn is_true(value: &str) -> bool {
    matches!(value, "1" | "t" | "T" | "true" | "TRUE" | "True")
}

/// `WatchAllNamespaces` is `watch`, `all` and `namespaces`, and `APIServer` is `api` and `server`.
pub fn words_of_name(name: &str) -> Vec<String> {
    let letters = Vec::from_iter(name.chars());
    let mut words: Vec<String> = Vec::new();
    for (index, letter) in letters.iter().enumerate() {
        let follows_lower = index > 0 && !letters[index - 1].is_uppercase();
        let starts_word = letters.get(index + 1).is_some_and(|next| next.is_lowercase());
        match words.last_mut() {
            Some(word) if !letter.is_uppercase() || !follows_lower && !starts_word => {
                word.extend(letter.to_lowercase())
            }
            _ => words.push(letter.to_lowercase().collect()),
        }
    }
    words
}

impl When {
    pub fn is_always(&self) -> bool {
        self.0.is_empty()
    }

    /// Its steps, with those inside its questions.
    pub fn size(&self) -> usize {
        let inner =
            |step: &Step| if let Question::ForSomeItem(inner) = &step.question { inner.size() } else { 0 };
        self.0.iter().map(|step| 1 + inner(step)).sum()
    }

    pub fn settings(&self) -> BTreeSet<&Setting> {
        let mut settings = BTreeSet::new();
        for step in &self.0 {
            match &step.question {
                Question::About(view, _) => _ = settings.insert(&view.setting),
                Question::ForSomeItem(inner) => settings.extend(inner.settings()),
            }
        }
        settings
    }

    /// Whether it holds for some choice of one item from each list that it asks about.
    pub fn answer(&self, lookup: Lookup) -> Answer {
        let Some(choices) = self.choices(lookup) else {
            return Answer::Open(self.settings().into_iter().cloned().collect());
        };
        let mut answer = Answer::Fails;
        for items in choices {
            match self.walk(lookup, &items) {
                Answer::Holds => return Answer::Holds,
                Answer::Fails => {}
                open => answer = open,
            }
        }
        answer
    }

    fn choices(&self, lookup: Lookup) -> Option<Vec<BTreeMap<&Setting, String>>> {
        let mut lists = BTreeSet::new();
        for step in &self.0 {
            if let Question::About(View { setting, is_item: true, .. }, _) = &step.question {
                lists.insert(setting);
            }
        }
        let mut choices = vec![BTreeMap::new()];
        for list in lists {
            let SettingValue::Set(value) = lookup(list) else { continue };
            let mut longer = Vec::new();
            for item in value.split(',') {
                for mut choice in choices.iter().cloned() {
                    choice.insert(list, item.trim().to_string());
                    longer.push(choice);
                }
                if longer.len() > MAX_CHOICES {
                    return None;
                }
            }
            choices = longer;
        }
        Some(choices)
    }

    fn walk(&self, lookup: Lookup, items: &BTreeMap<&Setting, String>) -> Answer {
        let mut answers: Vec<Answer> = Vec::new();
        for Step { question, yes, no } in &self.0 {
            let [yes, no] = [yes, no].map(|next| match next {
                Next::Holds => Answer::Holds,
                Next::Fails => Answer::Fails,
                Next::Step(index) if *index < answers.len() => answers[*index].clone(),
                Next::Maybe | Next::Step(_) => Answer::Open(BTreeSet::new()),
            });
            answers.push(match question.answer(lookup, items) {
                Answer::Holds => yes,
                Answer::Fails => no,
                Answer::Open(_) if yes == no => yes,
                Answer::Open(mut open) => {
                    for answer in [yes, no] {
                        if let Answer::Open(more) = answer {
                            open.extend(more);
                        }
                    }
                    Answer::Open(open)
                }
            });
        }
        answers.pop().unwrap_or(Answer::Holds)
    }
}

impl Question {
    fn answer(&self, lookup: Lookup, items: &BTreeMap<&Setting, String>) -> Answer {
        let (view, test) = match self {
            Self::About(view, test) => (view, test),
            Self::ForSomeItem(inner) => return inner.answer(lookup),
        };
        let mut value = match items.get(&view.setting) {
            Some(item) if view.is_item => SettingValue::Set(item.clone()),
            _ => lookup(&view.setting),
        };
        if let SettingValue::Set(text) = &mut value {
            match view.case {
                LetterCase::AsGiven => {}
                LetterCase::Lower => *text = text.to_lowercase(),
                LetterCase::Upper => *text = text.to_uppercase(),
            }
        }
        // Whether the code trims a value is not followed, so white space around one leaves a test open.
        let mut outcome = test.passes(&value);
        if let SettingValue::Set(text) = &value
            && test.passes(&SettingValue::Set(text.trim().into())) != outcome
        {
            outcome = None;
        }
        match outcome {
            Some(true) => Answer::Holds,
            Some(false) => Answer::Fails,
            None => Answer::Open(BTreeSet::from([view.setting.clone()])),
        }
    }
}

impl Test {
    pub fn passes(&self, given: &SettingValue) -> Option<bool> {
        let value = match given {
            SettingValue::Set(value) => value,
            SettingValue::Unset => "",
            SettingValue::Unknown => return None,
        };
        match self {
            Self::IsTrue => Some(is_true(value)),
            Self::IsSet => Some(*given != SettingValue::Unset),
            Self::Equals(text) => Some(value == text),
            Self::EqualsInAnyCase(text) => Some(value.eq_ignore_ascii_case(text)),
            Self::StartsWith(text) => Some(value.starts_with(text)),
            Self::Contains(text) => Some(value.contains(text)),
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

impl View {
    pub fn whole(setting: Setting) -> Self {
        Self { setting, is_item: false, case: LetterCase::AsGiven }
    }
}

impl Setting {
    /// As `--set` takes it.
    pub fn name(&self) -> &str {
        let (Self::Flag(name)
        | Self::Variable(name)
        | Self::Property(name)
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
            Self::Property(key) => f.write_str(key),
            Self::Gate(name) => write!(f, "the feature gate {name}"),
            Self::Command(name) => write!(f, "the subcommand {name}"),
            Self::Field { owner, name, .. } => write!(f, "its setting {owner}.{name}"),
            Self::Hidden(words) => f.write_str(words),
        }
    }
}
