//! Everything that reaches the terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::base::diagnostic::{Diagnostic, Result};
pub use crate::base::progress::size;
use crate::base::progress::{Event, Progress};

/// Without `-v`, a smaller archive gets no line of its own in a log.
const NOTABLE: u64 = 10_000_000;

/// Writes data. A reader that has gone away, such as `head`, is no error.
pub fn print(text: impl Display) -> Result<()> {
    match write!(io::stdout().lock(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn println(text: impl Display) -> Result<()> {
    print(format_args!("{text}\n"))
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    println(serde_json::to_string_pretty(value).map_err(|error| Diagnostic::caused_by(&error))?)
}

/// Rows with their columns lined up.
pub fn table<const N: usize>(rows: &[[String; N]]) -> Result<()> {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect::<Vec<_>>().join("  ")
    };
    rows.iter().try_for_each(|row| println(line(row).trim_end()))
}

pub fn error(error: &Diagnostic) {
    message(error.render());
}

fn message(text: impl Display) {
    // If stderr is gone, there is no one left to tell.
    let _ = writeln!(anstream::stderr(), "{text}");
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

/// A bar on a terminal, and plain lines anywhere else.
pub struct Terminal {
    verbosity: Verbosity,
    fetch: Mutex<Fetch>,
}

#[derive(Default)]
struct Fetch {
    bar: Option<ProgressBar>,
    done: usize,
    total: usize,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        Self { verbosity, fetch: Mutex::default() }
    }
}

impl Progress for Terminal {
    fn report(&self, event: Event<'_>) {
        if self.verbosity == Verbosity::Quiet && !matches!(event, Event::Notice(_)) {
            return;
        }
        let mut fetch = self.fetch.lock().unwrap_or_else(PoisonError::into_inner);
        let say = |fetch: &Fetch, text: String| match &fetch.bar {
            Some(bar) => bar.suspend(|| message(text)),
            None => message(text),
        };
        match event {
            Event::Fetching(archives) => {
                let (total, bytes) =
                    (archives.len(), archives.iter().filter_map(|archive| archive.size).fold(0, u64::saturating_add));
                message(format_args!(
                    "fetching {total} archive{} ({})",
                    if total == 1 { "" } else { "s" },
                    size(bytes)
                ));
                let live = io::stderr().is_terminal() && crate::base::variable("CI").is_none();
                let style =
                    ProgressStyle::with_template("{bar:30} {decimal_bytes}/{decimal_total_bytes} {eta} {wide_msg}");
                let bar = style
                    .ok()
                    .filter(|_| live)
                    .map(|style| ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear));
                *fetch = Fetch { bar, done: 0, total };
            }
            Event::Read(archive, count) => fetch.bar.iter().for_each(|bar| {
                bar.set_message(archive.name().to_owned());
                bar.inc(count);
            }),
            Event::Fetched(archive) => {
                fetch.done += 1;
                if self.verbosity == Verbosity::Verbose
                    || fetch.bar.is_none() && archive.size.is_none_or(|size| size > NOTABLE)
                {
                    say(&fetch, format!("  [{}/{}] {}", fetch.done, fetch.total, archive.file));
                }
                if fetch.done == fetch.total {
                    fetch.bar = None;
                }
            }
            Event::Status(text) => say(&fetch, text.to_owned()),
            Event::Notice(text) => say(&fetch, format!("note: {text}")),
            Event::Warning(text) => say(&fetch, format!("warning: {text}")),
        }
    }
}
