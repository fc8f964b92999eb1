//! What is known of a cluster's namespaces, and which of them a selector picks.

use std::collections::BTreeMap;

use super::selector::{Labels, Selector};

/// Each namespace with its labels.
#[derive(Clone, Copy)]
pub enum Namespaces<'a> {
    All(&'a BTreeMap<String, Labels>),
    /// No cluster is asked, and a chart seldom holds the namespaces that its operator is to watch.
    InManifests(&'a BTreeMap<String, Labels>),
    /// The caller may not list them.
    Hidden,
}

impl Namespaces<'_> {
    /// Their names, or why they cannot be told and the way out.
    pub fn select(self, selector: &Selector) -> Result<Vec<String>, String> {
        let (Self::All(known) | Self::InManifests(known)) = self else {
            return Err(format!(
                "the namespaces labelled {selector} could not be listed. Run as a caller who may list them"
            ));
        };
        let selected = known.iter().filter(|(_, labels)| selector.matches(labels));
        let names: Vec<String> = selected.map(|(name, _)| name.clone()).collect();
        // A selector such as `!skip` also picks every namespace that the manifests do not have.
        if matches!(self, Self::InManifests(_)) && (names.is_empty() || selector.matches(&Labels::new())) {
            return Err(format!(
                "the manifests do not show which namespaces are labelled {selector}. Add those Namespaces"
            ));
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cluster_shows_that_no_namespace_matches() {
        let known = BTreeMap::from([("a".to_owned(), Labels::from([("team".into(), "a".into())]))]);
        let select = |namespaces: Namespaces, text: &str| namespaces.select(&text.parse().unwrap()).ok();
        assert_eq!(select(Namespaces::All(&known), "team=b"), Some(vec![]));
        assert_eq!(select(Namespaces::InManifests(&known), "team=a"), Some(vec!["a".into()]));
        assert_eq!(select(Namespaces::InManifests(&known), "team=b"), None);
        assert_eq!(select(Namespaces::InManifests(&known), "team!=b"), None);
        assert_eq!(select(Namespaces::Hidden, "team=a"), None);
    }
}
