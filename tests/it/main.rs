//! Drives the real executable against a real API server.

mod completion;
mod recipes;
mod stories;
mod support;
