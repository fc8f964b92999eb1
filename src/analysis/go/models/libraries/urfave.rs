//! urfave/cli, versions 1 to 3. An app is a tree of structs, which is read when it is run.

use super::cobra::is_any_named;
use super::control::run_closures_inline;
use super::flags::{Declared, bind_flag, kind_of, words_of};
use super::prelude::*;
use crate::analysis::program::FlagKind;

const CLI: &str = "github.com/urfave/cli*";
const GETTERS: &str = "*.Bool *.BoolT *.String *.StringSlice *.GlobalBool *.GlobalString *.GlobalStringSlice";
const MAX_DEPTH: usize = 8;

pub const MODEL: Model = Model {
    functions: &[
        Function::new(CLI, "App.Run App.RunContext Command.Run Command.run", "", Observe(run)),
        Function::new(CLI, GETTERS, "name:string", Replace(get)),
        // The getters of version 1 are inlined.
        Function::new(
            CLI,
            "lookupBool lookupBoolT lookupString lookupStringSlice",
            "name:string",
            Replace(get),
        ),
        Function::new(CLI, "EnvVars", "names:slice", Replace(variables)),
    ],
    followed: &[Pattern(CLI, "NewApp")],
    tracked: &[CLI],
    ..Model::NONE
};

/// Version 3 keeps the names of variables in a chain of sources, for which a handle stands.
fn variables(machine: &mut Machine, call: &Call) -> Option<Words> {
    let chain = machine.handle("variables");
    machine.attach(chain, "names", call.word("names"));
    Some(Words::of(&[chain]))
}

fn kind_named(name: &str) -> FlagKind {
    match name {
        _ if name.contains("StringSlice") => FlagKind::List,
        _ if name.contains("Bool") => FlagKind::Bool,
        _ if name.ends_with("String") || name == "StringFlag" => FlagKind::Text,
        _ => FlagKind::Other,
    }
}

fn get(machine: &mut Machine, call: &Call) -> Option<Words> {
    let is_getter = matches!(call.symbol.receiver, "" | "Context" | "Command");
    let name = machine.only_text(call.word("name")).filter(|name| is_getter && !name.is_empty())?;
    Some(Words::of(&words_of(machine, kind_named(call.symbol.name), Setting::Flag(name))))
}

fn run(machine: &mut Machine, call: &Call) {
    if let Some(ty) = machine.index.get(call.symbol.package, call.symbol.receiver) {
        read_command(machine, call.receiver, ty, Guard::ALWAYS, MAX_DEPTH);
    }
}

fn strings(machine: &mut Machine, slice: Value) -> Vec<String> {
    let mut strings = Vec::new();
    for element in machine.elements(slice, 16) {
        let string = machine.stored(element, 0, 8);
        strings.extend(machine.only_text(string));
    }
    strings
}

/// The names in a field that has them with commas, and in one that is a list.
fn names(machine: &mut Machine, pointer: Value, ty: Type, [joined, listed]: [&str; 2]) -> Vec<String> {
    let [joined, listed] = [joined, listed].map(|name| machine.field(pointer, Some(ty), name));
    let joined = machine.only_text(joined).unwrap_or_default();
    let names = joined.split(',').map(|name| name.trim().to_string()).chain(strings(machine, listed));
    names.filter(|name| !name.is_empty()).collect()
}

fn read_command<'a>(machine: &mut Machine<'a>, command: Value, ty: Type<'a>, chosen: Guard, depth: usize) {
    let flags = machine.field(command, Some(ty), "Flags");
    for element in machine.elements(flags, 16) {
        let [itab, flag] = [0, 8].map(|offset| machine.stored(element, offset, 8));
        if let [(ty, _)] = machine.concrete_types(itab)[..] {
            read_flag(machine, flag, ty.pointee());
        }
    }
    let mut own = chosen;
    for children in ["Commands", "Subcommands"].into_iter().filter_map(|name| ty.field(name)) {
        let (slice, Some(element)) = (machine.stored(command, children.offset, 8), children.ty.element())
        else {
            continue;
        };
        for mut child in machine.elements(slice, element.size()).into_iter().filter(|_| depth > 0) {
            if element.kind() == Kind::Pointer {
                child = machine.stored(child, 0, 8);
            }
            let mut all = names(machine, child, element.pointee(), ["Name", "Aliases"]);
            all.extend(names(machine, child, element.pointee(), ["ShortName", ""]));
            let is_known = !all.is_empty();
            let named = if is_known { is_any_named(machine, all) } else { Guard::ALWAYS };
            own = machine.values.guards.unless(own, if is_known { named } else { Guard::NEVER });
            let below = machine.values.guards.and(chosen, named);
            read_command(machine, child, element.pointee(), below, depth - 1);
        }
    }
    // In version 1 an action is `any`, and later a function.
    let is_any = ty.field("Action").is_some_and(|action| action.ty.kind() == Kind::Interface);
    let action = machine.field_word(command, Some(ty), "Action", is_any.into());
    let has_default = !machine.field(command, Some(ty), "DefaultCommand").is_zero();
    machine.run_only_if(action, if has_default { Guard::ALWAYS } else { own });
    run_closures_inline(machine, action);
    machine.escape(&[action], Holder::Library);
}

fn read_flag(machine: &mut Machine, flag: Value, ty: Type) {
    let mut aliases = names(machine, flag, ty, ["Name", "Aliases"]);
    if aliases.is_empty() {
        return;
    }
    // Version 3 has one generic struct for all flags.
    let value = ty.field("Value").filter(|_| ty.name() == "FlagBase");
    let kind = value.map_or(kind_named(ty.name()), |value| kind_of(value.ty));
    let mut declared = Declared::new(aliases.remove(0), kind);
    let chain = machine.field(flag, Some(ty), "Sources.Chain");
    let in_chain = machine.attached(chain, "names");
    declared.variables =
        [names(machine, flag, ty, ["EnvVar", "EnvVars"]), strings(machine, in_chain)].concat();
    declared.aliases = aliases;
    declared.default =
        if ty.name() == "BoolTFlag" { Value::ONE } else { machine.field(flag, Some(ty), "Value") };
    // The list of versions 1 and 2 is a type of the library's own.
    if kind != FlagKind::List || value.is_some() {
        let destination = machine.field(flag, Some(ty), "Destination");
        bind_flag(machine, destination, &declared);
    } else if !declared.default.is_zero() {
        declared.default = Value::UNKNOWN;
    }
    machine.note(declared);
}
