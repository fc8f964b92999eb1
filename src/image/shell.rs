//! Which command a start-up script ends in. The script is read, never run, so only the plain and
//! common forms are understood.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::error::Error;
use super::layer::base_name;
use super::word::Word;
use super::{limits, lines};

pub const SHELLS: [&str; 5] = ["sh", "bash", "ash", "dash", "zsh"];
const KEYWORDS: [&str; 15] = [
    "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!", "export", "readonly",
    "local",
];
/// Built-ins and utilities that never call the API server.
const CHORES: &str = ": [ [[ awk basename break case cat chmod chown cmp continue cp cut date dirname echo envsubst \
    esac exit expr false for getent grep head hostname id install ln ls mkdir mktemp mv nc nproc nslookup pause printenv \
    printf pwd read readlink realpath return rm sed seq set shift sleep sort stat sysctl tail tee test touch tr trap true \
    ulimit umask uname uniq unset update-ca-certificates update-ca-trust wait wc whoami";
const CLUSTER_TOOLS: [&str; 3] = ["kubectl", "oc", "helm"];

/// How far the end of a `${…}` is looked for, as a script may open any number.
const VARIABLE_BYTES: usize = 4 << 10;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\$(?:([A-Za-z_][A-Za-z0-9_]*|[0-9@*])|\{([A-Za-z0-9_]+|[@*])(?::?[-=]([^}]*))?\})").unwrap()
});

#[derive(Debug, Default)]
pub struct Script {
    /// Each command that it may end in. There is none if it only does chores.
    pub endings: Vec<Command>,
    /// Its environment at the end, with the folder that it has moved to under `PWD`.
    pub variables: BTreeMap<String, String>,
    /// A program that it runs on the way, which may have needs of its own.
    pub also_runs: Option<Word>,
    /// The variables that it sets, and `@` if it changes its arguments. A branch may skip that.
    changed: BTreeSet<String>,
    /// The bytes that were filled in so far. A value that doubles on each line would fill memory.
    substituted: u64,
}

#[derive(Debug)]
pub struct Command {
    pub words: Vec<Word>,
    /// No word depends on what the script works out.
    pub is_exact: bool,
}

pub fn is_chore(command: &str) -> bool {
    command == "/pause" || is_of_system(command) && CHORES.split(' ').any(|chore| chore == base_name(command))
}

/// Whether a command can be one of the system's utilities, and not a program of the image's author.
fn is_of_system(command: &str) -> bool {
    command
        .rsplit_once('/')
        .is_none_or(|(folder, _)| ["/bin", "/sbin", "/usr/bin", "/usr/sbin"].contains(&folder))
}

pub fn is_cluster_tool(name: &str) -> bool {
    CLUSTER_TOOLS.contains(&name)
}

/// `arguments` starts with `$0`.
pub fn read(text: &str, arguments: &[Word], environment: &BTreeMap<String, String>) -> Result<Script, Error> {
    let mut script = Script { variables: environment.clone(), ..Script::default() };
    let mut others = Vec::new();
    let lines = lines::split(text);
    for line in &lines.commands {
        if let Some(tool) = cluster_tool_in(line) {
            script.also_runs = Some(tool.into());
        }
        let mut command = script.expand(line, arguments)?;
        script.take_assignments(&mut command.words);
        let words: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
        match words[..] {
            [] | ["exec"] => {}
            ["exec", ..] => {
                command.words.remove(0);
                script.endings.push(command);
            }
            ["cd", folder] => {
                let here = script.variables.get("PWD").map_or("/", String::as_str);
                script.variables.insert("PWD".into(), absolute(here, folder));
            }
            ["shift", ..] | ["set", "--", ..] => _ = script.changed.insert("@".into()),
            [first, ..] if is_chore(first) => {}
            _ => others.push(command),
        }
    }
    if script.endings.is_empty() {
        script.endings.extend(others.pop());
    }
    let programs: Vec<Word> = others.into_iter().map(|mut command| command.words.remove(0)).collect();
    // Whatever is no known chore may call the API server, whether a path names it or `PATH` finds it.
    script.also_runs = script
        .also_runs
        .or_else(|| run_by_documents(&lines.documents, &programs))
        .or(programs.first().cloned());
    Ok(script)
}

