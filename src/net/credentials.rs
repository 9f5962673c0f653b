//! Which login goes to which server, and keeping logins out of messages.
//!
//! A lock, a redirect or an index page can name any address. So a credential that is filed under a bare host goes
//! only to that host's usual https port, or to an origin (scheme, host and port) that the user has configured.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

use crate::base::settings::Settings;

#[derive(PartialEq, Eq)]
pub enum Login {
    Bearer(String),
    Basic { user: String, password: String },
}

pub struct Credentials {
    tokens: BTreeMap<String, String>,
    /// The error is a message that quotes nothing of the file.
    netrc: Result<netrc::Netrc, String>,
    /// The addresses in cutool's settings.
    configured: Vec<Url>,
}

impl Credentials {
    pub fn new(settings: &Settings) -> Self {
        let netrc = netrc::Netrc::get_file().map_or(Ok(netrc::Netrc::default()), |path| {
            netrc::Netrc::from_file(&path).map_err(|_| format!("{} cannot be read as a netrc file", path.display()))
        });
        let single = [&settings.mirror, &settings.cache, &settings.wheel_index, &settings.debian_mirror];
        let addresses =
            single.into_iter().flatten().chain(settings.conda_channels.values()).chain(settings.rewrite.values());
        let configured = addresses.filter_map(|address| address.parse().ok()).collect();
        Self { tokens: settings.tokens.clone(), netrc, configured }
    }

    /// `also_configured` holds the addresses in the settings of conda, pip or apt that the request comes from.
    pub fn login_for(&self, url: &Url, also_configured: &[Url]) -> Option<Login> {
        let origin = url.origin();
        let own = || self.configured.iter().chain(also_configured).filter(|own| own.origin() == origin);
        let (is_own, is_https) = (own().next().is_some(), url.scheme() == "https");
        let host = url.host_str()?;
        let with_port = (is_own || is_https).then_some(format!("{host}:{}", url.port_or_known_default()?));
        let bare_host = (is_own || is_https && url.port().is_none()).then_some(host);

        let by_origin = self.tokens.iter().find(|(key, _)| Url::parse(key).is_ok_and(|key| key.origin() == origin));
        let token = by_origin
            .map(|(_, token)| token)
            .or_else(|| self.tokens.get(&with_port?))
            .or_else(|| self.tokens.get(bare_host?));
        let from_netrc = || {
            let entry = self.netrc.as_ref().ok()?.hosts.get(bare_host?)?;
            Some(Login::Basic { user: entry.login.clone(), password: entry.password.clone() })
        };
        login_in(url)
            .or_else(|| token.cloned().map(Login::Bearer))
            .or_else(from_netrc)
            .or_else(|| own().find_map(login_in))
    }

    /// What to do about a server that wants a login.
    pub fn advice(&self, url: &Url) -> String {
        match &self.netrc {
            Err(fault) => fault.clone(),
            Ok(_) if url.scheme() == "https" && url.port().is_none() => {
                "add a login to ~/.netrc or a token to cutool's settings".into()
            }
            Ok(_) => format!(
                "set tokens.\"{}\" in cutool's settings; a login in ~/.netrc goes to plain http or another port only at \
                 an address in your settings",
                url.origin().ascii_serialization()
            ),
        }
    }
}

fn login_in(url: &Url) -> Option<Login> {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = (decode(url.username()), decode(url.password().unwrap_or_default()));
    (!user.is_empty() || !password.is_empty()).then_some(Login::Basic { user, password })
}

/// `text` without what may be secret in the addresses that it holds: a login, a conda token or a query.
pub fn redact(text: &str) -> String {
    static RULES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [(r"://\S*@", "://***@"), (r"[^\s/:]+:[^\s/]+@", "***@"), (r"/t/[^\s/]+", "/t/***"), (r"\?\S+", "")]
            .map(|(pattern, replacement)| (Regex::new(pattern).expect("a valid pattern"), replacement))
    });
    RULES.iter().fold(text.to_owned(), |text, (pattern, replacement)| pattern.replace_all(&text, *replacement).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_the_origins_that_it_is_for() {
        for (key, mirror, url, sent) in [
            ("a.test", "", "https://a.test/x", true),
            ("a.test", "", "https://a.test:8443/x", false),
            ("a.test", "", "http://a.test/x", false),
            ("a.test", "", "https://b.a.test/x", false),
            ("a.test", "https://a.test/", "http://a.test:443/x", false),
            ("a.test", "http://a.test:81/m", "http://a.test:81/x", true),
            ("a.test", "http://a.test:81/m", "http://a.test:82/x", false),
            ("a.test:8443", "", "https://a.test:8443/x", true),
            ("a.test:8443", "", "http://a.test:8443/x", false),
            ("http://a.test:81", "", "http://a.test:81/x", true),
            ("https://a.test", "http://a.test/", "http://a.test/x", false),
        ] {
            let tokens = [(key.to_owned(), "token".to_owned())].into();
            let credentials =
                Credentials::new(&Settings { tokens, mirror: Some(mirror.into()), ..Settings::default() });
            assert_eq!(credentials.login_for(&url.parse().unwrap(), &[]).is_some(), sent, "{key} {mirror} {url}");
        }
    }

    #[test]
    fn addresses_lose_their_secrets() {
        assert_eq!(redact("at https://s/1@a.test/t/s2/x?k=s3 and me:s4@b"), "at https://***@a.test/t/***/x and ***@b");
    }
}
