//! Decompresses on a thread of its own, so that one large archive keeps two cores busy.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};

use super::Error;

const CHUNK: usize = 256 << 10;
/// How far the decoder may run ahead, in chunks.
const DEPTH: usize = 8;

/// A buffer, and how much of it is filled. An empty one ends the stream.
type Chunk = (Vec<u8>, usize);

struct ReadAhead {
    full: Receiver<io::Result<Chunk>>,
    empty: SyncSender<Vec<u8>>,
    current: Chunk,
    position: usize,
}

/// Runs `consume` here, on what the reader from `open` yields on another thread, or on this one if there is none.
pub(super) fn read_ahead<R: Read, T, E: From<Error>>(
    open: impl FnOnce() -> Result<R, Error> + Send,
    consume: impl FnOnce(&mut dyn Read) -> Result<T, E>,
) -> Result<T, E> {
    let (send_full, full) = mpsc::sync_channel(DEPTH);
    let (empty, take_empty) = mpsc::sync_channel(DEPTH + 2);
    let open = Mutex::new(Some(open));
    let open = || open.lock().unwrap_or_else(PoisonError::into_inner).take().ok_or(Error::Format)?();
    std::thread::scope(|scope| {
        let decode = move || {
            let mut reader = open()?;
            loop {
                let mut buffer = take_empty.try_recv().unwrap_or_else(|_| vec![0; CHUNK]);
                let chunk = reader.read(&mut buffer).map(|filled| (buffer, filled));
                let last = !matches!(chunk, Ok((_, 1..)));
                // The consumer may need no more.
                if send_full.send(chunk).is_err() || last {
                    return Ok::<_, Error>(());
                }
            }
        };
        let Ok(decoder) = std::thread::Builder::new().spawn_scoped(scope, decode) else { return consume(&mut open()?) };
        let result = consume(&mut ReadAhead { full, empty, current: Chunk::default(), position: 0 });
        decoder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        result
    })
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position == self.current.1 {
            let Ok(next) = self.full.recv() else { return Ok(0) };
            let (used, _) = std::mem::replace(&mut self.current, next?);
            self.position = 0;
            if !used.is_empty() {
                // If the decoder has ended, the buffer is simply freed.
                let _ = self.empty.try_send(used);
            }
        }
        let count = (&self.current.0[self.position..self.current.1]).read(buffer)?;
        self.position += count;
        Ok(count)
    }
}
