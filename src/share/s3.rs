//! S3-compatible storage. It is read through signed links, so that downloads work as they do from any web server.
//!
//! Keys come from the usual variables and from nowhere else: no instance or container service is ever asked.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AwsCredential};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
};
use object_store::path::Path;
use object_store::signer::{Method, Signer};
use object_store::{ClientOptions, ObjectStoreExt, RetryConfig, StaticCredentialProvider};
use tokio::runtime::Runtime;
use url::Url;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;
use crate::base::variable;
use crate::net;

/// A larger file is sent in parts of this size.
const PART: u64 = 16 << 20;
const LINK_LIFE: Duration = Duration::from_secs(12 * 3600);

pub struct Bucket {
    client: AmazonS3,
    prefix: Path,
    has_keys: bool,
    runtime: &'static Runtime,
}

impl Bucket {
    /// `address` is `BUCKET` or `BUCKET/PREFIX`.
    pub fn open(address: &str, settings: &Settings) -> Result<Self> {
        let (name, prefix) = address.split_once('/').unwrap_or((address, ""));
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION")).unwrap_or("us-east-1".into());
        let is_word =
            |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_word(name) || !is_word(&region) {
            return Err(Diagnostic::new("the name of the cache's bucket or region is not usable")
                .hint("write s3://BUCKET/PREFIX, check AWS_REGION, and put keys in variables, not in the URL"));
        }
        let keys = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"));
        let has_keys = keys.is_some();
        // Given even if empty, since the library would otherwise look for a metadata service.
        let (key_id, secret_key) = keys.unwrap_or_default();
        let credential = AwsCredential { key_id, secret_key, token: variable("AWS_SESSION_TOKEN") };
        if !credential
            .key_id
            .chars()
            .chain(credential.token.iter().flat_map(|token| token.chars()))
            .all(|c| c.is_ascii_graphic())
        {
            return Err(Diagnostic::new("AWS_ACCESS_KEY_ID or AWS_SESSION_TOKEN holds a character that no key has")
                .hint("look for a space or a line break at its end"));
        }
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_region(region)
            .with_credentials(Arc::new(StaticCredentialProvider::new(credential)))
            .with_http_connector(Transport(net::upload_client(settings)?))
            .with_retry(RetryConfig { max_retries: 5, ..RetryConfig::default() });
        if let Some(endpoint) = variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL")) {
            let plain = |url: &Url| {
                matches!(url.scheme(), "http" | "https") && url.password().is_none() && url.username().is_empty()
            };
            let url = Url::parse(&endpoint).ok().filter(plain).ok_or_else(|| {
                Diagnostic::new("AWS_ENDPOINT_URL is not usable").hint("write https://HOST or http://HOST:PORT")
            })?;
            builder = builder.with_allow_http(url.scheme() == "http").with_endpoint(url);
        }
        let runtime = net::runtime()?;
        Ok(Self { client: builder.build().map_err(failed)?, prefix: prefix.into(), has_keys, runtime })
    }

    fn path(&self, name: &str) -> Path {
        self.prefix.parts().chain(Path::from(name).parts()).collect()
    }

    /// Asks no server. With no keys the link is unsigned, which is right for a public bucket.
    pub fn link(&self, name: &str) -> Result<Url> {
        let signed = self.runtime.block_on(self.client.signed_url(Method::GET, &self.path(name), LINK_LIFE));
        let mut url = signed.map_err(failed)?;
        if !self.has_keys {
            url.set_query(None);
        }
        Ok(url)
    }

    pub fn check_writable(&self) -> Result<()> {
        let error = || Diagnostic::new("there are no keys to write to the bucket with").hint(KEYS);
        self.has_keys.ok_or_else(error)
    }

    pub fn size(&self, name: &str) -> Result<Option<u64>> {
        match self.runtime.block_on(self.client.head(&self.path(name))) {
            Ok(meta) => Ok(Some(meta.size)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(failed(error)),
        }
    }

    pub fn put(&self, name: &str, mut content: impl Read) -> Result<()> {
        let mut next = || {
            let mut part = Vec::new();
            content.by_ref().take(PART).read_to_end(&mut part).map(|_| part)
        };
        let (path, mut part) = (self.path(name), next()?);
        self.runtime.block_on(async {
            if (part.len() as u64) < PART {
                return self.client.put(&path, part.into()).await.map(drop).map_err(failed);
            }
            let mut upload = self.client.put_multipart(&path).await.map_err(failed)?;
            let sent = async {
                while !part.is_empty() {
                    upload.put_part(std::mem::take(&mut part).into()).await.map_err(failed)?;
                    part = next()?;
                }
                upload.complete().await.map(drop).map_err(failed)
            };
            let sent = sent.await;
            if sent.is_err() {
                // Parts that are left behind cost money. The first error is the one to report.
                let _ = upload.abort().await;
            }
            sent
        })
    }
}

const KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; AWS_ENDPOINT_URL and AWS_REGION name the server";

fn failed(error: object_store::Error) -> Diagnostic {
    // Its text holds its causes and the server's answer, which may repeat the request's headers.
    let secrets = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].into_iter().filter_map(variable);
    let text = secrets.fold(error.to_string(), |text, secret| text.replace(&secret, "***"));
    // What follows this tag is the request again, in hexadecimal too.
    let text = text.split("<CanonicalRequest").next().unwrap_or_default();
    Diagnostic::new(net::redact(text)).hint(format!("check that the bucket exists, and {KEYS}"))
}

/// Gives the library cutool's own HTTP client.
#[derive(Debug, Clone)]
struct Transport(reqwest::Client);

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let failed = |error: reqwest::Error| {
            // The kind decides whether the library tries again.
            let kind = if error.is_connect() { HttpErrorKind::Connect } else { HttpErrorKind::Interrupted };
            HttpError::new(kind, Diagnostic::caused_by(&error.without_url()))
        };
        let (head, body) = request.into_parts();
        let request = self.0.request(head.method, head.uri.to_string()).headers(head.headers);
        let answer = request.body(reqwest::Body::wrap(body)).send().await.map_err(failed)?;
        let mut response = HttpResponse::new(Vec::new().into());
        (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
        *response.body_mut() = answer.bytes().await.map_err(failed)?.into();
        Ok(response)
    }
}
