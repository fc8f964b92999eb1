//! What a format needs to know besides the report.

use super::terminal::Terminal;
use super::wording;
use crate::model::text::printable;
use crate::model::{Assessment, Report};

pub const TOOL: &str = env!("CARGO_PKG_NAME");
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Default)]
pub struct Options {
    pub terminal: Terminal,
    /// The arguments that make `fix` repeat this run, for the last line. `None` if they cannot be pasted.
    pub fix_arguments: Option<String>,
    /// One summary row per workload, in place of each matrix.
    pub is_scan: bool,
}

impl Options {
    pub(super) fn headline(&self, report: &Report) -> String {
        if self.is_scan && !report.assessments.is_empty() {
            wording::scan_headline(report)
        } else {
            wording::headline(report)
        }
    }

    /// The command that prints an assessment's fix, if there is one.
    pub(super) fn next(&self, assessment: &Assessment) -> Option<String> {
        let workload = match &assessment.profile.workload {
            _ if !wording::is_fixable(assessment) => return None,
            _ if !self.is_scan => String::new(),
            id => {
                let paths =
                    assessment.profile.own_probes.iter().filter_map(|path| shlex::try_quote(path).ok());
                let probes: String = paths.map(|path| format!("-p {path} ")).collect();
                id.as_ref().map(|id| format!("{} -n {} {probes}", id.reference(), id.namespace))?
            }
        };
        let arguments = self.fix_arguments.as_ref()?;
        Some(printable(format!("kubectl rbac-probe fix {workload}{arguments}").trim_end()).into())
    }
}
