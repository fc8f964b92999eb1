//! The settings of a Java program. Each has a library of its own for them, which is not followed. So a setting is
//! told by the words of its key, among the strings that the program's code holds.

use std::collections::BTreeSet;

use super::declarations::{ALL_NAMESPACES, CURRENT_NAMESPACE};
use crate::analysis::program::{Next, Question, Setting, Step, Test, Text, View, When, words_of_name};

/// `X_NAMESPACE` with one of these for `X` is about some other namespace than those that are watched.
const NOT_WATCHED: [&str; 11] =
    ["operator", "pod", "my", "own", "current", "default", "lease", "lock", "kubernetes", "k8s", "system"];

#[derive(Default)]
pub struct Keys(BTreeSet<(String, Vec<String>)>);

impl Keys {
    /// Keeps a string if it is spelled like a key: `A_B`, or `a.b`.
    pub fn add(&mut self, text: &str) {
        let is_spelled_so =
            text.len() < 128 && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_variable = text.contains('_') && text == text.to_uppercase();
        let lower = text.to_lowercase();
        if is_spelled_so
            && (is_variable || text.contains('.'))
            && (lower.contains("namespace") || lower.contains("leader"))
        {
            let parts = if is_variable { &lower } else { text }.split(['.', '_', '-']);
            self.0.insert((text.into(), parts.flat_map(words_of_name).collect()));
        }
    }

    /// Those that end in one of `endings`, and that `fits`.
    fn ending_in(&self, endings: &[&str], fits: impl Fn(&dyn Fn(&str) -> bool) -> bool) -> Vec<Setting> {
        let is_wanted = |words: &[String]| {
            words.last().is_some_and(|last| endings.contains(&last.as_str()))
                && fits(&|start| words.iter().any(|word| word.starts_with(start)))
        };
        self.0
            .iter()
            .filter(|(_, words)| is_wanted(words))
            .map(|(key, _)| Setting::Property(key.clone()))
            .collect()
    }

    /// The namespaces of a program that works them out.
    pub fn watched(&self) -> Text {
        let endings = ["namespace", "namespaces"];
        let mut keys = self.ending_in(&endings, |has| has("watch") || has("target"));
        if keys.is_empty() {
            keys = self.ending_in(&endings, |has| !NOT_WATCHED.iter().any(|word| has(word)));
            keys.retain(|key| key.name().matches('_').count() == 1);
            keys.truncate(usize::from(keys.len() == 1));
        }
        let if_set =
            |key: &Setting| (asking(key.clone(), &[(Test::IsSet, Next::Fails)]), Text::Setting(key.clone()));
        match &keys[..] {
            [] => Text::Unreadable(
                "its code works out which namespaces it watches. Say which with --watch-namespaces or --cluster-wide".into(),
            ),
            [only] => Text::Setting(only.clone()),
            several => Text::Each(several.iter().map(if_set).collect()),
        }
    }

    /// When a leader election that some branch may skip is held.
    pub fn election(&self) -> When {
        let keys = self.ending_in(&["enabled", "elect", "election"], |has| has("leader") && has("elect"));
        let [key] = &keys[..] else {
            return asking(
                Setting::Hidden("whether it elects a leader".into()),
                &[(Test::IsTrue, Next::Fails)],
            );
        };
        // The default of the key is not known.
        asking(
            key.clone(),
            &[(Test::EqualsInAnyCase("true".into()), Next::Fails), (Test::IsSet, Next::Maybe)],
        )
    }

    /// The `name` or the `namespace` of a lock, where the code works it out.
    pub fn of_lock(&self, ending: &str) -> Option<Text> {
        let [key] = <[Setting; 1]>::try_from(self.ending_in(&[ending], |has| has("leader"))).ok()?;
        Some(Text::Setting(key))
    }
}

/// Holds if a setting passes all tests. The last is asked first, and each has what follows if it fails.
fn asking(setting: Setting, tests: &[(Test, Next)]) -> When {
    let step = |(at, (test, no)): (usize, &(Test, Next))| Step {
        question: Question::About(View::whole(setting.clone()), test.clone()),
        yes: at.checked_sub(1).map_or(Next::Holds, Next::Step),
        no: *no,
    };
    When(tests.iter().enumerate().map(step).collect())
}

/// The value of a variable if it is set, and otherwise another text.
pub fn variable_or(name: &str, otherwise: Text) -> Text {
    let variable = Setting::Variable(name.into());
    let is_set = asking(variable.clone(), &[(Test::IsSet, Next::Fails)]);
    let is_unset = When(vec![Step { yes: Next::Fails, no: Next::Holds, ..is_set.0[0].clone() }]);
    Text::OneOf(vec![(is_set, Text::Setting(variable)), (is_unset, otherwise)])
}

/// A list of namespaces in an annotation or in `application.properties`. `${NAME:default}` is a variable.
pub fn namespaces(list: &str) -> Text {
    match list.strip_prefix("${").and_then(|inner| inner.strip_suffix('}')) {
        Some(inner) if !inner.contains('$') => {
            let (name, default) = inner.split_once(':').unwrap_or((inner, ""));
            variable_or(&variable_of(name), namespaces(default))
        }
        _ if list.contains("${") => Text::Unreadable("its settings join the namespaces that it watches from variables. Say which with --watch-namespaces".into()),
        _ if list == CURRENT_NAMESPACE => Text::OwnNamespace,
        _ if list == ALL_NAMESPACES => Text::empty(),
        _ => Text::Constant(list.into()),
    }
}

/// The variable from which MicroProfile Config takes a property.
pub fn variable_of(key: &str) -> String {
    key.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
