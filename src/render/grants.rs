//! Synthesized RBAC, as objects to apply or in the form that an operator's source keeps it in.

use std::io::{self, Write};

use itertools::Itertools;
use sha2::{Digest, Sha256};

use crate::model::text::printable;
use crate::model::{PolicyRule, RBAC_GROUP, Subject};
use crate::rbac::{Bundle, Placement};
use crate::remedy::Form;
use crate::yaml::scalar;

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// A second fix never overwrites the first.
    ByContent,
    /// A complete set replaces the one before it.
    ByAccount,
}

pub fn write(
    out: &mut dyn Write,
    form: Form,
    naming: Naming,
    accounts: &[(Subject, Vec<Bundle>)],
) -> io::Result<()> {
    let mut bundles =
        accounts.iter().flat_map(|(subject, bundles)| bundles.iter().map(move |bundle| (subject, bundle)));
    match form {
        Form::Yaml => bundles.try_for_each(|(subject, bundle)| objects(out, subject, bundle, naming)),
        Form::Kubebuilder => bundles.try_for_each(|(_, bundle)| markers(out, bundle)),
        Form::Csv => {
            csv_block(out, "clusterPermissions", accounts, |placement| *placement == Placement::Cluster)?;
            csv_block(out, "permissions", accounts, |placement| *placement != Placement::Cluster)
        }
    }
}

fn objects(out: &mut dyn Write, subject: &Subject, bundle: &Bundle, naming: Naming) -> io::Result<()> {
    let name = name(subject, bundle, naming);
    let (role, role_namespace, binding_namespace) = match &bundle.placement {
        Placement::Cluster => ("ClusterRole", None, None),
        Placement::Namespace(namespace) => ("Role", Some(namespace), Some(namespace)),
        Placement::UrlsIn(namespace) => ("ClusterRole", None, Some(namespace)),
    };
    let head = |kind: &str, namespace: Option<&String>| {
        let namespace =
            namespace.map(|namespace| format!("  namespace: {}\n", scalar(namespace))).unwrap_or_default();
        let labels = "  labels: {app.kubernetes.io/managed-by: rbac-probe}";
        format!(
            "---\napiVersion: {RBAC_GROUP}/v1\nkind: {kind}\nmetadata:\n  name: {name}\n{namespace}{labels}"
        )
    };
    writeln!(out, "{}\nrules:", head(role, role_namespace))?;
    bundle.rules.iter().try_for_each(|rule| commented(out, "", rule))?;
    let binding = if binding_namespace.is_some() { "RoleBinding" } else { "ClusterRoleBinding" };
    writeln!(
        out,
        "{}\nroleRef: {{apiGroup: {RBAC_GROUP}, kind: {role}, name: {name}}}",
        head(binding, binding_namespace)
    )?;
    match subject.namespace() {
        Some(namespace) => writeln!(
            out,
            "subjects:\n- {{kind: ServiceAccount, name: {}, namespace: {}}}",
            scalar(subject.name()),
            scalar(namespace)
        ),
        None => writeln!(
            out,
            "subjects:\n- {{apiGroup: {RBAC_GROUP}, kind: User, name: {}}}",
            scalar(subject.name())
        ),
    }
}

fn commented(out: &mut dyn Write, indent: &str, (rule, needed_by): &(PolicyRule, String)) -> io::Result<()> {
    writeln!(out, "{indent}# needed by: {}", printable(needed_by))?;
    writeln!(out, "{indent}- {}", rule.yaml_fields().join(&format!("\n{indent}  ")))
}

fn name(subject: &Subject, bundle: &Bundle, naming: Naming) -> String {
    let rules = bundle.rules.iter().filter(|_| naming == Naming::ByContent).map(|(rule, _)| rule).join("\n");
    // That ClusterRole shares its scope with the cluster-wide one, and with those of other namespaces.
    let place = if let Placement::UrlsIn(namespace) = &bundle.placement { namespace } else { "" };
    let digest = Sha256::digest(format!("{}\n{place}\n{rules}", subject.username()));
    let words =
        subject.name().split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    let account: String = words.to_lowercase().chars().take(40).collect();
    format!("rbac-probe-{}-{:02x}", account.trim_end_matches('-'), digest[..5].iter().format(""))
}

fn markers(out: &mut dyn Write, bundle: &Bundle) -> io::Result<()> {
    let word = |word: &String| match !word.is_empty()
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "-./_*".contains(c))
    {
        true => word.clone(),
        false => scalar(word),
    };
    let namespace = if let Placement::Namespace(namespace) = &bundle.placement {
        vec![namespace.clone()]
    } else {
        Vec::new()
    };
    for (rule, needed_by) in &bundle.rules {
        let fields = [
            ("groups", &rule.api_groups),
            ("namespace", &namespace),
            ("resources", &rule.resources),
            ("resourceNames", &rule.resource_names),
            ("urls", &rule.non_resource_urls),
            ("verbs", &rule.verbs),
        ];
        let mut fields = fields
            .iter()
            .filter(|(_, words)| !words.is_empty())
            .map(|(key, words)| format!("{key}={}", words.iter().map(word).join(";")));
        writeln!(out, "// needed by: {}\n// +kubebuilder:rbac:{}", printable(needed_by), fields.join(","))?;
    }
    Ok(())
}

/// OLM repeats `permissions` in every target namespace, so each rule is listed once.
fn csv_block(
    out: &mut dyn Write,
    field: &str,
    accounts: &[(Subject, Vec<Bundle>)],
    belongs: fn(&Placement) -> bool,
) -> io::Result<()> {
    let mut title = Some(field);
    for (subject, bundles) in accounts {
        let rules =
            bundles.iter().filter(|bundle| belongs(&bundle.placement)).flat_map(|bundle| &bundle.rules);
        let rules = rules.unique_by(|(rule, _)| rule).collect_vec();
        if !rules.is_empty() {
            title.take().into_iter().try_for_each(|title| writeln!(out, "{title}:"))?;
            writeln!(out, "- serviceAccountName: {}\n  rules:", scalar(subject.name()))?;
            rules.into_iter().try_for_each(|rule| commented(out, "  ", rule))?;
        }
    }
    Ok(())
}
