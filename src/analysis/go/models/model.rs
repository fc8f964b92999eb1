//! What a library's model consists of. A new one is a file in `libraries/`, and a line in the list there.

use super::packages::Owner;
use super::summary::Summary;
use crate::analysis::go::executable::{Kind, Method, Symbol, Type};
use crate::analysis::go::flow::{Argument, Machine, Parameter, Shape, Value, Words};
use crate::analysis::program::Doubt;

/// An interface, and why it may be the wrong one.
type Guess<'a> = (Type<'a>, Option<Doubt>);
/// Gets the name of an inlined function, and a word that it stores.
type StoreHook = fn(&mut Machine, &str, Value);

pub struct Model {
    pub functions: &'static [Function],
    /// A call through an interface. A method is known by its name and its parameters' types, so the program's own
    /// interface for a client counts too.
    pub method: for<'a> fn(&mut Machine<'a>, &Invocation<'a>) -> Option<Words>,
    /// The interface that a receiver of unknown type may be, given the method's place in the itab.
    pub guess: for<'a> fn(&mut Machine<'a>, u64, Shape, &Words) -> Option<Guess<'a>>,
    /// The interface that a library's struct implements, for calls that the compiler made direct.
    pub interface_of: for<'a> fn(&Machine<'a>, Symbol) -> Option<Type<'a>>,
    /// The program allocates an object, or an array, of some type.
    pub allocated: for<'a> fn(&mut Machine<'a>, Type<'a>, Value),
    /// Functions that the compiler inlines, by package and names, and what gets each word that they store.
    pub inlined: Option<(Pattern, StoreHook)>,
    /// Functions that are simpler to follow than to model.
    pub followed: &'static [Pattern],
    /// Packages that are not what their imports make them seem.
    pub owners: &'static [(&'static str, Owner)],
    /// Interfaces whose values make requests, so that a library's function which is handed one is followed.
    pub clients: &'static [Pattern],
    /// Packages whose structs' fields are tracked, although they do not use Kubernetes.
    pub tracked: &'static [&'static str],
    /// Calls that may be refused at no cost, each by the functions that are on its path.
    pub tolerated: &'static [&'static [&'static str]],
    /// The heap has settled, and the guards are about to be spread over the call graph.
    pub settled: fn(&mut Machine),
    pub conclude: fn(&mut Summary),
}

impl Model {
    pub const NONE: Self = Self {
        functions: &[],
        method: |_, _| None,
        guess: |_, _, _, _| None,
        interface_of: |_, _| None,
        allocated: |_, _, _| {},
        inlined: None,
        followed: &[],
        owners: &[],
        clients: &[],
        tracked: &[],
        tolerated: &[],
        settled: |_| {},
        conclude: |_| {},
    };
}

/// A package, and names such as `New` or `Request.Do` with spaces between them. A `*` stands for any text.
#[derive(Clone, Copy)]
pub struct Pattern(pub &'static str, pub &'static str);

pub struct Function {
    pub pattern: Pattern,
    /// The first parameters, without a method's receiver: `name:string options:k8s.io/x.Options`. A type is
    /// `word`, `string`, `interface`, `slice`, `gvk` for three strings, or a named type of the program.
    pub parameters: &'static str,
    pub action: Action,
}

#[derive(Clone, Copy)]
pub enum Action {
    /// Results stand in for the function, and then its arguments do not escape. `None` leaves it to the policy.
    Replace(for<'a> fn(&mut Machine<'a>, &Call<'a>) -> Option<Words>),
    /// The function is left to the policy.
    Observe(for<'a> fn(&mut Machine<'a>, &Call<'a>)),
    /// The same, and then its results may be changed.
    Amend(for<'a> fn(&mut Machine<'a>, &Call<'a>, &mut Words)),
}

impl Function {
    pub const fn new(
        package: &'static str,
        names: &'static str,
        parameters: &'static str,
        action: Action,
    ) -> Self {
        Self { pattern: Pattern(package, names), parameters, action }
    }

    pub fn parameters<'a>(&self, machine: &Machine<'a>) -> Vec<Parameter<'a>> {
        let parameter = |ty: &str| match ty {
            "word" => Parameter::Words(1),
            "string" | "interface" => Parameter::Words(2),
            "slice" => Parameter::Words(3),
            "gvk" => Parameter::Words(6),
            named => {
                let found =
                    named.rsplit_once('.').and_then(|(package, name)| machine.index.get(package, name));
                found.map_or(Parameter::Words(0), Parameter::Typed)
            }
        };
        self.parameters
            .split_whitespace()
            .filter_map(|it| it.split_once(':'))
            .map(|(_, ty)| parameter(ty))
            .collect()
    }
}

impl Pattern {
    pub fn matches(self, symbol: Symbol) -> bool {
        is_match(self.0, symbol.package)
            && self.1.split_whitespace().any(|name| match name.split_once('.') {
                Some((receiver, name)) => is_match(receiver, symbol.receiver) && is_match(name, symbol.name),
                None => symbol.receiver.is_empty() && is_match(name, symbol.name),
            })
    }
}

pub fn is_match(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(start) else { return false };
    match rest.split_once('*') {
        None => text.ends_with(rest),
        Some((middle, _)) => {
            text.find(middle).is_some_and(|at| is_match(&rest[middle.len()..], &text[at + middle.len()..]))
        }
    }
}

/// A direct call of a function that has a model.
pub struct Call<'a> {
    pub symbol: Symbol<'a>,
    pub receiver: Value,
    /// A generic function's.
    pub dictionary: Value,
    pub(super) declared: &'static str,
    pub(super) arguments: Vec<Argument<'a>>,
    pub words: Words,
}

