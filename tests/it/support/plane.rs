//! A real control plane on loopback.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{LazyLock, Mutex, OnceLock};

use http_body_util::BodyExt;
use serde_json::{Value, json};

use super::{Plugin, RUNTIME, plugin, root};

/// The folder with kubectl and the servers, which are installed on first use.
static BIN: LazyLock<PathBuf> = LazyLock::new(|| {
    let output = Command::new(root("scripts/install-kubernetes")).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "Kubernetes could not be installed");
    String::from_utf8(output.stdout).unwrap().trim().into()
});

/// It runs until its standard input closes, so it ends with the tests however they end.
pub struct Plane {
    pub dir: PathBuf,
    pub kubeconfig: PathBuf,
    pub server: String,
    pub admin_token: String,
    /// It sends no credentials of its own.
    pub client: kube::Client,
    process: Mutex<(Child, BufReader<ChildStdout>)>,
}

impl Plane {
    /// For tests that keep to their own namespaces and names.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Plane> = OnceLock::new();
        SHARED.get_or_init(|| Self::start(&[], &[]))
    }

    /// `env` is for `scripts/control-plane`, and `flags` for kube-apiserver.
    pub fn start(env: &[(&str, &str)], flags: &[&str]) -> Self {
        let dir = tempfile::tempdir().unwrap().keep();
        let mut child = Command::new("sh")
            .args(["-c", r#""$0" "$@"; rm -rf "$1""#])
            .arg(root("scripts/control-plane"))
            .arg(&dir)
            .args(flags)
            .env("K8S_BIN", &*BIN)
            .envs(env.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut lines, mut kubeconfig) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        lines.read_line(&mut kubeconfig).unwrap();
        let text = std::fs::read_to_string(kubeconfig.trim()).expect("the control plane starts");
        let file: Value = serde_saphyr::from_str(&text).unwrap();
        let server = file["clusters"][0]["cluster"]["server"].as_str().unwrap().to_owned();
        let mut config = kube::Config::new(server.parse().unwrap());
        (config.accept_invalid_certs, config.default_retry) = (true, false);
        Self {
            dir,
            kubeconfig: kubeconfig.trim().into(),
            server,
            admin_token: file["users"][0]["user"]["token"].as_str().unwrap().into(),
            client: RUNTIME.block_on(async { config.try_into() }).unwrap(),
            process: Mutex::new((child, lines)),
        }
    }

    /// kubectl, kube-scheduler and the like.
    pub fn program(name: &str) -> PathBuf {
        BIN.join(name)
    }

    /// Kills kube-apiserver, and returns when a new one is ready.
    pub fn restart(&self) {
        let (child, lines) = &mut *self.process.lock().unwrap();
        child.stdin.as_ref().unwrap().write_all(b"restart\n").unwrap();
        lines.read_line(&mut String::new()).unwrap();
    }

    /// The plugin, run by an admin.
    pub fn plugin(&self, arguments: &str) -> Plugin {
        plugin(arguments).env("KUBECONFIG", &self.kubeconfig)
    }

    /// The plugin, run with the token of `NAMESPACE:NAME`.
    pub fn plugin_as(&self, account: &str, arguments: &str) -> Plugin {
        plugin(arguments)
            .env("KUBECONFIG", self.kubeconfig_with(json!({}), json!({"token": self.token(account)})))
    }

    pub fn kubectl(&self, arguments: &str) -> Plugin {
        Plugin::of(Self::program("kubectl"), arguments)
            .env("KUBECONFIG", &self.kubeconfig)
            .env("KUBECACHEDIR", self.dir.join("cache"))
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) {
        // An older kubectl takes whatever starts with a brace for JSON.
        let marker = if manifests.starts_with("{\"") { "" } else { "---\n" };
        self.kubectl("apply --validate=false -f -").stdin([marker, manifests].concat()).exits(0);
        self.settle();
        if manifests.contains("kind: CustomResourceDefinition") {
            super::eventually("the CRDs are served", || {
                self.kubectl("wait --for=condition=Established crd --all").run().code == 0
            });
        }
    }

    /// Returns once the authorizer has seen every role and binding so far. Each kind reaches it in
    /// order, so it is enough to see a new one of each.
    pub fn settle(&self) {
        let name = format!("settle-{}", fastrand::u64(..));
        let post = |path: &str, body: Value| self.request(&self.admin_token, "POST", path, &body).1;
        for (prefix, kind, verb) in
            [("namespaces/default/", "Role", "get"), ("cluster", "ClusterRole", "list")]
        {
            let path = format!("/apis/rbac.authorization.k8s.io/v1/{prefix}role");
            let metadata = json!({"name": name});
            post(
                &format!("{path}s"),
                json!({"metadata": metadata, "rules": [{"apiGroups": [""], "resources": [name], "verbs": [verb]}]}),
            );
            post(
                &format!("{path}bindings"),
                json!({"metadata": metadata, "roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": name}]}),
            );
            let review = json!({"spec": {"user": name, "resourceAttributes": {"namespace": "default", "resource": name, "verb": verb}}});
            super::eventually("RBAC is in effect", || {
                post("/apis/authorization.k8s.io/v1/subjectaccessreviews", review.clone())["status"]["allowed"]
                    == true
            });
        }
    }

    pub fn token(&self, account: &str) -> String {
        let (namespace, name) = account.split_once(':').unwrap();
        let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{name}/token");
        let (_, answer) = self.request(&self.admin_token, "POST", &path, &json!({"spec": {}}));
        answer["status"]["token"].as_str().unwrap_or_else(|| panic!("no token: {answer}")).into()
    }

    /// A kubeconfig with this user, and these fields laid over the cluster's.
    pub fn kubeconfig_with(&self, overrides: Value, user: Value) -> PathBuf {
        let mut cluster =
            json!({"server": self.server, "certificate-authority": self.dir.join("certs/apiserver.crt")});
        cluster.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
        self.file(
            &json!({
                "apiVersion": "v1", "kind": "Config", "current-context": "test",
                "clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": user}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            })
            .to_string(),
        )
    }

    /// A new file that lasts as long as the control plane.
    pub fn file(&self, text: &str) -> PathBuf {
        let (_, path) = tempfile::NamedTempFile::new_in(&self.dir).unwrap().keep().unwrap();
        std::fs::write(&path, text).unwrap();
        path
    }

    /// A real request. A watch is closed as soon as it is answered.
    pub fn request(&self, token: &str, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let content_type = match method {
            "PATCH" if path.contains("fieldManager") => "application/apply-patch+yaml",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("authorization", format!("Bearer {token}"));
        let request = request.header("content-type", content_type).body(body.into()).unwrap();
        RUNTIME.block_on(async {
            let (head, body) = self.client.send(request).await.unwrap().into_parts();
            let bytes = if path.contains("watch=") {
                Default::default()
            } else {
                body.collect().await.unwrap().to_bytes()
            };
            (head.status.as_u16(), serde_json::from_slice(&bytes).unwrap_or_default())
        })
    }

    /// Every event so far.
    pub fn audit_log(&self) -> Vec<Value> {
        let text = std::fs::read_to_string(Path::new(&self.dir).join("audit.log")).unwrap();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        self.process.get_mut().unwrap().0.wait().unwrap();
    }
}
