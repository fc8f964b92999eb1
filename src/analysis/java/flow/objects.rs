//! The program's own objects: how they come to be, which of their methods others call, and what their fields hold.

use rustc_hash::FxHashSet;

use super::super::files::{Call, ClassId, Field, Method, MethodId, Origin, Type, classes_in};
use super::machine::{Callbacks, Cell, Lack, Machine, Reach};
use super::value::{Token, Value};

/// The methods by which the platform's own interfaces run an object.
const PLATFORM_CALLBACKS: [&str; 15] = [
    "accept",
    "apply",
    "applyOrElse",
    "call",
    "close",
    "compare",
    "get",
    "hasNext",
    "invoke",
    "invokeSuspend",
    "next",
    "onNext",
    "run",
    "test",
    "uncaughtException",
];

impl Machine<'_> {
    /// `new`, with its constructor.
    pub(super) fn construct(&mut self, constructor: &Call, arguments: &[Value]) -> Value {
        let class = constructor.owner;
        if !self.classes.is_followed(class) {
            let made = Call { result: Type::Class(class), ..constructor.clone() };
            let is_container = self.classes.origin(class) == Origin::Container;
            let this = if is_container { self.values.one(Token::Container(self.site)) } else { Value::EMPTY };
            return self.call_on(class, &made, this, arguments, Reach::Direct);
        }
        let given = self.values.join(arguments);
        let mut kinds = Vec::new();
        for token in self.values.tokens(given) {
            match token {
                Token::Literal(literal) => kinds.extend(self.kind_of(literal)),
                Token::Handle(handle) => kinds.extend(handle.kind),
                _ => {}
            }
        }
        let kinds = self.values.of(kinds.into_iter().map(Token::Model));
        let this = self.create(class, kinds, false, None);
        let arguments: Vec<_> =
            arguments.iter().zip(&constructor.parameters).map(|(it, of)| self.narrow(*it, *of)).collect();
        self.call_on(class, constructor, this, &arguments, Reach::Direct);
        this
    }

    /// An object that a framework makes by reflection.
    pub fn create_bean(&mut self, class: ClassId, is_guess: bool) -> Value {
        if !self.classes.is_followed(class) {
            return Value::EMPTY;
        }
        let guess = is_guess.then_some(Reach::Guessed);
        self.nested(|machine| {
            let this = machine.create(class, Value::EMPTY, true, guess.clone());
            for (id, constructor) in
                machine.classes.methods(class).iter().filter(|(_, it)| &*it.name == "<init>")
            {
                machine.call_from_outside(
                    *id,
                    constructor,
                    this,
                    None,
                    guess.clone().unwrap_or(Reach::Direct),
                );
            }
            this
        })
    }

    fn create(&mut self, class: ClassId, kinds: Value, is_bean: bool, guess: Option<Reach>) -> Value {
        self.initialise(class);
        if let Some(kind) = self.kind_of(class) {
            return self.values.one(Token::Model(kind));
        }
        // The many classes that never name a client are not told apart, which keeps contexts few.
        let is_tracked =
            self.classes.mentions_client(class) && !self.classes.is_a(class, "/KubernetesResource");
        let this =
            self.values.one(if is_tracked { Token::Object { class, kinds } } else { Token::Foreign(class) });
        for above in self.classes.lineage(class).iter().filter(|above| **above != ClassId::OBJECT) {
            self.write(Cell::Instances(*above), this);
        }
        for &(id, is_declared_by_model) in self.callbacks(class, is_bean).iter() {
            if is_declared_by_model || self.lacks(Lack::Caller(id, this)) {
                let handed = is_declared_by_model.then(|| self.kinds_of_declaration(class, kinds));
                let reach =
                    guess.clone().unwrap_or_else(|| Reach::Callback((self.models.entry)(self, class)));
                let method = self.classes.method(id);
                self.call_from_outside(id, &method, this, handed.filter(|it| !it.is_empty()), reach);
            }
        }
        if is_tracked {
            (self.models.manage)(self, class, kinds);
        }
        this
    }

    fn callbacks(&mut self, class: ClassId, is_bean: bool) -> Callbacks {
        if let Some(known) = self.caches.callbacks.get(&(class, is_bean)) {
            return known.clone();
        }
        let (followed, others): (Vec<ClassId>, Vec<_>) =
            self.classes.lineage(class).iter().partition(|it| self.classes.is_followed(**it));
        let has_unknown_parent = others.iter().any(|it| self.classes.origin(*it) == Origin::Other);
        let has_platform_parent = others.len() > 1;
        let declared: FxHashSet<_> =
            others.iter().flat_map(|it| self.classes.methods(*it)).map(|(_, it)| it.name.clone()).collect();
        let (mut callbacks, mut overridden) = (Vec::new(), FxHashSet::default());
        for (id, method) in followed.into_iter().flat_map(|it| self.classes.methods(it)) {
            let is_first = overridden.insert((method.name.clone(), method.descriptor.clone()));
            if method.code.is_none() || method.name.starts_with('<') || !is_first {
                continue;
            }
            let may_override = !method.is_static && !method.is_private;
            let is_declared = may_override && declared.contains(&method.name);
            let is_inherited = has_unknown_parent && method.is_exported
                || has_platform_parent && PLATFORM_CALLBACKS.contains(&&*method.name);
            if is_declared || may_override && is_inherited || is_bean && method.is_annotated {
                callbacks.push((id, is_declared));
            }
        }
        self.caches.callbacks.entry((class, is_bean)).or_insert(callbacks.into()).clone()
    }

    /// A library hands an object the kinds of its type arguments, as in `Reconciler<Widget>`.
    fn kinds_of_declaration(&mut self, class: ClassId, mut kinds: Value) -> Value {
        for above in self.classes.lineage(class).iter() {
            let Some(above) = self.classes.get(*above) else { continue };
            for name in classes_in(&above.signature).into_iter().flatten() {
                let named = self.classes.id(name);
                let model = self.kind_of(named).map(Token::Model);
                let model = self.values.of(model);
                kinds = self.values.union(kinds, model);
            }
        }
        kinds
    }

    /// `handed` stands for each Kubernetes object among the arguments, if it is known.
    pub(super) fn call_from_outside(
        &mut self,
        id: MethodId,
        method: &Method,
        this: Value,
        handed: Option<Value>,
        reach: Reach,
    ) {
        let mut arguments = Vec::from_iter((!method.is_static).then_some(this));
        for declared in &method.parameters {
            let (any, handed) = (self.foreign(*declared), handed.map(|kinds| self.narrow(kinds, *declared)));
            arguments.push(match (declared, handed) {
                (Type::Class(class), Some(handed))
                    if *class != ClassId::OBJECT && self.may_be_model(*class) && !handed.is_empty() =>
                {
                    handed
                }
                (_, handed) => self.values.union(any, handed.unwrap_or_default()),
            });
        }
        self.enter(id, method.is_static, &arguments, reach);
    }

    /// The objects of a class that the program creates. If it creates none, a framework does.
    pub fn instances(&mut self, class: ClassId) -> Value {
        let created = self.read(Cell::Instances(class));
        if !created.is_empty() {
            self.supplied.insert(Lack::Instance(class));
        }
        if self.lacks(Lack::Instance(class)) {
            let candidates = self.implementations(class);
            for candidate in &candidates {
                self.create_bean(*candidate, candidates.len() > 1);
            }
        }
        self.read(Cell::Instances(class))
    }

    fn implementations(&mut self, class: ClassId) -> Vec<ClassId> {
        if !self.caches.implementations.contains_key(&class) {
            let mut all = self.classes.followed_that_mention_client();
            self.steps += all.len();
            all.retain(|it| {
                self.classes.descends(*it, class) && self.classes.get(*it).is_some_and(|it| !it.is_abstract)
            });
            self.caches.implementations.insert(class, all);
        }
        self.caches.implementations[&class].clone()
    }

    pub(super) fn initialise(&mut self, class: ClassId) {
        if !self.classes.is_followed(class) {
            return;
        }
        for above in self.classes.lineage(class).iter() {
            if let Some(initialiser) = self.classes.initialiser(*above) {
                self.enter(initialiser, true, &[], Reach::Direct);
            }
        }
    }

    pub(super) fn read_field(&mut self, field: &Field, holder: Value) -> Value {
        if field.is_static {
            self.initialise(field.owner);
        }
        if let Type::Primitive(_) = field.of_type {
            return Value::EMPTY;
        }
        let (owner, signature) =
            self.classes.field(field.owner, &field.name).unwrap_or((field.owner, "".into()));
        if field.is_static
            && self.classes.origin(owner) == Origin::Fabric8
            && field.of_type == Type::Class(owner)
        {
            return self.values.one(Token::Constant(field.name.clone()));
        }
        let mut values = vec![self.read(Cell::Field(owner, field.name.clone(), Value::EMPTY))];
        let mut is_parsed = false;
        for token in self.values.tokens(holder) {
            is_parsed |= matches!(token, Token::Model(_)) || self.classes.is_a(owner, "/KubernetesResource");
            let cell = match token {
                Token::Object { .. } => Cell::Field(owner, field.name.clone(), self.values.one(token)),
                _ => Cell::AllFields(owner, field.name.clone()),
            };
            values.push(self.read(cell));
        }
        if is_parsed
            || !self.classes.is_followed(owner)
            || self.lacks(Lack::Writer(owner, field.name.clone()))
        {
            let anything = self.anything();
            let filled = self.by_signature(field.of_type, &signature, anything);
            values.push(self.received(filled, field.of_type));
        }
        let value = self.values.join(&values);
        self.narrow(value, field.of_type)
    }

    pub(super) fn write_field(&mut self, field: &Field, holder: Value, value: Value) {
        let mut value = self.narrow(value, field.of_type);
        // Objects that are not told apart would share the constants of any one of them.
        if self.values.iter(holder).any(|token| !matches!(token, Token::Object { .. })) {
            value = self.without_constants(value);
        }
        // `null` supplies nothing: such a field is set later, perhaps by a framework.
        if value.is_empty() {
            return;
        }
        let owner = self.classes.field(field.owner, &field.name).map_or(field.owner, |(owner, _)| owner);
        self.supplied.insert(Lack::Writer(owner, field.name.clone()));
        self.write(Cell::AllFields(owner, field.name.clone()), value);
        let mut holders = Vec::from_iter(field.is_static.then_some(Value::EMPTY));
        for token in self.values.tokens(holder) {
            holders.push(if let Token::Object { .. } = token {
                self.values.one(token)
            } else {
                Value::EMPTY
            });
        }
        for holder in holders {
            self.write(Cell::Field(owner, field.name.clone(), holder), value);
        }
    }
}