impl<'a> Call<'a> {
    pub fn argument(&self, name: &str) -> &Argument<'a> {
        let mut names = self.declared.split_whitespace().filter_map(|parameter| parameter.split(':').next());
        &self.arguments
            [names.position(|declared| declared == name).expect("a model reads only what it declares")]
    }

    /// A pointer, the bytes of a string or a slice, or the type of an interface.
    pub fn word(&self, name: &str) -> Value {
        self.argument(name).word(0)
    }

    /// The data of an interface, or the length of a string or a slice.
    pub fn second_word(&self, name: &str) -> Value {
        self.argument(name).word(1)
    }
}

/// A call of an interface's method.
pub struct Invocation<'a> {
    pub interface: Type<'a>,
    pub concrete: Option<Type<'a>>,
    pub method: Method<'a>,
    pub signature: Type<'a>,
    /// The interface's data word.
    pub receiver: Value,
    pub arguments: Vec<Argument<'a>>,
    pub doubt: Option<Doubt>,
}

impl<'a> Invocation<'a> {
    pub fn new(
        machine: &Machine<'a>,
        interface: Type<'a>,
        concrete: Option<Type<'a>>,
        method: Method<'a>,
        words: &Words,
    ) -> Option<Self> {
        let signature = method.signature?;
        let arguments = machine.arguments_by(signature, 1, words);
        Some(Self { interface, concrete, method, signature, receiver: words.word(0), arguments, doubt: None })
    }

    pub fn result(&self) -> Option<Type<'a>> {
        self.signature.results().next()
    }

    /// The first argument whose type has one of these names.
    pub fn of_type(&self, names: &[&str]) -> Option<&Argument<'a>> {
        self.arguments.iter().find(|argument| argument.ty.is_some_and(|ty| names.contains(&ty.name())))
    }

    /// The first word of the string argument that is the `nth` of the plain strings.
    pub fn string(&self, nth: usize) -> Option<Value> {
        let mut strings =
            self.arguments.iter().filter(|argument| argument.ty.is_some_and(|ty| ty.name() == "string"));
        strings.nth(nth).map(|argument| argument.word(0))
    }

    /// Results of which only the types are known.
    pub fn results(&self, machine: &mut Machine<'a>) -> Words {
        machine.typed_words(&[], self.signature.results())
    }

    /// The same, but the first is this pointer, or an interface that holds it.
    pub fn returning(&self, machine: &mut Machine<'a>, data: Value) -> Words {
        let mut results = self.results(machine);
        results.set(usize::from(self.result().is_some_and(|ty| ty.kind() == Kind::Interface)), data);
        results
    }
}

/// The group and the kind or resource in the six words of a `GroupVersionKind` or a `GroupVersionResource`, or
/// the four of a `GroupKind` or a `GroupResource`.
pub fn group_and_name(argument: &Argument) -> (Value, Value) {
    (argument.word(0), argument.word(argument.words.len().wrapping_sub(2)))
}

/// The results of a function that returns a library's interface, which holds some data.
pub fn interface(machine: &mut Machine, package: &str, name: &str, data: Value) -> Words {
    let itab = machine.index.get(package, name).map_or(Value::UNKNOWN, |ty| machine.typed(ty));
    Words::of(&[itab, data])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_text() {
        assert!(is_match("New*Informer", "NewFilteredPodInformer") && is_match("*/typed/*", "a/typed/b"));
        assert!(!is_match("New*Informer", "NewInformerFactory") && !is_match("*/typed/*", "a/typed"));
    }

    #[test]
    fn a_name_without_a_receiver_is_no_method() {
        let method = Symbol::parse("os.(*File).Getenv");
        assert!(!Pattern("os", "Getenv").matches(method) && Pattern("os", "Open *.Getenv").matches(method));
    }
}
