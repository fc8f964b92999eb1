//! Which nodes a pod may run on, as far as that decides the image that it gets from an index.

use serde::Deserialize;

use crate::model::Labels;

/// The kubelet sets both.
const ARCHITECTURE_LABELS: [&str; 2] = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
/// Those that Kubernetes is released for.
const ARCHITECTURES: [&str; 5] = ["amd64", "arm64", "ppc64le", "s390x", "arm"];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeChoice {
    node_selector: Labels,
    affinity: Affinity,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Terms,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terms {
    node_selector_terms: Vec<Term>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Expression>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl NodeChoice {
    /// The architectures that the pod is limited to. Empty if it is not limited.
    pub fn architectures(&self) -> Vec<String> {
        let allowed: Vec<&str> = ARCHITECTURES.into_iter().filter(|name| self.allows(name)).collect();
        if allowed == ARCHITECTURES { Vec::new() } else { allowed.into_iter().map(Into::into).collect() }
    }

    /// The selector must hold, and so must every expression of any one term.
    fn allows(&self, architecture: &str) -> bool {
        let mut selected = ARCHITECTURE_LABELS.iter().filter_map(|label| self.node_selector.get(*label));
        let terms = &self.affinity.node_affinity.required.node_selector_terms;
        let holds = |term: &Term| term.match_expressions.iter().all(|it| it.allows(architecture));
        selected.all(|value| value == architecture) && (terms.is_empty() || terms.iter().any(holds))
    }
}

impl Expression {
    fn allows(&self, architecture: &str) -> bool {
        if !ARCHITECTURE_LABELS.contains(&self.key.as_str()) {
            return true;
        }
        let is_listed = self.values.iter().any(|value| value == architecture);
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            _ => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn architectures(spec: &str) -> Vec<String> {
        serde_saphyr::from_str::<NodeChoice>(spec).unwrap().architectures()
    }

    fn required(terms: &[&str]) -> String {
        let terms: Vec<String> = terms.iter().map(|it| format!("{{matchExpressions: [{it}]}}")).collect();
        format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{}]}}}}}}",
            terms.join(", ")
        )
    }

    #[test]
    fn a_selector_names_one_architecture() {
        assert_eq!(architectures("nodeSelector: {kubernetes.io/arch: arm64, disk: ssd}"), ["arm64"]);
        assert!(architectures("nodeSelector: {kubernetes.io/os: linux}").is_empty());
    }

    #[test]
    fn terms_are_alternatives() {
        let arm = "{key: kubernetes.io/arch, operator: In, values: [arm64]}";
        let not_amd = "{key: kubernetes.io/arch, operator: NotIn, values: [amd64, arm, ppc64le]}";
        assert_eq!(architectures(&required(&[arm])), ["arm64"]);
        assert_eq!(architectures(&required(&[arm, not_amd])), ["arm64", "s390x"]);
        assert!(architectures(&required(&[arm, "{key: disk, operator: Exists}"])).is_empty());
    }
}
