//! controller-runtime's caches: in which namespaces, and for which names, each holds a kind.

use super::prelude::*;
use crate::analysis::go::flow::{Argument, Case, RESULTS};
use crate::analysis::go::models::targets::Candidate;

pub const CACHE: &str = "sigs.k8s.io/controller-runtime/pkg/cache";
const FIELDS: &str = "k8s.io/apimachinery/pkg/fields";
pub const MANAGER_CACHE: &str = "manager's cache";
pub const OTHER_CACHE: &str = "cache";
const SELECTOR: &str = "field selector";
/// What `MultiNamespacedCacheBuilder` gives.
const BUILDER: &str = "cache builder";
const TEXT: &str = "text";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            CACHE,
            "New",
            "config:word options:sigs.k8s.io/controller-runtime/pkg/cache.Options",
            Replace(new),
        ),
        Function::new(CACHE, "MultiNamespacedCacheBuilder", "namespaces:slice", Replace(builder)),
        Function::new(
            FIELDS,
            "ParseSelector ParseSelectorOrDie ParseAndTransformSelector parseSelector",
            "text:string",
            Replace(selector),
        ),
    ],
    conclude: read_kinds_apart,
    ..Model::NONE
};

/// The options that say where a cache is. Each release of controller-runtime has had its own.
#[derive(Clone, PartialEq)]
pub struct Settings {
    /// A map by namespace.
    default_namespaces: Value,
    /// A slice of them.
    namespaces: Value,
    pub namespace: Value,
    by_object: Value,
    /// The manager's `NewCache`.
    pub maker: Value,
}

impl Default for Settings {
    fn default() -> Self {
        let none = Value::ZERO;
        Self { default_namespaces: none, namespaces: none, namespace: none, by_object: none, maker: none }
    }
}

impl Settings {
    pub fn of<'a>(machine: &mut Machine<'a>, options: &Argument<'a>) -> Self {
        let [default_namespaces, namespaces, namespace, by_object] =
            ["DefaultNamespaces", "Namespaces", "Namespace", "ByObject"]
                .map(|name| machine.part(options, name).map_or(Value::ZERO, |part| part.word(0)));
        Self { default_namespaces, namespaces, namespace, by_object, ..Self::default() }
    }
}

#[derive(Clone, PartialEq)]
pub struct Made {
    pub handle: Value,
    pub settings: Settings,
}

/// Where a cache holds one kind.
pub struct Informer {
    pub at: At,
    pub namespace: Text,
    pub name: Text,
}

fn new<'a>(machine: &mut Machine<'a>, call: &Call<'a>) -> Option<Words> {
    let mut handle = super::servers::other(machine);
    if !super::servers::is_other_config(machine, call.word("config")) {
        handle = machine.handle(OTHER_CACHE);
        let settings = Settings::of(machine, call.argument("options"));
        machine.note(Made { handle, settings });
    }
    Some(interface(machine, CACHE, "Cache", handle))
}

fn builder(machine: &mut Machine, call: &Call) -> Option<Words> {
    let builder = machine.handle(BUILDER);
    machine.attach(builder, BUILDER, call.word("namespaces"));
    Some(Words::of(&[builder]))
}

fn selector(machine: &mut Machine, call: &Call) -> Option<Words> {
    let selector = machine.handle(SELECTOR);
    machine.attach(selector, TEXT, call.word("text"));
    Some(interface(machine, FIELDS, "Selector", selector))
}

/// The settings of the caches that a handle stands for. The manager's are those of the cache that its `NewCache`
/// makes, if it has one.
fn settings_of(summary: &mut Summary, handle: Value) -> Vec<(Guard, Settings)> {
    let made = summary.machine.attached(handle, RESULTS[1]);
    let made = summary.machine.handles(made, OTHER_CACHE);
    let mut found = Vec::new();
    for (at, note) in summary.notes::<Made>() {
        let wanted = if made == Value::NOTHING { handle } else { made };
        if summary.machine.values.union(wanted, note.handle) == wanted {
            found.push((at.guard, note.settings));
        }
    }
    found
}

/// What the manager that is made at a place watches.
pub fn of_manager(summary: &mut Summary, at: At) -> Text {
    let handle = summary.machine.only_handle(MANAGER_CACHE, None);
    let mut all = Vec::new();
    for (guard, settings) in settings_of(summary, handle) {
        let at = summary.only_if(at, guard);
        if at.guard != Guard::NEVER {
            let text = default_namespaces(summary, at, &settings);
            all.extend(summary.when(guard).map(|when| (when, text)));
        }
    }
    match all.len() {
        0 => Text::Unknown,
        1 => all.remove(0).1,
        _ => Text::OneOf(all),
    }
}

fn default_namespaces(summary: &mut Summary, at: At, settings: &Settings) -> Text {
    let machine = &mut *summary.machine;
    let mut names = machine.stored_keys(settings.default_namespaces);
    let built = machine.flat_map(settings.maker, |machine, atom| {
        let (maker, functions) = (machine.values.one(atom), machine.code_of(atom));
        let is_inlined_builder = functions
            .iter()
            .any(|id| machine.executable.function(*id).name().contains("MultiNamespacedCacheBuilder"));
        match atom {
            _ if atom.is_zero() || atom.is_filler() => Value::NOTHING,
            _ if machine.tag_of(atom) == Some(BUILDER) => machine.attached(maker, BUILDER),
            _ if is_inlined_builder => machine.load(maker, 8),
            _ if functions
                .iter()
                .any(|id| machine.executable.function(*id).name() == format!("{CACHE}.New")) =>
            {
                Value::NOTHING
            }
            _ => Value::UNKNOWN,
        }
    });
    for slice in [settings.namespaces, built] {
        for element in machine.elements(slice, 16) {
            let name = machine.stored(element, 0, 8);
            names = machine.values.union(names, name);
        }
    }
    let one = machine.values.filter(settings.namespace, |atom| !atom.is_zero());
    let names = machine.values.union(names, one);
    each(summary, at, names)
}

