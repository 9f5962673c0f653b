//! Builds the HTTP clients: timeouts, proxies and certificates.

use std::path::Path;
use std::time::Duration;

use reqwest::{Certificate, ClientBuilder, NoProxy, Proxy};
use url::Url;

use super::clients::Transport;
use super::runtime::Resolver;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;

/// Enough for two dead name servers, at five seconds each.
const DEFAULT_CONNECT_SECONDS: u64 = 15;
const DEFAULT_STALL_SECONDS: u64 = 30;

#[derive(Debug, Clone, Copy)]
pub struct Timeouts {
    pub connect: Duration,
    pub stall: Duration,
}

impl Timeouts {
    pub fn new(settings: &Settings) -> Self {
        let seconds = |seconds: u64| Duration::from_secs(seconds.clamp(1, 86_400));
        let stall = seconds(settings.timeout.unwrap_or(DEFAULT_STALL_SECONDS));
        // The wait for an answer includes connecting, and must not cut that short.
        let stall = stall.max(settings.connect_timeout.map_or(stall, |connect| seconds(connect.saturating_add(1))));
        Self { connect: seconds(settings.connect_timeout.unwrap_or(DEFAULT_CONNECT_SECONDS)), stall }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Certificates {
    Checked,
    Unchecked,
}

impl Transport {
    pub fn certificates_of(&self, url: &Url) -> Certificates {
        let host = url.host_str().unwrap_or_default();
        let names = ["*", host, &format!("{host}:{}", url.port_or_known_default().unwrap_or_default())];
        let is_listed = self.unverified.iter().any(|name| names.contains(&name.as_str()));
        if is_listed { Certificates::Unchecked } else { Certificates::Checked }
    }
}

/// It follows no redirect, since each address needs its own decision on credentials.
pub fn client(timeouts: Timeouts, transport: &Transport, certificates: Certificates) -> Result<reqwest::Client> {
    // An error only means that this was done before.
    #[expect(deprecated, reason = "aws-lc adds post-quantum key exchange, and minutes to every install")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let own = transport.authorities.as_deref().map_or(Ok(Vec::new()), authorities)?;
    let builder = || {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("cutool/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .dns_resolver(Resolver::default())
            .connect_timeout(timeouts.connect)
            .read_timeout(timeouts.stall)
            .tls_danger_accept_invalid_certs(certificates == Certificates::Unchecked);
        with_proxies(builder, transport)
    };
    let client = match builder()?.tls_certs_merge(own.clone()).build() {
        // The system has no authorities, as in a slim image. Plain http needs none.
        Err(_) => builder()?.tls_certs_only(own).build(),
        client => client,
    };
    client.map_err(|error| Diagnostic::caused_by(&error))
}

fn authorities(path: &Path) -> Result<Vec<Certificate>> {
    let files = match path.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect(),
        Err(_) => vec![path.to_owned()],
    };
    let read = |file| Certificate::from_pem_bundle(&std::fs::read(file).ok()?).ok();
    let found: Vec<Certificate> = files.iter().filter_map(read).flatten().collect();
    if found.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no certificate that can be read", path.display())));
    }
    Ok(found)
}

fn with_proxies(builder: ClientBuilder, transport: &Transport) -> Result<ClientBuilder> {
    if transport.proxies.is_empty() {
        return Ok(builder);
    }
    let parse = |(key, address): (&String, &String)| {
        let url = Url::parse(&if address.contains("://") { address.clone() } else { format!("http://{address}") });
        let url =
            url.map_err(|error| Diagnostic::new(format!("a proxy in conda's or pip's settings is no URL: {error}")))?;
        Ok((key.clone(), url))
    };
    let proxies: std::collections::BTreeMap<_, _> = transport.proxies.iter().map(parse).collect::<Result<_>>()?;
    let choose = move |url: &Url| {
        let (scheme, host) = (url.scheme(), url.host_str()?);
        let named = [&format!("{scheme}://{host}"), scheme, "all"].into_iter().find_map(|key| proxies.get(key));
        // Naming one proxy turns off the library's own reading of the variables.
        let mut variables =
            [scheme, "all"].into_iter().flat_map(|key| [format!("{key}_proxy"), format!("{key}_proxy").to_uppercase()]);
        named.map(Url::to_string).or_else(|| variables.find_map(|name| crate::base::variable(&name)))
    };
    Ok(builder.proxy(Proxy::custom(choose).no_proxy(NoProxy::from_env())))
}
