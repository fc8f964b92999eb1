//! One start of a program: which of its calls it gets to under a workload's settings.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};

use crate::analysis::program::{Answer, Manager, Program, Setting, SettingValue, When};
use crate::model::text::list;
use crate::workload::{Settings, Value};

pub struct Startup<'a> {
    pub program: &'a Program,
    /// The namespace that it runs in.
    pub own: String,
    pub(super) settings: Settings,
    /// Without a container, a setting that is not set was merely not seen.
    pub has_container: bool,
    /// The flags whose defaults are being worked out.
    pub(super) asked_defaults: RefCell<BTreeSet<String>>,
    /// Thousands of conditions ask about the same few settings.
    values: RefCell<HashMap<Setting, SettingValue>>,
}

/// Whether the program gets to a call.
#[derive(Clone, Debug, PartialEq)]
pub enum Reached {
    Yes,
    No,
    /// Holds the reason, and the way out.
    Undecided(String),
}

impl<'a> Startup<'a> {
    pub fn new(program: &'a Program, settings: Settings, has_container: bool, own: &str) -> Self {
        let (asked_defaults, values) = Default::default();
        Self { program, own: own.into(), settings, has_container, asked_defaults, values }
    }

    /// A setting that the workload does not give has its default.
    pub fn reaches(&self, when: &When) -> Reached {
        match when.answer(&|setting| self.remembered(setting)) {
            Answer::Holds => Reached::Yes,
            Answer::Fails => Reached::No,
            Answer::Open(open) => Reached::Undecided(self.why_open(&open)),
        }
    }

    /// Whether a workload that was not read could lead to a call that the defaults do not.
    pub fn could_reach(&self, when: &When) -> bool {
        let overridden = |setting: &Setting| match self.settings.overridden(setting.name()) {
            Some(value) => SettingValue::Set(value.into()),
            None => SettingValue::Unknown,
        };
        !self.has_container && when.answer(&overridden) != Answer::Fails
    }

    fn remembered(&self, setting: &Setting) -> SettingValue {
        if let Some(known) = self.values.borrow().get(setting) {
            return known.clone();
        }
        let value = self.value(setting);
        self.values.borrow_mut().insert(setting.clone(), value.clone());
        value
    }

    fn why_open(&self, open: &BTreeSet<Setting>) -> String {
        if let Some(reason) = open.iter().find_map(|setting| self.why_unreadable(setting)) {
            return reason;
        }
        let can_be_set =
            |it: &&Setting| !matches!(it, Setting::Hidden(_)) && self.remembered(it) == SettingValue::Unknown;
        match open.iter().find(can_be_set) {
            Some(setting) => format!("it depends on {}. Pass --set {}=VALUE", list(open, 3), setting.name()),
            None if open.is_empty() => "the settings do not show whether that code runs".into(),
            None => format!("it depends on {}", list(open, 3)),
        }
    }

    pub fn why_unreadable(&self, setting: &Setting) -> Option<String> {
        let Value::Unknown(reason) = self.given(setting) else { return None };
        Some(format!("{setting} is not known, because {reason}. Pass --set {}=VALUE", setting.name()))
    }

    /// The managers that it may start.
    pub fn managers(&self) -> Vec<&'a Manager> {
        let may_start = |when| self.reaches(when) != Reached::No || self.could_reach(when);
        self.program.managers.iter().filter(|manager| may_start(&manager.when)).collect()
    }

    /// The settings of which any one, if it were different, could lead to a call that is not reached.
    pub fn switches<'w>(&self, when: &'w When) -> BTreeSet<&'w Setting> {
        let could_open = |changed: &&Setting| {
            let value = |setting: &Setting| match setting == *changed {
                true => SettingValue::Unknown,
                false => self.remembered(setting),
            };
            when.answer(&value) != Answer::Fails
        };
        when.settings().into_iter().filter(could_open).collect()
    }
}