fn cluster_tool_in(line: &str) -> Option<&str> {
    line.split(|c: char| c.is_whitespace() || "(`\"".contains(c))
        .map(base_name)
        .find(|word| is_cluster_tool(word))
}

/// A here-document is only text, unless it takes a command's output, or may be a script itself.
fn run_by_documents(lines: &[&str], programs: &[Word]) -> Option<Word> {
    for line in lines {
        let first_word = line.split_whitespace().next().unwrap_or_default();
        let substitution =
            line.find("$(").into_iter().chain(line.find('`')).min().map_or("", |at| &line[at..]);
        if let Some(tool) = cluster_tool_in(first_word).or(cluster_tool_in(substitution)) {
            return Some(tool.into());
        }
    }
    let runs_scripts = |name: &str| SHELLS.contains(&name) || [".", "source", "eval"].contains(&name);
    let may_be_run =
        !lines.is_empty() && programs.iter().any(|program| runs_scripts(base_name(&program.text)));
    may_be_run.then(|| "a shell on what may be a here-document".into())
}

/// The words of a command, while they are put together.
#[derive(Default)]
struct Words {
    done: Vec<Word>,
    current: Option<Word>,
    /// Only keywords and assignments can come before the command's name.
    has_name: bool,
    is_in_assignment: bool,
}

impl Words {
    fn push(&mut self, text: &str, variable: Option<&str>) {
        self.current.get_or_insert_default().push(text, variable);
    }

    /// A value is text: its quotes and `>` mean nothing. Only its spaces do, outside quotes and assignments.
    fn push_value(&mut self, value: &Word, is_quoted: bool) {
        if is_quoted || self.is_in_assignment {
            return self.push(&value.text, value.variable.as_deref());
        }
        for (index, field) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.end_word();
            }
            if !field.is_empty() {
                self.push(field, value.variable.as_deref());
            }
        }
    }

    fn end_word(&mut self) {
        self.is_in_assignment = false;
        if let Some(word) = self.current.take() {
            self.has_name |= !is_before_name(&word);
            self.done.push(word);
        }
    }

    /// Whether a `<` or a `>` here starts a redirection, with at most a file descriptor before it.
    fn is_at_redirection(&self) -> bool {
        let is_descriptor = |it: &Word| it.variable.is_none() && matches!(it.text.as_bytes(), [b'0'..=b'9']);
        self.current.as_ref().is_none_or(is_descriptor)
    }
}

impl Script {
    /// Splits a command into words, fills in variables and arguments, and drops redirections.
    fn expand(&mut self, line: &str, arguments: &[Word]) -> Result<Command, Error> {
        let mut is_exact = !self.computes(line);
        let mut words = Words::default();
        let mut quote = None;
        let mut chars = line.chars();
        loop {
            let rest = chars.as_str();
            let Some(c) = chars.next() else { break };
            if c == '$'
                && quote != Some('\'')
                && let Some(found) = VARIABLE.captures(&rest[..rest.floor_char_boundary(VARIABLE_BYTES)])
            {
                is_exact &= self.fill_in(&found, arguments, quote.is_some(), &mut words)?;
                chars = rest[found[0].len()..].chars();
                continue;
            }
            match (c, quote) {
                ('\'' | '"', None) => {
                    quote = Some(c);
                    words.push("", None);
                }
                _ if quote == Some(c) => quote = None,
                ('\\', None) => words.push(&String::from_iter(chars.next()), None),
                ('\\', Some('"')) if chars.as_str().starts_with(['$', '`', '"', '\\']) => {
                    words.push(&String::from_iter(chars.next()), None);
                }
                ('=', None) => {
                    words.is_in_assignment = !words.has_name;
                    words.push("=", None);
                }
                (' ' | '\t', None) => words.end_word(),
                ('<' | '>', None) if words.is_at_redirection() => {
                    words.current = None;
                    break;
                }
                _ => words.push(c.encode_utf8(&mut [0; 4]), None),
            }
        }
        if quote.is_some() {
            // Quotes that do not pair up leave something that runs, but is not understood.
            return Ok(Command { words: vec![line.trim().into()], is_exact: false });
        }
        words.end_word();
        Ok(Command { words: words.done, is_exact })
    }

