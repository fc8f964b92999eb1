//! cert-controller's rotator, which many operators use for their webhooks' certificates.
//!
//! It keeps the certificates in a Secret, and writes their authority into each webhook that it is given. Its code
//! picks each kind from a table by a number, which the data flow would not follow.

use super::prelude::*;

const ROTATOR: &str = "github.com/open-policy-agent/cert-controller/pkg/rotator";

/// By their `WebhookType`.
const WEBHOOKS: [About; 5] = [
    About::Known("admissionregistration.k8s.io", "validatingwebhookconfigurations"),
    About::Known("admissionregistration.k8s.io", "mutatingwebhookconfigurations"),
    About::Known("apiextensions.k8s.io", "customresourcedefinitions"),
    About::Known("apiregistration.k8s.io", "apiservices"),
    About::Known("externaldata.gatekeeper.sh", "providers"),
];

pub const MODEL: Model = Model {
    functions: &[Function::new(ROTATOR, "AddRotator", "manager:interface rotator:word", Replace(add))],
    ..Model::NONE
};

fn add(machine: &mut Machine, call: &Call) -> Option<Words> {
    let (rotator, ty, info) = (
        call.word("rotator"),
        machine.index.get(ROTATOR, "CertRotator"),
        machine.index.get(ROTATOR, "WebhookInfo"),
    );
    let [namespace, name, webhooks] =
        ["SecretKey.Namespace", "SecretKey.Name", "Webhooks"].map(|path| machine.field(rotator, ty, path));
    keep_up(machine, About::Known("", "secrets"), namespace, name, None);
    for webhook in machine.elements(webhooks, info?.size()) {
        let [name, kinds] = ["Name", "Type"].map(|field| machine.field(webhook, info, field));
        for case in machine.string_cases(kinds) {
            let site = machine.site;
            machine.site.guard = machine.values.guards.and(site.guard, case.guard);
            match case.atom {
                Atom::Unset => keep_up(machine, WEBHOOKS[0], Value::ZERO, name, None),
                Atom::Int(kind @ 0..5) => keep_up(machine, WEBHOOKS[kind as usize], Value::ZERO, name, None),
                _ => WEBHOOKS
                    .into_iter()
                    .for_each(|about| keep_up(machine, about, Value::ZERO, name, Some(Doubt::Sometimes))),
            }
            machine.site = site;
        }
    }
    // It closes a channel that the program waits on.
    machine.escape(&[rotator], Holder::Library);
    Some(Words::default())
}

/// It watches all objects of the kind, and updates the one that it is given.
fn keep_up(machine: &mut Machine, about: About, namespace: Value, name: Value, doubt: Option<Doubt>) {
    for (operation, name) in [(Operation::Inform, Value::ZERO), (Operation::Update, name)] {
        machine.note(Request { name: Some(name), doubt, ..Request::new(operation, about).within(namespace) });
    }
}
