//! Rancher's wrangler, from version 2 on, and its lasso.
//!
//! All its controllers share one generic struct, so their kinds would mix if its code were followed. The kind is
//! taken from the signatures of the interface that is called instead.

use metadata::is_typed_object;
use packages::Owner;

use super::prelude::*;
use super::typed::{self, NAMESPACE, of_handles};

const GENERIC: &str = "github.com/rancher/wrangler*/pkg/generic";
/// A factory, and each controller that it gives.
const FACTORY: &str = "wrangler factory";
const APPLY: &str = "wrangler apply";
/// Attached to an `Apply` once it is told to delete nothing.
const KEEPS: &str = "keeps what it no longer applies";

/// The methods that start a controller's informer.
const INFORMING: [&str; 8] = [
    "Cache",
    "Informer",
    "OnChange",
    "OnRemove",
    "AddGenericHandler",
    "AddGenericRemoveHandler",
    "Enqueue",
    "EnqueueAfter",
];

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            GENERIC,
            "NewFactoryFromConfigWithOptions",
            "config:word options:word",
            Replace(new_factory),
        ),
        Function::new(
            GENERIC,
            "Factory.ControllerFactory",
            "",
            Replace(|_, call| Some(Words::of(&[Value::UNKNOWN, call.receiver]))),
        ),
        Function::new(GENERIC, "NewController NewNonNamespacedController", "", Replace(new_controller)),
        Function::new(
            "github.com/rancher/wrangler*/pkg/objectset",
            "NewObjectSet ObjectSet.Add",
            "objects:slice",
            Replace(add_objects),
        ),
    ],
    method,
    clients: &[Pattern("github.com/rancher/wrangler*/pkg/apply", "Apply")],
    owners: &[
        (GENERIC, Owner::Client),
        ("github.com/rancher/wrangler*/pkg/apply*", Owner::Client),
        ("github.com/rancher/wrangler*/pkg/objectset", Owner::Client),
        ("github.com/rancher/lasso/*", Owner::Client),
    ],
    ..Model::NONE
};

fn new_factory(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (factory, options) =
        (machine.handle(FACTORY), machine.index.get(call.symbol.package, "FactoryOptions"));
    let namespace = machine.field(call.word("options"), options, "Namespace");
    // A factory that shares another's caches has that one's namespace.
    let is_shared = ["SharedCacheFactory", "SharedControllerFactory"].iter().any(|name| {
        let shared = machine.field(call.word("options"), options, name);
        !shared.is_zero() && shared != Value::NOTHING
    });
    let namespace =
        if namespace == Value::NOTHING || namespace == Value::UNSET { Value::ZERO } else { namespace };
    machine.attach(factory, NAMESPACE, if is_shared { Value::UNKNOWN } else { namespace });
    Some(Words::of(&[factory]))
}

/// Its last argument is the factory, which the registers may or may not have room for.
fn new_controller(machine: &mut Machine, call: &Call) -> Option<Words> {
    let factory =
        call.words.values().map(|word| machine.handles(word, FACTORY)).find(|it| *it != Value::NOTHING);
    Some(Words::of(&[factory.unwrap_or(Value::UNKNOWN)]))
}

/// A set of objects is a handle that has their slices attached.
fn add_objects(machine: &mut Machine, call: &Call) -> Option<Words> {
    let set = if call.symbol.receiver.is_empty() { machine.handle("object set") } else { call.receiver };
    machine.attach(set, "objects", call.word("objects"));
    Some(Words::of(&[set]))
}

fn is_wranglers(interface: Type) -> bool {
    let has = |name| interface.interface_method_named(name).is_some();
    has("WithImpersonation") && has("UpdateStatus") || has("AddGenericHandler") && has("Get")
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    if call.interface.name() == "Apply" && call.interface.package().contains("rancher/wrangler") {
        return Some(apply(machine, call));
    }
    let get =
        call.interface.interface_method_named("Get").filter(|_| is_wranglers(call.interface))?.signature?;
    let kind = get.results().next().map(Type::pointee).filter(|ty| is_typed_object(*ty))?;
    if INFORMING.contains(&call.method.name) {
        let namespace = of_handles(machine, call.receiver, NAMESPACE);
        machine.note(Request::new(Operation::Inform, About::Type(kind.id)).within(namespace));
        // A handler that is removed by a finalizer has its objects updated for it.
        if call.method.name.contains("Remove") {
            machine.note(Request::new(Operation::Update, About::Type(kind.id)).within(namespace));
        }
        for handler in call.arguments.iter().filter(|it| it.ty.is_some_and(|ty| ty.kind() == Kind::Function))
        {
            machine.escape(&handler.words, Holder::Library);
        }
        return Some(call.results(machine));
    }
    let Some(meaning) = typed::meaning_of(call.method.name) else {
        return Some(call.returning(machine, call.receiver));
    };
    let mut request = Request { about: About::Type(kind.id), ..typed::request_of(machine, call, meaning) };
    // A namespaced client takes the namespace first, where there is no object to hold it.
    let is_namespaced = get.parameters().filter(|ty| ty.name() == "string").count() == 2;
    request.namespace = if is_namespaced { call.string(0) } else { Some(Value::ZERO) };
    if is_namespaced && !meaning.0.is_on_collection() {
        request.name = call.string(1);
    }
    machine.note(request);
    let namespace =
        request.namespace.unwrap_or_else(|| metadata::Meta::Namespace.get(machine, request.object));
    Some(typed::answer(machine, call, namespace, request.name))
}

/// `Apply` lists the objects of each kind that it is given, and creates, patches and deletes them.
fn apply<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Words {
    let first = call.arguments.first().map_or(Value::UNKNOWN, |argument| argument.word(0));
    let objects = match call.method.name {
        "ApplyObjects" => first,
        "Apply" => of_handles(machine, first, "objects"),
        name if name.starts_with("With") => {
            let derived = machine.handle(APPLY);
            let kept =
                if name == "WithNoDelete" { Value::ONE } else { of_handles(machine, call.receiver, KEEPS) };
            machine.attach(derived, KEEPS, kept);
            return call.returning(machine, derived);
        }
        name => {
            machine.note(Request {
                doubt: Some(Doubt::Sometimes),
                ..Request::new(Operation::Get, About::Anything)
            });
            if name == "PurgeOrphan" {
                machine.note(Request::new(Operation::Delete, About::Anything));
            }
            return call.results(machine);
        }
    };
    let kept = machine.attached(call.receiver, KEEPS);
    let delete = (!machine.values.any(kept, |atom| atom == Atom::Int(1))).then_some(Operation::Delete);
    for element in machine.elements(objects, 16) {
        let [itab, object] = [0, 8].map(|offset| machine.stored(element, offset, 8));
        for operation in
            [Operation::List, Operation::Get, Operation::Create, Operation::Patch].into_iter().chain(delete)
        {
            let doubt = matches!(operation, Operation::List | Operation::Get).then_some(Doubt::Sometimes);
            let request = Request { doubt, ..Request::on_object(operation, itab, object) };
            machine.note(request);
            // To find what an owner no longer has, it lists in all namespaces, unless it has a cache of the kind.
            if operation == Operation::List {
                machine.note(request.within(Value::ZERO));
            }
        }
    }
    call.results(machine)
}
