//! Whose certificates are trusted for a registry.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::{env, fs};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use crate::cluster::trust_only;

type Certificates = Vec<CertificateDer<'static>>;

static SYSTEM: LazyLock<Certificates> = LazyLock::new(|| {
    let is_chosen = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| env::var_os(name).is_some());
    or_public(rustls_native_certs::load_native_certs().certs, is_chosen)
});

pub fn tls_config(registry: &str) -> Result<ClientConfig, rustls::Error> {
    #[allow(deprecated, reason = "ring is what kube uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let mut tls = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    let roots = SYSTEM.iter().chain(&private(registry)).map(|der| der.to_vec()).collect();
    // With no authority at all, no certificate is trusted, and plain HTTP still works.
    if let Err(error) = trust_only(&mut tls, roots) {
        tracing::debug!("no authority is trusted for {registry}: {error}");
    }
    Ok(tls)
}

/// Slim images have no authorities, and get Mozilla's. A user's own choice of none stands.
fn or_public(system: Certificates, is_chosen: bool) -> Certificates {
    if system.is_empty() && !is_chosen { webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec() } else { system }
}

/// Those in the `*.crt` files that Docker and Podman trust for one registry.
fn private(registry: &str) -> Certificates {
    let mut folders = vec![PathBuf::from("/etc/docker"), PathBuf::from("/etc/containers")];
    if let Some(home) = env::home_dir() {
        folders.extend([".docker", ".config/docker", ".config/containers"].map(|folder| home.join(folder)));
    }
    let listings = folders.iter().flat_map(|folder| fs::read_dir(folder.join("certs.d").join(registry)));
    let mut certificates = Vec::new();
    for path in listings.flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "crt")
            && let Ok(pem) = fs::read(path)
        {
            certificates.extend(CertificateDer::pem_slice_iter(&pem).flatten());
        }
    }
    certificates
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_authorities_stand_in_only_where_none_are_installed_or_chosen() {
        assert!(or_public(Vec::new(), false).len() > 50);
        assert!(or_public(Vec::new(), true).is_empty());
        assert_eq!(or_public(vec![vec![1].into()], false).len(), 1);
    }
}
