//! An archive's bytes as its decoder sees them: seekable, and hashed as they go by.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use sha2::Digest as _;

use super::Failure;
use super::spool::Spool;
use crate::base::digest::Sha256;

/// A decoder that skips no more than this, as over a zip's small members, still feeds the hash.
const SMALL_GAP: u64 = 1 << 20;

pub enum Bytes {
    /// With the time of its last change when it was opened.
    File(File, (i64, i64)),
    Download(Arc<Spool>),
}

impl Bytes {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let opened = File::open(path).and_then(|file| Ok((changed_at(&file)?, file)));
        opened.map(|(changed, file)| Self::File(file, changed)).map_err(|error| Failure::Refused(error.to_string()))
    }

    fn read_at(&self, buffer: &mut [u8], at: u64) -> io::Result<usize> {
        match self {
            Self::File(file, _) => file.read_at(buffer, at),
            Self::Download(spool) => spool.read_at(buffer, at),
        }
    }

    /// Whether parts of the archive are left on the server, so that it cannot be hashed.
    pub fn is_partial(&self) -> bool {
        // A download that has failed says so when it is read.
        matches!(self, Self::Download(spool) if spool.is_partial().unwrap_or(false))
    }

    fn length(&self) -> io::Result<u64> {
        match self {
            Self::File(file, _) => Ok(file.metadata()?.len()),
            Self::Download(spool) => spool.length(),
        }
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        if let Self::Download(spool) = self {
            spool.fail(Failure::Cancelled);
        }
    }
}

fn changed_at(file: &File) -> io::Result<(i64, i64)> {
    file.metadata().map(|metadata| (metadata.mtime(), metadata.mtime_nsec()))
}

pub struct Input<'a> {
    bytes: Bytes,
    position: u64,
    hasher: sha2::Sha256,
    hashed: u64,
    /// See [`Bytes::is_partial`].
    pub(super) is_partial: bool,
    /// Whether a core is left over for a second thread on this archive.
    pub spare_core: bool,
    /// Told how many more bytes were hashed; an error from it ends the reading.
    advance: &'a (dyn Fn(u64) -> io::Result<()> + Sync),
}

impl<'a> Input<'a> {
    pub(super) fn new(bytes: Bytes, advance: &'a (dyn Fn(u64) -> io::Result<()> + Sync)) -> Self {
        let is_partial = bytes.is_partial();
        Self { bytes, position: 0, hasher: sha2::Sha256::new(), hashed: 0, is_partial, spare_core: false, advance }
    }

    /// Ends the reading of a partial archive. The error is why its download stopped, if it did.
    pub(super) fn close(self) -> Result<(), Failure> {
        match &self.bytes {
            Bytes::Download(spool) => spool.failure().map_or(Ok(()), Err),
            Bytes::File(..) => Ok(()),
        }
    }

    fn hash(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.hashed += bytes.len() as u64;
        (self.advance)(bytes.len() as u64)
    }

    fn hash_up_to(&mut self, end: u64) -> io::Result<()> {
        let mut buffer = vec![0; (end - self.hashed).min(256 << 10) as usize];
        while self.hashed < end {
            let wanted = (end - self.hashed).min(buffer.len() as u64) as usize;
            match self.bytes.read_at(&mut buffer[..wanted], self.hashed)? {
                0 => break,
                count => self.hash(&buffer[..count])?,
            }
        }
        Ok(())
    }

    /// Hashes whatever the decoder left unread, and compares.
    pub(super) fn verify(mut self, expected: Sha256) -> Result<(), Failure> {
        let unreadable =
            |error: io::Error| error.downcast().unwrap_or_else(|error| Failure::Refused(error.to_string()));
        self.hash_up_to(u64::MAX).map_err(unreadable)?;
        // Parts of a zip are decoded before they are hashed, so they must not have changed in between.
        if let Bytes::File(file, opened) = &self.bytes
            && changed_at(file).map_err(unreadable)? != *opened
        {
            return Err(Failure::Refused("it changed while it was being read".into()));
        }
        let actual = Sha256(self.hasher.finalize_reset().into());
        if actual == expected {
            return Ok(());
        }
        let mut start = [0; 32];
        self.bytes.read_at(&mut start, 0).map_err(unreadable)?;
        Err(Failure::WrongHash { expected, actual, web_page: start.trim_ascii_start().starts_with(b"<") })
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.is_partial && (self.hashed + 1..=self.hashed + SMALL_GAP).contains(&self.position) {
            self.hash_up_to(self.position)?;
        }
        let count = self.bytes.read_at(buffer, self.position)?;
        let seen = self.hashed.checked_sub(self.position).and_then(|seen| usize::try_from(seen).ok());
        if let Some(unhashed) = seen.and_then(|seen| buffer[..count].get(seen..)).filter(|_| !self.is_partial) {
            self.hash(unhashed)?;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Input<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.bytes.length()?.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
