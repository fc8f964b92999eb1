//! What is read from the image of a Helm or Ansible operator.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::chart::Chart;
use super::step::{Kind, Step};

#[derive(Clone)]
pub struct Operator {
    pub base: Base,
    pub watches: Arc<[Watch]>,
    /// As client-go names it, such as `configmapsleases`.
    pub default_lock: &'static str,
}

/// One entry of `watches.yaml`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Watch {
    pub kind: Kind,
    pub steps: Vec<Step>,
    /// Its steps depend on the values, so they are worked out for each installation.
    pub chart: Option<Chart>,
    /// The files and folders of its chart or its roles.
    pub paths: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Base {
    Helm,
    Ansible,
}

impl Base {
    pub fn of_program(name: &str) -> Option<Self> {
        match name {
            "helm-operator" => Some(Self::Helm),
            "ansible-operator" => Some(Self::Ansible),
            _ => None,
        }
    }
}
