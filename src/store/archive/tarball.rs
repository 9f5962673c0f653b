//! Compressed tar streams.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Mutex, MutexGuard};

use liblzma::bufread::XzDecoder;
use liblzma::stream::MtStreamBuilder;
use tar::EntryType;

use super::read_ahead::read_ahead;
use super::{Error, Limited, MAX_METADATA, Node, Placeholder, Visitor, damaged, path, text};

/// By the name in the archive.
pub type Placeholders = HashMap<Vec<u8>, Placeholder>;

/// A decoder may ask for this much memory, which covers `xz -9` and `zstd -22`.
const MAX_WINDOW_LOG: u32 = 27;
const XZ_THREADS_MEMORY: u64 = 120 << 20;
const BUFFER: usize = 128 << 10;

pub(super) fn decompress<'a>(name: &str, input: impl Read + 'a) -> Result<Box<dyn Read + 'a>, Error> {
    let input = BufReader::with_capacity(BUFFER, input);
    Ok(match name.rsplit_once('.').map(|(_, ending)| ending) {
        Some("tar") => Box::new(input),
        Some("gz" | "tgz") => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        Some("bz2") => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
        Some("xz") => Box::new(Xz::new(input).map_err(damaged)?),
        Some("zst") => {
            let mut decoder = zstd::Decoder::with_buffer(input)?;
            decoder.window_log_max(MAX_WINDOW_LOG)?;
            Box::new(decoder)
        }
        _ => return Err(Error::Format),
    })
}

/// Decodes the blocks of a multi-block stream in parallel. Each thread holds a whole block, so only one stream at
/// a time does: the first, which in a fetch is the largest.
struct Xz<R> {
    decoder: XzDecoder<R>,
    _parallel: Option<MutexGuard<'static, ()>>,
}

impl<R: BufRead> Xz<R> {
    fn new(input: R) -> Result<Self, liblzma::stream::Error> {
        static PARALLEL: Mutex<()> = Mutex::new(());
        let parallel = PARALLEL.try_lock().ok();
        // liblzma fails the whole stream if a thread does not start, so it gets only as many as have just started.
        let wanted = if parallel.is_some() { crate::base::threads::start() } else { 0 };
        let cores = crate::base::threads::available(2 * wanted).div_ceil(2).max(1);
        let mut stream = MtStreamBuilder::new();
        stream.threads(cores.try_into().unwrap_or(1)).memlimit_stop(1 << MAX_WINDOW_LOG);
        stream.memlimit_threading(if cores > 1 { XZ_THREADS_MEMORY } else { 0 });
        Ok(Self { decoder: XzDecoder::new_stream(input, stream.decoder()?), _parallel: parallel })
    }
}

impl<R: BufRead> Read for Xz<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.decoder.read(buffer)? {
            // The parallel decoder stops there, and the tarball must not seem to end with it.
            0 if !buffer.is_empty() && self.decoder.get_mut().fill_buf()?.iter().any(|byte| *byte != 0) => {
                Err(io::Error::other("it holds several xz streams; pack it as one"))
            }
            count => Ok(count),
        }
    }
}

/// The tar crate reads a long name into memory whatever its size, so each entry has an allowance of bytes.
struct Capped<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Capped<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("an entry's header is too large"))?);
        Ok(count)
    }
}

pub(super) fn read<V: Visitor>(
    name: &str,
    input: impl Read + Send,
    placeholders: &Placeholders,
    out: &mut Limited<'_, V>,
) -> Result<(), V::Error> {
    if out.visitor.has_spare_core() {
        read_ahead(|| decompress(name, input), |tar| entries(tar, placeholders, out))
    } else {
        entries(decompress(name, input)?, placeholders, out)
    }
}

fn entries<V: Visitor>(
    input: impl Read,
    placeholders: &Placeholders,
    out: &mut Limited<'_, V>,
) -> Result<(), V::Error> {
    let allowance = Cell::new(MAX_METADATA);
    let mut archive = tar::Archive::new(Capped { input, allowance: &allowance });
    for entry in archive.entries().map_err(Error::from)? {
        let mut entry = entry.map_err(Error::from)?;
        let size = entry.size();
        out.count(size)?;
        allowance.set(size + MAX_METADATA);
        let name = entry.path_bytes().into_owned();
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let node = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse if !name.ends_with(b"/") => {
                let executable = entry.header().mode().map_err(Error::from)? & 0o100 != 0;
                Node::File { executable, size, placeholder: placeholders.get(&name).cloned(), content: &mut entry }
            }
            EntryType::Symlink => Node::Symlink(text(&target)?.to_owned()),
            EntryType::Link => Node::Hardlink(path(&target)?),
            _ => continue,
        };
        out.visit(&name, node)?;
    }
    Ok(())
}
