//! The Kubernetes objects that a template's lines write out.

use itertools::Itertools;
use serde_saphyr::DuplicateKeyPolicy;

use super::step::{Action, Certainty, Kind, Namespace, Step, group_of, is_literal};
use super::template::Line;
use super::text::{COMPUTED, ELSEWHERE};
use crate::model::{PolicyRule, RBAC_GROUP};
use crate::yaml;

/// Of one document. Each costs a reading of it.
const MAX_KINDS: usize = 32;

#[derive(Clone)]
pub struct Object {
    /// `None` where it is computed.
    pub kind: Option<Kind>,
    pub certainty: Certainty,
    pub line: u64,
    /// `None` where it names none.
    pub namespace: Option<Namespace>,
    /// The value of `helm.sh/hook`.
    pub hook: Option<String>,
    /// Why it has no kind, if a limit is the cause.
    pub limit: Option<String>,
    /// What creating it takes besides `create`, if it is a role or a binding.
    pub grant: Option<Action>,
}

impl Object {
    pub fn step(&self, action: Action, file: &str) -> Step {
        let namespace = self.namespace.clone().unwrap_or_default();
        Step { action, certainty: self.certainty, namespace, file: file.into(), line: self.line }
    }

    /// What stands for the requests of an object that has no kind.
    pub fn unread(&self) -> Action {
        Action::Unread(self.limit.as_deref().unwrap_or("the kind of an object is computed").into())
    }
}

pub fn find(lines: &[Line]) -> Vec<Object> {
    let lines: Vec<&Line> = lines.iter().filter(|line| !line.text.trim_start().starts_with('#')).collect();
    lines.split(|line| line.text.starts_with("---")).flat_map(in_document).collect()
}

fn in_document(lines: &[&Line]) -> Vec<Object> {
    let top = Mapping::new(lines);
    let metadata = top.child("metadata");
    let object = |kind: Option<Kind>, line: &Line| Object {
        grant: kind.as_ref().and_then(|kind| grant(kind, &top, line.certainty)),
        kind,
        limit: None,
        certainty: line.certainty,
        line: line.number,
        namespace: namespace(&metadata),
        hook: metadata.child("annotations").values("helm.sh/hook").next().map(|(value, _)| value.into()),
    };
    // Each branch of a condition may have an `apiVersion` and a `kind` of its own.
    let groups = top.values("apiVersion").map(|(value, _)| is_literal(value).then(|| group_of(value)));
    let group = groups.dedup().exactly_one().ok().flatten().map(String::from);
    let mut kinds = top.values("kind").unique_by(|(name, line)| (*name, line.certainty));
    let read = kinds.by_ref().take(MAX_KINDS).map(|(name, line)| {
        let is_readable = is_literal(name) && name != "List";
        object(is_readable.then(|| Kind { group: group.clone(), name: name.into() }), line)
    });
    let mut objects: Vec<Object> = read.collect();
    if let Some((_, line)) = kinds.max_by_key(|(_, line)| line.certainty) {
        let limit = format!("a document has more than the limit of {MAX_KINDS} kinds");
        objects.push(Object { limit: Some(limit), ..object(None, line) });
    }
    match lines.iter().rev().max_by_key(|line| line.certainty) {
        Some(line) if objects.is_empty() => vec![object(None, line)],
        _ => objects,
    }
}

/// Each branch of a condition may name another.
fn namespace(metadata: &Mapping) -> Option<Namespace> {
    let lines = metadata.values("namespace").collect_vec();
    let written = lines.iter().filter(|(_, line)| line.certainty != Certainty::Off);
    let mut namespaces = written.map(|(value, _)| match value {
        name if is_literal(name) => Namespace::Named((*name).into()),
        name if name.contains(ELSEWHERE) => Namespace::Unknown,
        _ => Namespace::Reconciled,
    });
    let first = namespaces.next()?;
    Some(if namespaces.all(|other| other == first) { first } else { Namespace::Unknown })
}

fn grant(kind: &Kind, top: &Mapping, certainty: Certainty) -> Option<Action> {
    if kind.is(RBAC_GROUP, "RoleBinding") || kind.is(RBAC_GROUP, "ClusterRoleBinding") {
        let role = top.child("roleRef");
        return Some(Action::Bind {
            kind: kind.name.clone(),
            role_kind: role.literal("kind"),
            role: role.literal("name"),
        });
    }
    if !kind.is(RBAC_GROUP, "Role") && !kind.is(RBAC_GROUP, "ClusterRole") {
        return None;
    }
    Some(match rules(top, certainty) {
        Some(rules) => {
            Action::CreateRole { kind: kind.name.clone(), name: top.child("metadata").literal("name"), rules }
        }
        None => Action::Unread(format!("the rules of a {} are computed", kind.name)),
    })
}

