//! How the program gets to each context: from which entry, and by which calls.
//!
//! One path is kept for each, found after the analysis as the shortest in a graph whose edges cost more the less
//! they prove. So a path from start-up comes before one through a callback, and one that no setting can turn off
//! before one that some can.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::places::Places;
use crate::analysis::go::executable::{FunctionId, Symbol};
use crate::analysis::go::flow::{
    ContextId, EdgeKind, Graph, Guard, Interner, Machine, NO_CALLER, Reach, Site,
};
use crate::analysis::program::{Entry, Frame, Place};

/// A note: a library calls this closure on behalf of the code that hands it over, as `wait.Poll` does.
#[derive(Clone, PartialEq)]
pub struct RunsInline(pub FunctionId);

/// A note: this function takes its work from a queue, so what it does is a reconciliation.
#[derive(Clone, PartialEq)]
pub struct TakesWork;

/// The program's own method of such a name passes on a call that was made elsewhere.
const WRAPPERS: [&str; 7] = ["Get", "List", "Create", "Update", "Patch", "Delete", "DeleteAllOf"];
/// Longer paths are cut in the middle, so that a report stays readable.
const MAX_STEPS: usize = 24;

#[derive(Clone)]
pub struct Way {
    pub entry: Entry,
    pub cost: u32,
    /// The call that leads here. An entry has none.
    caller: Option<Site>,
}

pub struct Paths {
    ways: FxHashMap<ContextId, Way>,
    frames: Interner<Frame>,
    places: Places,
    /// For each frame, whether it is where the operator's own code makes a call.
    is_own: Vec<bool>,
    by_site: FxHashMap<(ContextId, u64), usize>,
}

impl Paths {
    /// `reconciled` has the kind that each context sets up a controller for.
    pub fn find(
        machine: &mut Machine,
        graph: &Graph,
        reach: &Reach,
        reconciled: &FxHashMap<ContextId, String>,
    ) -> Self {
        let inline: FxHashSet<_> =
            machine.notes::<RunsInline>().into_iter().map(|(_, note)| note.0).collect();
        let workers: FxHashSet<_> =
            machine.notes::<TakesWork>().into_iter().map(|(site, _)| site.context).collect();
        let no_caller = machine.values.guards.hidden(NO_CALLER);
        let mut ways = FxHashMap::default();
        let mut open = BinaryHeap::new();
        for root in &graph.roots {
            ways.insert(*root, Way { entry: Entry::Startup, cost: 0, caller: None });
            open.push(Reverse((0, *root)));
        }
        while let Some(Reverse((cost, context))) = open.pop() {
            let Some(from) = ways.get(&context).filter(|way| way.cost == cost).cloned() else { continue };
            for edge in &graph.edges[context.0 as usize] {
                let guard = reach.guard_of(machine, edge);
                let function = machine.function_of(edge.callee);
                let name = machine.executable.function(function).symbol().name;
                let is_continued =
                    edge.kind != EdgeKind::Callback || inline.contains(&function) || name == "Start";
                let mut way = Way { caller: Some(edge.site), cost: cost + 1, ..from.clone() };
                way.cost += u32::from(edge.kind != EdgeKind::Direct)
                    + 4 * u32::from(edge.site.guard != Guard::ALWAYS);
                if machine.values.guards.unless(guard, no_caller) == Guard::NEVER {
                    way.cost += 10_000;
                }
                let is_reconcile = name == "Reconcile" && !is_continued || workers.contains(&edge.callee);
                if is_reconcile {
                    way = Way {
                        entry: Entry::Reconcile(reconciled.get(&context).cloned()),
                        cost: way.cost + 100,
                        caller: None,
                    };
                } else if !is_continued && from.entry == Entry::Startup {
                    way = Way { entry: Entry::Other, cost: way.cost + 1000, caller: None };
                }
                if guard != Guard::NEVER && ways.get(&edge.callee).is_none_or(|known| way.cost < known.cost) {
                    open.push(Reverse((way.cost, edge.callee)));
                    ways.insert(edge.callee, way);
                }
            }
        }
        let places = Places::of(machine.executable);
        Self { ways, places, frames: Interner::default(), is_own: Vec::new(), by_site: FxHashMap::default() }
    }

    pub fn way(&self, context: ContextId) -> Way {
        self.ways.get(&context).cloned().unwrap_or(Way { entry: Entry::Other, cost: u32::MAX, caller: None })
    }

    /// The last step of the path to an instruction.
    pub fn frame(&mut self, machine: &mut Machine, site: Site) -> usize {
        let mut sites = vec![site];
        while let Some(caller) = sites.last().and_then(|site| self.ways.get(&site.context)?.caller) {
            sites.push(caller);
        }
        if sites.len() > MAX_STEPS {
            sites.drain(MAX_STEPS / 2..sites.len() - MAX_STEPS / 2);
        }
        let mut last = None;
        for site in sites.into_iter().rev() {
            last = match self.by_site.get(&(site.context, site.pc)) {
                Some(known) => Some(*known),
                None => self.add_steps(machine, site, last),
            };
            self.by_site.extend(last.map(|last| ((site.context, site.pc), last)));
        }
        last.unwrap_or_else(|| {
            self.add(Frame { function: String::new(), place: Place::default(), caller: None }, false)
        })
    }

    /// Adds a step for the function, and one for each that is inlined into it at that instruction.
    fn add_steps(&mut self, machine: &mut Machine, site: Site, mut caller: Option<usize>) -> Option<usize> {
        let function = machine.executable.function(machine.function_of(site.context));
        let (mut steps, mut pc) = (Vec::new(), site.pc);
        while let Some(inlined) = function.inlined_at(pc).filter(|_| steps.len() < MAX_STEPS) {
            steps.push((inlined.symbol, pc));
            pc = inlined.call;
        }
        steps.push((function.symbol(), pc));
        for (symbol, pc) in steps.into_iter().rev() {
            let (file, line) = function.line(pc);
            if file != "<autogenerated>" {
                let is_own = machine.policy.is_own(symbol.package) && !WRAPPERS.contains(&symbol.name);
                let place = self.places.place(file, line);
                caller = Some(self.add(Frame { function: short_name(symbol), place, caller }, is_own));
            }
        }
        caller
    }

    fn add(&mut self, frame: Frame, is_own: bool) -> usize {
        let position = self.frames.add(frame) as usize;
        self.is_own.resize(self.is_own.len().max(position + 1), is_own);
        position
    }

    /// The steps of a path, from its last.
    pub fn steps(&self, last: usize) -> impl Iterator<Item = (usize, &Frame)> {
        let step = |position: usize| Some((position, self.frames.get(position)?));
        std::iter::successors(step(last), move |(_, frame)| step(frame.caller?))
    }

    /// Where the operator's own source makes a call, though a library or a wrapper may lie between.
    pub fn place(&self, last: usize) -> Place {
        let own = self.steps(last).find(|(position, _)| self.is_own[*position]);
        own.or(self.steps(last).next()).map(|(_, frame)| frame.place.clone()).unwrap_or_default()
    }

    pub fn into_frames(self) -> Vec<Frame> {
        (0..).map_while(|position| self.frames.get(position).cloned()).collect()
    }
}

/// `controller.Reconciler.Reconcile`
fn short_name(Symbol { package, receiver, name }: Symbol) -> String {
    let parts = [package.rsplit('/').next().unwrap_or_default(), receiver, name];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(".")
}
