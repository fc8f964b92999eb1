//! Drives the real executable against a real API server.

mod formats;
mod stories;
mod support;
