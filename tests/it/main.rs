//! Drives the real executable against a real API server.

mod completion;
mod stories;
mod support;
