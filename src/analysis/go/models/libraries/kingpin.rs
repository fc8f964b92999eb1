//! kingpin's flags and commands.
//!
//! Its builders are small, and the compiler inlines some of them, so they are followed. What they have built is
//! read when the command line is parsed.

use super::cobra::is_any_named;
use super::control::run_closures_inline;
use super::flags::{Declared, bind_flag};
use super::prelude::*;
use crate::analysis::program::FlagKind;

const KINGPIN: &str = "*kingpin*";
const FLAGS: &str = "FlagClause";
const COMMANDS: &str = "CmdClause";
const MAX_DEPTH: usize = 8;

pub const MODEL: Model = Model {
    functions: &[
        Function::new(KINGPIN, "Application.Parse Parse", "", Amend(parse)),
        Function::new(
            KINGPIN,
            "MustParse",
            "command:string",
            Replace(|_, call| Some(Words::of(&call.argument("command").words))),
        ),
        Function::new(KINGPIN, "CmdClause.FullCommand", "", Replace(full_command)),
    ],
    allocated: |machine, ty, pointer| {
        if let Some(key) =
            [FLAGS, COMMANDS].into_iter().find(|name| ty.name() == *name && ty.package().contains("kingpin"))
        {
            // A word holds only so many pointers, so each is a note.
            machine.note(Clause(key, pointer));
        }
    },
    followed: &[Pattern(
        KINGPIN,
        "New Flag Command new* *.Flag *.Command *.addCommand FlagClause.* CmdClause.* parserMixin.* actionMixin.addAction",
    )],
    tracked: &[KINGPIN],
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
struct Clause(&'static str, Value);

/// A program builds its clauses before it parses, so they have all been seen by then.
fn parse(machine: &mut Machine, _: &Call, results: &mut Words) {
    let (mut commands, mut seen) = (Vec::new(), Vec::new());
    for (_, Clause(key, clause)) in machine.notes() {
        if seen.contains(&clause) {
            continue;
        }
        seen.push(clause);
        match key {
            FLAGS => _ = declare(machine, clause),
            _ => commands.push(clause),
        }
    }
    let mut chosen = [Value::UNSET; 2];
    for command in commands {
        let Some((path, guard)) = path_of(machine, command) else { return };
        for (all, word) in chosen.iter_mut().zip(machine.constant_string(&path)) {
            let word = machine.values.restrict(word, guard);
            *all = machine.values.union(*all, word);
        }
        let actions = field(machine, command, "cmdMixin.actionMixin.actions");
        for element in machine.elements(actions, 8) {
            let action = machine.stored(element, 0, 8);
            machine.run_only_if(action, guard);
            run_closures_inline(machine, action);
        }
    }
    *results = Words::of(&chosen);
}

fn field(machine: &mut Machine, clause: Value, path: &str) -> Value {
    let ty = machine.values.atoms(clause).find_map(|atom| machine.pointee(atom));
    machine.field(clause, ty, path)
}

fn declare(machine: &mut Machine, clause: Value) -> Option<()> {
    let ty = machine.pointee(machine.values.single(clause)?);
    let [name, variable, defaults] =
        ["name", "envarMixin.envar", "defaultValues"].map(|path| field(machine, clause, path));
    let [itab, value] = [0, 1].map(|word| machine.field_word(clause, ty, "parserMixin.value", word));
    let [(wrapper, _)] = machine.concrete_types(itab)[..] else { return None };
    let (kind, pointer) = match wrapper.pointee().name() {
        "boolValue" => (FlagKind::Bool, "v"),
        "stringValue" => (FlagKind::Text, "v"),
        "enumValue" => (FlagKind::Text, "value"),
        _ => return None,
    };
    let target = machine.field(value, Some(wrapper.pointee()), pointer);
    let mut flag = Declared::new(machine.only_text(name)?, kind);
    flag.variables.extend(machine.only_text(variable).filter(|name| !name.is_empty()));
    flag.default = bind_flag(machine, target, &flag);
    if let Some(first) = machine.elements(defaults, 16).first() {
        flag.default = machine.stored(*first, 0, 8);
    }
    let shorthand = machine.field(clause, ty, "shorthand");
    if let Some(Atom::Int(letter @ 33..127)) = machine.values.single(shorthand) {
        flag.aliases.push(char::from(letter as u8).into());
    }
    machine.note(flag);
    Some(())
}

/// A command's names from the top, and the settings under which it may be chosen.
fn path_of(machine: &mut Machine, mut command: Value) -> Option<(String, Guard)> {
    let (mut names, mut guard) = (Vec::new(), Guard::ALWAYS);
    while !command.is_zero() {
        let name = field(machine, command, "name");
        let name = machine.only_text(name).filter(|_| names.len() < MAX_DEPTH)?;
        let [is_default, aliases] = ["isDefault", "aliases"].map(|path| field(machine, command, path));
        let named = match is_default.is_zero() && aliases.is_zero() {
            true => is_any_named(machine, vec![name.clone()]),
            false => Guard::ALWAYS,
        };
        guard = machine.values.guards.and(guard, named);
        names.insert(0, name);
        command = field(machine, command, "cmdMixin.cmdGroup");
        command = field(machine, command, "parent");
    }
    Some((names.join(" "), guard))
}

fn full_command(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (path, _) = path_of(machine, call.receiver)?;
    Some(Words::of(&machine.constant_string(&path)))
}
