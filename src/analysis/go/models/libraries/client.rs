//! controller-runtime's clients. How a client was made decides whether a read needs `get`, or `list` and `watch`.

use metadata::Meta;
use packages::{CACHED_NAMESPACE, CONTROLLER_RUNTIME, OBJECT_NAMESPACE, RUNTIME};

use super::cache::{self, MANAGER_CACHE, OTHER_CACHE};
use super::prelude::*;
use super::servers;
use crate::analysis::go::flow::{Argument, Label, Outcome, Shape};
use crate::analysis::go::models::targets::Candidate;

pub const CLIENT: &str = "sigs.k8s.io/controller-runtime/pkg/client";
const CONTROLLERUTIL: &str = "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil";
pub const MANAGER_CLIENT: &str = "manager's client";
/// A reader without a cache.
pub const DIRECT: &str = "API reader";
const OTHER_CLIENT: &str = "client";
const SUBRESOURCE: &str = "subresource";
/// How many wrappers deep the real client is looked for.
const MAX_WRAPPERS: usize = 3;

/// The methods that take an object, on a client, a subresource's client or a cache.
const OPERATIONS: [(&str, Operation); 11] = [
    ("Get", Operation::Get),
    ("List", Operation::List),
    ("Watch", Operation::Watch),
    ("Create", Operation::Create),
    ("Update", Operation::Update),
    ("Patch", Operation::Patch),
    ("Apply", Operation::Apply),
    ("Delete", Operation::Delete),
    ("DeleteAllOf", Operation::DeleteCollection),
    ("IndexField", Operation::Inform),
    ("GetInformer", Operation::Inform),
];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            CLIENT,
            "New NewWithWatch",
            "config:word options:sigs.k8s.io/controller-runtime/pkg/client.Options",
            Replace(new),
        ),
        Function::new(CLIENT, "NewDelegatingClient", "", Replace(delegating)),
        Function::new(
            CLIENT,
            "NewNamespacedClient NewDryRunClient WithFieldOwner WithFieldValidation",
            "client:interface",
            Replace(wrap),
        ),
        Function::new(CLIENT, "ObjectKeyFromObject", "object:interface", Replace(key_of)),
        Function::new(
            CLIENT,
            "ApplyConfigurationFromUnstructured",
            "object:word",
            Replace(|_, call| Some(Words::of(&[Value::UNKNOWN, call.word("object")]))),
        ),
    ],
    method,
    guess,
    followed: &[Pattern(CONTROLLERUTIL, "CreateOr* mutate")],
    conclude,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
pub struct Made {
    pub handle: Value,
    /// A pointer to its `CacheOptions`.
    pub options: Value,
    /// The cache that it reads from unless those name another.
    pub reader: Value,
    /// Before v0.15, the slice of objects that the manager's client does not cache.
    pub uncached: Value,
}

/// A request through a client or a cache.
#[derive(Clone, PartialEq)]
pub struct Through {
    pub client: Value,
    pub request: Request,
}

/// Whether a parameter is one of the interfaces that objects are passed as.
pub fn is_object_interface(ty: Type) -> bool {
    ty.kind() == Kind::Interface
        && matches!(ty.name(), "Object" | "ObjectList" | "ApplyConfiguration")
        && matches!(ty.package(), CLIENT | RUNTIME)
}

pub fn note_request(machine: &mut Machine, client: Value, request: Request) {
    machine.note(UsesServer);
    machine.note(Through { client, request });
}

fn new<'a>(machine: &mut Machine<'a>, call: &Call<'a>) -> Option<Words> {
    let mut handle = servers::other(machine);
    if !servers::is_other_config(machine, call.word("config")) {
        handle = machine.handle(OTHER_CLIENT);
        let options =
            machine.part(call.argument("options"), "Cache").map_or(Value::ZERO, |cache| cache.word(0));
        machine.note(Made { handle, options, reader: Value::NOTHING, uncached: Value::ZERO });
    }
    Some(interface(machine, CLIENT, if call.symbol.name == "New" { "Client" } else { "WithWatch" }, handle))
}

/// Before v0.15, a `NewClient` built the manager's usual client with this.
fn delegating(machine: &mut Machine, _: &Call) -> Option<Words> {
    let handle = machine.only_handle(MANAGER_CLIENT, None);
    Some(interface(machine, CLIENT, "Client", handle))
}

