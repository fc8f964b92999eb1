//! Conditions on start-up settings, as a binary decision diagram. Equal conditions are one node,
//! so the two arms of an `if` join to exactly the condition before it.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::interner::Interner;
use crate::gobinary::when::{Next, Part, Question, Setting, Step, Test, When};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guard(u32);

impl Guard {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// Later questions are nearer the root. The two leaves have 0.
    question: u32,
    yes: Guard,
    no: Guard,
}

pub struct Guards {
    questions: Interner<Question>,
    nodes: Interner<Node>,
    choices: FxHashMap<[Guard; 3], Guard>,
    /// Stands for any condition that grew too large.
    tangled: Guard,
    /// What one operation may still do.
    fuel: u32,
}

/// The number of the first question about what happens at run time. These have no `Question`.
const RUN_TIME: u32 = 1 << 30;
const MAX_NODES: usize = 300_000;
const MAX_STEPS: u32 = 600;

impl Guards {
    pub fn new() -> Self {
        let mut guards = Self {
            questions: Interner::default(),
            nodes: Interner::default(),
            choices: FxHashMap::default(),
            tangled: Guard::ALWAYS,
            fuel: 0,
        };
        for leaf in [Guard::NEVER, Guard::ALWAYS] {
            guards.nodes.add(Node { question: 0, yes: leaf, no: leaf });
        }
        guards.tangled = guards.hidden("a mix of settings too large to follow");
        guards
    }

    pub fn ask(&mut self, question: Question) -> Guard {
        let question = self.questions.add(question) + 1;
        self.node(question, Guard::ALWAYS, Guard::NEVER)
    }

    pub fn is_on(&mut self, setting: Setting) -> Guard {
        self.ask(Question { setting, part: Part::Whole, test: Test::IsTrue })
    }

    pub fn hidden(&mut self, words: &str) -> Guard {
        self.is_on(Setting::Hidden(words.into()))
    }

    /// A question that only the running program can answer. Those of different numbers are independent.
    pub fn at_run_time(&mut self, number: u8) -> Guard {
        self.node(RUN_TIME + u32::from(number), Guard::ALWAYS, Guard::NEVER)
    }

    /// The settings under which a guard can hold, whatever happens at run time.
    pub fn possible(&mut self, guard: Guard) -> Guard {
        let mut possible = guard;
        // These questions are nearest the root, so a guard that asks one starts with one.
        while self.nodes[possible.0].question >= RUN_TIME {
            let Node { yes, no, .. } = self.nodes[possible.0];
            possible = self.or(yes, no);
        }
        possible
    }

    pub fn and(&mut self, one: Guard, other: Guard) -> Guard {
        self.choose(one, other, Guard::NEVER)
    }

    pub fn or(&mut self, one: Guard, other: Guard) -> Guard {
        self.choose(one, Guard::ALWAYS, other)
    }

    pub fn not(&mut self, guard: Guard) -> Guard {
        self.choose(guard, Guard::NEVER, Guard::ALWAYS)
    }

    /// `if test { yes } else { no }`
    pub fn choose(&mut self, test: Guard, yes: Guard, no: Guard) -> Guard {
        self.fuel = if self.choices.len() < MAX_NODES { MAX_STEPS } else { 0 };
        self.try_choose(test, yes, no).unwrap_or(self.tangled)
    }

