//! A binding as `--without` names it.

use std::fmt;
use std::str::FromStr;

use super::object::Kind;

/// `clusterrolebinding/NAME` or `rolebinding/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct BindingRef {
    /// Empty for a ClusterRoleBinding.
    pub namespace: String,
    pub name: String,
}

impl BindingRef {
    pub fn kind(&self) -> Kind {
        if self.namespace.is_empty() { Kind::ClusterRoleBinding } else { Kind::RoleBinding }
    }
}

impl FromStr for BindingRef {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts: Vec<&str> = text.split('/').collect();
        let kind = parts[0].split('.').next().unwrap_or_default().to_lowercase();
        match (kind.trim_end_matches('s'), &parts[1..]) {
            ("clusterrolebinding", [name]) => Ok(Self { namespace: String::new(), name: (*name).into() }),
            ("rolebinding", [namespace, name]) if !namespace.is_empty() => {
                Ok(Self { namespace: (*namespace).into(), name: (*name).into() })
            }
            _ => Err("write clusterrolebinding/NAME or rolebinding/NAMESPACE/NAME"),
        }
    }
}

impl fmt::Display for BindingRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.namespace.as_str() {
            "" => write!(f, "clusterrolebinding/{}", self.name),
            namespace => write!(f, "rolebinding/{namespace}/{}", self.name),
        }
    }
}
