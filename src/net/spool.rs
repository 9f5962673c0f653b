//! A download's bytes on disk, which one thread reads while connections are still filling in its pieces.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Failure;

#[derive(Debug, Default)]
struct State {
    /// Opened with the first byte, so that a long queue holds no descriptors.
    file: Option<std::sync::Arc<File>>,
    /// Sorted. Each piece is filled from its start; the range is what has arrived.
    pieces: Vec<Range<u64>>,
    length: Option<u64>,
    failure: Option<Failure>,
}

#[derive(Debug)]
pub struct Spool {
    folder: std::path::PathBuf,
    state: Mutex<State>,
    changed: Condvar,
}

impl Spool {
    pub fn new(folder: &std::path::Path) -> Self {
        Self { folder: folder.to_owned(), state: Mutex::default(), changed: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state());
        self.changed.notify_all();
    }

    pub fn write(&self, at: u64, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut *self.state() {
            State { file: Some(file), .. } => file.clone(),
            State { file, length, .. } => {
                let new = tempfile::tempfile_in(&self.folder)?;
                crate::base::atomic::reserve(&new, length.unwrap_or(0));
                file.insert(new.into()).clone()
            }
        };
        file.write_all_at(bytes, at)?;
        let end = at + bytes.len() as u64;
        self.update(|state| match state.pieces.iter_mut().find(|piece| piece.end == at) {
            Some(piece) => piece.end = end,
            None => state.pieces.insert(state.pieces.partition_point(|piece| piece.start < at), at..end),
        });
        Ok(())
    }

    pub fn set_length(&self, length: u64) {
        self.update(|state| state.length = Some(length));
    }

    /// Ends the download and frees its space. The first failure is the one that is kept.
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
        let mut state = self.state();
        loop {
            if let Some(failure) = &state.failure {
                return Err(io::Error::other(failure.clone()));
            }
            if let Some(value) = ready(&state) {
                return Ok(value);
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    pub fn length(&self) -> io::Result<u64> {
        self.wait_for(|state| state.length)
    }

    /// Waits until there is something to read at `at`.
    pub fn read_at(&self, buffer: &mut [u8], at: u64) -> io::Result<usize> {
        let arrived = self.wait_for(|state| match state.pieces.iter().find(|piece| piece.contains(&at)) {
            Some(piece) => Some(state.file.clone().map(|file| (file, piece.end - at))),
            None => state.length.filter(|length| at >= *length).map(|_| None),
        })?;
        let Some((file, available)) = arrived else { return Ok(0) };
        let count = available.min(buffer.len() as u64) as usize;
        file.read_at(&mut buffer[..count], at)
    }
}
