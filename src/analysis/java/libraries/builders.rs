//! The builders whose contents matter: those of a role's rules, of a binding's role, and of a generic resource's type.

use std::rc::Rc;

use super::super::files::{ClassId, Type, simple_name};
use super::super::flow::{Fact, Finding, Invocation, KindId, Machine, Token, Value};
use crate::analysis::program::Name;

pub type Draft = Rc<[(&'static str, Value)]>;

/// Each is set by `withX`, `addToX` or `addAllToX`.
const PROPERTIES: [&str; 9] = [
    "ApiGroups",
    "Resources",
    "ResourceNames",
    "NonResourceURLs",
    "Verbs",
    "Kind",
    "Name",
    "Group",
    "Plural",
];

#[derive(Clone, Copy, PartialEq)]
enum Built {
    Rule,
    RoleRef,
    Type,
}

pub fn property(draft: &Draft, name: &str) -> Option<Value> {
    draft.iter().find(|(key, _)| *key == name).map(|(_, value)| *value)
}

pub fn call(machine: &mut Machine, invocation: &Invocation) -> Option<Value> {
    let (owner, name) = (machine.classes.name(invocation.call.owner), &*invocation.call.name);
    let (class, is_rbac) = (simple_name(&owner), owner.contains("/rbac/"));
    match (class, name, invocation.arguments) {
        (_, "withBlockOwnerDeletion" | "setBlockOwnerDeletion", _)
        | ("OwnerReference", "<init>", [_, ..]) => {
            machine.report(Finding::Fact(Fact::BlocksOwnerDeletion));
        }
        ("Role" | "ClusterRole", "getRules", _) | ("PolicyRule", "<init>", _) if is_rbac => {
            machine.report(Finding::Fact(Fact::CopiesRules))
        }
        ("RoleRef", "<init>", &[_, kind, name]) | (_, "withNewRoleRef", &[_, kind, name]) if is_rbac => {
            machine.report(Finding::RoleRef { kind, name });
        }
        ("RoleRef", "<init>", []) if is_rbac => {
            machine.report(Finding::RoleRef { kind: Value::EMPTY, name: Value::EMPTY })
        }
        (_, "addNewRule" | "withNewRoleRef" | "editOrNewRoleRef", _) if is_rbac => {
            return Some(machine.values.one(Token::Draft([].into())));
        }
        _ => {}
    }
    let built = match class {
        _ if is_rbac && (class == "PolicyRuleBuilder" || class.ends_with("$RulesNested")) => Built::Rule,
        _ if is_rbac && (class == "RoleRefBuilder" || class.ends_with("$RoleRefNested")) => Built::RoleRef,
        "ResourceDefinitionContext$Builder" | "CustomResourceDefinitionContext$Builder" => Built::Type,
        _ => return None,
    };
    let mut drafts = drafts(machine, invocation.receiver);
    drafts.extend(drafts.is_empty().then(|| [].into()));
    if ["build", "and", "endRule", "endRoleRef"].contains(&name) && built != Built::Type {
        for draft in drafts {
            let [kind, name] = ["Kind", "Name"].map(|name| property(&draft, name).unwrap_or_default());
            machine.report(if built == Built::Rule {
                Finding::Rule(draft)
            } else {
                Finding::RoleRef { kind, name }
            });
        }
        return Some(machine.foreign(invocation.call.result));
    }
    let given = machine.values.join(invocation.arguments);
    let (given, any) = (machine.flatten(given), machine.foreign(Type::Class(ClassId::STRING)));
    let texts = machine.narrow(given, Type::Class(ClassId::STRING));
    let set = ["with", "addTo", "addAllTo"].iter().find_map(|start| name.strip_prefix(start));
    let mut next = Vec::new();
    for draft in drafts {
        let mut draft = draft.to_vec();
        for key in PROPERTIES {
            // A builder that starts as a copy has properties that are not known.
            let is_copied = name == "<init>" && !invocation.arguments.is_empty();
            if set == Some(key) || is_copied {
                let earlier = draft.extract_if(.., |(it, _)| *it == key).next().unwrap_or_default().1;
                draft.push((key, machine.values.union(earlier, if texts.is_empty() { any } else { texts })));
            }
        }
        draft.sort();
        next.push(Token::Draft(draft.into()));
    }
    // A builder is changed in place too. If its result is dropped, what it was told would be lost.
    if set.is_some() && built == Built::Rule && machine.is_result_dropped() {
        machine.report(Finding::Fact(Fact::CopiesRules));
    }
    Some(machine.values.of(next))
}

fn drafts(machine: &Machine, value: Value) -> Vec<Draft> {
    machine
        .values
        .iter(value)
        .filter_map(|it| if let Token::Draft(draft) = it { Some(draft.clone()) } else { None })
        .collect()
}

/// The kinds that an `apiVersion` and a `kind` name, or a `ResourceDefinitionContext`. `None` is any kind.
pub fn generic_kinds(machine: &mut Machine, arguments: &[Value]) -> Vec<Option<KindId>> {
    let mut kinds = Vec::new();
    if let &[version, kind] = arguments {
        let group = machine
            .values
            .constant(version)
            .map(|it| it.rsplit_once('/').map_or("", |(group, _)| group).to_owned());
        for name in machine.values.constants(kind).unwrap_or_default() {
            kinds.push(Some(machine.kind_named(Name::Kind(name.to_string(), None), group.clone(), None)));
        }
    } else if let &[context] = arguments {
        kinds.extend(
            machine.values.iter(context).any(|token| matches!(token, Token::Foreign(_))).then_some(None),
        );
        for draft in drafts(machine, context) {
            let [group, kind, plural] = ["Group", "Kind", "Plural"]
                .map(|it| Some(machine.values.constant(property(&draft, it)?)?.to_string()));
            let name = plural.map(Name::Resource).or(kind.map(|kind| Name::Kind(kind, None)));
            kinds.push(name.map(|name| machine.kind_named(name, group, None)));
        }
    }
    if kinds.is_empty() { vec![None] } else { kinds }
}
