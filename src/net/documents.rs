//! Small files that no hash pins, and that may well be absent. What they say is for the caller to check.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;
use url::Url;

use super::http::{Client, Retries};
use super::{Failure, Place};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

const CONNECTIONS: usize = 16;
/// A server that takes this long to fail is not asked for the rest.
const PATIENCE: Duration = Duration::from_secs(2);

/// For each place its file, or `None` if there is none. One of more than `limit` bytes is an error.
pub fn read(places: &[Place], limit: usize, settings: &Settings) -> Result<Vec<Result<Option<Vec<u8>>>>> {
    let remote = places.iter().any(|place| matches!(place, Place::Url(_))) && !settings.offline;
    let asker = remote.then(|| Client::new(settings)).transpose()?;
    let asker =
        asker.map(|client| Arc::new(Asker { client, turns: Semaphore::new(CONNECTIONS), down: OnceLock::new() }));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let start = |place: &Place| {
        let (place, asker) = (place.clone(), asker.clone());
        runtime.spawn(async move {
            match (place, asker) {
                (Place::File(path), _) => read_file(&path, limit),
                (Place::Url(url), Some(asker)) => asker.ask(&url, limit).await,
                _ => Err(Failure::Offline),
            }
        })
    };
    let tasks: Vec<_> = places.iter().map(start).collect();
    let finish = |(task, place)| match runtime.block_on(task) {
        Ok(Ok(bytes)) => Ok(Some(bytes)),
        Ok(Err(Failure::Absent)) => Ok(None),
        Ok(Err(failure)) => Err(Diagnostic::new(format!("{place}: {failure}"))),
        Err(error) => Err(Diagnostic::caused_by(&error)),
    };
    let answers = tasks.into_iter().zip(places).map(finish).collect();
    // A name look-up that hangs must not hold up the caller.
    runtime.shutdown_background();
    Ok(answers)
}

fn within(limit: usize, bytes: &[u8]) -> Result<(), Failure> {
    if bytes.len() > limit { Err(Failure::Refused(format!("it is over the limit of {limit} bytes"))) } else { Ok(()) }
}

fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)) {
        Ok(_) => within(limit, &bytes).map(|()| bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Failure::Absent),
        Err(error) => Err(Failure::Refused(error.to_string())),
    }
}

struct Asker {
    client: Client,
    turns: Semaphore,
    down: OnceLock<Failure>,
}

impl Asker {
    async fn ask(&self, url: &Url, limit: usize) -> Result<Vec<u8>, Failure> {
        let _turn = self.turns.acquire().await;
        let (started, mut retries) = (Instant::now(), Retries::new());
        loop {
            self.down.get().cloned().map_or(Ok(()), Err)?;
            let failure = match self.get(url, limit).await {
                Ok(bytes) => return Ok(bytes),
                Err(Failure::Absent) => return Err(Failure::Absent),
                Err(failure) => failure,
            };
            if started.elapsed() > PATIENCE {
                return Err(self.down.get_or_init(|| failure).clone());
            }
            retries.pause(failure).await?;
        }
    }

    async fn get(&self, url: &Url, limit: usize) -> Result<Vec<u8>, Failure> {
        let (mut response, mut bytes) = (self.client.get(url, None).await?, Vec::new());
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            within(limit, &bytes)?;
        }
        Ok(bytes)
    }
}
