//! An image that was not read, as an omission that names the way round it.

use crate::image::{Error, parse_reference};
use crate::model::{Omission, OmissionKind, OmissionStatus};

pub const OTHER_SOURCES: &str = "Give a probe with -p. A log in --from shows gaps, but proves no pass.";

pub fn omission(image: &str, error: &Error) -> Omission {
    use OmissionKind::{LimitReached, Unavailable, UnrecognisedInput};
    let (kind, way_round) = match error {
        Error::Unreachable { .. } | Error::Silent { .. } | Error::Unusable { .. } => (
            Unavailable,
            "Name a mirror with --registry-mirror, give --from what `docker save` writes, or pass --pull never.".into(),
        ),
        Error::NoTls { host } => {
            (Unavailable, format!("To use plain HTTP, pass --registry-mirror {host}=http://{host}."))
        }
        Error::Untrusted { registry, .. } => {
            (Unavailable, format!("Put the certificate of its authority in ~/.docker/certs.d/{registry}/ca.crt."))
        }
        Error::RateLimited { host, .. } => {
            (Unavailable, format!("Run `docker login {host}`, name a mirror with --registry-mirror, or try later."))
        }
        Error::Denied { host, .. } => {
            (Unavailable, format!("Run `docker login {host}`, or pass --pull-secrets to use the Pod's. If only the nodes have a login, \
                 as on OpenShift, name a copy of theirs in REGISTRY_AUTH_FILE."))
        }
        Error::NotFound { host } if parse_reference(image).is_ok_and(|it| !host.ends_with(it.registry())) => {
            (Unavailable, "Copy it to that mirror, or give --from what `docker save` writes.".into())
        }
        Error::NotFound { .. } => (
            Unavailable,
            "If the nodes use a mirror, name it with --registry-mirror. Otherwise give --from what `docker save` writes."
                .into(),
        ),
        Error::Status { .. } | Error::Dropped { .. } | Error::Damaged(_) => {
            (Unavailable, "Try again, or give --from what `docker save` writes.".into())
        }
        Error::Reference => (UnrecognisedInput, "Name the image with --image.".into()),
        Error::Unsuitable(_) => (UnrecognisedInput, OTHER_SOURCES.into()),
        Error::Limit(_) | Error::TooSlow { .. } => (LimitReached, "Give its executable to --from, or a probe with -p.".into()),
        Error::Budget(_) => (LimitReached, "Run it again, which goes on from what is cached.".into()),
        Error::OutOfTime => {
            (Unavailable, "Raise --timeout, or run it again, which goes on from what is cached.".into())
        }
        Error::Panicked => (UnrecognisedInput, format!("Please report that. {OTHER_SOURCES}")),
    };
    // What holds for every image has the same words for each, so that a scan tells it once.
    let is_general = matches!(
        error,
        Error::Unreachable { .. }
            | Error::Silent { .. }
            | Error::NoTls { .. }
            | Error::Untrusted { .. }
            | Error::RateLimited { .. }
            | Error::Budget(_)
    );
    let what = if is_general { "Its image".into() } else { format!("The image {image}") };
    let status = if error.is_temporary() { OmissionStatus::ServerFault } else { OmissionStatus::Open };
    Omission::new(kind, format!("{what} was not read: {error}. {way_round}")).with_status(status)
}
