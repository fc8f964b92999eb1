//! What a comparison says: nothing, a fact, or a condition on settings.

use std::cmp::Ordering;

use super::bytes::truncate;
use super::guard::Guard;
use super::machine::Machine;
use super::value::{Atom, Case, Value, ViewId};
use crate::analysis::go::isa::{Condition, Sign};
use crate::analysis::program::{Measure, Question, SettingValue, Test, View};

/// The settings under which a test may pass, and those under which it may fail. Where data decides, both hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outcome {
    pub yes: Guard,
    pub no: Guard,
}

impl Outcome {
    pub const EITHER: Self = Self { yes: Guard::ALWAYS, no: Guard::ALWAYS };
}

/// Larger sets are compared with one atom only.
const MAX_PAIRS: usize = 256;

impl Machine<'_> {
    pub fn compare(&mut self, left: Value, condition: Condition, right: Value) -> Outcome {
        let pairs = self.values.cases(left).len() * self.values.cases(right).len();
        if left == Value::UNKNOWN
            || right == Value::UNKNOWN
            || condition == Condition::Other
            || pairs > MAX_PAIRS
        {
            return Outcome::EITHER;
        }
        let mut tests = Vec::new();
        for one in self.deciding_cases(left) {
            for other in self.deciding_cases(right) {
                let guard = self.values.guards.and(one.guard, other.guard);
                let passes = match (one.atom, other.atom) {
                    (Atom::Unknown, _) => self.unclear(left, one),
                    _ => self.relates(one.atom, condition, other.atom),
                };
                tests.push((guard, passes));
            }
        }
        let outcome = self.outcome(&tests);
        // A check of many settings gives an error whose guards overflow. All code behind that check would then be
        // undecided, so the error is taken for data, like any other.
        let is_blurred = self.values.guards.or(outcome.yes, outcome.no) != Guard::ALWAYS;
        if is_blurred && self.is_error(left) { Outcome::EITHER } else { outcome }
    }

    fn is_error(&self, value: Value) -> bool {
        let is_error =
            |atom| matches!(atom, Atom::Itab { interface, .. } if self.types.get(interface).is("", "error"));
        self.values.any(value, is_error)
    }

    /// Whether a word is other than zero.
    pub fn is_set(&mut self, value: Value) -> Outcome {
        self.compare(value, Condition::NotEqual, Value::ZERO)
    }

    /// The outcome of a test of a string, given its first word.
    pub fn test_string(&mut self, string: Value, test: &Test) -> Outcome {
        let mut tests = Vec::new();
        for case in self.deciding_cases(string) {
            let passes = match case.atom {
                Atom::Setting(view) => Some(self.ask(view, test.clone())),
                Atom::Unknown => self.unclear(string, case),
                atom => self
                    .text(atom)
                    .and_then(|text| test.passes(&SettingValue::Set(text.into())))
                    .map(Guard::of),
            };
            tests.push((case.guard, passes));
        }
        self.outcome(&tests)
    }

    /// A variable that the followed code sets under some setting is the program's own, so nobody else assigns it.
    fn deciding_cases(&self, value: Value) -> Vec<Case> {
        let mut cases = self.values.cases(value).to_vec();
        if cases.iter().any(|case| case.guard != Guard::ALWAYS || case.atom.is_from_setting()) {
            cases.retain(|case| case.atom != Atom::Reassigned);
        }
        cases
    }

    /// Adds up cases, each with its guard and, if that can be told, the settings under which it passes.
    fn outcome(&mut self, tests: &[(Guard, Option<Guard>)]) -> Outcome {
        let guards = &mut self.values.guards;
        let (mut yes, mut no) = (Guard::NEVER, Guard::NEVER);
        for (guard, passes) in tests {
            let more_yes = guards.and(*guard, passes.unwrap_or(Guard::ALWAYS));
            let more_no = guards.unless(*guard, passes.unwrap_or(Guard::NEVER));
            (yes, no) = (guards.or(yes, more_yes), guards.or(no, more_no));
        }
        // Under settings for which the word has no case at all, nothing is known, and both ways are taken.
        let (not_yes, not_no) = (guards.not(yes), guards.not(no));
        Outcome { yes: guards.or(yes, not_no), no: guards.or(no, not_yes) }
    }

    /// A word that holds a setting or something else, as when a flag overrides a file, is no plain data: the
    /// setting alone does not say which way a branch on it goes.
    fn unclear(&mut self, value: Value, unknown: Case) -> Option<Guard> {
        if unknown.guard != Guard::ALWAYS || !self.is_setting(value) {
            return None;
        }
        let setting = self.values.cases(value).iter().find_map(|case| match case.atom {
            Atom::Setting(view) | Atom::Measure { view, .. } => Some(self.view(view).setting.clone()),
            _ => self.values.guards.first_setting(case.guard),
        })?;
        Some(self.values.guards.ask(Question::About(View::whole(setting), Test::Unclear(self.site.pc))))
    }

    fn relates(&mut self, left: Atom, condition: Condition, right: Atom) -> Option<Guard> {
        let [left, right] = [left, right].map(|atom| if atom == Atom::Unset { Atom::Int(0) } else { atom });
        let is_equal = match (left, right) {
            (Atom::Int(left), Atom::Int(right)) => return ints_relate(left, condition, right).map(Guard::of),
            (Atom::NonNegative, Atom::Int(right @ (-1 | 0))) => {
                let [low, high] = [0, 1].map(|left| ints_relate(left, condition, right));
                return low.filter(|_| low == high).map(Guard::of);
            }
            (Atom::Measure { view, measure, bias: 0 }, Atom::Int(number)) => {
                return Some(self.measure_relates(view, measure, condition, number));
            }
            (Atom::Int(_), Atom::Measure { .. } | Atom::Type(_) | Atom::Itab { .. } | Atom::Heap(..)) => {
                return self.relates(right, mirrored(condition), left);
            }
            (Atom::Type(left), Atom::Type(right))
            | (Atom::Itab { concrete: Some(left), .. }, Atom::Itab { concrete: Some(right), .. }) => {
                left == right
            }
            (Atom::Itab { concrete: Some(_), .. } | Atom::Type(_) | Atom::Static(_), Atom::Int(0)) => false,
            // What a model gives out may be nil beside an error.
            (Atom::Heap(..), Atom::Int(0)) if self.is_instance(left) && self.tag_of(left).is_none() => false,
            _ => return None,
        };
        match condition {
            Condition::Equal => Some(Guard::of(is_equal)),
            Condition::NotEqual => Some(Guard::of(!is_equal)),
            _ => None,
        }
    }

    fn measure_relates(
        &mut self,
        view: ViewId,
        measure: Measure,
        condition: Condition,
        mut number: i64,
    ) -> Guard {
        if let Measure::Bytes { width, .. } = measure {
            number = truncate(number, width);
        }
        let (test, is_opposite) = match condition {
            Condition::Less(_) => (Test::Below(measure, number), false),
            Condition::GreaterOrEqual(_) => (Test::Below(measure, number), true),
            Condition::LessOrEqual(_) => (Test::Below(measure, number.saturating_add(1)), false),
            Condition::Greater(_) => (Test::Below(measure, number.saturating_add(1)), true),
            _ => (Test::Is(measure, number), condition != Condition::Equal),
        };
        let guard = self.ask(view, test);
        if is_opposite { self.values.guards.not(guard) } else { guard }
    }

    /// The settings under which a jump table takes a case.
    pub(super) fn takes_case(&mut self, index: Value, case: usize) -> Guard {
        match self.values.single(index) {
            Some(Atom::Measure { view, measure, bias }) => {
                self.ask(view, Test::Is(measure, case as i64 - i64::from(bias)))
            }
            _ => Guard::ALWAYS,
        }
    }

    /// 1 where a test may pass, and 0 where it may fail.
    pub fn truth(&mut self, outcome: Outcome) -> Value {
        self.values.either([outcome.yes, outcome.no], [Value::ONE, Value::ZERO])
    }
}

/// The widths of operands are not kept, so a negative number is compared only with one that is small at any width.
fn ints_relate(left: i64, condition: Condition, right: i64) -> Option<bool> {
    if left.min(right) < 0 && left.max(right) >= 128 {
        return None;
    }
    let ordering =
        |sign| if sign == Sign::Signed { left.cmp(&right) } else { (left as u64).cmp(&(right as u64)) };
    Some(match condition {
        Condition::Equal => left == right,
        Condition::NotEqual => left != right,
        Condition::Less(sign) => ordering(sign) == Ordering::Less,
        Condition::LessOrEqual(sign) => ordering(sign) != Ordering::Greater,
        Condition::Greater(sign) => ordering(sign) == Ordering::Greater,
        Condition::GreaterOrEqual(sign) => ordering(sign) != Ordering::Less,
        Condition::Other => return None,
    })
}

fn mirrored(condition: Condition) -> Condition {
    match condition {
        Condition::Less(sign) => Condition::Greater(sign),
        Condition::LessOrEqual(sign) => Condition::GreaterOrEqual(sign),
        Condition::Greater(sign) => Condition::Less(sign),
        Condition::GreaterOrEqual(sign) => Condition::LessOrEqual(sign),
        same => same,
    }
}
