//! The environment, and the functions of the standard library that programs put their settings through.

use super::prelude::*;
use crate::analysis::program::{LetterCase, Measure, Test, View};

const TWO: &str = "text:string other:string";

pub const MODEL: Model = Model {
    functions: &[
        Function::new("os", "Getenv LookupEnv", "name:string", Replace(variable)),
        Function::new("syscall", "Getenv", "name:string", Replace(variable)),
        Function::new("os", "ReadFile", "path:string", Replace(read_file)),
        Function::new("io/ioutil", "ReadFile", "path:string", Replace(read_file)),
        Function::new("strings", "TrimSpace", "text:string", Replace(unchanged)),
        Function::new("bytes", "TrimSpace", "text:string", Replace(unchanged)),
        Function::new("strings", "Trim TrimRight TrimSuffix", TWO, Replace(trim)),
        Function::new("strings", "ToLower ToUpper", "text:string", Replace(change_case)),
        Function::new("strings", "EqualFold Contains HasPrefix Index", TWO, Replace(test)),
        Function::new("internal/stringslite", "Index", TWO, Replace(test)),
        Function::new("strings", "Split genSplit", TWO, Replace(split)),
        Function::new("*strconv", "ParseBool", "text:string", Replace(parse_bool)),
        Function::new("*strconv", "Atoi ParseInt", "text:string", Replace(parse_number)),
        Function::new("fmt", "Sprintf", "format:string values:slice", Replace(format)),
        Function::new("slices", "Contains Index", "list:slice item:string", Replace(contains)),
    ],
    conclude: |summary| {
        let names = summary.notes::<ReadsVariable>().into_iter().map(|(_, note)| note.0);
        summary.program.variables.extend(names);
    },
    ..Model::NONE
};

#[derive(Clone, PartialEq)]
pub struct ReadsVariable(pub String);

fn variable(machine: &mut Machine, call: &Call) -> Option<Words> {
    let name = machine.only_text(call.word("name"))?;
    machine.note(ReadsVariable(name.clone()));
    let [text, length] = machine.setting_string(View::whole(Setting::Variable(name)));
    let is_set = machine.test_string(text, &Test::IsSet);
    Some(Words::of(&[text, length, machine.truth(is_set)]))
}

/// In a Pod the file is there, so the error is nil.
fn read_file(machine: &mut Machine, call: &Call) -> Option<Words> {
    machine.only_text(call.word("path")).filter(|path| path.ends_with("serviceaccount/namespace"))?;
    let namespace = machine.values.one(Atom::Label(packages::OWN_NAMESPACE));
    Some(Words::of(&[namespace, Value::UNKNOWN, Value::UNKNOWN, Value::ZERO, Value::ZERO]))
}

fn has_setting(machine: &Machine, text: Value) -> bool {
    machine.values.any(text, |atom| matches!(atom, Atom::Setting(_)))
}

/// A value with white space around it is unknown to begin with.
fn unchanged(_: &mut Machine, call: &Call) -> Option<Words> {
    Some(Words::of(&call.argument("text").words))
}

fn trim(machine: &mut Machine, call: &Call) -> Option<Words> {
    machine.only_text(call.word("other")).filter(|cut| cut.trim().is_empty())?;
    unchanged(machine, call)
}

fn change_case(machine: &mut Machine, call: &Call) -> Option<Words> {
    let case = if call.symbol.name == "ToLower" { LetterCase::Lower } else { LetterCase::Upper };
    let text = machine.flat_map(call.word("text"), |machine, atom| match (atom, machine.text(atom)) {
        (Atom::Setting(view), _) => machine.setting_string(View { case, ..machine.view(view).clone() })[0],
        (_, Some(text)) => machine.constant(&if case == LetterCase::Lower {
            text.to_lowercase()
        } else {
            text.to_uppercase()
        }),
        _ if atom.is_filler() => machine.values.one(atom),
        _ => Value::UNKNOWN,
    });
    Some(Words::of(&[text, call.second_word("text")]))
}

