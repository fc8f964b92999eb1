//! Synthesized RBAC, as objects to apply or in the form that an operator's source keeps it in.

use std::io::{self, Write};

use itertools::Itertools;

use super::helm::{self, RELEASE_NAMESPACE};
use crate::model::text::printable;
use crate::model::{RBAC_GROUP, Subject};
use crate::rbac::{Bundle, ExplainedRule, Placement, object_name};
use crate::remedy::{Form, Proposal};
use crate::yaml;
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// A second fix never overwrites the first.
    ByContent,
    /// A complete set replaces the one before it.
    ByAccount,
}

pub fn write(out: &mut dyn Write, form: Form, naming: Naming, proposal: &Proposal) -> io::Result<()> {
    granted(out, form, naming, &proposal.accounts)?;
    for (subject, bundles) in &proposal.withheld {
        for bundle in bundles {
            withheld(out, form, subject, bundle)?;
        }
    }
    Ok(())
}

/// Every line is a comment. A marker of kubebuilder's is one too, so these are written as rules.
fn withheld(out: &mut dyn Write, form: Form, subject: &Subject, bundle: &Bundle) -> io::Result<()> {
    let place = match &bundle.placement {
        Placement::Cluster => "cluster-wide".into(),
        Placement::Namespace(namespace) | Placement::UrlsIn(namespace) => format!("in {namespace}"),
    };
    let mut lines = vec![format!("Withheld from {subject}, {place}. --allow-risky grants it.")];
    for ExplainedRule { rule, comments } in &bundle.rules {
        lines.extend(comments.iter().map(|comment| format!("# {comment}")));
        lines.extend(yaml::block_down_to(2, &json!([rule])).lines().map(String::from));
    }
    let lead = if form == Form::Kubebuilder { "//" } else { "#" };
    let text: String = lines.iter().map(|line| format!("{lead} {}\n", printable(line))).collect();
    out.write_all(if form == Form::Helm { helm::template(&text) } else { text }.as_bytes())
}

fn granted(
    out: &mut dyn Write,
    form: Form,
    naming: Naming,
    accounts: &[(Subject, Vec<Bundle>)],
) -> io::Result<()> {
    if form == Form::Csv {
        csv_block(out, "clusterPermissions", accounts, |placement| *placement == Placement::Cluster)?;
        return csv_block(out, "permissions", accounts, |placement| *placement != Placement::Cluster);
    }
    for (subject, bundles) in accounts {
        for bundle in bundles {
            match form {
                Form::Yaml => objects(out, subject, bundle, &name(subject, bundle, naming))?,
                Form::Helm => template(out, subject, bundle, naming)?,
                _ => markers(out, bundle)?,
            }
        }
    }
    Ok(())
}

fn template(out: &mut dyn Write, subject: &Subject, bundle: &Bundle, naming: Naming) -> io::Result<()> {
    let (mut name, mut bundle, mut subject) =
        (name(subject, bundle, naming), bundle.clone(), subject.clone());
    if let Subject::ServiceAccount { namespace: own, .. } = &mut subject {
        let is_at_home = bundle.placement == Placement::Namespace(own.clone());
        if let Placement::Namespace(namespace) | Placement::UrlsIn(namespace) = &mut bundle.placement
            && namespace == own
        {
            *namespace = RELEASE_NAMESPACE.into();
        }
        // Anywhere else, two installs of the chart must not share an object.
        if !is_at_home {
            name = format!("{name}-{RELEASE_NAMESPACE}");
        }
        *own = RELEASE_NAMESPACE.into();
    }
    let mut yaml = Vec::new();
    objects(&mut yaml, &subject, &bundle, &name)?;
    out.write_all(helm::template(&String::from_utf8_lossy(&yaml)).as_bytes())
}

