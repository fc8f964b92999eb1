//! Which contexts the program gets to, and under which settings.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::callbacks::NO_CALLER;
use super::context::{ContextId, Edge, EdgeKind, Made, Site};
use super::guard::Guard;
use super::interpreter::Interpreter;
use super::limits;
use super::machine::Machine;

/// The calls between contexts once nothing changes any more, with those of libraries back into the program.
pub struct Graph {
    pub roots: Vec<ContextId>,
    /// By caller.
    pub edges: Vec<Vec<Edge>>,
}

pub struct Reach {
    guards: Vec<Guard>,
    made: FxHashMap<Made, Guard>,
}

impl Interpreter<'_> {
    /// A callback is called from the places that make it, since the place that it escapes at may be any of many.
    pub fn graph(&mut self, roots: Vec<ContextId>) -> Graph {
        let Machine { contexts, values, escapes, .. } = &mut self.machine;
        values.guards.make_room();
        let no_caller = values.guards.hidden(NO_CALLER);
        let mut edges = Vec::new();
        for context in contexts.iter() {
            let mut out = context.trace.edges.clone();
            for (made, site) in &context.trace.made {
                for run in self.callbacks.runs.get(made).into_iter().flatten() {
                    let doubt = if run.is_doubtful { no_caller } else { Guard::ALWAYS };
                    let guard = values.guards.and(escapes.callbacks[run.callback], doubt);
                    let site = Site { guard: values.guards.and(site.guard, guard), ..*site };
                    out.push(Edge {
                        site,
                        callee: run.context,
                        kind: EdgeKind::Callback,
                        needs: [Some(*made), run.needs],
                    });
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
        let mut reach = Reach { guards: vec![Guard::NEVER; count], made: FxHashMap::default() };
        let mut waiting: FxHashMap<Made, FxHashSet<ContextId>> = FxHashMap::default();
        for edge in self.edges.iter().flatten() {
            for made in edge.needs.into_iter().flatten() {
                waiting.entry(made).or_default().insert(edge.site.context);
            }
        }
        self.roots.iter().for_each(|root| reach.guards[root.0 as usize] = Guard::ALWAYS);

        let mut queue = VecDeque::from(self.roots.clone());
        let mut queued: FxHashSet<ContextId> = queue.iter().copied().collect();
        let mut changes: FxHashMap<Made, u16> = FxHashMap::default();
        while let Some(context) = queue.pop_front() {
            queued.remove(&context);
            if reach.guards[context.0 as usize] == Guard::NEVER {
                continue;
            }
            let mut gains = reach.makes(machine, context);
            for edge in &self.edges[context.0 as usize] {
                gains.push((Made::By(edge.callee), reach.guard_of(machine, edge)));
            }
            for (made, guard) in gains {
                if reach.widen(machine, made, guard, changes.entry(made).or_default()) {
                    let itself = if let Made::By(context) = made { Some(context) } else { None };
                    let affected = waiting.get(&made).into_iter().flatten().copied().chain(itself);
                    queue.extend(affected.filter(|context| queued.insert(*context)));
                }
            }
        }
        machine.dead = reach.guards.iter().map(|guard| *guard == Guard::NEVER).collect();
        reach
    }
}

impl Reach {
    /// What a context makes, each with the settings under which it does.
    fn makes(&self, machine: &mut Machine, context: ContextId) -> Vec<(Made, Guard)> {
        let mut all = Vec::new();
        for (made, site) in machine.contexts[context.0 as usize].trace.made.clone() {
            let mut guard = self.guard_at(machine, site);
            if let Made::Closure(function) = made
                && let Some(condition) = machine.conditions.get(&function)
            {
                guard = machine.values.guards.and(guard, *condition);
            }
            all.push((made, guard));
        }
        all
    }

    /// Says whether something is now made, or a context reached, under more settings.
    fn widen(&mut self, machine: &mut Machine, made: Made, more: Guard, changes: &mut u16) -> bool {
        let old = match made {
            Made::By(context) => &mut self.guards[context.0 as usize],
            _ => self.made.entry(made).or_insert(Guard::NEVER),
        };
        let new = machine.values.guards.or(*old, more);
        if new == *old {
            return false;
        }
        *changes += 1;
        *old = if *changes < limits::GUARD_CHANGES { new } else { Guard::ALWAYS };
        true
    }

    /// The settings under which the program makes a call.
    pub fn guard_of(&self, machine: &mut Machine, edge: &Edge) -> Guard {
        let mut guard = self.guard_at(machine, edge.site);
        for made in edge.needs.into_iter().flatten() {
            guard = machine.values.guards.and(guard, self.made(made));
        }
        guard
    }

    /// The settings under which the program gets to an instruction.
    pub fn guard_at(&self, machine: &mut Machine, site: Site) -> Guard {
        let guards = &mut machine.values.guards;
        let within = guards.for_some_item(site.guard);
        guards.and(self.guards[site.context.0 as usize], within)
    }

    pub fn made(&self, made: Made) -> Guard {
        match made {
            Made::By(context) => self.guards.get(context.0 as usize).copied(),
            _ => self.made.get(&made).copied(),
        }
        .unwrap_or(Guard::NEVER)
    }
}
