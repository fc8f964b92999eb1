//! client-go and generated clientsets: typed and dynamic clients, informers, REST requests, events and locks.

use super::facts::{About, Fact, Models, Request, Token, constant, labelled};
use super::packages::{META, OBJECT_NAMESPACE, OWN_NAMESPACE, UNSTRUCTURED, is_generated, is_object};
use crate::gobinary::executable::{Kind, Method, Symbol, Type};
use crate::gobinary::flow::{Atom, Machine, Value, Words};
use crate::gobinary::program::Operation;

pub const REST: &str = "k8s.io/client-go/rest";
const DYNAMIC: &str = "k8s.io/client-go/dynamic";
const METADATA: &str = "k8s.io/client-go/metadata";

/// Offsets in a dynamic or a metadata client. One that stays on the stack has no type to look them up in.
pub const DYNAMIC_GROUP: u64 = 24;
pub const DYNAMIC_RESOURCE: u64 = 56;

/// The methods of typed clients, with the subresource that each is for.
const METHODS: [(&str, Operation, &str); 27] = [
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
];

/// The fields of a `rest.Request`, by the method that sets each.
const REQUEST_FIELDS: [(&str, &str); 6] = [
    ("Namespace", "namespace"),
    ("Verb", "verb"),
    ("Resource", "resource"),
    ("SubResource", "subresource"),
    ("Name", "resourceName"),
    ("AbsPath", "pathPrefix"),
];

fn method_named<'a>(interface: Type<'a>, name: &str) -> Option<Method<'a>> {
    interface.interface_methods().find(|method| method.name == name)
}

fn result_of<'a>(interface: Type<'a>, method: &str) -> Option<Type<'a>> {
    method_named(interface, method)?.signature?.results().next()
}

fn takes_options(signature: Type) -> bool {
    signature.parameters().any(|ty| ty.package() == META && ty.name().ends_with("Options"))
}

/// The type of object that a typed client is for.
fn kind_of_client(interface: Type) -> Option<Type> {
    let signatures =
        ["Get", "Create", "List"].into_iter().filter_map(|name| method_named(interface, name)?.signature);
    let result = signatures
        .filter(|signature| takes_options(*signature))
        .find_map(|signature| signature.results().next())?;
    Some(result.pointee()).filter(|ty| is_object(*ty) && ty.package() != META)
}

/// The type of object that a typed informer is for.
fn kind_of_informer(interface: Type) -> Option<Type> {
    let item = result_of(result_of(interface, "Lister")?, "List")?.element()?;
    Some(item.pointee()).filter(|ty| is_object(*ty))
}

impl<'a> Models<'a> {
    /// Gives the data word of the method's result.
    pub fn invoke_client_go(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        method: Method<'a>,
        arguments: &Words,
    ) -> Option<Value> {
        let (signature, word) = (method.signature?, |index| arguments.word(index));
        let result = signature.results().next();
        let first = signature.parameters().next().map_or("", Type::name);
        match (method.name, first) {
            ("Event" | "Eventf" | "AnnotatedEventf", "Object") => {
                let is_new = signature.parameters().nth(1).is_some_and(|ty| ty.name() == "Object");
                let operation = if is_new { Operation::RecordNewEvent } else { Operation::RecordEvent };
                self.request(machine, Request::new(operation, About::Object(word(1), word(2))));
            }
            (
                "GetEventRecorder"
                | "GetEventRecorderFor"
                | "StartRecordingToSink"
                | "StartRecordingToSinkWithContext",
                _,
            ) => {
                self.note(machine, Fact::EventSink);
            }
            ("Namespace", "") if interface.name() == "ClientConfig" => {
                return Some(labelled(machine, OWN_NAMESPACE).word(0));
            }
            ("Resource", "GroupVersionResource") => {
                return Some(self.dynamic_client(machine, word(1), word(5)));
            }
            ("Namespace", "string") if result.is_some_and(|ty| ty.name() == "ResourceInterface") => {
                return Some(word(0));
            }
            ("ForResource", "GroupVersionResource") => {
                self.inform(machine, About::Resource { group: word(1), resource: word(5) }, word(0))
            }
            ("InformerFor", "Object") => self.inform(machine, About::Object(word(1), word(2)), word(0)),
            ("Informer" | "Lister", "") => {
                self.inform(machine, About::Type(kind_of_informer(interface)?.id), word(0))
            }
            (name, _) if interface.is(REST, "Interface") => {
                return self.start_request(machine, name, word(1));
            }
            (name, _) if METHODS.iter().any(|(known, ..)| *known == name) => {
                self.typed_call(machine, interface, method, arguments)?
            }
            _ => return self.step_towards_kind(machine, result?, first, arguments),
        }
        Some(Value::UNKNOWN)
    }

