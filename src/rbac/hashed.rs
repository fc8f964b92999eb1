//! An index as a list that is sorted by hash. It holds no keys, so a caller checks what it finds.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

pub fn hash(key: impl Hash) -> u64 {
    FxBuildHasher.hash_one(key)
}

pub fn under<T>(sorted: &[(u64, T)], wanted: u64) -> &[(u64, T)] {
    let from = &sorted[sorted.partition_point(|(hash, _)| *hash < wanted)..];
    &from[..from.partition_point(|(hash, _)| *hash == wanted)]
}
