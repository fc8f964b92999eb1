//! controller-runtime: its clients and caches, its builders, and the manager.

use super::facts::{About, Fact, Models, Request, Through, Token, constant, labelled};
use super::packages::{CONTROLLER_RUNTIME, OBJECT_NAMESPACE, is_watch_of_builder};
use crate::gobinary::executable::{Kind, Method, Symbol, Type};
use crate::gobinary::flow::{Atom, Machine, Value, Words};
use crate::gobinary::program::{Doubt, Operation, Route};

pub const CLIENT: &str = "sigs.k8s.io/controller-runtime/pkg/client";
pub const CACHE: &str = "sigs.k8s.io/controller-runtime/pkg/cache";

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

/// What a manager or a cluster gives out.
const GETTERS: [(&str, Route); 4] = [
    ("GetClient", Route::Client),
    ("GetAPIReader", Route::Direct),
    ("GetCache", Route::Cache),
    ("GetFieldIndexer", Route::Cache),
];

/// Whether a parameter is one of the interfaces that objects are passed as.
pub fn is_object_interface(ty: Type) -> bool {
    ty.kind() == Kind::Interface
        && matches!(ty.name(), "Object" | "ObjectList" | "ApplyConfiguration")
        && matches!(ty.package(), CLIENT | "k8s.io/apimachinery/pkg/runtime")
}

/// `client.Apply`, a program's own type named like it, or a `RawPatch`, which starts with its media type.
fn is_apply(machine: &mut Machine, itab: Value, patch: Value) -> bool {
    let media_type = machine.load(patch, 0);
    machine.concrete_types(itab).iter().any(|ty| ty.pointee().name().to_lowercase().contains("apply"))
        || machine.texts(media_type).iter().any(|text| text.contains("apply-patch"))
}

impl<'a> Models<'a> {
    pub fn call_controller_runtime(
        &mut self,
        machine: &mut Machine<'a>,
        symbol: Symbol,
        arguments: &Words,
    ) -> Option<Words> {
        let word = |index| arguments.word(index);
        let package = symbol.package.strip_prefix(CONTROLLER_RUNTIME)?.strip_prefix("/pkg/")?;
        match (package, symbol.name) {
            ("manager", "New") => self.note(machine, Fact::Manager(arguments.clone())),
            ("client", "New") => return Some(self.client(machine, CLIENT, "Client", Route::Direct)),
            ("client", "NewWithWatch") => {
                return Some(self.client(machine, CLIENT, "WithWatch", Route::Direct));
            }
            (
                "client",
                "NewNamespacedClient" | "NewDryRunClient" | "WithFieldOwner" | "WithFieldValidation",
            ) => {
                return Some(self.interface(machine, CLIENT, "Client", word(1)));
            }
            ("client", "ObjectKeyFromObject") => return Some(labelled(machine, OBJECT_NAMESPACE)),
            ("client", "ApplyConfigurationFromUnstructured") => {
                return Some(Words::of(&[Value::UNKNOWN, word(0)]));
            }
            ("cache", "New") => {
                self.note(machine, Fact::Cache(arguments.clone()));
                return Some(self.client(machine, CACHE, "Cache", Route::OtherCache));
            }
            ("cache", "MultiNamespacedCacheBuilder") => self.note(machine, Fact::Namespaces(word(0))),
            ("builder", name) if is_watch_of_builder(symbol.package, name) => {
                // A generic method takes a dictionary after its receiver.
                let is_table = |atom: &Atom| matches!(atom, Atom::Static(_));
                let first = 1 + usize::from(machine.values.any(word(1), is_table));
                // Before v0.15, `Watches` took a source, which is noted where it is made.
                let is_source = |atom: &Atom| matches!(*atom, Atom::Itab { interface, .. } if machine.types.get(interface).name() == "Source");
                if !machine.values.any(word(first), is_source) {
                    self.watch(machine, About::Object(word(first), word(first + 1)));
                }
                return Some(Words::of(&[word(0)]));
            }
            ("source", "Kind" | "TypedKind") => {
                // The cache comes after any dictionary. The object follows, as a pointer or as an interface.
                let cache = usize::from(machine.values.any(word(0), |atom| matches!(atom, Atom::Static(_))));
                let is_interface =
                    machine.values.any(word(cache + 2), |atom| matches!(atom, Atom::Itab { .. }));
                let about = About::Object(word(cache + 2), word(cache + 2 + usize::from(is_interface)));
                self.request(
                    machine,
                    Request {
                        through: Through::Client(word(cache + 1)),
                        ..Request::new(Operation::Inform, about)
                    },
                );
            }
            ("controller/controllerutil", "SetControllerReference") => {
                self.request(machine, Request::new(Operation::Own, About::Object(word(0), word(1))));
                return Some(Words::default());
            }
            _ => {}
        }
        None
    }

    fn client(&mut self, machine: &mut Machine, package: &str, interface: &str, route: Route) -> Words {
        let token = self.token(machine, Token::Client(route));
        self.interface(machine, package, interface, token)
    }

