//! One operator's needs, from every source.

use futures::future::join_all;
use itertools::Itertools;

use super::gatherer::{Credentials, Gatherer, Operator, SubjectNeeds};
use crate::manifests::Kind;
use crate::model::{AccountKind, Coverage, Profile, Subject};
use crate::probe::{Probe, SecondAccount};
use crate::sources::{Installation, NamedBy, Source, Uncovered, merge};
use crate::workload::{ConfigMaps, Container, Workload};

impl Gatherer<'_> {
    /// The operator's own account, then each second account that its probes name.
    pub(super) async fn collect(&self, operator: &Operator) -> Vec<SubjectNeeds> {
        let workload = operator.workload.as_ref();
        let config_maps = self.config_maps(workload).await;
        let installation = self.installation(operator, &config_maps);
        let own = installation.own;
        let probes = self.probes_for(workload);
        let (uncovered, covering): (Vec<&Probe>, Vec<_>) =
            probes.iter().partition(|probe| Uncovered::is(probe, &installation));
        let is_replaced = self.replaces_probes(operator, &installation);
        let uncovered = uncovered.into_iter().map(|probe| Uncovered { probe, is_replaced }).collect_vec();
        let mut stated: Vec<&dyn Source> = vec![&self.given.needs];
        stated.extend(covering.iter().map(|probe| *probe as &dyn Source));
        stated.extend(uncovered.iter().map(|probe| probe as &dyn Source));
        stated.extend(self.given.inputs_as_sources());
        let automatic = self.automatic_sources(&installation, &probes, &operator.images).await;
        let mut automatic = automatic.iter().map(|source| &**source).collect_vec();
        if operator.images.is_given {
            stated.push(&operator.images);
        } else {
            automatic.insert(0, &operator.images);
        }
        let all = [stated.as_slice(), &automatic].concat();

        let (watch, findings) = self.watch_scope(&installation, &all).await;
        let of_stated = self.collect_from(&stated, &installation, &watch.watching).await;
        let of_automatic = self.collect_from(&automatic, &installation, &watch.watching).await;
        let mut collected = merge(of_stated, of_automatic, best_coverage(&stated, &installation));
        let second_accounts = std::mem::take(&mut collected.second_accounts);

        let mut first = SubjectNeeds {
            watching: watch.watching.clone(),
            findings,
            omissions: operator.omissions.clone(),
            notes: operator.notes.clone(),
            is_caller: operator.named_by == NamedBy::Nothing,
            ..SubjectNeeds::new(operator.subject.clone(), own)
        };
        first.add(collected);
        first.profile.watch = Some(watch);
        let is_own = |probe: &&Probe| self.given.probes_by_image.iter().any(|own| own.path == probe.path);
        first.profile.own_probes = probes.iter().filter(is_own).map(|probe| probe.path.clone()).collect();
        first.profile.may_be_idle = operator.may_be_idle;
        first.profile.is_named_by_input = matches!(operator.named_by, NamedBy::Input | NamedBy::SharedInput);
        // Each probe is about one program, so all must be complete for the account's needs to be.
        let counted = if is_replaced { covering } else { probes.iter().collect() };
        let of_probes = counted.iter().map(|probe| probe.coverage(&installation)).min();
        let coverage = of_probes.unwrap_or_else(|| best_coverage(&all, &installation));
        first.profile.coverage = coverage.max(operator.images.coverage(&installation));
        if let Some(workload) = workload {
            first.profile.workload = Some(workload.id.clone());
            if workload.subject().as_ref() == Ok(&operator.subject) {
                first.credentials = Some(credentials(workload, &probes));
            }
            let by_probe = probes.iter().find_map(|probe| probe.container_by_image(&workload.pod));
            first.image =
                by_probe.or(workload.pod.default_container()).map(|container| container.image.clone());
            first.labels = vec![workload.labels.clone(), workload.pod.metadata.labels.clone()];
        }
        with_second_accounts(first, second_accounts)
    }

    /// Whether the operator's needs are known without a probe that fails to cover its release.
    fn replaces_probes(&self, operator: &Operator, installation: &Installation) -> bool {
        operator.images.show_operator()
            || self.given.probes.iter().any(|probe| !Uncovered::is(probe, installation))
            || self
                .given
                .inputs_as_sources()
                .into_iter()
                .any(|input| input.coverage(installation) > Coverage::Partial)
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

fn credentials(workload: &Workload, probes: &[Probe]) -> Credentials {
    let pod = &workload.pod;
    let operator = probes.iter().find_map(|probe| probe.container_by_image(pod));
    Credentials {
        token: pod.token(operator),
        has_kubeconfig: operator.or(pod.default_container()).is_some_and(Container::has_kubeconfig),
    }
}

fn best_coverage(sources: &[&dyn Source], installation: &Installation) -> Coverage {
    sources.iter().map(|source| source.coverage(installation)).max().unwrap_or_default()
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
