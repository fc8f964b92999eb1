//! What the data flow asks of a model of the libraries that it does not enter.

use super::context::{ContextId, Words};
use super::machine::Machine;
use super::value::Value;
use crate::gobinary::executable::{FunctionId, Method, Type};

/// Each method is called with `Machine::site` at the instruction in question.
pub trait Library<'a> {
    /// A context runs again, so what its last run showed is out of date.
    fn restart(&mut self, context: ContextId);

    /// Whether a context's last run showed anything.
    fn has_noted(&self, context: ContextId) -> bool;

    /// A call of a known function. Results stand in for the function's own code.
    fn call(&mut self, machine: &mut Machine<'a>, function: FunctionId, arguments: &Words) -> Option<Words>;

    /// A call through an interface, whose receiver is not one of the program's own types.
    fn invoke(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        method: Method<'a>,
        arguments: &Words,
    ) -> Words;

    /// A call through an interface that is not known, by the method's place in the itab.
    fn invoke_unknown(&mut self, machine: &mut Machine<'a>, index: u64, arguments: &Words) -> Words;

    fn allocated(&mut self, machine: &mut Machine<'a>, ty: Type<'a>, pointer: Value);

    /// A string key is put in a map whose values are of this type.
    fn assigned(&mut self, machine: &mut Machine<'a>, element: Type<'a>, map: Value, key: Value);

    /// The `init` functions have run, and `main` is next.
    fn initialised(&mut self, machine: &mut Machine<'a>);

    /// A store by inlined code that `Scope::wants_stores_of` asked for.
    fn stored(&mut self, machine: &mut Machine<'a>, value: Value);
}
