//! RBAC as a template of a Helm chart, in which the account's namespace is the release's.

/// Stands for the release's namespace while the YAML is written.
pub const RELEASE_NAMESPACE: &str = "rbac-probe-release-namespace";

/// Helm runs whatever stands between braces, even in a comment, and some of this text is from a log.
pub fn template(yaml: &str) -> String {
    yaml.replace("{{", r#"{{ "{{" }}"#)
        .replace(&format!("namespace: {RELEASE_NAMESPACE}"), "namespace: {{ .Release.Namespace | quote }}")
        .replace(RELEASE_NAMESPACE, "{{ .Release.Namespace }}")
}
