//! `+kubebuilder:rbac` markers, read as controller-gen reads them.

use tree_sitter::Node;

use super::project::{File, ancestors, descendants};
use crate::model::text::suggestion;
use crate::model::{Origin, PolicyRule};

const PREFIX: &str = "+kubebuilder:rbac:";
const KEYS: [&str; 7] = ["groups", "resources", "resourceNames", "verbs", "urls", "namespace", "roleName"];

#[derive(Debug)]
pub struct Marker {
    pub rule: PolicyRule,
    /// Empty for a rule of the ClusterRole.
    pub namespace: String,
}

pub struct Found {
    /// Or what is wrong with its text.
    pub marker: Result<Marker, String>,
    /// Why it is not looked at where it stands.
    pub misplaced: Option<&'static str>,
    pub origin: Origin,
}

pub fn find(file: &File) -> Vec<Found> {
    if !file.text.contains("kubebuilder:rbac") {
        return Vec::new();
    }
    let mut found = Vec::new();
    for comment in descendants(file.root()).filter(|node| node.kind() == "comment") {
        for (offset, line) in file.source(comment).lines().enumerate() {
            let text = line.trim_start_matches(['/', '*', ' ', '\t']).trim_end().trim_end_matches("*/");
            let (arguments, misplaced) = match text.strip_prefix(PREFIX) {
                Some(_) if line.starts_with("// //") || line.starts_with("////") => continue,
                Some(arguments) => (arguments, misplacement(file, comment)),
                None => match text.trim_start_matches(['+', ' ']).strip_prefix(&PREFIX[1..]) {
                    Some(arguments) => (arguments, Some("it does not start with +kubebuilder")),
                    None => continue,
                },
            };
            let mut origin = file.origin(comment);
            origin.line += offset as u64;
            found.push(Found { marker: parse(arguments.trim_end()), misplaced, origin });
        }
    }
    found
}

fn misplacement(file: &File, comment: Node) -> Option<&'static str> {
    if file.source(comment).starts_with("/*") {
        return Some("it is in a block comment; write it after //");
    }
    if ancestors(comment).any(|node| !["source_file", "ERROR"].contains(&node.kind())) {
        return Some("it is inside a declaration; move it to the top level of the file");
    }
    let mut last = comment;
    while let Some(next) =
        last.next_named_sibling().filter(|next| next.start_position().row <= last.end_position().row + 1)
    {
        match next.kind() {
            "comment" => last = next,
            "function_declaration"
            | "method_declaration"
            | "type_declaration"
            | "var_declaration"
            | "const_declaration" => {
                return Some("it is part of the doc comment of what follows; put an empty line after it");
            }
            _ => break,
        }
    }
    None
}

/// `key=value` pairs between commas. A repeated key's last value wins.
pub fn parse(mut text: &str) -> Result<Marker, String> {
    let (mut rule, mut namespace) = (PolicyRule::default(), String::new());
    loop {
        let Some((key, rest)) = text.split_once('=').filter(|(key, _)| !key.contains(',')) else {
            return Err("every comma must be followed by KEY=VALUE; a list is written a;b".into());
        };
        text = rest.trim_start();
        match key.trim() {
            "groups" => rule.api_groups = items(&mut text)?,
            "resources" => rule.resources = items(&mut text)?,
            "resourceNames" => rule.resource_names = items(&mut text)?,
            "verbs" => rule.verbs = items(&mut text)?,
            "urls" => rule.non_resource_urls = items(&mut text)?,
            "namespace" => namespace = string(&mut text)?,
            "roleName" => drop(string(&mut text)?),
            key => return Err(format!("it has the unknown key {key:?}{}", suggestion(key, KEYS))),
        }
        match text.strip_prefix(',') {
            Some(rest) => text = rest,
            None if text.is_empty() => break,
            None => return Err(format!("a comma is missing before {text:?}")),
        }
    }
    rule.api_groups.iter_mut().filter(|group| *group == "core").for_each(String::clear);
    if rule.verbs.iter().any(|verb| verb == "*") {
        rule.verbs = vec!["*".into()];
    }
    match rule.defect(!namespace.is_empty()) {
        Some(defect) => Err(format!("its rule {defect}")),
        None => Ok(Marker { rule, namespace }),
    }
}

/// `a;b` or `{a,b}`.
fn items(text: &mut &str) -> Result<Vec<String>, String> {
    let is_braced = eat(text, '{');
    let (separator, end) = if is_braced { (',', '}') } else { (';', ',') };
    let mut items = Vec::new();
    while !text.is_empty() && !text.starts_with(end) {
        items.push(string(text)?);
        if !eat(text, separator) {
            break;
        }
    }
    if is_braced && !eat(text, '}') {
        return Err("a { is not closed".into());
    }
    Ok(items)
}

/// A colon may be bare, as it may for the newest controller-gen.
fn string(text: &mut &str) -> Result<String, String> {
    let (value, rest) = match text.chars().next() {
        Some(quote @ ('"' | '`')) => text[1..].split_once(quote).ok_or("a quote is not closed")?,
        _ => {
            let (value, rest) = text.split_at(text.find([',', ';', '}']).unwrap_or(text.len()));
            (value.trim_end(), rest)
        }
    };
    *text = rest.trim_start();
    Ok(value.into())
}

fn eat(text: &mut &str, wanted: char) -> bool {
    text.strip_prefix(wanted).map(|rest| *text = rest.trim_start()).is_some()
}
