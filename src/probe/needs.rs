//! A probe's entries turned into needs, for one installation.

use itertools::iproduct;

use super::facts::{Context, Facts};
use super::format::{
    BindingEntry, EventsApi, Informer, LeaderElection, Lock, NeedEntry, Phase, Qualifiers, RoleEntry,
    ScopeName,
};
use super::load::Probe;
use super::scalars::Located;
use super::truth;
use crate::model::{
    Basis, BindingWrite, Effect, Level, Need, NeedScope, NeededBy, Origin, Provenance, Requirement,
    ResourceName, RoleKind, RoleWrite, SourceKind, Watching,
};

/// The needs of the operator's own account, and of any second account that the probe names.
#[derive(Debug, Default)]
pub struct AccountNeeds {
    pub own: Vec<Need>,
    pub others: Vec<SecondAccount>,
}

/// The needs of a reconciler that acts as another account.
#[derive(Clone, Debug)]
pub struct SecondAccount {
    /// As `[NAMESPACE:]NAME`.
    pub account: String,
    pub reconciler: String,
    pub needs: Vec<Need>,
}

impl Probe {
    pub(crate) fn needs(&self, facts: &Facts, watching: &Watching) -> AccountNeeds {
        let reader = Reader { probe: self, context: Context { probe: &self.file, facts, watching } };
        let mut result = AccountNeeds::default();
        result.own.extend(self.file.informers.iter().flat_map(|informer| reader.informer(informer)));
        for group in &self.file.reconcilers {
            let needs = reader.needs(&group.needs, &group.name, &group.qualifiers());
            match &group.service_account {
                None => result.own.extend(needs),
                Some(_) if needs.is_empty() => {}
                Some(account) => result.others.push(SecondAccount {
                    account: account.clone(),
                    reconciler: group.name.clone(),
                    needs,
                }),
            }
        }
        result
    }
}

struct Reader<'a> {
    probe: &'a Probe,
    context: Context<'a>,
}

