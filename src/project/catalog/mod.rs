//! What can be had: the recipes and presets in the binary, and those that a project adds.

pub mod import;
mod preset;
mod recipe;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
pub use preset::{Host, HostAccess, Preset};
pub use recipe::{Choice, Definition, GpuSupport, Part, PinSets, Recipe, Rule, Status};

use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::digest::{ContentHash, Key};
use crate::base::gpu::{Names, Vendor};

/// A project's own `recipes` and `toolchains` folders are in this one, beside its manifest.
pub const PROJECT_FOLDER: &str = ".cutool";

/// Holds a folder of generated files for each host, and one for all hosts.
const PINS: &str = "recipes/pins/";
const ANY_HOST: &str = "any";

static RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/recipes");
static TOOLCHAINS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/toolchains");

/// Texts by their path under the catalog's root, such as `recipes/gcc.toml`.
pub type Files = BTreeMap<String, Arc<Source>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Project,
    Shipped,
}

#[derive(Debug, Default)]
pub struct Catalog {
    /// The recipes of each tool, best first: the project's, then the proven, then the newest.
    pub tools: BTreeMap<String, Vec<Recipe>>,
    pub presets: BTreeMap<String, Preset>,
    pub hosts: Vec<Host>,
    pub gpus: Names,
    /// Files that templates can include, by their name in `recipes/files`.
    pub includes: BTreeMap<String, String>,
    /// The hash of each known tree, by its key.
    pub trees: BTreeMap<Key, ContentHash>,
    /// Of the project's own files, if it has any.
    pub digest: Option<ContentHash>,
}

/// Reads the recipes and presets of the project in `root`.
pub fn project_files(root: &Path) -> Result<Files> {
    let mut files = Files::new();
    let base = root.join(PROJECT_FOLDER);
    // Their text reaches the lock and the builds, so a link must not bring in a file of the user's.
    let stays_inside = |path: &Path| -> Result<()> {
        if fs_err::canonicalize(path)?.starts_with(fs_err::canonicalize(root)?) {
            return Ok(());
        }
        Err(Diagnostic::new(format!("{} leads out of the project", path.display()))
            .hint("replace the link with a copy"))
    };
    let mut folders = Vec::from(["recipes", "recipes/files", "toolchains"].map(String::from));
    for platform in fs_err::read_dir(base.join(PINS)).into_iter().flatten() {
        folders.push(format!("{PINS}{}", platform?.file_name().display()));
    }
    for folder in folders.iter().filter(|folder| base.join(folder).is_dir()) {
        stays_inside(&base.join(folder))?;
        for entry in fs_err::read_dir(base.join(folder))? {
            let entry = entry?;
            let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
            if name.starts_with('.') || kind.is_dir() || !(name.ends_with(".toml") || folder == "recipes/files") {
                continue;
            }
            if kind.is_symlink() {
                stays_inside(&entry.path())?;
            }
            let text = Source::read(&entry.path())?.text.replace("\r\n", "\n");
            files.insert(format!("{folder}/{name}"), Source::new(entry.path(), text));
        }
    }
    Ok(files)
}

pub fn digest(files: &Files) -> Option<ContentHash> {
    let texts: Vec<_> = files.iter().map(|(name, source)| (name, &source.text)).collect();
    (!texts.is_empty()).then(|| ContentHash::of(&crate::base::digest::to_json(&texts)))
}

fn shipped_files() -> Files {
    let folders = std::iter::once(&RECIPES).chain(RECIPES.dirs()).chain(RECIPES.dirs().flat_map(Dir::dirs));
    let recipes = folders.flat_map(Dir::files).map(|file| ("recipes", file));
    let files = recipes.chain(TOOLCHAINS.files().map(|file| ("toolchains", file)));
    let read = |(folder, file): (&str, &include_dir::File<'_>)| {
        let name = format!("{folder}/{}", file.path().display());
        Some((name.clone(), Source::new(name, file.contents_utf8()?)))
    };
    files.filter_map(read).collect()
}

