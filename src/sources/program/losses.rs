//! The places behind which a program may hide calls.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::needs::{Needs, origin};
use crate::analysis::program::{Place, Why};
use crate::model::text::list;
use crate::model::{Omission, OmissionKind, OmissionStatus, STANDARD_VERBS};
use crate::sources::certainty::Certainty;

impl Needs<'_> {
    pub(super) fn add_losses(&mut self) {
        // The team's file accepts an omission by its file, so each has only one.
        let mut places: BTreeMap<(&Why, String), Vec<&Place>> = BTreeMap::new();
        for loss in &self.startup.program.losses {
            if self.chance(&loss.source).is_some_and(|chance| chance.certainty != Certainty::Off) {
                places.entry((&loss.why, loss.source.place.path())).or_default().push(&loss.source.place);
            }
        }
        self.omissions.extend(places.into_iter().map(|((why, _), places)| omission(why, &places)));
    }
}

fn omission(why: &Why, places: &[&Place]) -> Omission {
    let at = list(places.iter().unique(), 3);
    let what = match why {
        Why::Limit => format!("The program is too tangled to be read in full, at {at}"),
        Why::UnreadCode => format!("Some of the program's code could not be followed, at {at}"),
        Why::UnknownMethod(method) => {
            format!("The operator calls {method}, whose request is not known, at {at}")
        }
        Why::UnknownLock => format!("The operator runs a leader election whose lock was not found, at {at}"),
        Why::ClusterTool(tool) => format!("The operator runs {tool}, whose commands are not read, at {at}"),
        Why::ChildProcess => {
            format!("The operator starts another program, which may use its account too, at {at}")
        }
        Why::OwnTransport => {
            format!("The operator sends its credentials without a client, as to kubelets, at {at}")
        }
    };
    let kind = if *why == Why::Limit { OmissionKind::LimitReached } else { OmissionKind::UnresolvedCall };
    Omission {
        status: if why.stops_pass() { OmissionStatus::Open } else { OmissionStatus::Excused },
        may_need: STANDARD_VERBS.map(String::from).into(),
        ..Omission::new(kind, format!("{what}. Give what that needs with --need."))
            .at(Some(origin(places[0])))
    }
}
