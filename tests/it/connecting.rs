//! Whatever works for kubectl works here, and no secret is shown.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc;

use serde_json::json;

use crate::support::{Plane, Plugin, account, plugin};

const CHECK: &str = "--need list:pods -o json";

fn with(kubeconfig: impl AsRef<Path>, arguments: &str) -> Plugin {
    plugin(arguments).env("KUBECONFIG", kubeconfig.as_ref())
}

#[test]
fn a_kubeconfig_list_skips_missing_files_and_the_first_wins() {
    let plane = Plane::shared();
    let chooser = plane.file("{current-context: local, contexts: [{name: local, context: {cluster: local, user: admin, namespace: kube-public}}]}");
    let list = format!("/no/such/file:{}:{}", chooser.display(), plane.kubeconfig.display());
    with(list, "--sa default --need get:/version").exits(0).says("kube-public:default");
}

#[test]
fn flags_alone_are_enough() {
    let plane = Plane::shared();
    let flags = format!("{CHECK} -s {} --token {}", plane.server, plane.admin_token);
    plugin(&format!("{flags} --insecure-skip-tls-verify --request-timeout 30")).exits(0);
    plugin(&format!(
        "{flags} --certificate-authority {}/certs/apiserver.crt --tls-server-name kubernetes",
        plane.dir.display()
    ))
    .exits(0);
    plugin(&format!(
        "{flags} --certificate-authority {}/certs/apiserver.crt --tls-server-name wrong.test",
        plane.dir.display()
    ))
    .exits(3)
    .says("certificate");
}

#[test]
fn a_broken_kubeconfig_never_gives_way_to_the_pods_cluster() {
    let plane = Plane::shared();
    let in_pod = |command: Plugin| {
        command.env("KUBERNETES_SERVICE_HOST", "127.0.0.1").env("KUBERNETES_SERVICE_PORT", "1")
    };
    let broken = in_pod(with(plane.file("users: [{name: a, user: {token: s3cret, as: [}}]"), CHECK)).exits(2);
    assert!(!broken.says("line 1").stderr.contains("s3cret"));
    in_pod(with(plane.file("current-context: gone"), CHECK)).exits(2).says("no context \"gone\"");
    in_pod(plane.plugin("--need list:pods --context locl")).exits(2).says("did you mean local?");
    in_pod(plane.plugin("--need list:pods --user nobody")).exits(2).says("no user");
    in_pod(plugin("--need list:pods --kubeconfig /no/such/file")).exits(2).says("/no/such/file");
}

#[test]
fn no_connection_is_inconclusive_and_still_a_report() {
    assert_eq!(plugin(CHECK).exits(3).says("no cluster is configured").json()["outcome"], "inconclusive");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    plugin(&format!("{CHECK} -s https://{closed} --insecure-skip-tls-verify")).exits(3).says("cannot reach");
}

#[test]
fn a_silent_server_meets_the_time_limit() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("{CHECK} -s https://{} --insecure-skip-tls-verify", silent.local_addr().unwrap());
    plugin(&format!("{server} --request-timeout 200ms")).exits(3).says("no answer within 200ms");
    plugin(&format!("{server} --timeout 300ms")).exits(3).says("deadline");
}

#[test]
fn an_exec_plugin_runs_once_and_leaves_standard_input_alone() {
    let plane = Plane::shared();
    plane.apply(&account("connect-exec", ""));
    let runs = plane.file("");
    let credential = json!({"kind": "ExecCredential", "status": {"token": plane.admin_token}});
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", format!("cat; echo run >> $RUNS; echo '{credential}'")], "env": [{"name": "RUNS", "value": runs}]});
    let kubeconfig = plane.kubeconfig_with(json!({}), json!({"exec": exec}));
    let log = r#"pods is forbidden: User "system:serviceaccount:connect-exec:operator" cannot list resource "pods" in API group "" at the cluster scope"#;
    let output = with(kubeconfig, "--from - -vv").stdin(log).exits(1);
    assert_eq!(std::fs::read_to_string(runs).unwrap(), "run\n");
    assert!(output.stderr.contains("/apis") && !format!("{output:?}").contains(&plane.admin_token));
}

