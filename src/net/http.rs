//! Single HTTP requests: credentials, and which failures are worth another try.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::{Response, StatusCode, header};
use url::Url;

use super::Failure;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const DEFAULT_STALL_SECONDS: u64 = 30;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Must be called before any HTTP client is made.
pub fn choose_tls() {
    // An error only means that this was done before.
    #[expect(deprecated, reason = "aws-lc adds post-quantum key exchange, and minutes to every install")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

#[derive(Debug)]
pub struct Client {
    http: reqwest::Client,
    tokens: BTreeMap<String, String>,
    netrc: netrc::Netrc,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        choose_tls();
        let http = reqwest::Client::builder()
            .user_agent(concat!("cutool/", env!("CARGO_PKG_VERSION")))
            // The path of a conda channel may hold a token.
            .referer(false)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(Duration::from_secs(settings.timeout.unwrap_or(DEFAULT_STALL_SECONDS)))
            .build();
        let http = http.map_err(|error| {
            Diagnostic::caused_by(&error)
                .hint("install the system's CA certificates, or check SSL_CERT_FILE and HTTPS_PROXY")
        })?;
        Ok(Self { http, tokens: settings.tokens.clone(), netrc: netrc::Netrc::new().unwrap_or_default() })
    }

    /// Credentials go to the host that they are filed under. reqwest drops them on a redirect to another.
    pub async fn get(&self, url: &Url, range: Option<String>) -> Result<Response, Failure> {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let mut request = self.http.get(url.clone());
        if let Some(token) = self.tokens.get(&with_port).or(self.tokens.get(host)) {
            request = request.bearer_auth(token);
        } else if let Some(entry) = self.netrc.hosts.get(host).filter(|_| url.username().is_empty()) {
            request = request.basic_auth(&entry.login, Some(&entry.password));
        }
        if let Some(range) = range {
            request = request.header(header::RANGE, range);
        }
        let response = request.send().await?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::NOT_FOUND => Err(Failure::Absent),
            status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(Failure::Refused(format!("{status}; add a login to ~/.netrc or a token to cutool's settings")))
            }
            status if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
                Err(Failure::Passing { why: status.to_string(), wait: retry_after(&response) })
            }
            status => Err(Failure::Refused(status.to_string())),
        }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    let until = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until)
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // Waiting for a connection again would only delay the news that there is no network.
        let lasting = error.is_redirect() || error.is_builder() || (error.is_connect() && error.is_timeout());
        let untrusted = is_untrusted(&error);
        let why = Diagnostic::caused_by(&error.without_url()).to_string();
        if untrusted {
            return Self::Refused(format!(
                "{why}; if your company has its own authority, name its file in SSL_CERT_FILE"
            ));
        }
        if lasting { Self::Refused(why) } else { Self::Passing { why, wait: None } }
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
            (Failure::Passing { wait, .. }, Some(pause)) if wait.is_none_or(|wait| wait <= LONGEST_WAIT) => {
                tokio::time::sleep(pause.max(wait.unwrap_or_default())).await;
                Ok(())
            }
            _ => Err(failure),
        }
    }
}