impl Catalog {
    /// The shipped catalog. A file of the project's replaces the shipped one of the same name.
    pub fn load(project: &Files) -> Result<Self> {
        let mut catalog = Self { digest: digest(project), ..Self::default() };
        let mut definitions = BTreeMap::new();
        let mut pin_files = Vec::new();
        let shipped = shipped_files();
        for (origin, files) in [(Origin::Shipped, &shipped), (Origin::Project, project)] {
            for (path, source) in files {
                let (folder, name) = path.rsplit_once('/').unwrap_or_default();
                match (folder, name.strip_suffix(".toml")) {
                    ("recipes/files", _) => drop(catalog.includes.insert(name.to_owned(), source.text.clone())),
                    (_, Some("trees")) if folder != "toolchains" => {
                        catalog.trees.extend(source.parse_toml::<BTreeMap<Key, ContentHash>>()?)
                    }
                    ("recipes", Some(id)) => drop(definitions.insert(id.to_owned(), (origin, source.parse_toml()?))),
                    (_, Some(id)) if folder.starts_with(PINS) => {
                        pin_files.push((origin, &folder[PINS.len()..], id, source))
                    }
                    ("toolchains", Some("hosts")) if origin == Origin::Shipped => {
                        catalog.hosts = source.parse_toml::<preset::Hosts>()?.host;
                    }
                    ("toolchains", Some("gpus")) => {
                        drop(catalog.gpus.gpu.splice(..0, source.parse_toml::<Names>()?.gpu))
                    }
                    ("toolchains", Some("drivers")) | (_, None) => {}
                    (_, Some(name)) => {
                        let name = name.to_lowercase();
                        catalog.presets.insert(name.clone(), Preset { name, ..source.parse_toml()? });
                    }
                }
            }
        }
        // A recipe that holds pins itself stands alone, so the shipped pins of its name are not added to it.
        pin_files.retain(|(origin, _, id, _)| {
            let has_pins = |(_, definition): &(Origin, Definition)| !definition.pins.is_empty();
            *origin == Origin::Project || !definitions.get(*id).is_some_and(has_pins)
        });
        for (_, host, id, source) in pin_files {
            let orphan = || Diagnostic::new(format!("recipes/pins/{host}/{id}.toml has no recipe {id}.toml"));
            let (_, definition) = definitions.get_mut(id).ok_or_else(orphan)?;
            let sets = match host {
                ANY_HOST => &mut definition.pins,
                host => definition.host_pins.entry(host.to_owned()).or_default(),
            };
            sets.extend(source.parse_toml::<PinFile>()?.pins);
        }
        for id in definitions.iter().filter(|(_, (_, definition))| Definition::is_release(definition)).map(|(id, _)| id)
        {
            let recipe =
                inherit(id, &definitions).map_err(|error| error.context(format_args!("in the recipe {id}.toml")))?;
            catalog.tools.entry(recipe.tool.clone()).or_default().push(recipe);
        }
        for recipes in catalog.tools.values_mut() {
            recipes.sort_by_cached_key(|recipe| {
                (recipe.origin, recipe.status(), std::cmp::Reverse(recipe.version.clone()))
            });
        }
        Ok(catalog)
    }

    pub fn recipes(&self, tool: &str) -> Result<&[Recipe]> {
        let unknown = || Diagnostic::unknown("tool", tool, self.tools.keys().map(String::as_str));
        self.tools.get(tool).map(Vec::as_slice).ok_or_else(unknown)
    }

    pub fn preset(&self, name: &str) -> Result<&Preset> {
        let meant = |preset: &&Preset| preset.known_as.iter().any(|word| word == name);
        let choices: Vec<&Preset> =
            self.presets.get(name).map_or_else(|| self.presets.values().filter(meant).collect(), |preset| vec![preset]);
        match choices[..] {
            [preset] => Ok(preset),
            [] => Err(Diagnostic::unknown("target", name, self.presets.keys().map(String::as_str))),
            _ => {
                let error = Diagnostic::new(format!("`{name}` could mean several targets, whose GPU libraries differ"));
                Err(choices
                    .iter()
                    .fold(error, |error, preset| error.hint(format!("\"{}\": {}", preset.name, preset.description))))
            }
        }
    }

    /// The host called `name`, which is that of this machine outside of tests.
    pub fn host(&self, name: &str) -> Result<&Host> {
        self.hosts.iter().find(|host| host.name == name).ok_or_else(|| {
            let hosts = self.hosts.iter().map(|host| host.name.as_str()).collect::<Vec<_>>().join(", ");
            Diagnostic::new(format!("no recipe has compilers that run on {name}")).hint(format!(
                "build on {hosts}, and name this kind of machine in `targets`; `cutool lock` works anywhere"
            ))
        })
    }

    /// The tool whose job it is to compile for `vendor`'s GPUs.
    pub fn compiler_for(&self, vendor: Vendor) -> Option<&str> {
        let always = |gpus: &GpuSupport| gpus.compiles && gpus.vendor == vendor && gpus.when.is_none();
        self.tools
            .values()
            .flatten()
            .find(|recipe| recipe.definition.gpus.iter().any(always))
            .map(|recipe| recipe.tool.as_str())
    }

    /// How a manifest would ask for `recipe`: `14`, or `12.8` where the first number is not enough.
    pub fn short_version(&self, recipe: &Recipe) -> String {
        let mut siblings = self.tools.get(&recipe.tool).into_iter().flatten().map(|other| &other.version);
        let alike = siblings.any(|other| other.prefix(1) == recipe.version.prefix(1) && *other != recipe.version);
        recipe.version.prefix(if alike { 2 } else { 1 })
    }
}

/// A file under `recipes/pins`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct PinFile {
    pins: PinSets,
}

impl Definition {
    fn is_release(&self) -> bool {
        self.version.is_some()
    }
}

fn inherit(id: &str, definitions: &BTreeMap<String, (Origin, Definition)>) -> Result<Recipe> {
    let mut chain = Vec::new();
    let mut next = Some(id);
    while let Some(name) = next {
        let unknown = || Diagnostic::unknown("base recipe", name, definitions.keys().map(String::as_str));
        let link = definitions.get(name).ok_or_else(unknown)?;
        if chain.len() == definitions.len() {
            return Err(
                Diagnostic::new("it extends itself").hint("a file that replaces a shipped one must stand alone")
            );
        }
        chain.push(link);
        next = link.1.extends.as_deref();
    }
    let mut definition = Definition::default();
    chain.iter().rev().for_each(|(_, link)| definition.extend(link.clone()));
    let plain = |name: &String| !name.is_empty() && name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    let (Some(tool), Some(version)) = (definition.name.clone().filter(plain), definition.version.clone()) else {
        return Err(Diagnostic::new("it has no usable name").hint("add name = \"TOOL\", in lower case, digits and `-`"));
    };
    Ok(Recipe { id: id.to_owned(), tool, version, origin: chain[0].0, definition })
}
