//! Drives the real executable against a real API server.

mod applying;
mod asking;
mod authorizers;
mod bad_input;
mod binaries;
mod catalogue;
mod causes;
mod completion;
mod connecting;
mod escalation;
mod faults;
mod forged_logs;
mod formats;
mod images;
mod layers;
mod omissions;
mod oracle;
mod readme;
mod recipes;
mod recording;
mod released;
mod stories;
mod support;
mod troubleshooting;
mod undecided;
mod verdicts;
