//! Finds a wheel by its project and version, on the user's index or else through pip.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::artifact::Artifact;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;
use crate::base::settings::Settings;
use crate::net::{self, Job, Place, documents};
use crate::project::catalog::import;

/// For a project's page, and for a wheel that is read whole.
const MAX_BYTES: usize = 32 << 20;

/// The newest wheel of `project` whose version starts with `version`.
pub struct Wanted<'a> {
    pub project: &'a str,
    pub version: &'a [u64],
    pub cpu: &'a str,
}

pub struct Found {
    pub pin: Artifact,
    place: Place,
    /// Holds the file, if pip has downloaded it.
    _folder: Option<tempfile::TempDir>,
}

impl Wanted<'_> {
    pub fn find(&self, settings: &Settings) -> Result<Option<Found>> {
        for place in indexes(self.project, settings)? {
            let found = match place {
                Place::Index(page, by) | Place::Url(page, by) => self.on_page(&Place::Url(page, by), settings)?,
                Place::File(path) => self.in_folder(path.parent().unwrap_or(&path))?,
                Place::Pip if settings.offline => None,
                Place::Pip => self.through_pip()?,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Orders the files that fit, oldest first. A pre-release does not fit.
    fn rank(&self, file: &str) -> Option<(Vec<u64>, u64)> {
        let [_, version, .., platforms] = file.strip_suffix(".whl")?.split('-').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (release, post) = version.split_once(".post").unwrap_or((version, "0"));
        let release: Vec<u64> = release.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let runs = platforms == "any" || platforms.contains("linux") && platforms.ends_with(self.cpu);
        (runs && release.starts_with(self.version)).then_some((release, post.parse().ok()?))
    }

    fn on_page(&self, page: &Place, settings: &Settings) -> Result<Option<Found>> {
        static LINK: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"<a\s[^>]*?href=["']([^"']+)["'][^>]*>\s*([^<\s]+)"#).expect("a valid pattern")
        });
        let (Place::Url(base, by), Some(html)) = (page, read(page, settings)?) else { return Ok(None) };
        let html = String::from_utf8_lossy(&html);
        let links = LINK.captures_iter(&html).filter(|link| !link[0].contains("data-yanked"));
        let ranked = links.filter_map(|link| Some((self.rank(&link[2])?, link)));
        let Some((_, link)) = ranked.max_by(|a, b| a.0.cmp(&b.0)) else { return Ok(None) };
        let url = base.join(&link[1].replace("&amp;", "&")).map_err(|error| Diagnostic::caused_by(&error))?;
        let sha256 = url.fragment().and_then(|hash| hash.strip_prefix("sha256=")?.parse().ok()).ok_or_else(|| {
            Diagnostic::new(format!("{page} gives no SHA-256 for {}", &link[2]))
                .hint("use an index whose links end in #sha256=")
        })?;
        let pin = import::wheel(self.project, &link[2], sha256)?;
        Ok(Some(Found { pin, place: Place::Url(url, *by), _folder: None }))
    }

    fn in_folder(&self, folder: &Path) -> Result<Option<Found>> {
        let paths = fs_err::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let rank = |path: PathBuf| Some((self.rank(path.file_name()?.to_str()?)?, path));
        let Some((_, path)) = paths.filter_map(rank).max() else { return Ok(None) };
        let pin = import::from_archive(&path, &[], None)?.into_values().next();
        Ok(pin.map(|pin| Found { pin, place: Place::File(path), _folder: None }))
    }

    /// pip tells a wheel's hash only by downloading it.
    fn through_pip(&self) -> Result<Option<Found>> {
        let folder = tempfile::tempdir()?;
        let version = self.version.iter().map(u64::to_string).collect::<Vec<_>>().join(".");
        let tags = (17..=28).map(|minor| format!("manylinux_2_{minor}")).chain(["manylinux2014".to_owned()]);
        // From `folder`, so that no `pip.py` of the project's is what runs.
        let output = Command::new("python3")
            .current_dir(folder.path())
            .args(["-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"])
            .args(tags.map(|tag| format!("--platform={tag}_{}", self.cpu)))
            .args(["--", &format!("{}=={version}.*", self.project)])
            .stdin(Stdio::null())
            .output();
        let needs_index = "to do without pip, set PIP_INDEX_URL, or wheel-index in cutool's settings";
        let output =
            output.map_err(|error| Diagnostic::from(error).context("cannot start python3").hint(needs_index))?;
        // pip's exit status is the same for a wheel that is absent and for an index that cannot be reached.
        let log = net::redact(&String::from_utf8_lossy(&output.stderr));
        if !output.status.success() && (log.contains("Retrying") || !log.contains("No matching distribution")) {
            let error = Diagnostic::new(format!("pip cannot download {} {version}", self.project));
            return Err(error.note(log.trim()).hint(needs_index));
        }
        Ok(self.in_folder(folder.path())?.map(|found| Found { _folder: Some(folder), ..found }))
    }
}

impl Found {
    /// The text of its `METADATA`.
    pub fn metadata(&self, settings: &Settings) -> Result<String> {
        let bad = |why: &str| Diagnostic::new(format!("cannot read {}: {why}", self.pin.file));
        let bytes = read(&self.place, settings)?.ok_or_else(|| bad("the index's link to it is dead"))?;
        if Sha256::of_reader(&bytes[..])?.0 != self.pin.sha256 {
            return Err(bad("its SHA-256 is not the one that the index gives"));
        }
        let mut zip = zip::ZipArchive::new(std::io::Cursor::new(bytes)).map_err(|_| bad("it is no wheel"))?;
        for index in 0..zip.len() {
            let member = zip.by_index(index).map_err(|_| bad("it is damaged"))?;
            if member.name_raw().ends_with(b".dist-info/METADATA") {
                return Ok(std::io::read_to_string(std::io::Read::take(member, MAX_BYTES as u64))?);
            }
        }
        Err(bad("it has no METADATA"))
    }
}

fn read(place: &Place, settings: &Settings) -> Result<Option<Vec<u8>>> {
    documents::read(std::slice::from_ref(place), MAX_BYTES, settings)?.pop().unwrap_or(Ok(None))
}

/// Where a download would look for a wheel of `project`, were there no mirror: a mirror knows only hashes.
fn indexes(project: &str, settings: &Settings) -> Result<Vec<Place>> {
    struct AnyWheel(Artifact);
    impl Job for AnyWheel {
        type Staged = ();
        fn artifact(&self) -> &Artifact {
            &self.0
        }
        fn stage(&self, _: &mut net::Input<'_>) -> Result<()> {
            Ok(())
        }
        fn publish(&self, (): ()) -> Result<()> {
            Ok(())
        }
    }
    let any = import::wheel(project, "any.whl", Sha256::of_reader(std::io::empty())?.0)?;
    AnyWheel(any).places(&Settings { mirror: None, ..settings.clone() })
}
