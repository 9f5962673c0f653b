//! Finding a Python wheel, whose address only its index knows.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::Failure;
use super::http::Client;
use crate::base::artifact::Artifact;

const MAX_PAGE: usize = 32 << 20;

/// The link to `wheel` on its project's page.
pub async fn find_link(client: &Client, page: &Url, wheel: &Artifact) -> Result<Url, Failure> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"href=["']([^"']+)["'][^>]*>\s*([^<\s]+)"#).expect("a valid pattern"));
    let mut response = client.get(page, None).await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < MAX_PAGE) {
        body.extend(chunk);
    }
    let html = String::from_utf8_lossy(&body);
    let link = LINK.captures_iter(&html).find(|link| link[2] == *wheel.file.as_str());
    // Unless the page has moved, a relative link inherits the login in the index's address.
    let base = if response.url().path() == page.path() { page } else { response.url() };
    let url = link.and_then(|link| base.join(&link[1].replace("&amp;", "&")).ok());
    url.ok_or_else(|| Failure::Refused("the index does not list it".into()))
}

/// Lets pip download `wheel` into `folder`.
pub fn pip_download(wheel: &Artifact, folder: &Path) -> Result<PathBuf, Failure> {
    let name = wheel.file.as_str().trim_end_matches(".whl");
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-+!".contains(c));
    let ([project, version, .., python, _abi, platforms], true) = (&name.split('-').collect::<Vec<_>>()[..], plain)
    else {
        return Err(Failure::Refused("its name is not that of a wheel".into()));
    };
    let mut pip = Command::new("python3");
    // From `folder`, so that no `pip.py` of the project's is what runs.
    pip.current_dir(folder).args([
        "-m",
        "pip",
        "download",
        "--quiet",
        "--no-deps",
        "--only-binary=:all:",
        "--retries=1",
    ]);
    pip.args(platforms.split('.').map(|platform| format!("--platform={platform}")));
    pip.args(python.strip_prefix("cp").map(|version| format!("--python-version={version}")));
    let status = pip.arg("--").arg(format!("{project}=={version}")).stdin(Stdio::null()).output();
    let path = folder.join(&wheel.file);
    if status.is_ok_and(|output| output.status.success()) && path.exists() {
        return Ok(path);
    }
    Err(Failure::Refused(
        "pip is absent or did not get it; set PIP_INDEX_URL, or wheel-index in cutool's settings".into(),
    ))
}
