//! The error that reaches the user: what failed, where, why, and what to do about it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// A text file that messages can point into.
#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into() })
    }

    pub fn read(path: &Path) -> Result<Arc<Self>> {
        match fs_err::read_to_string(path) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                Err(Diagnostic::from(error).hint("save the file as UTF-8"))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub fn span(self: &Arc<Self>, range: Range<usize>) -> Span {
        Span { source: Arc::clone(self), range }
    }

    pub fn refuse_conflict_markers(self: &Arc<Self>, hint: &str) -> Result<()> {
        let Some((at, marker)) = self
            .text
            .match_indices("<<<<<<< ")
            .find(|(at, _)| (*at == 0 || self.text[..*at].ends_with('\n')) && self.text[*at..].contains("\n>>>>>>> "))
        else {
            return Ok(());
        };
        let error = Diagnostic::new(format!("{} holds an unresolved merge conflict", self.path.display()));
        Err(error.label(Some(&self.span(at..at + marker.trim_end().len())), "it starts here").hint(hint))
    }

    /// Reads the text as TOML, pointing at the line on failure.
    pub fn parse_toml<T: serde::de::DeserializeOwned>(self: &Arc<Self>) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.toml_error(&error))
    }

    pub fn toml_error(self: &Arc<Self>, error: &toml::de::Error) -> Diagnostic {
        let span = error.span().map(|range| self.span(range));
        let message = format!("cannot read {}: {}", self.path.display(), error.message());
        Diagnostic::new(message).label(span.as_ref(), "")
    }
}

/// A place in a [`Source`].
#[derive(Debug, Clone)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
}

/// Modules whose callers branch on a failure have an enum of their own, which ends up here.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    message: String,
    labels: Vec<(Span, String)>,
    notes: Vec<String>,
    hints: Vec<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), labels: Vec::new(), notes: Vec::new(), hints: Vec::new() }
    }

    /// An error and each of its causes, on one line.
    pub fn caused_by(error: &dyn std::error::Error) -> Self {
        let chain = std::iter::successors(Some(error), |error| error.source());
        Self::new(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    /// `name` is no known `kind`: offers the nearest of `known`, or all of them.
    pub fn unknown<'a>(kind: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let error = Self::new(format!("unknown {kind} `{name}`"));
        match nearest(name, &known) {
            Some(near) => error.hint(format!("did you mean `{near}`?")),
            None if known.is_empty() => error,
            None => error.hint(format!("choose from: {}", known.join(", "))),
        }
    }

    /// Underlines `span`. Values from the command line have none, and then `text` becomes a note.
    #[must_use]
    pub fn label(mut self, span: Option<&Span>, text: impl Into<String>) -> Self {
        let text = text.into();
        match span {
            Some(span) => self.labels.push((span.clone(), text)),
            None if text.is_empty() => {}
            None => self.notes.push(text),
        }
        self
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl std::fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }

    /// Adds the last lines of a log.
    #[must_use]
    pub fn with_end_of(self, log: &Path) -> Self {
        let bytes = std::fs::read(log).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<&str> = text.lines().collect();
        self.note(format!("its output ends:\n    {}", lines[lines.len().saturating_sub(30)..].join("\n    ")))
    }

    /// The whole report, with terminal colours.
    pub fn render(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        for labels in self.labels.chunk_by(|a, b| Arc::ptr_eq(&a.0.source, &b.0.source)) {
            let source = &labels[0].0.source;
            let marks = labels.iter().map(|(span, text)| {
                let label = Some(text).filter(|text| !text.is_empty());
                AnnotationKind::Primary.span(span.range.clone()).label(label)
            });
            let path = source.path.trim_prefix(&here).to_string_lossy();
            group = group.element(Snippet::source(&source.text).path(path).annotations(marks));
        }
        let mut lines = vec![Renderer::styled().render(&[group])];
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(self.hints.iter().map(|hint| format!("hint: {hint}")));
        lines.join("\n")
    }
}

impl From<std::io::Error> for Diagnostic {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let diagnostic = Self::caused_by(&error);
        match error.kind() {
            StorageFull | QuotaExceeded => diagnostic.hint(
                "free some space (`cutool store gc`) or set CUTOOL_HOME to a larger disk, then run the command again",
            ),
            PermissionDenied | ReadOnlyFilesystem => diagnostic.hint(
                "check the permissions of that path; if it is in the store, set CUTOOL_HOME to a folder that you can write",
            ),
            _ => diagnostic,
        }
    }
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = known.iter().map(|known| (strsim::damerau_levenshtein(&name, &known.to_lowercase()), *known));
    let (distance, best) = scored.min()?;
    (distance <= (name.len() / 3).max(1)).then_some(best)
}
