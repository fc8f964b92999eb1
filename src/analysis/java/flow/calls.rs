//! Finds the code that a call runs: by the objects that its receiver holds, and else by those that its type allows.

use super::super::files::{Call, ClassId, Dispatch, MethodId, Op, Origin, Type};
use super::machine::{Cell, Invocation, Lack, Machine, Reach};
use super::value::{Site, Token, Value};
use crate::analysis::program::Entry;

impl Machine<'_> {
    pub(super) fn invoke(&mut self, call: &Call, receiver: Value, arguments: &[Value]) -> Value {
        let narrow = |(value, declared): (&Value, &Type)| self.narrow(*value, *declared);
        let arguments: Vec<Value> = arguments.iter().zip(&call.parameters).map(narrow).collect();
        let result = match call.dispatch {
            Dispatch::Constructor => return self.construct(call, &arguments),
            Dispatch::Virtual => self.dispatch(call, receiver, &arguments),
            Dispatch::Static => {
                self.initialise(call.owner);
                self.call_on(call.owner, call, Value::EMPTY, &arguments, Reach::Direct)
            }
            Dispatch::Direct => self.call_on(call.owner, call, receiver, &arguments, Reach::Direct),
        };
        self.narrow(result, call.result)
    }

    fn dispatch(&mut self, call: &Call, mut receiver: Value, arguments: &[Value]) -> Value {
        let is_followed = self.classes.is_followed(call.owner);
        if is_followed {
            receiver = self.narrow(receiver, Type::Class(call.owner));
            let lack = Lack::Receiver(self.current().method, self.site.op);
            if !receiver.is_empty() {
                self.supplied.insert(lack);
            } else if self.lacks(lack) {
                receiver = self.foreign(Type::Class(call.owner));
            }
        }
        let (mut results, mut rest) = (Vec::new(), Vec::new());
        let reach = if is_followed && self.has_several_targets(receiver, call) {
            Reach::OneOfSeveral
        } else {
            Reach::Direct
        };
        for token in self.values.tokens(receiver) {
            let class = match token {
                Token::Lambda(site) if self.is_method_of(site, call) => {
                    results.push(self.call_lambda(site, arguments, Reach::Direct));
                    continue;
                }
                Token::Foreign(class) if is_followed => {
                    results.push(self.dispatch_by_type(class, call, arguments));
                    continue;
                }
                Token::Object { class, .. } if self.classes.descends(class, call.owner) => class,
                Token::Model(kind) if is_followed => self.kind(kind).class.unwrap_or(call.owner),
                _ if is_followed => call.owner,
                _ => {
                    rest.push(token);
                    continue;
                }
            };
            let this = self.values.one(token);
            results.push(self.call_on(class, call, this, arguments, reach.clone()));
        }
        if !is_followed && (results.is_empty() || !rest.is_empty()) {
            let rest = self.values.of(rest);
            results.push(self.call_on(call.owner, call, rest, arguments, Reach::Direct));
        }
        self.values.join(&results)
    }

    fn has_several_targets(&mut self, receiver: Value, call: &Call) -> bool {
        let class_of = |token| if let Token::Object { class, .. } = token { Some(class) } else { None };
        let mut targets = self
            .values
            .tokens(receiver)
            .into_iter()
            .filter_map(class_of)
            .map(|class| self.resolve(class, call));
        targets.next().is_some_and(|first| targets.any(|other| other != first))
    }

    fn resolve(&mut self, class: ClassId, call: &Call) -> Option<MethodId> {
        let key = (class, call.name.clone(), call.descriptor.clone());
        *self
            .caches
            .resolved
            .entry(key)
            .or_insert_with(|| self.classes.resolve(class, &call.name, &call.descriptor))
    }

    /// As in rapid type analysis, a lost receiver is any object of its type that the program creates.
    fn dispatch_by_type(&mut self, class: ClassId, call: &Call, arguments: &[Value]) -> Value {
        let instances = self.instances(class);
        let objects =
            self.values.iter(instances).filter(|token| matches!(token, Token::Object { .. })).count();
        let mut results = Vec::new();
        for token in self.values.tokens(instances) {
            let (Token::Object { class, .. } | Token::Foreign(class)) = token else { continue };
            let reach = if objects > 1 && matches!(token, Token::Object { .. }) {
                Reach::Guessed
            } else {
                Reach::Direct
            };
            let this = self.values.one(token);
            results.push(self.call_on(class, call, this, arguments, reach));
        }
        // A parser or a proxy makes objects that no `new` shows.
        let is_data = !self.classes.mentions_client(class) || self.classes.is_a(class, "/KubernetesResource");
        let is_abstract = self.classes.get(class).is_none_or(|it| it.is_abstract);
        if is_data && !is_abstract || instances.is_empty() && self.lacks(Lack::Instance(class)) {
            let this = self.values.one(Token::Foreign(class));
            results.push(self.call_on(class, call, this, arguments, Reach::Direct));
        }
        self.values.join(&results)
    }

    /// Runs the method that a call comes to on an object of exactly this class.
    pub(super) fn call_on(
        &mut self,
        class: ClassId,
        call: &Call,
        receiver: Value,
        arguments: &[Value],
        reach: Reach,
    ) -> Value {
        let resolved = self.resolve(class, call);
        let method = resolved.map(|id| (id, self.classes.method(id)));
        if let Some((id, method)) = &method
            && method.code.is_some()
        {
            self.supplied.insert(Lack::Caller(*id, receiver));
            let this = (!method.is_static).then_some(receiver);
            return self.enter(
                *id,
                method.is_static,
                &Vec::from_iter(this.into_iter().chain(arguments.iter().copied())),
                reach,
            );
        }
        let declared_by = resolved.map_or(call.owner, |id| id.0);
        let signature = method.as_ref().map_or("", |(_, method)| method.result_signature());
        let invocation = Invocation { call, declared_by, signature, receiver, arguments };
        let result = self.nested(|this| match this.classes.origin(declared_by) {
            origin if origin.is_modelled() => (this.models.call)(this, &invocation),
            Origin::Container => this.call_container(&invocation),
            _ => this.call_elsewhere(&invocation),
        });
        self.received(result, call.result)
    }

    pub(super) fn make_lambda(&mut self, captures: &[Value]) -> Value {
        let site = self.site;
        for (position, value) in captures.iter().enumerate() {
            self.write(Cell::Captured(site, position), *value);
        }
        if self.lacks(Lack::Use(site)) {
            let anything = self.anything();
            self.call_lambda(site, &[anything], Reach::Callback(Entry::Other));
        }
        self.values.one(Token::Lambda(site))
    }

    fn with_lambda<T>(
        &mut self,
        site: Site,
        read: impl FnOnce(&mut Self, &str, &Call, usize) -> T,
    ) -> Option<T> {
        let method = self.classes.method(self.contexts[site.context as usize].method?);
        let Op::Lambda { method: name, body, captures } = &method.code.as_ref()?.ops[site.op as usize] else {
            return None;
        };
        Some(read(self, name, body, captures.len()))
    }

    /// `Optional.get` is not the `get` of a supplier that the `Optional` holds.
    fn is_method_of(&mut self, lambda: Site, call: &Call) -> bool {
        let may_be_function =
            self.classes.origin(call.owner) != Origin::Container || self.is_function(Type::Class(call.owner));
        may_be_function && self.with_lambda(lambda, |_, name, _, _| *name == *call.name) == Some(true)
    }

    /// Where there are fewer arguments than it takes, the last stands for the rest.
    fn call_lambda(&mut self, site: Site, arguments: &[Value], reach: Reach) -> Value {
        self.supplied.insert(Lack::Use(site));
        let call = |this: &mut Self, _: &str, body: &Call, captures: usize| {
            let mut all: Vec<Value> =
                (0..captures).map(|position| this.read(Cell::Captured(site, position))).collect();
            all.extend(arguments);
            all.resize(
                body.parameters.len() + usize::from(body.has_receiver()),
                arguments.last().copied().unwrap_or_default(),
            );
            let receiver = if body.has_receiver() { all.remove(0) } else { Value::EMPTY };
            let first_edge = this.current().edges.len();
            let result = this.nested(|this| this.invoke(body, receiver, &all));
            for edge in
                this.current().edges[first_edge..].iter_mut().filter(|edge| edge.reach == Reach::Direct)
            {
                edge.reach = reach.clone();
            }
            result
        };
        self.with_lambda(site, call).unwrap_or_default()
    }

    /// Calls each lambda that a value holds, with `argument` for each parameter. `None` if it holds none.
    pub fn call_back(&mut self, functions: Value, argument: Value, reach: &Reach) -> Option<Value> {
        let mut results = Vec::new();
        for token in self.values.tokens(functions) {
            if let Token::Lambda(site) = token {
                results.push(self.call_lambda(site, &[argument], reach.clone()));
            }
        }
        (!results.is_empty()).then(|| self.values.join(&results))
    }
}
