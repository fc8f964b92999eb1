//! The contexts that the program can get to, and the best way to each.
//!
//! A context that was entered while values were still growing may no longer be called. It is left out here.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::super::files::{ClassId, MethodId, package_of, simple_name};
use super::super::flow::{ContextId, Found, Machine, Reach};
use crate::analysis::program::{Doubt, Entry, Frame, Place, Source, When};

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Certainty {
    Always,
    /// A branch on the way may skip it.
    Conditional,
    /// A library chooses among several implementations, by data that is not known.
    Chosen,
    Guessed,
}

#[derive(Clone)]
struct Way {
    certainty: Certainty,
    entry: Entry,
    /// The context that calls it, and the operation there.
    caller: Option<(ContextId, usize)>,
}

pub struct Ways {
    ways: Vec<Option<Way>>,
    projects: BTreeSet<String>,
    vendors: BTreeSet<String>,
    pub frames: indexmap::IndexSet<Frame>,
}

impl Ways {
    pub fn find(machine: &mut Machine) -> Self {
        let starts: Vec<_> = machine.starts.iter().map(|class| machine.classes.name(*class)).collect();
        let mut this = Self {
            ways: Vec::new(),
            projects: starts.iter().map(|it| project_of(it)).collect(),
            vendors: starts.iter().map(|it| vendor_of(it)).collect(),
            frames: Default::default(),
        };
        let mut ways: Vec<Option<Way>> = vec![None; machine.contexts.len()];
        let mut candidates = vec![Way { certainty: Certainty::Always, entry: Entry::Startup, caller: None }];
        // What is in doubt comes last, start-up before the rest, and a short way before a long one.
        let mut heap = BinaryHeap::from([Reverse((
            (Certainty::Conditional, 0, Certainty::Always, 0),
            ContextId::ROOT,
            0,
        ))]);
        while let Some(Reverse(((.., depth), context, candidate))) = heap.pop() {
            if ways[context.0 as usize].is_some() {
                continue;
            }
            let way = ways[context.0 as usize].insert(candidates[candidate].clone()).clone();
            let method = machine.contexts[context.0 as usize].method.map(|id| machine.classes.method(id));
            for edge in machine.contexts[context.0 as usize]
                .edges
                .iter()
                .filter(|edge| ways[edge.callee.0 as usize].is_none())
            {
                let is_conditional =
                    method.iter().flat_map(|it| &it.code).any(|code| code.is_conditional[edge.op]);
                let callee = machine.contexts[edge.callee.0 as usize].method;
                let (certainty, entry) = match &edge.reach {
                    Reach::Guessed => (Certainty::Guessed, &way.entry),
                    Reach::OneOfSeveral if callee.is_some_and(|it| !this.is_own(machine, it.0)) => {
                        (Certainty::Chosen, &way.entry)
                    }
                    Reach::Callback(entry) => (Certainty::Always, entry),
                    Reach::Direct | Reach::OneOfSeveral => (Certainty::Always, &way.entry),
                };
                let certainty = certainty.max(way.certainty).max(if is_conditional {
                    Certainty::Conditional
                } else {
                    Certainty::Always
                });
                let time = match entry {
                    Entry::Startup => 0,
                    Entry::Reconcile(_) => 1,
                    Entry::Other => 2,
                };
                heap.push(Reverse((
                    (certainty.max(Certainty::Conditional), time, certainty, depth + 1),
                    edge.callee,
                    candidates.len(),
                )));
                candidates.push(Way { certainty, entry: entry.clone(), caller: Some((context, edge.op)) });
            }
        }
        this.ways = ways;
        this
    }

    pub fn reached(&self) -> Vec<ContextId> {
        (0..self.ways.len()).filter(|at| self.ways[*at].is_some()).map(|at| ContextId(at as u32)).collect()
    }

    /// Whether a class belongs to the program's own project, and not to a library.
    pub fn is_own(&self, machine: &Machine, class: ClassId) -> bool {
        let name = machine.classes.name(class);
        machine.classes.is_followed(class) && self.projects.iter().any(|project| name.starts_with(project))
    }

