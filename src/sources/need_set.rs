//! What a stream has shown so far: each need once, and never more than fits in memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};

use super::collected::Collected;
use crate::model::{Access, Basis, Finding, Need, NeedScope, PolicyRule, Provenance, Requirement, Subject};

/// A need takes about 700 bytes, and one that holds rules counts as several.
const MAX_NEEDS: usize = 25_000;
/// A fix drops sample names anyway, so a few show all that there is to see.
const MAX_SAMPLES: usize = 3;
const MAX_NAMES: usize = 200;
const MAX_NOTES: usize = 20;

#[derive(Default)]
pub struct NeedSet {
    collected: Collected,
    hasher: RandomState,
    /// From the hash of a subject, demand and place to the need's position.
    positions: HashMap<u64, usize>,
    /// How many names are kept for an access, by the hash of all but the name.
    names: HashMap<u64, usize>,
    weight: usize,
    has_dropped_names: bool,
    has_dropped_needs: bool,
}

impl NeedSet {
    /// Returns whether this access, under yet another name, could still be kept.
    pub fn request(
        &mut self,
        subject: Option<&Subject>,
        access: &Access,
        need_scope: &NeedScope,
        provenance: Provenance,
    ) -> bool {
        let namespaces = if let NeedScope::Namespaces(names) = need_scope { names.as_slice() } else { &[] };
        let context = (subject, std::mem::discriminant(need_scope), namespaces);
        let key = self.hasher.hash_one((context, access));
        let is_named = access.resource().is_some_and(|resource| !resource.name.is_empty());
        if is_named && !self.positions.contains_key(&key) && self.weight < MAX_NEEDS {
            let family = self.hasher.hash_one((context, access.unnamed(), provenance.name_is_sample));
            let kept = self.names.entry(family).or_default();
            if *kept >= if provenance.name_is_sample { MAX_SAMPLES } else { MAX_NAMES } {
                self.has_dropped_names = true;
                return false;
            }
            *kept += 1;
        }
        self.keep(key, subject, Need::new(access.into(), need_scope.clone(), provenance));
        !self.has_dropped_needs
    }

    /// For a need that is more than one request.
    pub fn need(&mut self, subject: Option<&Subject>, need: Need) {
        let requirements: Vec<&Requirement> = match &need.requirement {
            Requirement::AnyOf(sets) => sets.iter().flatten().map(|inner| &inner.requirement).collect(),
            requirement => vec![requirement],
        };
        let key = self.hasher.hash_one((subject, format!("{requirements:?}{:?}", need.scope)));
        self.keep(key, subject, need);
    }

    fn keep(&mut self, key: u64, subject: Option<&Subject>, need: Need) {
        match self.positions.entry(key) {
            Entry::Occupied(position) => {
                // What was seen, or is certain, says more than what an earlier line only implied.
                let rank = |provenance: &Provenance| (provenance.level, provenance.basis == Basis::Observed);
                let known = &mut self.collected.needs[*position.get()].1;
                if rank(&need.provenance) > rank(&known.provenance) {
                    *known = need;
                }
            }
            Entry::Vacant(_) if self.weight >= MAX_NEEDS => self.has_dropped_needs = true,
            Entry::Vacant(position) => {
                self.weight += weight(&need.requirement);
                position.insert(self.collected.needs.len());
                self.collected.needs.push((subject.cloned(), need));
            }
        }
    }

    /// No further need will be kept, and a note will say so.
    pub fn is_full(&self) -> bool {
        self.has_dropped_needs
    }

    pub fn finding(&mut self, finding: Finding) {
        self.collected.findings.push((None, finding));
    }

    pub fn note(&mut self, note: String) {
        if self.collected.notes.len() < MAX_NOTES && !self.collected.notes.contains(&note) {
            self.collected.notes.push(note);
        }
    }

    pub fn close(mut self, file: &str) -> Collected {
        if self.has_dropped_names {
            let note =
                format!("{file} names many objects for the same request; only the first few are checked.");
            self.collected.notes.push(note);
        }
        if self.has_dropped_needs {
            self.collected.notes.push(format!(
                "{file} shows more than the limit of {MAX_NEEDS} different needs, and the rest are not checked. \
                 Filter it first, for example by account."
            ));
        }
        self.collected
    }
}

fn weight(requirement: &Requirement) -> usize {
    let words = |rule: &PolicyRule| {
        let lists =
            [&rule.api_groups, &rule.resources, &rule.resource_names, &rule.non_resource_urls, &rule.verbs];
        lists.iter().map(|list| list.len()).sum::<usize>()
    };
    match requirement {
        Requirement::Hold { rules, .. } => rules.iter().map(|rule| 1 + words(rule) / 8).sum(),
        Requirement::AnyOf(sets) => sets.len(),
        _ => 1,
    }
}
