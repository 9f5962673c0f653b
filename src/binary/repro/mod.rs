//! Builds a project twice, in circumstances that should not matter, and names what differs.

mod cause;
mod compare;
mod copy;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub use cause::DiffCause;
pub use compare::{DiffSite, Difference};
use serde::Serialize;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::run::sandbox::User;

/// The same bytes as each build wrote them.
type Versions<'a> = [&'a [u8]; 2];

/// One of the two builds.
#[derive(Debug, Clone)]
pub struct BuildRound {
    /// 1 or 2.
    pub number: u8,
    /// The fresh copy of the project.
    pub folder: PathBuf,
    /// For [`Sandbox::user`](crate::run::sandbox::Sandbox::user).
    pub user: User,
    /// To add to the command's variables: they vary the `-j` level and the date.
    pub variables: Vec<(&'static str, String)>,
    source_mtime: SystemTime,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// How many files the builds wrote.
    pub compared: usize,
    pub differences: Vec<Difference>,
}

/// Copies `project` twice into the empty folder `scratch`, has `build` build each copy, and compares what it wrote.
pub fn check(project: &Path, scratch: &Path, mut build: impl FnMut(&BuildRound) -> Result<()>) -> Result<Comparison> {
    let sources = copy::sources(project, scratch)?;
    let rounds = BuildRound::pair(scratch);
    let mut outputs = BTreeSet::new();
    for round in &rounds {
        copy::populate(project, &sources, &round.folder, round.source_mtime)?;
        if round.number > 1 {
            await_next_second();
        }
        build(round)?;
        outputs.extend(copy::written(&round.folder, round.source_mtime)?);
    }
    if outputs.is_empty() {
        let error = Diagnostic::new("the command wrote no file in the project, so there is nothing to compare");
        return Err(error.hint("make it build into a folder inside the project"));
    }
    let folders = rounds.each_ref().map(|round| round.folder.as_path());
    let differences = outputs.iter().filter_map(|path| compare::file(folders, path).transpose());
    Ok(Comparison { compared: outputs.len(), differences: differences.collect::<std::io::Result<_>>()? })
}

impl BuildRound {
    fn pair(scratch: &Path) -> [Self; 2] {
        const DAY: Duration = Duration::from_hours(24);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let user = User::current();
        let other = User { uid: if user.uid == 4242 { 4243 } else { 4242 }, gid: 4242 };
        // The zones are 25 hours apart, so they never agree on the date or the hour.
        [(1, "first", user, cores + 1, "UTC+11"), (2, "second", other, cores.div_ceil(2), "UTC-14")].map(
            |(number, folder, user, jobs, zone)| Self {
                number,
                folder: scratch.join(folder),
                user,
                variables: vec![
                    ("CMAKE_BUILD_PARALLEL_LEVEL", jobs.to_string()),
                    ("MAKEFLAGS", format!("-j{jobs}")),
                    ("TZ", zone.to_owned()),
                    // A cache would hand the second build the objects of the first.
                    ("CCACHE_DISABLE", "1".to_owned()),
                ],
                source_mtime: whole_seconds(SystemTime::now() - DAY * 400 * u32::from(number)),
            },
        )
    }
}

/// Some file systems keep no more than even seconds.
fn whole_seconds(time: SystemTime) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(since_epoch(time).as_secs() & !1)
}

/// So that even quick builds read different clocks.
fn await_next_second() {
    let elapsed = Duration::from_nanos(since_epoch(SystemTime::now()).subsec_nanos().into());
    std::thread::sleep(Duration::from_millis(1020).saturating_sub(elapsed));
}

fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
