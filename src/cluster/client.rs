//! Sends a request, and again where another try could end differently.

use std::collections::BTreeSet;
use std::io::Read;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

use super::control::Control;
use super::error::ApiError;
use super::kubeconfig::{ConnectError, Endpoint};
use super::throttle::Throttle;
use super::transport::{Protocol, Transport};
use crate::model::Subject;

pub const DEFAULT_CONCURRENCY: usize = 32;
/// For an answer that is parsed as a whole, which takes up to 30 times its size.
const MAX_ANSWER_BYTES: usize = 16 << 20;
/// For a page of objects or a log, which are read piece by piece.
const MAX_BULK_BYTES: usize = 128 << 20;
const MAX_ATTEMPTS: u32 = 6;
/// A stall costs a whole time limit, so it gets fewer tries.
const MAX_STALLS: u32 = 2;

pub struct Cluster {
    pub(super) transport: Transport,
    request_timeout: Duration,
    compresses: bool,
    throttle: Throttle,
    pub(super) caller: OnceCell<Option<Caller>>,
    pub control: Control,
}

/// Who the API server takes the credentials for.
pub struct Caller {
    pub subject: Subject,
    /// Servers before 1.27 do not say.
    pub groups: Option<BTreeSet<String>>,
}

pub(super) struct Call<'a> {
    pub method: Method,
    /// With its query.
    pub path: String,
    pub accept: HeaderValue,
    pub content_type: HeaderValue,
    pub body: Bytes,
    /// In place of the caller.
    pub impersonate: Option<&'a Subject>,
    pub max_answer_bytes: usize,
}

/// A failed attempt, and whether another could end differently.
enum Failure {
    Final(ApiError),
    Passing(ApiError),
    Stalled,
    Throttled(ApiError, Option<Duration>),
    Unauthorized(ApiError),
}

impl Cluster {
    pub async fn connect(
        endpoint: Endpoint,
        concurrency: usize,
        control: Control,
    ) -> Result<Self, ConnectError> {
        Ok(Self {
            request_timeout: endpoint.request_timeout,
            compresses: !endpoint.config.disable_compression,
            transport: Transport::new(endpoint).await?,
            throttle: Throttle::new(concurrency),
            caller: OnceCell::new(),
            control,
        })
    }

    pub fn concurrency(&self) -> usize {
        self.throttle.concurrency()
    }

    /// Why requests are no longer sent, if they are not.
    pub fn halted(&self) -> Option<String> {
        self.control.stop.reason().or_else(|| self.throttle.given_up())
    }

    /// Gives a server that was given up on a new chance.
    pub fn resume(&self) {
        self.throttle.resume();
    }

