//! Finds the few ClusterRoles that an aggregated one may select, among a great many.

use std::collections::HashSet;

use itertools::Itertools;

use super::hashed::{hash, under};
use super::objects::{Role, RoleId};

#[derive(Clone, Debug)]
pub struct LabelIndex {
    cluster_roles: Vec<RoleId>,
    /// Only the labels that some selector requires.
    by_label: Vec<(u64, usize)>,
}

impl LabelIndex {
    pub fn of(cluster_roles: &[&Role]) -> Self {
        let selectors = cluster_roles.iter().flat_map(|role| &role.aggregates);
        let required: HashSet<u64> = selectors.flat_map(|it| it.alternatives()).flatten().map(hash).collect();
        let mut by_label = Vec::new();
        for (at, role) in cluster_roles.iter().enumerate() {
            let labels = role
                .labels
                .iter()
                .flat_map(|(key, value)| [hash((key, Some(value))), hash((key, None::<&String>))]);
            let labels = labels.filter(|label| required.contains(label));
            by_label.extend(labels.map(|label| (label, at)));
        }
        by_label.sort_unstable();
        Self { cluster_roles: cluster_roles.iter().map(|role| role.id.clone()).collect(), by_label }
    }

    /// In order, all that one of the indexed roles selects, and perhaps others.
    pub fn candidates(&self, aggregated: &Role) -> Vec<&RoleId> {
        let mut positions = Vec::new();
        for selector in &aggregated.aggregates {
            let lists_of =
                |labels: Vec<_>| labels.into_iter().map(|it| under(&self.by_label, hash(it))).collect_vec();
            let terms = selector.alternatives().into_iter().map(lists_of);
            let Some(shortest) = terms.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>())
            else {
                return self.cluster_roles.iter().collect();
            };
            positions.extend(shortest.into_iter().flatten().map(|(_, at)| *at));
        }
        positions.into_iter().sorted().dedup().map(|at| &self.cluster_roles[at]).collect()
    }
}
