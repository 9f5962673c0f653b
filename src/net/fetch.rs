//! Runs jobs: claims each archive, tries its places in turn, and publishes what has the right hash.

use std::cmp::Reverse;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::claim::{Claim, Claims};
use super::download::{Address, Pool};
use super::input::Bytes;
use super::spool::Spool;
use super::{Error, Failure, Input, Job, MemberFilter, Place, wheel, workers};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::progress::{Event, Progress};
use crate::base::settings::Settings;

/// Each worker holds a decompressor's window, and together they must stay small.
const MAX_WORKERS: usize = 8;
/// Archives up to this size tend to hold many small files, and take longer to unpack than to download.
const SMALL: u64 = 2 << 20;

/// The largest goes first, so that it does not outlast the others. The small ones follow: at the end, they would be
/// unpacked while the line is idle. The rest go from large to small.
fn schedule<T>(jobs: &mut [T], size: impl Fn(&T) -> Option<u64>) {
    jobs.sort_by_key(|job| Reverse(size(job)));
    if let [_, rest @ ..] = jobs {
        rest.sort_by_key(|job| size(job).is_none_or(|size| size > SMALL));
    }
}

/// Runs every job, or stops at the first that fails.
///
/// `scratch` is an empty folder of this run's own. Its parent is shared with other runs, and keeps unfinished downloads.
pub fn run<J: Job>(jobs: &[J], settings: &Settings, scratch: &Path, progress: &dyn Progress) -> Result<(), Error> {
    let mut jobs: Vec<&J> = jobs.iter().collect();
    schedule(&mut jobs, |job| job.artifact().size);
    let places: Vec<Vec<Place>> = jobs.iter().map(|job| job.places(settings)).collect::<Result<_>>()?;
    let bytes = jobs.iter().filter_map(|job| job.artifact().size).fold(0, u64::saturating_add);
    let needs_network = !settings.offline && places.iter().flatten().any(Place::is_remote);
    let claims = Claims::open(scratch.parent().unwrap_or(scratch));
    let run = Run {
        pool: needs_network.then(|| Pool::new(settings)).transpose()?,
        fair_share: bytes / workers::cores() as u64,
        claims: &claims,
        settings,
        scratch,
        progress,
        spools: Mutex::default(),
        waiting: std::sync::Once::new(),
        error: OnceLock::new(),
    };
    progress.report(Event::Fetching(&jobs.iter().map(|job| job.artifact()).collect::<Vec<_>>()));

    let mut tasks = Vec::new();
    for (rank, (job, places)) in jobs.into_iter().zip(places).enumerate() {
        let turn = match claims.try_claim(job.artifact().sha256) {
            None => Turn::Waiting,
            Some(claim) if job.is_done() => Turn::Done(claim),
            Some(claim) => {
                let first = places.first().filter(|place| place.is_remote());
                let started = first.map(|place| run.open(job.artifact(), job.members(), place, rank, &claim));
                Turn::Claimed(claim, started)
            }
        };
        tasks.push((Task { job, places, rank }, turn));
    }
    // A process waits only once all that it has claimed is under way, so two cannot wait for each other.
    tasks.sort_by_key(|(_, turn)| matches!(turn, Turn::Waiting));
    workers::for_each(tasks, MAX_WORKERS, |(task, turn)| {
        if run.error.get().is_none() {
            run.task(&task, turn).unwrap_or_else(|error| run.stop(error));
        }
    });
    run.error.into_inner().map_or(Ok(()), Err)
}

struct Task<'a, J> {
    job: &'a J,
    places: Vec<Place>,
    /// Lower ranks get connections first.
    rank: usize,
}

type Opened = Result<Bytes, Failure>;

enum Turn<'a> {
    /// With the bytes of the first place, if they are on their way.
    Claimed(Claim<'a>, Option<Opened>),
    Done(Claim<'a>),
    /// Another process has claimed the archive.
    Waiting,
}

struct Run<'a> {
    pool: Option<Pool>,
    /// One core's part of all the bytes. A larger archive would outlast the others, so it gets a second thread.
    fair_share: u64,
    claims: &'a Claims,
    settings: &'a Settings,
    scratch: &'a Path,
    progress: &'a dyn Progress,
    spools: Mutex<Vec<Arc<Spool>>>,
    waiting: std::sync::Once,
    error: OnceLock<Error>,
}

