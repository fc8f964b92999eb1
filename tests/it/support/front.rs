//! A TLS server on loopback that passes requests on to a control plane, or does something else.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use futures::StreamExt;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Plane, RUNTIME};

#[derive(Clone)]
pub struct Seen {
    /// With its query.
    pub path: String,
    pub body: String,
    pub token: String,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Pass,
    Delay(Duration),
    /// A 429 also gets `Retry-After: 1`.
    Status(u16, String),
    /// The connection is dropped.
    Reset,
    /// Half of the real answer, and then the stream breaks.
    Truncate,
    /// It is passed on as impersonating this user, or nobody, whatever the client asked for.
    Impersonate(Option<&'static str>),
}

pub struct Front {
    /// The `cluster` of a kubeconfig that points here.
    pub cluster: Value,
    shared: Arc<Shared>,
    listener: tokio::task::JoinHandle<()>,
}

struct Shared {
    upstream: Option<kube::Client>,
    decide: Box<dyn Fn(&Seen) -> Reply + Send + Sync>,
    seen: Mutex<Vec<Seen>>,
}

impl Seen {
    pub fn is_access_review(&self) -> bool {
        self.path.ends_with("accessreviews") && !self.body.contains("canary")
    }
}

impl Front {
    /// Its certificate is its own authority, which kubectl accepts and rustls alone does not.
    pub fn start(plane: Option<&Plane>, decide: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut params = rcgen::CertificateParams::new(["127.0.0.1".into()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let certificate = params.self_signed(&key).unwrap();
        #[allow(deprecated, reason = "the default provider is the one that the plugin uses")]
        let mut tls = rustls::ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())
            .unwrap();
        tls.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        let tls = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let cluster = json!({
            "server": format!("https://{}", listener.local_addr().unwrap()),
            "certificate-authority": null,
            "certificate-authority-data": base64::prelude::BASE64_STANDARD.encode(certificate.pem()),
        });
        let shared = Arc::new(Shared {
            upstream: plane.map(|plane| plane.client.clone()),
            decide: Box::new(decide),
            seen: Mutex::default(),
        });
        let serving = shared.clone();
        let listener = RUNTIME.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (tls, shared, reset) = (tls.clone(), serving.clone(), Arc::new(Notify::new()));
                tokio::spawn(async move {
                    stream.set_nodelay(true).unwrap();
                    let Ok(stream) = tls.accept(stream).await else { return };
                    let service =
                        hyper::service::service_fn(|request| shared.clone().serve(request, reset.clone()));
                    let server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
                    tokio::select! {
                        _ = server.serve_connection(TokioIo::new(stream), service) => {}
                        () = reset.notified() => {}
                    }
                });
            }
        });
        Self { cluster, shared, listener }
    }

    /// An admin's kubeconfig that goes through here.
    pub fn kubeconfig(&self, plane: &Plane) -> PathBuf {
        plane.kubeconfig_with(self.cluster.clone(), json!({"token": plane.admin_token}))
    }

    pub fn count(&self, is_counted: impl Fn(&Seen) -> bool) -> usize {
        self.shared.seen.lock().unwrap().iter().filter(|seen| is_counted(seen)).count()
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.listener.abort();
    }
}

impl Shared {
    async fn serve(
        self: Arc<Self>,
        request: Request<Incoming>,
        reset: Arc<Notify>,
    ) -> anyhow::Result<Response<UnsyncBoxBody<Bytes, anyhow::Error>>> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let token =
            head.headers.get("authorization").map(|value| value.to_str().unwrap().replace("Bearer ", ""));
        let path = head.uri.path_and_query().unwrap().to_string();
        let seen =
            Seen { path, body: String::from_utf8_lossy(&body).into(), token: token.unwrap_or_default() };
        let reply = (self.decide)(&seen);
        (head.uri, head.version) = (seen.path.parse()?, http::Version::HTTP_11);
        self.seen.lock().unwrap().push(seen);
        let whole = |bytes: Bytes| Full::new(bytes).map_err(Into::into).boxed_unsync();
        match reply {
            Reply::Status(code, text) => {
                let response = Response::builder().status(code).header("content-type", "application/json");
                let response = if code == 429 { response.header("retry-after", "1") } else { response };
                return Ok(response.body(whole(text.into()))?);
            }
            Reply::Reset => {
                reset.notify_one();
                anyhow::bail!("reset");
            }
            Reply::Delay(delay) => tokio::time::sleep(delay).await,
            Reply::Impersonate(user) => {
                head.headers.remove("impersonate-user");
                head.headers.remove("impersonate-group");
                if let Some(user) = user {
                    head.headers.insert("impersonate-user", user.parse()?);
                }
            }
            Reply::Pass | Reply::Truncate => {}
        }
        let (mut head, body) =
            self.upstream.as_ref().unwrap().send(Request::from_parts(head, body.into())).await?.into_parts();
        head.headers.remove("transfer-encoding");
        let body = body.collect().await?.to_bytes();
        if !matches!(reply, Reply::Truncate) {
            return Ok(Response::from_parts(head, whole(body)));
        }
        let broken = futures::stream::once(async {
            tokio::time::sleep(Duration::from_millis(5)).await;
            Err(anyhow::anyhow!("truncated"))
        });
        let frames = futures::stream::iter([Ok(Frame::data(body.slice(..body.len() / 2)))]).chain(broken);
        Ok(Response::from_parts(head, BodyExt::boxed_unsync(StreamBody::new(frames))))
    }
}
