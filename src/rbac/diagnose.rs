//! The nearest miss behind a forbidden check.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use super::grants::{Grants, Held};
use super::near_misses::NearMisses;
use super::objects::{Binding, Role};
use super::related::{Likeness, Lookalike, RelatedRbac};
use super::rule_index::About;
use crate::model::text::{is_typo, list, sentence};
use crate::model::{
    Access, Cause, CauseCode, Check, Discovery, Purpose, Resource, RoleKind, Scope, Subject, Target, Verdict,
};

/// How many resources of a group's rules are compared with each that is refused. No index finds a misspelling.
const MAX_SPELLINGS: usize = 200;

pub struct Diagnosis<'a> {
    subject: &'a Subject,
    grants: &'a Grants<'a>,
    discovery: &'a Discovery,
    near: NearMisses<'a>,
    /// By access, since a thousand namespaces ask the same.
    elsewhere: HashMap<(Arc<Access>, bool), Option<Cause>>,
    /// The names of the subject's roles that grant an access, anywhere.
    granting: HashMap<Arc<Access>, HashSet<&'a str>>,
    shared: HashSet<Arc<Cause>>,
}

impl<'a> Diagnosis<'a> {
    /// `misnamed` are the bindings that name the subject wrongly.
    pub fn new(related: &'a RelatedRbac<'a>, discovery: &'a Discovery, misnamed: Vec<Lookalike<'a>>) -> Self {
        Self {
            subject: related.subject,
            grants: &related.grants,
            discovery,
            near: NearMisses::new(related, misnamed),
            elsewhere: HashMap::new(),
            granting: HashMap::new(),
            shared: HashSet::new(),
        }
    }

    /// The first miss, in order of precedence, that one edit would repair.
    pub fn cause(&mut self, check: &Check) -> Arc<Cause> {
        let (access, scope) = (&*check.access, &check.scope);
        let cause = (self.overruled(check))
            .or_else(|| escalation(check))
            .or_else(|| self.granted_elsewhere(check))
            .or_else(|| self.other_names(access, scope))
            .or_else(|| self.wrong_subject(access, scope))
            .or_else(|| self.misdirected_binding(access, scope))
            .or_else(|| self.not_aggregated(access, scope))
            .or_else(|| self.unbound_role(access, scope))
            .or_else(|| self.wrong_group(access, scope))
            .or_else(|| self.misspelled(access, scope))
            .or_else(|| self.missing_verb(access, scope))
            .or_else(|| self.missing_subresource(access, scope))
            // Nothing shows what an absent role would grant, so any rule that is there says more.
            .or_else(|| self.near.dangling(scope).map(|binding| missing_role(binding, None)))
            .unwrap_or_else(|| no_rule(access));
        if let Some(known) = self.shared.get(&cause) {
            return known.clone();
        }
        let cause = Arc::new(cause);
        self.shared.insert(cause.clone());
        cause
    }

    fn overruled(&self, check: &Check) -> Option<Cause> {
        let message = match (&check.verdict, self.grants.allowing(&check.access, &check.scope)) {
            (Verdict::Denied(reason), _) if reason.is_empty() => "Another authorizer denies this.".into(),
            (Verdict::Denied(reason), _) => format!("Another authorizer denies this: {reason}"),
            (_, Some(grant)) => format!(
                "{} grants this, yet the API server refuses it. Either RBAC is not what decides here, or it changed a moment ago.",
                sentence(grant.binding)
            ),
            _ => return None,
        };
        Some(cause(
            CauseCode::DeniedByAuthorizer,
            message,
            "No RBAC rule will help: ask whoever runs the cluster's authorizers.",
        ))
    }

    fn granted_elsewhere(&mut self, check: &Check) -> Option<Cause> {
        if self.has_stale_copy(check) {
            return None;
        }
        let key = (check.access.clone(), check.scope == Scope::Cluster);
        if !self.elsewhere.contains_key(&key) {
            self.elsewhere.insert(key.clone(), self.find_elsewhere(&check.access, &check.scope));
        }
        self.elsewhere[&key].clone()
    }

