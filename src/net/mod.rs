//! From a location to bytes that match their hash.
//!
//! Connections write to spool files, while one thread per core reads behind them, hashes, and feeds a [`Job`].
//! Both take the archives in one order. Memory use does not depend on any archive's size.

mod claim;
mod clients;
mod connect;
mod credentials;
pub mod documents;
mod download;
mod fetch;
mod http;
mod input;
mod locate;
mod runtime;
mod spool;
mod wheel;
pub mod workers;
mod zip_ranges;

use std::io;
use std::sync::Arc;
use std::time::Duration;

pub use claim::LOCK_FILE;
pub use credentials::redact;
pub use fetch::run;
pub use input::Input;
pub use locate::{Place, in_channel, unpacked_in_conda_caches};
pub use runtime::runtime;
pub use zip_ranges::MemberFilter;

use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;
use crate::base::settings::Settings;

/// For a library that sends large bodies itself. No answer comes until a whole body is sent, so it waits long.
pub fn upload_client(settings: &Settings) -> Result<reqwest::Client> {
    let timeouts = connect::Timeouts { stall: Duration::from_secs(600), ..connect::Timeouts::new(settings) };
    connect::client(timeouts, &clients::Transport::default(), connect::Certificates::Checked)
}

/// Why one place did not yield an archive.
#[derive(Debug, Clone, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Refused(String),
    #[error("404 Not Found")]
    Absent,
    #[error("{why}")]
    Transient { why: String, wait: Option<Duration> },
    #[error("its SHA-256 is {actual}, and not the pinned {expected}{}", if *.web_page { "; it looks like a web page, perhaps a proxy's login" } else { "" })]
    WrongHash { expected: Sha256, actual: Sha256, web_page: bool },
    #[error("its length is not what was expected")]
    OtherLength,
    #[error("it is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("not asked, because of --offline")]
    Offline,
    /// The fault is this machine's, so no other place would do better.
    #[error(transparent)]
    Local(Arc<io::Error>),
    #[error("another archive failed")]
    Cancelled,
}

#[derive(Debug)]
pub enum Error {
    /// No place had the archive with this hash.
    Unavailable(Box<Sha256>, Diagnostic),
    Other(Diagnostic),
}

impl<E: Into<Diagnostic>> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl Error {
    pub fn into_diagnostic(self) -> Diagnostic {
        let (Self::Unavailable(_, diagnostic) | Self::Other(diagnostic)) = self;
        diagnostic
    }
}

/// Something to do with an archive's bytes.
pub trait Job: Sync {
    type Staged;

    fn artifact(&self) -> &Artifact;

    fn places(&self, settings: &Settings) -> Result<Vec<Place>> {
        locate::places(self.artifact(), settings)
    }

    /// Whether the caller has another way to the result, so that missing bytes get only a warning.
    fn is_optional(&self) -> bool {
        false
    }

    /// Whether another process has done the job since it was planned.
    fn is_done(&self) -> bool {
        false
    }

    /// Works on bytes that are not yet known to be right. Its error counts only if they are.
    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged>;

    /// For a zip, the members that [`Self::stage`] reads. The others may then be left on the server, and
    /// [`Self::is_pinned`] stands in for the archive's hash.
    fn members(&self) -> Option<MemberFilter> {
        None
    }

    /// Whether `staged` matches hashes of its own, and so is right whatever it was made from.
    fn is_pinned(&self, _staged: &Self::Staged) -> bool {
        false
    }

    /// Called once the hash has matched.
    fn publish(&self, staged: Self::Staged) -> Result<()>;
}
