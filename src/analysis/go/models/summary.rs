//! Turns the notes that the program gets to into a [`Program`].

use std::any::Any;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::metadata::Meta;
use super::packages::{CACHED_NAMESPACE, OBJECT_NAMESPACE, OWN_NAMESPACE};
use super::paths::Paths;
use super::request::{About, Request};
use super::targets::{Candidate, Kinds};
use crate::analysis::go::executable::TypeId;
use crate::analysis::go::flow::{
    Atom, Case, Gap, Graph, Guard, Label, Machine, NO_CALLER, Reach, Site, Value,
};
use crate::analysis::program::{
    Call, Doubt, Election, Entry, Grant, Granted, Loss, Measure, Operation, Place, Program, Source, Target,
    Test, Text, When, Why,
};

pub struct Summary<'a, 'run> {
    pub machine: &'run mut Machine<'a>,
    pub reach: &'run Reach,
    pub kinds: Kinds<'a>,
    /// The models add what needs no place, such as flags.
    pub program: Program,
    /// The namespaces in which the manager's cache holds the kinds that have their own.
    pub cached_apart: FxHashMap<TypeId, Text>,
    /// The requests that were put together from a URL's parts, and so are in no note.
    pub built_by_hand: Vec<(At, Request)>,
    tolerated: Vec<&'static [&'static str]>,
    paths: Paths,
    /// See [`Program::premise`].
    premise: Guard,
    found: BTreeMap<(Finding, Place, Option<Doubt>), At>,
}

/// An instruction, and the settings under which the program gets there.
#[derive(Clone, Copy)]
pub struct At {
    pub site: Site,
    pub guard: Guard,
}

/// A note: this context sets up the controller of a kind.
#[derive(Clone, PartialEq)]
pub struct Reconciles(pub About);

/// A note that the program uses the API server here, for a model whose own notes say how.
#[derive(Clone, PartialEq)]
pub struct UsesServer;

/// What the program does at some place.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finding {
    Call {
        operation: Operation,
        target: Option<Target>,
        subresource: Option<String>,
        namespace: Text,
        name: Text,
    },
    Election {
        lock: Text,
        name: Text,
        namespace: Text,
    },
    Grant {
        namespace: Option<Text>,
        granted: Granted,
    },
    Loss(Why),
}

