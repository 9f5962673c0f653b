//! Files that no hash pins, and that may well be absent. What they say is for the caller to check.

use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::header::{ETAG, LAST_MODIFIED};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use url::Url;

use super::clients::ConfiguredBy;
use super::http::{self, Client, Retries};
use super::{Failure, Place, runtime};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

const CONNECTIONS: usize = 16;
/// A server that takes this long to fail is not asked for the rest.
const PATIENCE: Duration = Duration::from_secs(2);

/// For each place its file, or `None` if there is none. One of more than `limit` bytes is an error.
pub fn read(places: &[Place], limit: usize, settings: &Settings) -> Result<Vec<Result<Option<Vec<u8>>>>> {
    let batch =
        Arc::new(Batch { client: Client::new(settings), turns: Semaphore::new(CONNECTIONS), down: OnceLock::new() });
    let mut tasks = Vec::new();
    for place in places {
        tasks.push(match (place.clone(), Arc::clone(&batch)) {
            (Place::Url(url, by), batch) if !settings.offline => {
                Some(runtime()?.spawn(async move { batch.get(&url, by, limit).await }))
            }
            _ => None,
        });
    }
    let finish = |(task, place): (Option<JoinHandle<_>>, &Place)| {
        let answer = match (task, place) {
            (Some(task), _) => runtime()?.block_on(task).map_err(io::Error::from)?,
            (None, Place::File(path)) => read_file(path, limit),
            (None, _) => Err(Failure::Offline),
        };
        match answer {
            Ok(bytes) => Ok(Some(bytes)),
            Err(Failure::Absent) => Ok(None),
            Err(failure) => Err(Diagnostic::new(format!("{place}: {failure}"))),
        }
    };
    Ok(tasks.into_iter().zip(places).map(finish).collect())
}

fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path).and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes)) {
        Ok(size) if size > limit => Err(Failure::TooLarge(limit)),
        Ok(_) => Ok(bytes),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Failure::Absent),
        Err(error) => Err(Failure::Refused(error.to_string())),
    }
}

/// Requests to one server.
struct Batch {
    client: Client,
    turns: Semaphore,
    down: OnceLock<Failure>,
}

impl Batch {
    async fn get(&self, url: &Url, by: ConfiguredBy, limit: usize) -> Result<Vec<u8>, Failure> {
        let _turn = self.turns.acquire().await;
        let (started, mut retries) = (Instant::now(), Retries::new());
        loop {
            self.down.get().cloned().map_or(Ok(()), Err)?;
            let attempt = async { http::body(&mut self.client.get(url, by, None).await?, limit).await };
            match attempt.await {
                answer @ (Ok(_) | Err(Failure::Absent)) => return answer,
                Err(failure) if started.elapsed() > PATIENCE => return Err(self.down.get_or_init(|| failure).clone()),
                Err(failure) => retries.pause(failure).await?,
            }
        }
    }
}

/// A body, with what the server calls this version of it.
pub struct Versioned {
    pub version: Vec<u8>,
    pub body: Vec<u8>,
}

/// `None` if the server still has the `known` version. `starting` is called before a body is read.
pub fn read_if_changed(
    place: &Place,
    known: Option<&[u8]>,
    limit: usize,
    settings: &Settings,
    starting: impl Fn(),
) -> Result<Option<Versioned>> {
    let (Place::Url(url, by), false) = (place, settings.offline) else {
        return known.map(|_| None).ok_or_else(|| Diagnostic::caused_by(&Failure::Offline));
    };
    let client = Client::new(settings);
    let attempt = async || {
        let mut response = client.get(url, *by, None).await?;
        let version = [ETAG, LAST_MODIFIED].iter().find_map(|header| response.headers().get(header));
        let version = version.map_or_default(|version| version.as_bytes().to_vec());
        if !version.is_empty() && known == Some(&version) {
            return Ok(None);
        }
        starting();
        Ok(Some(Versioned { version, body: http::body(&mut response, limit).await? }))
    };
    let with_retries = async {
        let mut retries = Retries::new();
        loop {
            match attempt().await {
                Ok(answer) => return Ok::<_, Failure>(answer),
                Err(failure) => retries.pause(failure).await?,
            }
        }
    };
    runtime()?.block_on(with_retries).map_err(|failure| Diagnostic::caused_by(&failure))
}