/// The rules that a role has whenever it is written.
fn rules(top: &Mapping, certainty: Certainty) -> Option<Vec<PolicyRule>> {
    let mut text = top.values("rules").next().map_or("", |(value, _)| value).to_owned();
    for line in top.child("rules").lines {
        if line.certainty >= certainty {
            text = text + "\n" + &line.text;
        } else if line.certainty == Certainty::Unknown {
            return None;
        }
    }
    if text.contains(COMPUTED) {
        return None;
    }
    let options = yaml::options(DuplicateKeyPolicy::LastWins);
    serde_saphyr::from_str_with_options::<Option<_>>(&text, options).ok().map(Option::unwrap_or_default)
}

/// A block mapping, read by indentation alone, since a template is not YAML until it is rendered.
struct Mapping<'a> {
    lines: &'a [&'a Line],
    indent: usize,
}

impl<'a> Mapping<'a> {
    fn new(lines: &'a [&'a Line]) -> Self {
        Self {
            lines,
            indent: lines.iter().filter_map(|line| key(line)).map(|(indent, ..)| indent).min().unwrap_or(0),
        }
    }

    fn values(&self, wanted: &'a str) -> impl Iterator<Item = (&'a str, &'a Line)> {
        self.lines.iter().filter_map(move |line| match key(line)? {
            (indent, name, value) if indent == self.indent && name == wanted => Some((value, *line)),
            _ => None,
        })
    }

    /// Empty unless the key has one value, which is written out.
    fn literal(&self, wanted: &'a str) -> String {
        let values = self.values(wanted).map(|(value, _)| value);
        values.dedup().exactly_one().ok().filter(|value| is_literal(value)).unwrap_or_default().into()
    }

    fn child(&self, wanted: &str) -> Self {
        let name = |line: &Line| {
            key(line).filter(|(indent, ..)| *indent == self.indent).map(|(_, name, _)| name == wanted)
        };
        let start = self.lines.iter().position(|line| name(line) == Some(true));
        let rest = start.map_or(&[][..], |start| &self.lines[start + 1..]);
        Self::new(&rest[..rest.iter().position(|line| name(line).is_some()).unwrap_or(rest.len())])
    }
}

/// The indentation, key and value of `key: value`.
fn key(line: &Line) -> Option<(usize, &str, &str)> {
    let text = line.text.trim_start();
    let (name, value) = text.split_once(':')?;
    let value = value.split(" #").next().unwrap_or_default();
    let (name, value) = (name.trim().trim_matches(['"', '\'']), value.trim().trim_matches(['"', '\'']));
    is_literal(name).then_some((line.text.len() - text.len(), name, value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::template::{self, Dialect};
    use super::*;

    fn objects(text: &str) -> Vec<Object> {
        find(&template::read(text, Dialect::Go(&json!({"kind": "DaemonSet"}), &Default::default())).lines)
    }

    fn kinds(text: &str) -> Vec<Option<Kind>> {
        objects(text).into_iter().map(|object| object.kind).collect()
    }

    #[test]
    fn only_a_documents_own_kind_counts() {
        let text = "apiVersion: apps/v1\nkind: 'Deployment' # why\nspec:\n  kind: Other\n---\n# nothing\n---\nkind: Secret\napiVersion: v1";
        assert_eq!(kinds(text), [Some(Kind::new("apps", "Deployment")), Some(Kind::new("", "Secret"))]);
    }

    #[test]
    fn a_computed_api_version_leaves_the_group_open() {
        let kind = Kind { group: None, name: "DaemonSet".into() };
        assert_eq!(kinds("apiVersion: {{ include \"v\" . }}\nkind: {{ .Values.kind }}"), [Some(kind)]);
    }

    #[test]
    fn what_is_not_written_out_is_an_object_of_no_kind() {
        for text in [
            "{{ include \"all\" . }}",
            "kind: {{ $kind }}",
            "kind: List",
            "{\"kind\": \"Pod\"}",
            "kind: {{ if $a }}A{{ else }}B{{ end }}",
        ] {
            assert_eq!(kinds(text), [None], "{text}");
        }
    }

    #[test]
    fn a_roles_rules_are_read_unless_they_are_computed() {
        let role = |rules: &str| {
            objects(&format!("kind: Role\nrules:\n- verbs: [get]\n{rules}")).remove(0).grant.unwrap()
        };
        let off = role("{{ if .Values.more }}\n- verbs: [list]\n{{ end }}\nmetadata: {}");
        assert!(matches!(off, Action::CreateRole { rules, .. } if rules.len() == 1));
        assert!(matches!(role("{{ toYaml $more }}"), Action::Unread(_)));
    }
}
