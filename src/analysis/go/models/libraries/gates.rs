//! Feature gates: component-base's, and maps of booleans that programs keep for the same purpose.

use super::prelude::*;
use crate::analysis::program::Gate;

const FEATUREGATE: &str = "k8s.io/component-base/featuregate";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            "*feature*",
            "Enabled *.Enabled",
            "name:string",
            Replace(|machine, call| enabled(machine, call.word("name"))),
        ),
        Function::new(
            "*",
            "*Gate*.Enabled",
            "name:string",
            Replace(|machine, call| enabled(machine, call.word("name"))),
        ),
        Function::new(
            FEATUREGATE,
            "featureGate.Set",
            "list:string",
            Observe(|machine, call| machine.note(SetFrom(call.word("list")))),
        ),
    ],
    method,
    guess: |machine, slot, shape, words| {
        // Kubernetes keeps its gates in a variable that only its own code sets, so their type is not seen.
        let name = machine
            .only_text(words.word(1))
            .filter(|name| name.starts_with(char::is_uppercase) && shape.registers <= 3)?;
        let interfaces = ["FeatureGate", "MutableFeatureGate", "MutableVersionedFeatureGate"];
        let mut interfaces = interfaces.into_iter().filter_map(|name| machine.index.get(FEATUREGATE, name));
        let found =
            interfaces.find(|it| it.interface_method(slot).is_some_and(|method| method.name == "Enabled"))?;
        machine.entries_of(is_specification).iter().any(|(gate, ..)| *gate == name).then_some((found, None))
    },
    conclude,
    ..Model::NONE
};

/// A string such as `A=true,B=false` switches the gates.
#[derive(Clone, PartialEq)]
struct SetFrom(Value);

fn is_specification(ty: Type) -> bool {
    matches!(ty.name(), "FeatureSpec" | "VersionedSpecs")
}

fn enabled(machine: &mut Machine, name: Value) -> Option<Words> {
    let name = machine.only_text(name).filter(|name| !name.is_empty())?;
    Some(Words::of(&[machine.setting_bool(Setting::Gate(name))]))
}

fn method<'a>(machine: &mut Machine<'a>, call: &Invocation<'a>) -> Option<Words> {
    let first = call.arguments.first().filter(|_| call.interface.name().contains("Gate"))?.word(0);
    if call.method.name == "Set" {
        machine.note(SetFrom(first));
    }
    (call.method.name == "Enabled").then(|| enabled(machine, first))?
}

fn conclude(summary: &mut Summary) {
    let machine = &mut *summary.machine;
    let asked = machine.values.guards.gates();
    for (name, entry, ty) in
        machine.entries_of(|ty| is_specification(ty) || packages::switch_in(ty).is_some())
    {
        if asked.contains(&name)
            && let Some(gate) = read_gate(machine, entry, ty)
        {
            let known = summary.program.gates.entry(name).or_insert(gate.clone());
            known.default |= gate.default;
        }
    }
    for (_, SetFrom(list)) in summary.notes() {
        for atom in summary.machine.values.atoms(list) {
            let setting = match atom {
                Atom::Setting(view) => summary.machine.view(view).setting.clone(),
                _ if atom.is_filler() || atom.is_zero() => continue,
                // The code sets these gates itself, under conditions that are not kept.
                _ if let Some(list) = summary.machine.text(atom) => {
                    let names = Vec::from_iter(list.split(',').filter_map(|pair| pair.split('=').next()));
                    summary.program.gates.retain(|gate, _| !names.contains(&gate.as_str()));
                    continue;
                }
                _ => Setting::Hidden("the list of gates that its code sets".into()),
            };
            summary.program.gate_lists.insert(setting);
        }
    }
}

fn read_gate(machine: &mut Machine, mut entry: Value, mut ty: Type) -> Option<Gate> {
    // A gate has a specification for each release that changed it, and a program's own release has the last.
    if ty.name() == "VersionedSpecs" {
        ty = ty.element()?;
        let releases = machine.stored(entry, 0, 8);
        entry = machine.elements(releases, ty.size()).pop()?;
    }
    // A specification starts with its default.
    let default = machine.stored(entry, packages::switch_in(ty).unwrap_or(0), 1);
    let stage = machine.field(entry, Some(ty), "PreRelease");
    let group = match machine.only_text(stage).as_deref() {
        Some("ALPHA") => Some("AllAlpha".into()),
        Some("BETA") => Some("AllBeta".into()),
        _ => None,
    };
    let is_on = machine.values.any(default, |atom| atom == Atom::Int(1));
    // A loop that fills a map from a table may not have been run round by round.
    let is_mixed = machine.values.has_unknown(default)
        || is_on && machine.values.any(default, |atom| atom == Atom::Int(0));
    (!is_mixed).then_some(Gate { default: is_on, group })
}
