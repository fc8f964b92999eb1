//! Each test plans for an operator that runs in `ops` and watches `a`, on a new cluster.

mod choices;
mod requests;
mod writes;

use itertools::Itertools;

use super::{Layout, Plan, plan};
use crate::manifests::BUILT_IN_RESOURCES;
use crate::model::{
    AllowedBy, Basis, Check, Discovery, Level, Namespaces, Need, NeedScope, Provenance, Requirement,
    SourceKind, Verdict, Watching,
};
use crate::rbac::Policy;
use crate::rbac::fixtures::{rules, written};

struct Cluster {
    discovery: Discovery,
    watching: Watching,
    policy: Option<Policy>,
    enforces_owners: bool,
}

fn cluster() -> Cluster {
    let mut discovery = BUILT_IN_RESOURCES.clone();
    // As on a live cluster, what is not listed is not served.
    (discovery.built_in_groups, discovery.may_be_newer) = (None, false);
    Cluster { discovery, watching: Watching::Listed(vec!["a".into()]), policy: None, enforces_owners: false }
}

impl Cluster {
    fn plan(&self, needs: &[Need]) -> Plan {
        let layout = Layout {
            discovery: &self.discovery,
            own: "ops",
            watching: &self.watching,
            shown: &[],
            namespaces: Namespaces::Hidden,
            policy: self.policy.as_ref(),
            enforces_owners: self.enforces_owners,
        };
        plan(needs, layout).unwrap()
    }

    /// The settled plan, with these rules granted everywhere.
    fn answered(&self, needs: &[Need], granted: &str) -> Plan {
        let (mut plan, rules) = (self.plan(needs), rules(granted));
        for check in plan.checks.iter_mut().filter(|check| check.verdict.is_unknown()) {
            check.verdict = if rules.iter().any(|rule| rule.allows(&check.access)) {
                Verdict::Allowed(AllowedBy::Rbac, "".into())
            } else {
                Verdict::Forbidden("".into())
            };
        }
        plan.settle();
        plan
    }
}

fn stated(requirement: Requirement) -> Need {
    Need::new(requirement, NeedScope::Watched, Provenance::new(SourceKind::Probe, "test", Basis::Stated))
}

/// `VERBS RESOURCE [NAME]`, as a probe states it.
fn need(text: &str) -> Need {
    let words = text.split(' ').collect_vec();
    stated(Requirement::Resource {
        resource: words[1].parse().unwrap(),
        verbs: words[0].split(',').map(Into::into).collect(),
        names: words[2..].iter().map(|name| name.to_string()).collect(),
    })
}

/// The same, as a log shows it.
fn logged(text: &str) -> Need {
    Need { provenance: Provenance::new(SourceKind::Log, "log", Basis::Observed), ..need(text) }
}

fn having(plan: &Plan, is_wanted: impl Fn(&Check) -> bool) -> Vec<String> {
    plan.checks.iter().filter(|check| is_wanted(check)).map(written).sorted().collect()
}

fn at_level(plan: &Plan, level: Level) -> Vec<String> {
    having(plan, |check| check.level == level)
}

fn required(need: Need) -> Vec<String> {
    at_level(&cluster().plan(&[need]), Level::Required)
}

fn gaps(plan: &Plan) -> Vec<String> {
    having(plan, Check::is_gap)
}
