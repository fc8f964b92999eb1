//! Writes that the API server authorizes twice. Whoever writes a role or a binding must hold what that grants, and
//! whoever approves or signs a certificate needs a right on its signer.

use super::client::Through;
use super::prelude::*;
use crate::analysis::go::models::targets::Candidate;
use crate::analysis::program::{Granted, Rule, Target};

const RBAC: &str = "rbac.authorization.k8s.io";
const CERTIFICATES: &str = "certificates.k8s.io";

pub const MODEL: Model = Model { conclude, ..Model::NONE };

/// What one write grants, where the object was fetched and the program sets no part of that.
struct Unchanged {
    at: At,
    namespace: Option<Text>,
    is_binding: bool,
    doubt: Option<Doubt>,
}

fn conclude(summary: &mut Summary) {
    let mut requests = summary.notes::<Request>();
    requests.extend(summary.notes::<Through>().into_iter().map(|(at, through)| (at, through.request)));
    requests.extend(summary.built_by_hand.iter().copied());
    let (mut unchanged, mut written) = (Vec::new(), Vec::new());
    for (at, request) in requests.into_iter().filter(|(_, request)| request.operation.is_write()) {
        for (at, candidate) in summary.candidates(at, request.about) {
            let Some(target) = &candidate.target else { continue };
            let is_in = |group: &str| target.groups.is_empty() || target.groups.iter().any(|it| it == group);
            let kind = target.name.as_str().to_lowercase();
            match kind.trim_end_matches('s') {
                kind @ ("role" | "clusterrole" | "rolebinding" | "clusterrolebinding") if is_in(RBAC) => {
                    let namespace = (!kind.starts_with("cluster"))
                        .then(|| summary.namespace_of(at, &request, &candidate));
                    let is_binding = kind.ends_with("binding");
                    let grants = grants_of(summary, at, &request, &candidate, is_binding);
                    match grants.is_empty() {
                        true => unchanged.push(Unchanged {
                            at,
                            namespace: namespace.clone(),
                            is_binding,
                            doubt: request.doubt,
                        }),
                        false => written.push((namespace.is_some(), is_binding)),
                    }
                    for (guard, granted) in grants {
                        let at = summary.only_if(at, guard);
                        summary.add(
                            at,
                            Finding::Grant { namespace: namespace.clone(), granted },
                            request.doubt,
                        );
                    }
                }
                kind if is_in(CERTIFICATES) => ask_signer(summary, at, &request, kind),
                _ => {}
            }
        }
    }
    // An object that the program fetches and writes back is taken for one that it makes elsewhere.
    for Unchanged { at, namespace, is_binding, doubt } in unchanged {
        if !written.contains(&(namespace.is_some(), is_binding)) {
            let granted = if is_binding {
                Granted::Role { kind: Text::Unknown, name: Text::Unknown }
            } else {
                Granted::UnreadRules
            };
            summary.add(at, Finding::Grant { namespace, granted }, doubt);
        }
    }
}

fn ask_signer(summary: &mut Summary, at: At, request: &Request, kind: &str) {
    let (operation, doubt) = match (kind, summary.machine.only_text(request.subresource).as_deref()) {
        ("certificatesigningrequest", Some("approval")) => (Operation::Approve, request.doubt),
        // Only if the status holds a certificate, or the bundle names a signer.
        ("certificatesigningrequest", Some("status")) => (Operation::Sign, Some(Doubt::Sometimes)),
        ("clustertrustbundle", _) => (Operation::Attest, Some(Doubt::Sometimes)),
        _ => return,
    };
    let (target, subresource) = (Some(Target::resource(CERTIFICATES, "signers")), Some(String::new()));
    summary.add(
        at,
        Finding::Call { operation, target, subresource, namespace: Text::empty(), name: Text::Unknown },
        doubt,
    );
}

