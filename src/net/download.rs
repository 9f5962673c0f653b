//! A pool of connections that fills spools, the most urgent piece first, and resumes what breaks off.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use reqwest::{Response, StatusCode, header};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use url::Url;

use super::clients::ConfiguredBy;
use super::http::{Client, Retries};
use super::spool::Spool;
use super::zip_ranges::{self, MemberFilter};
use super::{Failure, runtime, wheel};
use crate::base::artifact::Artifact;
use crate::base::diagnostic::Result;
use crate::base::settings::Settings;

const CONNECTIONS: usize = 16;
/// On a shared line, all pieces in flight arrive at about the same time. The last of them are unpacked while the line is
/// idle, so together they must stay small.
const PIECE: u64 = 2 << 20;
/// A zip is read from its end, so that comes early, as a small piece of its own.
const TAIL: u64 = 256 << 10;
/// A body may be this much longer than its pin, so that the message can give its hash.
const SLACK: u64 = 1 << 20;
const LIMIT_WITHOUT_SIZE: u64 = 8 << 30;

#[derive(Debug, Clone)]
pub enum Address {
    File(Url),
    /// A page that links to the file.
    Page(Url),
}

struct Download {
    artifact: Artifact,
    address: Address,
    by: ConfiguredBy,
    url: OnceLock<Url>,
    rank: usize,
    spool: Arc<Spool>,
}

struct Piece {
    download: Arc<Download>,
    /// What is still to come.
    range: Range<u64>,
    role: Role,
}

enum Role {
    /// The answer has yet to tell the length, and whether the server takes ranges.
    First,
    /// The end of a zip, which tells where the wanted members are.
    Directory(MemberFilter),
    Further,
}

#[derive(Default)]
struct Queue {
    /// By the download's rank, then by the order of arrival.
    pieces: BTreeMap<(usize, u64), Piece>,
    serial: u64,
}

struct Shared {
    client: Client,
    queue: Mutex<Queue>,
    queued: Semaphore,
}

pub struct Pool {
    shared: Arc<Shared>,
    /// Dropping them ends every transfer.
    _connections: JoinSet<()>,
}

impl Pool {
    pub fn new(settings: &Settings) -> Result<Self> {
        let shared =
            Arc::new(Shared { client: Client::new(settings), queue: Mutex::default(), queued: Semaphore::new(0) });
        let mut connections = JoinSet::new();
        for _ in 0..CONNECTIONS {
            connections.spawn_on(Arc::clone(&shared).work(), runtime()?.handle());
        }
        Ok(Self { shared, _connections: connections })
    }

    /// Queues what `spool` lacks: of a large zip, only its `members`. Lower ranks get connections first.
    pub fn start(
        &self,
        artifact: &Artifact,
        (address, by): (Address, ConfiguredBy),
        members: Option<MemberFilter>,
        rank: usize,
        spool: Arc<Spool>,
    ) {
        let download =
            Arc::new(Download { artifact: artifact.clone(), address, by, url: OnceLock::new(), rank, spool });
        let large_size = artifact.size.filter(|size| *size > PIECE + TAIL);
        if let Some((members, size)) = members.zip(large_size) {
            return self.shared.push(Piece { download, range: size - TAIL..size, role: Role::Directory(members) });
        }
        download.spool.skip(Vec::new());
        let range = if download.spool.is_resumed {
            let Some(gap) = download.spool.missing(0).into_iter().next() else { return };
            gap.start..gap.end.min(gap.start + PIECE)
        } else {
            0..large_size.map_or(u64::MAX, |_| PIECE)
        };
        self.shared.push(Piece { download, range, role: Role::First });
    }
}

impl Shared {
    fn push(&self, piece: Piece) {
        let Queue { pieces, serial } = &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        *serial += 1;
        pieces.insert((piece.download.rank, *serial), piece);
        self.queued.add_permits(1);
    }

    async fn work(self: Arc<Self>) {
        while let Ok(permit) = self.queued.acquire().await {
            permit.forget();
            let next = self.queue.lock().unwrap_or_else(PoisonError::into_inner).pieces.pop_first();
            if let Some((_, mut piece)) = next
                && let Err(failure) = self.fetch(&mut piece).await
            {
                piece.download.spool.fail(failure);
            }
        }
    }

    async fn fetch(&self, piece: &mut Piece) -> Result<(), Failure> {
        let mut retries = Retries::new();
        while piece.download.spool.failure().is_none() {
            let start = piece.range.start;
            let Err(failure) = self.request(piece).await else { break };
            if piece.range.start > start {
                retries = Retries::new();
            }
            retries.pause(failure).await?;
        }
        Ok(())
    }

