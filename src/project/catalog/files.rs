//! The catalog's texts: those in the binary, and those in a project's `.cutool` folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use include_dir::{Dir, include_dir};

use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::digest::{ContentHash, to_json};

/// A project's own `recipes` and `toolchains` folders are in this one, beside its manifest.
pub const PROJECT_FOLDER: &str = ".cutool";

/// Holds a folder of generated files for each host, and one for all hosts.
pub(super) const PINS: &str = "recipes/pins/";

static RECIPES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/recipes");
static TOOLCHAINS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/toolchains");

/// Texts by their path under the catalog's root, such as `recipes/gcc.toml`.
pub type Files = BTreeMap<String, Arc<Source>>;

/// Reads the recipes and presets of the project in `root`.
pub fn project_files(root: &Path) -> Result<Files> {
    let mut files = Files::new();
    let base = root.join(PROJECT_FOLDER);
    if !base.is_dir() {
        return Ok(files);
    }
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

pub(super) fn digest(files: &Files) -> Option<ContentHash> {
    let texts: Vec<_> = files.iter().map(|(name, source)| (name, &source.text)).collect();
    (!texts.is_empty()).then(|| ContentHash::of(&to_json(&texts)))
}

/// The texts in the binary.
pub fn shipped_files() -> &'static Files {
    &SHIPPED
}

static SHIPPED: LazyLock<Files> = LazyLock::new(|| {
    let folders = std::iter::once(&RECIPES).chain(RECIPES.dirs()).chain(RECIPES.dirs().flat_map(Dir::dirs));
    let recipes = folders.flat_map(Dir::files).map(|file| ("recipes", file));
    let files = recipes.chain(TOOLCHAINS.files().map(|file| ("toolchains", file)));
    let read = |(folder, file): (&str, &include_dir::File<'_>)| {
        let name = format!("{folder}/{}", file.path().display());
        Some((name.clone(), Source::new(name, file.contents_utf8()?)))
    };
    files.filter_map(read).collect()
});
