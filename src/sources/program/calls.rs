//! The requests that a program's calls come to.

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};

use super::needs::{Chance, Needs, Whereabouts, origin};
use super::resources::{self, Named, Presence};
use super::startup::Reached;
use crate::analysis::program::{Call, Doubt, Name, Operation, Setting, Target, Text};
use crate::model::text::{list, plural};
use crate::model::{
    Access, Effect, Need, NeedScope, NeededBy, Omission, OmissionKind, Provenance, Requirement, Resource,
    ResourceName, STANDARD_VERBS,
};
use crate::sources::certainty::Certainty;
use crate::sources::framework;

impl<'a> Needs<'a> {
    pub(super) fn add_calls(&mut self) {
        let mut of_any_kind = Vec::new();
        for call in &self.startup.program.calls {
            let Some(chance) = self.chance(&call.source) else { continue };
            let named = call
                .target
                .iter()
                .flat_map(|target| resources::name(target, self.installation.discovery))
                .collect_vec();
            match (call.operation, &call.target, &call.subresource) {
                (Operation::RecordEvent | Operation::RecordNewEvent, ..) => self.add_event(call, &named),
                (Operation::Own, Some(_), _) => self.add_owner(call, &named, &chance),
                (_, Some(Target { name: Name::Path(path), .. }), Some(method)) => {
                    self.add_url(call, path, method, &chance)
                }
                (Operation::Approve | Operation::Sign | Operation::Attest, ..) => {
                    self.add_signer(call, &chance)
                }
                (operation, Some(target), Some(subresource)) if operation != Operation::Unknown => {
                    if named.is_empty() {
                        self.unknown_kinds.insert(target);
                    }
                    named
                        .iter()
                        .for_each(|named| self.add_requests(call, target, named, subresource, &chance));
                }
                (Operation::Own, ..) if !self.installation.enforces_owners() => {}
                _ if chance.certainty == Certainty::Off => {}
                _ => of_any_kind.push(call),
            }
        }
        for calls in of_any_kind.chunk_by(|a, b| a.source.place.file == b.source.place.file) {
            self.add_calls_of_any_kind(calls);
        }
        let own =
            list(self.unknown_kinds.iter().filter(|kind| kind.is_own).map(|kind| kind.name.as_str()), 6);
        if !own.is_empty() {
            let message = format!(
                "No served resource has the operator's kind {own}. Install its CRD, or add it to the manifests."
            );
            self.omissions.push(Omission::new(OmissionKind::UnresolvedKind, message));
        }
    }

    fn add_event(&mut self, call: &Call, named: &[Named]) {
        let about =
            named.iter().find(|named| named.presence == Presence::Served).map(|it| it.spellings[0].clone());
        let group = if call.operation == Operation::RecordEvent { "" } else { "events.k8s.io" };
        let provenance = self.provenance(&call.source, "events", "event recorded");
        self.push(framework::events(group, about, NeedScope::Watched, &provenance));
    }

    fn add_owner(&mut self, call: &Call, named: &[Named], chance: &Chance) {
        let provenance = chance.weigh(self.provenance(&call.source, "owner", "owner reference set"));
        for named in named.iter().filter(|named| named.presence == Presence::Served) {
            let owner = Requirement::Owner { owner: named.spellings[0].clone(), adopts: Vec::new() };
            self.push(Need::new(
                owner,
                NeedScope::Watched,
                Provenance { namespace_is_open: true, ..provenance.clone() },
            ));
        }
    }

    fn add_url(&mut self, call: &Call, path: &str, method: &str, chance: &Chance) {
        let provenance =
            self.provenance(&call.source, call.source.place.file_name(), &format!("{method} of {path}"));
        let url = Requirement::Url { path: path.into(), verbs: vec![method.into()] };
        self.push(Need::new(url, NeedScope::Cluster, chance.weigh(provenance)));
    }

    fn add_signer(&mut self, call: &Call, chance: &Chance) {
        let verbs = verbs_of(call.operation);
        let provenance = self.provenance(
            &call.source,
            call.source.place.file_name(),
            &format!("{} for a signer", verbs[0]),
        );
        let signers = Requirement::verbs(ResourceName::exact("certificates.k8s.io", "signers"), verbs);
        self.push(Need::new(
            signers,
            NeedScope::Cluster,
            chance.weigh(Provenance { name_is_open: true, ..provenance }),
        ));
    }