    /// A call such as `Secrets(namespace)` or `Core()`, whose result remembers the namespace.
    fn step_towards_kind(
        &mut self,
        machine: &mut Machine<'a>,
        result: Type<'a>,
        first: &str,
        arguments: &Words,
    ) -> Option<Value> {
        if result.kind() != Kind::Interface
            || !is_generated(result.package()) && !result.package().contains("/informers/")
        {
            return None;
        }
        let Some(kind) = kind_of_client(result) else {
            return Some(machine.values.filter(arguments.word(0), |atom| matches!(atom, Atom::Token(_))));
        };
        let namespace = if first == "string" { arguments.word(1) } else { Value::UNKNOWN };
        Some(self.token(machine, Token::Typed { kind: kind.id, namespace }))
    }

    /// The namespaces of the typed clients or factories that a word may hold.
    fn namespace_of(&self, machine: &mut Machine, receiver: Value) -> Value {
        let namespaces = self.tokens_in(machine, receiver).into_iter().map(|token| match token {
            Token::Typed { namespace, .. } | Token::Informers { namespace } => namespace,
            _ => Value::UNKNOWN,
        });
        namespaces.reduce(|one, other| machine.values.union(one, other)).unwrap_or(Value::UNKNOWN)
    }

    fn inform(&mut self, machine: &mut Machine, about: About, factory: Value) {
        let namespace = self.namespace_of(machine, factory);
        self.request(machine, Request { namespace, ..Request::new(Operation::Inform, about) });
    }

    fn typed_call(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        method: Method<'a>,
        arguments: &Words,
    ) -> Option<()> {
        let (_, mut operation, subresource) = *METHODS.iter().find(|(name, ..)| *name == method.name)?;
        let signature = method.signature?;
        if !takes_options(signature) && !is_generated(interface.package())
            || interface.package().contains("/listers/")
            // A `ListerWatcher` was counted where it was made.
            || interface.package() == "k8s.io/client-go/tools/cache"
        {
            return None;
        }
        let (receiver, parameters) = (arguments.word(0), machine.parameters(signature, arguments));
        let mut subresource = constant(machine, subresource);
        for (ty, words) in &parameters {
            match (ty.name(), &words[..]) {
                ("PatchType", [patch, ..])
                    if machine.texts(*patch).iter().any(|patch| patch.contains("apply-patch")) =>
                {
                    operation = Operation::Apply;
                }
                // The last parameter may name a subresource.
                ("", [names, count, _])
                    if ty.element().is_some_and(|ty| ty.kind() == Kind::String) && *count != Value::ZERO =>
                {
                    subresource = if *names == Value::ZERO { subresource } else { machine.load(*names, 0) };
                }
                _ => {}
            }
        }

        let tokens = self.tokens_in(machine, receiver).into_iter();
        let mut abouts: Vec<About> = tokens
            .filter_map(
                |token| if let Token::Typed { kind, .. } = token { Some(About::Type(kind)) } else { None },
            )
            .collect();
        if let Some((_, resource)) =
            parameters.iter().find(|(ty, _)| matches!(ty.name(), "GroupResource" | "GroupVersionResource"))
        {
            // The client of every `scale`.
            subresource = constant(machine, "scale");
            abouts =
                vec![About::Resource { group: *resource.first()?, resource: *resource.iter().rev().nth(1)? }];
        } else if method.name.starts_with("Evict") {
            abouts = vec![About::Resource { group: Value::ZERO, resource: constant(machine, "pods") }];
        } else if let Some(kind) = kind_of_client(interface) {
            abouts = vec![About::Type(kind.id)];
        } else if abouts.is_empty() {
            let is_dynamic = result_of(interface, "Get")
                .is_some_and(|ty| matches!(ty.pointee().package(), UNSTRUCTURED | META));
            if !is_dynamic
                && machine.scope.is_own(interface.package())
                && machine.instances_in(receiver) != Value::UNKNOWN
            {
                return None;
            }
            abouts.push(About::DynamicClient(receiver));
        }
        let namespace = self.namespace_of(machine, receiver);
        for about in abouts {
            self.request(machine, Request { subresource, namespace, ..Request::new(operation, about) });
        }
        Some(())
    }

    /// Inlined code fills the struct behind a dynamic or a metadata client, so the model does the same.
    fn dynamic_client(&mut self, machine: &mut Machine<'a>, group: Value, resource: Value) -> Value {
        let ty =
            self.index.get(DYNAMIC, "dynamicResourceClient").or_else(|| self.index.get(METADATA, "client"));
        let client = machine.allocate(ty);
        machine.store(client, DYNAMIC_GROUP as i64, group);
        machine.store(client, DYNAMIC_RESOURCE as i64, resource);
        client
    }

