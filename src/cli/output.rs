//! The result goes to stdout, and all else to stderr.

use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::Context;

use crate::model::text::printable;
use crate::remedy::{Advice, Form, Proposal};
use crate::render::Terminal;
use crate::render::grants::{self, Naming};
use crate::render::terminal::{BAD, DOUBTFUL};

/// Bad arguments or an unreadable input.
pub const USAGE_ERROR: u8 = 2;

/// A reader that has seen enough, as `head` has, is no error, and must not change the exit status.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    // Renderers decide on colour themselves. This only makes a Windows console understand it.
    let mut out = BufWriter::with_capacity(1 << 16, AutoStream::always(io::stdout().lock()));
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

/// The RBAC goes to stdout, so that it can be applied, and the advice to stderr.
pub fn propose(proposal: &Proposal, form: Form, naming: Naming) -> anyhow::Result<()> {
    print(|out| grants::write(out, form, naming, proposal))?;
    for advice in &proposal.advice {
        match advice {
            Advice::Warning(text) => warn(text),
            Advice::Note(text) => say(text),
        }
    }
    Ok(())
}

pub fn terminal() -> Terminal {
    let env = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(env).unwrap_or_default().to_lowercase();
    Terminal {
        width: env("COLUMNS")
            .and_then(|columns| columns.parse().ok())
            .or_else(measured)
            .filter(|width| *width > 0),
        has_unicode: locale.contains("utf-8")
            || locale.contains("utf8")
            || cfg!(windows) && io::stdout().is_terminal(),
        has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
    }
}

pub fn say(text: &str) {
    say_with("", text);
}

pub fn warn(text: &str) {
    say_with(&format!("{DOUBTFUL}warning:{DOUBTFUL:#} "), text);
}

pub fn say_error(text: &str) {
    say_with(&format!("{BAD}error:{BAD:#} "), text);
}

fn say_with(label: &str, text: &str) {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    // There is nowhere left to report a closed stderr.
    _ = writeln!(anstream::stderr(), "{label}{}", lines.join("\n"));
}