    fn add_requests(
        &mut self,
        call: &Call,
        target: &Target,
        named: &Named,
        subresource: &str,
        chance: &Chance,
    ) {
        // A helper that many kinds pass through seems to do to each what it does to any.
        let lacks_part = named
            .served
            .is_some_and(|it| !subresource.is_empty() && !it.subresources.contains_key(subresource));
        if lacks_part && (!target.is_own || call.source.doubt.is_some()) {
            return;
        }
        let chance = chance.and(&self.chance_of_kind(call, target, named));
        let names = self.startup.settle(&call.name);
        let name = names.constant().filter(|name| !name.is_empty());
        let is_for_all = names.constant() == Some("") && call.operation.is_on_collection();
        let whereabouts = match named.is_namespaced {
            true => self.whereabouts(
                &call.namespace,
                call.operation.is_on_collection()
                    || call.operation == Operation::DeleteCollection && call.namespace == Text::empty(),
            ),
            false => vec![Whereabouts { scope: NeedScope::Cluster, is_open: false, chance: Chance::SURE }],
        };
        for &verb in verbs_of(call.operation) {
            let mut chance = chance.clone();
            match (call.operation, verb) {
                (Operation::Apply, "create") if !subresource.is_empty() => continue,
                (Operation::Apply, "create") => {
                    chance = chance.and(&Chance::undecided("an apply creates only what is not there yet"))
                }
                _ => {}
            }
            let takes_name = !subresource.is_empty() || !["create", "deletecollection"].contains(&verb);
            // A rule for all objects is the safer advice, and one for just that name will do.
            let names = [Some(Vec::new()), name.filter(|_| takes_name).map(|name| vec![name.to_string()])];
            let ways = iproduct!(&named.spellings, names.iter().flatten()).map(|(resource, names)| {
                Requirement::Resource {
                    resource: ResourceName { subresource: subresource.into(), ..resource.clone() },
                    verbs: vec![verb.into()],
                    names: names.clone(),
                }
            });
            let name_is_open = takes_name && name.is_none() && !is_for_all;
            let provenance = Provenance { name_is_open, ..self.reason(call, target, subresource, verb) };
            for at in &whereabouts {
                self.add(ways.clone().collect(), at, &chance, provenance.clone());
            }
        }
    }

    fn chance_of_kind(&self, call: &Call, target: &Target, named: &Named) -> Chance {
        let discovery = self.installation.discovery;
        let is_left_out = || {
            let own = self
                .startup
                .program
                .calls
                .iter()
                .filter_map(|call| call.target.as_ref())
                .filter(|it| it.is_own);
            let mut groups = own.flat_map(|it| &it.groups);
            let has_no_crds = !groups.any(|group| discovery.has_group(group));
            discovery.built_in_groups.is_some()
                && (has_no_crds || target.groups.iter().any(|it| discovery.has_group(it)))
        };
        match named.presence {
            _ if named.spellings[0].name == "events" && call.operation.is_write() => {
                Chance::optional("only an event is lost")
            }
            Presence::Served => self.gate_of(target).map_or(Chance::SURE, |gate| {
                Chance::undecided(format!("{gate}, without which it does not watch that kind, is off"))
            }),
            Presence::Ambiguous => Chance::undecided("several groups have this kind"),
            // Its own CRD ships with it, so the manifests merely leave it out, or the cluster wrongly lacks it.
            Presence::Absent if target.is_own && (call.operation == Operation::Inform || is_left_out()) => {
                Chance::SURE
            }
            Presence::Absent => Chance::optional("only where that API is served"),
        }
    }