    /// Whether the Role that grants it elsewhere is bound here too, and only lacks the verb.
    fn has_stale_copy(&mut self, check: &Check) -> bool {
        let (access, grants) = (&check.access, self.grants);
        let local = self
            .held(&check.scope, About::target(&access.target))
            .filter(|held| held.role.id.kind() == RoleKind::Role);
        let local = local.filter(|held| held.rule.matches_target(&access.target)).collect_vec();
        local.iter().any(|held| {
            let granting = self
                .granting
                .entry(access.clone())
                .or_insert_with(|| grants.anywhere(access).map(|held| held.role.id.name.as_str()).collect());
            granting.contains(held.role.id.name.as_str())
        })
    }

    fn find_elsewhere(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let mut allowing =
            self.grants.anywhere(access).filter(|held| !held.grant.is_for_everyone).collect_vec();
        // A role written for this operator explains more than `admin` does.
        allowing.sort_by_key(|held| held.role.is_default());
        let held = allowing.first()?;
        let role = &held.role.id;
        let homes =
            allowing.iter().filter_map(|held| held.grant.binding.scope.namespace()).unique().collect_vec();
        let namespaces = list(&homes, 3);
        let is_cluster_role = role.kind() == RoleKind::ClusterRole;
        let granter = if is_cluster_role || homes.len() == 1 {
            format!("{} grants this", sentence(role))
        } else {
            format!("{} and others grant this", sentence(role))
        };
        if *scope != Scope::Cluster {
            let message = format!("{granter}, but only in {namespaces}.");
            let repair = if is_cluster_role {
                "Add a RoleBinding to it in each namespace that lacks one."
            } else {
                "Grant the same with a Role and RoleBinding in each namespace that lacks it."
            };
            return Some(held.cause(CauseCode::OtherNamespace, message, repair));
        }
        let is_namespaced = access.resource().is_some_and(|resource| {
            self.discovery.get(&resource.group, &resource.plural).is_none_or(|served| served.namespaced)
        });
        let message = match (is_namespaced, is_cluster_role) {
            (true, _) => format!("{granter} only in {namespaces}, but it is needed cluster-wide."),
            (false, true) => format!(
                "{role} has the rule, but is bound only by RoleBindings (in {namespaces}), which cannot grant anything cluster-scoped."
            ),
            (false, false) => {
                format!("{} has the rule, but cannot grant anything cluster-scoped.", sentence(role))
            }
        };
        let repair = "Grant it in a ClusterRole with a ClusterRoleBinding.";
        Some(held.cause(CauseCode::NamespacedGrant, message, repair))
    }

    fn other_names(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let resource = access.resource()?;
        let held = self.held(scope, About::target(&access.target)).find(|held| {
            let rule = held.rule;
            rule.matches_verb(&access.verb) && rule.matches_group(resource) && rule.matches_resource(resource)
        })?;
        let names = list(held.rule.resource_names.iter().map(|name| format!("{name:?}")), 3);
        let limit =
            format!("{} limits {} to the name {names}", sentence(&held.role.id), resource.qualified());
        let (message, repair) = match resource.name.as_str() {
            _ if held.rule.resource_names == ["*"] => {
                (format!("{limit}, which is not a wildcard."), "Remove resourceNames from that rule.".into())
            }
            "" => (
                format!("{limit}, but this request carries no name, or may be for any."),
                "Move the verb to a rule without resourceNames.".into(),
            ),
            name => (format!("{limit}."), format!("Add {name:?} to its resourceNames.")),
        };
        Some(held.cause(CauseCode::ResourceNames, message, repair))
    }

    fn wrong_subject(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let (Lookalike { binding, named, likeness, exists }, _) = self.near.misnamed.behind(access, scope)?;
        let subject = self.subject;
        let right = match subject.namespace() {
            Some(namespace) => {
                format!("{{kind: ServiceAccount, name: {}, namespace: {namespace}}}", subject.name())
            }
            None => format!("{{kind: User, name: {subject}}}"),
        };
        let (fault, repair) = match (likeness, exists) {
            (Likeness::OwnAccount, _) => {
                let create = if exists { "" } else { ", and create that account" };
                (
                    "while the pod runs as default",
                    format!("Set serviceAccountName: {} in the pod's spec{create}.", named.name),
                )
            }
            (Likeness::Namesake, true) => (
                "as when a second install has overwritten it",
                format!("Add the subject {right}, and give each install's binding a name of its own."),
            ),
            (Likeness::Misspelling, _) | (_, true) => {
                ("which is not this account", format!("Change that subject to {right}."))
            }
            (_, false) => ("which does not exist", format!("Change that subject to {right}.")),
        };
        let message = format!("{binding} would grant this, but it names {named}, {fault}.");
        Some(about_binding(binding, cause(CauseCode::WrongSubject, message, repair)))
    }

