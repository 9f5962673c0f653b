//! Looks a CUDA release up by name, and pins its components for every platform.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::wheels::Wanted;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::version::Version;
use crate::net::{Place, documents};
use crate::ops::Context;
use crate::project::catalog::{Catalog, import};
use crate::project::lock::PinSets;

pub const TOOL: &str = "cuda";
/// Its requirements name the wheel of each component.
const META_WHEEL: &str = "cuda-toolkit";
const LICENSE: &str = "LicenseRef-NVIDIA-Proprietary";
const MAX_MANIFEST: usize = 8 << 20;

pub struct Release {
    pub version: Version,
    /// The recipe that it extends.
    pub base: &'static str,
    /// The value of the option `from`, and the name of the source in the tables of components.
    pub source: &'static str,
    pub pins: PinSets,
}

/// The packages that the tables of components take from `source`.
fn packages<'a>(catalog: &'a Catalog, source: &str) -> Result<BTreeSet<&'a str>> {
    let definitions = catalog.recipes(TOOL)?.iter().map(|recipe| &recipe.definition);
    let rows = definitions.flat_map(|definition| definition.core.values().chain(definition.components.values()));
    Ok(rows.filter_map(|row| row.packages.get(source)).flat_map(|words| words.split_whitespace()).collect())
}

/// One release of [`META_WHEEL`].
struct MetaWheel {
    version: Version,
    /// The start of each project's version, by project.
    requires: BTreeMap<String, Vec<u64>>,
}

impl MetaWheel {
    fn find(context: &Context, version: &[u64]) -> Result<Option<Self>> {
        // A range, such as `<14,>=13.5.79`, starts at the release's own version.
        static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^Requires-Dist: *([\w.-]+)[^;\n]*?[=>]= *(\d+(?:\.\d+)*)").expect("a valid pattern")
        });
        let settings = context.settings()?;
        let Some(found) = Wanted { project: META_WHEEL, version, cpu: "any" }.find(settings)? else { return Ok(None) };
        let parse = |text: &str| text.parse::<Version>().map_err(|error| Diagnostic::caused_by(&error));
        let mut requires = BTreeMap::new();
        for line in REQUIREMENT.captures_iter(&found.metadata(settings)?) {
            requires.insert(line[1].replace('_', "-").to_lowercase(), parse(&line[2])?.numbers().to_vec());
        }
        let version = found.pin.file.as_str().split('-').nth(1).unwrap_or_default().split('.').take(3);
        Ok(Some(Self { version: parse(&version.collect::<Vec<_>>().join("."))?, requires }))
    }

    /// The patch release before this one.
    fn previous(&self, context: &Context) -> Result<Option<Self>> {
        match *self.version.numbers() {
            [major, minor, patch] if patch > 0 => Self::find(context, &[major, minor, patch - 1]),
            _ => Ok(None),
        }
    }
}

/// The newest release that starts with `version`, from NVIDIA's wheels.
pub fn from_wheels(context: &Context, catalog: &Catalog, version: &Version) -> Result<Release> {
    let use_manifest = "or give NVIDIA's list of archives: --manifest redistrib_VERSION.json";
    if version.numbers() < &[13][..] {
        return Err(Diagnostic::new("NVIDIA's wheels hold a whole compiler only from CUDA 13")
            .hint(format!("`cutool list {TOOL}` shows the releases that there are recipes for"))
            .hint(use_manifest));
    }
    let meta = MetaWheel::find(context, version.numbers())?.ok_or_else(|| {
        Diagnostic::new(format!("the wheel index lists no {META_WHEEL} {version}"))
            .hint(format!("`pip index versions {META_WHEEL}` shows the releases that it has"))
            .hint(use_manifest)
    })?;
    context.status(format_args!("pinning the wheels of CUDA {}", meta.version));
    let used = packages(catalog, "wheel")?;
    let is_used = |project: &&String| project.strip_prefix("nvidia-").is_some_and(|name| used.contains(name));
    let mut pins = PinSets::new();
    for cpu in BTreeSet::from_iter(catalog.presets.values().map(|preset| &preset.platform.cpu)) {
        for project in meta.requires.keys().filter(is_used) {
            let find = |meta: &MetaWheel| match meta.requires.get(project) {
                Some(version) => Wanted { project, version, cpu }.find(context.settings()?),
                None => Ok(None),
            };
            let mut found = find(&meta)?;
            if found.is_none() {
                let lacks = format!("the index lacks {project} of CUDA {} for {cpu}", meta.version);
                let previous = meta.previous(context)?;
                found = previous.as_ref().map_or(Ok(None), find)?;
                match previous.filter(|_| found.is_some()) {
                    Some(previous) => context.warn(format_args!("{lacks}; taking that of {}", previous.version)),
                    None => context.warn(format_args!("{lacks}; leaving it out")),
                }
            }
            if let Some(mut pin) = found.map(|found| found.pin) {
                pin.license = Some(LICENSE.to_owned());
                pins.entry(cpu.clone()).or_default().insert(project.clone(), pin);
            }
        }
    }
    Ok(Release { version: meta.version, base: "cuda-wheel", source: "wheel", pins })
}

/// The release that a `redistrib_*.json` describes. `manifest` is its path or its URL.
pub fn from_manifest(context: &Context, catalog: &Catalog, version: &Version, manifest: &str) -> Result<Release> {
    let is_url = manifest.contains("://");
    let place = if is_url { Place::under(manifest, "")? } else { Place::File(manifest.into()) };
    let bad = |why: &str| Diagnostic::new(format!("cannot use {place}: {why}"));
    let bytes = documents::read(std::slice::from_ref(&place), MAX_MANIFEST, context.settings()?)?.remove(0)?;
    let json: serde_json::Value = serde_json::from_slice(&bytes.ok_or_else(|| bad("there is no such file"))?)
        .map_err(|_| bad("it is not JSON"))?;
    let label = json["release_label"].as_str().filter(|_| json["release_product"] == TOOL);
    let label: Version = label.and_then(|text| text.parse().ok()).ok_or_else(|| bad("it names no CUDA release"))?;
    if !label.numbers().starts_with(version.numbers()) {
        return Err(bad(&format!("it describes CUDA {label}, not {version}")));
    }
    // A manifest may be read from a private mirror, but the recipe names the publisher, as every lock does.
    let (folder, used) = (import::redist_folder(TOOL), packages(catalog, "nvidia")?);
    let mut pins = PinSets::new();
    for platform in catalog.presets.values().filter_map(|preset| preset.facts.get("nvidia_platform")?.as_str()) {
        let mut set = import::from_redist(&json, &folder, platform, None)?;
        set.retain(|name, _| used.contains(name.as_str()));
        pins.extend((!set.is_empty()).then(|| (platform.to_owned(), set)));
    }
    Ok(Release { version: label, base: TOOL, source: "nvidia", pins })
}
