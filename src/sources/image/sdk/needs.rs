//! A Helm or Ansible operator's steps as needs, given its settings and what the cluster serves.

use itertools::Itertools;

use super::helm;
use super::operator::{Operator, Watch};
use super::releases::Releases;
use super::step::{self, Action, Certainty, Kind, Namespace, Roles, Step};
use crate::analysis::program::is_true;
use crate::model::text::plural;
use crate::model::{
    Access, Basis, BindingWrite, CallPath, Coverage, Discovery, Effect, Entry, Need, NeedScope, NeededBy,
    Omission, OmissionKind, Origin, Provenance, RBAC_GROUP, Requirement, Resolved, Resource, ResourceName,
    RoleKind, RoleWrite, SourceKind, Trust, WatchBasis, Watching,
};
use crate::probe::{WatchRequest, Watched};
use crate::sources::framework;
use crate::sources::installation::Installation;
use crate::sources::source::{Collected, Source, WhatIf};
use crate::workload::{Settings, Value};

const WATCH_NAMESPACE: &str = "WATCH_NAMESPACE";

impl Source for Operator {
    fn watched(&self, installation: &Installation) -> Option<Watched> {
        let (watching, source) = match setting(&settings(installation), WATCH_NAMESPACE, false) {
            Value::Unset if installation.workload.is_none() => return None,
            Value::Unset => (Watching::All, format!("{WATCH_NAMESPACE} is not set")),
            Value::Set(names) if names.trim().is_empty() => {
                (Watching::All, format!("{WATCH_NAMESPACE} is empty"))
            }
            Value::Set(names) => {
                let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
                (Watching::Listed(names.unique().map(Into::into).collect()), WATCH_NAMESPACE.into())
            }
            Value::Unknown(reason) => {
                (Watching::Unknown(why_unknown(WATCH_NAMESPACE, &reason)), "not known".into())
            }
        };
        let watched = Watched::new(WatchRequest::Known(watching), WatchBasis::Stated, source);
        Some(Watched { setting: Some(WATCH_NAMESPACE.into()), ..watched })
    }

