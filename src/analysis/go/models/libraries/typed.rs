//! Typed clients: client-go's, and those that its generator writes for other APIs.
//!
//! `Secrets(namespace)` gives a handle that remembers the namespace. The kind is in the signatures of the
//! interface that the handle is then called through.

use metadata::{fetched, is_typed_object};
use packages::{META, is_generated};

use super::prelude::*;
use super::servers;
use crate::analysis::go::executable::{Symbol, TypeId};
use crate::analysis::go::flow::{Argument, Shape};
use crate::analysis::go::isa::{Op, instruction_set};
use crate::analysis::program::Why;

const CLIENT: &str = "typed client";
/// What a guessed call of a clientset gives.
const GUESSED: &str = "guessed client";
pub const NAMESPACE: &str = "namespace";
/// The type of a client's objects. On a REST client, that of any kind in its group.
pub const KIND: &str = "kind";
const IS_GUESSED: &str = "is guessed";

/// The methods of typed clients, with the subresource that each is for.
const METHODS: [(&str, Operation, &str); 34] = [
    ("Get", Operation::Get, ""),
    ("List", Operation::List, ""),
    ("Watch", Operation::Watch, ""),
    ("Create", Operation::Create, ""),
    ("Update", Operation::Update, ""),
    ("Patch", Operation::Patch, ""),
    ("Apply", Operation::Apply, ""),
    ("Delete", Operation::Delete, ""),
    ("DeleteCollection", Operation::DeleteCollection, ""),
    ("UpdateStatus", Operation::Update, "status"),
    ("PatchStatus", Operation::Patch, "status"),
    ("ApplyStatus", Operation::Patch, "status"),
    ("GetScale", Operation::Get, "scale"),
    ("UpdateScale", Operation::Update, "scale"),
    ("ApplyScale", Operation::Patch, "scale"),
    ("UpdateApproval", Operation::Update, "approval"),
    ("UpdateEphemeralContainers", Operation::Update, "ephemeralcontainers"),
    ("UpdateResize", Operation::Update, "resize"),
    ("Finalize", Operation::Update, "finalize"),
    ("CreateToken", Operation::Create, "token"),
    ("Bind", Operation::Create, "binding"),
    ("Evict", Operation::Create, "eviction"),
    ("EvictV1", Operation::Create, "eviction"),
    ("EvictV1beta1", Operation::Create, "eviction"),
    ("GetLogs", Operation::Get, "log"),
    ("ProxyGet", Operation::Get, "proxy"),
    ("Search", Operation::List, ""),
    // OpenShift's.
    ("Instantiate", Operation::Create, "instantiate"),
    ("Clone", Operation::Create, "clone"),
    ("Rollback", Operation::Create, "rollback"),
    ("UpdateDetails", Operation::Update, "details"),
    ("Secrets", Operation::Get, "secrets"),
    ("Layers", Operation::Get, "layers"),
    // It only builds a selector.
    ("GetFieldSelector", Operation::Unknown, ""),
];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            "k8s.io/client-go/gentype",
            "NewClient*",
            "resource:string client:interface codec:interface namespace:string",
            Replace(new_generic),
        ),
        Function::new(
            "k8s.io/client-go/gentype",
            "Client*.* also*.*",
            "context:interface first:string",
            Replace(generic_method),
        ),
    ],
    method,
    guess,
    interface_of,
    conclude: read_plurals,
    ..Model::NONE
};

/// The program uses the client of a kind, which this interface declares.
#[derive(Clone, PartialEq)]
struct Uses {
    interface: TypeId,
    kind: TypeId,
}

/// The operation and the subresource of a client's method.
pub fn meaning_of(method: &str) -> Option<(Operation, &'static str)> {
    let plain = method.trim_end_matches("WithContext").trim_end_matches("WithEventNamespace");
    METHODS
        .iter()
        .find(|(name, ..)| *name == plain)
        .map(|(_, operation, subresource)| (*operation, *subresource))
}

pub fn takes_options(signature: Type) -> bool {
    signature
        .parameters()
        .any(|ty| ty.pointee().package() == META && ty.pointee().name().ends_with("Options"))
}

