//! Copies a project's sources for a build, and lists the files that the build wrote.

use std::ffi::OsStr;
use std::fs::FileTimes;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

/// What build systems write for their own use, by the end of its name.
const BOOKKEEPING: [&str; 13] = [
    ".ninja_log",
    ".ninja_deps",
    ".ninja_lock",
    "CMakeCache.txt",
    "CMakeConfigureLog.yaml",
    "CMakeOutput.log",
    "CMakeError.log",
    "compiler_depend.internal",
    "compiler_depend.make",
    ".o.d",
    "config.log",
    "config.status",
    ".pyc",
];

/// The files of `project` that git does not ignore; without git, those outside CMake's build folders.
pub fn sources(project: &Path, scratch: &Path) -> io::Result<Vec<PathBuf>> {
    let is_source = |folder: &Path| {
        folder != scratch && !folder.ends_with(".git") && (folder == project || !folder.join("CMakeCache.txt").exists())
    };
    let Some(listed) = git_files(project) else { return files(project, is_source) };
    let mut sources = Vec::new();
    for path in listed.into_iter().filter(|path| path.ancestors().all(|part| is_source(&project.join(part)))) {
        let full = project.join(&path);
        match full.symlink_metadata() {
            // A submodule.
            Ok(metadata) if metadata.is_dir() => {
                sources.extend(self::sources(&full, scratch)?.iter().map(|file| path.join(file)));
            }
            Ok(_) => sources.push(path),
            // Tracked, but deleted.
            Err(_) => {}
        }
    }
    Ok(sources)
}

/// `None` if there is no git, no repository, or one that ignores the whole project.
fn git_files(project: &Path) -> Option<Vec<PathBuf>> {
    // A repository's own settings may name a monitor program, which would run outside any sandbox.
    let arguments = ["-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let output = Command::new("git").args(arguments).current_dir(project).output().ok()?;
    let names = output.stdout.split(|&byte| byte == 0).filter(|name| !matches!(*name, b"" | b"./"));
    let mut paths: Vec<PathBuf> = names.map(|name| OsStr::from_bytes(name).into()).collect();
    paths.dedup();
    (output.status.success() && !paths.is_empty()).then_some(paths)
}

pub fn populate(project: &Path, sources: &[PathBuf], folder: &Path, mtime: SystemTime) -> io::Result<()> {
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(super::since_epoch(mtime).as_secs());
    let times = FileTimes::new().set_accessed(time).set_modified(time);
    fs_err::create_dir(folder)?;
    for source in sources {
        let (from, to) = (project.join(source), folder.join(source));
        fs_err::create_dir_all(to.parent().unwrap_or(folder))?;
        if from.is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(from)?, &to)?;
        } else {
            fs_err::copy(from, &to)?;
        }
        std::fs::set_times_nofollow(&to, times)?;
    }
    Ok(())
}

/// The output of a build in `folder`, whose sources were given `source_mtime`.
pub fn written(folder: &Path, source_mtime: SystemTime) -> io::Result<Vec<PathBuf>> {
    let mut written = Vec::new();
    for path in files(folder, |folder| !is_probe_folder(folder))? {
        let bookkeeping = BOOKKEEPING.iter().any(|end| path.as_os_str().as_bytes().ends_with(end.as_bytes()));
        if !bookkeeping && fs_err::symlink_metadata(folder.join(&path))?.modified()? != source_mtime {
            written.push(path);
        }
    }
    Ok(written)
}

/// CMake tries the compilers in `CMakeFiles/<its version>`, and CTest keeps logs in `Testing/Temporary`.
fn is_probe_folder(folder: &Path) -> bool {
    folder.join("CMakeSystem.cmake").exists() || folder.ends_with("Testing/Temporary") || folder.ends_with(".git")
}

/// The files and symlinks below `root`, relative to it.
fn files(root: &Path, enter: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs_err::read_dir(root.join(&folder))? {
            let entry = entry?;
            let (kind, path) = (entry.file_type()?, folder.join(entry.file_name()));
            if kind.is_file() || kind.is_symlink() {
                files.push(path);
            } else if kind.is_dir() && enter(&entry.path()) {
                folders.push(path);
            }
        }
    }
    Ok(files)
}
