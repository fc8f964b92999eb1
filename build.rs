//! Rebuilds the binary when a built-in probe is added or changed.

fn main() {
    println!("cargo::rerun-if-changed=probes");
}
