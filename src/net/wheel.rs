//! Finding a Python wheel, whose address only its index knows.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::Failure;
use super::clients::ConfiguredBy;
use super::credentials::redact;
use super::http::{self, Client};
use crate::base::artifact::Artifact;

const MAX_PAGE: usize = 32 << 20;

/// The link to `wheel` on its project's page.
pub async fn find_link(client: &Client, page: &Url, by: ConfiguredBy, wheel: &Artifact) -> Result<Url, Failure> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"href=["']([^"']+)["'][^>]*>\s*([^<\s]+)"#).expect("a valid pattern"));
    let mut response = client.get(page, by, None).await?;
    let body = http::body(&mut response, MAX_PAGE).await?;
    let html = String::from_utf8_lossy(&body);
    let link = LINK.captures_iter(&html).find(|link| link[2] == *wheel.file.as_str());
    let url = link.and_then(|link| response.url().join(&link[1].replace("&amp;", "&")).ok());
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
        "--disable-pip-version-check",
        "--no-deps",
        "--only-binary=:all:",
        "--retries=1",
    ]);
    pip.args(platforms.split('.').map(|platform| format!("--platform={platform}")));
    pip.args(python.strip_prefix("cp").map(|version| format!("--python-version={version}")));
    let output = pip.arg("--").arg(format!("{project}=={version}")).stdin(Stdio::null()).output();
    let path = folder.join(&wheel.file);
    let why = match output {
        Ok(output) if output.status.success() && path.exists() => return Ok(path),
        Ok(output) if output.status.success() => "pip chose another file".to_owned(),
        Ok(output) => {
            // Not standard output: there pip quotes the lines of a broken settings file.
            let text = redact(&String::from_utf8_lossy(&output.stderr));
            let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
            format!("pip failed ({})\n    {}", output.status, lines[lines.len().saturating_sub(8)..].join("\n    "))
        }
        Err(error) => format!("cannot start python3: {error}"),
    };
    Err(Failure::Refused(format!("{why}\n  to do without pip, set PIP_INDEX_URL, or wheel-index in cutool's settings")))
}