    /// The same, with the other projects of its makers. Its own kinds are often in one of those.
    pub fn is_of_vendor(&self, machine: &Machine, class: ClassId) -> bool {
        machine.classes.is_followed(class) && self.vendors.contains(&vendor_of(&machine.classes.name(class)))
    }

    /// Whether no branch can skip an operation.
    pub fn is_unconditional(&self, machine: &mut Machine, context: ContextId, op: usize) -> bool {
        let method = machine.contexts[context.0 as usize].method.map(|id| machine.classes.method(id));
        self.way(context).certainty == Certainty::Always
            && method.iter().flat_map(|it| &it.code).all(|code| !code.is_conditional[op])
    }

    fn way(&self, context: ContextId) -> &Way {
        self.ways[context.0 as usize].as_ref().expect("only what is reached is asked about")
    }

    pub fn source(&mut self, machine: &mut Machine, context: ContextId, found: &Found) -> Source {
        let mut steps =
            Vec::from_iter(found.declared_by.as_ref().map(|(class, _)| self.declaration(machine, *class)));
        let mut next = Some((context, found.op));
        while let Some((context, op)) = next {
            let method = machine.contexts[context.0 as usize].method;
            steps.extend(method.map(|method| self.operation(machine, method, op)));
            next = self.way(context).caller;
        }
        let (mut frame, mut place) = (None, Place::default());
        for (function, at) in steps.into_iter().rev() {
            place = at.clone();
            frame = Some(self.frames.insert_full(Frame { function, place: at, caller: frame }).0);
        }
        let way = self.way(context);
        let entry = found.declared_by.as_ref().map_or(&way.entry, |(_, entry)| entry).clone();
        let doubt = match way.certainty {
            Certainty::Always | Certainty::Conditional => None,
            Certainty::Chosen => Some(Doubt::Sometimes),
            Certainty::Guessed => Some(Doubt::GuessedType),
        };
        Source { place, entry, frame: frame.unwrap_or(usize::MAX), when: When::default(), doubt }
    }

    fn operation(&self, machine: &mut Machine, id: MethodId, op: usize) -> (String, Place) {
        let method = machine.classes.method(id);
        let line = method.code.as_ref().and_then(|code| code.lines.get(op).copied());
        (
            format!("{}.{}", machine.classes.name(id.0).replace('/', "."), method.name),
            self.place(machine, id.0, line),
        )
    }

    /// A class file has no line for the class itself. Its first line of code is near.
    fn declaration(&self, machine: &mut Machine, class: ClassId) -> (String, Place) {
        let methods = machine.classes.methods(class);
        let lines = methods.iter().filter_map(|(_, method)| method.code.as_ref()?.lines.first().copied());
        (machine.classes.name(class).replace('/', "."), self.place(machine, class, lines.min()))
    }

    fn place(&self, machine: &mut Machine, class: ClassId, line: Option<u16>) -> Place {
        let name = machine.classes.name(class);
        let file = machine.classes.get(class).and_then(|it| it.source_file.clone());
        let file = file.unwrap_or_else(|| format!("{}.class", simple_name(&name)));
        let library = (!self.is_own(machine, class)).then(|| machine.classes.source(class).to_owned());
        let file = format!("{}/{file}", package_of(&name)).trim_start_matches('/').into();
        Place { file, line: line.unwrap_or(0).into(), library: library.filter(|name| !name.is_empty()) }
    }
}

/// `io/acme/` of `io/acme/widgets/Main`. Under a foundation or a forge, the name after it counts too.
fn vendor_of(class: &str) -> String {
    let is_shared =
        ["org/apache/", "org/eclipse/", "com/github/", "io/github/"].iter().any(|it| class.starts_with(it));
    class
        .split_inclusive('/')
        .filter(|part| part.ends_with('/'))
        .take(if is_shared { 3 } else { 2 })
        .collect()
}

/// An operator may be a part of a larger product, whose other packages are then libraries to it.
fn project_of(class: &str) -> String {
    class.find("/operator/").map_or_else(|| vendor_of(class), |at| class[..at + "/operator/".len()].into())
}
