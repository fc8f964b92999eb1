//! Turns the facts that the program gets to into its list of calls.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::client_go::REST;
use super::facts::{About, Fact, Models, Request, Through, Token, field};
use super::packages::{OBJECT_NAMESPACE, OWN_NAMESPACE};
use super::targets::{Form, Found, Groups};
use super::{cert_controller, namespaces};
use crate::gobinary::executable::Type;
use crate::gobinary::flow::{Atom, ContextId, Guard, Machine, NO_CALLER, Reach, Site, Value};
use crate::gobinary::program::{Call, Doubt, Operation, Place, Route, Text};
use crate::gobinary::when::When;

pub struct Summary<'a, 'run> {
    pub models: &'run Models<'a>,
    pub machine: &'run mut Machine<'a>,
    pub reach: Reach,
    pub groups: Groups<'a>,
    /// The facts that the program gets to, each with the settings under which it does.
    pub facts: Vec<(Site, Guard, &'run Fact)>,
    /// The answers without which the program makes no call at all, such as that `--version` is off.
    assumed: Vec<(Guard, bool)>,
    /// Each call, with `when` left out.
    calls: BTreeMap<Call, Seen>,
    /// The contexts that a `Reconcile` method leads to.
    reconciling: FxHashSet<ContextId>,
}

struct Seen {
    guard: Guard,
    /// It is a write whose namespace is inside the object.
    hides_namespace: bool,
    is_by_reconciler: bool,
}

/// How far up through library code a call's place is looked for.
const MAX_CLIMB: usize = 6;
/// A program's own method of such a name passes on a call that was made elsewhere.
const WRAPPERS: [&str; 7] = ["Get", "List", "Create", "Update", "Patch", "Delete", "DeleteAllOf"];

impl<'a, 'run> Summary<'a, 'run> {
    pub fn new(models: &'run Models<'a>, machine: &'run mut Machine<'a>, reach: Reach) -> Self {
        let groups = Groups::registered(models, machine);
        let mut facts: Vec<_> = models
            .facts
            .values()
            .flatten()
            .map(|(site, fact)| (*site, reach.guard_at(machine, *site), fact))
            .collect();
        facts.retain(|(_, guard, _)| *guard != Guard::NEVER);
        facts.sort_by_key(|(site, ..)| (site.context, site.pc));

        let mut runs = Guard::NEVER;
        for (_, guard, _) in facts.iter().filter(|(.., fact)| matches!(fact, Fact::Request(_))) {
            runs = machine.guards.or(runs, *guard);
        }
        let assumed = machine.guards.implied_by(runs);
        let is_reconcile =
            |context| machine.executable.function(machine.function_of(context)).symbol().name == "Reconcile";
        let reconciling = reach.called_from(is_reconcile);
        Self { models, machine, reach, groups, facts, assumed, calls: BTreeMap::new(), reconciling }
    }

    pub fn when(&mut self, guard: Guard) -> Option<When> {
        let guard = self.machine.guards.given(guard, &self.assumed);
        self.machine.guards.export(guard)
    }

    pub fn read_requests(&mut self) {
        let mut sink = Guard::NEVER;
        for (_, guard, _) in self.facts.iter().filter(|(.., fact)| **fact == Fact::EventSink) {
            sink = self.machine.guards.or(sink, *guard);
        }
        let mut stored: BTreeMap<_, (Site, Guard, Value)> = BTreeMap::new();
        for (site, mut guard, fact) in self.facts.clone() {
            match fact {
                // The two words of an object come as two facts.
                Fact::Request(Request { about: About::Stored(word), .. }) => {
                    let entry = stored.entry((site.context, site.pc)).or_insert((site, guard, *word));
                    (entry.1, entry.2) =
                        (self.machine.guards.or(entry.1, guard), self.machine.values.union(entry.2, *word));
                }
                Fact::Request(request) => {
                    if matches!(request.operation, Operation::RecordEvent | Operation::RecordNewEvent) {
                        guard = self.machine.guards.and(guard, sink);
                    }
                    self.read_request(site, guard, request);
                }
                Fact::Source(source) => self.read_source(site, guard, *source),
                _ => {}
            }
        }
        for (site, guard, words) in stored.into_values() {
            let request = Request::new(Operation::Inform, About::Stored(words));
            self.read_request(site, guard, &Request { through: Through::Known(Route::Cache), ..request });
        }
    }

    /// A `source.Kind`, whose `Type` is an interface or, in generic code, a pointer.
    fn read_source(&mut self, site: Site, guard: Guard, source: Value) {
        let ty = self.machine.values.single(source).and_then(|atom| self.machine.pointee(atom));
        let Some(object) = ty.and_then(|ty| ty.field("Type")) else { return };
        let first = self.machine.load(source, object.offset);
        let data = self.machine.load(source, object.offset + object.ty.size().saturating_sub(8));
        let cache =
            ty.and_then(|ty| ty.field("Cache")).map(|cache| self.machine.load(source, cache.offset + 8));
        let through = cache.map_or(Through::Known(Route::Cache), Through::Client);
        self.read_request(
            site,
            guard,
            &Request { through, ..Request::new(Operation::Inform, About::Object(first, data)) },
        );
    }