fn grants_of(
    summary: &mut Summary,
    at: At,
    request: &Request,
    candidate: &Candidate,
    is_binding: bool,
) -> Vec<(Guard, Granted)> {
    let unread = if is_binding {
        Granted::Role { kind: Text::Unknown, name: Text::Unknown }
    } else {
        Granted::UnreadRules
    };
    let ty = candidate
        .ty
        .map(|ty| summary.machine.types.get(ty))
        .filter(|ty| ty.field("Rules").or(ty.field("RoleRef.Kind")).is_some());
    let Some(ty) = ty.filter(|ty| ty.package().starts_with("k8s.io/api/")) else {
        return vec![(Guard::ALWAYS, unread)];
    };
    let (objects, mut grants) = (summary.objects_of(request, candidate), Vec::new());
    for case in summary
        .machine
        .values
        .cases(objects)
        .iter()
        .filter(|case| summary.machine.is_instance(case.atom))
        .copied()
        .collect::<Vec<_>>()
    {
        let object = summary.machine.values.one(case.atom);
        if summary.machine.pointee(case.atom).is_none_or(|pointee| pointee.id != ty.id) {
            continue;
        }
        let more =
            if is_binding { bound_role(summary, at, object, ty) } else { rules_of(summary, at, object, ty) };
        grants.extend(
            more.into_iter()
                .map(|(guard, granted)| (summary.machine.values.guards.and(guard, case.guard), granted)),
        );
    }
    grants
}

fn bound_role(summary: &mut Summary, at: At, binding: Value, ty: Type) -> Vec<(Guard, Granted)> {
    let [kind, name] =
        ["RoleRef.Kind", "RoleRef.Name"].map(|path| summary.machine.field(binding, Some(ty), path));
    if kind.is_zero() {
        return Vec::new();
    }
    vec![(Guard::ALWAYS, Granted::Role { kind: summary.text(at, kind), name: summary.text(at, name) })]
}

fn rules_of(summary: &mut Summary, at: At, role: Value, ty: Type) -> Vec<(Guard, Granted)> {
    let Some(rule) = ty.field("Rules").and_then(|rules| rules.ty.element()) else { return Vec::new() };
    let [rules, aggregation] =
        ["Rules", "AggregationRule"].map(|name| summary.machine.field(role, Some(ty), name));
    let mut grants =
        Vec::from_iter((!aggregation.is_zero()).then_some((Guard::ALWAYS, Granted::UnreadRules)));
    for row in summary.machine.elements(rules, rule.size()) {
        let verbs = summary.machine.field(row, Some(rule), "Verbs");
        let cases = summary.machine.string_cases(verbs);
        let guard = cases
            .iter()
            .fold(Guard::NEVER, |guard, case| summary.machine.values.guards.or(guard, case.guard));
        // The rules of a role that was fetched are those that the program wrote before.
        let is_fetched = summary
            .machine
            .values
            .single(row)
            .is_some_and(|atom| matches!(atom, Atom::Heap(..)) && !summary.machine.is_instance(atom));
        if !is_fetched {
            grants
                .push((guard, read_rule(summary, at, row, rule).map_or(Granted::UnreadRules, Granted::Rule)));
        }
    }
    grants
}

fn read_rule(summary: &mut Summary, at: At, row: Value, ty: Type) -> Option<Rule> {
    let mut rule = Rule::default();
    let mut lists = Vec::new();
    for name in ["Verbs", "APIGroups", "Resources", "NonResourceURLs", "ResourceNames"] {
        let [list, length] = [0, 1].map(|word| summary.machine.field_word(row, Some(ty), name, word));
        rule.is_mixed |= summary.machine.string_cases(list).len() > 1 && name != "ResourceNames";
        let mut items = Vec::new();
        for element in summary.machine.elements(list, 16) {
            let item = summary.machine.stored(element, 0, 8);
            items.push(summary.text(at, item));
        }
        // An empty string is never stored, so the core group shows only in the length of its list.
        let has_more = summary
            .machine
            .values
            .any(length, |atom| matches!(atom, Atom::Int(length) if length as usize > items.len()));
        items.extend((has_more && name == "APIGroups").then(Text::empty));
        lists.push(items);
    }
    rule.names = lists.pop()?;
    for (constants, list) in
        [&mut rule.verbs, &mut rule.groups, &mut rule.resources, &mut rule.urls].into_iter().zip(lists)
    {
        for item in list {
            let texts = if let Text::OneOf(cases) = item {
                cases.into_iter().map(|(_, text)| text).collect()
            } else {
                vec![item]
            };
            for text in texts {
                let Text::Constant(text) = text else { return None };
                constants.push(text);
            }
        }
    }
    let is_whole = !rule.verbs.is_empty()
        && (!rule.urls.is_empty() || !rule.groups.is_empty() && !rule.resources.is_empty());
    is_whole.then_some(rule)
}
