//! One operator's needs, from every source.

use futures::future::join_all;
use itertools::Itertools;

use super::gatherer::{Credentials, Gatherer, Operator, SubjectNeeds};
use crate::manifests::Kind;
use crate::model::{AccountKind, Coverage, Extent, Need, Profile, Provenance, Subject, Trust};
use crate::probe::SecondAccount;
use crate::sources::{AppliedProbe, ChosenBy, Installation, NamedBy, Source, Uncovered, merge};
use crate::workload::{ConfigMaps, Container, Workload};

impl Gatherer<'_> {
    /// The operator's own account, then each second account that its probes name.
    pub(super) async fn collect(&self, operator: &Operator) -> Vec<SubjectNeeds> {
        let config_maps = self.config_maps(operator.workload.as_ref()).await;
        let installation = self.installation(operator, &config_maps);
        let (mut uncovered, mut probes): (Vec<_>, Vec<_>) =
            self.probes_for(operator).into_iter().partition(|probe| probe.is_uncovered(&installation));
        uncovered.retain(|probe| !probe.is_sidecar());
        let knowledge = self.knowledge(operator, &installation, &probes);
        // What a sidecar needs must not make a pass of a workload whose own needs nobody knows.
        if !knowledge.is_of_a_program {
            probes.retain(|probe| !probe.is_sidecar());
        }
        let uncovered = uncovered.iter().map(|applied| Uncovered {
            applied,
            is_replaced: self.is_replaced(applied, operator, &probes, &installation),
        });
        let uncovered = uncovered.collect_vec();
        let own_probes = probes.iter().filter(|probe| !probe.is_sidecar()).collect_vec();

        let mut stated: Vec<&dyn Source> = Vec::new();
        if !operator.came_along {
            stated.push(&self.given.needs);
        }
        let entry = self.team.entry(operator.id());
        stated.extend(entry.map(|entry| &entry.needs as &dyn Source));
        stated.extend(probes.iter().map(|probe| probe as &dyn Source));
        stated.extend(uncovered.iter().map(|probe| probe as &dyn Source));
        if !operator.came_along {
            stated.extend(self.given.inputs_as_sources());
        }
        stated.push(&operator.images);
        let has_probe = !own_probes.is_empty() || !uncovered.is_empty();
        let automatic = self.automatic_sources(operator, &installation, &stated, has_probe).await;
        let automatic = automatic.iter().map(|source| &**source).collect_vec();

        let sources = [stated.as_slice(), &automatic].concat();
        let (watch, findings) = self.watch_scope(&installation, &sources).await;
        let specs = self.snapshot.specs(&operator.images.kinds_with_charts(), &watch.watching).await;
        let installation = Installation { specs: Some(&specs), ..installation };
        let of_stated = self.collect_from(&stated, &installation, &watch.watching).await;
        let of_automatic = self.collect_from(&automatic, &installation, &watch.watching).await;
        let is_covered = own_probes.iter().any(|probe| probe.coverage(&installation) == Coverage::Complete);
        let mut collected = merge(of_stated, of_automatic, is_covered || operator.may_be_idle);
        let second_accounts = std::mem::take(&mut collected.second_accounts);

        let mut first =
            SubjectNeeds { watching: watch.watching.clone(), findings, ..self.described(operator, &probes) };
        first.add(collected);
        first.omissions.extend(knowledge.omission);
        if knowledge.extent == Extent::Program {
            // The program shows the calls that are not read from its source.
            first.omissions.retain(|omission| !omission.is_closed_by_program);
        }
        first.profile.watch = Some(watch);
        first.profile.confining_setting = self.confining_setting(&installation, &sources);
        first.watch_setting = sources.iter().find_map(|source| source.watched(&installation)?.setting);
        first.enforces_owners = installation.enforces_owners();
        first.findings.extend(entry.iter().flat_map(|entry| entry.findings(&first.features)).collect_vec());
        (first.profile.coverage, first.profile.extent) = (knowledge.coverage, knowledge.extent);
        let mut all = with_second_accounts(first, second_accounts);
        if operator.named_by == NamedBy::Search {
            for subject in &mut all {
                subject.needs = subject.needs.drain(..).map(of_a_stranger).collect();
            }
        }
        all
    }

    /// All that does not come from a source of needs.
    fn described(&self, operator: &Operator, probes: &[AppliedProbe]) -> SubjectNeeds {
        let own = self.own_namespace(operator);
        let mut subject = SubjectNeeds {
            omissions: operator.omissions.clone(),
            notes: operator.notes.clone(),
            is_caller: operator.named_by == NamedBy::Nothing,
            container: operator.images.containers.first().map(|image| image.container.clone()),
            ..SubjectNeeds::new(operator.subject.clone(), own)
        };
        let by_image = probes.iter().filter(|probe| probe.chosen_by == ChosenBy::GivenImage);
        subject.profile.own_probes = by_image.map(|applied| applied.probe.path.clone()).unique().collect();
        subject.profile.is_one_of_several = operator.is_one_of_several;
        subject.profile.may_be_idle = operator.may_be_idle;
        subject.profile.is_named_by_input =
            matches!(operator.named_by, NamedBy::Input | NamedBy::SharedInput);
        if let Some(workload) = &operator.workload {
            let main = self.main_container(operator);
            subject.profile.workload = Some(workload.id.clone());
            if workload.subject().as_ref() == Ok(&operator.subject) {
                // Without a probe for its image, any container may be the operator.
                let is_sure = probes
                    .iter()
                    .any(|it| !it.is_sidecar() && it.probe.container_by_image(&workload.pod).is_some());
                subject.credentials = Some(Credentials {
                    token: workload.pod.token(main.filter(|_| is_sure)),
                    has_kubeconfig: main.is_some_and(Container::has_kubeconfig),
                });
            }
            subject.container = main.cloned();
            subject.labels = vec![workload.labels.clone(), workload.pod.metadata.labels.clone()];
        }
        subject
    }

    /// Whether a program's needs are known without the probe that fails to cover its release.
    fn is_replaced(
        &self,
        uncovered: &AppliedProbe,
        operator: &Operator,
        covering: &[AppliedProbe],
        installation: &Installation,
    ) -> bool {
        let mut whole = covering.iter().filter(|probe| probe.coverage(installation) > Coverage::Partial);
        match &uncovered.container {
            Some(container) => {
                whole.any(|probe| probe.is_about(container))
                    || operator.images.of(container).is_some_and(|image| image.is_client())
                    || self.given_program(operator, container).is_some()
            }
            None => {
                whole.next().is_some()
                    || operator.images.show_operator()
                    || self.given.others().any(|source| source.is_program())
            }
        }
    }

    async fn config_maps(&self, workload: Option<&Workload>) -> ConfigMaps {
        let Some(workload) = workload else { return ConfigMaps::new() };
        let reads = workload.pod.config_map_names().into_iter().map(|name| async move {
            let data = match self.snapshot.get(Kind::ConfigMap, &workload.id.namespace, name).await {
                Ok(None) => Ok(None),
                // serde's own message would quote the value.
                Ok(Some(map)) => map.part("/data").map(Some).map_err(|_| "a value is not a string".into()),
                Err(error) if error.is_forbidden() => Err("the caller may not get it".into()),
                Err(error) => Err(error.to_string()),
            };
            (name.to_owned(), data)
        });
        join_all(reads).await.into_iter().collect()
    }
}

/// Only the caller's own word counts for a workload that anybody may have deployed.
fn of_a_stranger(need: Need) -> Need {
    need.with_provenance(&|provenance| match provenance.trust {
        Trust::Caller => provenance,
        Trust::Workload | Trust::Stranger => Provenance { trust: Trust::Stranger, ..provenance },
    })
}

fn with_second_accounts(first: SubjectNeeds, accounts: Vec<SecondAccount>) -> Vec<SubjectNeeds> {
    let mut all = vec![first];
    for SecondAccount { account, reconciler, needs } in accounts {
        let own = &all[0].profile.own;
        let subject =
            Subject::parse_account(&account, own).unwrap_or_else(|_| Subject::from_username(&account));
        if let Some(known) = all.iter_mut().find(|known| known.profile.subject == subject) {
            known.needs.extend(needs);
            continue;
        }
        let kind = AccountKind::Reconciler(reconciler);
        let profile = Profile { subject: subject.clone(), kind, ..all[0].profile.clone() };
        all.push(SubjectNeeds {
            profile,
            needs,
            watching: all[0].watching.clone(),
            ..SubjectNeeds::new(subject, "")
        });
    }
    all
}
