//! Completion through real kubectl and real bash, and the man pages.

use itertools::Itertools;

use crate::support::{BINARY, Plane, Plugin, account, deployment, plugin, root};

/// What kubectl offers after these words, with the packaged helper on the PATH.
fn offered(kubectl: impl Fn(&str) -> Plugin, words: &str) -> String {
    let folders = [root("packaging"), std::path::Path::new(BINARY).parent().unwrap().into()];
    let command = kubectl(&format!("__complete rbac-probe {words}"));
    let output = command.env("PATH", std::env::join_paths(folders).unwrap()).exits(0);
    output.stdout.lines().map(|line| line.split('\t').next().unwrap()).join(" ")
}

fn without_cluster(arguments: &str) -> Plugin {
    Plugin::of(Plane::program("kubectl"), arguments)
}

#[test]
fn kubectl_completes_commands_flags_values_and_probes() {
    // The last word is the directive: 0 falls back to files, 4 does not, 6 adds no space either.
    let cases = [
        ("f", "fix :4"),
        ("ma", ":4"),
        ("dep", "deploy/ :6"),
        ("deploy/a ''", ":4"),
        ("-n fix ex", "excess :4"),
        ("probes s", "show schema :4"),
        ("--meth", "--method :4"),
        ("scan --all", "--all-namespaces :4"),
        ("fix --wai", ":4"),
        ("--method s", "sar self :4"),
        ("--method=i", "impersonate :4"),
        ("--phase install,up", "install,upgrade :4"),
        ("--wait ''", ":4"),
        ("--from ''", ":0"),
        ("diff old.json ''", ":0"),
        ("probes validate a.yaml ''", ":0"),
        ("record --save x -- make --s", ":0"),
        ("-p jaeger", "jaeger-operator :0"),
        ("probes show jaeger", "jaeger-operator :4"),
        ("deploy/", ":4"),
    ];
    for (words, expected) in cases {
        assert_eq!(offered(without_cluster, words), expected, "{words}");
    }
}

#[test]
fn kubectl_completes_names_from_the_cluster_that_the_flags_select() {
    let plane = Plane::shared();
    plane.apply(&(account("completion", "") + &deployment("completion", "image: none")));
    let cases = [
        ("-n completion deploy/", "deploy/operator :4"),
        ("fix --strict --namespace=completion deployments/o", "deployments/operator :4"),
        ("-ncompletion --disable-compression sa/o", "sa/operator :4"),
        ("-n completion --sa o", "operator :4"),
        ("--sa completion:o", "completion:operator :4"),
        ("-n completi", "completion :4"),
        ("--watch-namespaces default,completi", "default,completion :4"),
        ("-n completion --as nobody deploy/", ":4"),
        ("-n completion --context absent deploy/", ":4"),
    ];
    for (words, expected) in cases {
        assert_eq!(offered(|arguments| plane.kubectl(arguments), words), expected, "{words}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_the_binary_serves_as_the_helper() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(BINARY, folder.path().join("kubectl_complete-rbac_probe")).unwrap();
    std::os::unix::fs::symlink(BINARY, folder.path().join("kubectl-rbac_probe")).unwrap();
    without_cluster("__complete rbac-probe --method i")
        .env("PATH", folder.path())
        .exits(0)
        .says("impersonate");
}

#[test]
fn the_bash_script_completes_inside_a_command() {
    let script = r#"
        eval "$(kubectl-rbac_probe completion bash)"
        COMP_WORDS=(kubectl-rbac_probe "$@") COMP_CWORD=$#
        read -r _ _ function _ < <(complete -p kubectl-rbac_probe | sed 's/-o [a-z]* //g')
        "$function" kubectl-rbac_probe "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
        echo "${COMPREPLY[*]}""#;
    for (words, expected) in [("fi", "fix"), ("ma", ""), ("check --meth", "--method"), ("probes sh", "show")]
    {
        let bash = words.split(' ').fold(Plugin::of("bash", "-c").arg(script).arg("bash"), Plugin::arg);
        assert_eq!(bash.exits(0).stdout.trim(), expected, "{words}");
    }
}

#[test]
fn every_command_has_a_man_page_that_explains_every_flag() {
    let folder = tempfile::tempdir().unwrap();
    plugin("man").arg(folder.path()).exits(0);
    let page =
        |name: &str| std::fs::read_to_string(folder.path().join(format!("kubectl-rbac_probe{name}.1")));
    for name in ["", "-check", "-fix", "-probes-show"] {
        assert!(page(name).unwrap().contains(".SH EXAMPLES"), "{name}");
    }
    // The short help leaves this flag out.
    assert!(page("-check").unwrap().contains("A bearer token"));
    assert!(page("-man").is_err());
}
