use itertools::Itertools;

use super::*;

fn script(text: &str) -> Script {
    let variables = [("OPERATOR", "/bin/op"), ("ODD", "it's >\"a /b\\")];
    let values = variables.map(|(name, value)| (name.into(), value.into())).into();
    read(
        text,
        &["run.sh".into(), "--a".into(), "b c".into()],
        Environment { values, ..Environment::default() },
    )
    .unwrap()
}

/// Its only ending.
fn command(text: &str) -> Option<String> {
    let [ending] = &script(text).endings[..] else { return None };
    Some(ending.words.iter().map(|word| &word.text).join("|"))
}

#[test]
fn exec_names_the_program_and_passes_arguments_on() {
    let text = "#!/bin/sh -e\n# It's a comment.\nif ! whoami &>/dev/null; then\n echo x\nfi\nexec ${OPERATOR} \\\n \"$@\"";
    assert_eq!(command(text).unwrap(), "/bin/op|--a|b c");
}

#[test]
fn without_exec_the_last_command_is_the_program() {
    assert_eq!(command("mkdir /x && /manager -v 2>&1 | tee log; exit $?").unwrap(), "/manager|-v");
}

#[test]
fn variables_are_followed() {
    assert_eq!(command("export BIN=${DIR:-/opt}/op\nexec \"$BIN\"").unwrap(), "/opt/op");
}

#[test]
fn words_that_the_script_works_out_are_not_exact() {
    let is_exact = |text| script(text).endings[0].is_exact;
    assert!(is_exact("exec $OPERATOR --ns=$(OPERATOR) \"$@\""));
    for text in
        ["test -f x && A=1; exec /a $A", "exec /a $UNSET", "shift; exec /a \"$@\"", "exec /a --ns=$(cat /ns)"]
    {
        assert!(!is_exact(text), "{text}");
    }
}

#[test]
fn chores_are_no_program() {
    assert!(script("until nc -z db 5432; do sleep 1; done; /bin/cp /a /b").endings.is_empty());
}

#[test]
fn a_redirection_is_not_a_program() {
    assert_eq!(command("exec 2>&1\n/manager").unwrap(), "/manager");
}

#[test]
fn another_program_on_the_way_is_noticed() {
    assert_eq!(script("NS=$(kubectl get ns)\nexec /a").also_runs.unwrap().text, "kubectl");
    assert_eq!(script("/migrate && /a").also_runs.unwrap().text, "/migrate");
    assert_eq!(script("migrate && exec /a").also_runs.unwrap().text, "migrate");
    assert_eq!(script("# kubectl\n/usr/bin/getent passwd\nexec /a").also_runs, None);
}

#[test]
fn a_program_counts_wherever_it_is_run_and_nowhere_else() {
    for line in [
        "A=\"$(/hook a | cut -c1)\"",
        "echo `/hook`",
        "trap '/hook' EXIT",
        "f() {\n/hook\n}",
        "test -f x || /hook &",
    ] {
        assert_eq!(script(&format!("{line}\nexec /a")).also_runs.unwrap().text, "/hook", "{line}");
    }
    for line in [
        "echo starting helm",
        "A=$(getent hosts b | head -1); export A",
        "f() { echo; }; B=$(f)",
        "N=$((1 + 2))",
        "a=(x y z)",
    ] {
        assert_eq!(script(&format!("{line}\nexec /a")).also_runs, None, "{line}");
    }
    assert!(script("export $(cat /env)\nexec /a").also_runs.is_some());
}

#[test]
fn a_branch_on_an_argument_is_followed() {
    for text in [
        "if [ \"$1\" = x ]; then exec /x; elif [[ $1 == --a ]]; then\n exec /a\nfi\nexec /y",
        "MODE=$1; case $MODE in\n x|y) /x;;\n z|--a) exec /a;;\n *) exec /y;;\nesac",
        "if test -z \"$2\"; then /x; else /a; fi",
    ] {
        assert_eq!((command(text), script(text).also_runs), (Some("/a".into()), None), "{text}");
    }
    for condition in
        ["[ $OPERATOR = x ]", "[ $1 = x ] || true", "! [ $1 = --a ]", "shift; [ $1 = x ]", "[[ $1 = -* ]]"]
    {
        assert_eq!(
            script(&format!("if {condition}; then exec /x; fi; exec /a")).endings.len(),
            2,
            "{condition}"
        );
    }
}

#[test]
fn a_variable_that_is_read_or_removed_is_uncertain() {
    for line in ["unset A", "read -r A </f", "for A in x y; do :; done", ": ${A:=x}", "A=$(cat /f)"] {
        assert!(script(line).environment.uncertain.contains("A"), "{line}");
    }
}

#[test]
fn a_value_is_text_that_only_spaces_split() {
    assert_eq!(command(r#"exec /a "$ODD" --x"#).unwrap(), r#"/a|it's >"a /b\|--x"#);
    assert_eq!(command("exec /a -p=$ODD --x").unwrap(), r#"/a|-p=it's|>"a|/b\|--x"#);
    assert_eq!(command(r#"exec /a '$ODD' \$ODD "\$ODD" "" $UNSET"#).unwrap(), "/a|$ODD|$ODD|$ODD|");
    let assigned = script("export COPY=$ODD\nexec /a");
    assert_eq!(
        (&assigned.environment.values["COPY"], assigned.also_runs),
        (&assigned.environment.values["ODD"], None)
    );
}

#[test]
fn no_arguments_are_no_word() {
    let script = read(r#"exec /a "$@""#, &["run.sh".into()], Environment::default()).unwrap();
    assert_eq!(script.endings[0].words, ["/a".into()]);
}

#[test]
fn a_here_document_counts_only_if_it_may_run_something() {
    let also_runs = |command: &str, document: &str| {
        script(&format!("{command}\n{document}\nEND\nexec /a")).also_runs.map(|word| word.text)
    };
    assert_eq!(also_runs("cat >/f <<END", "https://u:$ODD@a.test/b\nmode: helm\nexec /b"), None);
    assert_eq!(also_runs("cat >/f <<END", "token: $(kubectl create token a)").unwrap(), "kubectl");
    assert_eq!(also_runs("cat >/bin/hook <<END", "  helm upgrade").unwrap(), "helm");
    for command in ["sh <<END", "cat <<END | /bin/bash"] {
        assert!(also_runs(command, "/migrate").is_some(), "{command}");
    }
}

#[test]
fn a_long_value_is_filled_in_whole() {
    let value = "x".repeat(5000);
    assert_eq!(command(&format!("A={value}; exec /a $A")).unwrap(), format!("/a|{value}"));
}

#[test]
fn arguments_and_values_cannot_multiply_without_end() {
    let arguments = ["run.sh".into(), "x".repeat(2000).into()];
    for text in [" \"$@\"".repeat(1000), format!("A=x\n{}", "A=$A$A\n".repeat(40))] {
        let error = read(&text, &arguments, Environment::default()).unwrap_err();
        assert!(error.to_string().contains("limit of 1 MiB"));
    }
}