    /// A dangling binding, where the role that it must have meant is there and grants the check.
    fn misdirected_binding(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let (binding, meant) = self.near.misdirected.behind(access, scope)?;
        Some(missing_role(binding, Some(meant)))
    }

    fn not_aggregated(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let (into, role) = self.near.not_aggregated.behind(access, scope)?;
        let message =
            format!("{} grants this, but lacks the label that aggregates it into {}.", role.id, into.id);
        let repair = format!("Label it to match {}.", into.aggregates.first()?);
        Some(about_role(role, cause(CauseCode::Aggregation, message, repair)))
    }

    fn unbound_role(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let ((), role) = self.near.unbound.behind(access, scope)?;
        let message = format!("{} grants this, but nothing binds it.", role.id);
        let repair = format!("Bind it to {}.", self.subject);
        let unbound_role = Some((role.id.kind(), role.id.name.clone()));
        Some(Cause { unbound_role, ..about_role(role, cause(CauseCode::UnboundRole, message, repair)) })
    }

    fn wrong_group(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let resource = access.resource()?;
        let path = resource.path();
        let held = self.held(scope, [About::Plural(&resource.plural)]).find(|Held { rule, .. }| {
            rule.matches_verb(&access.verb) && rule.matches_name(resource) && rule.resources.contains(&path)
        })?;
        let groups = list(held.rule.api_groups.iter().map(|group| format!("{group:?}")), 3);
        let (role, group) = (sentence(&held.role.id), &resource.group);
        let message =
            format!("{role} lists {path} under the API group {groups}, but the request is for {group:?}.");
        Some(held.cause(
            CauseCode::WrongApiGroup,
            message,
            format!("Grant {path} under apiGroups: [{group:?}]."),
        ))
    }

    fn misspelled(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let resource = access.resource()?;
        let held = self.held(scope, [About::Group(&resource.group)]);
        let entries = held.flat_map(|held| held.rule.resources.iter().map(move |entry| (held, entry)));
        let (held, entry) = entries.take(MAX_SPELLINGS).find(|(Held { rule, .. }, entry)| {
            self.is_misspelling(entry, resource)
                && rule.matches_verb(&access.verb)
                && rule.matches_group(resource)
                && rule.matches_name(resource)
        })?;
        let path = resource.path();
        let message =
            format!("{} says {entry:?}, but RBAC knows it only as {path:?}.", sentence(&held.role.id));
        Some(held.cause(CauseCode::MisspelledResource, message, format!("Replace {entry:?} with {path:?}.")))
    }

    fn is_misspelling(&self, entry: &str, resource: &Resource) -> bool {
        let written = Resource::new(&resource.group, entry);
        if written.plural == resource.plural {
            return !written.subresource.is_empty() && is_typo(&written.subresource, &resource.subresource);
        }
        if written.subresource != resource.subresource {
            return false;
        }
        let served = self.discovery.get(&resource.group, &resource.plural);
        let is_other_resource = self.discovery.matching("*", &written.plural).next().is_some();
        !is_other_resource
            && (served.is_some_and(|served| served.is_also_called(&written.plural))
                || is_typo(&written.plural, &resource.plural))
    }

    fn missing_verb(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let held = self
            .held(scope, About::target(&access.target))
            .filter(|held| held.rule.matches_target(&access.target))
            .min_by_key(|held| held.role.is_default())?;
        let target = match &access.target {
            Target::Resource(resource) => resource.qualified(),
            Target::Url(path) => path.clone(),
        };
        let verbs = list(&held.rule.verbs, 8);
        let message = format!("{} grants only {verbs} on {target}.", sentence(&held.role.id));
        Some(held.cause(CauseCode::MissingVerb, message, format!("Add the missing verbs for {target}.")))
    }

