//! A loopback proxy in front of the cluster, which notes what each request needs.

mod body;
mod proxy;
mod recording;

pub use proxy::Proxy;