    fn start_request(&mut self, machine: &mut Machine<'a>, method: &str, verb: Value) -> Option<Value> {
        let verb = match method {
            "Get" | "Post" | "Put" | "Patch" | "Delete" => constant(machine, &method.to_uppercase()),
            "Verb" | "NewRequest" => verb,
            _ => return None,
        };
        let ty = self.index.get(REST, "Request");
        let request = machine.allocate(ty);
        set_field(machine, request, ty, "verb", verb);
        Some(request)
    }

    fn build_request(&mut self, machine: &mut Machine<'a>, method: &str, arguments: &Words) -> Words {
        let request = arguments.word(0);
        if matches!(method, "Do" | "DoRaw" | "Stream" | "URL" | "Watch") {
            let operation = if method == "Watch" { Operation::Watch } else { Operation::Unknown };
            self.request(machine, Request::new(operation, About::RestRequest(request)));
            return Words::default();
        }
        if let Some((_, name)) = REQUEST_FIELDS.iter().find(|(setter, _)| *setter == method) {
            let value = match method {
                "SubResource" | "AbsPath" => machine.load(arguments.word(1), 0),
                _ => arguments.word(1),
            };
            // That a field is set matters even when its text is not known.
            let value = if value.is_empty() { machine.values.one(Atom::Lost) } else { value };
            set_field(machine, request, self.index.get(REST, "Request"), name, value);
        }
        Words::of(&[request])
    }

    pub fn call_client_go(
        &mut self,
        machine: &mut Machine<'a>,
        symbol: Symbol,
        arguments: &Words,
    ) -> Option<Words> {
        let word = |index| arguments.word(index);
        let package = symbol.package.strip_prefix("k8s.io/client-go/").unwrap_or_default();
        match (package, symbol.receiver, symbol.name) {
            ("rest", "Request", method) => return Some(self.build_request(machine, method, arguments)),
            ("rest", "RESTClient", method) => {
                return Some(Words::of(&[self.start_request(machine, method, word(1))?]));
            }
            ("rest", "", "NewRequest") => {
                return Some(Words::of(&[self.start_request(machine, "NewRequest", Value::ZERO)?]));
            }
            ("tools/cache", "", "NewListWatchFromClient" | "NewFilteredListWatchFromClient") => {
                let about = About::Resource { group: Value::UNKNOWN, resource: word(2) };
                self.request(
                    machine,
                    Request { namespace: word(4), ..Request::new(Operation::Inform, about) },
                );
            }
            ("tools/cache", "", "SplitMetaNamespaceKey" | "ParseObjectName") => {
                return Some(labelled(machine, OBJECT_NAMESPACE));
            }
            ("tools/clientcmd", _, "Namespace") => return Some(labelled(machine, OWN_NAMESPACE)),
            ("tools/leaderelection/resourcelock", "", "New" | "NewWithLabels" | "NewFromKubeconfig") => {
                self.note(machine, Fact::Lock([word(0), word(2), word(4)]));
            }
            ("tools/record" | "tools/events", _, name) if name.starts_with("StartRecordingToSink") => {
                self.note(machine, Fact::EventSink);
            }
            ("dynamic/dynamicinformer" | "metadata/metadatainformer", "", name)
                if name.ends_with("Informer") =>
            {
                let about = About::Resource { group: word(2), resource: word(6) };
                self.request(machine, Request::new(Operation::Inform, about));
            }
            (
                "gentype",
                "Client"
                | "ClientWithList"
                | "ClientWithApply"
                | "ClientWithListAndApply"
                | "alsoLister"
                | "alsoApplier",
                name,
            ) => {
                let (_, operation, subresource) = *METHODS.iter().find(|(known, ..)| *known == name)?;
                let about = kind_in_dictionary(machine, word(1), 2)
                    .map_or(About::DynamicClient(Value::UNKNOWN), |ty| About::Type(ty.id));
                let subresource = constant(machine, subresource);
                self.request(machine, Request { subresource, ..Request::new(operation, about) });
            }
            // The compiler made every call direct, and so left the interface out.
            ("dynamic", "dynamicResourceClient", name) | ("metadata", "client", name) => {
                let (_, operation, subresource) = *METHODS.iter().find(|(known, ..)| *known == name)?;
                let subresource = constant(machine, subresource);
                let request = Request::new(operation, About::DynamicClient(word(0)));
                self.request(machine, Request { subresource, ..request });
            }
            _ if symbol.package.contains("informer") && !machine.scope.is_own(symbol.package) => {
                return self.make_informers(machine, symbol, arguments);
            }
            _ => {}
        }
        None
    }

