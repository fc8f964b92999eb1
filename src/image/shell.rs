//! Which command a start-up script ends in. The script is read, never run, so only the plain and
//! common forms are understood.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::error::Error;
use super::layer::base_name;
use super::limits;

/// Stands for `"$@"` until the words are split.
const ARGUMENTS: &str = "\u{1}";
const KEYWORDS: [&str; 15] = [
    "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "{", "}", "!", "export", "readonly",
    "local",
];
/// Built-ins and utilities that never call the API server.
const CHORES: &str = ": [ [[ case cat chmod chown cp date echo esac exit false for id install ln ls mkdir mv nc \
    nslookup pause printf rm sed set shift sleep sysctl tail tee test touch trap true ulimit umask wait whoami";
const CLUSTER_TOOLS: [&str; 3] = ["kubectl", "oc", "helm"];

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:([A-Za-z_][A-Za-z0-9_]*|[0-9@*])|\{([A-Za-z0-9_]+|[@*])(?::?[-=]([^}]*))?\})").unwrap()
});

#[derive(Debug, Default)]
pub struct Script {
    /// Each command that it may end in. There is none if it only does chores.
    pub endings: Vec<Command>,
    /// Its environment at the end, with the folder that it has moved to under `PWD`.
    pub variables: BTreeMap<String, String>,
    /// A program that it runs on the way, which may have needs of its own.
    pub also_runs: Option<String>,
    /// The variables that it sets, and `@` if it changes its arguments. A branch may skip that.
    changed: BTreeSet<String>,
    /// The bytes that were filled in so far. A value that doubles on each line would fill memory.
    substituted: u64,
}

#[derive(Debug)]
pub struct Command {
    pub words: Vec<String>,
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
pub fn read(
    text: &str,
    arguments: &[String],
    environment: &BTreeMap<String, String>,
) -> Result<Script, Error> {
    let mut script = Script { variables: environment.clone(), ..Script::default() };
    let mut others = Vec::new();
    for line in commands(text) {
        let mut words = line.split(|c: char| c.is_whitespace() || "(`\"".contains(c)).map(base_name);
        if let Some(tool) = words.find(|word| is_cluster_tool(word)) {
            script.also_runs = Some(tool.into());
        }
        let mut command = script.expand(&line, arguments)?;
        script.take_assignments(&mut command.words);
        let words: Vec<&str> = command.words.iter().map(String::as_str).collect();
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
    let mut programs = others.into_iter().map(|mut command| command.words.remove(0));
    let own_program = programs.find(|program| !is_of_system(program));
    script.also_runs = script.also_runs.or(own_program);
    Ok(script)
}

impl Script {
    /// Fills in variables and arguments, and drops redirections.
    fn expand(&mut self, line: &str, arguments: &[String]) -> Result<Command, Error> {
        let mut is_exact = !self.computes(line);
        let expanded = VARIABLE.replace_all(line, |found: &Captures| {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let is_argument = !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            // One that is not set may come from a whole ConfigMap or Secret.
            is_exact &= match is_argument {
                true => !self.changed.contains("@"),
                false => !self.changed.contains(name) && self.variables.contains_key(name),
            };
            let value = match name.parse::<usize>() {
                Ok(index) => arguments.get(index),
                Err(_) if is_argument => return ARGUMENTS.to_owned(),
                Err(_) => self.variables.get(name),
            };
            let fallback = found.get(3).map_or("", |fallback| fallback.as_str());
            let value = value.filter(|value| !value.is_empty()).map_or(fallback, String::as_str);
            self.substituted += value.len() as u64;
            if self.substituted > limits::SUBSTITUTED_BYTES { String::new() } else { value.to_owned() }
        });
        self.check_size()?;
        // Quotes that do not pair up leave something that runs, but is not understood.
        let split = shlex::split(&expanded).unwrap_or_else(|| vec![expanded.trim().into()]);
        let mut words = Vec::new();
        for word in split {
            if word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '&').starts_with(['<', '>']) {
                break;
            } else if word == ARGUMENTS {
                for argument in arguments.iter().skip(1) {
                    self.substituted += argument.len() as u64 + 1;
                    self.check_size()?;
                    words.push(argument.clone());
                }
            } else {
                words.push(word);
            }
        }
        Ok(Command { words, is_exact })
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

    /// Removes what comes before a command's name: keywords, the pattern of a `case`, and assignments.
    fn take_assignments(&mut self, words: &mut Vec<String>) {
        let mut start = 0;
        for word in words.iter() {
            if let Some((name, value)) = assignment(word) {
                self.variables.insert(name.into(), value.into());
                self.changed.insert(name.into());
            } else if !KEYWORDS.contains(&word.as_str()) && (!word.ends_with(')') || word.starts_with('$')) {
                break;
            }
            start += 1;
        }
        words.drain(..start);
    }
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

/// Splits at line ends, `;`, `&` and `|` outside quotes, and drops comments.
fn commands(text: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut command = String::new();
    let mut quote = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => match chars.next() {
                Some('\n') | None => {}
                Some(escaped) => command.extend([c, escaped]),
            },
            ('\'' | '"', None) => {
                quote = Some(c);
                command.push(c);
            }
            (_, Some(opening)) => {
                quote = if c == opening { None } else { quote };
                command.push(c);
            }
            ('#', None) if command.is_empty() || command.ends_with([' ', '\t']) => {
                chars.find(|c| *c == '\n');
                commands.push(std::mem::take(&mut command));
            }
            ('&', None) if command.ends_with('>') => command.push(c),
            ('\n' | ';' | '&' | '|', None) => commands.push(std::mem::take(&mut command)),
            _ => command.push(c),
        }
    }
    commands.push(command);
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(text: &str) -> Script {
        let environment = BTreeMap::from([("OPERATOR".into(), "/bin/op".into())]);
        read(text, &["run.sh".into(), "--a".into(), "b c".into()], &environment).unwrap()
    }

    /// Its only ending.
    fn command(text: &str) -> Option<String> {
        let [ending] = &script(text).endings[..] else { return None };
        Some(ending.words.join("|"))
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
        assert_eq!(script("NS=$(kubectl get ns)\nexec /a").also_runs.unwrap(), "kubectl");
        assert_eq!(script("/migrate && /a").also_runs.unwrap(), "/migrate");
        assert_eq!(script("# kubectl\n/usr/bin/getent passwd\nexec /a").also_runs, None);
    }

    #[test]
    fn a_long_value_is_filled_in_whole() {
        let value = "x".repeat(5000);
        assert_eq!(command(&format!("A={value}; exec /a $A")).unwrap(), format!("/a|{value}"));
    }

    #[test]
    fn arguments_and_values_cannot_multiply_without_end() {
        let arguments = ["run.sh".into(), "x".repeat(2000)];
        for text in [" \"$@\"".repeat(1000), format!("A=x\n{}", "A=$A$A\n".repeat(40))] {
            let error = read(&text, &arguments, &BTreeMap::new()).unwrap_err();
            assert!(error.to_string().contains("limit of 1 MiB"));
        }
    }
}
