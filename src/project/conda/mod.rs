//! `[conda]`: further packages from a conda channel, chosen by rattler's solver.
//!
//! [`solve`] is pure, and reads a channel through an [`Index`]. `ops::channels` fills one from the network and
//! the store's cache. Where the packages go, and what the tools provide in their place, is in `recipes/conda.toml`.

mod cross;
pub mod edit;
mod repodata;
mod solve;

use std::sync::Arc;

pub use cross::{Roles, solve_cross};
pub use repodata::Repodata;
pub use solve::{Problem, Provided, Solution, solve};

use crate::base::diagnostic::{Diagnostic, Result};

/// The name of the recipe, and of the package in a lock.
pub const TOOL: &str = "conda";

/// What a channel has.
pub trait Index {
    fn repodata(&self, channel: &str, subdir: &str) -> Result<Arc<Repodata>>;
}

/// For a manifest with no `[conda]`.
pub struct NoChannels;

impl Index for NoChannels {
    fn repodata(&self, channel: &str, _: &str) -> Result<Arc<Repodata>> {
        Err(Diagnostic::new(format!("[conda] needs the channel {channel}, which cannot be asked here")))
    }
}
