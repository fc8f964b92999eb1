//! A loopback proxy in front of the cluster, which notes what each request needs.

mod attributes;
mod body;
mod ledger;
mod proxy;

pub use proxy::Proxy;
