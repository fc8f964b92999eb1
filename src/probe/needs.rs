//! A probe's entries turned into needs, for one installation.

use itertools::iproduct;

use super::condition;
use super::facts::Context;
use super::format::{
    BindingEntry, EventsApi, Informer, LeaderElection, Lock, NeedEntry, Qualifiers, RoleEntry, ScopeName,
};
use super::scalars::Located;
use super::{Facts, Phase, Probe};
use crate::model::{
    Basis, BindingWrite, Demand, Effect, Level, Need, Origin, Place, ResourceName, RoleKind, RoleWrite,
    Watching, Why,
};

/// The needs of the operator's own account, and of any second account that the probe names.
#[derive(Debug, Default)]
pub struct AccountNeeds {
    pub own: Vec<Need>,
    /// As `[NAMESPACE:]NAME`, with the reconciler that names it.
    pub others: Vec<(String, String, Vec<Need>)>,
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
                Some(account) => result.others.push((account.clone(), group.name.clone(), needs)),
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
        let by = if informer.lazy { "cached read" } else { "informer" };
        let Some((place, mut why)) = self.qualify(&informer.qualifiers(), by, informer.line) else {
            return Vec::new();
        };
        let names = self.expand(&informer.names, &mut why);
        // An informer that can list but not watch syncs, then goes stale between relists.
        let effects = [("list", why.effect.unwrap_or(Effect::Hangs)), ("watch", Effect::Degrades)];
        iproduct!(informer.resource.iter(), effects)
            .map(|(resource, (verb, effect))| {
                let why = Why { effect: Some(effect), ..why.clone() };
                Need::new(named(resource.0.clone(), &[verb], &names), place.clone(), why)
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
        let Some((place, mut why)) = self.qualify(&qualifiers, by, entry.line) else {
            return Vec::new();
        };
        if let Some(election) = &entry.leader_election {
            let names = self.expand(election.name.as_slice(), &mut why);
            return leader_election(election, &names, &place, &why);
        }
        if let Some(sets) = &entry.any_of {
            let choice = |sets| Need::new(Demand::AnyOf(sets), place.clone(), why.clone());
            return self.any_of(sets, by, &qualifiers, choice);
        }
        let demands = self.demands(entry, &mut why);
        demands.into_iter().map(|demand| Need::new(demand, place.clone(), why.clone())).collect()
    }

    /// A set whose conditions fail is no way out, and one whose conditions may fail is none to rely on.
    fn any_of(
        &self,
        sets: &[Vec<Located<NeedEntry>>],
        by: &str,
        outer: &Qualifiers,
        choice: impl Fn(Vec<Vec<Need>>) -> Need,
    ) -> Vec<Need> {
        let (mut sure, mut unsure, mut doubt) = (Vec::new(), Vec::new(), None);
        for set in sets {
            match condition::any(set.iter().map(|entry| condition::applies(&entry.when, &self.context))) {
                Ok(true) => sure.push(self.needs(set, by, outer)),
                Ok(false) => {}
                Err(reason) => {
                    unsure.extend(self.needs(set, by, outer));
                    doubt = Some(reason);
                }
            }
        }
        sure.retain(|set| !set.is_empty());
        match doubt {
            _ if sure.is_empty() => unsure,
            Some(doubt) => vec![undecided(choice(sure), &doubt)],
            None => vec![choice(sure)],
        }
    }

    fn demands(&self, entry: &NeedEntry, why: &mut Why) -> Vec<Demand> {
        let verbs: Vec<String> = entry.verbs.iter().map(|verb| verb.to_lowercase()).collect();
        let write_verbs = if verbs.is_empty() { vec!["create".into()] } else { verbs.clone() };
        let names = self.expand(&entry.names, why);
        let mut demands = Vec::new();
        demands.extend(entry.resource.iter().flat_map(|list| list.iter()).map(|resource| Demand::Resource {
            resource: resource.0.clone(),
            verbs: verbs.clone(),
            names: names.clone(),
        }));
        demands.extend(entry.path.clone().map(|path| Demand::Url { path, verbs }));
        demands.extend(entry.events.map(|api| Demand::Events {
            group: match api {
                EventsApi::Core => String::new(),
                EventsApi::Events => "events.k8s.io".into(),
            },
            about: entry.about.as_deref().cloned(),
        }));
        if entry.metrics_auth {
            demands.extend(
                [("authentication.k8s.io", "tokenreviews"), ("authorization.k8s.io", "subjectaccessreviews")]
                    .map(|(group, plural)| Demand::verbs(ResourceName::exact(group, plural), &["create"])),
            );
        }
        demands.extend(entry.owner.iter().flat_map(|list| list.iter()).map(|owner| Demand::Owner {
            owner: owner.0.clone(),
            adopts: entry.adopts.iter().map(|child| child.0.clone()).collect(),
        }));
        for (kind, role) in [(RoleKind::Role, &entry.role), (RoleKind::ClusterRole, &entry.cluster_role)] {
            demands.extend(role.iter().flat_map(|role| self.roles(kind, role, &write_verbs, why)));
        }
        for (cluster_wide, binding) in [(false, &entry.role_binding), (true, &entry.cluster_role_binding)] {
            demands.extend(binding.iter().flat_map(|b| self.bindings(cluster_wide, b, &write_verbs, why)));
        }
        demands
    }

    fn roles(&self, kind: RoleKind, role: &RoleEntry, verbs: &[String], why: &mut Why) -> Vec<Demand> {
        let copies = match role.copies.as_ref().map(|name| self.context.expand(name)) {
            Some(Ok(names)) if !names.is_empty() => names.into_iter().map(Some).collect(),
            Some(Err(doubt)) => {
                *why = why.clone().undecided(&doubt);
                vec![Some(String::new())]
            }
            _ => vec![None],
        };
        let writes = iproduct!(self.role_names(&role.name, why), copies).map(|(name, copies)| RoleWrite {
            kind,
            name,
            verbs: verbs.to_vec(),
            rules: role.rules.clone(),
            copies,
            aggregation_rule: role.aggregation_rule,
            bound: role.bound,
        });
        writes.map(Demand::Role).collect()
    }

    fn bindings(
        &self,
        cluster_wide: bool,
        entry: &BindingEntry,
        verbs: &[String],
        why: &mut Why,
    ) -> Vec<Demand> {
        let role_kind = if entry.role.is_some() { RoleKind::Role } else { RoleKind::ClusterRole };
        let roles = entry.role.iter().chain(&entry.cluster_role).flat_map(|name| self.role_names(name, why));
        roles
            .map(|role| {
                Demand::Binding(BindingWrite { cluster_wide, role_kind, role, verbs: verbs.to_vec() })
            })
            .collect()
    }

    /// Where an entry applies and why, or `None` if its conditions rule it out.
    fn qualify(&self, qualifiers: &Qualifiers, by: &str, line: u64) -> Option<(Place, Why)> {
        let is_due = |phase| phase == Phase::Install || self.context.facts.phases.contains(&phase);
        let is_required = qualifiers.optional != Some(true) && qualifiers.phase.is_none_or(is_due);
        let mut why = Why {
            level: if is_required { Level::Required } else { Level::Optional },
            effect: qualifiers.effect,
            reason: qualifiers.reason.map(Into::into),
            source: qualifiers.source.map(Into::into),
            origin: Some(Origin { file: self.probe.path.clone(), line }),
            ..Why::new(by, Basis::Stated)
        };
        match condition::all(qualifiers.when.iter().map(|when| when.holds(&self.context))) {
            Ok(true) => {}
            Ok(false) => return None,
            Err(doubt) => why = why.undecided(&doubt),
        }
        let place = self.place(qualifiers).unwrap_or_else(|doubt| {
            // Whatever is allowed cluster-wide is allowed in the namespace that we cannot name.
            why = why.clone().undecided(&doubt);
            Place::Cluster
        });
        Some((place, why))
    }

    fn place(&self, qualifiers: &Qualifiers) -> Result<Place, String> {
        let namespaces = self.expand_all(qualifiers.namespaces)?;
        if !namespaces.is_empty() {
            return Ok(Place::Namespaces(namespaces));
        }
        if let Some(template) = qualifiers.namespace_selector
            && let terms @ [_, ..] = self.context.expand(template)?.as_slice()
        {
            return terms.join(",").parse().map(Place::Selector);
        }
        Ok(match qualifiers.scope {
            None | Some(ScopeName::Watched) => Place::Watched,
            Some(ScopeName::Own) => Place::Own,
            Some(ScopeName::Cluster) => Place::Cluster,
        })
    }

    fn expand_all(&self, templates: &[String]) -> Result<Vec<String>, String> {
        let values: Result<Vec<_>, _> = templates.iter().map(|text| self.context.expand(text)).collect();
        Ok(values?.concat())
    }

    /// A name that cannot be told is left out: whatever is allowed unnamed is allowed by name.
    fn expand(&self, templates: &[String], why: &mut Why) -> Vec<String> {
        self.expand_all(templates).unwrap_or_else(|doubt| {
            *why = why.clone().undecided(&doubt);
            Vec::new()
        })
    }

    /// At least one, which is empty if it is not known.
    fn role_names(&self, template: &String, why: &mut Why) -> Vec<String> {
        let names = self.expand(std::slice::from_ref(template), why);
        if names.is_empty() { vec![String::new()] } else { names }
    }
}

fn undecided(need: Need, doubt: &str) -> Need {
    let all = |set: Vec<Need>| set.into_iter().map(|need| undecided(need, doubt)).collect();
    let demand = match need.demand {
        Demand::AnyOf(sets) => Demand::AnyOf(sets.into_iter().map(all).collect()),
        demand => demand,
    };
    Need::new(demand, need.place, need.why.undecided(doubt))
}

fn named(resource: ResourceName, verbs: &[&str], names: &[String]) -> Demand {
    let verbs = verbs.iter().map(|verb| verb.to_string()).collect();
    Demand::Resource { resource, verbs, names: names.to_vec() }
}

fn leader_election(election: &LeaderElection, names: &[String], place: &Place, why: &Why) -> Vec<Need> {
    let core = |plural| ResourceName::exact("", plural);
    let lease = ResourceName::exact("coordination.k8s.io", "leases");
    let required = |demand| Need::new(demand, place.clone(), why.clone());
    let optional = |demand, reason| {
        let why = Why { effect: Some(Effect::Degrades), ..why.optional().because(reason) };
        Need::new(demand, place.clone(), why)
    };
    let locks = match election.lock {
        Lock::Lease => vec![lease],
        Lock::Configmap => vec![core("configmaps")],
        Lock::ConfigmapAndLease => vec![core("configmaps"), lease],
        Lock::LeaderForLife => {
            return vec![
                required(named(core("configmaps"), &["get", "create"], names)),
                required(Demand::verbs(core("pods"), &["get"])),
                optional(Demand::verbs(core("pods"), &["delete"]), "clears an evicted leader"),
            ];
        }
    };
    let events = Demand::Events { group: String::new(), about: None };
    let locks = locks.into_iter().map(|lock| required(named(lock, &["get", "create", "update"], names)));
    locks.chain([optional(events, "announces the new leader")]).collect()
}
