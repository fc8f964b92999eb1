//! cobra's subcommands. The functions of each run only if the command line names it.

use super::control::run_closures_inline;
use super::prelude::*;

const COBRA: &str = "github.com/spf13/cobra";
/// The functions of a `cobra.Command` that run only for that command, and those that run for all below it too.
const HOOKS: [&str; 6] = ["Run", "RunE", "PreRun", "PreRunE", "PostRun", "PostRunE"];
const PERSISTENT_HOOKS: [&str; 2] = ["PersistentPreRun", "PersistentPreRunE"];
/// Commands are not nested deeper. Past it, the names further up are not asked for.
const MAX_DEPTH: usize = 8;

pub const MODEL: Model = Model {
    functions: &[
        Function::new(COBRA, "Command.AddCommand", "children:slice", Observe(add)),
        Function::new(COBRA, "Command.Execute Command.ExecuteC Command.ExecuteContext", "", Observe(execute)),
    ],
    allocated: |machine, ty, command| {
        if ty.is(COBRA, "Command") {
            machine.note(Link { parent: Value::NOTHING, child: command });
        }
    },
    tracked: &[COBRA],
    settled,
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
struct Link {
    parent: Value,
    child: Value,
}

fn add(machine: &mut Machine, call: &Call) {
    execute(machine, call);
    for element in machine.elements(call.word("children"), 8) {
        let child = machine.stored(element, 0, 8);
        escape(machine, child);
        machine.note(Link { parent: call.receiver, child });
    }
}

fn execute(machine: &mut Machine, call: &Call) {
    escape(machine, call.receiver);
    machine.note(Link { parent: Value::NOTHING, child: call.receiver });
}

/// A command that is a package-level variable has no size but by its type.
fn escape(machine: &mut Machine, command: Value) {
    let pointer = machine.index.get(COBRA, "Command").and_then(Type::pointer);
    let ty = pointer.map_or(Value::NOTHING, |ty| machine.values.one(Atom::Type(ty.id)));
    machine.escape(&[ty, command], Holder::Library);
}

fn settled(machine: &mut Machine) {
    let (mut links, mut commands) = (Vec::new(), Vec::new());
    for (_, Link { parent, child }) in machine.notes() {
        for child in machine.values.atoms(child).filter(|atom| atom.is_pointer()) {
            commands.push(child);
            links.extend(
                machine.values.atoms(parent).filter(|atom| !atom.is_filler()).map(|parent| (parent, child)),
            );
        }
    }
    commands.sort();
    commands.dedup();
    let ty = machine.index.get(COBRA, "Command");
    for command in commands {
        let guard = is_chosen(machine, command, &links);
        let command = machine.values.one(command);
        for hook in HOOKS.into_iter().chain(PERSISTENT_HOOKS) {
            let closure = machine.field(command, ty, hook);
            run_closures_inline(machine, closure);
            if HOOKS.contains(&hook) {
                machine.run_only_if(closure, guard);
            }
        }
    }
}

/// The command line names the command and those above it, and none below it.
fn is_chosen(machine: &mut Machine, command: Atom, links: &[(Atom, Atom)]) -> Guard {
    let mut guard = is_named_with_parents(machine, command, links, MAX_DEPTH);
    for (_, child) in links.iter().filter(|(parent, _)| *parent == command) {
        let named = is_named(machine, *child).unwrap_or(Guard::NEVER);
        guard = machine.values.guards.unless(guard, named);
    }
    guard
}

/// The root has no parent, and its name is the program's.
fn is_named_with_parents(
    machine: &mut Machine,
    command: Atom,
    links: &[(Atom, Atom)],
    depth: usize,
) -> Guard {
    let mut parents =
        Vec::from_iter(links.iter().filter(|(_, child)| *child == command).map(|(parent, _)| *parent));
    parents.sort();
    parents.dedup();
    if parents.is_empty() || depth == 0 {
        return Guard::ALWAYS;
    }
    let above = match parents[..] {
        [parent] => is_named_with_parents(machine, parent, links, depth - 1),
        _ => Guard::ALWAYS,
    };
    let named = is_named(machine, command).unwrap_or(Guard::ALWAYS);
    machine.values.guards.and(above, named)
}

fn is_named(machine: &mut Machine, command: Atom) -> Option<Guard> {
    let (command, ty) = (machine.values.one(command), machine.index.get(COBRA, "Command"));
    let usage = machine.field(command, ty, "Use");
    let mut names = vec![machine.only_text(usage)?.split_whitespace().next()?.to_string()];
    let aliases = machine.field(command, ty, "Aliases");
    for element in machine.elements(aliases, 16) {
        let alias = machine.stored(element, 0, 8);
        names.push(machine.only_text(alias)?);
    }
    Some(is_any_named(machine, names))
}

pub fn is_any_named(machine: &mut Machine, names: Vec<String>) -> Guard {
    let mut any = Guard::NEVER;
    for name in names {
        let named = machine.values.guards.is_on(Setting::Command(name));
        any = machine.values.guards.or(any, named);
    }
    any
}
