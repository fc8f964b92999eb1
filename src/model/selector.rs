//! Label selectors, in their text form and their object form.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Expression, SelectorExt};
use serde::Deserialize;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "LabelSelector")]
pub struct Selector(kube::core::Selector);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.matches(labels)
    }

    /// The labels that an object must carry with one exact value.
    pub fn required_labels(&self) -> Labels {
        LabelSelector::from(self.0.clone()).match_labels.unwrap_or_default()
    }

    /// For each of its terms that needs a label, the labels of which an object must carry one. A value of `None`
    /// is any.
    pub fn alternatives(&self) -> Vec<Vec<(String, Option<String>)>> {
        let of_term = |term| match term {
            Expression::Equal(key, value) => Some(vec![(key, Some(value))]),
            Expression::In(key, values) => {
                Some(values.into_iter().map(|value| (key.clone(), Some(value))).collect())
            }
            Expression::Exists(key) => Some(vec![(key, None)]),
            _ => None,
        };
        self.0.clone().into_iter().filter_map(of_term).collect()
    }
}

impl TryFrom<LabelSelector> for Selector {
    type Error = kube::core::ParseExpressionError;

    fn try_from(selector: LabelSelector) -> Result<Self, Self::Error> {
        selector.try_into().map(Self)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(Default::default()));
        }
        let mut in_set = false;
        let terms = text.split(|c| {
            in_set = c == '(' || in_set && c != ')';
            c == ',' && !in_set
        });
        terms
            .map(|term| {
                expression(term.trim()).ok_or_else(|| {
                    format!("{term:?} is not a label selector such as a=b, a!=b, a, !a or a in (b,c)")
                })
            })
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

fn expression(term: &str) -> Option<Expression> {
    let value = |text: &str| {
        let text = text.trim();
        text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)).then(|| text.to_owned())
    };
    let key = |text: &str| value(text).filter(|key| !key.is_empty());
    if let Some((head, set)) = term.strip_suffix(')').and_then(|term| term.split_once('(')) {
        let values = set.split(',').map(value).collect::<Option<_>>()?;
        return match head.trim_end().rsplit_once(' ')? {
            (name, "in") => Some(Expression::In(key(name)?, values)),
            (name, "notin") => Some(Expression::NotIn(key(name)?, values)),
            _ => None,
        };
    }
    if let Some((name, text)) = term.split_once("!=") {
        return Some(Expression::NotEqual(key(name)?, value(text)?));
    }
    if let Some((name, text)) = term.split_once("==").or_else(|| term.split_once('=')) {
        return Some(Expression::Equal(key(name)?, value(text)?));
    }
    match term.strip_prefix('!') {
        Some(name) => key(name).map(Expression::DoesNotExist),
        None => key(term).map(Expression::Exists),
    }
}

impl Hash for Selector {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_string().hash(state);
    }
}

impl Ord for Selector {
    fn cmp(&self, other: &Self) -> Ordering {
        self.to_string().cmp(&other.to_string())
    }
}

impl PartialOrd for Selector {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_of_kubectl_is_understood() {
        let labels = Labels::from([("team".into(), "a".into())]);
        let matches = |text: &str| text.parse::<Selector>().unwrap().matches(&labels);
        assert!(matches("team=a, team==a,team,!old,team!=b,team in (a, b),x notin (y)"));
        assert!(!matches("team notin (a,b)"));
        assert!(!matches("team,old"));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["=a", "a b", "a in b", "a,", "a is (b)"] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }
}
