//! Evidence turned into needs. Each source is one module that implements [`Source`] or gives an
//! [`Extract`], and one entry in a list: `formats.rs` for an input of `--from`, or
//! `gather/automatic.rs` for what is read unasked.

mod applied;
pub mod archive;
pub mod attributes;
pub mod audit;
mod by_subject;
mod certainty;
mod extract;
pub mod formats;
mod framework;
mod given;
pub mod go;
pub mod image;
mod infer;
mod input;
mod installation;
mod log;
pub mod logs_and_events;
mod names;
mod need_set;
mod probes;
pub mod program;
mod roles;
mod source;

pub use applied::{AppliedProbe, ChosenBy, Uncovered};
pub use by_subject::BySubject;
pub use given::Given;
pub use infer::Inference;
pub use input::{Found, Input};
pub use installation::{Installation, NamedBy, OWNERS_ENFORCED, Overrides};
pub use names::{can_be_lock, is_lock, is_sample_name};
pub use need_set::NeedSet;
pub use probes::{Conventions, Release};
pub use source::{Collected, Source, WhatIf, merge};

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::extract::Extract;
    use crate::model::{
        Basis, Level, Need, NeedScope, PolicyRule, Provenance, Requirement, SourceKind, Subject,
    };

    /// Each need on one line, for the tests of every source. A `~` marks a sample name.
    pub fn lines(extract: &Extract) -> Vec<String> {
        let line = |(subject, need): &(Option<Subject>, Need)| {
            let who = subject.as_ref().map(|subject| format!("{subject} ")).unwrap_or_default();
            let need_scope = match &need.scope {
                NeedScope::Namespaces(names) => names.join(","),
                need_scope => format!("{need_scope:?}"),
            };
            let sample = if need.provenance.name_is_sample { "~" } else { "" };
            let stated = if need.provenance.basis == Basis::Stated { " stated" } else { "" };
            let optional = if need.provenance.level == Level::Required { "" } else { " optional" };
            format!("{who}{}{sample} @{need_scope}{stated}{optional}", requirement(&need.requirement))
        };
        extract.needs.iter().map(line).collect()
    }

    fn requirement(required: &Requirement) -> String {
        match required {
            Requirement::Resource { resource, verbs, names } => {
                format!("{} {resource} {}", verbs.join(","), names.join(",")).trim_end().into()
            }
            Requirement::Url { path, verbs } => format!("{} {path}", verbs.join(",")),
            Requirement::Hold { rules, unless: Some(unless) } => {
                format!("hold {} unless {unless}", rules.iter().flat_map(PolicyRule::breakdown).join(", "))
            }
            Requirement::AnyOf(sets) => {
                sets.iter().flatten().map(|need| requirement(&need.requirement)).join(" or ")
            }
            Requirement::OmittedUnless { access, .. } => format!("omitted unless {access}"),
            other => format!("{other:?}"),
        }
    }

    /// The text with a few random cuts, repeats and stray bytes.
    pub fn mutated(text: &str, rng: &mut fastrand::Rng) -> Vec<u8> {
        const STRAYS: &[u8] = b"\"'`\\\n\r\t {}[](),;:=/.*&-\x1b\x00\xff\xe2\xc3u0";
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..rng.usize(1..6) {
            let start = rng.usize(..=bytes.len());
            let end = bytes.len().min(start + rng.usize(..40));
            match rng.u8(..8) {
                0 => bytes.truncate(start),
                1 | 2 => drop(bytes.drain(start..end)),
                3 => {
                    let (copy, at) = (bytes[start..end].to_vec(), rng.usize(..=bytes.len()));
                    bytes.splice(at..at, copy);
                }
                4 => drop(bytes.splice(start..start, "é“".bytes())),
                _ => bytes.insert(start, STRAYS[rng.usize(..STRAYS.len())]),
            }
        }
        bytes
    }

    /// `FUZZ_ROUNDS=1000000 cargo test mutated` runs the fuzz tests for longer.
    pub fn fuzz_rounds() -> u64 {
        std::env::var("FUZZ_ROUNDS").map_or(2_000, |rounds| rounds.parse().unwrap())
    }

    #[test]
    fn a_rule_is_a_need_per_resource_and_url() {
        let rules = "
            - {apiGroups: ['', apps], resources: [pods/log], resourceNames: [a], verbs: [get, list]}
            - {nonResourceURLs: [/metrics], verbs: [get]}";
        let rules: Vec<PolicyRule> = serde_saphyr::from_str(rules).unwrap();
        let needs = Need::from_rules(
            &rules,
            &NeedScope::Own,
            &Provenance::new(SourceKind::Roles, "role", Basis::Declared),
        );
        let requirements: Vec<_> = needs.iter().map(|need| requirement(&need.requirement)).collect();
        assert_eq!(requirements, ["get,list pods/log a", "get,list pods.apps/log a", "get /metrics"]);
    }
}