impl Reader<'_> {
    fn informer(&self, informer: &Located<Informer>) -> Vec<Need> {
        let by = if informer.lazy { NeededBy::CachedRead } else { NeededBy::Informer };
        let Some((need_scope, mut provenance)) = self.qualify(&informer.qualifiers(), by, informer.line)
        else {
            return Vec::new();
        };
        let names = self.expand(&informer.names, &mut provenance);
        // An informer that can list but not watch syncs, then goes stale between relists.
        let effects = [("list", provenance.effect.unwrap_or(Effect::Hangs)), ("watch", Effect::Degrades)];
        iproduct!(informer.resource.iter(), effects)
            .map(|(resource, (verb, effect))| {
                let provenance = Provenance { effect: Some(effect), ..provenance.clone() };
                Need::new(named(resource.0.clone(), &[verb], &names), need_scope.clone(), provenance)
            })
            .collect()
    }

    fn needs(&self, entries: &[Located<NeedEntry>], by: &str, outer: &Qualifiers) -> Vec<Need> {
        entries.iter().flat_map(|entry| self.need(entry, by, outer)).collect()
    }

    fn need(&self, entry: &Located<NeedEntry>, by: &str, outer: &Qualifiers) -> Vec<Need> {
        let mut qualifiers = entry.qualifiers().within(outer);
        if entry.events.is_some() || entry.metrics_auth {
            qualifiers.optional.get_or_insert(true);
            qualifiers.effect = entry.effect.or(Some(Effect::Degrades));
        }
        if entry.leader_election.is_some() {
            qualifiers.scope.get_or_insert(ScopeName::Own);
            qualifiers.effect.get_or_insert(Effect::Hangs);
        }
        let Some((need_scope, mut provenance)) = self.qualify(&qualifiers, by.into(), entry.line) else {
            return Vec::new();
        };
        if let Some(election) = &entry.leader_election {
            let names = self.expand(election.name.as_slice(), &mut provenance);
            return leader_election(election, &names, &need_scope, &provenance);
        }
        if let Some(sets) = &entry.any_of {
            let choice = |sets| Need::new(Requirement::AnyOf(sets), need_scope.clone(), provenance.clone());
            return self.any_of(sets, by, &qualifiers, choice);
        }
        let requirements = self.requirements(entry, &mut provenance);
        requirements
            .into_iter()
            .map(|requirement| Need::new(requirement, need_scope.clone(), provenance.clone()))
            .collect()
    }

    /// A set whose conditions fail is no way out, and one whose conditions may fail is none to rely on.
    fn any_of(
        &self,
        sets: &[Vec<Located<NeedEntry>>],
        by: &str,
        outer: &Qualifiers,
        choice: impl Fn(Vec<Vec<Need>>) -> Need,
    ) -> Vec<Need> {
        let (mut sure, mut unsure, mut why_unknown) = (Vec::new(), Vec::new(), None);
        for set in sets {
            match truth::any(set.iter().map(|entry| truth::applies(&entry.when, &self.context))) {
                Ok(true) => sure.push(self.needs(set, by, outer)),
                Ok(false) => {}
                Err(reason) => {
                    unsure.extend(self.needs(set, by, outer));
                    why_unknown = Some(reason);
                }
            }
        }
        sure.retain(|set| !set.is_empty());
        match why_unknown {
            _ if sure.is_empty() => unsure,
            Some(why_unknown) => vec![undecided(choice(sure), &why_unknown)],
            None => vec![choice(sure)],
        }
    }

    fn requirements(&self, entry: &NeedEntry, provenance: &mut Provenance) -> Vec<Requirement> {
        let verbs: Vec<String> = entry.verbs.iter().map(|verb| verb.to_lowercase()).collect();
        let write_verbs = if verbs.is_empty() { vec!["create".into()] } else { verbs.clone() };
        let names = self.expand(&entry.names, provenance);
        let mut requirements = Vec::new();
        requirements.extend(entry.resource.iter().flat_map(|list| list.iter()).map(|resource| {
            Requirement::Resource { resource: resource.0.clone(), verbs: verbs.clone(), names: names.clone() }
        }));
        requirements.extend(entry.path.clone().map(|path| Requirement::Url { path, verbs }));
        requirements.extend(entry.events.map(|api| Requirement::Events {
            group: match api {
                EventsApi::Core => String::new(),
                EventsApi::Events => "events.k8s.io".into(),
            },
            about: entry.about.as_deref().cloned(),
        }));
        if entry.metrics_auth {
            requirements.extend(
                [("authentication.k8s.io", "tokenreviews"), ("authorization.k8s.io", "subjectaccessreviews")]
                    .map(|(group, plural)| {
                        Requirement::verbs(ResourceName::exact(group, plural), &["create"])
                    }),
            );
        }
        requirements.extend(entry.owner.iter().flat_map(|list| list.iter()).map(|owner| {
            Requirement::Owner {
                owner: owner.0.clone(),
                adopts: entry.adopts.iter().map(|child| child.0.clone()).collect(),
            }
        }));
        for (kind, role) in [(RoleKind::Role, &entry.role), (RoleKind::ClusterRole, &entry.cluster_role)] {
            requirements
                .extend(role.iter().flat_map(|role| self.roles(kind, role, &write_verbs, provenance)));
        }
        for (cluster_wide, binding) in [(false, &entry.role_binding), (true, &entry.cluster_role_binding)] {
            requirements.extend(
                binding.iter().flat_map(|b| self.bindings(cluster_wide, b, &write_verbs, provenance)),
            );
        }
        requirements
    }

    fn roles(
        &self,
        kind: RoleKind,
        role: &RoleEntry,
        verbs: &[String],
        provenance: &mut Provenance,
    ) -> Vec<Requirement> {
        let copies = match role.copies.as_ref().map(|name| self.context.expand(name)) {
            Some(Ok(names)) if !names.is_empty() => names.into_iter().map(Some).collect(),
            Some(Err(why_unknown)) => {
                *provenance = provenance.clone().undecided(&why_unknown);
                vec![Some(String::new())]
            }
            _ => vec![None],
        };
        let writes =
            iproduct!(self.role_names(&role.name, provenance), copies).map(|(name, copies)| RoleWrite {
                kind,
                name,
                verbs: verbs.to_vec(),
                rules: role.rules.clone(),
                copies,
                aggregation_rule: role.aggregation_rule,
                bound: role.bound,
            });
        writes.map(Requirement::Role).collect()
    }

    fn bindings(
        &self,
        cluster_wide: bool,
        entry: &BindingEntry,
        verbs: &[String],
        provenance: &mut Provenance,
    ) -> Vec<Requirement> {
        let role_kind = if entry.role.is_some() { RoleKind::Role } else { RoleKind::ClusterRole };
        let roles =
            entry.role.iter().chain(&entry.cluster_role).flat_map(|name| self.role_names(name, provenance));
        roles
            .map(|role| {
                Requirement::Binding(BindingWrite { cluster_wide, role_kind, role, verbs: verbs.to_vec() })
            })
            .collect()
    }

    /// Where an entry applies and why, or `None` if its conditions rule it out.
    fn qualify(&self, qualifiers: &Qualifiers, by: NeededBy, line: u64) -> Option<(NeedScope, Provenance)> {
        let is_due = |phase| phase == Phase::Install || self.context.facts.phases.contains(&phase);
        let is_required = qualifiers.optional != Some(true) && qualifiers.phase.is_none_or(is_due);
        let mut provenance = Provenance {
            level: if is_required { Level::Required } else { Level::Optional },
            effect: qualifiers.effect,
            reason: qualifiers.reason.map(Into::into),
            upstream: qualifiers.source.map(Into::into),
            origin: Some(Origin { file: self.probe.path.clone(), line }),
            ..Provenance::new(SourceKind::Probe, by, Basis::Stated)
        };
        match truth::all(qualifiers.when.iter().map(|when| when.holds(&self.context))) {
            Ok(true) => {}
            Ok(false) => return None,
            Err(why_unknown) => provenance = provenance.undecided(&why_unknown),
        }
        if let Some(why_unknown) = qualifiers.undecided {
            provenance = provenance.undecided(why_unknown);
        }
        let need_scope = self.need_scope(qualifiers).unwrap_or_else(|why_unknown| {
            // Whatever is allowed cluster-wide is allowed in the namespace that we cannot name.
            provenance = provenance.clone().undecided(&why_unknown);
            NeedScope::Cluster
        });
        Some((need_scope, provenance))
    }

    fn need_scope(&self, qualifiers: &Qualifiers) -> Result<NeedScope, String> {
        let namespaces = self.expand_all(qualifiers.namespaces)?;
        if !namespaces.is_empty() {
            return Ok(NeedScope::Namespaces(namespaces));
        }
        if let Some(template) = qualifiers.namespace_selector
            && let terms @ [_, ..] = self.context.expand(template)?.as_slice()
        {
            return terms.join(",").parse().map(NeedScope::Selector);
        }
        Ok(match qualifiers.scope {
            None | Some(ScopeName::Watched) => NeedScope::Watched,
            Some(ScopeName::Own) => NeedScope::Own,
            Some(ScopeName::Cluster) => NeedScope::Cluster,
        })
    }

    fn expand_all(&self, templates: &[String]) -> Result<Vec<String>, String> {
        let values: Result<Vec<_>, _> = templates.iter().map(|text| self.context.expand(text)).collect();
        Ok(values?.concat())
    }

    /// A name that cannot be told is left out: whatever is allowed unnamed is allowed by name.
    fn expand(&self, templates: &[String], provenance: &mut Provenance) -> Vec<String> {
        self.expand_all(templates).unwrap_or_else(|why_unknown| {
            *provenance = provenance.clone().undecided(&why_unknown);
            Vec::new()
        })
    }

    /// At least one, which is empty if it is not known.
    fn role_names(&self, template: &String, provenance: &mut Provenance) -> Vec<String> {
        let names = self.expand(std::slice::from_ref(template), provenance);
        if names.is_empty() { vec![String::new()] } else { names }
    }
}

