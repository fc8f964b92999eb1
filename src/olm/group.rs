//! An OperatorGroup: where the operators of its namespace watch, and who installs them.

use crate::manifests::Object;
use crate::model::{Selector, Watching};
use crate::probe::WatchRequest;

pub struct OperatorGroup {
    pub name: String,
    pub targets: WatchRequest,
    /// The account that runs the install steps in place of OLM's own.
    pub scoped_account: Option<String>,
}

impl OperatorGroup {
    pub fn of(object: &Object) -> Result<Self, String> {
        let listed: Vec<String> = object.part("/spec/targetNamespaces")?;
        let targets = match object.part::<Option<Selector>>("/spec/selector")? {
            Some(selector) if listed.is_empty() && !selector.to_string().is_empty() => {
                WatchRequest::Selected(selector)
            }
            _ if listed.iter().all(String::is_empty) => WatchRequest::Known(Watching::All),
            _ => WatchRequest::Known(Watching::Listed(listed)),
        };
        let scoped_account = match object.text("/spec/serviceAccountName") {
            "" => None,
            name => Some(name.into()),
        };
        Ok(Self { name: object.name.clone(), targets, scoped_account })
    }
}
