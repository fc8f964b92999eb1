//! What a line of a log says, whoever worded it.

use crate::model::{Access, NeedScope, PolicyRule, Resource, ResourceName, Scope};

pub enum Message {
    /// The authorizer's own sentence, which leaves nothing open.
    Refusal {
        user: String,
        access: Access,
        scope: Scope,
    },
    /// The same, cut short before its scope.
    Unscoped {
        user: String,
        access: Access,
    },
    /// A request that a client says was refused.
    Refused {
        access: Access,
        scope: NeedScope,
    },
    /// The same without its method. It is taken for a read, but may have been any of `writes`.
    Guessed {
        access: Access,
        writes: Vec<Access>,
        scope: NeedScope,
    },
    /// A 403 from the API server, in a wording that does not show its request.
    Unexplained,
    /// The reason that another authorizer than RBAC gave for the refusal before it.
    Denial(String),
    /// Rights that something else asked the authorizer about, such as an admission check.
    Lacks(Vec<Right>),
    /// A right that the program asked about itself, and may well do without.
    SelfReview {
        access: Access,
        scope: NeedScope,
    },
    Escalation {
        user: Option<String>,
        object: Resource,
        rules: Vec<PolicyRule>,
    },
    OwnerFinalizers,
    /// `NAME is forbidden: `, and nothing more.
    NoReason(Resource),
    NotRbac {
        resource: Option<String>,
        cause: &'static str,
    },
    /// The request never reached the authorizer.
    Unauthenticated(Credentials),
    /// An informer is started, for a Go type or a Kind.
    Source(ResourceName),
    Election {
        namespace: String,
        name: String,
    },
    /// A refusal that does not show its request. Holds what it shows, and the way out.
    Unclear(&'static str),
    /// The beginning of a refusal, with the rest cut off or redacted.
    Garbled,
}

pub struct Right {
    /// `None` is whoever wrote the log.
    pub user: Option<String>,
    /// Any one would do. A fix grants the first.
    pub any_of: Vec<Access>,
    pub scope: Where,
    pub why: &'static str,
}

pub enum Where {
    Known(NeedScope),
    /// The namespace that the rest of the line names, or else this.
    NearbyOr(NeedScope),
}

/// What was wrong with a request's credentials.
#[derive(Clone, Copy, PartialEq)]
pub enum Credentials {
    NoTokenFile,
    NotSent,
    Rejected,
}

impl Message {
    /// A right of whoever wrote the log, in the namespace of the object at hand.
    pub fn lacks(access: Access, why: &'static str) -> Self {
        Self::Lacks(vec![Right {
            user: None,
            any_of: vec![access],
            scope: Where::NearbyOr(NeedScope::Watched),
            why,
        }])
    }

    /// One line often tells of one refusal twice: a client's summary, then the server's reason. Only
    /// the most exact account of it counts. `None` for a message that is not about a refusal.
    pub fn exactness(&self) -> Option<u8> {
        match self {
            Self::Refusal { .. }
            | Self::Lacks(_)
            | Self::SelfReview { .. }
            | Self::Escalation { .. }
            | Self::OwnerFinalizers => Some(6),
            Self::Unscoped { .. } => Some(5),
            Self::Unclear(_) => Some(4),
            Self::NotRbac { .. } | Self::NoReason(_) => Some(3),
            Self::Refused { .. } => Some(2),
            Self::Guessed { .. } => Some(1),
            Self::Unexplained => Some(0),
            Self::Denial(_)
            | Self::Unauthenticated(_)
            | Self::Source(_)
            | Self::Election { .. }
            | Self::Garbled => None,
        }
    }
}
