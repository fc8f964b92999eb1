//! The listener: TLS on loopback, a random token, and requests passed on as they are.

use std::convert::Infallible;
use std::io::Write;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Context;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use bytes::Bytes;
use http::{Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Either, Full, Limited};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

use super::recording::Recording;
use crate::cluster::Cluster;

/// The API server itself takes 3 MiB.
const MAX_BODY_BYTES: usize = 64 << 20;

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// It stops listening, and its kubeconfig is removed, when it is dropped.
pub struct Proxy {
    kubeconfig: NamedTempFile,
    shared: Arc<Shared>,
    listener: JoinHandle<()>,
}

struct Shared {
    cluster: Arc<Cluster>,
    /// Digests are compared, so that the time taken says nothing of the token.
    authorization: Vec<u8>,
    recording: Mutex<Recording>,
}

impl Proxy {
    pub async fn start(cluster: Arc<Cluster>, namespace: &str) -> anyhow::Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on loopback")?;
        let identity = rcgen::generate_simple_self_signed([Ipv4Addr::LOCALHOST.to_string()])?;
        #[allow(deprecated, reason = "ring is what kube uses, and this never leaves loopback")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = rustls::ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())?;
        let mut secret = [0; 32];
        tls.crypto_provider()
            .secure_random
            .fill(&mut secret)
            .ok()
            .context("the system gave no random numbers")?;
        let token = BASE64_URL_SAFE_NO_PAD.encode(secret);
        let server = json!({
            "server": format!("https://{}", listener.local_addr()?),
            "certificate-authority-data": BASE64_STANDARD.encode(identity.cert.pem()),
        });
        let text = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "record",
            "clusters": [{"name": "record", "cluster": server}],
            "users": [{"name": "record", "user": {"token": token}}],
            "contexts": [{"name": "record", "context": {"cluster": "record", "user": "record", "namespace": namespace}}],
        });
        // A temporary file is created with mode 0600.
        let mut kubeconfig = NamedTempFile::with_prefix("rbac-probe-kubeconfig-")
            .context("cannot write a temporary kubeconfig")?;
        kubeconfig.write_all(text.to_string().as_bytes())?;
        let authorization = Sha256::digest(format!("Bearer {token}")).to_vec();
        let shared = Arc::new(Shared { cluster, authorization, recording: Mutex::default() });
        let listener = tokio::spawn(listen(listener, TlsAcceptor::from(Arc::new(tls)), shared.clone()));
        Ok(Self { kubeconfig, shared, listener })
    }

    pub fn kubeconfig(&self) -> &Path {
        self.kubeconfig.path()
    }

    pub fn recording(&self) -> MutexGuard<'_, Recording> {
        self.shared.recording()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

async fn listen(listener: TcpListener, tls: TlsAcceptor, shared: Arc<Shared>) {
    // Dropping the set ends its connections.
    let mut connections = tokio::task::JoinSet::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of file descriptors, until a connection ends.
            connections.join_next().await;
            continue;
        };
        while connections.try_join_next().is_some() {}
        let (tls, shared) = (tls.clone(), shared.clone());
        connections.spawn(async move {
            stream.set_nodelay(true).ok()?;
            let stream = TokioIo::new(tls.accept(stream).await.ok()?);
            let service = hyper::service::service_fn(|request| async {
                Ok::<_, Infallible>(shared.serve(request).await)
            });
            hyper::server::conn::http1::Builder::new()
                .serve_connection(stream, service)
                .with_upgrades()
                .await
                .ok()
        });
    }
}

impl Shared {
    fn recording(&self) -> MutexGuard<'_, Recording> {
        self.recording.lock().expect("no holder of the lock panics")
    }

    async fn serve(&self, mut request: Request<Incoming>) -> Reply {
        let offered = request.headers_mut().remove(header::AUTHORIZATION);
        if offered.is_none_or(|value| Sha256::digest(value.as_bytes())[..] != self.authorization) {
            return failure(StatusCode::UNAUTHORIZED, "this is not the token of the recording's kubeconfig");
        }
        let upgrade = hyper::upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, MAX_BODY_BYTES).collect().await else {
            return failure(
                StatusCode::BAD_REQUEST,
                "the request broke off, or is larger than the limit of 64 MiB",
            );
        };
        let body = body.to_bytes();
        self.recording().note_request(&head, &body);
        for name in [header::HOST, header::TRANSFER_ENCODING, header::EXPECT] {
            head.headers.remove(name);
        }
        let mut response =
            match self.cluster.forward(Request::from_parts(head.clone(), Full::new(body))).await {
                Ok(response) => response,
                Err(cause) => return failure(StatusCode::BAD_GATEWAY, &cause),
            };
        self.recording().note_response(&head, response.status());
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let upstream = hyper::upgrade::on(&mut response);
            tokio::spawn(async move {
                let (client, server) = tokio::try_join!(upgrade, upstream).ok()?;
                tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await.ok()
            });
        }
        response.map(Either::Left)
    }
}

fn failure(code: StatusCode, cause: &str) -> Reply {
    let message = format!("rbac-probe record: {cause}");
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "message": message});
    let reply = Response::builder().status(code).header(header::CONTENT_TYPE, "application/json");
    reply.body(Either::Right(status.to_string().into())).expect("the parts are valid")
}
