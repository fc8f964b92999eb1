//! Owner references that block the deletion of their owner. Where admission enforces them, whoever sets one
//! needs `update` on the owner's finalizers.

use packages::META;

use super::client::Through;
use super::prelude::*;
use crate::analysis::go::models::summary::Reconciles;

const CONTROLLERUTIL: &str = "sigs.k8s.io/controller-runtime/pkg/controller/controllerutil";

pub const MODEL: Model = Model {
    functions: &[
        Function::new(CONTROLLERUTIL, "SetControllerReference", "owner:interface", Replace(own)),
        Function::new(
            CONTROLLERUTIL,
            "SetOwnerReference",
            "owner:interface object:interface scheme:word options:slice",
            Replace(own_by_option),
        ),
        Function::new(META, "NewControllerRef", "owner:interface", Replace(own)),
    ],
    allocated: |machine, ty, pointer| {
        if ty.name().starts_with("OwnerReference")
            && ty.package().starts_with("k8s.io/")
            && machine.policy.is_own(machine.package_at_site())
        {
            machine.note(References(pointer));
        }
    },
    conclude,
    ..Model::NONE
};

/// References that are written out, or an array of them.
#[derive(Clone, PartialEq)]
struct References(Value);

fn own(machine: &mut Machine, call: &Call) -> Option<Words> {
    machine.note(Request::new(Operation::Own, About::Object(call.word("owner"), call.second_word("owner"))));
    Some(Words::default())
}

/// Its only option is `WithBlockOwnerDeletion`.
fn own_by_option(machine: &mut Machine, call: &Call) -> Option<Words> {
    let has_options = machine.index.get(CONTROLLERUTIL, "OwnerReferenceOption").is_some()
        && !call.word("options").is_zero();
    if has_options { own(machine, call) } else { Some(Words::default()) }
}

/// The kinds that the program reconciles, and those of its own that it watches.
fn own_kinds(summary: &mut Summary) -> Vec<About> {
    let mut kinds = Vec::from_iter(summary.notes().into_iter().map(|(_, Reconciles(about))| about));
    let mut requests = summary.notes::<Request>();
    requests.extend(summary.notes::<Through>().into_iter().map(|(at, through)| (at, through.request)));
    for (at, request) in requests.into_iter().filter(|(_, request)| request.operation == Operation::Inform) {
        for (_, candidate) in summary.candidates(at, request.about) {
            kinds.extend(
                candidate.ty.filter(|_| candidate.target.is_some_and(|it| it.is_own)).map(About::Type),
            );
        }
    }
    kinds
}

fn conclude(summary: &mut Summary) {
    let reconciled = own_kinds(summary);
    for (at, References(pointer)) in summary.notes() {
        let Some(ty) = summary.machine.values.atoms(pointer).find_map(|atom| summary.machine.pointee(atom))
        else {
            continue;
        };
        let rows = summary.machine.elements(pointer, ty.size());
        for reference in if rows == [Value::UNKNOWN] { vec![pointer] } else { rows } {
            let machine = &mut *summary.machine;
            let blocks = machine.field(reference, Some(ty), "BlockOwnerDeletion");
            // One that is copied from an object that exists changes nothing.
            let blocks = machine.values.filter(blocks, Atom::is_pointer);
            let blocks = machine.stored(blocks, 0, 1);
            if blocks.is_zero() || blocks == Value::NOTHING {
                continue;
            }
            let mut kind = machine.field(reference, Some(ty), "Kind");
            if ty.field("Kind").is_some_and(|field| field.ty.kind() == Kind::Pointer) {
                kind = machine.stored(kind, 0, 8);
            }
            let is_known = !machine.values.has_unknown(kind);
            // An operator's own objects are what it makes the owners of others.
            let abouts =
                if is_known { vec![About::Kind { group: Value::UNKNOWN, kind }] } else { reconciled.clone() };
            for about in abouts {
                summary.add_request(at, &Request::new(Operation::Own, about));
            }
        }
    }
}
