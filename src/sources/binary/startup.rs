//! One start of a program: what its settings are, and so which of its calls it gets to.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::gobinary::{Answer, FlagKind, Given, Manager, Program, Setting, When};
use crate::model::text::list;
use crate::workload::{Settings, Value};

pub struct Startup<'a> {
    pub program: &'a Program,
    /// The namespace that it runs in.
    pub own: String,
    settings: Settings,
    /// Without a container, a setting that is not set was merely not seen.
    pub has_container: bool,
}

/// Whether the program gets to a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Reached {
    Yes,
    No,
    /// It depends on what no workload shows. Holds the reason.
    Perhaps(String),
    /// It depends on a setting that could not be read. Holds the reason, and the way out.
    Undecided(String),
}

impl<'a> Startup<'a> {
    pub fn new(program: &'a Program, settings: Settings, has_container: bool, own: &str) -> Self {
        Self { program, own: own.into(), settings, has_container }
    }

    pub fn reaches(&self, when: &When) -> Reached {
        match self.reaches_by_default(when) {
            Reached::No if !self.has_container => {
                self.explain(when.answer(&|setting| self.overridden(setting)))
            }
            reached => reached,
        }
    }

    /// The same, but a setting that was not seen has its default.
    pub fn reaches_by_default(&self, when: &When) -> Reached {
        self.explain(when.answer(&|setting| self.given(setting)))
    }

    fn explain(&self, answer: Answer) -> Reached {
        match answer {
            Answer::Holds => Reached::Yes,
            Answer::Fails => Reached::No,
            Answer::Open(open) => match open.iter().find_map(|setting| self.why_unreadable(setting)) {
                Some(reason) => Reached::Undecided(reason),
                None => Reached::Perhaps(format!("it depends on {}", list(&open, 3))),
            },
        }
    }

    /// The managers that it may start.
    pub fn managers(&self) -> Vec<&'a Manager> {
        self.program.managers.iter().filter(|manager| self.reaches(&manager.when) != Reached::No).collect()
    }

    /// The settings of which any one, if it were different, could lead to a call that is not reached.
    pub fn switches<'w>(&self, when: &'w When) -> BTreeSet<&'w Setting> {
        let could_open = |changed: &&Setting| {
            let given =
                |setting: &Setting| if setting == *changed { Given::Unknown } else { self.given(setting) };
            when.answer(&given) != Answer::Fails
        };
        when.settings().into_iter().filter(could_open).collect()
    }

    pub fn given(&self, setting: &Setting) -> Given {
        match self.value(setting) {
            Value::Set(value) => Given::Value(value),
            Value::Unknown(_) => Given::Unknown,
            Value::Unset => self.default(setting),
        }
    }

    pub fn why_unreadable(&self, setting: &Setting) -> Option<String> {
        let Value::Unknown(reason) = self.value(setting) else { return None };
        Some(format!("{setting} is not known, because {reason}. Pass --set {}=VALUE", setting.name()))
    }

    fn overridden(&self, setting: &Setting) -> Given {
        self.settings.overridden(setting.name()).map_or(Given::Unknown, |value| Given::Value(value.into()))
    }

    /// What the workload or `--set` says.
    fn value(&self, setting: &Setting) -> Value {
        if let Some(value) = self.settings.overridden(setting.name()) {
            return Value::Set(value.into());
        }
        match setting {
            Setting::Flag(name) => self.flag(name),
            Setting::Variable(name) => self.settings.env(name),
            Setting::Gate(name) => self.gate(name),
            Setting::Command(name) => self.settings.has_word(name),
            Setting::Field { name, .. } => self.field(name),
            Setting::Hidden(_) => Value::Unset,
        }
    }

    fn default(&self, setting: &Setting) -> Given {
        let default = match setting {
            Setting::Variable(_) | Setting::Command(_) => return Given::Unset,
            // Many programs take their flags and gates from a file too.
            _ if self.settings.files_mention(setting.name()) => None,
            Setting::Flag(name) if self.may_be_in_environment(name) => None,
            Setting::Flag(name) => self.program.flags.get(name).and_then(|flag| flag.default.clone()),
            Setting::Gate(name) => self.program.gates.get(name).map(bool::to_string),
            Setting::Field { .. } | Setting::Hidden(_) => None,
        };
        default.map_or(Given::Unknown, Given::Value)
    }

    /// Libraries such as viper fill `--watch-pods` from `$WATCH_PODS` or `$PREFIX_WATCH_PODS`.
    fn may_be_in_environment(&self, flag: &str) -> bool {
        let ending = flag.replace(['-', '.'], "_").to_uppercase();
        self.settings.env_names().any(|name| {
            let is_read_by_name = self.program.variables.contains(name);
            !is_read_by_name && (name == ending || name.ends_with(&format!("_{ending}")))
        })
    }

    fn flag(&self, name: &str) -> Value {
        let declared = self.program.flags.get(name);
        let kind = declared.map_or(FlagKind::Other, |flag| flag.kind);
        let names = [Some(name), declared.and_then(|flag| flag.shorthand.as_deref())].into_iter().flatten();
        let values = names.flat_map(|name| self.settings.flag(name, kind == FlagKind::Bool));
        let value = values.reduce(|earlier, later| match (earlier, later) {
            (Value::Set(earlier), Value::Set(later)) if matches!(kind, FlagKind::List | FlagKind::Other) => {
                Value::Set(format!("{earlier},{later}"))
            }
            (_, later) => later,
        });
        value.unwrap_or(Value::Unset)
    }

    /// `--feature-gates=Name=true,Other=false`
    fn gate(&self, name: &str) -> Value {
        let mut found = Value::Unset;
        for gates in self.settings.flag("feature-gates", false) {
            let Value::Set(gates) = gates else { return gates };
            for (gate, value) in gates.split(',').filter_map(|pair| pair.split_once('=')) {
                if gate.trim() == name {
                    found = Value::Set(value.trim().into());
                }
            }
        }
        found
    }

    /// A library fills such a field by reflection, from the flag or the variable that is named like it.
    fn field(&self, name: &str) -> Value {
        let words = words_of(name);
        let flag = words.join("-");
        let values = [
            self.flag(&flag),
            self.flag(flag.trim_end_matches('s')),
            self.settings.env(&words.join("_").to_uppercase()),
        ];
        values.into_iter().find(|value| matches!(value, Value::Set(_))).unwrap_or(Value::Unset)
    }
}

/// `WatchAllNamespaces` is `watch`, `all` and `namespaces`.
fn words_of(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    for (before, letter) in std::iter::once('A').chain(name.chars()).tuple_windows() {
        if letter.is_uppercase() && !before.is_uppercase() {
            words.push(String::new());
        }
        words.last_mut().into_iter().for_each(|word| word.extend(letter.to_lowercase()));
    }
    words
}
