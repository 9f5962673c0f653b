//! A mirror: a folder that holds each archive, as published, under its SHA-256.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rayon::prelude::*;
use tempfile::NamedTempFile;

use crate::base::artifact::Artifact;
use crate::base::atomic;
use crate::base::diagnostic::Result;
use crate::base::digest::Sha256Writer;
use crate::base::progress::Progress;
use crate::base::settings::Settings;
use crate::net::{self, Input, Job, Place};

/// The folder of unfinished downloads, inside the mirror.
const DOWNLOADS: &str = ".cutool-downloads";

#[derive(Debug, Clone, Copy, serde::Serialize)]
pub struct Mirrored {
    pub added: usize,
    pub present: usize,
}

/// Adds the archives that `folder` lacks or holds damaged, and touches nothing else in it.
pub fn fill<'a>(
    folder: &Path,
    archives: impl IntoIterator<Item = &'a Artifact>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Mirrored> {
    fs_err::create_dir_all(folder)?;
    let archives: BTreeMap<_, _> = archives.into_iter().map(|archive| (archive.sha256, archive)).collect();
    let jobs = archives.par_iter().map(|(_, artifact)| CopyJob { folder, artifact });
    let jobs: Vec<_> = jobs.filter(|job| !job.is_done()).collect();
    if !jobs.is_empty() {
        // A mirror cannot be filled from itself.
        let is_folder = |mirror: &String| match Place::under(mirror, "") {
            Ok(Place::File(path)) => path.canonicalize().ok() == folder.canonicalize().ok(),
            _ => false,
        };
        let mirror = settings.mirror.clone().filter(|mirror| !is_folder(mirror));
        let downloads = folder.join(DOWNLOADS);
        fs_err::create_dir_all(&downloads)?;
        let scratch = tempfile::tempdir_in(&downloads)?;
        let fetched = net::run(&jobs, &Settings { mirror, ..settings.clone() }, scratch.path(), progress);
        drop(scratch);
        // The folder stays if it holds something to resume, or if another command is using it.
        if downloads.read_dir().is_ok_and(|entries| entries.count() == 1) {
            let _ = std::fs::remove_file(downloads.join(net::LOCK_FILE)).and_then(|()| std::fs::remove_dir(&downloads));
        }
        fetched.map_err(net::Error::into_diagnostic)?;
    }
    Ok(Mirrored { added: jobs.len(), present: archives.len() - jobs.len() })
}

struct CopyJob<'a> {
    folder: &'a Path,
    artifact: &'a Artifact,
}

impl CopyJob<'_> {
    fn path(&self) -> std::path::PathBuf {
        self.folder.join(self.artifact.sha256.to_string())
    }
}

impl Job for CopyJob<'_> {
    type Staged = NamedTempFile;

    fn artifact(&self) -> &Artifact {
        self.artifact
    }

    fn is_done(&self) -> bool {
        let mut hashing = Sha256Writer::new(io::sink());
        let read = std::fs::File::open(self.path()).and_then(|mut file| io::copy(&mut file, &mut hashing));
        read.is_ok() && hashing.finish().1 == self.artifact.sha256
    }

    fn stage(&self, input: &mut Input<'_>) -> Result<NamedTempFile> {
        let mut file = atomic::temporary(self.folder)?;
        io::copy(&mut io::BufReader::with_capacity(256 << 10, input), &mut file)?;
        Ok(file)
    }

    fn publish(&self, file: NamedTempFile) -> Result<()> {
        Ok(atomic::publish(file, &self.path())?)
    }
}