    fn missing_subresource(&self, access: &Access, scope: &Scope) -> Option<Cause> {
        let resource = access.resource().filter(|resource| !resource.subresource.is_empty())?;
        let with = |subresource: &str| {
            Target::Resource(Resource { subresource: subresource.into(), ..resource.clone() })
        };
        let (parent, starred) = (with(""), with("*"));
        let held = self
            .held(scope, About::target(&access.target))
            .filter(|held| held.rule.matches_target(&parent) || held.rule.matches_target(&starred))
            .min_by_key(|held| (held.role.is_default(), !held.rule.matches_verb(&access.verb)))?;
        let (role, plural, path) = (sentence(&held.role.id), &resource.plural, resource.path());
        let message = if held.rule.matches_target(&parent) {
            format!("{role} grants {plural}, which does not include {path}.")
        } else {
            format!("{role} has {plural}/*, which is not a wildcard and does not match {path}.")
        };
        Some(held.cause(CauseCode::MissingSubresource, message, format!("Add a rule for {path}.")))
    }

    /// See [`Grants::near`].
    fn held<const N: usize>(&self, scope: &Scope, about: [About; N]) -> impl Iterator<Item = Held<'a>> {
        self.grants.near(scope, about).filter(|held| !held.grant.is_for_everyone)
    }
}

impl Held<'_> {
    fn cause(&self, code: CauseCode, message: String, repair: impl Into<String>) -> Cause {
        let edits_role = matches!(code, CauseCode::MissingVerb | CauseCode::MissingSubresource);
        if edits_role && self.role.is_default() {
            return cause(
                code,
                message,
                "That role is Kubernetes' own, so grant the rest in one of the operator's.",
            );
        }
        let cause = about_role(self.role, cause(code, message, repair));
        let is_meant_cluster_wide = edits_role && self.grant.binding.scope == Scope::Cluster;
        Cause { rule: cause.object.is_some().then_some(self.number), is_meant_cluster_wide, ..cause }
    }
}

fn cause(code: CauseCode, message: impl Into<String>, repair: impl Into<String>) -> Cause {
    Cause {
        code,
        message: message.into(),
        repair: repair.into(),
        object: None,
        rule: None,
        origin: None,
        unbound_role: None,
        is_meant_cluster_wide: false,
    }
}

fn about_role(role: &Role, cause: Cause) -> Cause {
    let object = (!role.id.name.is_empty()).then(|| role.id.to_string());
    Cause { object, origin: role.origin.clone(), ..cause }
}

fn about_binding(binding: &Binding, cause: Cause) -> Cause {
    let object = (!binding.name.is_empty()).then(|| binding.to_string());
    Cause { object, origin: binding.origin.clone(), ..cause }
}

fn escalation(check: &Check) -> Option<Cause> {
    let grants = list(check.needs.iter().filter_map(|provenance| provenance.reason.as_deref()).unique(), 2);
    let grants = if grants.is_empty() { grants } else { format!(" (it {grants})") };
    (check.purpose == Purpose::Hold).then(|| {
        cause(
            CauseCode::Escalation,
            format!("The account grants this to others{grants}, and may grant only what it holds itself."),
            "Grant it these rights. The broader choice is escalate on the roles that it writes, and bind on those that it binds.",
        )
    })
}

fn missing_role(binding: &Binding, meant: Option<&Role>) -> Cause {
    let fault = format!("{} refers to {}, which does not exist", sentence(binding), binding.role);
    let (message, repair) = match meant {
        Some(meant) => (
            format!("{fault}; {} would grant this.", meant.id),
            "Correct the role's kind, name or namespace.",
        ),
        None => (format!("{fault}."), "Create that role."),
    };
    about_binding(binding, cause(CauseCode::MissingRole, message, repair))
}

fn no_rule(access: &Access) -> Cause {
    let message = match access.target {
        Target::Resource(_) => "No rule of the account grants this, or anything near it.",
        Target::Url(_) => {
            "No rule of the account grants this URL. Only nonResourceURLs can, never resources: [\"*\"]."
        }
    };
    cause(CauseCode::NoRule, message, "Add a rule for it.")
}
