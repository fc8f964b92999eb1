//! What the data flow asks of the models that stand in for the libraries.

use super::body::Shape;
use super::context::Words;
use super::machine::Machine;
use super::value::Value;
use crate::analysis::go::executable::{FunctionId, Method, Type};

/// Each method is called with `Machine::site` at the instruction in question. Results stand in for the
/// library's code, and then no argument escapes. `None` leaves the call to the policy.
pub trait Library<'a> {
    fn has_model(&mut self, machine: &mut Machine<'a>, function: FunctionId) -> bool;

    /// A call of a function that has a model.
    fn call(&mut self, machine: &mut Machine<'a>, function: FunctionId, arguments: &Words) -> Option<Words>;

    /// The same call has been left to the policy, and gives these results.
    fn returned(
        &mut self,
        machine: &mut Machine<'a>,
        function: FunctionId,
        arguments: &Words,
        results: &mut Words,
    );

    /// A call through an interface, whose receiver may be a library's.
    fn invoke(
        &mut self,
        machine: &mut Machine<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        method: Method<'a>,
        arguments: &Words,
    ) -> Option<Words>;

    /// A call through an interface that is not known, by the method's place in the itab.
    fn guess(
        &mut self,
        machine: &mut Machine<'a>,
        slot: u64,
        shape: Shape,
        arguments: &Words,
    ) -> Option<Words>;

    fn allocated(&mut self, machine: &mut Machine<'a>, ty: Type<'a>, pointer: Value);

    /// A store by inlined code that `Policy::wants_stores_of` asked for, with the name of that code.
    fn stored(&mut self, machine: &mut Machine<'a>, function: &str, value: Value);
}
