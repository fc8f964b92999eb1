//! Finds the few rules that may be about a request, among a great many.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::model::{PolicyRule, Target};

/// Up to here, going through all the rules is as fast.
const FEW_RULES: usize = 250;

/// What a rule must name, or have a wildcard for.
#[derive(Clone, Copy, Hash)]
pub enum About<'a> {
    Group(&'a str),
    /// With any subresource.
    Plural(&'a str),
    Url,
}

/// The place of each rule, under the hash of each thing that it names.
pub struct RuleIndex<Place> {
    sorted: Vec<(u64, Place)>,
}

impl<Place: Copy + Ord> RuleIndex<Place> {
    /// `None` if they are too few to need one.
    pub fn of<'a>(rules: impl Iterator<Item = (Place, &'a PolicyRule)> + Clone) -> Option<Self> {
        rules.clone().nth(FEW_RULES)?;
        let mut sorted = Vec::new();
        for (place, rule) in rules {
            let groups = rule.api_groups.iter().map(|group| About::Group(group));
            let plurals = rule.resources.iter().filter_map(|path| path.split('/').next()).map(About::Plural);
            let url = rule.non_resource_urls.first().map(|_| About::Url);
            sorted
                .extend(groups.chain(plurals).chain(url).map(|about| (FxBuildHasher.hash_one(about), place)));
        }
        sorted.sort_unstable();
        sorted.dedup();
        Some(Self { sorted })
    }

    /// In order, the places of all the rules that are about each of these, and of a few others.
    pub fn candidates(&self, all: &[About]) -> impl Iterator<Item = Place> + use<'_, Place> {
        let lists = all.iter().map(|about| match *about {
            About::Group(_) => (self.under(*about), self.under(About::Group("*"))),
            About::Plural(_) => (self.under(*about), self.under(About::Plural("*"))),
            About::Url => (self.under(*about), &[][..]),
        });
        let (named, starred) =
            lists.min_by_key(|(named, starred)| named.len() + starred.len()).unwrap_or_default();
        let place = |(_, place): &(u64, Place)| *place;
        named.iter().map(place).merge(starred.iter().map(place)).dedup()
    }

    fn under(&self, about: About) -> &[(u64, Place)] {
        let wanted = FxBuildHasher.hash_one(about);
        let from = &self.sorted[self.sorted.partition_point(|(hash, _)| *hash < wanted)..];
        &from[..from.partition_point(|(hash, _)| *hash == wanted)]
    }
}

impl<'a> About<'a> {
    /// What every rule that matches the target is about.
    pub fn target(target: &'a Target) -> [Self; 2] {
        match target {
            Target::Resource(resource) => [Self::Group(&resource.group), Self::Plural(&resource.plural)],
            Target::Url(_) => [Self::Url; 2],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rbac::fixtures::{access, rules};

    #[test]
    fn no_rule_that_matches_is_left_out() {
        let mut all = rules("get pods; get *.apps; get pods.*; get */scale; get pods/log; get /x*; get *.*");
        all.extend((0..FEW_RULES).flat_map(|n| rules(&format!("get widgets{n}.a.io; get widgets.g{n}.io"))));
        let index = RuleIndex::of(all.iter().enumerate()).unwrap();
        for text in
            ["pods", "pods/log", "pods/scale", "a.apps", "/xy", "*.*", "widgets7.a.io", "widgets.g7.io"]
        {
            let access = access(&format!("get {text}"));
            let candidates = index.candidates(&About::target(&access.target)).collect_vec();
            assert!(candidates.len() < 10, "{text}");
            let allowing = candidates.into_iter().filter(|at| all[*at].allows(&access));
            assert!(allowing.eq(all.iter().positions(|rule| rule.allows(&access))), "{text}");
        }
    }
}
