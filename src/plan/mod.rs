//! Needs, namespaces and discovery turned into checks: the attributes of each real request.

mod checks;
mod node;
mod planner;
mod requests;
#[cfg(test)]
mod tests;
mod writes;

pub use checks::{Plan, Write, Written};
use node::Node;
pub use planner::{Layout, Tally};
use planner::{MAX_CHECKS, Planner, TooLarge};

use crate::model::text::list;
use crate::model::{Need, Requirement, Watching};

/// From here, a plan is sized before it is made.
const MANY_COLUMNS: usize = 100;

pub fn plan(needs: &[Need], layout: Layout) -> Result<Plan, TooLarge> {
    let mut planner = Planner::new(layout);
    let columns = planner.scopes.len();
    if columns > MANY_COLUMNS && namespaced_rows(needs, layout)? * columns > MAX_CHECKS {
        return Err(TooLarge::Checks);
    }
    for need in needs {
        let node = planner.need(need)?;
        planner.plan.rely_on(node);
    }
    planner.plan.attach_further_needs();
    planner.plan.first_context = planner.plan.checks.len();
    planner.add_context(columns)?;
    let Planner { mut plan, scopes, assumed, .. } = planner;
    if !assumed.is_empty() {
        let resources = list(assumed, 6);
        plan.notes.push(format!(
            "Assumed to be served and namespaced, as the input has no CRD for them: {resources}."
        ));
    }
    plan.scopes = scopes.into_iter().collect();
    Ok(plan)
}

/// How many accesses get a cell in every column.
fn namespaced_rows(needs: &[Need], layout: Layout) -> Result<usize, TooLarge> {
    let mut planner = Planner::new(Layout { watching: &Watching::All, shown: &[], ..layout });
    for need in needs {
        planner.need(need)?;
    }
    Ok(planner.accesses.values().filter(|traits| traits.is_namespaced).count())
}

impl Planner<'_> {
    fn need(&mut self, need: &Need) -> Result<Node, TooLarge> {
        let Need { requirement, scope: need_scope, provenance } = need;
        match requirement {
            Requirement::Resource { resource, verbs, names } => {
                self.resource(resource, verbs, names, need_scope, provenance)
            }
            Requirement::Url { path, verbs } => self.url(path, verbs, provenance),
            Requirement::Events { group, about } => {
                self.events(group, about.as_ref(), need_scope, provenance)
            }
            Requirement::Owner { owner, adopts } => self.owner(owner, adopts, need_scope, provenance),
            Requirement::Hold { rules, unless } => self.hold(rules, unless.as_ref(), need_scope, provenance),
            Requirement::OmittedUnless { access, omission } => {
                self.omitted_unless(access, omission, need_scope, provenance)
            }
            Requirement::Role(role) => self.role(role, need_scope, provenance),
            Requirement::Binding(binding) => self.binding(binding, need_scope, provenance),
            Requirement::AnyOf(sets) => {
                let mut all_of =
                    |set: &Vec<Need>| set.iter().map(|need| self.need(need)).collect::<Result<_, _>>();
                Ok(Node::Any(sets.iter().map(|set| all_of(set).map(Node::All)).collect::<Result<_, _>>()?))
            }
        }
    }
}