impl Run<'_> {
    fn stop(&self, error: Error) {
        // Later errors only follow from the first.
        let _ = self.error.set(error);
        self.spools
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .for_each(|spool| spool.fail(Failure::Cancelled));
    }

    fn open(
        &self,
        artifact: &Artifact,
        members: Option<MemberFilter>,
        place: &Place,
        rank: usize,
        claim: &Claim<'_>,
    ) -> Opened {
        let address = match place {
            Place::File(path) => return Bytes::open(path),
            _ if self.settings.offline => return Err(Failure::Offline),
            Place::Pip => {
                let path = wheel::pip_download(artifact, self.scratch)?;
                return Bytes::open(&path).inspect(|_| drop(std::fs::remove_file(&path)));
            }
            Place::Url(url, by) => (Address::File(url.clone()), *by),
            Place::Index(url, by) => (Address::Page(url.clone()), *by),
        };
        let spool = Arc::new(Spool::open(self.scratch, claim.partial_file(), artifact.size));
        self.spools.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&spool));
        self.pool.as_ref().ok_or(Failure::Offline)?.start(artifact, address, members, rank, Arc::clone(&spool));
        Ok(Bytes::Download(spool))
    }

    fn task<J: Job>(&self, task: &Task<'_, J>, turn: Turn<'_>) -> Result<(), Error> {
        let artifact = task.job.artifact();
        let claim = match turn {
            Turn::Claimed(claim, started) => self.fetch(task, &claim, started).map(|()| claim)?,
            Turn::Done(claim) => {
                self.progress.report(Event::Read(artifact, artifact.size.unwrap_or(0)));
                claim
            }
            Turn::Waiting => {
                let status = Event::Status("waiting for another command that is fetching some of the same archives");
                self.waiting.call_once(|| self.progress.report(status));
                let claim = self.claims.wait_for(artifact.sha256);
                return self
                    .task(task, if task.job.is_done() { Turn::Done(claim) } else { Turn::Claimed(claim, None) });
            }
        };
        claim.finish();
        self.progress.report(Event::Fetched(artifact));
        Ok(())
    }

    /// Stages the bytes of `place`. The outer error is the place's fault, and the inner one is the archive's.
    fn attempt<J: Job>(
        &self,
        task: &Task<'_, J>,
        place: &Place,
        claim: &Claim<'_>,
        started: Option<Opened>,
    ) -> Result<Result<J::Staged>, Failure> {
        let artifact = task.job.artifact();
        let advance = |count| {
            self.progress.report(Event::Read(artifact, count));
            self.error.get().map_or(Ok(()), |_| Err(io::Error::other(Failure::Cancelled)))
        };
        let bytes = started.unwrap_or_else(|| self.open(artifact, task.job.members(), place, task.rank, claim))?;
        let is_resumed = matches!(&bytes, Bytes::Download(spool) if spool.is_resumed);
        let mut input = Input::new(bytes, &advance);
        input.spare_core = artifact.size.is_some_and(|size| size > self.fair_share);
        let staged = task.job.stage(&mut input);
        if input.is_partial {
            input.close()?;
            if let Some(staged) = staged.ok().filter(|staged| task.job.is_pinned(staged)) {
                self.progress.report(Event::Read(artifact, artifact.size.unwrap_or(0)));
                return Ok(Ok(staged));
            }
            // Only the archive's own hash can tell whether the server or the lock is at fault.
            claim.discard_download();
            return self.attempt(task, place, claim, Some(self.open(artifact, None, place, task.rank, claim)));
        }
        let Err(failure) = input.verify(artifact.sha256) else { return Ok(staged) };
        drop(staged);
        if place.is_remote() && matches!(failure, Failure::WrongHash { .. } | Failure::OtherLength | Failure::Local(_))
        {
            claim.discard_download();
            // The fault may lie in the bytes that an earlier attempt left.
            if is_resumed && claim.partial_file().is_some_and(|path| !path.exists()) {
                return self.attempt(task, place, claim, None);
            }
        }
        Err(failure)
    }

    fn fetch<J: Job>(&self, task: &Task<'_, J>, claim: &Claim<'_>, mut started: Option<Opened>) -> Result<(), Error> {
        let Task { job, places, .. } = task;
        let artifact = job.artifact();
        let mut error = Diagnostic::new(format!("cannot fetch {}", artifact.file));
        for (index, place) in places.iter().enumerate() {
            match self.attempt(task, place, claim, started.take()) {
                Ok(staged) => {
                    let published = staged.and_then(|staged| job.publish(staged));
                    return Ok(published.map_err(|error| error.context(format_args!("cannot use {}", artifact.file)))?);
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
