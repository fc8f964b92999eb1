//! The calls of the Java Operator SDK, releases 4 and 5, that lead to requests.

use super::super::files::{Type, simple_name};
use super::super::flow::{
    Fact, Finding, Handle, Invocation, Machine, Namespace, Reach, Selection, Token, Value,
};
use super::{builders, declarations, fabric8, requests};
use crate::analysis::program::{Doubt, Entry, Operation, Why, words_of_name};

/// The classes whose methods write what they are given, and say how in their names.
const WRITERS: [&str; 5] = [
    "UpdateControl",
    "ErrorStatusUpdateControl",
    "PrimaryUpdateAndCacheUtils",
    "ResourceOperations",
    "ReconcileUtils",
];

pub fn call(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let (owner, name) = (machine.classes.name(invocation.declared_by), &*invocation.call.name);
    let (class, given) = (simple_name(&owner), machine.values.join(invocation.arguments));
    match name {
        _ if WRITERS.contains(&class) => write(machine, invocation, class),
        _ if class.starts_with("Informer") && class.contains("Configuration") => {
            return informer(machine, invocation);
        }
        "<init>"
            if class == "InformerEventSource" && is_class(machine, invocation.call.parameters.first()) =>
        {
            for kind in machine.kinds_in(invocation.arguments[0]) {
                requests::ask(
                    machine,
                    Operation::Inform,
                    &Handle::new(kind, Namespace::Computed, Selection::Collection),
                    None,
                );
            }
        }
        "<init>" if class == "GroupVersionKind" || class == "GroupVersionKindPlural" => {
            return Some(group_version_kind(machine, invocation.arguments));
        }
        "<init>" | "aLeaderElectionConfiguration" if class.starts_with("LeaderElectionConfiguration") => {
            // It renews by a patch, and refuses to start unless it may also update.
            let renewals = &[Operation::Patch, Operation::Update];
            let (name, namespace) = (invocation.argument(0), invocation.argument(1));
            machine.report(Finding::Election { lock: "leases", renewals, name, namespace });
        }
        "register" if class == "Operator" => {
            for token in machine.values.tokens(invocation.argument(0)) {
                if let Token::Foreign(class) = token {
                    machine.instances(class);
                }
            }
        }
        "settingNamespace" | "settingNamespaces" | "addingNamespaces" | "changeNamespaces" => {
            let namespaces = machine.flatten(given);
            machine.report(Finding::Watches(namespaces));
        }
        "watchingOnlyCurrentNamespace" | "watchingAllNamespaces" => {
            let namespace = if name.contains("All") {
                Token::Text(declarations::ALL_NAMESPACES.into())
            } else {
                Token::OwnNamespace
            };
            let namespace = machine.values.one(namespace);
            machine.report(Finding::Watches(namespace));
        }
        "withReconcilePrecondition" | "withActivationCondition" | "toDependOn" => {
            machine.report(Finding::Fact(Fact::HasPrecondition))
        }
        "withSSABasedCreateUpdateMatchForDependentResources" | "withUseSSA" | "withDefaultNonSSAResource" => {
            machine.report(Finding::Fact(Fact::ChoosesApply));
        }
        "delete"
            if machine.classes.is_a(invocation.call.owner, "/DependentResource") || class == "Deleter" =>
        {
            for token in machine.values.tokens(invocation.receiver) {
                let Token::Object { class, kinds } = token else { continue };
                for kind in declarations::dependent_kinds(machine, class, kinds) {
                    requests::ask(machine, Operation::Delete, &Handle::item(kind, ""), None);
                }
            }
        }
        _ => {}
    }
    None
}

fn is_class(machine: &mut Machine, declared: Option<&Type>) -> bool {
    declared == Some(&Type::Class(machine.classes.id("java/lang/Class")))
}

