//! One self-contained page. The verdict and the causes are plain HTML; a script draws the matrix from data.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::matrix::{Mark, Matrix, Row};
use super::options::{Options, TOOL, VERSION};
use super::problems::Problem;
use super::remarks::{self, Remark, Weight};
use super::scan;
use super::wording;
use crate::model::text::{printable, sentence};
use crate::model::{Assessment, Check, Level, Outcome, Report, Scope};

/// Every cell still has its own cause.
const MOST_REMARKS: usize = 50;
/// A matrix is drawn only once its section is open.
const MOST_OPEN: usize = 5;

#[derive(Template)]
#[template(path = "page.html", config = "src/render/html/askama.toml")]
struct Page<'a> {
    tool: String,
    outcome: Outcome,
    headline: String,
    of_run: Vec<Card>,
    /// A table of the sections comes first.
    has_table: bool,
    sections: Vec<Section>,
    notes: Vec<String>,
    policy: String,
    style: &'a str,
    script: &'a str,
    data: String,
}

struct Section {
    namespace: String,
    workload: String,
    detail: String,
    who: String,
    outcome: Outcome,
    verdict: &'static str,
    tally: String,
    is_open: bool,
    cards: Vec<Card>,
    left_out: usize,
    /// Those that say nothing of the verdict.
    minor: Vec<Card>,
    next: Option<String>,
    notes: Vec<String>,
}

struct Card {
    tone: &'static str,
    heading: String,
    code: String,
    lines: Vec<(&'static str, String)>,
}

/// What page.js reads. Most of a large run repeats, so each text and each cell is stored once.
#[derive(Serialize)]
struct Data {
    grids: Vec<Grid>,
    cells: Vec<Cell>,
    texts: Vec<String>,
}

#[derive(Serialize)]
struct Grid {
    /// Empty for cluster scope.
    scopes: Vec<String>,
    /// The positions of the scopes with equal results.
    columns: Vec<Vec<usize>>,
    rows: Vec<GridRow>,
}

#[derive(Serialize)]
struct GridRow {
    resource: String,
    verbs: String,
    /// By scope, a position in `Data::cells`. A scope without a check is left out.
    cells: BTreeMap<usize, usize>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
struct Cell {
    label: &'static str,
    tone: &'static str,
    /// For each group of verbs, labels and sentences as positions in `Data::texts`.
    answers: Vec<Vec<[usize; 2]>>,
}

#[derive(Default)]
struct Store {
    cells: IndexSet<Cell>,
    texts: IndexSet<String>,
}

pub fn write(out: &mut dyn Write, report: &Report, options: &Options) -> io::Result<()> {
    let remarks = remarks::of(report);
    let mut store = Store::default();
    // page.js takes the first cell for each that a row leaves out.
    store.cell(&[]);
    let grids = remarks.sections.iter().map(|section| store.grid(section.assessment)).collect();
    let data = Data { grids, cells: Vec::from_iter(store.cells), texts: Vec::from_iter(store.texts) };
    let sections = remarks.sections.iter().enumerate().map(|(at, section)| {
        let assessment = section.assessment;
        let (minor, pressing): (Vec<_>, Vec<_>) = section.remarks.iter().partition(|it| it.is_minor());
        Section {
            namespace: shown(&assessment.profile.own),
            workload: shown(wording::workload(&assessment.profile)),
            detail: shown(scan::detail(assessment)),
            who: shown(wording::who(&assessment.profile)),
            outcome: section.outcome,
            verdict: wording::verdict(section.outcome),
            tally: wording::tally(assessment),
            is_open: !options.is_scan && at < MOST_OPEN || remarks.sections.len() == 1,
            left_out: pressing.len().saturating_sub(MOST_REMARKS),
            cards: pressing.into_iter().take(MOST_REMARKS).map(Card::of).collect(),
            minor: minor.into_iter().take(MOST_REMARKS).map(Card::of).collect(),
            next: options.next(section.assessment),
            notes: wording::notes(assessment).into_iter().map(shown).collect(),
        }
    });
    // A browser hashes these after it has dropped the carriage returns of a Windows checkout.
    let [style, script] =
        [include_str!("html/page.css"), include_str!("html/page.js")].map(|text| text.replace('\r', ""));
    let hash = |text: &str| BASE64_STANDARD.encode(Sha256::digest(text));
    let page = Page {
        tool: shown(format!("{TOOL} {VERSION}. {}", wording::circumstances(report))),
        outcome: remarks.outcome,
        headline: options.headline(report),
        of_run: remarks.of_run.iter().map(Card::of).collect(),
        has_table: options.is_scan || remarks.sections.len() > 1,
        sections: sections.collect(),
        notes: wording::run_notes(report).into_iter().map(shown).collect(),
        policy: format!(
            "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'",
            hash(&style),
            hash(&script)
        ),
        style: &style,
        script: &script,
        // Without a `<`, nothing in it can end its element.
        data: serde_json::to_string(&data)?.replace('<', "\\u003c"),
    };
    writeln!(out, "{}", page.render().map_err(io::Error::other)?)
}

fn shown(text: impl AsRef<str>) -> String {
    printable(text.as_ref()).into()
}

impl Card {
    fn of(remark: &Remark) -> Self {
        Self {
            tone: match remark.weight {
                Weight::Failing => "gap",
                Weight::Open => "open",
                Weight::Harmless => "minor",
            },
            heading: remark.heading(),
            code: remark.code(),
            lines: remark.explanation().into_iter().map(|(label, text)| (label, shown(text))).collect(),
        }
    }
}

impl Store {
    fn grid(&mut self, assessment: &Assessment) -> Grid {
        let matrix = Matrix::of(assessment, usize::MAX);
        let scopes = matrix.columns.iter().flat_map(|column| column.scopes.iter().copied()).collect_vec();
        let position: HashMap<&Scope, usize> = scopes.iter().copied().zip(0..).collect();
        let columns = matrix.columns.iter().map(|column| column.scopes.iter().map(|s| position[s]).collect());
        let row = |row: &Row| {
            let mut by_scope = BTreeMap::<usize, Vec<&Check>>::new();
            for check in row.all_checks() {
                by_scope.entry(position[&check.scope]).or_default().push(check);
            }
            GridRow {
                resource: shown(row.targets.iter().join(", ")),
                verbs: shown(row.verbs.join(" ")),
                cells: by_scope.iter().map(|(scope, checks)| (*scope, self.cell(checks))).collect(),
            }
        };
        Grid {
            scopes: scopes.iter().map(|scope| shown(scope.namespace().unwrap_or_default())).collect(),
            columns: columns.collect(),
            rows: matrix.rows.iter().map(row).collect(),
        }
    }

