//! Adds up the findings of all contexts that are reached.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::super::files::{ClassId, Op, Type};
use super::super::flow::{ContextId, Fact, Finding, Found, Machine, Namespace, Request, Selection, Value};
use super::grants::Built;
use super::keys::{self, Keys};
use super::reach::Ways;
use super::{declarations, fabric8};
use crate::analysis::program::{
    Call, Doubt, Election, Entry, Loss, Manager, Operation, Program, Setting, Source, Target, Text, When, Why,
};

struct Summary<'m, 'a> {
    machine: &'m mut Machine<'a>,
    ways: Ways,
    keys: Keys,
    /// The classes that the program's own code names.
    named: FxHashSet<ClassId>,
    facts: FxHashSet<Fact>,
    program: Program,
    built: Built,
    /// The name of each reconciler, and the namespaces of its annotation.
    reconcilers: BTreeSet<(String, Vec<String>)>,
    /// What code tells the SDK's controllers to watch.
    told: Vec<Namespace>,
}

pub fn summarise(machine: &mut Machine) -> Program {
    let ways = Ways::find(machine);
    let (keys, named, facts, program, built, reconcilers, told) = Default::default();
    let mut summary = Summary { machine, ways, keys, named, facts, program, built, reconcilers, told };
    let mut findings = Vec::new();
    for context in summary.ways.reached() {
        let found = std::mem::take(&mut summary.machine.contexts[context.0 as usize].found);
        findings.extend(found.into_iter().map(|found| (context, found)));
    }
    summary.read_own_code();
    summary.facts.extend(
        findings
            .iter()
            .filter_map(|(_, it)| if let Finding::Fact(fact) = it.finding { Some(fact) } else { None }),
    );
    for (context, found) in &findings {
        summary.add(*context, found);
    }
    summary.finish()
}

impl Summary<'_, '_> {
    fn read_own_code(&mut self) {
        let methods: BTreeSet<_> =
            self.ways.reached().iter().filter_map(|it| self.machine.contexts[it.0 as usize].method).collect();
        for method in
            methods.into_iter().filter(|method| self.ways.is_own(self.machine, method.0)).collect::<Vec<_>>()
        {
            for op in self.machine.classes.method(method).code.iter().flat_map(|code| &code.ops) {
                match op {
                    Op::Text(text) => self.keys.add(text),
                    Op::Literal(class) | Op::Cast(Type::Class(class)) => _ = self.named.insert(*class),
                    Op::Invoke(call) | Op::Lambda { body: call, .. } => {
                        self.named.insert(call.owner);
                        self.named.extend(if let Type::Class(class) = call.result {
                            Some(class)
                        } else {
                            None
                        });
                    }
                    _ => {}
                }
            }
        }
    }

    fn add(&mut self, context: ContextId, found: &Found) {
        let mut source = self.ways.source(self.machine, context, found);
        match &found.finding {
            Finding::Request(request) if request.depends_on.is_none_or(|fact| self.facts.contains(&fact)) => {
                if found.declared_by.is_none() && self.is_built_by_library(request, context) {
                    source.doubt = source.doubt.or(Some(Doubt::Sometimes));
                }
                let call = self.call(request, source);
                self.program.calls.push(call);
            }
            Finding::Request(_) | Finding::Fact(_) => {}
            Finding::Loss(why) => self.program.losses.push(Loss { source, why: why.clone() }),
            Finding::Election { lock, renewals, namespace, name } => {
                if !self.ways.is_unconditional(self.machine, context, found.op) {
                    source.when = self.keys.election();
                }
                let [namespace, name] = [(*namespace, "namespace"), (*name, "name")]
                    .map(|(value, part)| self.part_of_lock(value, part));
                let (lock, renewals) = (Text::Constant((*lock).into()), renewals.to_vec());
                self.program.elections.push(Election { source, lock, name, namespace, renewals });
            }
            Finding::Rule(draft) => self.built.rules.push((source, draft.clone())),
            Finding::RoleRef { kind, name } => self.built.role_refs.push((source, *kind, *name)),
            Finding::Reconciler { name, namespaces } => {
                _ = self.reconcilers.insert((name.clone(), namespaces.clone()))
            }
            Finding::Watches(namespaces) => self.told.extend(fabric8::namespaces(self.machine, *namespaces)),
        }
    }

    /// Whether the program only passes on an object of a kind that it never names. Libraries build such objects
    /// for features that most users leave off.
    fn is_built_by_library(&self, request: &Request, context: ContextId) -> bool {
        let is_own = self.machine.contexts[context.0 as usize]
            .method
            .is_some_and(|it| self.ways.is_own(self.machine, it.0));
        let class = request.handle.kind.and_then(|kind| self.machine.kind(kind).class);
        is_own
            && request.handle.selection == Selection::Given
            && class.is_some_and(|class| !self.named.contains(&class))
    }

    fn part_of_lock(&mut self, value: Value, part: &str) -> Text {
        match &fabric8::namespaces(self.machine, value)[..] {
            [only] if *only != Namespace::Computed => self.text(only),
            _ => self.keys.of_lock(part).unwrap_or(Text::Unknown),
        }
    }

    fn text(&self, namespace: &Namespace) -> Text {
        match namespace {
            Namespace::Default if !self.facts.contains(&Fact::MovesClient) => Text::OwnNamespace,
            Namespace::Default | Namespace::Computed => Text::Unknown,
            Namespace::All => Text::empty(),
            Namespace::Own => Text::OwnNamespace,
            Namespace::Constant(name) => keys::namespaces(name),
            Namespace::Variable(name) => Text::Setting(Setting::Variable(name.to_string())),
        }
    }

