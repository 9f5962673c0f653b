//! Files for editors: CMake presets and clangd's settings.
//!
//! What they say about each tool comes from its recipe, by way of the environment's `editor` folder.
//! All that names this machine's store is in [`FOLDER`], which git ignores. CMake and clangd look beside the
//! manifest, so each gets a file there too, unless the user has one.

mod presets;

use std::path::Path;

use serde_json::json;

use crate::base::atomic;
use crate::base::diagnostic::Result;
use crate::base::digest::ContentHash;
use crate::project::lock::{Environment, Slot};
use crate::project::manifest::DEFAULT_PROFILE;
use crate::project::package::STABLE;
use crate::run::enter::Ready;

const FOLDER: &str = ".cutool/ide";
const USER_PRESETS: &str = "CMakeUserPresets.json";
const CLANGD: &str = ".clangd";
const MARK: &str = "# Written by `cutool ide`, which leaves this file alone once you edit it.";

/// An environment that is ready.
pub struct Setup<'a> {
    pub environment: &'a Environment,
    pub ready: Ready,
}

impl Setup<'_> {
    /// Safe as a file's name, whatever the profile is called.
    fn name(&self) -> String {
        let Slot { profile, target, .. } = &self.environment.slot;
        let plain = |name: &str| {
            let safe = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
            if safe { name.to_owned() } else { ContentHash::of(name.as_bytes()).short() }
        };
        if profile == DEFAULT_PROFILE { plain(target) } else { format!("{}-{}", plain(target), plain(profile)) }
    }

    pub fn preset(&self) -> String {
        format!("cutool-{}", self.name())
    }

    /// Relative to the project.
    fn build_folder(&self) -> String {
        format!("build/{}", self.preset())
    }

    /// The texts of the files that recipes put in `editor/KIND`, with paths that outlast a change of the lock.
    fn fragments(&self, kind: &str) -> Result<Vec<String>> {
        let stable = self.ready.stable.to_string_lossy();
        let files = walkdir::WalkDir::new(self.ready.path.join("editor").join(kind)).min_depth(1).sort_by_file_name();
        files
            .into_iter()
            .flatten()
            .map(|file| Ok(fs_err::read_to_string(file.path())?.replace(STABLE, &stable)))
            .collect()
    }

    /// The text of a `.clangd` file.
    fn clangd(&self) -> Result<String> {
        let database = format!("CompileFlags:\n  CompilationDatabase: {}\n", self.build_folder());
        Ok(Vec::from_iter([database].into_iter().chain(self.fragments("clangd")?)).join("---\n"))
    }
}

/// Writes presets and settings for each setup, and points clangd at `main`. Returns what is left for the user to do.
pub fn write(project: &Path, main: &Setup<'_>, others: &[Setup<'_>]) -> Result<Vec<String>> {
    let setups = Vec::from_iter(std::iter::once(main).chain(others));
    let folder = project.join(FOLDER);
    write_own(&folder.join(".gitignore"), "*\n")?;
    write_own(&folder.join("presets.json"), &format!("{:#}\n", presets::presets(&setups)?))?;
    let settings_file = |setup: &Setup<'_>| format!("{FOLDER}/{}.clangd", setup.name());
    setups.iter().try_for_each(|setup| write_own(&project.join(settings_file(setup)), &setup.clangd()?))?;

    let mut advice = Vec::new();
    let included = format!("{FOLDER}/presets.json");
    match existing(&project.join(USER_PRESETS)) {
        None => {
            let presets = json!({ "version": presets::VERSION, "include": [included] });
            atomic::replace(&project.join(USER_PRESETS), &format!("{presets:#}\n"))?;
        }
        Some(text) if text.contains(&included) => {}
        Some(_) => advice.push(format!(
            "{USER_PRESETS} is yours, so it is unchanged; add \"include\": [\"{included}\"] to it, \
             with a \"version\" of {} or more",
            presets::VERSION
        )),
    }
    if existing(&project.join(CLANGD)).is_none_or(|text| is_as_written(&text)) {
        atomic::replace(&project.join(CLANGD), &marked(&main.clangd()?))?;
    } else {
        advice.push(format!(
            "{CLANGD} is yours, so it is unchanged; add a line `---` and then {} to it",
            settings_file(main)
        ));
    }
    Ok(advice)
}

/// A link that a checkout brought along is replaced, and what it points at is not.
fn write_own(path: &Path, text: &str) -> Result<()> {
    Ok(atomic::write(path, text.as_bytes())?)
}

/// Whatever is there but cannot be read counts as empty, and so as the user's.
fn existing(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().map(|_| std::fs::read_to_string(path).unwrap_or_default())
}

/// The first line holds the hash of the rest.
fn marked(text: &str) -> String {
    format!("{MARK} {}\n{text}", ContentHash::of(text.as_bytes()).short())
}

fn is_as_written(text: &str) -> bool {
    text.split_once('\n').is_some_and(|(_, rest)| marked(rest) == text)
}
