//! Conditions on start-up settings, as a reduced, ordered decision diagram (Bryant, 1986). Equal conditions
//! are one node, so the two arms of an `if` join to exactly the condition before it.
//!
//! There is a third leaf, [`Guard::MAYBE`], which lies between the other two as in Kleene's logic. A condition
//! that grows too large becomes that. It cannot cancel against its own negation, as a variable would.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::interner::Interner;
use super::limits;
use crate::analysis::program::{Next, Question, Setting, Step, Test, View, When};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Guard(u32);

impl Guard {
    pub const NEVER: Self = Self(0);
    pub const MAYBE: Self = Self(1);
    pub const ALWAYS: Self = Self(2);

    pub fn of(truth: bool) -> Self {
        if truth { Self::ALWAYS } else { Self::NEVER }
    }

    fn is_leaf(self) -> bool {
        self <= Self::ALWAYS
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    /// Counted from 1, and later questions are nearer the root. The leaves have 0.
    question: u32,
    yes: Guard,
    no: Guard,
    /// It or a node below it asks about an item of a list.
    has_items: bool,
    /// The same for a question about data. See [`Guards::ask_of_data`].
    has_data: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operator {
    And,
    Or,
    Not,
    Simplify,
    ForgetData,
}

pub struct Guards {
    questions: Interner<Question>,
    /// The questions that are about data.
    of_data: FxHashSet<u32>,
    nodes: Interner<Node>,
    memo: FxHashMap<(Operator, Guard, Guard), Guard>,
    /// The operations that took more than so many steps.
    failures: FxHashSet<(Operator, Guard, Guard, u32)>,
    for_some_item: FxHashMap<Guard, Guard>,
    most_nodes: usize,
    /// What the current operation may still do.
    steps: u32,
    /// What all have done, until the interpreter pays for it.
    pub(super) work: i64,
}

impl Default for Guards {
    fn default() -> Self {
        let mut nodes = Interner::default();
        for leaf in [Guard::NEVER, Guard::MAYBE, Guard::ALWAYS] {
            nodes.add(Node { question: 0, yes: leaf, no: leaf, has_items: false, has_data: false });
        }
        let (questions, of_data, memo, failures, for_some_item) = Default::default();
        Self {
            questions,
            of_data,
            nodes,
            memo,
            failures,
            for_some_item,
            most_nodes: limits::GUARD_NODES,
            steps: 0,
            work: 0,
        }
    }
}

impl Guards {
    pub fn ask(&mut self, question: Question) -> Guard {
        let question = self.questions.add(question) + 1;
        self.node(question, Guard::ALWAYS, Guard::NEVER)
    }

    /// Lets the guards that are spread over the call graph have nodes, even if those of values took all.
    pub fn make_room(&mut self) {
        self.most_nodes = self.nodes.len() + limits::GUARD_NODES;
    }

    /// How many questions and nodes there are.
    pub fn size(&self) -> (usize, usize) {
        (self.questions.len(), self.nodes.len())
    }

    pub fn is_on(&mut self, setting: Setting) -> Guard {
        self.ask(Question::About(View::whole(setting), Test::IsTrue))
    }

    pub fn hidden(&mut self, words: &str) -> Guard {
        self.is_on(Setting::Hidden(words.into()))
    }

    /// A question about a field of an API object, which ties two tests of it in one function together. After
    /// `if !enabled && spec.X != nil { return }`, what lies behind `spec.X != nil` lies behind `enabled`.
    pub fn ask_of_data(&mut self, field: String) -> Guard {
        let question =
            self.questions.add(Question::About(View::whole(Setting::Hidden(field)), Test::IsSet)) + 1;
        self.of_data.insert(question);
        self.node(question, Guard::ALWAYS, Guard::NEVER)
    }

    /// The settings under which a guard holds for some data.
    pub fn forget_data(&mut self, guard: Guard) -> Guard {
        if self.nodes[guard.0].has_data {
            self.run(Operator::ForgetData, guard, guard).unwrap_or(Guard::MAYBE)
        } else {
            guard
        }
    }

    pub fn and(&mut self, one: Guard, other: Guard) -> Guard {
        self.run(Operator::And, one, other).unwrap_or(Guard::MAYBE)
    }

    pub fn or(&mut self, one: Guard, other: Guard) -> Guard {
        self.run(Operator::Or, one, other).unwrap_or(Guard::MAYBE)
    }

    pub fn not(&mut self, guard: Guard) -> Guard {
        self.run(Operator::Not, guard, guard).unwrap_or(Guard::MAYBE)
    }

    /// `one` and not `other`.
    pub fn unless(&mut self, one: Guard, other: Guard) -> Guard {
        let opposite = self.not(other);
        self.and(one, opposite)
    }

    /// A smaller guard that agrees with this one wherever `known` holds (Coudert and Madre's `restrict`).
    pub fn simplify(&mut self, guard: Guard, known: Guard) -> Guard {
        self.run(Operator::Simplify, guard, known).unwrap_or(guard)
    }

    /// A guard as it may be kept outside the loop over a list that it was found in.
    ///
    /// Inside the loop, every test of the item is about the same item. Two loops over one list look at different
    /// items, so `item == "a"` from one and `item == "b"` from the other must not contradict each other. Each
    /// therefore becomes a question of its own: whether some item passes.
    pub fn for_some_item(&mut self, guard: Guard) -> Guard {
        let guard = self.forget_data(guard);
        if !self.nodes[guard.0].has_items {
            return guard;
        }
        if let Some(known) = self.for_some_item.get(&guard) {
            return *known;
        }
        // A question holds a copy of its guard, so large or nested ones would grow exponentially.
        let nodes = self.reachable(guard);
        let size = |at: &Guard| match &self.questions[self.nodes[at.0].question - 1] {
            Question::ForSomeItem(inner) => 1 + 4 * inner.size(),
            Question::About(..) => 1,
        };
        let asked = match nodes.iter().map(size).sum::<usize>() <= limits::ITEM_GUARD_NODES {
            true => self.export(guard).map_or(Guard::NEVER, |when| self.ask(Question::ForSomeItem(when))),
            false => Guard::MAYBE,
        };
        *self.for_some_item.entry(guard).or_insert(asked)
    }

    /// The same, for the rest of the function that has the loop.
    pub fn after_loop(&mut self, guard: Guard) -> Guard {
        if self.nodes[guard.0].has_items { self.for_some_item(guard) } else { guard }
    }

    /// A value's guard gets fewer steps than a path's. There are far more of them, and few decide anything.
    pub fn and_for_value(&mut self, one: Guard, other: Guard) -> Guard {
        self.run_within(limits::VALUE_GUARD_STEPS, Operator::And, one, other).unwrap_or(Guard::MAYBE)
    }

    pub fn or_for_value(&mut self, one: Guard, other: Guard) -> Guard {
        self.run_within(limits::VALUE_GUARD_STEPS, Operator::Or, one, other).unwrap_or(Guard::MAYBE)
    }

    fn run(&mut self, operator: Operator, one: Guard, other: Guard) -> Option<Guard> {
        self.run_within(limits::GUARD_STEPS, operator, one, other)
    }

    fn run_within(&mut self, steps: u32, operator: Operator, one: Guard, other: Guard) -> Option<Guard> {
        if let Some(result) = Self::shortcut(operator, one, other) {
            return Some(result);
        }
        if self.memo.len() > limits::MEMO {
            self.memo.clear();
            self.failures.clear();
        }
        if self.failures.contains(&(operator, one, other, steps)) {
            return None;
        }
        let allowed = if self.nodes.len() < self.most_nodes { steps } else { 0 };
        self.steps = allowed;
        let result = self.apply(operator, one, other);
        // A second try would only leave more nodes behind.
        if result.is_none() {
            self.failures.insert((operator, one, other, steps));
        }
        self.work += 4 * i64::from(allowed - self.steps);
        result
    }

    fn shortcut(operator: Operator, one: Guard, other: Guard) -> Option<Guard> {
        let (low, high) = (one.min(other), one.max(other));
        match operator {
            Operator::Not => one.is_leaf().then(|| Guard(Guard::ALWAYS.0 - one.0)),
            Operator::ForgetData => one.is_leaf().then_some(one),
            Operator::Simplify if one.is_leaf() || other.is_leaf() => Some(one),
            Operator::Simplify => (one == other).then_some(Guard::ALWAYS),
            Operator::And if low == Guard::NEVER || low == high || high == Guard::ALWAYS => Some(low),
            Operator::And => (low == Guard::ALWAYS).then_some(high),
            Operator::Or if low == Guard::NEVER || low == high || high == Guard::ALWAYS => Some(high),
            Operator::Or => (low == Guard::ALWAYS).then_some(low),
        }
    }

    fn apply(&mut self, operator: Operator, one: Guard, other: Guard) -> Option<Guard> {
        if let Some(result) = Self::shortcut(operator, one, other) {
            return Some(result);
        }
        if let Some(known) = self.memo.get(&(operator, one, other)) {
            return Some(*known);
        }
        self.steps = self.steps.checked_sub(1)?;
        let question = self.nodes[one.0].question.max(self.nodes[other.0].question);
        let [(one_yes, one_no), (other_yes, other_no)] = [one, other].map(|guard| {
            let node = self.nodes[guard.0];
            if node.question == question { (node.yes, node.no) } else { (guard, guard) }
        });
        let result = match operator {
            Operator::Simplify if other_yes == Guard::NEVER => self.apply(operator, one_no, other_no)?,
            Operator::Simplify if other_no == Guard::NEVER => self.apply(operator, one_yes, other_yes)?,
            Operator::Simplify if one_yes == one_no => {
                let either = self.apply(Operator::Or, other_yes, other_no)?;
                self.apply(operator, one, either)?
            }
            _ => {
                let yes = self.apply(operator, one_yes, other_yes)?;
                let no = self.apply(operator, one_no, other_no)?;
                match operator == Operator::ForgetData && self.of_data.contains(&question) {
                    true => self.apply(Operator::Or, yes, no)?,
                    false => self.node(question, yes, no),
                }
            }
        };
        self.memo.insert((operator, one, other), result);
        Some(result)
    }

    fn node(&mut self, question: u32, yes: Guard, no: Guard) -> Guard {
        if yes == no {
            return yes;
        }
        let is_item = matches!(&self.questions[question - 1], Question::About(view, _) if view.is_item);
        let has_items = is_item || self.nodes[yes.0].has_items || self.nodes[no.0].has_items;
        let has_data =
            self.of_data.contains(&question) || self.nodes[yes.0].has_data || self.nodes[no.0].has_data;
        Guard(self.nodes.add(Node { question, yes, no, has_items, has_data }))
    }

    /// The nodes of a guard, each after those that it leads to.
    fn reachable(&self, guard: Guard) -> Vec<Guard> {
        let (mut seen, mut open) = (FxHashSet::default(), vec![guard]);
        while let Some(guard) = open.pop() {
            if !guard.is_leaf() && seen.insert(guard) {
                open.extend([self.nodes[guard.0].yes, self.nodes[guard.0].no]);
            }
        }
        let mut nodes = Vec::from_iter(seen);
        nodes.sort();
        nodes
    }

    /// The answers that a guard cannot hold without, as one guard.
    pub fn implied_by(&mut self, guard: Guard) -> Guard {
        let questions: BTreeSet<u32> =
            self.reachable(guard).iter().map(|at| self.nodes[at.0].question).collect();
        let mut implied = Guard::ALWAYS;
        for question in questions {
            for [yes, no] in [[Guard::ALWAYS, Guard::NEVER], [Guard::NEVER, Guard::ALWAYS]] {
                let answer = self.node(question, yes, no);
                if self.unless(guard, answer) == Guard::NEVER {
                    implied = self.and(implied, answer);
                }
            }
        }
        implied
    }

    /// The feature gates that any guard asks about.
    pub fn gates(&self) -> BTreeSet<String> {
        let mut gates = BTreeSet::new();
        for question in (0..).map_while(|number| self.questions.get(number)) {
            if let Question::About(View { setting: Setting::Gate(name), .. }, _) = question {
                gates.insert(name.clone());
            }
        }
        gates
    }

    /// The setting that a guard asks about first.
    pub fn first_setting(&self, guard: Guard) -> Option<Setting> {
        match self.questions.get(self.nodes[guard.0].question.checked_sub(1)? as usize)? {
            Question::About(view, _) => Some(view.setting.clone()),
            Question::ForSomeItem(when) => when.settings().first().copied().cloned(),
        }
    }

    /// `None` for a guard that never holds.
    pub fn export(&self, guard: Guard) -> Option<When> {
        let nodes = self.reachable(guard);
        if guard == Guard::MAYBE || nodes.len() > limits::GUARD_STEPS as usize {
            let unnamed = View::whole(Setting::Hidden("a mix of settings that was not followed".into()));
            let question = Question::About(unnamed, Test::IsTrue);
            return Some(When(vec![Step { question, yes: Next::Holds, no: Next::Fails }]));
        }
        let next = |arm: Guard| match arm {
            Guard::NEVER => Next::Fails,
            Guard::ALWAYS => Next::Holds,
            _ => nodes.binary_search(&arm).map_or(Next::Maybe, Next::Step),
        };
        let step = |at: &Guard| {
            let Node { question, yes, no, .. } = self.nodes[at.0];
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
        let mut guards = Guards::default();
        let (before, test) = (guards.hidden("a"), guards.hidden("b"));
        let (one, other) = (guards.and(before, test), guards.unless(before, test));
        assert_eq!(guards.or(one, other), before);
        assert_eq!(guards.and(one, other), Guard::NEVER);
    }

    #[test]
    fn an_answered_question_drops_out() {
        let mut guards = Guards::default();
        let (one, other) = (guards.hidden("a"), guards.hidden("b"));
        let (both, not_one) = (guards.and(one, other), guards.not(one));
        assert_eq!(guards.simplify(both, one), other);
        assert_eq!(guards.simplify(both, not_one), Guard::NEVER);
        assert_eq!(guards.implied_by(both), both);
    }

    #[test]
    fn two_conditions_that_grew_too_large_do_not_cancel() {
        let mut guards = Guards::default();
        // Pairs whose halves lie far apart in the order of the questions make a diagram grow exponentially.
        let names: Vec<Guard> = (0..40).map(|number| guards.hidden(&number.to_string())).collect();
        let mut any_pair = Guard::NEVER;
        for number in 0..20 {
            let pair = guards.and(names[number], names[number + 20]);
            any_pair = guards.or(any_pair, pair);
        }
        assert_ne!(guards.unless(any_pair, any_pair), Guard::NEVER);
    }
}
