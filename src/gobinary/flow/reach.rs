//! Which contexts the program gets to, and under which settings.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::{ContextId, Edge, Made, Mention, Site};
use super::guard::Guard;
use super::interpreter::Interpreter;
use super::machine::Machine;

pub struct Reach {
    guards: Vec<Guard>,
    made: FxHashMap<Made, Guard>,
    /// For each context, the calls that lead to it.
    callers: Vec<Vec<Site>>,
}

/// The calls between contexts once nothing changes any more, with those of libraries back into the program.
pub struct Graph {
    roots: Vec<ContextId>,
    edges: Vec<Vec<Edge>>,
}

/// A guard only widens, so this many changes mean that it grew too large to follow.
const MAX_CHANGES: u16 = 400;

impl Interpreter<'_, '_> {
    pub fn graph(mut self, roots: Vec<ContextId>) -> Graph {
        let mut edges = Vec::new();
        for index in 0..self.machine.contexts.len() {
            let mut out = std::mem::take(&mut self.machine.contexts[index].edges);
            for (mention, site) in self.machine.contexts[index].mentions.clone() {
                for (callee, guard) in self.callbacks.get(&mention).cloned().unwrap_or_default() {
                    if !self.is_accounted_for(mention, self.machine.function_of(callee)) {
                        let site = Site { guard: self.machine.guards.and(site.guard, guard), ..site };
                        out.push(Edge { site, callee, needs: Some(mention.made()) });
                    }
                }
            }
            edges.push(out);
        }
        Graph { roots, edges }
    }
}

impl Graph {
    pub fn reach(&self, machine: &mut Machine) -> Reach {
        let count = self.edges.len();
        let mut reach = Reach {
            guards: vec![Guard::NEVER; count],
            made: FxHashMap::default(),
            callers: vec![Vec::new(); count],
        };
        let mut waiting: FxHashMap<Made, Vec<ContextId>> = FxHashMap::default();
        for edge in self.edges.iter().flatten() {
            edge.needs.into_iter().for_each(|made| waiting.entry(made).or_default().push(edge.site.context));
        }
        self.roots.iter().for_each(|root| reach.guards[root.0 as usize] = Guard::ALWAYS);

        let mut queue = VecDeque::from(self.roots.clone());
        let mut queued: FxHashSet<ContextId> = queue.iter().copied().collect();
        let mut changes = vec![0; count];
        while let Some(context) = queue.pop_front() {
            queued.remove(&context);
            let index = context.0 as usize;
            if reach.guards[index] == Guard::NEVER || changes[index] == MAX_CHANGES {
                continue;
            }
            changes[index] += 1;
            let mut changed = Vec::new();
            for made in reach.make(machine, context) {
                changed.extend(waiting.get(&made).into_iter().flatten());
            }
            changed.extend(
                self.edges[index].iter().filter(|edge| reach.cross(machine, edge)).map(|edge| edge.callee),
            );
            queue.extend(changed.into_iter().filter(|context| queued.insert(*context)));
        }
        for edge in self.edges.iter().flatten() {
            if reach.guards[edge.site.context.0 as usize] != Guard::NEVER {
                reach.callers[edge.callee.0 as usize].push(edge.site);
            }
        }
        reach
    }
}

impl Reach {
    /// Counts what a context makes, and gives what is now made under more settings.
    fn make(&mut self, machine: &mut Machine, context: ContextId) -> Vec<Made> {
        let mut widened = Vec::new();
        for (mention, site) in machine.context(context).mentions.clone() {
            let mut guard = self.guard_at(machine, site);
            if let Mention::Closure { function, .. } = mention
                && let Some(condition) = machine.conditions.get(&function)
            {
                guard = machine.guards.and(guard, *condition);
            }
            let old = self.made.entry(mention.made()).or_insert(Guard::NEVER);
            let new = machine.guards.or(*old, guard);
            if new != std::mem::replace(old, new) {
                widened.push(mention.made());
            }
        }
        widened
    }

    /// Whether the callee is now reached under more settings.
    fn cross(&mut self, machine: &mut Machine, edge: &Edge) -> bool {
        let mut guard = self.guard_at(machine, edge.site);
        if let Some(made) = edge.needs {
            guard = machine.guards.and(guard, self.made(made));
        }
        let old = &mut self.guards[edge.callee.0 as usize];
        let new = machine.guards.or(*old, guard);
        new != std::mem::replace(old, new)
    }

    /// The settings under which the program gets to an instruction.
    pub fn guard_at(&self, machine: &mut Machine, site: Site) -> Guard {
        machine.guards.and(self.guards[site.context.0 as usize], site.guard)
    }

    pub fn made(&self, made: Made) -> Guard {
        self.made.get(&made).copied().unwrap_or(Guard::NEVER)
    }

    pub fn callers(&self, context: ContextId) -> &[Site] {
        &self.callers[context.0 as usize]
    }

    /// Some contexts, and all that they lead to.
    pub fn called_from(&self, is_start: impl Fn(ContextId) -> bool) -> FxHashSet<ContextId> {
        let contexts = (0..self.callers.len() as u32).map(ContextId);
        let mut callees: FxHashMap<ContextId, Vec<ContextId>> = FxHashMap::default();
        for callee in contexts.clone() {
            for site in self.callers(callee) {
                callees.entry(site.context).or_default().push(callee);
            }
        }
        let (mut seen, mut open) =
            (FxHashSet::default(), Vec::from_iter(contexts.filter(|id| is_start(*id))));
        while let Some(context) = open.pop() {
            if seen.insert(context) {
                open.extend(callees.remove(&context).unwrap_or_default());
            }
        }
        seen
    }

    /// The places where something is made that the program gets to.
    pub fn makers(&self, machine: &Machine, is_wanted: impl Fn(Made) -> bool) -> Vec<(Made, Site)> {
        let reached = machine.contexts.iter().zip(&self.guards).filter(|(_, guard)| **guard != Guard::NEVER);
        let mentions = reached.flat_map(|(context, _)| &context.mentions);
        mentions.map(|(mention, site)| (mention.made(), *site)).filter(|(made, _)| is_wanted(*made)).collect()
    }
}
