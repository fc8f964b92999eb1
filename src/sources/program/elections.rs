//! The locks that a program's leader election takes.

use super::calls::verbs_of;
use super::needs::{Chance, Needs, Whereabouts};
use super::scopes::Settled;
use crate::analysis::program::{Election, Text};
use crate::model::{Effect, NeedScope, Provenance, Watching};
use crate::sources::framework;

impl Needs<'_> {
    pub(super) fn add_elections(&mut self) {
        for election in &self.startup.program.elections {
            if let Some(chance) = self.chance(&election.source) {
                self.add_election(election, &chance);
            }
        }
    }

    fn add_election(&mut self, election: &Election, chance: &Chance) {
        let name = self.startup.settle(&election.name);
        let name = name.constant().filter(|name| !name.is_empty());
        let provenance = self.provenance(&election.source, "leader election", "leader election");
        let of_lock =
            Provenance { effect: Some(Effect::Hangs), name_is_open: name.is_none(), ..provenance.clone() };
        let renewals: Vec<&str> = election.renewals.iter().flat_map(|it| verbs_of(*it)).copied().collect();
        for at in self.whereabouts_of_lock(&election.namespace) {
            self.push(framework::election_events(at.scope.clone(), &provenance));
            for resource in
                framework::locks(self.startup.settle(&election.lock).constant().unwrap_or_default())
            {
                self.add(
                    vec![framework::lock_renewed_by(&renewals, resource, name.map(String::from))],
                    &at,
                    chance,
                    of_lock.clone(),
                );
            }
        }
    }

    /// A lock without a namespace is in the Pod's own, and so are nearly all whose namespace is computed.
    fn whereabouts_of_lock(&self, namespace: &Text) -> Vec<Whereabouts> {
        let choices = self.startup.settle(namespace);
        let place = |settled: &Settled| match settled.namespaces(&self.startup.own) {
            Some(Watching::Listed(names)) => (NeedScope::Namespaces(names), choices.is_open, Chance::SURE),
            Some(Watching::All) => (NeedScope::Own, choices.is_open, Chance::SURE),
            Some(Watching::Unknown(why)) => (NeedScope::Cluster, true, Chance::undecided(why)),
            None => (NeedScope::Own, true, Chance::SURE),
        };
        choices
            .all
            .iter()
            .map(place)
            .map(|(scope, is_open, chance)| Whereabouts { scope, is_open, chance })
            .collect()
    }
}