    fn try_choose(&mut self, test: Guard, yes: Guard, no: Guard) -> Option<Guard> {
        match (test, yes, no) {
            (Guard::ALWAYS, ..) => return Some(yes),
            (Guard::NEVER, ..) => return Some(no),
            (_, Guard::ALWAYS, Guard::NEVER) => return Some(test),
            _ if yes == no => return Some(yes),
            _ => {}
        }
        let key = [test, yes, no];
        if let Some(known) = self.choices.get(&key) {
            return Some(*known);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let nodes = key.map(|guard| self.nodes[guard.0]);
        let question = nodes.iter().map(|node| node.question).max()?;
        let arm = |pick: fn(Node) -> Guard| {
            [0, 1, 2].map(|at| if nodes[at].question == question { pick(nodes[at]) } else { key[at] })
        };
        let (high, low) = (arm(|node| node.yes), arm(|node| node.no));
        let high = self.try_choose(high[0], high[1], high[2])?;
        let low = self.try_choose(low[0], low[1], low[2])?;
        let result = self.node(question, high, low);
        self.choices.insert(key, result);
        Some(result)
    }

    fn node(&mut self, question: u32, yes: Guard, no: Guard) -> Guard {
        if yes == no { yes } else { Guard(self.nodes.add(Node { question, yes, no })) }
    }

    /// The nodes of a guard, each after those that it leads to.
    fn reachable(&self, guard: Guard) -> Vec<Guard> {
        let (mut seen, mut open) = (FxHashSet::default(), vec![guard]);
        while let Some(guard) = open.pop() {
            if guard > Guard::ALWAYS && seen.insert(guard) {
                open.extend([self.nodes[guard.0].yes, self.nodes[guard.0].no]);
            }
        }
        let mut nodes = Vec::from_iter(seen);
        nodes.sort();
        nodes
    }

    /// The answers that a guard cannot hold without, each with the guard of its question.
    pub fn implied_by(&mut self, guard: Guard) -> Vec<(Guard, bool)> {
        let nodes = self.reachable(guard);
        let questions: BTreeSet<u32> = nodes.iter().take(4096).map(|at| self.nodes[at.0].question).collect();
        let mut implied = Vec::new();
        for question in questions.into_iter().take(256) {
            let asked = self.node(question, Guard::ALWAYS, Guard::NEVER);
            for answer in [true, false] {
                if asked != self.tangled && self.given(guard, &[(asked, !answer)]) == Guard::NEVER {
                    implied.push((asked, answer));
                }
            }
        }
        implied
    }

    pub fn first_question(&self, guard: Guard) -> Option<&Question> {
        self.questions.get(self.nodes[guard.0].question.checked_sub(1)? as usize)
    }

    /// What is left of a guard once some questions, each given by its own guard, are answered.
    pub fn given(&mut self, guard: Guard, answers: &[(Guard, bool)]) -> Guard {
        let mut left = FxHashMap::default();
        for at in self.reachable(guard) {
            let Node { question, yes, no } = self.nodes[at.0];
            let [yes, no] = [yes, no].map(|arm| left.get(&arm).copied().unwrap_or(arm));
            let rest = match answers.iter().find(|(asked, _)| self.nodes[asked.0].question == question) {
                Some((_, true)) => yes,
                Some((_, false)) => no,
                None => self.node(question, yes, no),
            };
            left.insert(at, rest);
        }
        left.get(&guard).copied().unwrap_or(guard)
    }

    /// `None` for a guard that never holds.
    pub fn export(&mut self, guard: Guard) -> Option<When> {
        let guard = self.possible(guard);
        let mut nodes = self.reachable(guard);
        if nodes.len() > MAX_STEPS as usize {
            nodes = vec![self.tangled];
        }
        let next = |arm: Guard| match nodes.binary_search(&arm) {
            Ok(index) => Next::Step(index),
            Err(_) if arm == Guard::NEVER => Next::Fails,
            Err(_) => Next::Holds,
        };
        let step = |at: &Guard| {
            let Node { question, yes, no } = self.nodes[at.0];
            Step { question: self.questions[question - 1].clone(), yes: next(yes), no: next(no) }
        };
        (guard != Guard::NEVER).then(|| When(nodes.iter().map(step).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arms_of_a_branch_join_to_the_condition_before_it() {
        let mut guards = Guards::new();
        let (before, test) = (guards.hidden("a"), guards.hidden("b"));
        let opposite = guards.not(test);
        let (one, other) = (guards.and(before, test), guards.and(before, opposite));
        assert_eq!(guards.or(one, other), before);
        assert_eq!(guards.and(one, other), Guard::NEVER);
    }

    #[test]
    fn an_answered_question_drops_out() {
        let mut guards = Guards::new();
        let (one, other) = (guards.hidden("a"), guards.hidden("b"));
        let both = guards.and(one, other);
        assert_eq!(guards.given(both, &[(one, true)]), other);
        assert_eq!(guards.given(both, &[(one, false)]), Guard::NEVER);
    }
}
