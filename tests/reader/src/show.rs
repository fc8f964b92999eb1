//! The reader's results and its inner values, as text.

use crate::analysis::go::flow::{Atom, Case, Guard, Machine, Role, Site, Value};
use crate::analysis::program::{Call, Granted, Next, Program, Question, Source, When};

const MAX_CASES: usize = 48;

/// `create secrets/status`, with `*` for any kind and `?` for any subresource.
pub fn request(call: &Call) -> String {
    let kind = call.target.as_ref().map_or("*", |target| target.name.as_str());
    let subresource = call.subresource.as_deref().unwrap_or("?");
    format!("{:?} {}", call.operation, format!("{kind}/{subresource}").trim_end_matches('/'))
}

/// A line for all that a program does.
pub fn program(program: &Program) -> Vec<String> {
    let mut lines = Vec::new();
    let mut add = |source: &Source, what: String| {
        let doubt = source.doubt.map(|doubt| format!(" ({doubt:?})")).unwrap_or_default();
        lines.push(format!(
            "{what}{doubt} at {} {:?}{}",
            short(&source.place),
            source.entry,
            condition(&source.when)
        ));
    };
    for call in &program.calls {
        add(&call.source, format!("{} in {} named {}", request(call), call.namespace, call.name));
    }
    for it in &program.elections {
        add(&it.source, format!("Elect by {} in {} named {}", it.lock, it.namespace, it.name));
    }
    for grant in &program.grants {
        let namespace = grant.namespace.as_ref().map_or("the cluster".into(), ToString::to_string);
        add(&grant.source, format!("Grant {} in {namespace}", granted(&grant.granted)));
    }
    for loss in &program.losses {
        add(&loss.source, format!("Loss {:?}", loss.why));
    }
    lines.extend(
        program.managers.iter().map(|it| format!("Manager of {}{}", it.namespaces, condition(&it.when))),
    );
    lines.push(format!("Premise{}", condition(&program.premise)));
    lines
}

pub fn granted(granted: &Granted) -> String {
    match granted {
        Granted::Rule(rule) => {
            let [verbs, groups, resources] =
                [&rule.verbs, &rule.groups, &rule.resources].map(|list| list.join(","));
            format!("{verbs} {groups}:{resources}{}", if rule.is_mixed { " mixed" } else { "" })
        }
        Granted::UnreadRules => "unread".into(),
        Granted::Role { kind, name } => format!("{kind} {name}"),
    }
}

/// The settings that a condition asks about, or all of a short one.
pub fn condition(when: &When) -> String {
    fn step(when: &When, next: Next) -> String {
        let Next::Step(index) = next else { return format!("{next:?}") };
        let question = match &when.0[index].question {
            Question::About(view, test) => format!("{} {test:?}", view.setting),
            Question::ForSomeItem(inner) => format!("some item{}", condition(inner)),
        };
        match (when.0[index].yes, when.0[index].no) {
            (Next::Holds, Next::Fails) => question,
            (Next::Fails, Next::Holds) => format!("not {question}"),
            (yes, Next::Fails) => format!("{question} and {}", step(when, yes)),
            (Next::Fails, no) => format!("not {question} and {}", step(when, no)),
            (yes, no) => format!("({question} ? {} : {})", step(when, yes), step(when, no)),
        }
    }
    match when.0.len() {
        0 => String::new(),
        1..6 => format!(" if {}", step(when, Next::Step(when.0.len() - 1))),
        _ => format!(" on {}", Vec::from_iter(when.settings().iter().map(ToString::to_string)).join(", ")),
    }
}

pub fn guard(machine: &Machine, guard: Guard) -> String {
    machine.values.guards.export(guard).map_or(" never".into(), |when| condition(&when))
}

pub fn site(machine: &Machine, site: Site) -> String {
    let function = machine.executable.function(machine.function_of(site.context));
    let (file, line) = function.line(site.pc);
    let name = function.name().rsplit('/').next().unwrap_or_default();
    format!("{name} #{} {}:{line}", site.context.0, file.rsplit('/').next().unwrap_or_default())
}

pub fn value(machine: &Machine, value: Value) -> String {
    let cases = machine.values.cases(value);
    let show = |case: &Case| format!("{}{:.80}", atom(machine, case.atom), guard(machine, case.guard));
    let mut shown = Vec::from_iter(cases.iter().take(MAX_CASES).map(show));
    if cases.len() > MAX_CASES {
        shown.push(format!("and {} more", cases.len() - MAX_CASES));
    }
    format!("{{{}}}", shown.join(", "))
}

fn atom(machine: &Machine, atom: Atom) -> String {
    let name = |ty| machine.types.get(ty).pointee().name();
    match atom {
        Atom::Int(number) => number.to_string(),
        Atom::Unknown => "?".into(),
        Atom::Static(_) | Atom::Text(_) if machine.text(atom).is_some() => {
            format!("{:.40?}", machine.text(atom).unwrap_or_default())
        }
        Atom::Static(address) => format!("{address:#x}"),
        Atom::Heap(id, offset) => {
            let object = &machine.objects[id];
            let escaped = if object.escaped.is_empty() { "" } else { " escaped" };
            let role =
                if object.role == Role::Struct { String::new() } else { format!("{:?} ", object.role) };
            format!("&{role}{}@{}+{offset}{escaped}", object.ty.map_or("", name), id.0)
        }
        Atom::Code(function) => machine.executable.function(function).name().into(),
        Atom::Type(ty) => format!("type {}", name(ty)),
        Atom::Function(_) => "some function".into(),
        Atom::Itab { interface, concrete } => {
            format!("{} as {}", concrete.map_or("?", name), name(interface))
        }
        Atom::Method { interface, concrete, index } => {
            let method =
                machine.types.get(interface).interface_method(index.into()).map_or("?", |method| method.name);
            format!("{}.{method} of {}", name(interface), concrete.map_or("?", name))
        }
        Atom::Setting(view) => machine.view(view).setting.to_string(),
        Atom::Measure { view, measure, .. } => format!("{measure:?} of {}", machine.view(view).setting),
        other => format!("{other:?}"),
    }
}

/// `main.go:12`
pub fn short(place: &crate::analysis::program::Place) -> String {
    format!("{}:{}", place.file_name(), place.line)
}