#[test]
fn a_failing_exec_plugin_is_named_but_not_quoted() {
    let plane = Plane::shared();
    let kubeconfig =
        plane.kubeconfig_with(json!({}), json!({"exec": {"command": "echo", "args": ["token: [s3cret"]}}));
    let output = with(kubeconfig, CHECK).exits(3);
    assert!(!format!("{:?}", output.says("echo printed no ExecCredential")).contains("s3cret"));
}

#[test]
fn a_token_file_and_an_oidc_token_are_sent() {
    let plane = Plane::shared();
    plane.apply(&account("connect-token", ""));
    let token = plane.token("connect-token:operator");
    let oidc = json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}});
    for user in [json!({"tokenFile": plane.file(&format!("{token}\n"))}), oidc] {
        let report = with(plane.kubeconfig_with(json!({}), user), CHECK).exits(1).json();
        assert_eq!(report["checks"][0]["subject"], "system:serviceaccount:connect-token:operator");
    }
}

#[test]
fn an_old_client_certificate_is_accepted() {
    let dir = tempfile::tempdir().unwrap();
    let script = "openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /CN=ca \
        && openssl req -newkey rsa:2048 -nodes -keyout user.key -out user.csr -subj /CN=root/O=system:masters \
        && (sign() { openssl x509 -req -in user.csr -CA ca.crt -CAkey ca.key -set_serial 1 -out user.crt \"$@\"; }; sign -x509v1 || sign)";
    Plugin::of("sh", "-c").arg(script).dir(&dir).exits(0);
    let plane = Plane::start(&[], &["--client-ca-file", dir.path().join("ca.crt").to_str().unwrap()]);
    let user =
        json!({"client-certificate": dir.path().join("user.crt"), "client-key": dir.path().join("user.key")});
    with(plane.kubeconfig_with(json!({}), user), CHECK).exits(0);
}

#[test]
fn a_proxy_is_used_with_its_password() {
    let (plane, listener) = (Plane::shared(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://user:p%40ss@{}", listener.local_addr().unwrap());
    let (heads, received) = mpsc::channel();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&client)
                .lines()
                .map_while(|line| line.ok().filter(|line| !line.is_empty()))
                .collect();
            let server = TcpStream::connect(plane.server.trim_start_matches("https://")).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            _ = heads.send(head.join("\n"));
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    with(plane.kubeconfig_with(json!({"proxy-url": url}), json!({"token": plane.admin_token})), CHECK)
        .env("NO_PROXY", "*,")
        .exits(0);
    let head = received.recv().unwrap();
    assert!(head.starts_with("CONNECT 127.0.0.1") && head.contains("Basic dXNlcjpwQHNz"), "{head}");
}

#[test]
fn a_client_certificate_makes_an_exec_plugin_unnecessary() {
    let plane = Plane::shared();
    let certified = rcgen::generate_simple_self_signed(["a".into()]).unwrap();
    let user = json!({
        "client-certificate": plane.file(&certified.cert.pem()),
        "client-key": plane.file(&certified.signing_key.serialize_pem()),
        "exec": {"command": "false"},
    });
    // This server takes no certificates. That it answers at all shows that the plugin was not run.
    with(plane.kubeconfig_with(json!({}), user), CHECK).exits(3).says("system:anonymous");
}

#[test]
fn an_oidc_token_that_cannot_be_renewed_here_says_how() {
    let expired = json!({"auth-provider": {"name": "oidc", "config": {"id-token": "e30.eyJleHAiOjF9.c2ln"}}});
    with(Plane::shared().kubeconfig_with(json!({}), expired), CHECK).exits(3).says("Run any kubectl command");
}

#[test]
fn a_key_on_the_curve_p521_is_named() {
    let plane = Plane::shared();
    let certificate = rcgen::generate_simple_self_signed(["a".into()]).unwrap().cert.pem();
    // The curve's OID is all that is looked at.
    let key = "-----BEGIN EC PRIVATE KEY-----\nBgUrgQQAIw==\n-----END EC PRIVATE KEY-----\n";
    let user = json!({"client-certificate": plane.file(&certificate), "client-key": plane.file(key)});
    with(plane.kubeconfig_with(json!({}), user), CHECK).exits(2).says("P-521");
}