impl<'a, 'run> Summary<'a, 'run> {
    pub fn new(
        machine: &'run mut Machine<'a>,
        graph: &Graph,
        reach: &'run Reach,
        tolerated: Vec<&'static [&'static str]>,
    ) -> Self {
        let mut reconciled = FxHashMap::default();
        for (site, Reconciles(about)) in machine.notes() {
            let candidates = Kinds::default().candidates(machine, about);
            let mut kinds = candidates.into_iter().filter_map(|candidate| candidate.target);
            reconciled.extend(kinds.next().map(|target| (site.context, target.name.as_str().to_string())));
        }
        let paths = Paths::find(machine, graph, reach, &reconciled);
        let module =
            machine.executable.build.own_module().map(|module| (module.path.clone(), module.version.clone()));
        let (program, (kinds, cached_apart, found)) =
            (Program { module, ..Program::default() }, Default::default());
        let mut summary = Self {
            machine,
            reach,
            kinds,
            program,
            cached_apart,
            built_by_hand: Vec::new(),
            tolerated,
            paths,
            premise: Guard::ALWAYS,
            found,
        };

        let mut uses = Vec::from_iter(summary.notes::<Request>().into_iter().map(|(at, _)| at));
        uses.extend(summary.notes::<UsesServer>().into_iter().map(|(at, _)| at));
        let guards = &mut summary.machine.values.guards;
        let runs = uses.iter().fold(Guard::NEVER, |runs, at| guards.or(runs, at.guard));
        let no_caller = guards.hidden(NO_CALLER);
        let runs = guards.simplify(runs, no_caller);
        summary.premise = guards.implied_by(runs);
        summary.program.premise = guards.export(summary.premise).unwrap_or_default();
        summary
    }

    /// The notes of one type that the program gets to.
    pub fn notes<T: Any + Clone>(&mut self) -> Vec<(At, T)> {
        let mut reached = Vec::new();
        for (site, note) in self.machine.notes() {
            let guard = self.reach.guard_at(self.machine, site);
            if guard != Guard::NEVER {
                reached.push((At { site, guard }, note));
            }
        }
        reached
    }

    /// The settings under which the program gets to any note of one type.
    pub fn any_note<T: Any + Clone>(&mut self) -> Guard {
        let notes = self.notes::<T>();
        notes.iter().fold(Guard::NEVER, |any, (at, _)| self.machine.values.guards.or(any, at.guard))
    }

    /// The same place, under a further condition.
    pub fn only_if(&mut self, at: At, guard: Guard) -> At {
        At { guard: self.machine.values.guards.and(at.guard, guard), ..at }
    }

    /// `None` for a guard that never holds.
    pub fn when(&mut self, guard: Guard) -> Option<When> {
        let guards = &mut self.machine.values.guards;
        let guard = guards.simplify(guard, self.premise);
        guards.export(guard)
    }

    pub fn add(&mut self, at: At, finding: Finding, mut doubt: Option<Doubt>) {
        if at.guard == Guard::NEVER {
            return;
        }
        let frame = self.paths.frame(self.machine, at.site);
        let is_on_path = |name: &&str| self.paths.steps(frame).any(|(_, step)| step.function == *name);
        if self.tolerated.iter().any(|names| names.iter().all(is_on_path)) {
            doubt = Some(Doubt::Tolerated);
        }
        let known = self.found.entry((finding, self.paths.place(frame), doubt)).or_insert(at);
        known.guard = self.machine.values.guards.or(known.guard, at.guard);
        if self.paths.way(at.site.context).cost < self.paths.way(known.site.context).cost {
            known.site = at.site;
        }
    }

    pub fn candidates(&mut self, at: At, about: About) -> Vec<(At, Candidate)> {
        let candidates = self.kinds.candidates(self.machine, about);
        let mut reached = Vec::from_iter(candidates.into_iter().map(|it| (self.only_if(at, it.guard), it)));
        reached.retain(|(at, _)| at.guard != Guard::NEVER);
        reached
    }

    pub fn add_request(&mut self, at: At, request: &Request) {
        for (at, candidate) in self.candidates(at, request.about) {
            self.add_request_for(at, request, &candidate);
        }
    }

    pub fn add_request_for(&mut self, at: At, request: &Request, candidate: &Candidate) {
        let namespace = self.namespace_of(at, request, candidate);
        let name = request.name.unwrap_or_else(|| self.of_object(Meta::Name, request, candidate));
        let name = self.text(at, name);
        let subresources = self.machine.constants(request.subresource);
        let known = subresources.known.into_iter().map(|(name, guard)| (Some(name), guard));
        for (subresource, guard) in known.chain(subresources.other.map(|guard| (None, guard))) {
            let (operation, target) = (request.operation, candidate.target.clone());
            let call = Finding::Call {
                operation,
                target,
                subresource,
                namespace: namespace.clone(),
                name: name.clone(),
            };
            let at = self.only_if(at, guard);
            self.add(at, call, request.doubt);
        }
    }

    pub fn namespace_of(&mut self, at: At, request: &Request, candidate: &Candidate) -> Text {
        let namespace =
            request.namespace.unwrap_or_else(|| self.of_object(Meta::Namespace, request, candidate));
        self.text(at, namespace)
    }

    /// The request's objects that are of one kind.
    pub fn objects_of(&mut self, request: &Request, candidate: &Candidate) -> Value {
        let machine = &mut *self.machine;
        let types = candidate.ty.map(|ty| machine.types.get(ty));
        let objects = machine.without_stale(request.object);
        types.map_or(objects, |ty| machine.narrow_to(objects, ty))
    }

    fn of_object(&mut self, meta: Meta, request: &Request, candidate: &Candidate) -> Value {
        let objects = self.objects_of(request, candidate);
        meta.get(self.machine, objects)
    }

    /// What a string is at a place, given its first word.
    pub fn text(&mut self, at: At, value: Value) -> Text {
        let mut cases = self.machine.string_cases(value);
        // A string that is set only under some settings is empty under the others.
        if self.machine.values.any(value, |atom| atom == Atom::Unset)
            && cases.iter().all(|it| it.atom != Atom::Unset)
        {
            let guards = &mut self.machine.values.guards;
            let set = cases.iter().fold(Guard::NEVER, |set, case| guards.or(set, case.guard));
            cases.push(Case { atom: Atom::Int(0), guard: guards.not(set) });
        }
        self.drop_replaced(&mut cases);
        let mut texts = self.texts_of(at, &cases);
        match texts.len() {
            0 => Text::Unknown,
            1 => texts.remove(0).1,
            _ => Text::OneOf(texts),
        }
    }

    /// The order of stores is not kept, but two idioms show which value takes another's place.
    fn drop_replaced(&mut self, cases: &mut [Case]) {
        for (index, other) in (0..cases.len())
            .flat_map(|index| cases.iter().map(move |other| (index, *other)))
            .collect::<Vec<_>>()
        {
            let (machine, case) = (&mut *self.machine, &mut cases[index]);
            let is_replaced = match case.atom {
                // `if namespace == "" { namespace = other }`
                Atom::Setting(view) if other.atom != case.atom => {
                    let is_empty = machine.ask(view, Test::Is(Measure::Length, 0));
                    machine.values.guards.unless(other.guard, is_empty) == Guard::NEVER
                }
                // A constant beside the Pod's own namespace is what the program takes outside a cluster.
                atom => {
                    other.atom == Atom::Label(OWN_NAMESPACE)
                        && machine.text(atom).is_some_and(|it| !it.is_empty() || other.guard == case.guard)
                }
            };
            if is_replaced {
                case.guard = machine.values.guards.unless(case.guard, other.guard);
            }
        }
    }

    /// Each case that can hold at a place, with its condition there.
    pub fn texts_of(&mut self, at: At, cases: &[Case]) -> Vec<(When, Text)> {
        let mut guards: BTreeMap<Text, Guard> = BTreeMap::new();
        for case in cases {
            if self.only_if(at, case.guard).guard != Guard::NEVER {
                let known = guards.entry(self.text_of(at, case.atom)).or_insert(Guard::NEVER);
                *known = self.machine.values.guards.or(*known, case.guard);
            }
        }
        let mut texts = Vec::new();
        for (text, guard) in guards {
            let guard = self.machine.values.guards.simplify(guard, at.guard);
            texts.extend(self.when(guard).map(|when| (when, text)));
        }
        texts
    }

    fn text_of(&mut self, at: At, atom: Atom) -> Text {
        match atom {
            Atom::Label(Label(CACHED_NAMESPACE, Some(ty))) if self.cached_apart.contains_key(&ty) => {
                self.cached_apart[&ty].clone()
            }
            // Outside its reconcilers, a manager's program handles objects of its own making, such as certificates.
            Atom::Label(OBJECT_NAMESPACE)
                if !self.program.managers.is_empty()
                    && self.paths.way(at.site.context).entry == Entry::Startup =>
            {
                Text::Unknown
            }
            Atom::Label(OBJECT_NAMESPACE | Label(CACHED_NAMESPACE, _)) => Text::Watched,
            Atom::Label(OWN_NAMESPACE) => Text::OwnNamespace,
            Atom::Setting(view) => match self.machine.view(view) {
                view if view.is_item => Text::Items(view.setting.clone()),
                view => Text::Setting(view.setting.clone()),
            },
            Atom::Joined(joined) => Text::Joined(
                self.machine.parts_of(joined).into_iter().map(|part| self.text(at, part)).collect(),
            ),
            _ => self.machine.text(atom).map_or(Text::Unknown, |text| Text::Constant(text.into())),
        }
    }

    pub fn into_program(mut self) -> Program {
        for (at, request) in self.notes::<Request>() {
            self.add_request(at, &request);
        }
        for (at, why) in self.notes::<Why>() {
            self.add(at, Finding::Loss(why), None);
        }
        for (at, gap) in self.notes::<Gap>() {
            self.add(at, Finding::Loss(if gap == Gap::Limit { Why::Limit } else { Why::UnreadCode }), None);
        }
        for ((finding, place, doubt), at) in std::mem::take(&mut self.found) {
            let (entry, frame) =
                (self.paths.way(at.site.context).entry, self.paths.frame(self.machine, at.site));
            for (when, doubt) in self.by_caller(at.guard, doubt) {
                self.push(
                    finding.clone(),
                    Source { place: place.clone(), entry: entry.clone(), frame, when, doubt },
                );
            }
        }
        self.program.calls.sort();
        Program { frames: self.paths.into_frames(), ..self.program }
    }

    /// Splits a guard into the settings under which a call was seen, and those under which the types only allow one.
    fn by_caller(&mut self, guard: Guard, doubt: Option<Doubt>) -> Vec<(When, Option<Doubt>)> {
        let guards = &mut self.machine.values.guards;
        let no_caller = guards.hidden(NO_CALLER);
        let has_caller = guards.not(no_caller);
        let (seen, allowed) = (guards.simplify(guard, has_caller), guards.simplify(guard, no_caller));
        let more = if seen == allowed { Guard::NEVER } else { allowed };
        let is_free = matches!(doubt, Some(Doubt::Tolerated | Doubt::ForScrapes));
        let parts = [(seen, doubt), (more, if is_free { doubt } else { Some(Doubt::NoCaller) })];
        parts.into_iter().filter_map(|(guard, doubt)| Some((self.when(guard)?, doubt))).collect()
    }

    fn push(&mut self, finding: Finding, source: Source) {
        let program = &mut self.program;
        match finding {
            Finding::Call { operation, target, subresource, namespace, name } => {
                program.calls.push(Call { source, operation, target, subresource, namespace, name })
            }
            Finding::Election { lock, name, namespace } => program.elections.push(Election {
                source,
                lock,
                name,
                namespace,
                renewals: vec![Operation::Update],
            }),
            Finding::Grant { namespace, granted } => {
                program.grants.push(Grant { source, namespace, granted })
            }
            Finding::Loss(why) => program.losses.push(Loss { source, why }),
        }
    }
}