/// The type of object that a typed client is for.
pub fn kind_of_client(interface: Type) -> Option<Type> {
    let signatures = ["Get", "Create", "List"]
        .into_iter()
        .filter_map(|name| interface.interface_method_named(name)?.signature);
    let result = signatures
        .filter(|signature| takes_options(*signature))
        .find_map(|signature| signature.results().next())?;
    Some(result.pointee()).filter(|ty| is_typed_object(*ty))
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let package = call.interface.package();
    // A `ListerWatcher` was counted where it was made, and a lister reads what its informer holds.
    if package.contains("/listers/") || package == "k8s.io/client-go/tools/cache" {
        return None;
    }
    if is_guessed(machine, call) && !is_plausible(machine, call) {
        return None;
    }
    let is_typed = package.contains("/typed/") && is_generated(package);
    let is_request = is_typed && call.result().is_none_or(|ty| !ty.package().contains("/typed/"))
        || takes_options(call.signature);
    match (meaning_of(call.method.name), kind_of_client(call.interface)) {
        (Some((Operation::Unknown, _)), _) => None,
        (Some(meaning), kind) if is_request => request(machine, call, meaning, kind),
        (None, Some(_)) if is_typed => {
            machine.note(Why::UnknownMethod(format!("{}.{}", call.interface.name(), call.method.name)));
            None
        }
        _ => step(machine, call),
    }
}

fn is_guessed(machine: &mut Machine, call: &Invocation) -> bool {
    call.doubt.is_some()
        || machine.handles(call.receiver, GUESSED) != Value::NOTHING
        || machine.attached(call.receiver, IS_GUESSED) != Value::NOTHING
}

/// Whether a call has the shape of the method that it is guessed to be, and a context where that takes one.
fn is_plausible<'a>(machine: &Machine<'a>, call: &Invocation<'a>) -> bool {
    let may_be_context = |atom| match atom {
        Atom::Itab { interface, .. } => machine.types.get(interface).is("context", "Context"),
        _ => atom == Atom::Unknown,
    };
    let has_context =
        call.of_type(&["Context"]).is_none_or(|context| machine.values.any(context.word(0), may_be_context));
    has_context && machine.fits_exactly(call.signature, machine.shape)
}

/// A call such as `CoreV1()`, `Secrets(namespace)` or `RESTClient()`, which gives a client.
fn step<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let result = call.result().filter(|ty| ty.kind() == Kind::Interface)?;
    let is_guessed = is_guessed(machine, call);
    let mut kind = kind_of_client(result);
    if result.is(packages::REST, "Interface") {
        let mut siblings =
            call.interface.interface_methods().filter_map(|getter| getter.signature?.results().next());
        kind = siblings.find_map(kind_of_client);
    } else if !result.package().contains("/typed/") && !result.is("k8s.io/client-go/scale", "ScaleInterface")
    {
        return None;
    } else if kind.is_none() && call.string(0).is_none() {
        let data = if is_guessed { machine.only_handle(GUESSED, None) } else { Value::UNKNOWN };
        return Some(call.returning(machine, data));
    }
    let client = machine.handle(CLIENT);
    machine.attach(client, NAMESPACE, call.string(0).unwrap_or(Value::ZERO));
    if let Some(kind) = kind {
        let ty = machine.values.one(Atom::Type(kind.id));
        machine.attach(client, KIND, ty);
    }
    if is_guessed {
        machine.attach(client, IS_GUESSED, Value::ONE);
    }
    Some(call.returning(machine, client))
}

/// What is attached to each client that a word may hold. For one that is not a handle, that is unknown.
pub fn of_handles(machine: &mut Machine, clients: Value, key: &'static str) -> Value {
    machine.flat_map(clients, |machine, atom| match machine.tag_of(atom) {
        Some(_) => {
            let client = machine.values.one(atom);
            machine.attached(client, key)
        }
        None if atom.is_filler() || atom.is_zero() => Value::NOTHING,
        None => Value::UNKNOWN,
    })
}

fn request<'a>(
    machine: &mut Machine<'a>,
    call: &Invocation<'a>,
    meaning: (Operation, &str),
    kind: Option<Type<'a>>,
) -> Option<Words> {
    let attached = machine.attached(call.receiver, KIND);
    let mut abouts =
        Vec::from_iter(machine.concrete_types(attached).iter().map(|(ty, _)| About::Type(ty.id)));
    let mut request = request_of(machine, call, meaning);
    if let Some(resource) = call.of_type(&["GroupResource", "GroupVersionResource"]) {
        // The client of every `scale`.
        let (group, resource) = group_and_name(resource);
        abouts = vec![About::Resource { group, resource }];
        request.subresource = machine.constant("scale");
    } else if call.method.name.starts_with("Evict") {
        abouts = vec![About::Known("", "pods")];
    } else if let Some(kind) = kind {
        machine.note(Uses { interface: call.interface.id, kind: kind.id });
        abouts = vec![About::Type(kind.id)];
    } else if abouts.is_empty() {
        // The program's own interface that merely looks like a client has its own code, which is followed.
        let is_own = machine.policy.is_own(call.interface.package());
        let object = call
            .signature
            .results()
            .chain(call.signature.parameters())
            .map(Type::pointee)
            .find(|ty| is_typed_object(*ty));
        if is_own && (object.is_none() || !machine.values.has_unknown(call.receiver)) {
            return None;
        }
        abouts.push(object.map_or(About::Anything, |ty| About::Type(ty.id)));
    }
    request.doubt = is_guessed(machine, call).then_some(Doubt::GuessedType);
    let namespace = of_handles(machine, call.receiver, NAMESPACE);
    // An event is written to its own namespace, whichever the client has.
    request.namespace = Some(namespace).filter(|_| !call.method.name.contains("WithEventNamespace"));
    for about in abouts {
        machine.note(Request { about, ..request });
    }
    Some(answer(machine, call, namespace, request.name))
}

