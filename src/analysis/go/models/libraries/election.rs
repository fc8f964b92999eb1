//! client-go's leader election. Its code gets, creates and updates a lock, which the program makes.

use super::control::run_inline;
use super::prelude::*;
use crate::analysis::program::{Test, Why};

const ELECTION: &str = "k8s.io/client-go/tools/leaderelection";
const RESOURCE_LOCK: &str = "k8s.io/client-go/tools/leaderelection/resourcelock";
/// The locks that a program can write out: each one's type, the field with its metadata, and its name in `New`.
const LITERALS: [(&str, &str, &str); 3] = [
    ("LeaseLock", "LeaseMeta", "leases"),
    ("ConfigMapLock", "ConfigMapMeta", "configmaps"),
    ("EndpointsLock", "EndpointsMeta", "endpoints"),
];

pub const MODEL: Model = Model {
    functions: &[
        // The public functions only call `new`, so the compiler inlines them.
        Function::new(RESOURCE_LOCK, "New* new", "kind:string namespace:string name:string", Replace(new)),
        Function::new(ELECTION, "RunOrDie NewLeaderElector", "", Replace(run)),
    ],
    // A lock's own requests are those of the election that is noted where it is made, so its code is passed over.
    owners: &[(RESOURCE_LOCK, packages::Owner::Standard)],
    tracked: &[RESOURCE_LOCK],
    allocated: |machine, ty, lock| {
        if ty.package() == RESOURCE_LOCK && LITERALS.iter().any(|(name, ..)| *name == ty.name()) {
            machine.note(UsesServer);
            machine.note(Literal(lock));
        }
    },
    conclude,
    ..Model::NONE
};

/// Each is the first word of a string, but for `is_on`.
#[derive(Clone, PartialEq)]
pub struct Lock {
    pub kind: Value,
    /// The kind where that is empty.
    pub default: Value,
    pub namespace: Value,
    pub name: Value,
    pub is_on: Value,
}

#[derive(Clone, PartialEq)]
struct Literal(Value);

#[derive(Clone, PartialEq)]
struct Elects;

fn new(machine: &mut Machine, call: &Call) -> Option<Words> {
    let [kind, namespace, name] = ["kind", "namespace", "name"].map(|name| call.word(name));
    machine.note(UsesServer);
    machine.note(Lock { kind, default: Value::ZERO, namespace, name, is_on: Value::ONE });
    Some(interface(machine, RESOURCE_LOCK, "Interface", Value::UNKNOWN))
}

/// Its configuration holds the callbacks, and the lock, whose client must not make its code be followed.
fn run(machine: &mut Machine, call: &Call) -> Option<Words> {
    run_inline(machine, call);
    machine.note(Elects);
    let has_own_lock = call.words.values().any(|word| {
        let types = machine.concrete_types(word);
        types.iter().any(|(ty, _)| {
            machine.policy.is_own(ty.pointee().package()) && ty.method("RecordEvent").is_some()
        })
    });
    if has_own_lock {
        machine.note(OwnLock);
    }
    machine.escape_arguments(&call.words, usize::MAX, Holder::Library);
    Some(Words::default())
}

/// The lock is of the program's own type, whose methods are followed.
#[derive(Clone, PartialEq)]
struct OwnLock;

fn conclude(summary: &mut Summary) {
    let mut locks = summary.notes::<Lock>();
    for (at, Literal(lock)) in summary.notes() {
        let machine = &mut *summary.machine;
        let ty = machine.values.atoms(lock).find_map(|atom| machine.pointee(atom));
        let Some((_, metadata, kind)) =
            LITERALS.iter().find(|(name, ..)| ty.is_some_and(|ty| ty.name() == *name))
        else {
            continue;
        };
        let [namespace, name] =
            ["Namespace", "Name"].map(|name| machine.field(lock, ty, &format!("{metadata}.{name}")));
        locks.push((
            at,
            Lock { kind: machine.constant(kind), default: Value::ZERO, namespace, name, is_on: Value::ONE },
        ));
    }
    if locks.is_empty() && summary.any_note::<OwnLock>() == Guard::NEVER {
        for (at, Elects) in summary.notes() {
            summary.add(at, Finding::Loss(Why::UnknownLock), None);
        }
    }
    for (at, lock) in locks {
        let is_on = match lock.is_on {
            Value::UNKNOWN => summary.machine.values.guards.hidden("whether leader election is on"),
            is_on => summary.machine.is_set(is_on).yes,
        };
        let at = summary.only_if(at, is_on);
        let machine = &mut *summary.machine;
        let is_empty = machine.test_string(lock.kind, &Test::Equals(String::new()));
        let given = machine.values.filter(lock.kind, |atom| !atom.is_zero());
        let has_default = if lock.default == Value::ZERO || machine.values.has_unknown(given) {
            Guard::NEVER
        } else {
            is_empty.yes
        };
        let is_set = machine
            .values
            .cases(given)
            .iter()
            .any(|case| case.guard == Guard::ALWAYS && !case.atom.is_from_setting());
        let kind = machine
            .values
            .either([is_empty.no, if is_set { Guard::NEVER } else { has_default }], [given, lock.default]);
        let [kind, name, namespace] = [kind, lock.name, lock.namespace].map(|word| summary.text(at, word));
        summary.add(at, Finding::Election { lock: kind, name, namespace }, None);
    }
}