fn objects(out: &mut dyn Write, subject: &Subject, bundle: &Bundle, name: &str) -> io::Result<()> {
    let (role, role_namespace, binding, binding_namespace) = match &bundle.placement {
        Placement::Cluster => ("ClusterRole", None, "ClusterRoleBinding", None),
        Placement::Namespace(namespace) => ("Role", Some(namespace), "RoleBinding", Some(namespace)),
        Placement::UrlsIn(namespace) => ("ClusterRole", None, "RoleBinding", Some(namespace)),
    };
    let (role, role_name) = match &bundle.existing {
        Some(id) => (id.kind().to_string(), id.name.as_str()),
        None => {
            writeln!(out, "---\n{}rules:", head(role, name, role_namespace))?;
            bundle.rules.iter().try_for_each(|rule| commented(out, "", rule))?;
            (role.to_owned(), name)
        }
    };
    let role_ref = json!({"roleRef": {"apiGroup": RBAC_GROUP, "kind": role, "name": role_name}});
    let bound = match subject.namespace() {
        Some(namespace) => json!({"kind": "ServiceAccount", "name": subject.name(), "namespace": namespace}),
        None => json!({"apiGroup": RBAC_GROUP, "kind": "User", "name": subject.name()}),
    };
    write!(
        out,
        "---\n{}{}{}",
        head(binding, name, binding_namespace),
        yaml::block_down_to(1, &role_ref),
        yaml::block_down_to(2, &json!({"subjects": [bound]}))
    )
}

fn head(kind: &str, name: &str, namespace: Option<&String>) -> String {
    let mut metadata = json!({"name": name});
    if let Some(namespace) = namespace {
        metadata["namespace"] = json!(namespace);
    }
    metadata["labels"] = json!({"app.kubernetes.io/managed-by": "rbac-probe"});
    yaml::block_down_to(
        2,
        &json!({"apiVersion": format!("{RBAC_GROUP}/v1"), "kind": kind, "metadata": metadata}),
    )
}

fn commented(out: &mut dyn Write, indent: &str, explained: &ExplainedRule) -> io::Result<()> {
    for comment in &explained.comments {
        writeln!(out, "{indent}# {}", printable(comment))?;
    }
    out.write_all(textwrap::indent(&yaml::block_down_to(2, &json!([explained.rule])), indent).as_bytes())
}

fn name(subject: &Subject, bundle: &Bundle, naming: Naming) -> String {
    let rules = match (&bundle.existing, naming) {
        (Some(role), _) => role.to_string(),
        (_, Naming::ByContent) => bundle.rules.iter().map(|explained| &explained.rule).join("\n"),
        (_, Naming::ByAccount) => String::new(),
    };
    // That ClusterRole shares its scope with the cluster-wide one, and with those of other namespaces.
    let place = if let Placement::UrlsIn(namespace) = &bundle.placement { namespace } else { "" };
    object_name(subject, place, &rules)
}

fn markers(out: &mut dyn Write, bundle: &Bundle) -> io::Result<()> {
    let word = |word: &String| {
        let is_bare =
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-./_*".contains(c));
        if is_bare { word.clone() } else { yaml::scalar(word) }
    };
    let namespace = if let Placement::Namespace(namespace) = &bundle.placement {
        vec![namespace.clone()]
    } else {
        Vec::new()
    };
    for ExplainedRule { rule, comments } in &bundle.rules {
        for comment in comments {
            writeln!(out, "// {}", printable(comment))?;
        }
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
        writeln!(out, "// +kubebuilder:rbac:{}", fields.join(","))?;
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
        let rules = rules.unique_by(|explained| &explained.rule).collect_vec();
        if rules.is_empty() {
            continue;
        }
        if let Some(title) = title.take() {
            writeln!(out, "{title}:")?;
        }
        writeln!(out, "{}  rules:", yaml::block(&json!([{"serviceAccountName": subject.name()}])))?;
        for rule in rules {
            commented(out, "  ", rule)?;
        }
    }
    Ok(())
}
