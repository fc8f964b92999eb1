//! Informers and their factories: client-go's, and the generated ones of other APIs.

use metadata::is_typed_object;

use super::prelude::*;
use super::servers;
use super::typed::{KIND, NAMESPACE, of_handles};

/// A factory, a part of one, or its option.
const FACTORY: &str = "informer factory";
const INFORMERS: &str = "*informer*";
const CACHE: &str = "k8s.io/client-go/tools/cache";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(INFORMERS, "WithNamespace", "namespace:string", Replace(with_namespace)),
        Function::new(
            INFORMERS,
            "New*SharedInformerFactory",
            "client:interface resync:word namespace:string",
            Replace(new_factory),
        ),
        Function::new(
            INFORMERS,
            "NewSharedInformerFactoryWithOptions",
            "client:interface resync:word options:slice",
            Replace(new_factory),
        ),
        Function::new(
            INFORMERS,
            "NewFilteredDynamicInformer NewFilteredMetadataInformer",
            "client:interface gvr:gvk namespace:string",
            Replace(new_dynamic),
        ),
        Function::new(
            INFORMERS,
            "New*Informer New*InformerWithOptions",
            "client:interface namespace:string",
            Replace(new_informer),
        ),
        Function::new(
            CACHE,
            "NewListWatchFromClient NewFilteredListWatchFromClient",
            "client:interface resource:string namespace:string",
            Replace(list_watch),
        ),
        Function::new(CACHE, "SplitMetaNamespaceKey ParseObjectName", "", Replace(split_key)),
    ],
    method,
    ..Model::NONE
};

fn result_of<'a>(interface: Type<'a>, method: &str) -> Option<Type<'a>> {
    interface.interface_method_named(method)?.signature?.results().next()
}

/// The type of object that a typed informer is for.
fn kind_of_informer(interface: Type) -> Option<Type> {
    let item = result_of(result_of(interface, "Lister")?, "List")?.element()?;
    Some(item.pointee()).filter(|ty| is_typed_object(*ty))
}

fn factory(machine: &mut Machine, namespace: Value) -> Value {
    let factory = machine.handle(FACTORY);
    machine.attach(factory, NAMESPACE, namespace);
    factory
}

fn with_namespace(machine: &mut Machine, call: &Call) -> Option<Words> {
    (!machine.policy.is_own(call.symbol.package))
        .then(|| Words::of(&[factory(machine, call.word("namespace"))]))
}

fn new_factory(machine: &mut Machine, call: &Call) -> Option<Words> {
    let is_factory = |ty: &Type| ty.kind() == Kind::Interface && ty.name().ends_with("SharedInformerFactory");
    let ty = machine
        .index
        .clone()
        .types_in(call.symbol.package)
        .find(is_factory)
        .filter(|ty| !machine.policy.is_own(ty.package()))?;
    let namespace = match call.symbol.name {
        name if name.ends_with("WithOptions") => namespace_option(machine, call.word("options")),
        name if name.starts_with("NewFiltered") => call.word("namespace"),
        _ => Value::ZERO,
    };
    // Its options may hold the program's closures, which only narrow by labels and fields.
    machine.escape(&call.words.registers[2.min(call.words.registers.len())..], Holder::Library);
    let is_other = servers::is_other(machine, call.second_word("client"));
    Some(Words::of(&[
        machine.typed(ty),
        if is_other { servers::other(machine) } else { factory(machine, namespace) },
    ]))
}

/// What `WithNamespace` was given, among a slice of options. Inlined, it is a closure over the namespace.
fn namespace_option(machine: &mut Machine, options: Value) -> Value {
    let mut namespace = Value::UNSET;
    for element in machine.elements(options, 8) {
        let option = machine.stored(element, 0, 8);
        let more = machine.flat_map(option, |machine, atom| {
            let is_named = |id| machine.executable.function(id).name().contains("WithNamespace");
            match atom {
                _ if machine.code_of(atom).into_iter().any(is_named) => machine.load_from(atom, 8, 8),
                Atom::Unknown | Atom::Function(_) => Value::UNKNOWN,
                _ => {
                    let option = machine.values.one(atom);
                    machine.attached(option, NAMESPACE)
                }
            }
        });
        namespace = machine.values.union(namespace, more);
    }
    if namespace == Value::UNSET { Value::ZERO } else { namespace }
}

fn inform(machine: &mut Machine, call: &Call, about: About) {
    if !servers::is_other(machine, call.second_word("client")) {
        machine.note(Request::new(Operation::Inform, about).within(call.word("namespace")));
    }
}

fn new_dynamic(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (group, resource) = group_and_name(call.argument("gvr"));
    inform(machine, call, About::Resource { group, resource });
    Some(interface(machine, "k8s.io/client-go/informers", "GenericInformer", Value::UNKNOWN))
}

fn new_informer(machine: &mut Machine, call: &Call) -> Option<Words> {
    let name =
        call.symbol.name.trim_start_matches("New").trim_start_matches("Typed").trim_start_matches("Filtered");
    let informer = machine.index.get(call.symbol.package, name.trim_end_matches("WithOptions"))?;
    let kind = kind_of_informer(informer).filter(|_| !machine.policy.is_own(call.symbol.package))?;
    inform(machine, call, About::Type(kind.id));
    Some(interface(machine, CACHE, "SharedIndexInformer", Value::UNKNOWN))
}

fn list_watch(machine: &mut Machine, call: &Call) -> Option<Words> {
    let group = of_handles(machine, call.second_word("client"), KIND);
    inform(machine, call, About::Resource { group, resource: call.word("resource") });
    Some(Words::default())
}

fn split_key(machine: &mut Machine, _: &Call) -> Option<Words> {
    Some(Words::of(&[machine.values.one(Atom::Label(packages::OBJECT_NAMESPACE))]))
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let about = match call.method.name {
        "ForResource" => {
            let (group, resource) = group_and_name(call.of_type(&["GroupVersionResource"])?);
            About::Resource { group, resource }
        }
        "InformerFor" => {
            call.of_type(&["Object"]).map(|object| About::Object(object.word(0), object.word(1)))?
        }
        "Informer" | "TypedInformer" | "Lister" => About::Type(kind_of_informer(call.interface)?.id),
        // A step such as `Core()`, whose result remembers the namespace.
        _ => {
            let result =
                call.result().filter(|ty| ty.kind() == Kind::Interface && call.arguments.is_empty())?;
            let is_step =
                result.package().contains("/informers/") && !machine.policy.is_own(result.package());
            return is_step.then(|| call.returning(machine, call.receiver));
        }
    };
    let namespace = of_handles(machine, call.receiver, NAMESPACE);
    machine.note(Request::new(Operation::Inform, about).within(namespace));
    Some(call.results(machine))
}
