//! The rules of a probe file that its types cannot express.

use super::facts::first_reference;
use super::format::{NeedEntry, ProbeFile, Qualifiers, Watch};
use crate::model::text::{is_typo, list, suggestion};
use crate::model::{STANDARD_VERBS, Selector, Subject, is_namespace_name};

/// Verbs that are authorized without being a request's, and the two that stand for a write.
const SPECIAL_VERBS: [&str; 9] =
    ["bind", "escalate", "impersonate", "approve", "sign", "attest", "use", "apply", "upsert"];
const HTTP_METHODS: [&str; 8] = ["get", "post", "put", "patch", "delete", "head", "options", "*"];

/// The first fault, with its line.
pub fn probe(file: &ProbeFile) -> Result<(), (u64, String)> {
    let mut results = Vec::new();
    results.extend(file.watch.iter().map(|entry| (entry.line, watch(entry))));
    results.extend(file.entries().iter().map(|(line, entry)| (*line, place(entry))));
    results.extend(file.needs().iter().map(|entry| (entry.line, need(entry))));
    for entry in file.informers.iter().filter(|entry| entry.resource.is_empty()) {
        results.push((entry.line, Err("`resource` is an empty list".into())));
    }
    for group in &file.reconcilers {
        let account = group.service_account.iter().map(|name| Subject::parse_account(name, "own"));
        results.extend(account.map(|parsed| (group.line, parsed.map(drop))));
    }
    for (line, condition) in file.conditions() {
        for name in condition.feature.iter().filter(|name| !file.features.contains_key(*name)) {
            let hint = suggestion(name, file.features.keys().map(String::as_str));
            results.push((line, Err(format!("feature `{name}` is not described under `features`{hint}"))));
        }
    }
    for (name, setting) in &file.settings {
        let path = setting.file.as_ref().and_then(|file| first_reference(&file.path));
        let is_from_file = |name| file.settings.get(name).is_some_and(|other| other.file.is_some());
        if path.is_some_and(|(_, from, rest)| is_from_file(from) || rest.contains("$(")) {
            let cause =
                format!("the file of setting {name} may refer to one setting, which has no file itself");
            results.push((0, Err(cause)));
        }
    }
    let faults = results.into_iter().filter_map(|(line, result)| Some((line, result.err()?)));
    faults.min_by_key(|(line, _)| *line).map_or(Ok(()), Err)
}

fn watch(entry: &Watch) -> Result<(), String> {
    let keys = [entry.from.is_some(), entry.selector.is_some(), entry.is.is_some()];
    match keys.into_iter().filter(|is_given| *is_given).count() {
        1 => Ok(()),
        _ => Err("a `watch` entry takes exactly one of `from`, `selector` and `is`".into()),
    }
}

fn place(entry: &Qualifiers) -> Result<(), String> {
    let is_literal = |text: &&str| first_reference(text).is_none();
    if entry.namespace_selector.is_some() && !entry.namespaces.is_empty() {
        return Err("give `namespaces` or `namespaceSelector`, not both".into());
    }
    let mut literals = entry.namespaces.iter().map(String::as_str).filter(is_literal);
    if let Some(name) = literals.find(|name| !is_namespace_name(name)) {
        return Err(format!("{name:?} is not a namespace name; for all of them write `scope: cluster`"));
    }
    entry.namespace_selector.filter(is_literal).map_or(Ok(()), |text| text.parse::<Selector>().map(drop))
}