    fn make_informers(
        &mut self,
        machine: &mut Machine<'a>,
        symbol: Symbol,
        arguments: &Words,
    ) -> Option<Words> {
        let namespace = match symbol.name {
            "WithNamespace" => {
                return Some(Words::of(&[
                    self.token(machine, Token::Informers { namespace: arguments.word(0) })
                ]));
            }
            "NewSharedInformerFactory" | "NewDynamicSharedInformerFactory" => Value::ZERO,
            "NewSharedInformerFactoryWithOptions" if arguments.word(3) == Value::ZERO => Value::ZERO,
            "NewSharedInformerFactoryWithOptions" => self.namespace_option(machine, arguments.word(3)),
            name if name.starts_with("NewFiltered") && name.ends_with("Factory") => arguments.word(3),
            name => {
                let kind =
                    name.strip_prefix("New")?.trim_start_matches("Filtered").trim_end_matches("WithOptions");
                let kind = kind_of_informer(self.index.get(symbol.package, kind)?)?;
                let request = Request::new(Operation::Inform, About::Type(kind.id));
                self.request(machine, Request { namespace: arguments.word(2), ..request });
                return None;
            }
        };
        let factory = self
            .index
            .types_in(symbol.package)
            .find(|ty| ty.kind() == Kind::Interface && ty.name().ends_with("SharedInformerFactory"))?;
        Some(Words::of(&[machine.typed(factory), self.token(machine, Token::Informers { namespace })]))
    }

    /// What `WithNamespace` was given, among a slice of options. Inlined, it is a closure over the namespace.
    fn namespace_option(&mut self, machine: &mut Machine<'a>, options: Value) -> Value {
        for element in machine.elements(options, 8) {
            let option = machine.load(element, 0);
            for atom in machine.values.atoms(option).iter() {
                let closure = machine.values.one(*atom);
                let functions = machine.functions_of(closure);
                if functions
                    .iter()
                    .any(|function| machine.executable.function(*function).name().contains("WithNamespace"))
                {
                    return machine.load(closure, 8);
                }
                if matches!(atom, Atom::Token(_)) {
                    return self.namespace_of(machine, closure);
                }
            }
        }
        Value::UNKNOWN
    }

    /// The interface that a generated struct implements, for calls that the compiler made direct.
    pub fn interface_of(&self, symbol: Symbol) -> Option<Type<'a>> {
        let name = match (symbol.package, symbol.receiver) {
            (_, "") => return None,
            (DYNAMIC, "dynamicResourceClient") => "NamespaceableResourceInterface",
            (METADATA, "client") => "Getter",
            (DYNAMIC | METADATA, _) => "Interface",
            (package, _) if !is_generated(package) && !package.contains("informer") => return None,
            (_, "group" | "version") => "Interface",
            _ => "",
        };
        // `secrets` is a `SecretInterface`, `CoreV1Client` a `CoreV1Interface`, `secretInformer` a `SecretInformer`.
        let receiver = symbol.receiver.trim_end_matches("Client").to_lowercase();
        let fits = |ty: &Type| {
            let stem = ty.name().trim_end_matches("Interface").to_lowercase();
            let plurals =
                [format!("{stem}s"), format!("{stem}es"), format!("{}ies", stem.trim_end_matches('y')), stem];
            ty.name() == name || name.is_empty() && plurals.contains(&receiver)
        };
        self.index.types_in(symbol.package).filter(|ty| ty.kind() == Kind::Interface).find(fits)
    }
}

fn set_field(machine: &mut Machine, pointer: Value, ty: Option<Type>, path: &str, value: Value) {
    if let Some(field) = ty.and_then(|ty| ty.field(path)) {
        let instances = machine.instances_in(pointer);
        machine.store(instances, field.offset as i64, value);
    }
}

/// The first API type that a generic function's dictionary names, itself or in those that it points to.
fn kind_in_dictionary<'a>(machine: &Machine<'a>, dictionary: Value, depth: usize) -> Option<Type<'a>> {
    fn search<'a>(machine: &Machine<'a>, address: u64, depth: usize) -> Option<Type<'a>> {
        let words = (0..12).map(|index| machine.executable.memory.pointer(address.saturating_add(8 * index)));
        let mut kinds = words.clone().filter_map(|word| machine.types.at(word)).map(Type::pointee);
        let own = kinds.find(|ty| is_object(*ty) && ty.package() != META);
        own.or_else(|| words.filter(|_| depth > 0).find_map(|word| search(machine, word, depth - 1)))
    }
    let Atom::Static(address) = machine.values.single(dictionary)? else { return None };
    search(machine, address, depth)
}
