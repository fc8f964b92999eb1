//! What installing a ClusterServiceVersion asks of OLM, and of a scoped account.

use itertools::Itertools;

use super::csv::Csv;
use crate::model::{Discovery, Level, Need, Subject, Watching};
use crate::probe::{Facts, Phase, Probe};
use crate::rbac::Policy;
use crate::workload::Settings;

/// The built-in probe that holds what an install takes.
const INSTALL_PROBE: &str = "olm-install";

pub struct Install {
    pub probe: Probe,
    /// The steps of the install plan, which a scoped account runs if there is one.
    pub steps: Vec<Need>,
    /// What OLM always does with its own account.
    pub olm: Vec<Need>,
}

impl Install {
    pub fn of(
        csv: &Csv,
        targets: &Watching,
        scoped_account: Option<&str>,
        phases: &[Phase],
        discovery: &Discovery,
    ) -> Self {
        let probe = Probe::built_in(INSTALL_PROBE).expect("the probe is embedded");
        let own = &csv.object.namespace;
        let mut settings = Settings::default();
        for (name, value) in csv.settings() {
            settings.set(name, &value);
        }
        settings.set("SCOPED_ACCOUNT", scoped_account.unwrap_or_default());
        let version = Err("OLM's version is not known".into());
        let facts = Facts { version, settings, own, discovery, features: &[], phases };
        let needs = probe.needs(&facts, &Watching::Listed(vec![own.clone()]));

        let mut steps = needs.own;
        let mut olm: Vec<Need> = needs.others.into_iter().flat_map(|account| account.needs).collect();
        for (is_by_olm, need) in csv.role_writes(targets) {
            if is_by_olm { olm.push(need) } else { steps.push(need) }
        }
        let upgrade = if phases.contains(&Phase::Upgrade) { Level::Required } else { Level::Optional };
        steps.extend(csv.bundle_needs(upgrade));
        olm.extend(csv.upgrade_needs(upgrade));
        Self { probe, steps, olm }
    }

    /// OLM's own account. Distributions keep its name and move its namespace.
    pub fn olm_account(&self, policy: Option<&Policy>) -> Subject {
        let usual = self.probe.file.operator.service_account.as_deref().expect("the probe names the account");
        let usual = Subject::parse_account(usual, "").expect("the probe names a valid account");
        let bound = policy.into_iter().flat_map(Policy::bindings).flat_map(|binding| &binding.subjects);
        let namesakes =
            bound.filter_map(|named| named.subject()).filter(|subject| subject.name() == usual.name());
        namesakes.find_or_first(|subject| *subject == usual).unwrap_or(usual)
    }
}