    fn read_request(&mut self, site: Site, guard: Guard, request: &Request) {
        match request.about {
            About::RestRequest(requests) => return self.read_rest_requests(site, guard, request, requests),
            // Only a path on which the object is still nil.
            About::Object(Value::ZERO, _) => return,
            _ => {}
        }
        let found = self.groups.find(self.machine, request.about);
        self.add(site, guard, request, found);
    }

    fn read_rest_requests(&mut self, site: Site, guard: Guard, request: &Request, requests: Value) {
        let ty = self.models.index.get(REST, "Request");
        // One that a typed client made, as `GetLogs` does, was counted there.
        let requests = self.machine.instances_in(requests);
        for atom in self.machine.values.atoms(requests).iter() {
            let pointer = self.machine.values.one(*atom);
            let [verb, namespace, resource, subresource, name, path] =
                ["verb", "namespace", "resource", "subresource", "resourceName", "pathPrefix"]
                    .map(|name| field(self.machine, pointer, ty, name));
            let is_resource_path =
                |path: &String| path.starts_with("/api") && path.trim_matches('/').split('/').count() > 3;
            let paths = self.machine.texts(path);
            if resource.is_empty() && !paths.is_empty() && !paths.iter().any(is_resource_path) {
                continue;
            }
            let mut found = Found::default();
            found.add_resources(self.machine, Value::UNKNOWN, resource);
            let subresource = if subresource.is_empty() { Value::ZERO } else { subresource };
            let verbs = self.machine.texts(verb);
            for verb in verbs.iter().map(String::as_str).chain(verbs.is_empty().then_some("")) {
                let is_one = !name.is_empty() || subresource != Value::ZERO;
                let operation = match verb {
                    _ if request.operation == Operation::Watch => Operation::Watch,
                    "GET" if is_one => Operation::Get,
                    "GET" => Operation::List,
                    "POST" => Operation::Create,
                    "PUT" => Operation::Update,
                    "PATCH" => Operation::Patch,
                    "DELETE" if is_one => Operation::Delete,
                    "DELETE" => Operation::DeleteCollection,
                    _ => Operation::Unknown,
                };

                self.add(
                    site,
                    guard,
                    &Request { operation, subresource, namespace, ..request.clone() },
                    found.clone(),
                );
            }
        }
    }

    pub fn add(&mut self, site: Site, guard: Guard, request: &Request, found: Found) {
        let mut subresources: Vec<_> =
            self.machine.texts(request.subresource).into_iter().map(Some).collect();
        if subresources.is_empty() {
            subresources.push(None);
        }
        let doubt = request.doubt.or(self.is_by_the_way(site, request).then_some(Doubt::Sometimes));
        let is_table = found.targets.iter().filter(|(_, form)| *form != Form::Typed).count() > 1;
        let unresolved = found.is_partial.then_some((None, Form::Typed));
        let targets: Vec<_> =
            found.targets.into_iter().map(|(target, form)| (Some(target), form)).chain(unresolved).collect();
        let (routes, mut namespace) = (self.routes(request), self.text(request.namespace));
        // Outside its reconcilers, a manager's program handles objects of its own making, such as certificates.
        if namespace == Text::ObjectNamespace
            && !self.reconciling.is_empty()
            && !self.reconciling.contains(&site.context)
        {
            namespace = Text::Unknown;
        }

        let hides_namespace = matches!(request.about, About::Object(..))
            && !matches!(request.operation, Operation::Get | Operation::Inform);

        for place in self.places(site, MAX_CLIMB) {
            for (target, form) in &targets {
                for subresource in &subresources {
                    for route in &routes {
                        let call = Call {
                            place: place.clone(),
                            operation: request.operation,
                            target: target.clone(),
                            subresource: subresource.clone(),
                            // A cache lists its own namespaces, whichever the call names.
                            namespace: if *route == Route::OtherCache {
                                Text::Unknown
                            } else {
                                namespace.clone()
                            },
                            route: if (*route, *form) == (Route::Client, Form::Unstructured) {
                                Route::Unstructured
                            } else {
                                *route
                            },
                            when: When::default(),
                            doubt: doubt
                                .or((is_table && *form != Form::Typed).then_some(Doubt::OneOfSeveral)),
                        };
                        let unseen = Seen { guard: Guard::NEVER, hides_namespace, is_by_reconciler: false };
                        let seen = self.calls.entry(call).or_insert(unseen);
                        seen.guard = self.machine.guards.or(seen.guard, guard);
                        seen.is_by_reconciler |= self.reconciling.contains(&site.context);
                    }
                }
            }
        }
    }

