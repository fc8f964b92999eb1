//! Where an Ansible task stands: in which file and role, and under which conditions.

use serde_json::Value;

use super::loops::loop_of;
use super::step::Certainty;
use crate::image::Error;

const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub struct Place {
    pub file: String,
    /// The folder of its role or playbook.
    pub base: String,
    pub certainty: Certainty,
    pub depth: usize,
}

impl Place {
    pub fn folder(&self) -> &str {
        self.file.rsplit_once('/').map_or("", |(folder, _)| folder)
    }

    /// The place within a file that is included here.
    pub fn deeper(&self) -> Result<Self, Error> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::Limit(format!(
                "its tasks are nested deeper than the limit of {MAX_DEPTH} files"
            )));
        }
        Ok(Self { depth: self.depth + 1, ..self.clone() })
    }

    pub fn at_most(&self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.min(certainty), ..self.clone() }
    }

    /// The place within a task or a role's entry, which may have a condition.
    pub fn within(&self, task: &Value) -> Self {
        let loops_over_variable = loop_of(task).is_some_and(|items| !items.is_array());
        let is_conditional = !task["when"].is_null() || loops_over_variable;
        let certainty = if is_conditional { Certainty::Unknown } else { Certainty::On };
        // The operator gets by without what a task may fail to do.
        let may_fail = task["ignore_errors"] == true || task["failed_when"] == false;
        self.at_most(if may_fail { Certainty::Off } else { certainty })
    }

    /// Where Ansible looks for a file that a task names.
    pub fn candidates(&self, name: &str, folders: &[&str]) -> Vec<String> {
        if name.starts_with('/') {
            return vec![name.into()];
        }
        let mut paths: Vec<String> =
            folders.iter().map(|folder| format!("{}/{folder}/{name}", self.base)).collect();
        paths.extend([self.folder(), &self.base].map(|folder| format!("{folder}/{name}")));
        paths
    }
}
