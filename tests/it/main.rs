//! Drives the real executable against a real API server.

mod stories;
mod support;
