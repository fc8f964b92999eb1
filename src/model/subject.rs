//! Who is asked about.

use std::fmt;

const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

/// An identity that the API server authorizes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    ServiceAccount { namespace: String, name: String },
    User { name: String, groups: Vec<String> },
}

impl Subject {
    /// Validates both parts, because the API server takes a malformed account name for a plain
    /// user, without the account's groups.
    pub fn service_account(namespace: &str, name: &str) -> Result<Self, String> {
        check_namespace_name(namespace)?;
        if !is_dns_subdomain(name) {
            return Err(format!(
                "{name:?} is not a ServiceAccount name: use lower-case letters, digits, '-' and '.'"
            ));
        }
        Ok(Self::ServiceAccount { namespace: namespace.into(), name: name.into() })
    }

    /// Parses `NS:NAME`, `NS/NAME`, `NAME` or an account's full user name.
    pub fn parse_account(text: &str, default_namespace: &str) -> Result<Self, String> {
        let text = text.strip_prefix(ACCOUNT_PREFIX).unwrap_or(text);
        let (namespace, name) = text.split_once([':', '/']).unwrap_or((default_namespace, text));
        Self::service_account(namespace, name)
    }

    /// The subject behind a user name, as a log or the API server spells it.
    pub fn from_username(username: &str) -> Self {
        username
            .strip_prefix(ACCOUNT_PREFIX)
            .and_then(|rest| rest.split_once(':'))
            .and_then(|(namespace, name)| Self::service_account(namespace, name).ok())
            .unwrap_or_else(|| Self::User { name: username.into(), groups: Vec::new() })
    }

    /// An account stays one only with its usual groups. With others it is a user of that name.
    pub fn with_groups(username: &str, groups: Vec<String>) -> Self {
        let plain = Self::from_username(username);
        let usual = plain.groups();
        let is_usual = groups.iter().all(|group| usual.contains(group)) && groups.len() == usual.len();
        if groups.is_empty() || is_usual { plain } else { Self::User { name: username.into(), groups } }
    }

    pub fn username(&self) -> String {
        match self {
            Self::ServiceAccount { namespace, name } => format!("{ACCOUNT_PREFIX}{namespace}:{name}"),
            Self::User { name, .. } => name.clone(),
        }
    }

    /// The account's name without its namespace, or the user's.
    pub fn name(&self) -> &str {
        match self {
            Self::ServiceAccount { name, .. } | Self::User { name, .. } => name,
        }
    }

    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::ServiceAccount { namespace, .. } => Some(namespace),
            Self::User { .. } => None,
        }
    }

    /// Every group of a real request, those that authentication adds included.
    pub fn groups(&self) -> Vec<String> {
        let mut groups = match self {
            Self::ServiceAccount { namespace, .. } => {
                vec!["system:serviceaccounts".into(), format!("system:serviceaccounts:{namespace}")]
            }
            Self::User { groups, .. } => groups.clone(),
        };
        let implied = match self.name() {
            "system:anonymous" => "system:unauthenticated",
            _ => "system:authenticated",
        };
        if !groups.iter().any(|group| group == implied || group == "system:unauthenticated") {
            groups.push(implied.into());
        }
        groups
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::ServiceAccount { namespace, name } => write!(f, "{namespace}:{name}"),
            Self::User { name, .. } => f.write_str(name),
        }
    }
}

pub fn is_namespace_name(name: &str) -> bool {
    name.len() <= 63 && is_dns_label(name)
}

pub fn check_namespace_name(name: &str) -> Result<(), String> {
    if is_namespace_name(name) {
        Ok(())
    } else {
        Err(format!("{name:?} is not a namespace name: use lower-case letters, digits and '-'"))
    }
}

pub fn is_dns_subdomain(name: &str) -> bool {
    name.len() <= 253 && name.split('.').all(is_dns_label)
}

fn is_dns_label(label: &str) -> bool {
    !label.is_empty()
        && !label.starts_with('-')
        && !label.ends_with('-')
        && label.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_account_is_the_same_subject() {
        for text in ["ops:op", "ops/op", "op", "system:serviceaccount:ops:op"] {
            let subject = Subject::parse_account(text, "ops").unwrap();
            assert_eq!(subject.username(), "system:serviceaccount:ops:op");
        }
    }

    #[test]
    fn a_malformed_account_is_refused() {
        for text in ["ops:Op", "ops:a/b", ":op", "ops:", "a.b:op", "ops:a:b"] {
            assert!(Subject::parse_account(text, "ops").is_err(), "{text}");
        }
    }

    #[test]
    fn a_malformed_username_has_no_account_groups() {
        let subject = Subject::from_username("system:serviceaccount:op:S1");
        assert_eq!(subject.groups(), ["system:authenticated"]);
    }
}
