//! Decides a probe's `when`, in three-valued logic.

use super::condition::{Condition, Mode};
use super::facts::Context;
use crate::model::Watching;

/// True, false, or the reason why it cannot be told.
pub type Truth = Result<bool, String>;

/// One false settles it, whatever else is unknown.
pub fn all(truths: impl IntoIterator<Item = Truth>) -> Truth {
    let mut result = Ok(true);
    for truth in truths {
        match truth {
            Ok(false) => return Ok(false),
            Err(why_unknown) if result.is_ok() => result = Err(why_unknown),
            _ => {}
        }
    }
    result
}

pub fn any(truths: impl IntoIterator<Item = Truth>) -> Truth {
    not(all(truths.into_iter().map(not)))
}

/// An entry without a `when` always applies.
pub fn applies(when: &Option<Condition>, context: &Context) -> Truth {
    when.as_ref().map_or(Ok(true), |when| when.holds(context))
}

fn not(truth: Truth) -> Truth {
    truth.map(|holds| !holds)
}

impl Condition {
    pub fn holds(&self, context: &Context) -> Truth {
        let facts = context.facts;
        let text = |name| context.setting(name, false).map(Option::unwrap_or_default);
        let mut truths: Vec<Truth> = Vec::new();
        truths.extend(self.version.iter().map(|range| Ok(range.matches(&facts.version.clone()?))));
        truths.extend(self.served.iter().map(|api| context.is_served(api)));
        truths.extend(self.feature.iter().map(|name| Ok(facts.features.contains(name))));
        truths.extend(self.watching.map(|mode| match context.watching {
            Watching::All => Ok(mode == Mode::All),
            Watching::Listed(_) => Ok(mode == Mode::Listed),
            Watching::Unknown(why_unknown) => Err(why_unknown.clone()),
        }));
        truths.extend(self.enabled.iter().map(|name| context.is_enabled(name)));
        truths.extend(self.set.iter().map(|name| Ok(!text(name)?.is_empty())));
        truths.extend(self.equals.iter().map(|(name, value)| Ok(text(name)?.eq_ignore_ascii_case(value))));
        truths.extend(self.contains.iter().map(|(name, item)| {
            Ok(text(name)?.split(',').any(|given| given.trim().eq_ignore_ascii_case(item)))
        }));
        truths.extend(self.not.iter().map(|inner| not(inner.holds(context))));
        truths.extend(self.all.iter().map(|inner| inner.holds(context)));
        if !self.any.is_empty() {
            truths.push(any(self.any.iter().map(|inner| inner.holds(context))));
        }
        all(truths)
    }
}
