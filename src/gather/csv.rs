//! The subjects of a ClusterServiceVersion: each account of the operator, then whoever installs it.

use itertools::Itertools;

use super::gatherer::{Automatic, Gatherer, Operator, SubjectNeeds};
use crate::manifests::{Kind, Object};
use crate::model::{
    AccountKind, Basis, Extent, Level, Need, NeedScope, Provenance, RunError, Subject, WatchBasis, Watching,
};
use crate::olm::{self, Csv, Install};
use crate::snapshot::Targets;
use crate::sources::{BySubject, NamedBy, logs_and_events};
use crate::workload::ConfigMaps;

const GROUP_HIDDEN: &str =
    "The caller may not list OperatorGroups, so a scoped account that runs the install is not seen.";
const DEPLOYMENT_HIDDEN: &str =
    "The caller may not get its Deployment, so a Subscription's settings are not seen.";

impl Gatherer<'_> {
    pub(super) async fn collect_csv(&self, csv: &Csv) -> Result<Vec<SubjectNeeds>, RunError> {
        let targets = self.snapshot.targets(csv, self.overrides.watch.as_ref()).await?;
        let mut subjects = self.operator_accounts(csv, &targets).await?;
        let mut installers = self.installers(csv, &targets).await?;
        for installer in &mut installers {
            installer.add(self.given.extract.about(&installer.profile.subject));
        }
        if targets.is_group_hidden {
            installers[0].notes.push(GROUP_HIDDEN.into());
        }
        subjects.extend(installers);
        subjects[0].findings.extend(targets.refusal);
        if self.automatic.logs {
            let mut status = logs_and_events::of_csv(&csv.object);
            subjects[0].omissions.append(&mut status.omissions);
            let status = BySubject::new("Its status", status);
            for subject in &mut subjects {
                subject.add(status.about(&subject.profile.subject));
            }
        }
        for subject in &mut subjects {
            subject.profile.workload.get_or_insert_with(|| csv.object.workload_id());
        }
        Ok(subjects)
    }

    /// Besides its CSV, a bundle may bind roles to accounts that none of the CSV's Deployments runs as.
    pub(super) fn add_bundled_grants(&self, subjects: &mut Vec<SubjectNeeds>) {
        let config_maps = ConfigMaps::new();
        for source in self.given.others() {
            for account in source.subjects().into_iter().unique() {
                let is_collected =
                    |it: &SubjectNeeds| it.profile.subject == account && it.container.is_some();
                if subjects.iter().any(is_collected) {
                    continue;
                }
                let operator = Operator::new(account.clone(), None, NamedBy::User);
                let installation = self.installation(&operator, &config_maps);
                let mut subject = SubjectNeeds::new(account, installation.own);
                subject.add(source.collect(&installation, &Watching::All));
                subject.profile.extent = Extent::Given;
                subjects.push(subject);
            }
        }
    }

    async fn operator_accounts(&self, csv: &Csv, targets: &Targets) -> Result<Vec<SubjectNeeds>, RunError> {
        let watching = &targets.scope.watching;
        // The CSV's permissions say more than any guess.
        let gatherer = Gatherer { automatic: Automatic { inference: false, ..self.automatic }, ..*self };
        let (mut operators, mut subjects) = (Vec::new(), Vec::new());
        for deployment in csv.deployments(watching) {
            operators.push(self.deployed(csv, &deployment).await?);
        }
        let unlisted = self.add_other_users(&mut operators).await?;
        self.read_programs(&mut operators).await?;
        for operator in &operators {
            subjects.extend(gatherer.collect(operator).await);
        }
        self.add_permissions(csv, watching, &mut subjects)?;
        for subject in &mut subjects {
            subject.omissions.extend(unlisted.iter().cloned());
            if subject.profile.kind == AccountKind::Main {
                subject.profile.kind = AccountKind::Operator;
            }
            let is_read = |it: &Operator| {
                let has_binary =
                    self.main_container(it).is_some_and(|main| self.given_program(it, main).is_some());
                it.subject == subject.profile.subject && (has_binary || it.images.show_operator())
            };
            if subject.profile.probes.is_empty() && !operators.iter().any(is_read) {
                subject.profile.extent = Extent::Given;
                if subject.profile.watch.as_ref().is_none_or(|watch| watch.basis == WatchBasis::Assumed) {
                    subject.watching = watching.clone();
                }
                subject
                    .notes
                    .push("No probe knows this operator, so only what its CSV declares was checked.".into());
            }
            if subject.watching == *watching {
                subject.profile.watch = Some(targets.scope.clone());
            }
        }
        Ok(subjects)
    }

    /// A Subscription can change a Deployment's settings, so for a live CSV the live one counts.
    async fn deployed(&self, csv: &Csv, declared: &Object) -> Result<Operator, RunError> {
        let (mut live, mut notes) = (None, Vec::new());
        if csv.object.origin.is_none() {
            match self.snapshot.get(Kind::Deployment, &declared.namespace, &declared.name).await {
                Err(error) if error.is_forbidden() => notes.push(DEPLOYMENT_HIDDEN.into()),
                found => live = found?,
            }
        }
        let deployment = match live {
            Some(live) => live,
            None => self.as_subscribed(csv, declared).await?,
        };
        let mut operator = Operator { notes, ..Operator::running(&deployment)? };
        if let Some(workload) = &mut operator.workload {
            workload.packaged_version = csv.version();
        }
        Ok(operator)
    }

    async fn as_subscribed(&self, csv: &Csv, declared: &Object) -> Result<Object, RunError> {
        let subscriptions = match self.snapshot.list(Kind::Subscription, &declared.namespace).await {
            Err(error) if error.is_forbidden() => Vec::new(),
            listed => listed?,
        };
        let mut deployment = declared.clone();
        if let Some(subscription) = subscriptions.iter().find(|it| olm::subscription::is_for(it, &csv.object))
        {
            olm::subscription::configure(&mut deployment, subscription);
        }
        Ok(deployment)
    }

    fn add_permissions(
        &self,
        csv: &Csv,
        watching: &Watching,
        subjects: &mut Vec<SubjectNeeds>,
    ) -> Result<(), String> {
        let own = &csv.object.namespace;
        // Where the grants were made from this very CSV, its permissions hold trivially and prove nothing.
        let is_circular = self.snapshot.installed_csvs.contains(&csv.object.workload_id());
        let level = if is_circular { Level::Optional } else { Level::Required };
        for granted in csv.granted(watching) {
            let account = Subject::service_account(own, granted.account)
                .map_err(|cause| format!("{}: {cause}", csv.object))?;
            let scope = if granted.namespaces.is_empty() {
                NeedScope::Cluster
            } else {
                NeedScope::Namespaces(granted.namespaces)
            };
            let provenance = Provenance { level, ..csv.provenance(granted.field, Basis::Declared) };
            let needs = Need::from_rules(&granted.rules, &scope, &provenance);
            match subjects.iter_mut().find(|known| known.profile.subject == account) {
                Some(known) => known.needs.extend(needs),
                None => subjects.push(SubjectNeeds { needs, ..SubjectNeeds::new(account, own) }),
            }
        }
        Ok(())
    }

    /// A scoped account, if there is one, and then OLM's own or that of `--installer`.
    async fn installers(&self, csv: &Csv, targets: &Targets) -> Result<Vec<SubjectNeeds>, RunError> {
        let own = &csv.object.namespace;
        let scoped = if self.who.installer.is_some() { None } else { targets.scoped_account.as_deref() };
        let install = Install::of(
            csv,
            &targets.scope.watching,
            scoped,
            &self.overrides.phases,
            &self.snapshot.discovery,
        );
        let installer = |subject, needs| {
            let watching = Watching::Listed(vec![own.clone()]);
            let mut installer = SubjectNeeds { needs, watching, ..SubjectNeeds::new(subject, own) };
            installer.profile.kind = AccountKind::Installer;
            installer.profile.probes = vec![install.probe.usage()];
            installer
        };
        let account =
            self.who.installer.clone().unwrap_or_else(|| install.olm_account(self.snapshot.policy.as_ref()));
        let mut last = installer(account.clone(), install.olm.clone());
        if self.who.installer.is_none()
            && self.snapshot.lacks_account(account.namespace().unwrap_or_default(), account.name()).await
        {
            last.is_hypothetical = true;
            last.notes.push(format!(
                "OLM's account {account} was not found, so the install was not checked. Name the account with --installer."
            ));
        }
        Ok(match scoped {
            Some(name) => vec![installer(Subject::service_account(own, name)?, install.steps.clone()), last],
            None => {
                last.needs.splice(..0, install.steps.clone());
                vec![last]
            }
        })
    }
}