/// `patchStatus`, `updateResourceAndPatchStatus`, `serverSideApplyPrimary`, `addFinalizer` and their like.
fn write(machine: &mut Machine, invocation: &Invocation, class: &str) {
    let is_control = class.ends_with("Control");
    let words = words_of_name(&invocation.call.name);
    let has = |word: &str| words.iter().any(|it| it == word);
    if ["is", "get", "no", "compare", "validate", "reschedule", "with", "default"]
        .iter()
        .any(|word| words.first().is_some_and(|it| it == word))
    {
        return;
    }
    let mut operations = Vec::new();
    for word in &words {
        operations.extend(match word.as_str() {
            "apply" if has("primary") || has("status") => Some(Operation::Patch),
            "apply" => Some(Operation::Apply),
            "patch" | "finalizer" => Some(Operation::Patch),
            "update" => Some(Operation::Update),
            "create" => Some(Operation::Create),
            _ => None,
        });
    }
    let (Some(&first), Some(&last)) = (operations.first(), operations.last()) else {
        if !is_control {
            machine.report(Finding::Loss(Why::UnknownMethod(format!("{class}.{}", invocation.call.name))));
        }
        return;
    };
    // The object comes first, or else it is the one that the context is about.
    let objects = invocation.arguments.iter().chain([&invocation.receiver]);
    let mut kinds =
        objects.map(|it| machine.kinds_in(*it)).find(|kinds| !kinds.is_empty()).unwrap_or(vec![None]);
    if kinds.contains(&None)
        && (is_control || class.starts_with("Primary") || has("primary") || has("finalizer"))
    {
        kinds.retain(Option::is_some);
        kinds.extend(declarations::reconciled_kinds(machine));
    }
    for kind in kinds {
        if !has("status") || is_control && has("resource") {
            requests::ask(machine, first, &Handle::item(kind, ""), None);
        }
        if has("status") {
            requests::ask(machine, last, &Handle::item(kind, "status"), None);
        }
        if has("finalizer") {
            requests::ask(machine, Operation::Get, &Handle::item(kind, ""), Some(Doubt::Sometimes));
        }
    }
}

/// The builder of an informer's configuration is followed as a chain. Its informer starts where its controller
/// watches, unless it is told otherwise.
fn informer(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let (name, given) = (&*invocation.call.name, invocation.argument(0));
    let mut handles = fabric8::handles(machine, invocation.receiver);
    let namespaces = match name {
        "from" | "builder" => {
            let selection = if name == "from" { Selection::Collection } else { Selection::Item };
            let kinds = machine.kinds_in(given);
            let kinds = if kinds.is_empty() { vec![None] } else { kinds };
            handles = kinds
                .into_iter()
                .map(|kind| Handle::new(kind, Namespace::Computed, selection.clone()))
                .collect();
            Vec::new()
        }
        "withNamespaces" => fabric8::namespaces(machine, given),
        "withWatchAllNamespaces" => vec![Namespace::All],
        "withWatchCurrentNamespace" => vec![Namespace::Own],
        _ if name.starts_with("with") || name.starts_with("follow") || name == "build" => Vec::new(),
        _ => return None,
    };
    if !namespaces.is_empty() {
        let moved = |handle: Handle| {
            namespaces.iter().map(move |it| Handle { namespace: it.clone(), ..handle.clone() })
        };
        handles = handles.into_iter().flat_map(moved).collect();
    }
    if name == "build" || !namespaces.is_empty() && machine.is_result_dropped() {
        // What starts with `builder` only configures the informer of a dependent resource, which may move it.
        for handle in handles
            .iter()
            .filter(|it| it.selection == Selection::Collection || it.namespace != Namespace::Computed)
        {
            requests::ask(machine, Operation::Inform, handle, None);
        }
    }
    let anything = machine.anything();
    machine.call_back(given, anything, &Reach::Callback(Entry::Other));
    Some(machine.values.of(handles.into_iter().map(Token::Handle)))
}

/// It stands for an object of the kind that it names.
fn group_version_kind(machine: &mut Machine, arguments: &[Value]) -> Value {
    let kinds = match *arguments {
        [group, _, kind, ..] => {
            let version =
                machine.values.constant(group).map(|group| Token::Text(format!("{group}/v").into()));
            let version = machine.values.of(version);
            builders::generic_kinds(machine, &[version, kind])
        }
        [_, _] => builders::generic_kinds(machine, arguments),
        _ => vec![None],
    };
    machine.models(kinds)
}
