//! Strings: constants, settings, and what is put together from them. A string is known by its first word.

use super::guard::Guard;
use super::limits;
use super::machine::Machine;
use super::object::Origin;
use super::value::{Atom, Case, Value, ViewId};
use crate::analysis::program::{Measure, Question, Setting, Test, View};

/// The constants that a string may be.
#[derive(Default)]
pub struct Constants {
    pub known: Vec<(String, Guard)>,
    /// The settings under which it may be something else.
    pub other: Option<Guard>,
}

/// The longest string or slice whose length is learnt.
const MAX_LENGTH: i64 = 1 << 16;

impl Machine<'_> {
    /// Notes the length of a string or a slice, when a pointer and a number are seen side by side.
    pub(super) fn learn_length(&mut self, pointer: Value, length: Value) {
        if let (Some(Atom::Static(address)), Some(length)) =
            (self.values.exact(pointer), self.values.int(length))
        {
            self.set_length(address, length);
        }
    }

    pub(super) fn set_length(&mut self, address: u64, length: i64) {
        if (1..MAX_LENGTH).contains(&length) {
            self.lengths.entry(address).or_insert(length as u32);
        }
    }

    pub fn text(&self, atom: Atom) -> Option<&str> {
        match atom {
            Atom::Int(0) | Atom::Unset => Some(""),
            Atom::Text(text) => Some(&self.texts[text]),
            Atom::Static(address) if !self.executable.is_variable(address) => {
                let length = self.lengths.get(&address).or(self.likely_lengths.get(&address))?;
                str::from_utf8(self.executable.memory.bytes(address, (*length).into())?).ok()
            }
            _ => None,
        }
    }

    /// The cases of a string that count as what it may be. See [`Atom::Unset`].
    pub fn string_cases(&self, value: Value) -> Vec<Case> {
        let mut cases = self.values.cases(value).to_vec();
        cases.retain(|case| !matches!(case.atom, Atom::Reassigned | Atom::Multiple(_)));
        if cases.len() > 1 {
            cases.retain(|case| case.atom != Atom::Unset);
        }
        cases
    }

    pub fn constants(&mut self, value: Value) -> Constants {
        let mut constants = Constants::default();
        for Case { atom, guard } in self.string_cases(value) {
            match self.text(atom) {
                Some(text) => constants.known.push((text.into(), guard)),
                None => {
                    constants.other =
                        Some(self.values.guards.or(constants.other.unwrap_or(Guard::NEVER), guard))
                }
            }
        }
        constants
    }

    /// The constants that a string is known to be at times, whatever else it may be.
    pub fn texts(&mut self, value: Value) -> Vec<String> {
        let mut texts = Vec::from_iter(self.constants(value).known.into_iter().map(|(text, _)| text));
        texts.sort();
        texts.dedup();
        texts
    }

    pub fn only_text(&self, value: Value) -> Option<String> {
        let [case] = self.string_cases(value)[..] else { return None };
        self.text(case.atom).map(String::from)
    }

    /// The first word of a constant string.
    pub fn constant(&mut self, text: &str) -> Value {
        if text.is_empty() {
            return Value::ZERO;
        }
        let text = self.texts.add(text.into());
        self.values.one(Atom::Text(text))
    }

    /// Both words of a constant string.
    pub fn constant_string(&mut self, text: &str) -> [Value; 2] {
        [self.constant(text), self.values.one(Atom::Int(text.len() as i64))]
    }

    /// The first word of the string that some strings make together.
    pub fn concatenate(&mut self, parts: &[Value]) -> Value {
        // What was put together is not added to, or a loop that appends would never settle.
        let is_piece = |machine: &Self, case: &Case| match case.atom {
            Atom::Static(_) | Atom::Int(0) | Atom::Unset => machine.text(case.atom).is_some(),
            Atom::Text(text) => machine.texts[text].len() < 32,
            Atom::Setting(_) | Atom::Label(_) => true,
            _ => false,
        };
        let mut count = 1;
        for part in parts {
            let cases = self.string_cases(*part);
            count *= cases.len();
            if count > limits::TEXTS || !cases.iter().all(|case| is_piece(self, case)) {
                return Value::UNKNOWN;
            }
        }
        let texts: Option<String> = parts.iter().map(|part| self.only_text(*part)).collect();
        match texts {
            _ if count == 0 => Value::NOTHING,
            Some(text) if text.len() > limits::TEXT_BYTES => Value::UNKNOWN,
            Some(text) => self.constant(&text),
            None => {
                let joined = self.joined.add(parts.to_vec());
                self.values.one(Atom::Joined(joined))
            }
        }
    }

    pub fn parts_of(&self, joined: u32) -> Vec<Value> {
        self.joined[joined].clone()
    }

    pub fn view_id(&mut self, view: View) -> ViewId {
        ViewId(self.views.add(view))
    }

    pub fn view(&self, id: ViewId) -> &View {
        &self.views[id.0]
    }

    /// The two words of a string that holds a setting.
    pub fn setting_string(&mut self, view: View) -> [Value; 2] {
        let view = self.view_id(view);
        [self.values.one(Atom::Setting(view)), self.measure(view, Measure::Length)]
    }

    /// The pointer and the length of a slice that holds the items of a setting.
    pub fn setting_list(&mut self, whole: View) -> [Value; 2] {
        let item = View { is_item: true, ..whole.clone() };
        let origin = Origin::Items(self.view_id(item.clone()));
        let words = self.setting_string(item);
        let items = self.array_of(origin, &words);
        let whole = self.view_id(whole);
        [self.values.union(items, Value::UNSET), self.measure(whole, Measure::Items)]
    }

    pub fn setting_bool(&mut self, setting: Setting) -> Value {
        let guard = self.values.guards.is_on(setting);
        self.values.boolean(guard)
    }

    pub fn measure(&mut self, view: ViewId, measure: Measure) -> Value {
        self.values.one(Atom::Measure { view, measure, bias: 0 })
    }

    pub fn ask(&mut self, view: ViewId, test: Test) -> Guard {
        let view = self.views[view.0].clone();
        self.values.guards.ask(Question::About(view, test))
    }
}
