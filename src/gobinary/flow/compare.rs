//! What a comparison says: nothing, a fact, or a condition on settings.

use std::cmp::Ordering;

use super::guard::Guard;
use super::heap::truncate;
use super::machine::Machine;
use super::value::{Atom, Value};
use crate::gobinary::isa::Condition;
use crate::gobinary::when::{Given, Measure, Part, Question, Test};

impl Machine<'_> {
    /// The settings under which `left` and `right` relate so. `None` if it depends on anything else.
    pub fn compare(&mut self, left: Value, condition: Condition, right: Value) -> Option<Guard> {
        if left.is_empty() || right.is_empty() || condition == Condition::Other {
            return None;
        }
        if let Some(choice) = self.choice_in(left) {
            return self.ask_both(left, choice, |machine, side| machine.compare(side, condition, right));
        }
        if self.values.any(left, Atom::is_from_setting) {
            return self.compare_setting(left, condition, self.values.int(right)?);
        }
        if self.values.any(right, Atom::is_from_setting) {
            return self.compare_setting(right, mirrored(condition), self.values.int(left)?);
        }
        if left.is_open() || right.is_open() {
            return None;
        }
        let other = self.values.exact(right)?;
        let atoms = self.values.atoms(left);
        let mut outcomes = atoms.iter().map(|atom| self.relates(*atom, condition, other));
        let first = outcomes.next()??;
        outcomes.all(|outcome| outcome == Some(first)).then_some(constant(first))
    }

    fn relates(&self, left: Atom, condition: Condition, right: Atom) -> Option<bool> {
        let is_equal = match (left, right) {
            (Atom::Int(left @ 0..), Atom::Int(right @ 0..)) => {
                return Some(holds(left.cmp(&right), condition));
            }
            (Atom::Type(left), Atom::Type(right)) => left == right,
            (Atom::Itab { concrete: Some(left), .. }, Atom::Itab { concrete: Some(right), .. }) => {
                left == right
            }
            (Atom::Itab { concrete: Some(_), .. } | Atom::Type(_) | Atom::Static(_), Atom::Int(0)) => false,
            _ => return None,
        };
        match condition {
            Condition::Equal => Some(is_equal),
            Condition::NotEqual => Some(!is_equal),
            _ => None,
        }
    }

    fn compare_setting(&mut self, value: Value, condition: Condition, number: i64) -> Option<Guard> {
        match self.values.single(value) {
            Some(Atom::Bool(guard)) => {
                let [yes, no] = [1, 0].map(|truth: i64| constant(holds(truth.cmp(&number), condition)));
                Some(self.guards.choose(guard, yes, no))
            }
            Some(Atom::Measure { setting, measure, bias: 0 }) => {
                let number = match measure {
                    Measure::Bytes { width, .. } => truncate(number, width),
                    _ => number,
                };
                let (test, is_opposite) = match condition {
                    Condition::Equal | Condition::NotEqual => {
                        (Test::Is(measure, number), condition != Condition::Equal)
                    }
                    Condition::Less => (Test::Below(measure, number), false),
                    Condition::GreaterOrEqual => (Test::Below(measure, number), true),
                    _ => (Test::Below(measure, number.saturating_add(1)), condition == Condition::Greater),
                };
                let guard = self.ask(setting, test);
                Some(if is_opposite { self.guards.not(guard) } else { guard })
            }
            // The check of a jump table's bounds, or of a pointer.
            Some(_) => None,
            None => self.unclear(value),
        }
    }

    /// The condition that a test of a string stands for, if the string holds a setting.
    pub fn test_string(&mut self, string: Value, test: &Test) -> Option<Guard> {
        if let Some(choice) = self.choice_in(string) {
            return self.ask_both(string, choice, |machine, side| match machine.only_text(side) {
                Some(text) => test.passes(&Given::Value(text)).map(constant),
                None => machine.test_string(side, test),
            });
        }
        match self.values.single(string) {
            Some(Atom::Setting(setting)) => Some(self.ask(setting, test.clone())),
            _ => self.unclear(string),
        }
    }

    /// A word that holds a setting on some paths only.
    pub(super) fn unclear(&mut self, value: Value) -> Option<Guard> {
        let setting = self.values.atoms(value).iter().find_map(|atom| match *atom {
            Atom::Setting(setting) | Atom::Measure { setting, bias: 0, .. } => {
                Some(self.setting_named(setting).clone())
            }
            Atom::Bool(guard) => self.guards.first_question(guard).map(|question| question.setting.clone()),
            _ => None,
        })?;
        Some(self.guards.ask(Question { setting, part: Part::Whole, test: Test::Unclear(self.site.pc) }))
    }

    /// The settings under which a jump table takes a case.
    pub(super) fn case(&mut self, index: Value, case: usize) -> Guard {
        match self.values.single(index) {
            Some(Atom::Measure { setting, measure, bias }) => {
                self.ask(setting, Test::Is(measure, case as i64 - i64::from(bias)))
            }
            _ => Guard::ALWAYS,
        }
    }
}

fn constant(truth: bool) -> Guard {
    if truth { Guard::ALWAYS } else { Guard::NEVER }
}

fn holds(ordering: Ordering, condition: Condition) -> bool {
    match condition {
        Condition::Equal => ordering.is_eq(),
        Condition::NotEqual | Condition::Other => ordering.is_ne(),
        Condition::Less => ordering.is_lt(),
        Condition::LessOrEqual => ordering.is_le(),
        Condition::Greater => ordering.is_gt(),
        Condition::GreaterOrEqual => ordering.is_ge(),
    }
}

fn mirrored(condition: Condition) -> Condition {
    match condition {
        Condition::Less => Condition::Greater,
        Condition::LessOrEqual => Condition::GreaterOrEqual,
        Condition::Greater => Condition::Less,
        Condition::GreaterOrEqual => Condition::LessOrEqual,
        same => same,
    }
}