    pub fn watch(&mut self, machine: &Machine, about: About) {
        self.request(
            machine,
            Request { through: Through::Known(Route::Cache), ..Request::new(Operation::Inform, about) },
        );
    }

    /// A method is known by its name and its parameters, so a program's own interface for a client counts too.
    /// Gives the data word of its result.
    pub fn invoke_controller_runtime(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        method: Method<'a>,
        arguments: &Words,
        doubt: Option<Doubt>,
    ) -> Option<Value> {
        let signature = method.signature?;
        let returns_ours =
            signature.results().next().is_some_and(|ty| ty.package().starts_with(CONTROLLER_RUNTIME));
        let token = match method.name {
            "Status" if returns_ours => Token::Subresource(constant(machine, "status")),
            "SubResource" if returns_ours => Token::Subresource(arguments.word(1)),
            "GetInformerForKind" => {
                let about = About::Kind { group: arguments.word(3), kind: arguments.word(7) };
                self.request(
                    machine,
                    Request {
                        through: Through::Client(arguments.word(0)),
                        ..Request::new(Operation::Inform, about)
                    },
                );
                return None;
            }
            name if returns_ours => Token::Client(GETTERS.iter().find(|(getter, _)| *getter == name)?.1),
            _ => {
                return self
                    .client_call(machine, interface, method, arguments, doubt)
                    .and(Some(Value::UNKNOWN));
            }
        };
        Some(self.token(machine, token))
    }

    fn client_call(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        method: Method<'a>,
        arguments: &Words,
        doubt: Option<Doubt>,
    ) -> Option<()> {
        let mut operation = OPERATIONS.iter().find(|(name, _)| *name == method.name)?.1;
        let parameters = machine.parameters(method.signature?, arguments);
        let (_, object) = parameters.iter().take(3).skip(1).find(|(ty, _)| is_object_interface(*ty))?;
        let options = parameters.last().and_then(|(ty, _)| ty.element()).map_or("", Type::name);
        let receiver = arguments.word(0);
        let tokens = self.tokens_in(machine, receiver);
        // A program's own interface that merely looks like a client has its own code, which is followed.
        if tokens.is_empty() && options.is_empty() && !interface.package().starts_with(CONTROLLER_RUNTIME) {
            return None;
        }

        if operation == Operation::Patch
            && let Some((_, patch)) = parameters.get(2)
            && is_apply(machine, *patch.first()?, *patch.get(1)?)
        {
            operation = Operation::Apply;
        }
        let mut request = Request::new(operation, About::Object(*object.first()?, *object.get(1)?));
        request.through = Through::Client(receiver);
        request.doubt = doubt;
        if let Some((_, key)) = parameters.iter().find(|(ty, _)| ty.name() == "NamespacedName") {
            request.namespace = *key.first()?;
        }
        let subresources = tokens.iter().filter_map(|token| match token {
            Token::Subresource(name) => Some(*name),
            _ => None,
        });
        request.subresource = match subresources.reduce(|one, other| machine.values.union(one, other)) {
            Some(name) => name,
            // Nearly every writer of a subresource is `Status()`, and before v0.14 there was no other.
            None if interface.name() == "StatusWriter" || interface.name() == "SubResourceWriter" => {
                constant(machine, "status")
            }
            None if options.starts_with("SubResource") => Value::UNKNOWN,
            None => Value::ZERO,
        };
        if request.subresource != Value::ZERO {
            request.through = Through::Known(Route::Direct);
        }
        self.request(machine, request);
        Some(())
    }

    /// The interface that a receiver of unknown type must be, or may be, to take these arguments.
    pub fn guess_client(
        &mut self,
        machine: &mut Machine<'a>,
        index: u64,
        arguments: &Words,
    ) -> Option<(Type<'a>, Option<Doubt>)> {
        let tokens = self.tokens_in(machine, arguments.word(0));
        let names: &[&str] = match tokens.first() {
            Some(Token::Subresource(_)) => &["SubResourceWriter", "StatusWriter"],
            _ => &["Client", "Reader"],
        };
        let is_object = |machine: &Machine, word: Value| {
            machine.values.any(word, |atom| matches!(*atom, Atom::Itab { interface, .. } if is_object_interface(machine.types.get(interface))))
        };
        let fits = |interface: &Type<'a>| {
            let signature = interface.interface_method(index).and_then(|method| method.signature);
            let parameters =
                signature.map(|signature| machine.parameters(signature, arguments)).unwrap_or_default();
            parameters.iter().skip(1).any(|(ty, words)| {
                is_object_interface(*ty) && words.first().is_some_and(|word| is_object(machine, *word))
            })
        };
        if !arguments.registers.iter().any(|word| is_object(machine, *word)) {
            return None;
        }
        let interface = names.iter().filter_map(|name| self.index.get(CLIENT, name)).find(fits)?;
        Some((interface, Some(Doubt::GuessedType)))
    }
}
