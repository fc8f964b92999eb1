//! Finds the few rules that may be about a request, among a great many.

use itertools::{Either, Itertools};

use super::hashed::{hash, under};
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
    /// `None` if the rules are too few to need it.
    sorted: Option<Vec<(u64, Place)>>,
}

impl<Place: Copy + Ord> RuleIndex<Place> {
    pub fn of<'a>(rules: impl Iterator<Item = (Place, &'a PolicyRule)> + Clone) -> Self {
        if rules.clone().nth(FEW_RULES).is_none() {
            return Self { sorted: None };
        }
        let mut sorted = Vec::new();
        for (place, rule) in rules {
            let groups = rule.api_groups.iter().map(|group| About::Group(group));
            let plurals = rule.resources.iter().filter_map(|path| path.split('/').next()).map(About::Plural);
            let url = rule.non_resource_urls.first().map(|_| About::Url);
            sorted.extend(groups.chain(plurals).chain(url).map(|about| (hash(about), place)));
        }
        sorted.sort_unstable();
        sorted.dedup();
        Self { sorted: Some(sorted) }
    }

    /// In order, the places of all the rules that are about each of these, and of a few others.
    /// `every_place` is gone through where the rules are few.
    pub fn candidates<Every>(
        &self,
        all: &[About],
        every_place: Every,
    ) -> impl Iterator<Item = Place> + use<'_, Place, Every>
    where
        Every: Iterator<Item = Place>,
    {
        let Some(sorted) = &self.sorted else { return Either::Left(every_place) };
        let under = |about: About| under(sorted, hash(about));
        let lists = all.iter().map(|about| match *about {
            About::Group(_) => (under(*about), under(About::Group("*"))),
            About::Plural(_) => (under(*about), under(About::Plural("*"))),
            About::Url => (under(*about), &[][..]),
        });
        let (named, starred) =
            lists.min_by_key(|(named, starred)| named.len() + starred.len()).unwrap_or_default();
        let place = |(_, place): &(u64, Place)| *place;
        Either::Right(named.iter().map(place).merge(starred.iter().map(place)).dedup())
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
        let index = RuleIndex::of(all.iter().enumerate());
        for text in
            ["pods", "pods/log", "pods/scale", "a.apps", "/xy", "*.*", "widgets7.a.io", "widgets.g7.io"]
        {
            let access = access(&format!("get {text}"));
            let candidates = index.candidates(&About::target(&access.target), 0..all.len()).collect_vec();
            assert!(candidates.len() < 10, "{text}");
            let allowing = candidates.into_iter().filter(|at| all[*at].allows(&access));
            assert!(allowing.eq(all.iter().positions(|rule| rule.allows(&access))), "{text}");
        }
    }
}