    /// The feature gate that turns off every informer on a kind. Programs test such a gate in one place, and then
    /// go by the fields of objects that the gate would have refused.
    fn gate_of(&self, target: &Target) -> Option<&Setting> {
        let is_of_kind = |call: &&Call| match call.target.as_ref().map(|it| &it.name) {
            Some(Name::Resource(name)) => *name == plural(target.name.as_str()),
            name => name == Some(&target.name),
        };
        let informers = self.startup.program.calls.iter().filter(|call| call.operation == Operation::Inform);
        let mut gate = None;
        for Call { source, .. } in informers.filter(is_of_kind) {
            let mut switches = (self.startup.reaches(&source.when) == Reached::No)
                .then(|| self.startup.switches(&source.when))?
                .into_iter();
            gate = Some(switches.find(|setting| matches!(setting, Setting::Gate(_)))?);
        }
        gate
    }

    fn reason(&self, call: &Call, target: &Target, subresource: &str, verb: &str) -> Provenance {
        let (kind, file) = (target.name.as_str(), call.source.place.file_name());
        let part = if subresource.is_empty() { String::new() } else { format!("the {subresource} of ") };
        let (by, what) = match call.operation {
            _ if call.source.doubt == Some(Doubt::ForScrapes) => {
                ("metrics".into(), "review of each scrape".into())
            }
            Operation::Inform => (NeededBy::Informer, format!("informer on {kind}")),
            Operation::ReadCached => (NeededBy::CachedRead, format!("cached read of {kind}")),
            Operation::Apply => (file.into(), format!("apply of {part}{kind}")),
            _ => (file.into(), format!("{verb} of {part}{kind}")),
        };
        // An informer that can list but not watch syncs, then goes stale between relists.
        let hangs = matches!(call.operation, Operation::Inform | Operation::ReadCached) && verb == "list";
        Provenance {
            effect: Some(if hangs { Effect::Hangs } else { Effect::Degrades }),
            ..self.provenance(&call.source, by, &what)
        }
    }

    /// Only a wildcard covers a call whose kind is not known. Without one, it is an omission.
    fn add_calls_of_any_kind(&mut self, calls: &[&Call]) {
        let mut by_access: IndexMap<_, &Call> = IndexMap::new();
        for call in calls {
            let part = if call.operation == Operation::Own {
                Some("finalizers")
            } else {
                call.subresource.as_deref()
            };
            let resource =
                Resource { subresource: part.unwrap_or_default().into(), ..Resource::new("*", "*") };
            for (verb, at) in
                iproduct!(verbs_of(call.operation), self.whereabouts(&call.namespace, true).iter())
            {
                by_access.entry((Access::new(verb, resource.clone()), at.scope.clone())).or_insert(call);
            }
        }
        let verbs = by_access.keys().map(|(access, _)| access.verb.clone()).unique().collect_vec();
        let message = format!(
            "The operator asks to {} objects whose kind could not be told, at {}. Give those needs with --need.",
            list(&verbs, 8),
            list(calls.iter().map(|call| &call.source.place).unique(), 3),
        );
        let omission = Omission::new(OmissionKind::UnresolvedCall, message);
        let omission = Omission { may_need: verbs, ..omission.at(Some(origin(&calls[0].source.place))) };
        for ((access, scope), call) in by_access {
            let what = format!("{} of any kind", access.verb);
            let provenance = self.provenance(&call.source, call.source.place.file_name(), &what);
            self.push(Need::new(
                Requirement::OmittedUnless { access, omission: omission.clone() },
                scope,
                provenance,
            ));
        }
    }
}

pub(super) fn verbs_of(operation: Operation) -> &'static [&'static str] {
    match operation {
        Operation::Get => &["get"],
        Operation::List => &["list"],
        Operation::Watch => &["watch"],
        Operation::Inform | Operation::ReadCached => &["list", "watch"],
        Operation::Create => &["create"],
        Operation::Update | Operation::Own => &["update"],
        Operation::Patch => &["patch"],
        Operation::Apply => &["patch", "create"],
        Operation::Delete => &["delete"],
        Operation::DeleteCollection => &["deletecollection"],
        Operation::Approve => &["approve"],
        Operation::Sign => &["sign"],
        Operation::Attest => &["attest"],
        Operation::RecordEvent | Operation::RecordNewEvent => &["create", "patch"],
        Operation::Unknown => &STANDARD_VERBS,
    }
}