fn wrap(machine: &mut Machine, call: &Call) -> Option<Words> {
    let client = call.argument("client");
    let is_own = machine
        .concrete_types(client.word(0))
        .iter()
        .any(|(ty, _)| machine.policy.is_own(ty.pointee().package()));
    Some(if is_own { Words::of(&client.words) } else { interface(machine, CLIENT, "Client", client.word(1)) })
}

fn key_of(machine: &mut Machine, call: &Call) -> Option<Words> {
    let [namespace, name] =
        [Meta::Namespace, Meta::Name].map(|meta| meta.get(machine, call.second_word("object")));
    Some(Words::of(&[namespace, Value::UNKNOWN, name]))
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let gives_ours = call.result().is_some_and(|ty| ty.package().starts_with(CONTROLLER_RUNTIME));
    let subresource = match call.method.name {
        "Status" if gives_ours => machine.constant("status"),
        "SubResource" if gives_ours => call.string(0)?,
        "GetInformerForKind" => {
            let (group, kind) = group_and_name(call.of_type(&["GroupVersionKind"])?);
            note_request(
                machine,
                call.receiver,
                Request::new(Operation::Inform, About::Kind { group, kind }),
            );
            return Some(call.results(machine));
        }
        _ => return request(machine, call),
    };
    let writer = machine.handle(SUBRESOURCE);
    machine.attach(writer, SUBRESOURCE, subresource);
    Some(call.returning(machine, writer))
}

/// `client.Apply`, a program's own type named like it, or a `RawPatch`, which starts with its media type.
fn is_apply(machine: &mut Machine, patch: &Argument) -> bool {
    let media_type = machine.load(patch.word(1), 0);
    machine
        .concrete_types(patch.word(0))
        .iter()
        .any(|(ty, _)| ty.pointee().name().to_lowercase().contains("apply"))
        || machine.texts(media_type).iter().any(|text| text.contains("apply-patch"))
}

fn request<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let mut operation = OPERATIONS.iter().find(|(name, _)| *name == call.method.name)?.1;
    let object = call
        .arguments
        .iter()
        .take(3)
        .skip(1)
        .find(|argument| argument.ty.is_some_and(is_object_interface))?;
    let last = call.arguments.last()?;
    let options = last.ty.and_then(Type::element).map_or("", Type::name);
    let has_handle = machine.values.any(call.receiver, |atom| machine.tag_of(atom).is_some());
    // A program's own interface that merely looks like a client has its own code, which is followed.
    if !has_handle && options.is_empty() && !call.interface.package().starts_with(CONTROLLER_RUNTIME) {
        return None;
    }
    if call.of_type(&["Patch"]).is_some_and(|patch| is_apply(machine, patch)) {
        operation = Operation::Apply;
    }
    let mut request =
        Request { doubt: call.doubt, ..Request::on_object(operation, object.word(0), object.word(1)) };
    request.subresource = match machine.attached(call.receiver, SUBRESOURCE) {
        // Nearly every writer of a subresource is `Status()`, and before v0.14 there was no other.
        Value::NOTHING if matches!(call.interface.name(), "StatusWriter" | "SubResourceWriter") => {
            machine.constant("status")
        }
        Value::NOTHING if options.starts_with("SubResource") => Value::UNKNOWN,
        Value::NOTHING => Value::ZERO,
        name => name,
    };
    if machine.package_at_site() == CONTROLLERUTIL {
        // `CreateOrUpdate` gets the object by its own key. Several objects may pass through one context of it, and
        // none must take on the namespace of another.
    } else if let Some(key) = call.of_type(&["NamespacedName"]) {
        (request.namespace, request.name) = (Some(key.word(0)), Some(key.word(2)));
        remember_where(machine, &request, call.receiver);
    } else if matches!(operation, Operation::List | Operation::Watch | Operation::DeleteCollection) {
        (request.namespace, request.name) =
            (Some(namespace_option(machine, last.word(0))), Some(Value::UNKNOWN));
        remember_where(machine, &request, call.receiver);
    } else if operation == Operation::Inform {
        // The function that an index is built by.
        machine.escape(&last.words, Holder::Library);
    }
    note_request(machine, call.receiver, request);
    Some(call.results(machine))
}