/// What a client's method says of a request: all but its kind and its namespace.
pub fn request_of<'a>(
    machine: &mut Machine<'a>,
    call: &Invocation<'a>,
    (operation, subresource): (Operation, &str),
) -> Request {
    let mut request =
        Request { subresource: machine.constant(subresource), ..Request::new(operation, About::Anything) };
    let is_object = |argument: &&Argument| {
        argument.ty.is_some_and(|ty| ty.kind() == Kind::Pointer && !ty.pointee().name().ends_with("Options"))
    };
    request.object = call.arguments.iter().find(is_object).map_or(Value::UNKNOWN, |object| object.word(0));
    request.name = if operation.is_on_collection() { Some(Value::UNKNOWN) } else { call.string(0) };
    if let Some(patch) = call.of_type(&["PatchType"])
        && machine.texts(patch.word(0)).iter().any(|patch| patch.contains("apply-patch"))
    {
        request.operation = Operation::Apply;
    }
    // The last parameter may name a subresource.
    let last = call
        .arguments
        .last()
        .filter(|last| last.ty.and_then(Type::element).is_some_and(|ty| ty.kind() == Kind::String));
    if let Some(names) = last.filter(|names| !names.word(0).is_zero() && !names.word(1).is_zero()) {
        request.subresource = machine.flat_map(names.word(0), |machine, atom| match atom.is_zero() {
            true => Value::ZERO,
            false => machine.load_from(atom, 0, 8),
        });
    }
    request
}

/// The results of a request, whose object is in the namespace that was asked.
pub fn answer<'a>(
    machine: &mut Machine<'a>,
    call: &Invocation<'a>,
    namespace: Value,
    name: Option<Value>,
) -> Words {
    let Some(result) = call.result().filter(|ty| ty.kind() == Kind::Pointer) else {
        return call.results(machine);
    };
    let object = fetched(machine, result, namespace, name.unwrap_or(Value::UNKNOWN));
    call.returning(machine, object)
}

/// Since client-go v0.31 a typed client embeds a generic one. The compiler may inline all that lies between.
fn new_generic(machine: &mut Machine, call: &Call) -> Option<Words> {
    if servers::is_other(machine, call.second_word("client")) {
        return Some(Words::of(&[servers::other(machine)]));
    }
    let client = machine.handle(CLIENT);
    machine.attach(client, NAMESPACE, call.word("namespace"));
    Some(Words::of(&[client]))
}

fn generic_method(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (operation, subresource) = meaning_of(call.symbol.name)?;
    if servers::is_other(machine, call.receiver) {
        return Some(Words::default());
    }
    let kind = machine
        .values
        .single(call.dictionary)
        .and_then(|dictionary| kind_in_dictionary(machine, dictionary, 2));
    let mut request = Request::new(operation, kind.map_or(About::Anything, |ty| About::Type(ty.id)));
    request.subresource = machine.constant(subresource);
    match operation {
        Operation::Get | Operation::Patch | Operation::Delete => request.name = Some(call.word("first")),
        Operation::Create | Operation::Update | Operation::Apply => {
            (request.object, request.name) = (call.word("first"), None)
        }
        _ => {}
    }
    let namespace = of_handles(machine, call.receiver, NAMESPACE);
    machine.note(request.within(namespace));
    let result = kind
        .and_then(Type::pointer)
        .filter(|_| matches!(operation, Operation::Get | Operation::Create | Operation::Update));
    Some(Words::of(&Vec::from_iter(
        result.map(|ty| fetched(machine, ty, namespace, request.name.unwrap_or(Value::UNKNOWN))),
    )))
}

/// The first API type that a generic function's dictionary names, itself or in those that it points to.
pub fn kind_in_dictionary<'a>(machine: &Machine<'a>, dictionary: Atom, depth: usize) -> Option<Type<'a>> {
    let Atom::Static(address) = dictionary else { return None };
    let words = (0..12).map(|index| machine.executable.memory.pointer(address.saturating_add(8 * index)));
    let own = words
        .clone()
        .filter_map(|word| machine.types.at(word))
        .map(Type::pointee)
        .find(|ty| is_typed_object(*ty));
    own.or_else(|| {
        words
            .filter(|_| depth > 0)
            .find_map(|word| kind_in_dictionary(machine, Atom::Static(word), depth - 1))
    })
}