    fn call(&self, request: &Request, mut source: Source) -> Call {
        let Request { operation, handle, doubt, depends_on } = request;
        source.doubt = source.doubt.or(*doubt).or(depends_on.map(|_| Doubt::Sometimes));
        let target = handle.kind.map(|kind| self.machine.kind(kind)).map(|kind| Target {
            name: kind.name.clone(),
            groups: Vec::from_iter(kind.group.clone()),
            is_own: kind.class.is_some_and(|class| self.ways.is_of_vendor(self.machine, class)),
        });
        let name = match &handle.selection {
            Selection::Name(Some(name)) => Text::Constant(name.to_string()),
            Selection::Collection if operation.is_on_collection() => Text::empty(),
            _ => Text::Unknown,
        };
        let subresource = handle.subresource.as_deref().map(String::from);
        Call {
            source,
            operation: *operation,
            target,
            subresource,
            namespace: self.text(&handle.namespace),
            name,
        }
    }

    fn finish(mut self) -> Program {
        self.merge_alternative_scopes();
        self.program.managers = self
            .watched()
            .into_iter()
            .map(|namespaces| Manager { when: When::default(), namespaces })
            .collect();
        self.add_owners();
        let mut program = self.program;
        program.calls.sort();
        // Many contexts make the same call. The first has the best way to it.
        let mut seen = BTreeSet::new();
        program.calls.retain(|call| {
            seen.insert(Call { source: Source { frame: 0, ..call.source.clone() }, ..call.clone() })
        });
        self.built.copies_rules = self.facts.contains(&Fact::CopiesRules);
        program.grants = self.built.grants(self.machine, &program.calls);
        if self.machine.is_exhausted {
            let found = Found {
                finding: Finding::Loss(Why::Limit),
                op: 0,
                declared_by: self.machine.starts.first().map(|it| (*it, Entry::Startup)),
            };
            program.losses.push(Loss {
                source: self.ways.source(self.machine, ContextId::ROOT, &found),
                why: Why::Limit,
            });
        }
        program.losses.sort();
        program.losses.dedup_by(|a, b| (&a.source.place, &a.why) == (&b.source.place, &b.why));
        program.frames = self.ways.frames.into_iter().collect();
        program
    }

    /// Branches on settings are not followed. So where one file asks for the same both in all namespaces and in one
    /// that it works out, it is taken to choose by what the operator watches.
    fn merge_alternative_scopes(&mut self) {
        let key = |call: &Call| (call.source.place.file.clone(), call.operation, call.target.clone());
        let is_worked_out = |call: &&Call| matches!(call.namespace, Text::Unknown | Text::Setting(_));
        let worked_out: BTreeSet<_> = self.program.calls.iter().filter(is_worked_out).map(key).collect();
        let stated = |call: &Call| {
            matches!(call.namespace, Text::Setting(_)).then(|| (key(call), call.namespace.clone()))
        };
        let settings: std::collections::BTreeMap<_, _> =
            self.program.calls.iter().filter_map(stated).collect();
        for call in self
            .program
            .calls
            .iter_mut()
            .filter(|call| call.namespace == Text::empty() && worked_out.contains(&key(call)))
        {
            call.namespace = settings.get(&key(call)).cloned().unwrap_or(Text::Unknown);
        }
    }

    /// The namespaces of each controller or, without the SDK, of each informer.
    fn watched(&mut self) -> BTreeSet<Text> {
        let mut texts: BTreeSet<Text> = self.told.iter().map(|namespace| self.text(namespace)).collect();
        // A program that works them out says "all" in one of its branches.
        if texts.iter().any(|text| !text.is_fixed()) {
            texts.retain(|text| !text.is_fixed());
        }
        if self.reconcilers.is_empty() {
            let is_informer = |call: &&Call| {
                call.operation == Operation::Inform
                    || call.operation == Operation::Watch && call.name == Text::empty()
            };
            texts.extend(self.program.calls.iter().filter(is_informer).map(|call| call.namespace.clone()));
        } else if texts.is_empty() {
            for (name, namespaces) in std::mem::take(&mut self.reconcilers) {
                texts.insert(self.of_controller(&name, &namespaces.join(",")));
            }
        }
        texts.into_iter().map(|text| if text == Text::Unknown { self.keys.watched() } else { text }).collect()
    }

    /// Under Quarkus, a property outranks the annotation, and a variable outranks the property.
    fn of_controller(&mut self, name: &str, annotated: &str) -> Text {
        let mut text = keys::namespaces(annotated);
        if declarations::has_quarkus_extension(self.machine) {
            for key in [
                "quarkus.operator-sdk.namespaces".into(),
                format!("quarkus.operator-sdk.controllers.{name}.namespaces"),
            ] {
                let property = self.machine.classes.path.property(&key).map(keys::namespaces);
                text = keys::variable_or(&keys::variable_of(&key), property.unwrap_or(text));
            }
        }
        text
    }

    /// Which object becomes an owner is not followed. It may be any of the program's own that it watches.
    fn add_owners(&mut self) {
        let is_watched = |call: &&Call| {
            matches!(call.operation, Operation::Inform | Operation::Watch)
                && call.target.as_ref().is_some_and(|it| it.is_own)
        };
        let owner = |call: &Call| Call {
            operation: Operation::Own,
            source: Source { doubt: Some(Doubt::Sometimes), ..call.source.clone() },
            ..call.clone()
        };
        if self.facts.contains(&Fact::BlocksOwnerDeletion) {
            let owners: Vec<_> = self.program.calls.iter().filter(is_watched).map(owner).collect();
            self.program.calls.extend(owners);
        }
    }
}
