//! Single HTTP requests: redirects, credentials, and which failures are worth another try.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::{Response, StatusCode, header};
use url::Url;

use super::Failure;
use super::clients::{ConfiguredBy, Transport};
use super::connect::{self, Timeouts};
use super::credentials::{Credentials, Login};
use crate::base::diagnostic::Diagnostic;
use crate::base::settings::Settings;

const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 10;

pub struct Client {
    timeouts: Timeouts,
    credentials: Credentials,
    /// Origins that have not answered, so that each further archive does not wait for them again.
    unreachable: Mutex<BTreeMap<String, Failure>>,
}

impl Client {
    pub fn new(settings: &Settings) -> Self {
        Self {
            timeouts: Timeouts::new(settings),
            credentials: Credentials::new(settings),
            unreachable: Mutex::default(),
        }
    }

    pub async fn get(&self, url: &Url, by: ConfiguredBy, range: Option<&str>) -> Result<Response, Failure> {
        let transport = by.transport().map_err(|error| Failure::Refused(error.to_string()))?;
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, by, &transport, range).await?;
            let location = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else { return self.check_status(response) };
            let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
            let mut next = next.map_err(|_| Failure::Refused("it redirects to something that is no address".into()))?;
            if next.origin() == url.origin() && next.username().is_empty() {
                let _ = (next.set_username(url.username()), next.set_password(url.password()));
            }
            url = next;
        }
        Err(Failure::Refused("it redirects too many times".into()))
    }

    async fn send(
        &self,
        url: &Url,
        by: ConfiguredBy,
        transport: &Transport,
        range: Option<&str>,
    ) -> Result<Response, Failure> {
        // Built once for the process, so that connections are reused.
        static CLIENTS: [[OnceLock<Result<reqwest::Client, Failure>>; 2]; 4] =
            [const { [const { OnceLock::new() }; 2] }; 4];
        let certificates = transport.certificates_of(url);
        let build = || {
            connect::client(self.timeouts, transport, certificates).map_err(|error| Failure::Refused(error.to_string()))
        };
        let http = CLIENTS[by as usize][certificates as usize].get_or_init(build).clone()?;
        let request = || {
            let mut bare = url.clone();
            // These fail only for an address with no host, which has no login either.
            let _ = (bare.set_username(""), bare.set_password(None));
            let request = range.into_iter().fold(http.get(bare), |request, range| request.header(header::RANGE, range));
            match self.credentials.login_for(url, &transport.addresses) {
                Some(Login::Bearer(token)) => request.bearer_auth(token),
                Some(Login::Basic { user, password }) => request.basic_auth(user, Some(password)),
                None => request,
            }
        };
        let origin = url.origin().ascii_serialization();
        let unreachable = || self.unreachable.lock().unwrap_or_else(PoisonError::into_inner);
        // More tries would only delay the news that there is no network.
        for _ in 0..2 {
            unreachable().get(&origin).cloned().map_or(Ok(()), Err)?;
            match request().send().await {
                Err(error) if error.is_connect() && error.is_timeout() => {}
                response => return Ok(response?),
            }
        }
        let seconds = self.timeouts.connect.as_secs();
        let why = format!(
            "no connection in two tries of {seconds} s; if the network is slow, raise connect-timeout in cutool's settings"
        );
        Err(unreachable().entry(origin).or_insert(Failure::Refused(why)).clone())
    }

    fn check_status(&self, response: Response) -> Result<Response, Failure> {
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::NOT_FOUND => Err(Failure::Absent),
            StatusCode::RANGE_NOT_SATISFIABLE => Err(Failure::OtherLength),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(Failure::Refused(format!("{status}; {}", self.credentials.advice(response.url()))))
            }
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Err(Failure::Transient { why: status.to_string(), wait: retry_after(&response) })
            }
            status => Err(Failure::Refused(status.to_string())),
        }
    }
}

/// The whole body, which may have at most `limit` bytes.
pub async fn body(response: &mut Response, limit: usize) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > limit {
            return Err(Failure::TooLarge(limit));
        }
    }
    Ok(bytes)
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until)
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let lasting = error.is_builder();
        let untrusted = is_untrusted(&error);
        let why = Diagnostic::caused_by(&error.without_url()).to_string();
        if untrusted {
            return Self::Refused(format!(
                "{why}; install the system's CA certificates, or name your company's in SSL_CERT_FILE"
            ));
        }
        if lasting { Self::Refused(why) } else { Self::Transient { why, wait: None } }
    }
}

fn is_untrusted(error: &(dyn std::error::Error + 'static)) -> bool {
    // An I/O error's `source` skips the error that it wraps.
    let wrapped = error.downcast_ref::<std::io::Error>().and_then(|error| Some(error.get_ref()? as _));
    matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || wrapped.or(error.source()).is_some_and(is_untrusted)
}

/// The pauses between tries.
pub struct Retries(ExponentialBackoff);

impl Retries {
    pub fn new() -> Self {
        Self(ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(5).build())
    }

    /// Waits if `failure` is worth another try, and gives it back if not.
    pub async fn pause(&mut self, failure: Failure) -> Result<(), Failure> {
        match (&failure, self.0.next()) {
            (Failure::Transient { wait, .. }, Some(pause)) if wait.is_none_or(|wait| wait <= LONGEST_WAIT) => {
                tokio::time::sleep(pause.max(wait.unwrap_or_default())).await;
                Ok(())
            }
            _ => Err(failure),
        }
    }
}
