//! cert-controller's rotator, which many operators use for their webhooks' certificates.
//!
//! Its code is followed like the operator's own. But it picks each kind from a table by a number,
//! and the data flow keeps no numbers, so this model says which kinds of the table are in use.

use super::facts::{Models, field};
use crate::gobinary::flow::{Atom, Machine, Value};
use crate::gobinary::program::{Call, Doubt};

pub const ROTATOR: &str = "github.com/open-policy-agent/cert-controller/pkg/rotator";

/// By their `WebhookType`.
const KINDS: [&str; 5] = [
    "ValidatingWebhookConfiguration",
    "MutatingWebhookConfiguration",
    "CustomResourceDefinition",
    "APIService",
    "Provider",
];

/// The `WebhookType`s that some rotators are given, but for 0, which leaves no trace in the code.
pub fn webhook_types(models: &Models, machine: &mut Machine, rotators: Value) -> Option<Vec<usize>> {
    let offset = models.index.get(ROTATOR, "WebhookInfo")?.field("Type")?.offset;
    let webhooks = field(machine, rotators, models.index.get(ROTATOR, "CertRotator"), "Webhooks");
    let mut types = Vec::new();
    for slice in machine.values.atoms(webhooks).iter() {
        let Atom::Heap(..) = slice else { return None };
        let stored = machine.stored_at(machine.offset(*slice, offset as i64)?).unwrap_or(Value::NOTHING);
        if stored.is_open() {
            return None;
        }
        for atom in machine.values.atoms(stored).iter() {
            let Atom::Int(number) = atom else { return None };
            types.push(*number as usize);
        }
    }
    (!webhooks.is_empty()).then_some(types)
}

/// Drops the rotator's calls for kinds that it is not given, and removes the doubt from the others.
pub fn keep_webhooks_of(types: &[usize], calls: &mut Vec<Call>) {
    calls.retain_mut(|call| {
        let kind = call
            .target
            .as_ref()
            .and_then(|target| KINDS.iter().position(|kind| *kind == target.name.as_str()));
        match kind {
            _ if !call.place.file.ends_with("/pkg/rotator/rotator.go") => true,
            Some(kind) if types.contains(&kind) || kind == 0 && types.is_empty() => {
                call.doubt = call.doubt.filter(|doubt| *doubt != Doubt::OneOfSeveral);
                true
            }
            Some(0) | None => true,
            Some(_) => false,
        }
    });
}
