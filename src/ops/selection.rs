//! Which of a project's environments a command is about.

use crate::base::diagnostic::Result;
use crate::project::Resolved;
use crate::project::lock::{Environment, Slot};
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::resolve::Request;

// A doc comment here would become the summary of every command that has these options.
#[derive(Debug, Clone, Default, clap::Args, serde::Serialize)]
pub struct Selection {
    /// One of the manifest's targets [default: its first]
    #[arg(short, long)]
    pub target: Option<String>,
    /// One of the manifest's profiles
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Add a tool for this command only, as TOOL or TOOL@VERSION; needs no manifest
    #[arg(long, value_name = "TOOL")]
    pub with: Vec<String>,
    /// Whether stubs will do. Only the commands that take [`LinkOnly`](super::LinkOnly) set it.
    #[arg(skip)]
    #[serde(skip)]
    pub link_only: bool,
    /// The host that the tools run on, if it may be another than this machine. Only commands that run none set it.
    #[arg(skip)]
    #[serde(skip)]
    pub host: Option<String>,
}

impl Selection {
    /// The one that means just this environment.
    pub fn of(slot: &Slot) -> Self {
        Self { target: Some(slot.target.clone()), profile: Some(slot.profile.clone()), ..Self::default() }
    }

    pub fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or(DEFAULT_PROFILE)
    }

    pub fn pick<'r>(&self, resolved: &'r Resolved) -> Result<(Request<'r>, &'r Environment)> {
        let host = self.host.as_ref().map_or_else(crate::base::host_name, |host| host.to_lowercase());
        resolved.select_on(&host, self.profile(), self.target.as_deref())
    }
}
