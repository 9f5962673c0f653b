//! A download's bytes on disk, which one thread reads while connections are still filling in its pieces.
//!
//! The file starts with a record of what has arrived, so that a later run can resume. The record is only a claim: the
//! archive's hash decides.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::{Failure, runtime};

/// The room for the record, which is one line of JSON.
const HEADER: u64 = 4096;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Record {
    length: Option<u64>,
    /// Sorted, and with gaps between them.
    arrived: Vec<Range<u64>>,
}

#[derive(Debug, Default)]
struct State {
    /// Opened with the first byte, so that a long queue holds no descriptors.
    file: Option<Arc<File>>,
    record: Record,
    /// The sorted ranges that will not be downloaded, once that is decided.
    skipped: Option<Vec<Range<u64>>>,
    failure: Option<Failure>,
}

#[derive(Debug)]
pub struct Spool {
    scratch: PathBuf,
    /// With none, the file has no name, and is gone with this process.
    path: Option<PathBuf>,
    /// Whether some bytes are from an earlier attempt.
    pub is_resumed: bool,
    state: Mutex<State>,
    changed: Notify,
}

impl Record {
    fn read(file: &File, pinned_size: Option<u64>) -> Option<Self> {
        let mut header = [0; HEADER as usize];
        file.read_exact_at(&mut header, 0).ok()?;
        let stored: Self = serde_json::from_slice(header.split(|byte| *byte == b'\n').next()?).ok()?;
        let length = stored.length.or(pinned_size).filter(|length| pinned_size.is_none_or(|size| size == *length))?;
        let end = length.min(file.metadata().ok()?.len().checked_sub(HEADER)?);
        let mut record = Self { length: Some(length), arrived: Vec::new() };
        for range in stored.arrived.into_iter().filter(|range| !range.is_empty() && range.end <= end) {
            record.add(range);
        }
        Some(record)
    }

    fn add(&mut self, new: Range<u64>) {
        let first = self.arrived.partition_point(|old| old.end < new.start);
        let touched = first..self.arrived.partition_point(|old| old.start <= new.end);
        let join = |all: Range<u64>, old: &Range<u64>| all.start.min(old.start)..all.end.max(old.end);
        let joined = self.arrived[touched.clone()].iter().fold(new, join);
        self.arrived.splice(touched, [joined]);
    }
}

impl Spool {
    /// Takes up what an earlier attempt has left at `path`.
    pub fn open(scratch: &Path, path: Option<PathBuf>, pinned_size: Option<u64>) -> Self {
        let resume = |path: &PathBuf| {
            let file = File::options().read(true).write(true).open(path).ok()?;
            Some(State { record: Record::read(&file, pinned_size)?, file: Some(file.into()), ..State::default() })
        };
        let state = path.as_ref().and_then(resume);
        let (is_resumed, state) = (state.is_some(), Mutex::new(state.unwrap_or_default()));
        Self { scratch: scratch.to_owned(), path, is_resumed, state, changed: Notify::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.state());
        self.changed.notify_waiters();
        result
    }

    fn create(&self, length: Option<u64>) -> io::Result<Arc<File>> {
        let named = self.path.as_ref().and_then(|path| {
            let _ = std::fs::remove_file(path);
            File::create_new(path).ok()
        });
        let file = named.map_or_else(|| tempfile::tempfile_in(&self.scratch), Ok)?;
        crate::base::atomic::reserve(&file, HEADER + length.unwrap_or(0));
        Ok(file.into())
    }

    pub fn write(&self, at: u64, bytes: &[u8]) -> Result<(), Failure> {
        let local = |error| Failure::Local(Arc::new(error));
        let file = match &mut *self.state() {
            State { failure: Some(failure), .. } => return Err(failure.clone()),
            State { file: Some(file), .. } => file.clone(),
            State { file, record, skipped, .. } => {
                // Until it is decided what to skip, the file may need almost none of its length.
                let needed = record.length.filter(|_| skipped.is_some());
                file.insert(self.create(needed).map_err(local)?).clone()
            }
        };
        file.write_all_at(bytes, HEADER + at).map_err(local)?;
        let mut line = self.update(|state| {
            state.record.add(at..at + bytes.len() as u64);
            crate::base::digest::to_json(&state.record)
        });
        line.push(b'\n');
        // If it does not fit, the last one that did is still true.
        if line.len() as u64 <= HEADER { file.write_all_at(&line, 0).map_err(local) } else { Ok(()) }
    }

    pub fn set_length(&self, length: u64) -> Result<(), Failure> {
        let known = self.update(|state| *state.record.length.get_or_insert(length));
        if known == length { Ok(()) } else { Err(Failure::OtherLength) }
    }

    pub fn known_length(&self) -> Option<u64> {
        self.state().record.length
    }

    /// Decides which sorted `ranges` will not be downloaded.
    pub fn skip(&self, ranges: Vec<Range<u64>>) {
        self.update(|state| state.skipped = Some(ranges));
    }

    /// Whether anything is skipped. Waits until that is decided.
    pub fn is_partial(&self) -> io::Result<bool> {
        self.wait_for(|state| state.skipped.as_ref().map(|ranges| !ranges.is_empty()))
    }

    /// What has yet to arrive from `start` on, if the length is known.
    pub fn missing(&self, mut start: u64) -> Vec<Range<u64>> {
        let (State { record, skipped, .. }, mut gaps) = (&*self.state(), Vec::new());
        let mut settled = Vec::from_iter(record.arrived.iter().chain(skipped.iter().flatten()).cloned());
        settled.sort_by_key(|range| range.start);
        for range in settled.into_iter().chain(record.length.map(|length| length..length)) {
            gaps.extend((start < range.start).then_some(start..range.start));
            start = start.max(range.end);
        }
        gaps
    }

    /// Ends the download and closes its file. The first failure is the one that is kept.
    pub fn fail(&self, failure: Failure) {
        self.update(|state| {
            state.failure.get_or_insert(failure);
            state.file = None;
        });
    }

    pub fn failure(&self) -> Option<Failure> {
        self.state().failure.clone()
    }

    fn wait_for<T>(&self, ready: impl Fn(&State) -> Option<T>) -> io::Result<T> {
        loop {
            let (changed, state) = (self.changed.notified(), self.state());
            if let Some(failure) = &state.failure {
                return Err(io::Error::other(failure.clone()));
            }
            if let Some(value) = ready(&state) {
                return Ok(value);
            }
            drop(state);
            runtime()?.block_on(changed);
        }
    }

    pub fn length(&self) -> io::Result<u64> {
        self.wait_for(|state| state.record.length)
    }

    /// Waits until there is something to read at `at`. A skipped range reads as the file's end.
    pub fn read_at(&self, buffer: &mut [u8], at: u64) -> io::Result<usize> {
        let arrived = self.wait_for(|State { file, record, skipped, .. }| {
            match record.arrived.iter().find(|range| range.contains(&at)) {
                Some(range) => Some(file.clone().map(|file| (file, range.end - at))),
                None if skipped.iter().flatten().any(|range| range.contains(&at)) => Some(None),
                None => record.length.filter(|length| at >= *length).map(|_| None),
            }
        })?;
        let Some((file, available)) = arrived else { return Ok(0) };
        let count = available.min(buffer.len() as u64) as usize;
        file.read_at(&mut buffer[..count], HEADER + at)
    }
}