fn each(summary: &mut Summary, at: At, names: Value) -> Text {
    let cases = Vec::from_iter(
        summary.machine.values.cases(names).iter().filter(|case| !case.atom.is_filler()).copied(),
    );
    Text::Each(summary.texts_of(at, &cases))
}

/// Where the caches that a handle stands for hold a kind. With `None`, the cache is taken for the manager's.
pub fn informers(summary: &mut Summary, at: At, handle: Value, candidate: &Candidate) -> Vec<Informer> {
    let is_managers = summary.machine.handles(handle, OTHER_CACHE) == Value::NOTHING;
    let mut caches = settings_of(summary, handle);
    if caches.is_empty() {
        caches.push((Guard::ALWAYS, Settings::default()));
    }
    let mut informers = Vec::new();
    for (guard, settings) in caches {
        let mut at = summary.only_if(at, guard);
        let default = if is_managers { Text::Watched } else { default_namespaces(summary, at, &settings) };
        for [key, entry] in summary.machine.entries_by_type(settings.by_object) {
            let Some((namespace, name)) = narrowing(summary, at, entry) else { continue };
            for other in summary.kinds.candidates(summary.machine, About::Object(key, Value::NOTHING)) {
                // An entry whose kind is not known may be this one's.
                let (namespace, name) = match &other.target {
                    None => (Text::Unknown, Text::Unknown),
                    Some(kind)
                        if candidate
                            .target
                            .as_ref()
                            .is_some_and(|it| it.name.as_str() == kind.name.as_str()) =>
                    {
                        (namespace.clone().unwrap_or(default.clone()), name.clone())
                    }
                    Some(_) => continue,
                };
                informers.push(Informer { at: summary.only_if(at, other.guard), namespace, name });
                at.guard = summary.machine.values.guards.unless(at.guard, other.guard);
            }
        }
        informers.push(Informer { at, namespace: default, name: Text::empty() });
    }
    informers
}

/// The namespaces and the name that an entry of `ByObject` narrows its kind to. Most select only by label.
fn narrowing(summary: &mut Summary, at: At, entry: Value) -> Option<(Option<Text>, Text)> {
    let machine = &mut *summary.machine;
    let ty = machine.index.get(CACHE, "ByObject");
    let map = machine.field(entry, ty, "Namespaces");
    let selector = machine.field_word(entry, ty, "Field", 1);
    let keys = machine.stored_keys(map);
    let mut namespace = (keys != Value::NOTHING).then(|| each(summary, at, keys));
    let mut name = Text::empty();
    for Case { atom, .. } in
        summary.machine.string_cases(selector).into_iter().filter(|case| !case.atom.is_zero())
    {
        match term(summary, at, atom) {
            Some((field, value)) if field == "metadata.namespace" => namespace = Some(value),
            Some((field, value)) if field == "metadata.name" => name = value,
            Some(_) => {}
            None => (namespace, name) = (namespace.or(Some(Text::Unknown)), Text::Unknown),
        }
    }
    (namespace.is_some() || name != Text::empty()).then_some((namespace, name))
}

/// The field and the value of a selector with one term.
fn term(summary: &mut Summary, at: At, selector: Atom) -> Option<(String, Text)> {
    let (pointer, ty) = (summary.machine.values.one(selector), summary.machine.pointee(selector));
    if ty.is_some_and(|ty| ty.is(FIELDS, "hasTerm")) {
        let [field, value] = ["field", "value"].map(|name| summary.machine.field(pointer, ty, name));
        return Some((summary.machine.only_text(field)?, summary.text(at, value)));
    }
    let text = summary.machine.attached(pointer, TEXT);
    let parts = match summary.text(at, text) {
        Text::Joined(parts) => parts,
        text => vec![text],
    };
    let [Text::Constant(start), rest @ ..] = &parts[..] else { return None };
    let (field, value) = start.split_once('=').filter(|_| !start.contains(','))?;
    match (value.trim_start_matches('='), rest) {
        (value, []) => Some((field.into(), Text::Constant(value.into()))),
        ("", [value]) => Some((field.into(), value.clone())),
        _ => None,
    }
}

/// An object that the manager's client has read lies where the cache holds its kind.
fn read_kinds_apart(summary: &mut Summary) {
    let handle = summary.machine.only_handle(MANAGER_CACHE, None);
    for (at, Made { settings, .. }) in
        summary.notes().into_iter().filter(|(_, made): &(At, Made)| made.handle == handle)
    {
        for [key, entry] in summary.machine.entries_by_type(settings.by_object) {
            let Some((Some(namespace), _)) = narrowing(summary, at, entry) else { continue };
            for (ty, _) in summary.machine.concrete_types(key) {
                summary.cached_apart.insert(ty.pointee().id, namespace.clone());
            }
        }
    }
}
