//! A real container registry on loopback.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use serde_json::{Value, json};

use super::image::{Image, digest};
use super::relay::{Answer, Relay, Request};
use super::{RUNTIME, root};

pub const USER: &str = "reader";
pub const PASSWORD: &str = "s3cret-pw";
pub const IDENTITY_TOKEN: &str = "s3cret-identity";
/// Another name of the registry with TLS. Only a test's own proxy is ever asked for it.
pub const PROXIED_NAME: &str = "registry.test";
const PASSWORD_BCRYPT: &str = "$2b$04$1Q8MMHyf.EDJCnW/pm./c.i7aJJLWew.KEP4QLnDp8D2Liafl4qzi";

pub static PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new(root("scripts/install-registry")).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "the registry could not be installed");
    String::from_utf8(output.stdout).unwrap().trim().into()
});

/// It runs until its standard input closes, so it ends with the tests however they end.
pub struct Registry {
    /// With its port.
    pub host: String,
    dir: PathBuf,
    process: Child,
    token_server: Option<Relay>,
}

impl Registry {
    /// It is open to all. The others serve what is pushed to this one.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Registry> = LazyLock::new(|| Registry::start(&[], json!({})));
        &SHARED
    }

    /// It asks for [`USER`] and [`PASSWORD`].
    pub fn with_password() -> Self {
        let auth = json!({"htpasswd": {"realm": "test", "path": "users"}});
        Self::beside_shared(&[("users", &format!("{USER}:{PASSWORD_BCRYPT}\n"))], json!({"auth": auth}))
    }

    /// It asks for a token, as public registries do. Only [`USER`] gets one for `private/…`.
    pub fn with_tokens() -> Self {
        let signing_key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let cert = rcgen::CertificateParams::default().self_signed(&signing_key).unwrap();
        let identity = rcgen::CertifiedKey { cert, signing_key };
        let certificate = identity.cert.pem();
        let server = Relay::start("", move |request| token(request, &identity));
        let realm = format!("http://{}/token", server.host);
        let auth =
            json!({"token": {"realm": realm, "service": "test", "issuer": "test", "rootcertbundle": "ca"}});
        let mut registry = Self::beside_shared(&[("ca", &certificate)], json!({"auth": auth}));
        registry.token_server = Some(server);
        registry
    }

    /// It speaks TLS. Also gives the certificate of its authority.
    pub fn with_tls() -> (Self, String) {
        let mut params = rcgen::CertificateParams::default();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
        let authority =
            rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let own = rcgen::CertificateParams::new(["127.0.0.1".into(), PROXIED_NAME.into()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        (Self::with_certificate(&own, &key), authority.pem())
    }

    /// Its certificate is its own authority, as `openssl req -x509` makes one. Also gives that.
    pub fn self_signed(name: &str) -> (Self, String) {
        let mut params = rcgen::CertificateParams::new([name.into()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        let own = params.self_signed(&key).unwrap();
        (Self::with_certificate(&own, &key), own.pem())
    }

    fn with_certificate(certificate: &rcgen::Certificate, key: &rcgen::KeyPair) -> Self {
        let http = json!({"tls": {"certificate": "crt", "key": "key"}});
        Self::beside_shared(
            &[("crt", &certificate.pem()), ("key", &key.serialize_pem())],
            json!({"http": http}),
        )
    }

    fn beside_shared(files: &[(&str, &str)], mut config: Value) -> Self {
        config["storage"]["filesystem"]["rootdirectory"] = json!(Self::shared().dir);
        Self::start(files, config)
    }

    fn start(files: &[(&str, &str)], mut config: Value) -> Self {
        let dir = tempfile::tempdir().unwrap().keep();
        if config["storage"].is_null() {
            config["storage"]["filesystem"]["rootdirectory"] = json!(dir);
        }
        config["version"] = "0.1".into();
        config["http"]["addr"] = "127.0.0.1:0".into();
        config["log"]["accesslog"]["disabled"] = true.into();
        for (name, content) in files.iter().chain([&("config.yaml", config.to_string().as_str())]) {
            std::fs::write(dir.join(name), content).unwrap();
        }
        let mut process = Command::new("sh")
            .args([
                "-c",
                r#""$0" serve config.yaml & exec 2>&-; read -r _; kill $!; wait; rm -rf "$1""#,
                &PROGRAM,
            ])
            .arg(&dir)
            .current_dir(&dir)
            // It takes any variable that starts with REGISTRY_ for a setting.
            .env_remove("REGISTRY_BIN")
            .env("OTEL_TRACES_EXPORTER", "none")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            |line: String| Some(line.split_once("listening on ")?.1.split(['"', ',']).next()?.to_owned());
        let host = log.find_map(address).expect("the registry starts");
        std::thread::spawn(move || log.count());
        Self { host, dir, process, token_server: None }
    }

    /// A server in front of this one.
    pub fn relay(&self, decide: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Relay {
        Relay::start(&self.host, decide)
    }

    /// `name` is `REPOSITORY:TAG`. Gives the whole reference.
    pub fn push(&self, name: &str, image: &Image) -> String {
        #[allow(deprecated, reason = "it is the provider that the plugin uses")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (repository, tag) = name.split_once(':').unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let send = |request: reqwest::RequestBuilder| {
            RUNTIME.block_on(async { request.send().await }).unwrap().error_for_status().unwrap()
        };
        let base = format!("http://{}/v2/{repository}", self.host);
        for blob in &image.blobs {
            let started = send(client.post(format!("{base}/blobs/uploads/")));
            let upload = started.headers()["location"].to_str().unwrap();
            send(client.put(format!("{upload}&digest={}", digest(blob))).body(blob.clone()));
        }
        for (number, (media_type, bytes)) in image.manifests.iter().enumerate() {
            let version = if number + 1 == image.manifests.len() { tag.into() } else { digest(bytes) };
            let request = client.put(format!("{base}/manifests/{version}"));
            send(request.header("content-type", *media_type).body(bytes.clone()));
        }
        format!("{}/{name}", self.host)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

/// `USER:PASSWORD` as Docker's files and the `Authorization` header hold it.
pub fn encoded_login() -> String {
    BASE64_STANDARD.encode(format!("{USER}:{PASSWORD}"))
}

fn token(request: &Request, identity: &rcgen::CertifiedKey<rcgen::KeyPair>) -> Answer {
    let query = request.path.split_once('?').map_or(&*request.form, |(_, query)| query);
    let fields: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let is_user = request.authorization == format!("Basic {}", encoded_login())
        || fields.get("refresh_token").is_some_and(|token| token == IDENTITY_TOKEN);
    if !is_user && !request.authorization.is_empty() {
        return Answer::Status(401, String::new());
    }
    let name = fields["scope"].split(':').nth(1).unwrap();
    let actions: &[&str] = if is_user || !name.starts_with("private/") { &["pull"] } else { &[] };
    let header = json!({"typ": "JWT", "alg": "ES256", "x5c": [BASE64_STANDARD.encode(identity.cert.der())]});
    let access = json!([{"type": "repository", "name": name, "actions": actions}]);
    let claims = json!({"iss": "test", "aud": "test", "exp": u32::MAX, "access": access});
    let message = [header, claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let random = ring::rand::SystemRandom::new();
    let key = EcdsaKeyPair::from_pkcs8(
        &ECDSA_P256_SHA256_FIXED_SIGNING,
        identity.signing_key.serialized_der(),
        &random,
    );
    let signature = BASE64_URL_SAFE_NO_PAD.encode(key.unwrap().sign(&random, message.as_bytes()).unwrap());
    let field = if request.form.is_empty() { "token" } else { "access_token" };
    Answer::Status(200, json!({field: format!("{message}.{signature}")}).to_string())
}
