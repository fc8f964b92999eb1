//! Runs one context: the operations of its method, until the state at each block stops growing.

use std::collections::{BTreeMap, BTreeSet};

use super::super::files::{Call, ClassId, Code, MethodId, Op, Type};
use super::machine::{Cell, ContextId, Machine};
use super::value::{Token, Value};

/// A longer string names no kind, namespace, variable or class.
const MAX_TEXT_BYTES: usize = 128;

/// One value for each slot. A `long` takes two.
#[derive(Clone)]
struct State {
    locals: Vec<Value>,
    stack: Vec<Value>,
}

#[derive(Default)]
struct Blocks {
    /// By the position of a block's first operation.
    states: BTreeMap<usize, State>,
    pending: BTreeSet<usize>,
}

impl State {
    fn pop(&mut self) -> Value {
        self.stack.pop().unwrap_or_default()
    }

    fn discard(&mut self, slots: usize) {
        self.stack.truncate(self.stack.len().saturating_sub(slots));
    }

    fn push(&mut self, value: Value, declared: Type) {
        self.stack.extend(std::iter::repeat_n(value, declared.slots()));
    }

    /// One value for each type, in their order.
    fn pop_all(&mut self, types: &[Type]) -> Vec<Value> {
        let pop = |declared: &Type| {
            self.discard(declared.slots().saturating_sub(1));
            self.pop()
        };
        let mut values: Vec<Value> = types.iter().rev().map(pop).collect();
        values.reverse();
        values
    }
}

