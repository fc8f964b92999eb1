//! Words that hold one thing or another, as settings decide: `ns := ""; if scoped { ns = own }`.
//!
//! Such a word holds the atoms of both sides, and one more that says when it holds which.
//! Code that knows nothing of choices sees the plain union.

use super::guard::Guard;
use super::machine::Machine;
use super::value::{Atom, Choice, Value};

const MAX_SIZE: u8 = 12;
/// A choice differs whenever a side does, so a context that keeps running makes no more of them.
const MAX_RUNS: u32 = 12;

impl Machine<'_> {
    /// `if test { yes } else { no }`
    pub(super) fn choose(&mut self, test: Guard, yes: Value, no: Value) -> Value {
        let size = 1 + self.size_of(yes) + self.size_of(no);
        let mut atoms = [self.values.atoms(yes), self.values.atoms(no)].concat();
        self.fuel -= 20 + 4 * atoms.len() as i64;
        let is_settling = self.context(self.site.context).runs <= MAX_RUNS;
        let mark = if size <= MAX_SIZE && is_settling {
            Atom::Choice(self.choices.add(Choice { test, yes, no, size }))
        } else {
            Atom::Lost
        };
        atoms.retain(|atom| !matches!(atom, Atom::Choice(_)));
        atoms.push(mark);
        self.values.set(atoms, yes.is_open() || no.is_open())
    }

    /// One or the other, whatever the settings are. `flag && isReady()` may be false even with the flag.
    pub(super) fn choose_at_run_time(&mut self, one: Value, other: Value) -> Value {
        let test = self.guards.at_run_time(self.size_of(one) + self.size_of(other));
        self.choose(test, one, other)
    }

    fn size_of(&self, value: Value) -> u8 {
        self.choice_in(value).map_or(0, |choice| choice.size)
    }

    /// The choice that accounts for all that a word may hold, if one does.
    pub fn choice_in(&self, value: Value) -> Option<Choice> {
        let atoms = self.values.atoms(value);
        let (position, choice) = atoms.iter().enumerate().find_map(|(position, atom)| match atom {
            Atom::Choice(choice) => Some((position, self.choices[*choice])),
            _ => None,
        })?;
        let sides = [self.values.atoms(choice.yes), self.values.atoms(choice.no)];
        let mut others = atoms[..position].iter().chain(&atoms[position + 1..]);
        others.all(|atom| sides.iter().any(|side| side.binary_search(atom).is_ok())).then_some(choice)
    }

    /// Asks one question of both sides. A side without an answer leaves its part unclear.
    pub(super) fn ask_both(
        &mut self,
        value: Value,
        choice: Choice,
        mut ask: impl FnMut(&mut Self, Value) -> Option<Guard>,
    ) -> Option<Guard> {
        let yes = ask(self, choice.yes).or_else(|| self.unclear(value))?;
        let no = ask(self, choice.no).or_else(|| self.unclear(value))?;
        Some(self.guards.choose(choice.test, yes, no))
    }
}
