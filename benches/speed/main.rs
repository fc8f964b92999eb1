//! Measures whole runs of the plugin, each beside what it is compared with.
//!
//! `cargo bench` runs every part, and `cargo bench -- small large` some. It needs h2load (nghttp2),
//! curl, gzip and GNU time. `OPERATORS` names a folder of more programs for the part `binary`, `OPERATOR`
//! another Go program for the part `image`, `JARS` a folder of jars for `jars`,
//! and `RAKKESS` the executable for the part `peer`.

#![allow(clippy::print_stdout, reason = "the figures are its output")]

mod fleet;
mod growth;
mod inputs;
mod measure;
#[path = "../../tests/it/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "it is shared with the tests")]
mod support;

use itertools::Itertools;
use support::Plane;

fn main() {
    let parts = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect_vec();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let new_plane = || Plane::start(&[("AUDIT", "0")], &[]);
    let alone: [(&str, &dyn Fn()); 7] = [
        ("logs", &inputs::logs),
        ("dump", &inputs::dump),
        ("binary", &inputs::binary),
        ("jars", &inputs::jars),
        ("image", &|| inputs::image(&new_plane())),
        ("scan", &|| inputs::scan(&new_plane())),
        ("growth", &|| growth::all(&new_plane())),
    ];
    for (part, measure) in alone {
        if is_wanted(part) {
            measure();
        }
    }
    if !["small", "peer", "exact", "large", "huge"].into_iter().any(is_wanted) {
        return;
    }
    let plane = fleet::start();
    for tenants in [3, 1000] {
        fleet::add_tenants(&plane, 3..tenants);
        println!("With {tenants} tenants in the cluster:");
        if is_wanted("small") {
            fleet::small(&plane);
        }
        if is_wanted("peer") {
            fleet::peer(&plane);
        }
    }
    if is_wanted("exact") {
        fleet::exact(&plane);
    }
    if is_wanted("large") || is_wanted("huge") {
        fleet::large(&plane, is_wanted("huge"));
    }
}