    async fn request(&self, piece: &mut Piece) -> Result<(), Failure> {
        let download = Arc::clone(&piece.download);
        let url = match (&download.address, download.url.get()) {
            (Address::File(url), _) | (_, Some(url)) => url,
            (Address::Page(page), None) => {
                let link = wheel::find_link(&self.client, page, download.by, &download.artifact).await?;
                download.url.get_or_init(|| link)
            }
        };
        let range = match piece.range {
            Range { start: 0, end: u64::MAX } => None,
            Range { start, end: u64::MAX } => Some(format!("bytes={start}-")),
            Range { start, end } => Some(format!("bytes={start}-{}", end - 1)),
        };
        let mut response = self.client.get(url, download.by, range.as_deref()).await?;
        let partial = response.status() == StatusCode::PARTIAL_CONTENT;
        let (mut at, length) = if partial { content_range(&response)? } else { (0, response.content_length()) };

        let limit = download.artifact.size.map_or(LIMIT_WITHOUT_SIZE, |size| size.saturating_add(SLACK));
        let too_long = || {
            Failure::Refused(format!(
                "it sends more than the {} bytes that are pinned",
                download.artifact.size.unwrap_or(limit)
            ))
        };
        if length.is_some_and(|length| length > limit) {
            return Err(too_long());
        }
        if at > piece.range.start {
            return Err(Failure::Refused("it answers with another range than the one asked for".into()));
        }
        match piece.role {
            Role::Directory(_) if partial && length == download.artifact.size => {
                download.spool.set_length(piece.range.end)?;
            }
            Role::Directory(_) if partial => return Err(Failure::OtherLength),
            Role::Directory(_) => {
                download.spool.skip(Vec::new());
                piece.range.start = 0;
                self.divide(piece, length, partial)?;
            }
            Role::First => self.divide(piece, length, partial)?,
            Role::Further => {}
        }

        while !piece.range.is_empty() {
            let Some(chunk) = response.chunk().await? else { return end_of_body(piece, at, partial) };
            let start = at;
            at += chunk.len() as u64;
            if at > limit {
                return Err(too_long());
            }
            // A server that ignores ranges sends again what is already here.
            let new = piece.range.start..at.min(piece.range.end);
            if !new.is_empty() {
                let bytes = &chunk[(new.start - start) as usize..(new.end - start) as usize];
                download.spool.write(new.start, bytes)?;
                piece.range.start = new.end;
            }
        }
        match &piece.role {
            Role::Directory(members) => self.queue_members(&download, members, piece.range.end - TAIL),
            _ => Ok(()),
        }
    }

    /// Queues all but the unwanted members of a zip, whose end has arrived from `tail_start` on.
    fn queue_members(&self, download: &Arc<Download>, members: &MemberFilter, tail_start: u64) -> Result<(), Failure> {
        let mut tail = vec![0; TAIL as usize];
        download.spool.read_at(&mut tail, tail_start).map_err(|error| Failure::Local(Arc::new(error)))?;
        download.spool.skip(zip_ranges::unwanted(&tail, tail_start, members));
        self.queue_gaps(download, download.spool.missing(0));
        Ok(())
    }

    fn queue_gaps(&self, download: &Arc<Download>, gaps: impl IntoIterator<Item = Range<u64>>) {
        for gap in gaps {
            for start in gap.clone().step_by(PIECE as usize) {
                let range = start..gap.end.min(start + PIECE);
                self.push(Piece { download: Arc::clone(download), range, role: Role::Further });
            }
        }
    }

    /// Queues the rest of the file as further pieces, or gives it all to `first` if ranges cannot be used.
    fn divide(&self, first: &mut Piece, length: Option<u64>, partial: bool) -> Result<(), Failure> {
        first.role = Role::Further;
        let spool = &first.download.spool;
        length.map_or(Ok(()), |length| spool.set_length(length))?;
        let Some(length) = length.filter(|length| partial && *length > PIECE + TAIL) else {
            first.range.end = spool.known_length().unwrap_or(u64::MAX);
            return Ok(());
        };
        first.range.end = first.range.end.min(first.range.start + PIECE);
        let (gaps, tail) = (spool.missing(first.range.end), length - TAIL);
        self.queue_gaps(&first.download, gaps.iter().map(|gap| gap.start.max(tail)..gap.end));
        self.queue_gaps(&first.download, gaps.iter().map(|gap| gap.start..gap.end.min(tail)));
        Ok(())
    }
}

/// The body ended cleanly at `at`, with the piece not yet full.
fn end_of_body(piece: &Piece, at: u64, partial: bool) -> Result<(), Failure> {
    // With no length in the answer, only the pin can tell a whole file from a cut one.
    let whole = piece.download.artifact.size.map_or(!partial, |size| at >= size);
    if piece.range.end == u64::MAX && whole {
        return piece.download.spool.set_length(at);
    }
    Err(Failure::Transient { why: format!("the body ends after {at} bytes; is it a login page?"), wait: None })
}

/// The first byte's offset and the file's length, from `bytes 0-99/1000`.
fn content_range(response: &Response) -> Result<(u64, Option<u64>), Failure> {
    let parse = || {
        let value = response.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
        let (range, length) = value.strip_prefix("bytes ")?.split_once('/')?;
        Some((range.split_once('-')?.0.parse().ok()?, length.parse().ok()))
    };
    parse().ok_or_else(|| Failure::Refused("its Content-Range header is malformed".into()))
}