    /// Passes on somebody else's request with the caller's credentials: once, and with no time limit.
    pub async fn forward(&self, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, String> {
        self.transport.send(request, None, Protocol::Http1).await
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, call: Call<'_>) -> Result<T, ApiError> {
        // serde's own message could quote the body.
        let parse = |body: Bytes| serde_json::from_slice(&body).ok();
        self.send(call, parse).await
    }

    /// Sends a request, again if need be. An answer that `parse` refuses counts as none.
    pub(super) async fn send<T>(
        &self,
        call: Call<'_>,
        parse: impl Fn(Bytes) -> Option<T>,
    ) -> Result<T, ApiError> {
        if let Some(reason) = self.halted() {
            return Err(ApiError::Stopped(reason));
        }
        tokio::select! {
            biased;
            result = self.retry(&call, parse) => result,
            reason = self.control.stop.stopped() => Err(ApiError::Stopped(reason)),
        }
    }

    /// For an extra that a run does without, and that a kubelet may be slow to fail.
    pub(super) async fn send_once(&self, call: Call<'_>) -> Result<Bytes, ApiError> {
        let _turn = self.throttle.turn().await;
        let attempt = tokio::select! {
            attempt = tokio::time::timeout(self.request_timeout, self.attempt(&call)) => attempt,
            reason = self.control.stop.stopped() => return Err(ApiError::Stopped(reason)),
        };
        attempt.unwrap_or(Err(Failure::Stalled)).map_err(|failure| self.error_of(failure))
    }

    fn error_of(&self, failure: Failure) -> ApiError {
        match failure {
            Failure::Final(error)
            | Failure::Passing(error)
            | Failure::Throttled(error, _)
            | Failure::Unauthorized(error) => error,
            Failure::Stalled => ApiError::Transport(format!(
                "no answer within {}",
                humantime::format_duration(self.request_timeout)
            )),
        }
    }

    async fn retry<T>(&self, call: &Call<'_>, parse: impl Fn(Bytes) -> Option<T>) -> Result<T, ApiError> {
        let (mut attempts, mut stalls) = (0, 0);
        loop {
            let turn = self.throttle.turn().await;
            if let Some(reason) = self.throttle.given_up() {
                return Err(ApiError::Stopped(reason));
            }
            let attempt = tokio::time::timeout(self.request_timeout, self.attempt(call)).await;
            drop(turn);
            let unreadable =
                || Failure::Passing(ApiError::Transport("the answer is not the API server's".into()));
            let failure = match attempt
                .unwrap_or(Err(Failure::Stalled))
                .and_then(|body| parse(body).ok_or_else(unreadable))
            {
                Ok(answer) => {
                    self.throttle.answered();
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            attempts += 1;
            let tries_again = match &failure {
                Failure::Final(error) => {
                    self.throttle.answered();
                    return Err(error.clone());
                }
                Failure::Unauthorized(_) => attempts < 3 && self.transport.can_refresh(),
                // A server that was never reached is down or misnamed, and a person is waiting.
                Failure::Passing(ApiError::Transport(_)) => attempts < 3 || self.throttle.was_answered(),
                Failure::Passing(_) => true,
                Failure::Throttled(_, retry_after) => {
                    self.throttle.slow_down(*retry_after);
                    true
                }
                Failure::Stalled => {
                    stalls += 1;
                    stalls < MAX_STALLS
                }
            };
            let error = self.error_of(failure);
            tracing::debug!("{} {}: attempt {attempts} failed: {error}", call.method, call.path);
            if !tries_again || attempts >= MAX_ATTEMPTS {
                self.throttle.failed(&error);
                return Err(error);
            }
            let backoff = Duration::from_millis(50 << attempts);
            tokio::time::sleep(backoff.mul_f32(0.5 + fastrand::f32() / 2.0)).await;
        }
    }

    async fn attempt(&self, call: &Call<'_>) -> Result<Bytes, Failure> {
        let lost = |cause: String| Failure::Passing(ApiError::Transport(cause));
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(&call.path)
            .header(header::ACCEPT, &call.accept)
            .header(header::CONTENT_TYPE, &call.content_type)
            .body(Full::new(call.body.clone()))
            .map_err(|error| Failure::Final(ApiError::Transport(format!("{}: {error}", call.path))))?;
        if self.compresses && call.method == Method::GET {
            request.headers_mut().insert(header::ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        }
        let (head, body) = self
            .transport
            .send(request, call.impersonate, Protocol::Negotiated)
            .await
            .map_err(lost)?
            .into_parts();
        tracing::trace!("{} {}: {}", call.method, call.path, head.status);
        let too_large = || {
            let (path, limit) =
                (call.path.split('?').next().unwrap_or_default(), call.max_answer_bytes >> 20);
            let message = format!("the answer to {path} is larger than the limit of {limit} MiB");
            Failure::Final(ApiError::Transport(message))
        };
        let body = match Limited::new(body, call.max_answer_bytes).collect().await {
            Ok(body) => body.to_bytes(),
            Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
            Err(error) => return Err(lost(format!("the answer broke off: {error}"))),
        };
        let body = inflate(&head.headers, body, call.max_answer_bytes)
            .map_err(|error| lost(format!("the answer is damaged: {error}")))?;
        if body.len() > call.max_answer_bytes {
            return Err(too_large());
        }
        classify(Response::from_parts(head, body))
    }
}

/// It stops one byte past the limit.
fn inflate(headers: &HeaderMap, body: Bytes, limit: usize) -> std::io::Result<Bytes> {
    if headers.get(header::CONTENT_ENCODING).is_none_or(|encoding| encoding != "gzip") {
        return Ok(body);
    }
    let mut inflated = Vec::new();
    flate2::read::GzDecoder::new(&body[..]).take(limit as u64 + 1).read_to_end(&mut inflated)?;
    Ok(inflated.into())
}

fn classify(response: Response<Bytes>) -> Result<Bytes, Failure> {
    #[derive(Deserialize)]
    struct Status {
        message: String,
    }
    let code = response.status();
    if code.is_success() {
        return Ok(response.into_body());
    }
    // Any other body is a proxy's page, which may echo the request's headers.
    let message = match serde_json::from_slice::<Status>(response.body()) {
        _ if code == StatusCode::UNAUTHORIZED => "the server does not accept the credentials (401)".into(),
        Ok(status) if !status.message.is_empty() => status.message,
        _ => format!("the server answered {code}"),
    };
    let error = ApiError::Status { code, message };
    Err(match code {
        StatusCode::UNAUTHORIZED => Failure::Unauthorized(error),
        StatusCode::TOO_MANY_REQUESTS => {
            let seconds =
                response.headers().get(header::RETRY_AFTER).and_then(|v| v.to_str().ok()?.parse().ok());
            Failure::Throttled(error, seconds.map(Duration::from_secs))
        }
        _ if code.is_server_error() => Failure::Passing(error),
        _ => Failure::Final(error),
    })
}

impl Call<'_> {
    pub fn get(path: &str) -> Self {
        let json = HeaderValue::from_static("application/json");
        Self {
            method: Method::GET,
            path: path.into(),
            accept: json.clone(),
            content_type: json,
            body: Bytes::new(),
            impersonate: None,
            max_answer_bytes: MAX_ANSWER_BYTES,
        }
    }

    pub fn post(path: &str, body: &impl serde::Serialize) -> Self {
        let body = serde_json::to_vec(body).expect("Kubernetes objects serialize").into();
        Self { method: Method::POST, body, ..Self::get(path) }
    }

    /// A request that kube has built.
    pub fn of(built: Result<Request<Vec<u8>>, kube::core::request::Error>) -> Result<Self, ApiError> {
        let (mut head, body) = built.map_err(|error| ApiError::Transport(error.to_string()))?.into_parts();
        let plain = Self::get(&head.uri.to_string());
        Ok(Self {
            method: head.method,
            accept: head.headers.remove(header::ACCEPT).unwrap_or(plain.accept),
            content_type: head.headers.remove(header::CONTENT_TYPE).unwrap_or(plain.content_type),
            body: body.into(),
            ..plain
        })
    }

    pub fn in_bulk(self) -> Self {
        Self { max_answer_bytes: MAX_BULK_BYTES, ..self }
    }

    pub fn accepting(self, media_types: &'static str) -> Self {
        Self { accept: HeaderValue::from_static(media_types), ..self }
    }
}
