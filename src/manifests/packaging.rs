//! What Helm and Argo CD do with an object, besides applying it.

use std::fmt;

use super::object::Object;

/// A Helm release, as Helm marks the objects that it manages.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    pub namespace: String,
    pub name: String,
}

impl Object {
    /// Whether it is a hook that is not there while the operator runs: one that is deleted once it
    /// has succeeded, or that is made only for another event, such as a test.
    pub fn is_passing_hook(&self, is_upgrade: bool) -> bool {
        let helm_events =
            if is_upgrade { ["pre-upgrade", "post-upgrade"] } else { ["pre-install", "post-install"] };
        self.is_gone("helm.sh/hook", &helm_events, "hook-succeeded")
            || self.is_gone("argocd.argoproj.io/hook", &["PreSync", "Sync", "PostSync"], "HookSucceeded")
    }

    /// Whether Helm or Argo CD makes it for an event, such as an install.
    pub fn is_hook(&self) -> bool {
        ["helm.sh/hook", "argocd.argoproj.io/hook"].iter().any(|key| self.annotation(key).is_some())
    }

    fn is_gone(&self, key: &str, events: &[&str], on_success: &str) -> bool {
        let lists = |key: &str, wanted: &[&str]| {
            let mut words = self.annotation(key).unwrap_or_default().split(',').map(str::trim);
            words.any(|word| wanted.iter().any(|wanted| word.eq_ignore_ascii_case(wanted)))
        };
        self.annotation(key).is_some()
            && (!lists(key, events) || lists(&format!("{key}-delete-policy"), &[on_success]))
    }

    pub fn release(&self) -> Option<Release> {
        Some(Release {
            namespace: self.annotation("meta.helm.sh/release-namespace")?.into(),
            name: self.annotation("meta.helm.sh/release-name")?.into(),
        })
    }

    /// The release that a chart's own labels name.
    pub fn labelled_release(&self) -> Option<Release> {
        let name = self.labels.get("app.kubernetes.io/instance")?;
        Some(Release { namespace: self.namespace.clone(), name: name.clone() })
    }

    /// Whether Helm leaves it in place when the chart no longer has it.
    pub fn is_kept_by_helm(&self) -> bool {
        self.annotation("helm.sh/resource-policy") == Some("keep")
    }

    /// Whether a chart is behind it, even if Argo CD and not Helm installed it.
    pub fn is_of_a_chart(&self) -> bool {
        self.is_from_chart
            || self.labels.get("app.kubernetes.io/managed-by").is_some_and(|tool| tool == "Helm")
    }

    /// Whether Helm rendered it, as opposed to somebody writing it or saving it from a cluster.
    pub fn is_rendered_by_helm(&self) -> bool {
        self.is_of_a_chart() && self.text("/metadata/uid").is_empty()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::manifests::{Kind, Object};

    fn lasts(annotations: &str, is_upgrade: bool) -> bool {
        let annotations: serde_json::Value = serde_saphyr::from_str(annotations).unwrap();
        !Object::new(Kind::Role, json!({"metadata": {"annotations": annotations}}))
            .is_passing_hook(is_upgrade)
    }

    #[test]
    fn a_hook_lasts_unless_it_is_deleted_on_success() {
        assert!(lasts("{}", false));
        assert!(lasts(
            "{helm.sh/hook: pre-install, helm.sh/hook-delete-policy: before-hook-creation}",
            false
        ));
        assert!(!lasts(
            "{helm.sh/hook: pre-install, helm.sh/hook-delete-policy: 'hook-failed, hook-succeeded'}",
            false
        ));
        assert!(lasts("{argocd.argoproj.io/hook: PreSync}", false));
        assert!(!lasts(
            "{argocd.argoproj.io/hook: PreSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded}",
            false
        ));
    }

    #[test]
    fn a_hook_for_another_event_is_never_made() {
        for hook in ["helm.sh/hook: test", "helm.sh/hook: pre-upgrade", "argocd.argoproj.io/hook: Skip"] {
            assert!(!lasts(hook, false), "{hook}");
        }
        assert!(lasts("helm.sh/hook: pre-upgrade", true) && !lasts("helm.sh/hook: pre-install", true));
    }
}
