//! An assessment's checks as rows and columns, with what is equal folded together.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::model::{Access, Assessment, Check, Level, Scope, Target, Verdict};

/// How a cell is drawn, from the least to the most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mark {
    Blank,
    ContextUnknown,
    ContextAllowed,
    ContextRefused,
    Allowed,
    Optional,
    Inferred,
    Baselined,
    Accepted,
    Undecided,
    Unknown,
    NotServed,
    Forbidden,
}

pub struct Matrix<'a> {
    pub columns: Vec<Column<'a>>,
    /// The most pressing first.
    pub rows: Vec<Row<'a>>,
}

pub struct Column<'a> {
    pub scopes: Vec<&'a Scope>,
    /// Its namespaces differ, and each cell shows the worst of them.
    pub is_mixed: bool,
}

pub struct Row<'a> {
    pub targets: Vec<&'a Target>,
    pub verbs: Vec<&'a str>,
    /// Each with the position of its column. Blank cells are left out, as most of a wide matrix may be.
    marks: Vec<(usize, Mark)>,
    /// Those behind each mark.
    checks: Vec<Vec<&'a Check>>,
}

impl Mark {
    pub fn of(check: &Check) -> Self {
        match (check.level, &check.verdict) {
            (Level::Context, Verdict::Allowed(..)) => Self::ContextAllowed,
            (Level::Context, Verdict::Unknown(_)) => Self::ContextUnknown,
            (Level::Context, _) => Self::ContextRefused,
            (_, Verdict::Allowed(..)) => Self::Allowed,
            (_, Verdict::Unknown(_)) => Self::Unknown,
            _ if check.accepted.is_some() => Self::Accepted,
            _ if check.undecided().is_some() => Self::Undecided,
            _ if check.baselined => Self::Baselined,
            (Level::Optional, _) if check.is_inferred() => Self::Inferred,
            (Level::Optional, _) => Self::Optional,
            (_, Verdict::NotServed(_)) => Self::NotServed,
            _ => Self::Forbidden,
        }
    }

    pub fn worst_of(checks: &[&Check]) -> Self {
        checks.iter().map(|check| Self::of(check)).max().unwrap_or(Self::Blank)
    }

    /// What a check with this mark is called. The word in the matrix is part of it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Optional => "unmet optional need",
            Self::Inferred => "unmet inferred need",
            Self::Baselined => "known gap",
            Self::Accepted => "accepted gap",
            Self::Undecided => "undecided need",
            Self::Unknown => "unanswered check",
            Self::NotServed | Self::Forbidden => "gap",
            _ => "allowed check",
        }
    }

    pub fn is_context(self) -> bool {
        Self::Blank < self && self < Self::Allowed
    }

    pub fn label(self, has_unicode: bool) -> &'static str {
        let (unicode, ascii) = match self {
            Self::Blank => ("", ""),
            Self::ContextUnknown => ("(?)", "(?)"),
            Self::ContextAllowed => ("(✓)", "(ok)"),
            Self::ContextRefused => ("(✗)", "(no)"),
            Self::Allowed => ("✓", "ok"),
            Self::Optional => ("! optional", "! optional"),
            Self::Inferred => ("! inferred", "! inferred"),
            Self::Baselined => ("! known", "! known"),
            Self::Accepted => ("! accepted", "! accepted"),
            Self::Undecided => ("? undecided", "? undecided"),
            Self::Unknown => ("? unanswered", "? unanswered"),
            Self::NotServed => ("✗ not served", "NOT SERVED"),
            Self::Forbidden => ("✗ forbidden", "FORBIDDEN"),
        };
        if has_unicode { unicode } else { ascii }
    }
}

impl<'a> Matrix<'a> {
    /// Verbs with equal results share a row, but an informer's stay apart from a reconciler's.
    pub fn of(assessment: &'a Assessment, most_columns: usize) -> Self {
        let columns = columns(assessment, most_columns);
        let position: FxHashMap<&Scope, usize> = columns
            .iter()
            .zip(0..)
            .flat_map(|(column, at)| column.scopes.iter().map(move |s| (*s, at)))
            .collect();
        let rows = assessment.checks.chunk_by(|a, b| a.access == b.access).map(|same| {
            let Access { verb, target } = &*same[0].access;
            let mut cells = BTreeMap::<usize, Vec<&Check>>::new();
            for check in same {
                cells.entry(position[&check.scope]).or_default().push(check);
            }
            let marks = cells.iter().map(|(at, checks)| (*at, Mark::worst_of(checks))).collect();
            Row { targets: vec![target], verbs: vec![verb], marks, checks: cells.into_values().collect() }
        });
        let is_watch = |row: &Row| ["list", "watch"].contains(&row.verbs[0]);
        let mut matrix = Self { rows: rows.collect(), columns };
        matrix.merge(|row| (row.targets.clone(), is_watch(row)));
        matrix
            .rows
            .sort_by_cached_key(|row| (Reverse(row.worst()), row.all_checks().map(Check::entry).min()));
        matrix
    }

