//! Needs from container images. Every image that is fetched here is on loopback.

mod archives;
mod charts;
mod choosing;
mod evidence;
mod go;
mod install;
mod java;
mod programs;
mod registries;
mod scanning;
