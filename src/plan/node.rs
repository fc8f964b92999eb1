//! The tree of all-of and any-of over a plan's checks.

use std::sync::Arc;

use crate::model::{Check, Level, Provenance, Verdict};

/// The needs of one check, shared by every namespace that it is planned in.
pub type Needs = Arc<[Arc<Provenance>]>;

pub enum Node {
    /// Checks by their position in the plan, and the one need behind them.
    Checks(Vec<usize>, Needs),
    All(Vec<Node>),
    Any(Vec<Node>),
}

/// How far a node is from being met. The nearest alternative is relied on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    Met,
    Unknown,
    Forbidden,
    NotServed,
}

impl Node {
    fn children(&self) -> &[Node] {
        match self {
            Self::Checks(..) => &[],
            Self::All(nodes) | Self::Any(nodes) => nodes,
        }
    }

    pub fn checks(&self) -> Vec<usize> {
        match self {
            Self::Checks(checks, _) => checks.clone(),
            _ => self.children().iter().flat_map(Self::checks).collect(),
        }
    }

    pub fn level(&self) -> Level {
        match self {
            Self::Checks(_, needs) => needs[0].level,
            _ => self.children().iter().map(Self::level).max().unwrap_or(Level::Context),
        }
    }

    /// Needs below `level` do not count: an optional extra does not spoil its alternative.
    pub fn distance(&self, all: &[Check], level: Level) -> Distance {
        let children = self.children().iter().map(|node| node.distance(all, level));
        let distance = match self {
            Self::Checks(_, needs) if needs[0].level < level => None,
            Self::Checks(checks, _) => (checks.iter())
                .map(|at| match all[*at].verdict {
                    Verdict::Allowed(..) => Distance::Met,
                    Verdict::Unknown(_) => Distance::Unknown,
                    Verdict::Forbidden(_) | Verdict::Denied(_) => Distance::Forbidden,
                    Verdict::NotServed(_) => Distance::NotServed,
                })
                .max(),
            Self::All(_) => children.max(),
            Self::Any(_) => children.min(),
        };
        distance.unwrap_or(Distance::Met)
    }
}
