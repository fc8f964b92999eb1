//! The workloads of a Helm release, or those with some labels.

use super::gatherer::{Gatherer, Operator};
use super::users::Listed;
use super::who::Several;
use crate::manifests::{Object, Release};
use crate::model::text::suggestion;
use crate::model::{Omission, OmissionKind, RunError, Selector};

impl Gatherer<'_> {
    pub(super) async fn several(&self, several: &Several) -> Result<Listed<Operator>, RunError> {
        let Listed { found, omissions } = match several {
            Several::Release(name) => self.of_release(name).await?,
            Several::Labelled(selector) => self.labelled(selector).await?,
        };
        let mut operators = Vec::new();
        for object in &found {
            // Anybody can put a label, or the marks of a release, on a workload of their own.
            let is_named = matches!(several, Several::Release(_))
                && (object.namespace == self.who.namespace || object.origin.is_some());
            operators.push(if is_named { Operator::running(object)? } else { Operator::found(object)? });
        }
        for probe in &self.given.probes_by_image {
            let mut pods =
                operators.iter().flat_map(|operator| &operator.workload).map(|workload| &workload.pod);
            if pods.all(|pod| probe.container_by_image(pod).is_none()) {
                let message = format!(
                    "The probe {} names the image of none of these workloads. Name its workload.",
                    probe.name()
                );
                operators[0].omissions.push(Omission::new(OmissionKind::UnrecognisedInput, message));
            }
        }
        Ok(Listed { found: operators, omissions })
    }

    async fn labelled(&self, selector: &Selector) -> Result<Listed<Object>, RunError> {
        let if_labelled = |object: Object| Some(object).filter(|object| selector.matches(&object.labels));
        let objects = self.workloads(self.who.searched_namespace(), if_labelled).await?;
        if objects.found.is_empty() {
            let place = if self.who.all_namespaces {
                "any namespace".into()
            } else {
                format!("the namespace {}", self.who.namespace)
            };
            return Err(RunError::NotFound(format!("no workload in {place} has the labels {selector}")));
        }
        Ok(objects)
    }

    /// Helm marks what it installs, so its Secrets are not needed.
    async fn of_release(&self, name: &str) -> Result<Listed<Object>, RunError> {
        let release = Release { namespace: self.who.namespace.clone(), name: name.into() };
        // A chart may put a workload in another namespace than its release's.
        let all = match self.workloads("", Some).await {
            Err(error) if error.is_forbidden() => {
                let mut at_home = self.workloads(&release.namespace, Some).await?;
                let message = format!(
                    "The release may have workloads outside {}, which the caller may not list.",
                    release.namespace
                );
                at_home.omissions.push(Omission::new(OmissionKind::Unavailable, message));
                at_home
            }
            all => all?,
        };
        let is_part = |object: &Object| match object.release() {
            Some(marked) => marked == release,
            // What `--with` holds is the release's next revision, which Helm has not marked yet.
            None if object.origin.is_some() && self.snapshot.cluster.is_some() => true,
            None => object.is_of_a_chart() && object.labelled_release().as_ref() == Some(&release),
        };
        let (objects, others): (Vec<_>, Vec<_>) = all.found.into_iter().partition(is_part);
        if !objects.is_empty() {
            return Ok(Listed { found: objects, omissions: all.omissions });
        }
        let releases: Vec<Release> = others.iter().filter_map(Object::release).collect();
        let hint = match releases.iter().find(|other| other.name == name) {
            Some(elsewhere) => format!("; did you mean -n {}?", elsewhere.namespace),
            None => suggestion(name, releases.iter().map(|other| other.name.as_str())),
        };
        Err(RunError::NotFound(format!(
            "no workload belongs to a Helm release {name} in the namespace {}{hint}",
            release.namespace
        )))
    }
}