    /// Whether a helper makes the request beside the one that it was asked for.
    fn is_by_the_way(&self, site: Site, request: &Request) -> bool {
        let symbol = self.machine.executable.function(self.machine.function_of(site.context)).symbol();
        if symbol.name == "CreateOrPatch" && symbol.package.ends_with("/controllerutil") {
            return request.subresource != Value::ZERO;
        }
        let receiver = self.models.index.get(symbol.package, symbol.receiver).and_then(Type::pointer);
        let is_client = receiver.is_some_and(|ty| ty.method("DeleteAllOf").is_some());
        is_client && symbol.name == "Delete" && request.operation.is_write()
    }

    fn routes(&mut self, request: &Request) -> BTreeSet<Route> {
        let mut receiver = match (request.through, request.operation) {
            (Through::Known(route), _) => return BTreeSet::from([route]),
            (Through::Client(receiver), Operation::Get | Operation::List | Operation::Inform) => receiver,
            _ => return BTreeSet::from([Route::Direct]),
        };
        // A library's wrapper that was inlined holds the real client in one of its first fields.
        for _ in 0..3 {
            let tokens = self.models.tokens_in(self.machine, receiver).into_iter();
            let routes: BTreeSet<_> = tokens
                .filter_map(|token| if let Token::Client(route) = token { Some(route) } else { None })
                .collect();
            if !routes.is_empty() {
                return routes;
            }
            let fields = [8, 24].map(|offset| self.machine.load(receiver, offset));
            receiver = self.machine.values.union(fields[0], fields[1]);
        }
        BTreeSet::from([if request.operation == Operation::Inform { Route::Cache } else { Route::Unknown }])
    }

    /// What a string is, given its first word.
    pub fn text(&mut self, value: Value) -> Text {
        if let Some(choice) = self.machine.choice_in(value) {
            let (yes, no) = (self.text(choice.yes), self.text(choice.no));
            return match self.when(choice.test) {
                Some(when) if yes != no => Text::Either(when, Box::new([yes, no])),
                _ => no,
            };
        }
        let mut atoms = self.machine.values.atoms(value).to_vec();
        // What is returned beside an error, or taken when the program runs outside a cluster.
        if atoms.len() > 1 {
            atoms.retain(|atom| !matches!(atom, Atom::Int(0) | Atom::Static(_)));
        }
        match atoms[..] {
            _ if atoms.contains(&Atom::Label(OBJECT_NAMESPACE)) => Text::ObjectNamespace,
            [Atom::Label(OWN_NAMESPACE)] => Text::OwnNamespace,
            [Atom::Setting(setting)] => Text::Setting(self.machine.setting_named(setting).clone()),
            _ if value.is_open() => Text::Unknown,
            _ => self.machine.only_text(value).map_or(Text::Unknown, Text::Constant),
        }
    }

    /// Where the operator's own source makes a call, though a library or a wrapper may lie between.
    pub fn places(&mut self, site: Site, climb: usize) -> BTreeSet<Place> {
        let function = self.machine.executable.function(self.machine.function_of(site.context));
        let (mut pc, mut package) = (site.pc, function.symbol().package);
        for _ in 0..MAX_CLIMB {
            match function.inlined_at(pc) {
                Some(inlined) if !self.machine.scope.is_own(inlined.symbol.package) => pc = inlined.call,
                Some(inlined) => package = inlined.symbol.package,
                None => break,
            }
        }
        let (file, line) = function.line(pc);
        let callers = self.reach.callers(site.context).iter().take(8).copied().collect::<Vec<_>>();
        let is_wrapper = file == "<autogenerated>" || WRAPPERS.contains(&function.symbol().name);
        if climb == 0 || callers.is_empty() || self.machine.scope.is_own(package) && !is_wrapper {
            return BTreeSet::from([Place { file: file.into(), line }]);
        }
        callers.into_iter().flat_map(|caller| self.places(caller, climb / 2)).collect()
    }

    pub fn into_calls(mut self) -> Vec<Call> {
        let no_caller = self.machine.guards.hidden(NO_CALLER);
        let (mut calls, mut writes) = (Vec::new(), Vec::new());
        for (mut call, Seen { guard, hides_namespace, is_by_reconciler }) in std::mem::take(&mut self.calls) {
            let mut guard_if_called = self.machine.guards.given(guard, &[(no_caller, false)]);
            if guard_if_called == Guard::NEVER {
                // Without a caller there is no argument either, so an unknown kind is no news.
                if call.target.is_none() {
                    continue;
                }
                call.doubt = Some(Doubt::NoCaller);
                guard_if_called = self.machine.guards.given(guard, &[(no_caller, true)]);
            }
            let Some(when) = self.when(guard_if_called) else { continue };
            if hides_namespace {
                writes.push((calls.len(), is_by_reconciler));
            }
            calls.push(Call { when, ..call });
        }
        namespaces::infer(&mut calls, &writes);

        let mut rotators = Value::NOTHING;
        for (.., fact) in &self.facts {
            if let Fact::Rotator(rotator) = fact {
                rotators = self.machine.values.union(rotators, *rotator);
            }
        }
        if let Some(types) = cert_controller::webhook_types(self.models, self.machine, rotators) {
            cert_controller::keep_webhooks_of(&types, &mut calls);
        }
        calls
    }
}
