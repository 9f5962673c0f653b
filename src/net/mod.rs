//! From a location to bytes that match their hash.
//!
//! Connections write to spool files, while one thread per core reads behind them, hashes, and feeds a [`Job`].
//! Both take the largest archive first. Memory use does not depend on any archive's size.

pub mod documents;
mod download;
pub(crate) mod http;
mod input;
mod locate;
mod spool;
mod wheel;

use std::cmp::Reverse;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use download::{Address, Pool};
pub use http::choose_tls;
use input::Bytes;
pub use input::Input;
pub use locate::{Place, channel_url};
use spool::Spool;

use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;

/// Each worker holds a decompressor's window, and together they must stay small.
const MAX_WORKERS: usize = 8;

/// Why one place did not yield an archive.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0}")]
    Refused(String),
    #[error("404 Not Found")]
    Absent,
    #[error("{why}")]
    Passing { why: String, wait: Option<Duration> },
    #[error("its SHA-256 is {actual}, and not the pinned {expected}{}", if *.web_page { "; it looks like a web page, perhaps a proxy's login" } else { "" })]
    WrongHash { expected: Sha256, actual: Sha256, web_page: bool },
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

    /// Works on bytes that are not yet known to be right. Its error counts only if they are.
    fn stage(&self, input: &mut Input<'_>) -> Result<Self::Staged>;

    /// Called once the hash has matched.
    fn publish(&self, staged: Self::Staged) -> Result<()>;
}

/// Runs every job, or stops at the first that fails. `scratch` is an empty folder for downloads.
pub fn run<J: Job>(jobs: &[J], settings: &Settings, scratch: &Path, progress: &dyn Progress) -> Result<(), Error> {
    let mut jobs: Vec<&J> = jobs.iter().collect();
    jobs.sort_by_key(|job| Reverse(job.artifact().size));
    let places: Vec<Vec<Place>> = jobs.iter().map(|job| job.places(settings)).collect::<Result<_>>()?;
    let remote = |place: &Place| matches!(place, Place::Url(_) | Place::Index(_));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let workers = cores.min(MAX_WORKERS).min(jobs.len());
    let bytes = jobs.iter().filter_map(|job| job.artifact().size).fold(0, u64::saturating_add);
    let fair_share = bytes / cores as u64;
    let pool = (!settings.offline && places.iter().flatten().any(remote))
        .then(|| Pool::new(settings, cores.min(MAX_WORKERS)))
        .transpose()?;
    let run = Run { pool, fair_share, settings, scratch, progress, spools: Mutex::default(), error: OnceLock::new() };
    progress.report(Event::Fetching(&jobs.iter().map(|job| job.artifact()).collect::<Vec<_>>()));

    let tasks = jobs.into_iter().zip(places).enumerate().map(|(rank, (job, places))| {
        let started = places.first().filter(|place| remote(place)).map(|place| run.open(job.artifact(), place, rank));
        (job, places, rank, started)
    });
    let tasks = Mutex::new(tasks.collect::<Vec<_>>().into_iter());
    let next = || tasks.lock().unwrap_or_else(PoisonError::into_inner).next().filter(|_| run.error.get().is_none());
    std::thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some((job, places, rank, started)) = next() {
                    run.job(job, &places, rank, started).unwrap_or_else(|error| run.stop(error));
                }
            });
        }
    });
    run.error.into_inner().map_or(Ok(()), Err)
}

struct Run<'a> {
    pool: Option<Pool>,
    /// One core's part of all the bytes. A larger archive would outlast the others, so it gets a second thread.
    fair_share: u64,
    settings: &'a Settings,
    scratch: &'a Path,
    progress: &'a dyn Progress,
    spools: Mutex<Vec<Arc<Spool>>>,
    error: OnceLock<Error>,
}

impl Run<'_> {
    fn stop(&self, error: Error) {
        // Later errors are only the echo of the first.
        let _ = self.error.set(error);
        self.spools
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(|spool| spool.fail(Failure::Cancelled));
    }

    fn open(&self, artifact: &Artifact, place: &Place, rank: usize) -> Result<Bytes, Failure> {
        let address = match place {
            Place::File(path) => return Bytes::open(path),
            _ if self.settings.offline => return Err(Failure::Offline),
            Place::Pip => {
                let path = wheel::pip_download(artifact, self.scratch)?;
                return Bytes::open(&path).inspect(|_| drop(std::fs::remove_file(&path)));
            }
            Place::Url(url) => Address::File(url.clone()),
            Place::Index(url) => Address::Page(url.clone()),
        };
        let spool = Arc::new(Spool::new(self.scratch));
        self.spools.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&spool));
        self.pool.as_ref().ok_or(Failure::Offline)?.start(artifact, address, rank, Arc::clone(&spool));
        Ok(Bytes::Download(spool))
    }

    fn job<J: Job>(
        &self,
        job: &J,
        places: &[Place],
        rank: usize,
        mut started: Option<Result<Bytes, Failure>>,
    ) -> Result<(), Error> {
        let artifact = job.artifact();
        let advance = |count| {
            self.progress.report(Event::Read(artifact, count));
            self.error.get().map_or(Ok(()), |_| Err(io::Error::other(Failure::Cancelled)))
        };
        let mut error = Diagnostic::new(format!("cannot fetch {}", artifact.file));
        for (index, place) in places.iter().enumerate() {
            let attempt = started.take().unwrap_or_else(|| self.open(artifact, place, rank)).and_then(|bytes| {
                let mut input = Input::new(bytes, &advance);
                input.spare_core = artifact.size.is_some_and(|size| size > self.fair_share);
                let staged = job.stage(&mut input);
                input.verify(artifact.sha256).map(|()| staged)
            });
            match attempt {
                Ok(staged) => {
                    let published = staged.and_then(|staged| job.publish(staged));
                    published.map_err(|error| error.context(format_args!("cannot use {}", artifact.file)))?;
                    self.progress.report(Event::Fetched(artifact));
                    return Ok(());
                }
                Err(Failure::Cancelled) => break,
                Err(Failure::Local(cause)) => {
                    let doing = format!("cannot save {} in {}", artifact.file, self.scratch.display());
                    return Err(Diagnostic::from(io::Error::new(cause.kind(), cause)).context(doing).into());
                }
                Err(failure) => {
                    if index + 1 < places.len() || job.is_optional() {
                        self.progress.report(Event::Warning(&format!("{place}: {failure}; trying the next location")));
                    }
                    error = error.note(format!("{place}: {failure}"));
                }
            }
        }
        if job.is_optional() {
            self.progress.report(Event::Fetched(artifact));
            return Ok(());
        }
        if places.is_empty() {
            error = error.note("none of its locations has an address here; set debian-mirror in cutool's settings");
        }
        let hint = match self.settings.mirror {
            Some(_) => "add it to the mirror with `cutool mirror DIR` where there is a network, or unset CUTOOL_MIRROR",
            None => {
                "without a network, set CUTOOL_MIRROR to a folder from `cutool mirror`, or use `cutool bundle import`"
            }
        };
        Err(Error::Unavailable(artifact.sha256.into(), error.hint(hint)))
    }
}
