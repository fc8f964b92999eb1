//! The watches of controller-runtime's controllers: those of a builder, and sources that are made by hand.

use super::cache::MANAGER_CACHE;
use super::client::{is_object_interface, note_request};
use super::prelude::*;
use crate::analysis::go::flow::Tracking;
use crate::analysis::go::models::summary::Reconciles;

const BUILDER: &str = "sigs.k8s.io/controller-runtime/pkg/builder";
const SOURCE: &str = "sigs.k8s.io/controller-runtime/pkg/source";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(
            BUILDER,
            "Builder.For TypedBuilder.For *.Owns *.Watches *.WatchesMetadata",
            "object:interface",
            Amend(watch),
        ),
        Function::new(SOURCE, "Kind TypedKind", "cache:interface object:interface", Observe(source)),
    ],
    allocated: |machine, ty, pointer| {
        if ty.name() == "Kind" && ty.package().starts_with(packages::CONTROLLER_RUNTIME) {
            machine.note(Source(pointer));
        }
    },
    inlined: Some((
        Pattern(BUILDER, "Builder.For TypedBuilder.For *.Owns *.Watches *.WatchesMetadata"),
        stored,
    )),
    settled,
    ..Model::NONE
};

/// A `source.Kind` that is a literal, or that inlined code makes.
#[derive(Clone, PartialEq)]
struct Source(Value);

/// One word of the object that an inlined method of the builder stores. The other is in a note of its own.
#[derive(Clone, PartialEq)]
struct Stored {
    word: Value,
    is_reconciled: bool,
}

fn inform(machine: &mut Machine, about: About, is_reconciled: bool) {
    let cache = machine.only_handle(MANAGER_CACHE, None);
    note_request(machine, cache, Request::new(Operation::Inform, about));
    if is_reconciled {
        machine.note(Reconciles(about));
    }
}

fn watch(machine: &mut Machine, call: &Call, results: &mut Words) {
    // Before v0.15, `Watches` took a source, which is noted where it is made.
    let is_foreign = super::servers::is_other(machine, call.receiver);
    let is_source = |atom| matches!(atom, Atom::Itab { interface, .. } if machine.types.get(interface).name() == "Source");
    if !machine.values.any(call.word("object"), is_source) && !is_foreign {
        inform(
            machine,
            About::Object(call.word("object"), call.second_word("object")),
            call.symbol.name == "For",
        );
    }
    *results = Words::of(&[call.receiver]);
}

fn source(machine: &mut Machine, call: &Call) {
    // In generic code the object is a pointer, unless its type is an interface.
    let (first, second) = (call.word("object"), call.second_word("object"));
    let is_interface = machine.values.any(first, |atom| matches!(atom, Atom::Itab { .. }));
    let about =
        if is_interface { About::Object(first, second) } else { About::Object(Value::UNKNOWN, first) };
    note_request(machine, call.second_word("cache"), Request::new(Operation::Inform, about));
}

fn stored(machine: &mut Machine, function: &str, word: Value) {
    let is_object = |machine: &mut Machine, atom| match atom {
        Atom::Itab { interface, .. } => is_object_interface(machine.types.get(interface)),
        _ => machine
            .pointee(atom)
            .is_some_and(|ty| matches!(machine.policy.tracking(ty), Tracking::Kind | Tracking::Identity)),
    };
    if machine.values.atoms(word).any(|atom| is_object(machine, atom)) {
        machine.note(Stored { word, is_reconciled: function == "For" });
    }
}

/// Puts the two words of each stored object together.
fn settled(machine: &mut Machine) {
    let notes = machine.notes::<Stored>();
    for of_one in notes.chunk_by(|one, other| one.0 == other.0) {
        let all =
            of_one.iter().fold(Value::NOTHING, |all, (_, stored)| machine.values.union(all, stored.word));
        let itab = machine.values.filter(all, |atom| matches!(atom, Atom::Itab { .. }));
        let data = machine.values.filter(all, Atom::is_pointer);
        let has_lost_data = data == Value::NOTHING
            && machine.values.any(itab, |it| matches!(it, Atom::Itab { concrete: None, .. }));
        machine.site = of_one[0].0;
        let about = About::Object(
            if itab == Value::NOTHING { Value::UNKNOWN } else { itab },
            if has_lost_data { Value::UNKNOWN } else { data },
        );
        inform(machine, about, of_one[0].1.is_reconciled);
    }
    for (site, Source(source)) in machine.notes() {
        machine.site = site;
        read_source(machine, source);
    }
}

/// Its `Type` is an interface or, in generic code, a pointer.
fn read_source(machine: &mut Machine, source: Value) -> Option<()> {
    let ty = machine.values.atoms(source).find_map(|atom| machine.pointee(atom))?;
    let object = ty.field("Type")?;
    let [first, last] =
        [0, object.ty.size().saturating_sub(8)].map(|word| machine.stored(source, object.offset + word, 8));
    let itab = if object.ty.kind() == Kind::Interface { first } else { Value::UNKNOWN };
    let cache = match ty.field("Cache") {
        Some(cache) => machine.stored(source, cache.offset + 8, 8),
        None => machine.only_handle(MANAGER_CACHE, None),
    };
    note_request(machine, cache, Request::new(Operation::Inform, About::Object(itab, last)));
    Some(())
}
