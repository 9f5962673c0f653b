//! The `--link-only` option, and what a user is told about it.

use super::{Context, Selection};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::Event;
use crate::run::enter::Ready;
use crate::run::host::variables::LINK_ONLY;

// A doc comment here would become the summary of every command that has this option.
#[derive(Debug, Clone, Copy, Default, clap::Args)]
pub struct LinkOnly {
    /// Take headers and link stubs in place of the GPU libraries; also CUTOOL_LINK_ONLY=1
    #[arg(long)]
    link_only: bool,
}

impl LinkOnly {
    /// The variable is not left to the parser, which the short cut into a shell does without.
    pub fn is_on(self) -> Result<bool> {
        match crate::base::variable(LINK_ONLY).map(|value| value.trim().to_lowercase()).as_deref() {
            Some("1" | "true" | "yes" | "on") => Ok(true),
            None | Some("0" | "false" | "no" | "off") => Ok(self.link_only),
            Some(other) => Err(Diagnostic::new(format!("{LINK_ONLY} is `{other}`")).hint("set it to 1 or 0")),
        }
    }

    pub fn apply(self, selection: &Selection) -> Result<Selection> {
        Ok(Selection { link_only: self.is_on()?, ..selection.clone() })
    }
}

/// Says why programs will not start in `ready`, if it has stubs. The loader can only say that a library is missing.
pub(super) fn explain(context: &Context, ready: &Ready) -> Result<()> {
    if ready.entry.link_only && context.store()?.is_link_only(&ready.entry.env) {
        context.progress.report(Event::Notice(
            "this environment is link-only: it has stubs in place of the GPU libraries, so programs that need those \
             cannot start.\n      To run them, `cutool fetch` without --link-only and CUTOOL_LINK_ONLY. Nothing has to \
             be built again.",
        ));
    }
    Ok(())
}
