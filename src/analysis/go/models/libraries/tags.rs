//! Parsers that fill a struct by its fields' tags, which the binary keeps: kong, envconfig and caarlos0/env.

use super::cobra::is_any_named;
use super::flags::{Declared, bind, bind_flag, kind_of, words_of};
use super::prelude::*;
use super::strings::ReadsVariable;
use crate::analysis::go::executable::Field;
use crate::analysis::program::{FlagKind, Test, View, is_true, words_of_name};

const MAX_DEPTH: usize = 6;

pub const MODEL: Model = Model {
    functions: &[
        Function::new("github.com/alecthomas/kong", "Parse New Must", "target:interface", Observe(kong)),
        Function::new(
            "github.com/kelseyhightower/envconfig",
            "Process MustProcess",
            "prefix:string target:interface",
            Observe(envconfig),
        ),
        Function::new("github.com/caarlos0/env*", "Parse", "target:interface", Observe(caarlos)),
    ],
    ..Model::NONE
};

/// The struct that a parser is given, with its type.
fn target<'a>(machine: &Machine<'a>, call: &Call) -> Option<(Value, Type<'a>)> {
    let [(ty, _)] = machine.concrete_types(call.word("target"))[..] else { return None };
    Some((call.second_word("target"), ty.pointee()))
}

fn exported<'a>(machine: &mut Machine<'a>, pointer: Value, ty: Type<'a>) -> Vec<(Field<'a>, Value)> {
    let fields = ty.fields().filter(|field| field.is_exported);
    fields.map(|field| (field, machine.add(pointer, field.offset as i64))).collect()
}

fn kong(machine: &mut Machine, call: &Call) {
    if let Some((pointer, ty)) = target(machine, call) {
        read_grammar(machine, pointer, ty, ("", Guard::ALWAYS), MAX_DEPTH);
    }
}

/// kong takes `name:"x"` and `kong:"name='x'"` alike.
fn kong_tag<'a>(field: Field<'a>, key: &str) -> Option<&'a str> {
    let Some(all) = field.tag("kong") else { return field.tag(key) };
    let value = all
        .split(',')
        .find_map(|part| part.strip_prefix(key).filter(|rest| rest.is_empty() || rest.starts_with('=')))?;
    Some(value.trim_matches(['=', '\'']))
}

fn read_grammar<'a>(
    machine: &mut Machine<'a>,
    pointer: Value,
    ty: Type<'a>,
    (prefix, chosen): (&str, Guard),
    depth: usize,
) {
    // kong calls a command's `Run` by reflection.
    machine.call_method_back(ty, "Run", pointer, chosen);
    for (field, variable) in exported(machine, pointer, ty) {
        let tag = |key| kong_tag(field, key);
        let name = tag("name").map_or(words_of_name(field.name).join("-"), String::from);
        if field.ty.kind() == Kind::Struct && depth > 0 {
            let mut chosen = chosen;
            if tag("cmd").is_some() && tag("default").is_none() {
                let aliases =
                    tag("aliases").into_iter().flat_map(|aliases| aliases.split(',')).map(String::from);
                let named = is_any_named(machine, aliases.chain([name]).collect());
                chosen = machine.values.guards.and(chosen, named);
            }
            read_grammar(
                machine,
                variable,
                field.ty,
                (&format!("{prefix}{}", tag("prefix").unwrap_or_default()), chosen),
                depth - 1,
            );
        } else if tag("arg").is_none() && field.tag("kong") != Some("-") {
            let mut flag = Declared::new(format!("{prefix}{name}"), kind_of(field.ty));
            flag.aliases.extend(tag("short").map(String::from));
            flag.variables
                .extend(tag("env").into_iter().flat_map(|names| names.split(',')).map(String::from));
            let before = bind_flag(machine, variable, &flag);
            flag.default = match tag("default") {
                Some(default) if default.contains("${") => Value::UNKNOWN,
                Some(default) => machine.constant(default),
                None => before,
            };
            machine.note(flag);
        }
    }
}

fn envconfig(machine: &mut Machine, call: &Call) {
    if let (Some((pointer, ty)), Some(prefix)) =
        (target(machine, call), machine.only_text(call.word("prefix")))
    {
        read_envconfig(machine, pointer, ty, &prefix, MAX_DEPTH);
    }
}

fn read_envconfig<'a>(machine: &mut Machine<'a>, pointer: Value, ty: Type<'a>, prefix: &str, depth: usize) {
    for (field, variable) in exported(machine, pointer, ty) {
        let is_split = field.tag("split_words").is_some_and(is_true);
        let own = if is_split { words_of_name(field.name).join("_") } else { field.name.into() };
        let key = field.tag("envconfig").map_or(own, String::from).to_uppercase();
        let name = if prefix.is_empty() { key.clone() } else { format!("{}_{key}", prefix.to_uppercase()) };
        if field.tag("ignored").is_some_and(is_true) {
            continue;
        } else if field.ty.kind() == Kind::Struct && depth > 0 {
            let is_embedded = field.name == field.ty.name();
            read_envconfig(machine, variable, field.ty, if is_embedded { prefix } else { &name }, depth - 1);
        } else {
            // A name in the tag also counts without the prefix.
            let names = [Some(name), field.tag("envconfig").map(|_| key)];
            bind_variables(
                machine,
                variable,
                field,
                names.into_iter().flatten().collect(),
                field.tag("default"),
            );
        }
    }
}

fn caarlos(machine: &mut Machine, call: &Call) {
    let Some((pointer, ty)) = target(machine, call) else { return };
    for (field, variable) in exported(machine, pointer, ty) {
        if let Some(name) = field.tag("env").and_then(|tag| tag.split(',').next()) {
            bind_variables(machine, variable, field, vec![name.into()], field.tag("envDefault"));
        }
    }
}

/// A field takes the first of some variables that is set, and otherwise its default, or keeps what it has.
fn bind_variables(
    machine: &mut Machine,
    variable: Value,
    field: Field,
    mut names: Vec<String>,
    default: Option<&str>,
) {
    let kind = kind_of(field.ty);
    if !matches!(kind, FlagKind::Bool | FlagKind::Text | FlagKind::List) {
        return;
    }
    names.dedup();
    let (mut words, mut is_unset) = (vec![Value::NOTHING; 3], Guard::ALWAYS);
    let mut add = |machine: &mut Machine, more: Vec<Value>, guard: Guard| {
        words.truncate(more.len());
        for (word, more) in words.iter_mut().zip(more) {
            *word = machine.values.either([Guard::ALWAYS, guard], [*word, more]);
        }
    };
    for name in names {
        machine.note(ReadsVariable(name.clone()));
        let view = machine.view_id(View::whole(Setting::Variable(name.clone())));
        let is_set = machine.ask(view, Test::IsSet);
        let (more, guard) =
            (words_of(machine, kind, Setting::Variable(name)), machine.values.guards.and(is_unset, is_set));
        add(machine, more, guard);
        is_unset = machine.values.guards.unless(is_unset, is_set);
    }
    match (default, kind) {
        (Some(default), FlagKind::Bool) => {
            add(machine, vec![if is_true(default) { Value::ONE } else { Value::ZERO }], is_unset)
        }
        (Some(default), FlagKind::Text) => {
            let string = machine.constant_string(default).into();
            add(machine, string, is_unset);
        }
        (Some(_), _) => add(machine, vec![Value::UNKNOWN; 3], is_unset),
        (None, _) => {}
    }
    bind(machine, variable, kind, &words);
}