fn test(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (mut text, mut other) = (call.word("text"), call.word("other"));
    if call.symbol.name == "EqualFold" && has_setting(machine, other) {
        (text, other) = (other, text);
    }
    let other = machine.only_text(other).filter(|_| has_setting(machine, text))?;
    let test = match call.symbol.name {
        "EqualFold" => Test::EqualsInAnyCase(other),
        "HasPrefix" => Test::StartsWith(other),
        _ => Test::Contains(other),
    };
    let outcome = machine.test_string(text, &test);
    Some(found_or_not(machine, call, [outcome.yes, outcome.no]))
}

/// `Contains` is inlined as a test of `Index`.
fn found_or_not(machine: &mut Machine, call: &Call, guards: [Guard; 2]) -> Words {
    let results = match call.symbol.name {
        "Index" => [Atom::NonNegative, Atom::Int(-1)].map(|atom| machine.values.one(atom)),
        _ => [Value::ONE, Value::ZERO],
    };
    Words::of(&[machine.values.either(guards, results)])
}

fn contains(machine: &mut Machine, call: &Call) -> Option<Words> {
    let wanted = machine.only_text(call.word("item"))?;
    let [item] = machine.elements(call.word("list"), 16)[..] else { return None };
    let item = machine.stored(item, 0, 8);
    let Atom::Setting(view) =
        machine.values.single(item).filter(|_| machine.values.cases(item)[0].guard == Guard::ALWAYS)?
    else {
        return None;
    };
    let has = machine.ask(view, Test::Equals(wanted));
    let has = machine.values.guards.for_some_item(has);
    let lacks = machine.values.guards.not(has);
    Some(found_or_not(machine, call, [has, lacks]))
}

fn split(machine: &mut Machine, call: &Call) -> Option<Words> {
    machine
        .only_text(call.word("other"))
        .filter(|separator| separator == "," && has_setting(machine, call.word("text")))?;
    // Splitting an empty string gives one item, so the count says nothing.
    let items = machine.flat_map(call.word("text"), |machine, atom| match atom {
        Atom::Setting(view) if !machine.view(view).is_item => {
            machine.setting_list(machine.view(view).clone())[0]
        }
        _ if atom.is_zero() || atom.is_filler() => Value::UNSET,
        _ => Value::UNKNOWN,
    });
    Some(Words::of(&[items]))
}

fn parse_bool(machine: &mut Machine, call: &Call) -> Option<Words> {
    has_setting(machine, call.word("text")).then_some(())?;
    let outcome = machine.test_string(call.word("text"), &Test::IsTrue);
    Some(Words::of(&[machine.truth(outcome)]))
}

fn parse_number(machine: &mut Machine, call: &Call) -> Option<Words> {
    let Atom::Setting(view) = machine.values.single(call.word("text"))? else { return None };
    Some(Words::of(&[machine.measure(view, Measure::Number)]))
}

/// Only a format whose every verb is `%s` or `%v`, with strings for them.
fn format(machine: &mut Machine, call: &Call) -> Option<Words> {
    let format =
        machine.only_text(call.word("format")).filter(|format| format.len() < 100)?.replace("%v", "%s");
    let mut parts = Vec::new();
    for (index, piece) in format.split("%s").enumerate() {
        if index > 0 {
            let [ty, boxed] =
                [0, 8].map(|word| machine.load(call.word("values"), 16 * (index as u64 - 1) + word));
            machine
                .concrete_types(ty)
                .first()
                .filter(|(ty, _)| ty.kind() == Kind::String && ty.method("String").is_none())?;
            parts.push(machine.load(boxed, 0));
        }
        parts.push(machine.constant(Some(piece).filter(|piece| !piece.contains('%'))?));
    }
    parts.retain(|part| *part != Value::ZERO);
    Some(Words::of(&[machine.concatenate(&parts)]))
}
