//! What every source of needs offers, and how their answers add up.

use std::collections::HashSet;
use std::sync::Arc;

use super::installation::Installation;
use crate::model::{
    Coverage, Finding, Need, Omission, OmissionKind, OmissionStatus, ProbeUsed, Subject, Watching,
};
use crate::probe::{SecondAccount, Watched};

pub trait Source {
    /// The subjects that it names, which are checked if the user names none.
    fn subjects(&self) -> Vec<Subject> {
        Vec::new()
    }

    /// Which namespaces the operator watches, if this source can tell.
    fn watched(&self, _installation: &Installation) -> Option<Watched> {
        None
    }

    /// A source that is complete makes those of lower rank unnecessary.
    fn coverage(&self, _installation: &Installation) -> Coverage {
        Coverage::Partial
    }

    /// Whether it is the operator's very program, and so takes the place of its image.
    fn is_program(&self) -> bool {
        false
    }

    fn collect(&self, installation: &Installation, watching: &Watching) -> Collected;
}

/// What one source, or all of them, say of one subject.
#[derive(Clone, Debug, Default)]
pub struct Collected {
    pub needs: Vec<Need>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// What was assumed, or may help. Whatever could hide a need is an omission instead.
    pub notes: Vec<String>,
    pub version: Option<String>,
    pub probes: Vec<ProbeUsed>,
    /// The names that `--feature` may take.
    pub features: Vec<String>,
    pub what_ifs: Vec<WhatIf>,
    pub second_accounts: Vec<SecondAccount>,
}

/// One source's needs after one change to the installation.
#[derive(Clone, Debug)]
pub struct WhatIf {
    pub change: String,
    pub needs: Vec<Need>,
    pub watching: Watching,
    /// The files that the needs which these replace come from.
    pub replaces: HashSet<Arc<str>>,
}

impl WhatIf {
    /// The operator is told to watch only these namespaces. So far, that replaces no need.
    pub fn confined(setting: &str, namespaces: Vec<String>) -> Self {
        let change = format!("set {setting}={}", namespaces.join(","));
        Self { change, needs: Vec::new(), watching: Watching::Listed(namespaces), replaces: HashSet::new() }
    }
}

/// The needs of `--need`, which hold for whoever is checked.
impl Source for Vec<Need> {
    fn collect(&self, _: &Installation, _: &Watching) -> Collected {
        Collected { needs: self.clone(), ..Collected::default() }
    }
}

/// Adds up what the user gave and what was read unasked. Where the first `suffices`, as a complete
/// probe of the release does, what could not be read of the second stops no pass.
pub fn merge(given: Vec<Collected>, automatic: Vec<Collected>, suffices: bool) -> Collected {
    let mut all = Collected::default();
    for collected in given {
        all.extend(collected);
    }
    for mut collected in automatic {
        if suffices {
            collected.mark_supplementary();
        }
        all.extend(collected);
    }
    all
}

impl Collected {
    pub fn extend(&mut self, other: Self) {
        self.needs.extend(other.needs);
        self.findings.extend(other.findings);
        self.omissions.extend(other.omissions);
        self.notes.extend(other.notes);
        self.version = self.version.take().or(other.version);
        self.probes.extend(other.probes);
        self.features.extend(other.features);
        self.what_ifs.extend(other.what_ifs);
        self.second_accounts.extend(other.second_accounts);
    }

    /// The run can do without this source, so what could not be read of it stops no pass.
    pub fn mark_supplementary(&mut self) {
        // No list of needs, however complete, says that the operator can authenticate.
        for omission in self.omissions.iter_mut().filter(|it| it.kind != OmissionKind::NotAuthenticated) {
            omission.status = OmissionStatus::Excused;
        }
        for need in &mut self.needs {
            need.provenance.is_supplementary = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(given: Vec<Collected>, automatic: Vec<Collected>, suffices: bool) -> bool {
        merge(given, automatic, suffices).omissions[0].blocker().is_some()
    }

    fn unread() -> Vec<Collected> {
        vec![Collected {
            omissions: vec![Omission::new(OmissionKind::Unavailable, "")],
            ..Collected::default()
        }]
    }

    #[test]
    fn an_omission_in_what_the_user_gave_always_blocks() {
        assert!(blocks(unread(), Vec::new(), true));
    }

    #[test]
    fn an_omission_in_an_automatic_source_blocks_unless_a_probe_covers_the_release() {
        assert!(blocks(Vec::new(), unread(), false));
        assert!(!blocks(Vec::new(), unread(), true));
    }
}