    fn coverage(&self, _: &Installation) -> Coverage {
        Coverage::Complete
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected {
        let settings = settings(installation);
        let mut collected =
            Collected { needs: of_flags(&settings, self.default_lock), ..Collected::default() };
        if *watching == Watching::All {
            let confinements = installation.confinements().into_iter();
            collected.what_ifs.extend(confinements.map(|names| WhatIf::confined(WATCH_NAMESPACE, names)));
        }
        for watch in self.watches.iter() {
            let releases = releases(watch, &settings, installation);
            let steps = || watch.steps.iter().chain(&releases.by_default);
            let roles = step::roles(steps().chain(&releases.of_objects));
            let in_doubt = releases.doubt.as_ref().map(|why| {
                format!("a {} may turn it on, and their values are not known, as {why}", watch.kind.name)
            });
            // Anybody who may create an object chooses its values.
            let of_objects = releases.of_objects.iter().map(|step| (step, Trust::Stranger));
            for (step, trust) in steps().map(|step| (step, Trust::Workload)).chain(of_objects) {
                let (certainty, why) = match (&step.action, &in_doubt) {
                    (Action::Rollback(_), _) => (Certainty::Off, None),
                    (Action::Dependent(_), _) if !is_given_an_owner(step, &settings, watching) => {
                        (Certainty::Off, None)
                    }
                    (_, Some(why)) if step.certainty == Certainty::Off => {
                        (Certainty::Unknown, Some(why.as_str()))
                    }
                    _ => (step.certainty, None),
                };
                match need(&Step { certainty, ..step.clone() }, why, watch, &roles, installation.discovery) {
                    Ok(need) if trust == Trust::Stranger => {
                        collected
                            .needs
                            .push(need.with_provenance(&|provenance| Provenance { trust, ..provenance }));
                    }
                    Ok(need) => collected.needs.push(need),
                    // Nothing that is optional can hide a gap.
                    Err(_) if certainty == Certainty::Off => {}
                    Err(omission) => collected.omissions.push(omission),
                }
            }
        }
        collected
    }
}

fn releases(watch: &Watch, settings: &Settings, installation: &Installation) -> Releases {
    let Some(chart) = &watch.chart else { return Releases::default() };
    let variable = |name: &str| match setting(settings, name, false) {
        Value::Set(value) => Some(value),
        Value::Unset => Some(String::new()),
        Value::Unknown(_) => None,
    };
    let (group, kind) = watch.kind.parts();
    let specs = installation.specs.map_or(Ok(Vec::new()), |specs| specs.of(group, kind));
    Releases::of(chart, &helm::overrides(chart, variable), specs)
}

/// Ansible's proxy watches what it gives an owner, and only within the watched namespaces.
fn is_given_an_owner(step: &Step, settings: &Settings, watching: &Watching) -> bool {
    let is_off =
        matches!(setting(settings, "--inject-owner-ref", true), Value::Set(value) if !is_true(&value));
    match (&step.namespace, watching) {
        (Namespace::Named(name), Watching::Listed(names)) if !names.contains(name) => false,
        _ => !is_off,
    }
}

fn settings(installation: &Installation) -> Settings {
    installation.settings(installation.default_container())
}

/// `why_unknown` stands in for the condition at the step's own place.
fn need(
    step: &Step,
    why_unknown: Option<&str>,
    watch: &Watch,
    roles: &Roles,
    discovery: &Discovery,
) -> Result<Need, Omission> {
    let origin = Origin { file: step.file.as_str().into(), line: step.line };
    let omission = |kind, what: &str| {
        let message = format!("{origin}: {what}. Add what that needs with --need.");
        Omission::new(kind, message).at(Some(origin.clone()))
    };
    let mut provenance = Provenance::new(SourceKind::Image, watch.kind.name.as_str(), Basis::Stated);
    let mut scope = match &step.namespace {
        Namespace::Reconciled => NeedScope::Watched,
        Namespace::Named(name) => NeedScope::namespace(name),
        // A grant everywhere proves any namespace.
        Namespace::Unknown => NeedScope::Cluster,
    };
    let mut certainty = step.certainty;
    let mut resource = |kind: &Kind| {
        let found = resource_of(kind, discovery);
        // A template asks whether an API is served before it uses it.
        if certainty == Certainty::Unknown && !matches!(found, Some((_, true))) {
            certainty = Certainty::Off;
        }
        let unknown =
            || omission(OmissionKind::UnresolvedKind, &format!("no served resource is a {}", kind.name));
        found.map(|(resource, _)| resource).ok_or_else(unknown)
    };
    let requirement = match &step.action {
        Action::Request { kind, subresource, verbs } => Requirement::Resource {
            resource: ResourceName { subresource: subresource.clone(), ..resource(kind)? },
            verbs: verbs.clone(),
            names: Vec::new(),
        },
        Action::Rollback(kind) => Requirement::verbs(resource(kind)?, &["update"]),
        Action::Informer(kind) | Action::Dependent(kind) => {
            (provenance.by, scope) = (NeededBy::Informer, NeedScope::Watched);
            // The manager gives up on a controller whose own kind does not sync.
            provenance.effect = (*kind == watch.kind).then_some(Effect::Exits);
            Requirement::verbs(resource(kind)?, &["list", "watch"])
        }
        Action::Own(kind) => Requirement::Owner { owner: resource(kind)?, adopts: Vec::new() },
        Action::RecordEvents => {
            provenance = provenance.optional();
            Requirement::Events { group: String::new(), about: Some(resource(&watch.kind)?) }
        }
        Action::CreateRole { kind, name, rules } => Requirement::Role(RoleWrite {
            kind: role_kind(kind),
            name: name.clone(),
            verbs: vec!["create".into()],
            rules: rules.clone(),
            copies: None,
            aggregation_rule: false,
            bound: false,
        }),
        Action::Bind { kind, role_kind: of_role, role } => {
            let cluster_wide = kind == "ClusterRoleBinding";
            if cluster_wide {
                scope = NeedScope::Cluster;
            }
            binding(roles, cluster_wide, of_role, role)
                .ok_or_else(|| omission(OmissionKind::UnresolvedCall, "the role that is bound is computed"))?
        }
        Action::Unread(what) => return Err(omission(OmissionKind::UnresolvedCall, what)),
    };
    let is_own_informer = step.action == Action::Informer(watch.kind.clone());
    let entry = if is_own_informer { Entry::StartUp } else { Entry::Reconcile };
    provenance.call_path =
        Some(CallPath { entry, kind: Some(watch.kind.name.clone()), steps: Vec::new() }.into());
    let what = match &step.action {
        Action::Informer(kind) | Action::Dependent(kind) => format!("it watches {}", kind.name),
        Action::Rollback(kind) => format!("it replaces {} to roll a failed upgrade back", kind.name),
        Action::Request { kind, .. } => format!("it manages {}", kind.name),
        Action::Own(kind) => format!("it makes a {} an owner", kind.name),
        Action::RecordEvents => "it records events".into(),
        _ => "it writes a role or a binding".into(),
    };
    let provenance = provenance.at(Some(origin.clone())).because(format!("{what} ({origin} in the image)"));
    let provenance = match (certainty, why_unknown) {
        (Certainty::On, _) if step.namespace == Namespace::Unknown && scope == NeedScope::Cluster => {
            provenance.undecided(&format!("its namespace is computed at {origin}"))
        }
        (_, Some(why)) => certainty.weigh(provenance, why),
        (_, None) => certainty.weigh(provenance, &format!("it depends on a condition at {origin}")),
    };
    Ok(Need::new(requirement, scope, provenance))
}

/// Also says whether it is served. `None` if nothing tells its group.
fn resource_of(kind: &Kind, discovery: &Discovery) -> Option<(ResourceName, bool)> {
    let typed =
        ResourceName { name: kind.name.clone(), group: kind.group.clone(), subresource: String::new() };
    match discovery.resolve(&typed) {
        Resolved::Served(served) => Some((ResourceName::exact(&served.group, &served.plural), true)),
        _ => Some((ResourceName::exact(kind.group.as_ref()?, &plural(&kind.name)), false)),
    }
}

/// A binding is to a role that is deployed beside it, if one can be meant, or else to the cluster's.
fn binding(roles: &Roles, cluster_wide: bool, of_role: &str, role: &str) -> Option<Requirement> {
    let role_kind = role_kind(of_role);
    if let Some(rules) = roles.get(&(of_role, role)) {
        let bind = Access::new("bind", Resource::new(RBAC_GROUP, role_kind.plural()).named(role));
        return Some(Requirement::Hold {
            rules: rules.iter().copied().cloned().collect(),
            unless: Some(bind),
        });
    }
    if role.is_empty() || of_role.is_empty() {
        return None;
    }
    let verbs = vec!["create".into()];
    Some(Requirement::Binding(BindingWrite { cluster_wide, role_kind, role: role.into(), verbs }))
}

fn role_kind(kind: &str) -> RoleKind {
    if kind == "ClusterRole" { RoleKind::ClusterRole } else { RoleKind::Role }
}

/// What both bases need for their flags.
fn of_flags(settings: &Settings, default_lock: &str) -> Vec<Need> {
    let text = |flag| match setting(settings, flag, false) {
        Value::Set(value) if !value.is_empty() => Some(value),
        _ => None,
    };
    let mut needs = Vec::new();
    if let Some(provenance) =
        enabled_by(settings, &["--leader-elect", "--enable-leader-election"], "leader election")
    {
        let scope =
            text("--leader-election-namespace").as_deref().map_or(NeedScope::Own, NeedScope::namespace);
        needs.push(framework::events("", None, scope.clone(), &provenance));
        let provenance = Provenance { effect: Some(Effect::Hangs), ..provenance };
        for resource in
            framework::locks(text("--leader-elect-resource-lock").as_deref().unwrap_or(default_lock))
        {
            let lock = framework::lock(resource, text("--leader-election-id"));
            needs.push(Need::new(lock, scope.clone(), provenance.clone()));
        }
    }
    if let Some(provenance) = enabled_by(settings, &["--metrics-require-rbac"], "metrics") {
        needs.extend(framework::metrics_reviews(&provenance));
    }
    needs
}

/// The reason for what one of these flags turns on, unless they are all off.
fn enabled_by(settings: &Settings, flags: &[&str], by: &str) -> Option<Provenance> {
    let provenance = Provenance::new(SourceKind::Image, by, Basis::Stated);
    let mut undecided = None;
    for flag in flags {
        match setting(settings, flag, true) {
            Value::Set(value) if is_true(&value) => {
                return Some(provenance.because(format!("{flag} is on")));
            }
            Value::Unknown(reason) => undecided = undecided.or(Some(why_unknown(flag, &reason))),
            _ => {}
        }
    }
    Some(provenance.undecided(&undecided?))
}

fn setting(settings: &Settings, name: &str, is_boolean: bool) -> Value {
    match settings.overridden(name) {
        Some(value) => Value::Set(value.into()),
        None if name.starts_with('-') => settings.flag(name, is_boolean).pop().unwrap_or(Value::Unset),
        None => settings.env(name),
    }
}

fn why_unknown(name: &str, reason: &str) -> String {
    format!("{name} is not known, because {reason}. Pass --set {}=VALUE", name.trim_start_matches('-'))
}