fn undecided(need: Need, why_unknown: &str) -> Need {
    let all = |set: Vec<Need>| set.into_iter().map(|need| undecided(need, why_unknown)).collect();
    let requirement = match need.requirement {
        Requirement::AnyOf(sets) => Requirement::AnyOf(sets.into_iter().map(all).collect()),
        requirement => requirement,
    };
    Need::new(requirement, need.scope, need.provenance.undecided(why_unknown))
}

fn named(resource: ResourceName, verbs: &[&str], names: &[String]) -> Requirement {
    let verbs = verbs.iter().map(|verb| verb.to_string()).collect();
    Requirement::Resource { resource, verbs, names: names.to_vec() }
}

fn leader_election(
    election: &LeaderElection,
    names: &[String],
    need_scope: &NeedScope,
    provenance: &Provenance,
) -> Vec<Need> {
    let core = |plural| ResourceName::exact("", plural);
    let lease = ResourceName::exact("coordination.k8s.io", "leases");
    let required = |requirement| Need::new(requirement, need_scope.clone(), provenance.clone());
    let optional = |requirement, reason| {
        let provenance =
            Provenance { effect: Some(Effect::Degrades), ..provenance.optional().because(reason) };
        Need::new(requirement, need_scope.clone(), provenance)
    };
    let locks = match election.lock {
        Lock::Lease => vec![lease],
        Lock::Configmap => vec![core("configmaps")],
        Lock::ConfigmapAndLease => vec![core("configmaps"), lease],
        Lock::LeaderForLife => {
            return vec![
                required(named(core("configmaps"), &["get", "create"], names)),
                required(Requirement::verbs(core("pods"), &["get"])),
                optional(Requirement::verbs(core("pods"), &["delete"]), "clears an evicted leader"),
            ];
        }
    };
    let events = Requirement::Events { group: String::new(), about: None };
    let locks = locks.into_iter().map(|lock| required(named(lock, &["get", "create", "update"], names)));
    locks.chain([optional(events, "announces the new leader")]).collect()
}
