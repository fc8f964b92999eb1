//! Hands each call that the data flow meets to the model that knows it.

use super::cert_controller::ROTATOR;
use super::controller_runtime::{CACHE, is_object_interface};
use super::facts::{About, Callee, Fact, Models, Request};
use super::packages::CONTROLLER_RUNTIME;
use super::settings::gate;
use crate::gobinary::executable::{FunctionId, Kind, Method, Type};
use crate::gobinary::flow::{Atom, ContextId, Library, Machine, Tracking, Value, Words};
use crate::gobinary::program::{Doubt, Operation};

/// How a server, such as kube-rbac-proxy, has the API server review its own callers.
const DELEGATIONS: [(&str, &str); 2] =
    [("DelegatingAuthorizerConfig", "New"), ("DelegatingAuthorizationOptions", "ApplyTo")];

impl<'a> Library<'a> for Models<'a> {
    fn restart(&mut self, context: ContextId) {
        self.facts.remove(&context);
    }

    fn has_noted(&self, context: ContextId) -> bool {
        self.facts.contains_key(&context)
    }

    fn call(&mut self, machine: &mut Machine<'a>, function: FunctionId, arguments: &Words) -> Option<Words> {
        let Callee { symbol, implements } = self.callee(machine, function);
        if let Some((interface, method)) = implements {
            return Some(self.invoke(machine, interface, None, method, arguments));
        }
        if (symbol.package, symbol.name) == (ROTATOR, "AddRotator") {
            self.note(machine, Fact::Rotator(arguments.word(2)));
        }
        if symbol.package.starts_with("k8s.io/apiserver/")
            && DELEGATIONS.contains(&(symbol.receiver, symbol.name))
        {
            self.request(machine, Request::new(Operation::ReviewScrapes, About::Nothing));
        }
        self.call_for_setting(machine, symbol, arguments)
            .or_else(|| self.call_on_object(machine, symbol, arguments))
            .or_else(|| self.call_controller_runtime(machine, symbol, arguments))
            .or_else(|| self.call_client_go(machine, symbol, arguments))
    }

    fn invoke(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        method: Method<'a>,
        arguments: &Words,
    ) -> Words {
        let itab =
            machine.values.one(Atom::Itab { interface: interface.id, concrete: concrete.map(|ty| ty.id) });
        if let Some(results) = self.object_method(machine, itab, method.name, arguments) {
            return results;
        }
        if method.name == "Enabled"
            && interface.name().contains("Gate")
            && let Some(results) = gate(machine, arguments.word(1))
        {
            return results;
        }
        self.invoke_client(machine, interface, method, arguments, None)
    }

    fn invoke_unknown(&mut self, machine: &mut Machine<'a>, index: u64, arguments: &Words) -> Words {
        // Kubernetes keeps its gates in a variable that only its own code sets, so its type is not seen.
        if machine.only_text(arguments.word(1)).is_some_and(|name| self.program.gates.contains_key(&name)) {
            return gate(machine, arguments.word(1)).unwrap_or_default();
        }
        let guess = self.guess_client(machine, index, arguments);
        let call = |(interface, doubt): (Type<'a>, _)| {
            Some(self.invoke_client(machine, interface, interface.interface_method(index)?, arguments, doubt))
        };
        guess.and_then(call).unwrap_or_default()
    }

    fn allocated(&mut self, machine: &mut Machine<'a>, ty: Type<'a>, pointer: Value) {
        match ty.name() {
            "Kind" if ty.package().starts_with(CONTROLLER_RUNTIME) => {
                self.note(machine, Fact::Source(pointer))
            }
            "LeaseLock" if ty.package().starts_with("k8s.io/client-go") => {
                self.note(machine, Fact::LeaseLock(pointer))
            }
            _ => {}
        }
    }

    fn assigned(&mut self, machine: &mut Machine<'a>, element: Type<'a>, map: Value, key: Value) {
        if element.is(CACHE, "Config") {
            self.note(machine, Fact::NamespaceKey { map, key });
        }
    }

    fn initialised(&mut self, machine: &mut Machine<'a>) {
        self.read_gate_defaults(machine);
    }

    fn stored(&mut self, machine: &mut Machine<'a>, value: Value) {
        let atoms = machine.values.atoms(value);
        let is_object = |atom: &Atom| match *atom {
            Atom::Itab { interface, .. } => is_object_interface(machine.types.get(interface)),
            _ => machine
                .pointee(*atom)
                .is_some_and(|ty| matches!(machine.scope.tracking(ty), Tracking::Kind | Tracking::Identity)),
        };
        if atoms.iter().any(is_object) {
            self.watch(machine, About::Stored(value));
        }
    }
}

impl<'a> Models<'a> {
    fn callee(&mut self, machine: &mut Machine<'a>, function: FunctionId) -> Callee<'a> {
        if let Some(known) = self.callees.get(&function) {
            return *known;
        }
        let symbol = machine.executable.function(function).symbol();
        let mut implements = None;
        if !machine.scope.is_own(symbol.package)
            && let Some(interface) = self.interface_of(symbol)
            && let Some(method) = interface.interface_methods().find(|method| method.name == symbol.name)
        {
            implements = Some((interface, method));
        }
        *self.callees.entry(function).or_insert(Callee { symbol, implements })
    }

    fn invoke_client(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        method: Method<'a>,
        arguments: &Words,
        doubt: Option<Doubt>,
    ) -> Words {
        let Some(signature) = method.signature else { return Words::default() };
        let data = self
            .invoke_controller_runtime(machine, interface, method, arguments, doubt)
            .or_else(|| self.invoke_client_go(machine, interface, method, arguments));
        let mut results = machine.typed_words(&[], signature.results());
        // An interface's data is its second word.
        let word = usize::from(signature.results().next().is_some_and(|ty| ty.kind() == Kind::Interface));
        if let (Some(data), Some(result)) =
            (data.filter(|data| !data.is_empty()), results.registers.get_mut(word))
        {
            *result = data;
        }
        results
    }
}