/// The namespace among the options of a list: `InNamespace`, or the field of a `ListOptions`.
fn namespace_option(machine: &mut Machine, options: Value) -> Value {
    let mut namespace = Value::UNSET;
    for element in machine.elements(options, 16) {
        let [itab, data] = [0, 8].map(|offset| machine.stored(element, offset, 8));
        let more = machine.flat_map(itab, |machine, atom| match atom {
            Atom::Itab { concrete: Some(ty), .. } => match machine.types.get(ty).pointee() {
                ty if ty.is(CLIENT, "InNamespace") => machine.load(data, 0),
                ty if ty.is(CLIENT, "ListOptions") => machine.field(data, Some(ty), "Namespace"),
                ty if ty.is(CLIENT, "DeleteAllOfOptions") => {
                    machine.field(data, Some(ty), "ListOptions.Namespace")
                }
                ty if ty.package() == CLIENT => Value::NOTHING,
                _ => Value::UNKNOWN,
            },
            _ if atom.is_filler() || atom.is_zero() => Value::NOTHING,
            _ => Value::UNKNOWN,
        });
        namespace = machine.values.union(namespace, more);
    }
    namespace
}

/// A read fills an object, which is then where the read asked, or wherever the manager's cache holds its kind.
fn remember_where(machine: &mut Machine, request: &Request, client: Value) {
    let is_managers = machine.handles(client, MANAGER_CLIENT) != Value::NOTHING;
    let asked = request.namespace.unwrap_or(Value::UNKNOWN);
    for atom in machine.values.atoms(request.object) {
        let Some(ty) = machine.pointee(atom) else { continue };
        let item = ty.field("Items").and_then(|items| items.ty.element()).unwrap_or(ty);
        let watched =
            Atom::Label(if is_managers { Label(CACHED_NAMESPACE, Some(item.id)) } else { OBJECT_NAMESPACE });
        let is_anywhere = |atom| {
            atom == Atom::Label(OBJECT_NAMESPACE)
                || atom == Atom::Int(0)
                || atom == Atom::Unset && asked == Value::UNSET
        };
        let namespace =
            machine.values.map(asked, |atom| Some(if is_anywhere(atom) { watched } else { atom }));
        let object = machine.values.one(atom);
        Meta::Namespace.set(machine, object, namespace);
        Meta::Name.set(machine, object, request.name.unwrap_or(Value::UNKNOWN));
    }
}

/// A call that is handed an object where a client's method takes one is taken for that method.
fn guess<'a>(
    machine: &mut Machine<'a>,
    slot: u64,
    _: Shape,
    words: &Words,
) -> Option<(Type<'a>, Option<Doubt>)> {
    let is_object = |machine: &Machine, word| {
        machine.values.any(word, |atom| matches!(atom, Atom::Itab { interface, .. } if is_object_interface(machine.types.get(interface))))
    };
    let has_handle = machine.values.any(words.word(0), |atom| machine.tag_of(atom).is_some());
    let interfaces = [
        (CLIENT, "Client"),
        (CLIENT, "Reader"),
        (CLIENT, "Writer"),
        (CLIENT, "SubResourceWriter"),
        (CLIENT, "StatusWriter"),
        (cache::CACHE, "Cache"),
    ];
    let is_subresource = machine.handles(words.word(0), SUBRESOURCE) != Value::NOTHING;
    for (package, name) in &interfaces[if is_subresource { 3 } else { 0 }..] {
        let Some(interface) = machine.index.get(package, name) else { continue };
        let Some((method, signature)) =
            interface.interface_method(slot).and_then(|it| Some((it.name, it.signature?)))
        else {
            continue;
        };
        let arguments = machine.arguments_by(signature, 1, words);
        let takes_object = arguments
            .iter()
            .skip(1)
            .any(|it| it.ty.is_some_and(is_object_interface) && is_object(machine, it.word(0)));
        if takes_object || has_handle && method == "Status" {
            return Some((interface, (!has_handle).then_some(Doubt::GuessedType)));
        }
    }
    None
}

