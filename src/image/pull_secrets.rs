//! The credentials in a Pod's pull secrets, matched with an image as the kubelet does.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::credentials::Credential;
use super::reference::{self, Reference};

/// What a Pod's `imagePullSecrets` hold.
#[derive(Clone, Debug, Default)]
pub struct PullSecrets {
    /// Each with its key.
    entries: Vec<(String, Credential)>,
    /// Why a Secret that the Pod names is not among them.
    pub trouble: Option<String>,
}

impl PullSecrets {
    /// Adds a `.dockerconfigjson`, or a `.dockercfg`, which lacks the `auths` around its entries.
    pub fn add(&mut self, name: &str, content: &[u8]) {
        let mut file: Value = serde_json::from_slice(content).unwrap_or_default();
        let entries = file.get_mut("auths").map(Value::take).unwrap_or(file);
        for (key, entry) in serde_json::from_value::<BTreeMap<String, Value>>(entries).unwrap_or_default() {
            // Only the entry is passed on, so that a Secret cannot name a helper to run. As in the
            // kubelet, `auth` wins over the fields beside it.
            let entry = match entry["auth"].as_str() {
                Some(auth) if !auth.is_empty() => json!({"auth": auth}),
                _ => json!({"username": entry["username"], "password": entry["password"]}),
            };
            let alone = json!({"auths": {"key": entry}}).to_string();
            if let Ok(found) = docker_credential::get_credential_from_reader(alone.as_bytes(), "key") {
                self.entries.push((key, Credential::new(found, format!("Secret {name}"))));
            }
        }
    }

    pub fn extend(&mut self, other: &Self) {
        for (key, credential) in &other.entries {
            if !self.entries.iter().any(|(known, it)| known == key && it.is_same(credential)) {
                self.entries.push((key.clone(), credential.clone()));
            }
        }
        self.trouble = self.trouble.take().or(other.trouble.clone());
    }

    /// In the kubelet's order: a longer path before a shorter, and a name before a wildcard.
    pub(super) fn matching(&self, image: &Reference) -> Vec<Credential> {
        let mut entries: Vec<_> = self.entries.iter().filter(|(key, _)| key_matches(key, image)).collect();
        entries.sort_by(|(a, _), (b, _)| split_key(b).cmp(&split_key(a)));
        entries.into_iter().map(|(_, credential)| credential.clone()).collect()
    }
}

/// A key's host and path, without the scheme and API version that `docker login` may add.
fn split_key(key: &str) -> (&str, &str) {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest);
    let (host, path) = key.split_once('/').unwrap_or((key, ""));
    (host, path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path))
}

fn key_matches(key: &str, image: &Reference) -> bool {
    let (host, path) = split_key(key);
    let host = reference::registry(host).unwrap_or_else(|| host.into());
    let (pattern, pattern_port) = host.rsplit_once(':').unwrap_or((&host, ""));
    let (name, port) = image.registry().rsplit_once(':').unwrap_or((image.registry(), ""));
    let label_matches = |(pattern, label): (&str, &str)| match pattern.split_once('*') {
        Some((start, end)) => label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == label,
    };
    pattern_port == port
        && pattern.split('.').count() == name.split('.').count()
        && pattern.split('.').zip(name.split('.')).all(label_matches)
        && image.repository().starts_with(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(key: &str, image: &str) -> bool {
        key_matches(key, &image.parse().unwrap())
    }

    fn users(content: Value, image: &str) -> Vec<String> {
        let mut secrets = PullSecrets::default();
        secrets.add("s", content.to_string().as_bytes());
        secrets.matching(&image.parse().unwrap()).into_iter().flat_map(|credential| credential.user).collect()
    }

    #[test]
    fn a_wildcard_stands_for_one_label() {
        assert!(matches("*.a.test", "eu.a.test/b"));
        assert!(!matches("*.a.test", "a.test/b"));
        assert!(!matches("*.test", "eu.a.test/b"));
    }

    #[test]
    fn a_key_is_for_its_own_host_port_and_path() {
        assert!(matches("https://a.test:5000/team", "a.test:5000/team/b"));
        assert!(!matches("a.test", "a.test:5000/b"));
        assert!(!matches("a.test", "a.test.evil.test/b"));
        assert!(!matches("a.test/team", "a.test/other/b"));
    }

    #[test]
    fn docker_hubs_key_is_a_url() {
        assert!(matches("https://index.docker.io/v1/", "traefik"));
    }

    #[test]
    fn the_most_specific_entry_is_tried_first() {
        let entry = |user: &str| json!({"username": user, "password": "p"});
        let auths = json!({"*.test": entry("any"), "a.test": entry("host"), "a.test/b": entry("path")});
        assert_eq!(users(json!({"auths": auths}), "a.test/b"), ["path", "host", "any"]);
    }

    #[test]
    fn the_old_format_has_no_wrapper() {
        assert_eq!(users(json!({"a.test": {"auth": "dTpw"}}), "a.test/b"), ["u"]);
    }
}