fn need(entry: &NeedEntry) -> Result<(), String> {
    let kinds = [
        ("resource", entry.resource.as_ref().is_some_and(|list| !list.is_empty())),
        ("path", entry.path.is_some()),
        ("leaderElection", entry.leader_election.is_some()),
        ("events", entry.events.is_some()),
        ("metricsAuth", entry.metrics_auth),
        ("owner", entry.owner.is_some()),
        ("anyOf", entry.any_of.is_some()),
        ("role", entry.role.is_some()),
        ("clusterRole", entry.cluster_role.is_some()),
        ("roleBinding", entry.role_binding.is_some()),
        ("clusterRoleBinding", entry.cluster_role_binding.is_some()),
    ];
    let given: Vec<&str> = kinds.iter().filter(|(_, is_given)| *is_given).map(|(key, _)| *key).collect();
    let kind = match given[..] {
        [kind] => kind,
        [] => return Err(format!("a need takes one of {}", list(kinds.map(|(key, _)| key), usize::MAX))),
        _ => return Err(format!("a need cannot have both {}; make it two needs", list(given, 2))),
    };
    let writes_rbac = kind.to_lowercase().contains("role");
    let is_request = kind == "resource" || kind == "path";
    let strays = [
        ("verbs", !entry.verbs.is_empty() && !is_request && !writes_rbac),
        ("names", !entry.names.is_empty() && kind != "resource"),
        ("about", entry.about.is_some() && kind != "events"),
        ("adopts", !entry.adopts.is_empty() && kind != "owner"),
    ];
    if let Some((key, _)) = strays.iter().find(|(_, is_stray)| *is_stray) {
        return Err(format!("`{key}` does not go with `{kind}`"));
    }
    if is_request && entry.verbs.is_empty() {
        return Err(format!("a need with `{kind}` must have `verbs`, such as [get]"));
    }
    if entry.any_of.as_ref().is_some_and(|sets| sets.is_empty() || sets.iter().any(Vec::is_empty)) {
        return Err("`anyOf` takes lists of needs, none of them empty".into());
    }
    match &entry.path {
        Some(path) => url(path, &entry.verbs)?,
        None => entry.verbs.iter().try_for_each(|word| verb(word))?,
    }
    written_rbac(entry)
}

fn written_rbac(entry: &NeedEntry) -> Result<(), String> {
    for rule in entry.role.iter().chain(&entry.cluster_role).flat_map(|role| &role.rules) {
        if let Some(defect) = rule.defect(false) {
            return Err(format!("a rule of this role {defect}"));
        }
    }
    if entry.role.as_ref().is_some_and(|role| role.aggregation_rule) {
        return Err("only a `clusterRole` can have an aggregationRule".into());
    }
    if entry.role_binding.as_ref().is_some_and(|b| b.role.is_some() == b.cluster_role.is_some()) {
        return Err("`roleBinding` takes exactly one of `role` and `clusterRole`".into());
    }
    if entry.cluster_role_binding.as_ref().is_some_and(|b| b.role.is_some() || b.cluster_role.is_none()) {
        return Err("`clusterRoleBinding` takes a `clusterRole`".into());
    }
    Ok(())
}

/// Any API may authorize a verb of its own, so only a likely slip is refused.
pub fn verb(word: &str) -> Result<(), String> {
    let word = word.to_lowercase();
    let mut known = STANDARD_VERBS.into_iter().chain(SPECIAL_VERBS).chain(["*"]);
    if known.clone().any(|verb| verb == word) {
        return Ok(());
    }
    let meant = match word.as_str() {
        "post" => Some("create"),
        "put" | "edit" | "write" => Some("update"),
        "read" | "view" => Some("get"),
        _ if word.is_empty() || word.contains([' ', ',', ';']) => {
            return Err(format!("{word:?} is not a verb; separate verbs with commas, as in [get, list]"));
        }
        _ => known.find(|verb| is_typo(verb, &word)),
    };
    meant.map_or(Ok(()), |verb| Err(format!("unknown verb `{word}`; did you mean {verb}?")))
}

pub fn url(path: &str, verbs: &[String]) -> Result<(), String> {
    if !path.starts_with('/') {
        return Err(format!("the path {path:?} must start with /"));
    }
    match verbs.iter().find(|verb| !HTTP_METHODS.contains(&verb.to_lowercase().as_str())) {
        Some(verb) => Err(format!("the verbs of a path are HTTP methods such as get and post, not `{verb}`")),
        None => Ok(()),
    }
}