fn conclude(summary: &mut Summary) {
    let clients = summary.notes::<Made>();
    for (at, Through { client, mut request }) in summary.notes() {
        let is_read = matches!(request.operation, Operation::Get | Operation::List)
            && request.subresource == Value::ZERO;
        for (at, candidate) in summary.candidates(at, request.about) {
            request.doubt = request
                .doubt
                .filter(|doubt| *doubt == Doubt::GuessedType)
                .or(by_the_way(summary, at, &request, &candidate));
            for (guard, route) in routes(summary, &clients, client, &candidate, MAX_WRAPPERS) {
                let at = summary.only_if(at, guard);
                add(summary, at, &request, &candidate, route, is_read);
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Direct,
    /// With a cache's handle, and whether a write waits for that cache to see it.
    Cached(Value, bool),
    Unknown,
}

fn add(summary: &mut Summary, at: At, request: &Request, candidate: &Candidate, route: Route, is_read: bool) {
    let is_informer = request.operation == Operation::Inform;
    let has_cache = !summary.program.managers.is_empty();
    let (cache, doubt) = match route {
        Route::Cached(cache, is_consistent) if is_read || is_informer || is_consistent => {
            (Some(cache), request.doubt)
        }
        Route::Unknown if is_informer => (Some(Value::UNKNOWN), request.doubt),
        Route::Unknown if is_read && has_cache && !candidate.is_unstructured => {
            (Some(Value::UNKNOWN), Some(Doubt::UnknownClient))
        }
        _ => (None, request.doubt),
    };
    if let Some(cache) = cache {
        let cache =
            if cache == Value::UNKNOWN { summary.machine.only_handle(MANAGER_CACHE, None) } else { cache };
        for cache::Informer { at, namespace, name } in cache::informers(summary, at, cache, candidate) {
            let operation = if is_informer { Operation::Inform } else { Operation::ReadCached };
            let (target, subresource) = (candidate.target.clone(), Some(String::new()));
            summary.add(at, Finding::Call { operation, target, subresource, namespace, name }, doubt);
        }
    }
    if !is_informer && (!is_read || cache.is_none() || route == Route::Unknown) {
        summary.add_request_for(at, &Request { doubt, ..*request }, candidate);
    }
}

/// Whether a helper makes the request beside the one that it was asked for.
fn by_the_way(summary: &Summary, at: At, request: &Request, candidate: &Candidate) -> Option<Doubt> {
    let symbol = summary.machine.executable.function(summary.machine.function_of(at.site.context)).symbol();
    if symbol.name == "CreateOrPatch"
        && symbol.package == CONTROLLERUTIL
        && request.subresource != Value::ZERO
    {
        // It patches the status only if the program changed that, which it does not do to others' kinds.
        let is_own = candidate.target.as_ref().is_none_or(|target| target.is_own);
        return Some(if is_own { Doubt::Sometimes } else { Doubt::Tolerated });
    }
    let receiver = summary.machine.index.get(symbol.package, symbol.receiver).and_then(Type::pointer);
    let is_client = receiver.is_some_and(|ty| ty.method("DeleteAllOf").is_some());
    (is_client && symbol.name == "Delete" && request.operation.is_write()).then_some(Doubt::Sometimes)
}

/// How each client that a word may hold gets at a kind, with the settings under which it does.
fn routes(
    summary: &mut Summary,
    clients: &[(At, Made)],
    word: Value,
    candidate: &Candidate,
    depth: usize,
) -> Vec<(Guard, Route)> {
    let mut found = Vec::new();
    for case in summary
        .machine
        .values
        .cases(word)
        .iter()
        .filter(|case| !case.atom.is_filler() && !case.atom.is_zero())
    {
        let handle = summary.machine.values.one(case.atom);
        let more = match summary.machine.tag_of(case.atom) {
            Some(MANAGER_CACHE | OTHER_CACHE) => vec![(Guard::ALWAYS, Route::Cached(handle, false))],
            Some(MANAGER_CLIENT | OTHER_CLIENT) => of_client(summary, clients, handle, candidate),
            Some(_) if servers::is_other(summary.machine, handle) => Vec::new(),
            Some(_) => vec![(Guard::ALWAYS, Route::Direct)],
            // A library's wrapper that was inlined holds the real client in one of its first fields.
            None if depth > 0 && summary.machine.is_instance(case.atom) => {
                let fields = [8, 24].map(|offset| summary.machine.stored(handle, offset, 8));
                let inner = summary.machine.values.union(fields[0], fields[1]);
                let machine = &mut *summary.machine;
                let handles = Vec::from_iter(
                    machine.values.cases(inner).iter().filter(|it| machine.is_instance(it.atom)).copied(),
                );
                let inner = machine.values.set(handles);
                routes(summary, clients, inner, candidate, depth - 1)
            }
            None => vec![(Guard::ALWAYS, Route::Unknown)],
        };
        found.extend(
            more.into_iter()
                .map(|(guard, route)| (summary.machine.values.guards.and(guard, case.guard), route)),
        );
    }
    // A client that was lost is one that has escaped, and those are among the others as a rule.
    if found.iter().any(|(guard, route)| *route != Route::Unknown && *guard == Guard::ALWAYS) {
        found.retain(|(_, route)| *route != Route::Unknown);
    }
    if found.is_empty() && !servers::is_other(summary.machine, word) {
        found.push((Guard::ALWAYS, Route::Unknown));
    }
    found
}

fn of_client(
    summary: &mut Summary,
    clients: &[(At, Made)],
    handle: Value,
    candidate: &Candidate,
) -> Vec<(Guard, Route)> {
    let made = Vec::from_iter(clients.iter().filter(|(_, made)| made.handle == handle));
    let mut found = Vec::new();
    for (at, made) in &made {
        // With one maker, the program has passed it by the time that it has the client.
        let guard = if clients.iter().filter(|(_, it)| it.handle == handle).count() == 1 {
            Guard::ALWAYS
        } else {
            at.guard
        };
        for case in summary.machine.string_cases(made.options) {
            let options = summary.machine.values.one(case.atom);
            let guard = summary.machine.values.guards.and(guard, case.guard);
            let more = if case.atom.is_zero() {
                vec![(Guard::ALWAYS, Route::Direct)]
            } else {
                by_options(summary, made, options, candidate)
            };
            found.extend(
                more.into_iter().map(|(more, route)| (summary.machine.values.guards.and(guard, more), route)),
            );
        }
    }
    // The manager is made by code that is not followed.
    if made.is_empty() {
        let cache = summary.machine.only_handle(MANAGER_CACHE, None);
        found.push((
            Guard::ALWAYS,
            if candidate.is_unstructured { Route::Direct } else { Route::Cached(cache, false) },
        ));
    }
    found
}

fn by_options(
    summary: &mut Summary,
    made: &Made,
    options: Value,
    candidate: &Candidate,
) -> Vec<(Guard, Route)> {
    let machine = &mut *summary.machine;
    let ty = machine.index.get(CLIENT, "CacheOptions");
    let field = |machine: &mut Machine, name, word| {
        if ty.is_some() { machine.field_word(options, ty, name, word) } else { Value::ZERO }
    };
    let reader = field(machine, "Reader", 1);
    let reader =
        if reader.is_zero() { made.reader } else { machine.values.filter(reader, |atom| !atom.is_filler()) };
    if reader == Value::NOTHING {
        return vec![(Guard::ALWAYS, Route::Direct)];
    }
    if !machine
        .values
        .atoms(reader)
        .all(|atom| matches!(machine.tag_of(atom), Some(MANAGER_CACHE | OTHER_CACHE)))
    {
        return vec![(Guard::ALWAYS, Route::Unknown)];
    }
    let mut is_direct = Guard::NEVER;
    if candidate.is_unstructured {
        let is_cached = field(machine, "Unstructured", 0);
        let Outcome { yes, .. } = machine.is_set(is_cached);
        is_direct = machine.values.guards.not(yes);
    }
    let is_consistent = field(machine, "EnableReadYourWritesConsistency", 0);
    let is_consistent = !is_consistent.is_zero();
    let mut is_unsure = false;
    for slice in [field(machine, "DisableFor", 0), made.uncached] {
        for element in summary.machine.elements(slice, 16) {
            let [itab, object] = [0, 8].map(|offset| summary.machine.stored(element, offset, 8));
            for other in summary.kinds.candidates(summary.machine, About::Object(itab, object)) {
                is_unsure |= other.target.is_none();
                if other
                    .target
                    .zip(candidate.target.as_ref())
                    .is_some_and(|(one, other)| one.name.as_str() == other.name.as_str())
                {
                    is_direct = summary.machine.values.guards.or(is_direct, other.guard);
                }
            }
        }
    }
    let otherwise = if is_unsure { Route::Unknown } else { Route::Cached(reader, is_consistent) };
    vec![(is_direct, Route::Direct), (summary.machine.values.guards.not(is_direct), otherwise)]
}
