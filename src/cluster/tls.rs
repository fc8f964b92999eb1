//! TLS that accepts the certificates that kubectl accepts and rustls alone does not.

use std::sync::Arc;

use kube::Config;
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{VerifierBuilderError, WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::kubeconfig::certificates;

const P521: &str =
    "uses the curve P-521, which this plugin does not support. Go through kubectl proxy, with --server";

/// A client certificate and its key, in PEM.
pub struct Identity {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

pub fn client_config(config: &Config, identity: Option<&Identity>) -> Result<ClientConfig, String> {
    let mut anonymous = config.clone();
    anonymous.auth_info = Default::default();
    let mut tls = anonymous.rustls_client_config().map_err(|error| error.to_string())?;
    if !config.accept_invalid_certs
        && let Some(roots) = config.root_cert.clone()
    {
        trust_only(&mut tls, roots).map_err(|error| format!("certificate-authority: {error}"))?;
    }
    if let Some(Identity { certificate, key }) = identity {
        let chain = certificates("client-certificate", certificate)?.into_iter().map(Into::into).collect();
        let key =
            PrivateKeyDer::from_pem_slice(key).map_err(|_| "client-key holds no unencrypted PEM key")?;
        if has_p521(key.secret_der()) {
            return Err(format!("client-key {P521}"));
        }
        let key = tls
            .crypto_provider()
            .key_provider
            .load_private_key(key)
            .map_err(|error| format!("client-key: {error}"))?;
        // Left unparsed, because rustls refuses the X.509 v1 certificates that MicroK8s issues.
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(CertifiedKey::new(chain, key)));
    }
    Ok(tls)
}

/// Makes these certificates, each in DER, the authorities. It fails if none can be parsed.
pub fn trust_only(tls: &mut ClientConfig, roots: Vec<Vec<u8>>) -> Result<(), VerifierBuilderError> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().map(|der| CertificateDer::from_slice(der)));
    let chains =
        WebPkiServerVerifier::builder_with_provider(store.into(), tls.crypto_provider().clone()).build()?;
    tls.dangerous().set_certificate_verifier(Arc::new(Verifier { chains, roots }));
    Ok(())
}

/// Whether a key or a certificate names the curve by its OID, 1.3.132.0.35.
fn has_p521(der: &[u8]) -> bool {
    memchr::memmem::find(der, &[0x06, 0x05, 0x2b, 0x81, 0x04, 0x00, 0x23]).is_some()
}

/// What to add to a failed handshake, if the curve of the authority may be why.
pub fn hint(config: &Config) -> Option<String> {
    config
        .root_cert
        .iter()
        .flatten()
        .any(|root| has_p521(root))
        .then(|| format!("certificate-authority {P521}"))
}

/// As Go does, also trusts a server whose own certificate is one of the authorities.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    roots: Vec<Vec<u8>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        use CertificateError::{Other, UnknownIssuer};
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // Its dates are checked before either of these.
            Err(Error::InvalidCertificate(UnknownIssuer | Other(_)))
                if self.roots.iter().any(|root| **root == **leaf) =>
            {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            result => result,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
