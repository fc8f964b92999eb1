//! A need in one word, as `--need` and the team's file spell it.

use std::str::FromStr;

use super::validate;
use crate::model::{Basis, Need, NeedScope, Provenance, Requirement, SourceKind};

/// `VERBS:RESOURCE[:NAME]` or `VERBS:/URL`.
#[derive(Clone, Debug)]
pub struct TypedNeed {
    pub text: String,
    pub requirement: Requirement,
}

impl FromStr for TypedNeed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (verbs, target) =
            text.split_once(':').ok_or("write VERBS:RESOURCE, such as list,watch:secrets")?;
        let verbs: Vec<String> = verbs.split(',').map(|verb| verb.trim().to_lowercase()).collect();
        let requirement = if target.starts_with('/') {
            validate::url(target, &verbs)?;
            Requirement::Url { path: target.into(), verbs }
        } else {
            verbs.iter().try_for_each(|verb| validate::verb(verb))?;
            let (resource, name) = target
                .split_once(':')
                .map_or((target, None), |(resource, name)| (resource, Some(name.into())));
            Requirement::Resource { resource: resource.parse()?, verbs, names: Vec::from_iter(name) }
        };
        Ok(Self { text: text.into(), requirement })
    }
}

impl TypedNeed {
    /// `by` says where the caller stated it.
    pub fn need(&self, by: &str) -> Need {
        Need::new(
            self.requirement.clone(),
            NeedScope::Watched,
            Provenance::new(SourceKind::Flag, by, Basis::Stated),
        )
    }
}