/// A receiver that is lost may be a client that has escaped. If it is a clientset, the guess comes to a request
/// only once the next two calls fit as well.
fn guess<'a>(
    machine: &mut Machine<'a>,
    slot: u64,
    shape: Shape,
    words: &Words,
) -> Option<(Type<'a>, Option<Doubt>)> {
    if !machine.values.has_unknown(words.word(0)) {
        return None;
    }
    let fits = |machine: &Machine<'a>, interface: Type<'a>| {
        let Some(signature) = interface.interface_method(slot).and_then(|method| method.signature) else {
            return false;
        };
        let gives_client = signature.results().next().is_some_and(|ty| ty.package().contains("/typed/"));
        machine.fits(signature, shape)
            && (gives_client || shape.uses_stack && kind_of_client(interface).is_some())
    };
    let interface = machine.escaped_clients().into_iter().find(|interface| fits(machine, *interface))?;
    Some((interface, Some(Doubt::GuessedType)))
}

/// `secrets` is a `SecretInterface`, `CoreV1Client` a `CoreV1Interface`, `secretInformer` a `SecretInformer`.
fn interface_of<'a>(machine: &Machine<'a>, symbol: Symbol) -> Option<Type<'a>> {
    if !is_generated(symbol.package) && !symbol.package.contains("informer")
        || symbol.package.contains("/applyconfiguration")
    {
        return None;
    }
    let receiver = symbol.receiver.trim_end_matches("Client").to_lowercase();
    let fits = |ty: &Type| {
        let stem = ty.name().trim_end_matches("Interface").to_lowercase();
        let plurals =
            [format!("{stem}s"), format!("{stem}es"), format!("{}ies", stem.trim_end_matches('y')), stem];
        plurals.contains(&receiver)
            || ty.name() == "Interface" && matches!(symbol.receiver, "group" | "version")
    };
    machine.index.types_in(symbol.package).filter(|ty| ty.kind() == Kind::Interface).find(fits)
}

/// A generated client has its plural as a constant, in the function that makes it or in each of its methods.
fn read_plurals(summary: &mut Summary) {
    let mut wanted = Vec::new();
    for (_, Uses { interface, kind }) in summary.notes() {
        let entry = (summary.machine.types.get(interface).package(), kind);
        if !entry.0.starts_with("k8s.io/client-go/") && !wanted.contains(&entry) {
            wanted.push(entry);
        }
    }
    let executable = summary.machine.executable;
    for function in executable.functions().map(|id| executable.function(id)).filter(|_| !wanted.is_empty()) {
        for (_, kind) in wanted.iter().filter(|(package, _)| function.name().starts_with(package)) {
            let (symbol, name) = (function.symbol(), summary.machine.types.get(*kind).name().to_lowercase());
            let is_its_own = |part: &str| {
                let rest = part.trim_start_matches("new").to_lowercase();
                rest.strip_prefix(name.trim_end_matches('y'))
                    .is_some_and(|end| ["", "s", "es", "ies", "ys"].contains(&end))
            };
            if is_its_own(symbol.name) || is_its_own(symbol.receiver) {
                let plural = constant_like(summary.machine, function, &name);
                summary.kinds.plurals.extend(plural.map(|plural| (*kind, plural)));
            }
        }
    }
}

/// A string of lower-case letters in a function's code that starts as a kind's name does.
fn constant_like(
    machine: &Machine,
    function: crate::analysis::go::executable::Function,
    kind: &str,
) -> Option<String> {
    let (memory, mut ops) = (&machine.executable.memory, Vec::new());
    instruction_set(memory.architecture).lower(function.code(), function.entry(), &mut |_, op| ops.push(op));
    ops.iter().enumerate().find_map(|(index, op)| {
        let Op::Address { address, .. } = op else { return None };
        // Its length is set right after it, or right before.
        let (before, after) = (&ops[index.saturating_sub(6)..index], &ops[index..ops.len().min(index + 6)]);
        after.iter().take(2).chain(before.iter().rev()).chain(after).find_map(|op| {
            let Op::Constant { value: length @ 3..64, .. } = op else { return None };
            let text = str::from_utf8(memory.bytes(*address, *length as u64)?).ok()?;
            let is_plural = text.ends_with('s')
                && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
            (is_plural && kind.starts_with(&text[..3])).then(|| text.to_string())
        })
    })
}
