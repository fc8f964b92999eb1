//! Drives the real executable against a real API server.

mod archives;
mod asking;
mod authorizers;
mod bad_input;
mod catalogue;
mod causes;
mod completion;
mod connecting;
mod doubts;
mod escalation;
mod faults;
mod formats;
mod images;
mod oracle;
mod readme;
mod recipes;
mod recording;
mod registries;
mod released;
mod stories;
mod support;
mod troubleshooting;
mod verdicts;