impl Machine<'_> {
    pub(super) fn interpret(&mut self, context: ContextId, id: MethodId) {
        let method = self.classes.method(id);
        let Some(code) = &method.code else { return };
        let receiver = (!method.is_static).then_some(Type::Class(id.0));
        let mut start = State { locals: Vec::new(), stack: Vec::new() };
        for (position, declared) in receiver.iter().chain(&method.parameters).enumerate() {
            let argument = self.read(Cell::Argument(context, position));
            start.locals.extend(std::iter::repeat_n(argument, declared.slots()));
        }
        start.locals.resize(code.locals, Value::EMPTY);
        let mut blocks = Blocks::default();
        self.flow_to(&mut blocks, 0, &start);
        while let Some(first) = blocks.pending.pop_first()
            && !self.is_over_budget()
        {
            self.run_block(code, first, &mut blocks);
        }
    }

    fn run_block(&mut self, code: &Code, first: usize, blocks: &mut Blocks) {
        // What an earlier pass over the block found was found with smaller values.
        let end = (first + 1..code.ops.len()).find(|at| code.is_target[*at]).unwrap_or(code.ops.len());
        let context = self.current();
        context.edges.retain(|edge| !(first..end).contains(&edge.op));
        context.found.retain(|found| !(first..end).contains(&found.op));
        self.steps += (self.current().edges.len() + self.current().found.len()) / 16;
        let mut state = blocks.states[&first].clone();
        for at in first..end {
            (self.site.op, self.steps) = (at as u32, self.steps + 1);
            if at == first || matches!(code.ops[at - 1], Op::Store(_)) {
                self.flow_to_handlers(code, at, &state, blocks);
            }
            match &code.ops[at] {
                Op::Jump { pops, targets, may_go_on } => {
                    state.discard(*pops);
                    targets.iter().for_each(|target| self.flow_to(blocks, *target, &state));
                    if !may_go_on {
                        return;
                    }
                }
                Op::Return(true) => {
                    return self.write(Cell::Result(ContextId(self.site.context)), state.pop());
                }
                Op::Return(false) | Op::Throw => return,
                op => self.apply(op, &mut state),
            }
        }
        if end < code.ops.len() {
            self.flow_to(blocks, end, &state);
        }
    }

    fn flow_to_handlers(&mut self, code: &Code, at: usize, state: &State, blocks: &mut Blocks) {
        self.steps += code.handlers.len();
        for handler in code.handlers.iter().filter(|handler| handler.range.contains(&at)) {
            self.flow_to(
                blocks,
                handler.target,
                &State { locals: state.locals.clone(), stack: vec![Value::EMPTY] },
            );
        }
    }

    fn flow_to(&mut self, blocks: &mut Blocks, target: usize, state: &State) {
        self.steps += (state.locals.len() + state.stack.len()) / 4;
        let Some(known) = blocks.states.get_mut(&target) else {
            blocks.states.insert(target, state.clone());
            blocks.pending.insert(target);
            return;
        };
        let slots =
            known.locals.iter_mut().zip(&state.locals).chain(known.stack.iter_mut().zip(&state.stack));
        for (held, new) in slots {
            let grown = self.values.union(*held, *new);
            if std::mem::replace(held, grown) != grown {
                blocks.pending.insert(target);
            }
        }
    }

    fn apply(&mut self, op: &Op, state: &mut State) {
        let result = match op {
            Op::Plain(pops, pushes) => {
                state.discard(*pops);
                return state.push(Value::EMPTY, Type::Primitive(*pushes));
            }
            Op::Load(slot) => state.locals.get(*slot).copied().unwrap_or_default(),
            Op::Store(slot) => {
                let value = state.pop();
                return state.locals.get_mut(*slot).map_or((), |local| *local = value);
            }
            Op::Text(text) if text.len() <= MAX_TEXT_BYTES && !text.contains(' ') => {
                self.values.one(Token::Text(text.clone()))
            }
            Op::Text(_) => self.foreign(Type::Class(ClassId::STRING)),
            Op::Literal(class) => self.values.one(Token::Literal(*class)),
            Op::New => self.values.one(Token::Unconstructed(self.site)),
            Op::NewArray(dimensions) => {
                state.discard(*dimensions);
                self.values.one(Token::Container(self.site))
            }
            Op::ArrayLoad => {
                state.discard(1);
                self.flatten(state.pop())
            }
            Op::ArrayStore => {
                let (item, _, array) = (state.pop(), state.pop(), state.pop());
                return self.add_to(array, item);
            }
            Op::Cast(declared) => {
                let value = self.flatten(state.pop());
                self.received(value, *declared)
            }
            Op::Dup { count, depth } => {
                let top = state.stack[state.stack.len().saturating_sub(*count)..].to_vec();
                let at = state.stack.len().saturating_sub(count + depth);
                return drop(state.stack.splice(at..at, top));
            }
            Op::Swap => {
                let top = [state.pop(), state.pop()];
                return state.stack.extend(top);
            }
            Op::Read(field) => {
                let holder = if field.is_static { Value::EMPTY } else { state.pop() };
                return state.push(self.read_field(field, holder), field.of_type);
            }
            Op::Write(field) => {
                let value = state.pop_all(&[field.of_type])[0];
                let holder = if field.is_static { Value::EMPTY } else { state.pop() };
                return self.write_field(field, holder, value);
            }
            Op::Invoke(call) => return self.invoke_on_stack(call, state),
            Op::Lambda { captures, .. } => self.make_lambda(&state.pop_all(captures)),
            Op::Computed { pops, result } => {
                state.discard(*pops);
                return state.push(self.foreign(*result), *result);
            }
            Op::Jump { .. } | Op::Return(_) | Op::Throw => unreachable!("it ends or leaves its block"),
        };
        state.stack.push(result);
    }

    /// Whether the program makes no use of what the call that is being interpreted returns.
    pub fn is_result_dropped(&mut self) -> bool {
        let method = self.current().method.map(|id| self.classes.method(id));
        let next = method.as_ref().and_then(|it| it.code.as_ref()?.ops.get(self.site.op as usize + 1));
        matches!(next, Some(Op::Plain(1, 0)))
    }

    fn invoke_on_stack(&mut self, call: &Call, state: &mut State) {
        let arguments = state.pop_all(&call.parameters);
        let receiver = if call.has_receiver() { state.pop() } else { Value::EMPTY };
        let is_new = &*call.name == "<init>"
            && self.values.iter(receiver).any(|it| matches!(it, Token::Unconstructed(_)));
        if !is_new {
            return state.push(self.invoke(call, receiver, &arguments), call.result);
        }
        let object = self.construct(call, &arguments);
        for slot in state.stack.iter_mut().chain(&mut state.locals).filter(|slot| **slot == receiver) {
            *slot = object;
        }
    }
}
