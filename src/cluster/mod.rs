//! Every call to the API server: connecting, discovery, reads and reviews. Only a forwarded
//! request can store anything.

mod client;
mod control;
mod credentials;
mod discovery;
mod dry_run;
mod error;
mod identity;
mod kubeconfig;
mod proxy;
mod reads;
mod review;
mod throttle;
mod tls;
mod transport;

pub use client::{Cluster, DEFAULT_CONCURRENCY};
pub use control::{Control, Progress};
pub use dry_run::{DryRun, WriteVerb};
pub use error::ApiError;
pub use identity::Chosen;
pub use kubeconfig::{ConnectError, ConnectOptions, Endpoint};
pub use reads::Filter;
pub use review::{Reviewer, RulesReview};
pub use tls::trust_only;