    /// Cluster scope and the own namespace stay, so that every matrix shows both.
    pub fn drop_blank_columns(&mut self) {
        let used = self.rows.iter().flat_map(|row| &row.marks).map(|(at, _)| *at).chain([0, 1]);
        let used = used.sorted().dedup().collect_vec();
        for (at, _) in self.rows.iter_mut().flat_map(|row| &mut row.marks) {
            *at = used.partition_point(|other| other < at);
        }
        let mut positions = 0..;
        self.columns.retain(|_| positions.next().is_some_and(|at| used.contains(&at)));
    }

    /// Joins the rows with equal results and an equal key.
    pub fn merge<K: std::hash::Hash + Eq>(&mut self, key: impl Fn(&Row<'a>) -> K) {
        let mut merged: IndexMap<_, Row> = IndexMap::new();
        for row in std::mem::take(&mut self.rows) {
            match merged.entry((key(&row), row.marks.clone())) {
                indexmap::map::Entry::Vacant(entry) => _ = entry.insert(row),
                indexmap::map::Entry::Occupied(entry) => entry.into_mut().absorb(row),
            }
        }
        self.rows = merged.into_values().collect();
        for row in &mut self.rows {
            row.targets = row.targets.iter().copied().unique().collect();
            row.verbs.sort_by_key(|verb| Access::verb_order(verb));
            row.verbs.dedup();
        }
    }
}

/// Cluster scope and the own namespace always have a column each.
fn columns(assessment: &Assessment, most: usize) -> Vec<Column<'_>> {
    let mut results: IndexMap<&Scope, Vec<(u32, Mark)>, FxBuildHasher> =
        assessment.scopes.iter().map(|scope| (scope, Vec::new())).collect();
    for (same, row) in assessment.checks.chunk_by(|a, b| a.access == b.access).zip(0..) {
        for check in same.iter() {
            results.entry(&check.scope).or_default().push((row, Mark::of(check)));
        }
    }
    let mut alike: IndexMap<_, Vec<&Scope>, FxBuildHasher> = IndexMap::default();
    for ((scope, marks), at) in results.iter().zip(0..) {
        alike.entry((usize::min(at, 2), marks)).or_default().push(scope);
    }
    let worst = |marks: &[(u32, Mark)]| Reverse(marks.iter().map(|(_, mark)| *mark).max());
    let alike = alike.into_iter().sorted_by_cached_key(|((place, marks), _)| (*place, worst(marks)));
    let mut columns = alike.map(|(_, scopes)| Column { scopes, is_mixed: false }).collect_vec();
    if columns.len() > most {
        let scopes = columns.drain(most.max(3) - 1..).flat_map(|column| column.scopes).collect();
        columns.push(Column { scopes, is_mixed: true });
    }
    columns
}

impl Column<'_> {
    pub fn title(&self) -> String {
        match (self.scopes[0].namespace(), self.scopes.len()) {
            (None, _) => "CLUSTER-WIDE".into(),
            (Some(namespace), 1) => namespace.into(),
            (_, count) if self.is_mixed => format!("{count} others"),
            (Some(namespace), count) => format!("{namespace} +{}", count - 1),
        }
    }
}

impl<'a> Row<'a> {
    pub fn worst(&self) -> Mark {
        self.marks.iter().map(|(_, mark)| *mark).max().unwrap_or(Mark::Blank)
    }

    /// One for each of the matrix's columns.
    pub fn marks(&self, columns: &[Column]) -> Vec<Mark> {
        let mut marks = vec![Mark::Blank; columns.len()];
        for (at, mark) in &self.marks {
            marks[*at] = *mark;
        }
        marks
    }

    pub fn has_context(&self) -> bool {
        self.marks.iter().any(|(_, mark)| mark.is_context())
    }

    pub fn all_checks(&self) -> impl Iterator<Item = &'a Check> {
        self.checks.iter().flatten().copied()
    }

    pub fn needed_by(&self) -> Vec<&'a str> {
        let is_needed = self.worst() >= Mark::Allowed;
        let checks = self.all_checks().filter(|check| check.level != Level::Context || !is_needed);
        checks
            .flat_map(|check| check.needs.iter())
            .map(|provenance| provenance.by.as_str())
            .dedup()
            .unique()
            .collect()
    }

    fn absorb(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.verbs.extend(other.verbs);
        for (cell, more) in self.checks.iter_mut().zip(other.checks) {
            cell.extend(more);
        }
    }
}
