//! What a stream has shown so far: each need once, and never more than fits in memory.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, RandomState};

use super::extract::Extract;
use crate::model::{
    Access, Basis, Finding, Need, NeedScope, Omission, OmissionKind, PolicyRule, Provenance, Requirement,
    Subject,
};

/// A need takes about 700 bytes, and one that holds rules counts as several.
const MAX_NEEDS: usize = 25_000;
/// A fix drops sample names anyway, so a few show all that there is to see.
const MAX_SAMPLES: usize = 3;
const MAX_NAMES: usize = 200;
/// Of one kind. A few show what is wrong with an input.
const MAX_OMISSIONS: usize = 5;
const MAX_FINDINGS: usize = 100;

#[derive(Default)]
pub struct NeedSet {
    /// The name of the input, for messages.
    name: String,
    extract: Extract,
    hasher: RandomState,
    /// From the hash of a subject, requirement and scope to the need's position.
    positions: HashMap<u64, usize>,
    /// How many names are kept for an access, by the hash of all but the name.
    names: HashMap<u64, usize>,
    weight: usize,
    is_full: bool,
}

impl NeedSet {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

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
            let most = if provenance.name_is_sample { MAX_SAMPLES } else { MAX_NAMES };
            if *kept >= most {
                self.more_names(family, most, subject, access, need_scope, provenance);
                return false;
            }
            *kept += 1;
        }
        self.keep(key, subject, Need::new(access.into(), need_scope.clone(), provenance));
        !self.is_full
    }

    fn more_names(
        &mut self,
        key: u64,
        most: usize,
        subject: Option<&Subject>,
        access: &Access,
        scope: &NeedScope,
        provenance: Provenance,
    ) {
        if self.positions.contains_key(&key) {
            return;
        }
        let access = access.unnamed();
        let message = format!(
            "{} shows {access} under more than the limit of {most} names, and the rest are not checked. \
             Grant it on any name, or give the others with --need.",
            self.name
        );
        let omission = Omission::new(OmissionKind::LimitReached, message);
        self.keep(
            key,
            subject,
            Need::new(Requirement::OmittedUnless { access, omission }, scope.clone(), provenance),
        );
    }

    /// Any one of these would do.
    pub fn any_of(
        &mut self,
        subject: Option<&Subject>,
        accesses: &[Access],
        scope: &NeedScope,
        provenance: Provenance,
    ) {
        if let [only] = accesses {
            self.request(subject, only, scope, provenance);
            return;
        }
        let sets =
            accesses.iter().map(|access| vec![Need::new(access.into(), scope.clone(), provenance.clone())]);
        self.need(subject, Need::new(Requirement::AnyOf(sets.collect()), scope.clone(), provenance));
    }

    /// For a need that is more than one request.
    pub fn need(&mut self, subject: Option<&Subject>, need: Need) {
        let requirements: Vec<&Requirement> = match &need.requirement {
            Requirement::AnyOf(sets) => sets.iter().flatten().map(|inner| &inner.requirement).collect(),
            // Its omission names a line, which differs in each repeat.
            Requirement::OmittedUnless { access, .. } => {
                let key = self.hasher.hash_one((subject, access, &need.scope, "omitted"));
                return self.keep(key, subject, need);
            }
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
                let known = &mut self.extract.needs[*position.get()].1;
                if rank(&need.provenance) > rank(&known.provenance) {
                    *known = need;
                }
            }
            Entry::Vacant(_) if self.weight >= MAX_NEEDS => {
                if !std::mem::replace(&mut self.is_full, true) {
                    let message = format!(
                        "{} shows more than the limit of {MAX_NEEDS} different needs, and the rest are not checked. \
                         Filter it first, for example by account.",
                        self.name
                    );
                    self.extract.omissions.push(Omission::new(OmissionKind::LimitReached, message));
                }
            }
            Entry::Vacant(position) => {
                self.weight += weight(&need.requirement);
                position.insert(self.extract.needs.len());
                self.extract.needs.push((subject.cloned(), need));
            }
        }
    }

    /// No further need will be kept, and an omission says so.
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    /// A few show what is wrong, and each is kept once.
    pub fn finding(&mut self, subject: Option<&Subject>, finding: Finding) {
        let known = &mut self.extract.findings;
        if known.len() < MAX_FINDINGS
            && !known.iter().any(|(of, it)| of.as_ref() == subject && it.message == finding.message)
        {
            known.push((subject.cloned(), finding));
        }
    }

    /// For what was not read of one subject's requests, which stops no pass of the others.
    pub fn omit_for(&mut self, subject: &Subject, omission: Omission) {
        let known = &mut self.extract.subjects_omissions;
        if known.len() >= MAX_FINDINGS {
            self.omit(omission);
        } else if !known.iter().any(|(of, it)| of == subject && it.kind == omission.kind) {
            known.push((subject.clone(), omission));
        }
    }

    pub fn omit(&mut self, omission: Omission) {
        let known = &mut self.extract.omissions;
        let of_its_kind = known.iter().filter(|other| other.kind == omission.kind).count();
        if of_its_kind < MAX_OMISSIONS && known.iter().all(|other| other.message != omission.message) {
            known.push(omission);
        }
    }

    /// What has been kept so far. A need never changes its position.
    pub fn kept(&self) -> &Extract {
        &self.extract
    }

    pub fn close(self) -> Extract {
        self.extract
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
