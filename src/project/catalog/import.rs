//! Makes pins from what package clients and vendors print, so that no one types a hash.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table};
use url::Url;

use crate::base::artifact::{Artifact, Location, package_name};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;

/// Archives by package name.
pub type Pins = BTreeMap<String, Artifact>;

fn bad(error: impl std::error::Error) -> Diagnostic {
    Diagnostic::caused_by(&error)
}

fn artifact(
    file: &str,
    size: Option<u64>,
    sha256: Sha256,
    from: &[String],
    license: Option<String>,
) -> Result<Artifact> {
    let from = from.iter().map(|from| from.parse::<Location>().map_err(bad)).collect::<Result<_>>()?;
    Ok(Artifact { file: file.parse().map_err(bad)?, size, sha256, from, license, tree: None })
}

/// Keeps only the channel's name and the subdir of `url`, so that the pin holds for any mirror.
fn conda_pin(url: &Url, size: Option<u64>, sha256: Sha256, license: Option<String>) -> Result<(String, Artifact)> {
    let segments: Vec<&str> = url.path_segments().into_iter().flatten().collect();
    let [.., channel, subdir, file] = segments[..] else {
        return Err(Diagnostic::new("a package's URL must end in CHANNEL/SUBDIR/FILE"));
    };
    Ok((package_name(file).to_owned(), artifact(file, size, sha256, &[format!("conda:{channel}/{subdir}")], license)?))
}

/// From the output of `micromamba create --dry-run --json`.
pub fn from_solver(json: &Value) -> Result<Pins> {
    #[derive(Deserialize)]
    struct Record {
        url: Url,
        size: u64,
        sha256: Sha256,
        license: Option<String>,
    }
    let no_plan = || Diagnostic::new("it lists no packages").hint("check that micromamba's solve succeeded");
    let records = Vec::<Record>::deserialize(json.pointer("/actions/LINK").ok_or_else(no_plan)?).map_err(bad)?;
    records.into_iter().map(|record| conda_pin(&record.url, Some(record.size), record.sha256, record.license)).collect()
}

/// From an explicit conda list: one `URL#SHA256` on each line.
pub fn from_explicit_list(text: &str) -> Result<Pins> {
    let lines =
        text.lines().map(str::trim).enumerate().filter(|(_, line)| line.contains("://") && !line.starts_with('#'));
    let pin = |(index, line): (usize, &str)| {
        let url = Url::parse(line).map_err(bad)?;
        let sha256 =
            url.fragment().and_then(|hash| hash.trim_start_matches("sha256:").parse().ok()).ok_or_else(|| {
                Diagnostic::new(format!("line {} has no SHA-256", index + 1))
                    .hint("write the list with `conda list --explicit --sha256`")
            })?;
        conda_pin(&url, None, sha256, None)
    };
    lines.map(pin).collect()
}

/// From an index's link to a wheel.
pub fn wheel(project: &str, file: &str, sha256: Sha256) -> Result<Artifact> {
    artifact(file, None, sha256, &[format!("wheel:{project}")], None)
}

/// Where NVIDIA serves the archives of `product`.
pub fn redist_folder(product: &str) -> String {
    format!("https://developer.download.nvidia.com/compute/{product}/redist")
}

/// From one of NVIDIA's `redistrib_*.json`, which lies at `base`. `variant` is such as `cuda12`.
pub fn from_redist(json: &Value, base: &str, platform: &str, variant: Option<&str>) -> Result<Pins> {
    #[derive(Deserialize)]
    struct Archive {
        relative_path: String,
        sha256: Sha256,
        size: String,
    }
    let mut pins = Pins::new();
    for (name, component) in json.as_object().into_iter().flatten() {
        let by_variant = |entry: &'_ Value| entry.get("sha256").is_none();
        let entry =
            component.get(platform).and_then(|entry| if by_variant(entry) { entry.get(variant?) } else { Some(entry) });
        let Some(entry) = entry else { continue };
        let Archive { relative_path, sha256, size } = Archive::deserialize(entry).map_err(bad)?;
        let file = relative_path.rsplit('/').next().unwrap_or_default();
        let url = format!("{}/{relative_path}", base.trim_end_matches('/'));
        let license = component.get("license").and_then(Value::as_str).map(str::to_owned);
        pins.insert(name.clone(), artifact(file, Some(size.parse().map_err(bad)?), sha256, &[url], license)?);
    }
    Ok(pins)
}

/// From an archive on disk. A wheel's name says where it comes from; for anything else `from` must.
pub fn from_archive(path: &Path, from: &[String], license: Option<String>) -> Result<Pins> {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = package_name(&file).replace('_', "-").to_lowercase();
    let locate = |from: &String| {
        if from.contains("://") && from.ends_with('/') { format!("{from}{file}") } else { from.clone() }
    };
    let mut from: Vec<String> = from.iter().map(locate).collect();
    from.extend((from.is_empty() && file.ends_with(".whl")).then(|| format!("wheel:{name}")));
    if from.is_empty() {
        let error = Diagnostic::new("its name does not say where it comes from");
        return Err(error.hint("add --from URL, or --from debian:POOL-FOLDER"));
    }
    let (sha256, size) = Sha256::of_reader(fs_err::File::open(path)?)?;
    Ok(Pins::from([(name, artifact(&file, Some(size), sha256, &from, license)?)]))
}

/// The text of `recipe` with `pins` as its set called `set`. The rest is kept as it is.
pub fn write_pins(recipe: &str, set: &str, pins: &Pins) -> Result<String> {
    let mut document: DocumentMut = recipe.parse().map_err(bad)?;
    let mut sets = Table::new();
    sets.set_implicit(true);
    let sets = document.entry("pins").or_insert(Item::Table(sets));
    let table = sets.as_table_mut().and_then(|sets| sets.entry(set).or_insert(toml_edit::table()).as_table_mut());
    let table = table.ok_or_else(|| Diagnostic::new(format!("write the recipe's pins as a section, [pins.{set}]")))?;
    table.clear();
    for (name, artifact) in pins {
        let value = serde::Serialize::serialize(artifact, toml_edit::ser::ValueSerializer::new()).map_err(bad)?;
        table.insert(name, Item::Value(value));
    }
    Ok(document.to_string())
}