    /// Adds what a match of [`VARIABLE`] stands for, and tells whether that is certain.
    fn fill_in(
        &mut self,
        found: &Captures,
        arguments: &[Word],
        is_quoted: bool,
        words: &mut Words,
    ) -> Result<bool, Error> {
        let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
        let has_same_arguments = !self.changed.contains("@");
        let (mut values, is_exact): (Vec<Word>, bool) = match name.parse::<usize>() {
            Ok(index) => (arguments.get(index).into_iter().cloned().collect(), has_same_arguments),
            Err(_) if name == "@" || name == "*" => {
                (arguments.iter().skip(1).cloned().collect(), has_same_arguments)
            }
            Err(_) => match self.variables.get(name) {
                Some(value) => (
                    vec![Word { text: value.clone(), variable: Some(name.into()) }],
                    !self.changed.contains(name),
                ),
                // It may come from a whole ConfigMap or Secret.
                None => (Vec::new(), false),
            },
        };
        if let Some(fallback) = found.get(3)
            && values.iter().all(|value| value.text.is_empty())
        {
            values = vec![fallback.as_str().trim_matches(['"', '\'']).into()];
        }
        if values.is_empty() && (name == "@" || name == "*") {
            // Without arguments, `"$@"` is no word at all.
            words.current.take_if(|word| word.text.is_empty());
        }
        for (index, value) in values.iter().enumerate() {
            self.substituted += value.text.len() as u64 + 1;
            self.check_size()?;
            if index > 0 {
                words.end_word();
            }
            words.push_value(value, is_quoted);
        }
        Ok(is_exact)
    }

    fn check_size(&self) -> Result<(), Error> {
        if self.substituted > limits::SUBSTITUTED_BYTES {
            return Err(limits::too_large("what its start-up script fills in", limits::SUBSTITUTED_BYTES));
        }
        Ok(())
    }

    /// Whether a line takes the output of a command. `$(NAME)` of a variable is the kubelet's instead.
    fn computes(&self, line: &str) -> bool {
        let is_variable =
            |rest: &str| rest.split_once(')').is_some_and(|(name, _)| self.variables.contains_key(name));
        line.contains('`') || line.contains("$$") || !line.split("$(").skip(1).all(is_variable)
    }

    /// Removes what comes before a command's name.
    fn take_assignments(&mut self, words: &mut Vec<Word>) {
        let start = words.iter().take_while(|word| is_before_name(word)).count();
        for word in words.drain(..start) {
            if let Some((name, value)) = assignment(&word.text) {
                self.variables.insert(name.into(), value.into());
                self.changed.insert(name.into());
            }
        }
    }
}

/// An assignment, a keyword, or the pattern of a `case`.
fn is_before_name(word: &Word) -> bool {
    let text = word.text.as_str();
    assignment(text).is_some() || KEYWORDS.contains(&text) || text.ends_with(')') && !text.starts_with('$')
}

pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}

pub fn absolute(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.into();
    }
    format!("{}/{}", folder.trim_end_matches('/'), path.trim_start_matches("./"))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn script(text: &str) -> Script {
        let variables = [("OPERATOR", "/bin/op"), ("ODD", "it's >\"a /b\\")];
        let environment = variables.map(|(name, value)| (name.into(), value.into())).into();
        read(text, &["run.sh".into(), "--a".into(), "b c".into()], &environment).unwrap()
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
        for text in ["A=1; exec /a $A", "exec /a $UNSET", "shift; exec /a \"$@\"", "exec /a --ns=$(cat /ns)"]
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
    fn a_value_is_text_that_only_spaces_split() {
        assert_eq!(command(r#"exec /a "$ODD" --x"#).unwrap(), r#"/a|it's >"a /b\|--x"#);
        assert_eq!(command("exec /a -p=$ODD --x").unwrap(), r#"/a|-p=it's|>"a|/b\|--x"#);
        assert_eq!(command(r#"exec /a '$ODD' \$ODD "\$ODD" "" $UNSET"#).unwrap(), "/a|$ODD|$ODD|$ODD|");
        let assigned = script("export COPY=$ODD\nexec /a");
        assert_eq!((&assigned.variables["COPY"], assigned.also_runs), (&assigned.variables["ODD"], None));
    }

    #[test]
    fn no_arguments_are_no_word() {
        let script = read(r#"exec /a "$@""#, &["run.sh".into()], &BTreeMap::new()).unwrap();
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
            let error = read(&text, &arguments, &BTreeMap::new()).unwrap_err();
            assert!(error.to_string().contains("limit of 1 MiB"));
        }
    }
}