    fn cell(&mut self, checks: &[&Check]) -> usize {
        let mut verbs: IndexMap<_, Vec<&str>> = IndexMap::new();
        for check in checks {
            verbs.entry(answer(check)).or_default().push(&check.access.verb);
        }
        let answers = verbs.into_iter().map(|(lines, verbs)| {
            let lines = std::iter::once(("Verbs", verbs.join(" "))).chain(lines);
            lines.map(|(label, text)| [self.text(label), self.text(&text)]).collect()
        });
        let answers = answers.collect();
        let mark = Mark::worst_of(checks);
        self.cells.insert_full(Cell { label: mark.label(true), tone: tone(mark), answers }).0
    }

    fn text(&mut self, text: &str) -> usize {
        let text = printable(text);
        self.texts.get_index_of(&*text).unwrap_or_else(|| self.texts.insert_full(text.into()).0)
    }
}

fn answer(check: &Check) -> Vec<(&'static str, String)> {
    let mark = Mark::of(check);
    let level = match check.level {
        Level::Context => "not needed here".into(),
        level if check.baselined => format!("{level}, in the baseline"),
        level => level.to_string(),
    };
    let mut lines = vec![("Result", format!("{} ({level}); evidence: {}", check.verdict, check.evidence))];
    let needs = if check.level == Level::Context { &[] } else { &check.needs[..] };
    lines.extend(needs.iter().unique_by(|provenance| (&provenance.by, &provenance.reason)).take(3).map(
        |provenance| match &provenance.reason {
            Some(reason) => ("Needed by", format!("{}: {reason}", provenance.by.as_str())),
            None => ("Needed by", provenance.by.as_str().into()),
        },
    ));
    lines.extend(needs.iter().find_map(|need| need.call_path.as_ref()).map(|path| ("Path", sentence(path))));
    let reason = check.verdict.reason();
    if check.verdict.is_allowed() && !reason.is_empty() {
        lines.push(("Granted by", wording::granted_by(reason)));
    } else if !reason.is_empty() && (mark.is_context() || check.verdict.is_forbidden()) {
        lines.push(("Reason", reason.to_string()));
    }
    if mark > Mark::Allowed {
        let problem = Problem { mark, checks: vec![check], cause: check.cause.as_deref() };
        lines.push(("Cause", problem.code()));
        lines.extend(problem.explanation());
    }
    lines
}

/// A class of page.css.
fn tone(mark: Mark) -> &'static str {
    match mark {
        Mark::Blank => "blank",
        Mark::ContextUnknown | Mark::ContextAllowed | Mark::ContextRefused => "context",
        Mark::Allowed => "allowed",
        Mark::Optional | Mark::Inferred | Mark::Baselined | Mark::Accepted => "minor",
        Mark::Undecided | Mark::Unknown => "open",
        Mark::NotServed | Mark::Forbidden => "gap",
    }
}
