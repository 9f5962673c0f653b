//! Tells which parts of a project are off unless the user turns them on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{BuildFile, System};
use super::statement::Statement;

/// CMake's `option` or cached `BOOL`, Meson's `option`, a variable of make's, and Cargo's default features.
static DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"option\( ?([\w-]+) ?,.*\bvalue ?: ?(\w+)",
        r"option\((\w+) (?:.* )?(\S+)\)$",
        r"set\((\w+) (\S+) CACHE BOOL",
        r"(\w+) ?[?:]?= ?(.*)",
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("the pattern is valid")
});

static INCLUSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:add_subdirectory\(|subdir\(|include\(|-?include )(?:\$\{\w+\}/)?([^ )$]+)")
        .expect("the pattern is valid")
});

#[derive(Debug, Default)]
pub struct Switches {
    /// Whether each switch that the project declares is on by default.
    defaults: BTreeMap<String, bool>,
    /// Each file or folder that another names, with the switches around each such statement.
    included: BTreeMap<PathBuf, Vec<Vec<String>>>,
    /// Words of Cargo's default features.
    features: BTreeSet<String>,
}

impl Switches {
    pub fn of(files: &[BuildFile]) -> Self {
        let mut switches = Self::default();
        for file in files {
            for statement in file.statements.iter().flatten() {
                switches.note(file, statement);
            }
        }
        switches
    }

    fn note(&mut self, file: &BuildFile, statement: &Statement) {
        if let Some(found) = INCLUSION.captures(&statement.text) {
            self.included.entry(file.path.with_file_name(&found[1])).or_default().push(statement.switches.clone());
        }
        let Some(found) = DEFAULT.captures(&statement.text) else { return };
        let [name, value] = found.iter().skip(1).flatten().map(|part| part.as_str()).collect::<Vec<_>>()[..] else {
            return;
        };
        let is_on = match file.system {
            // An option with no default ends in a word of its help text, and is off.
            System::Cmake => value.starts_with('$') || ["ON", "TRUE", "YES", "1"].contains(&&*value.to_uppercase()),
            System::Meson if statement.text.starts_with("option(") => !matches!(value, "false" | "disabled"),
            System::Make => !["", "0", "no", "false", "off"].contains(&&*value.to_lowercase()),
            System::Cargo if name == "default" => {
                self.features.extend(value.split(['[', ']', ',', ' ', ':']).map(str::to_owned));
                return;
            }
            _ => return,
        };
        *self.defaults.entry(name.to_owned()).or_default() |= is_on;
    }

    /// The innermost switch that is off, and so keeps `statement` from taking effect.
    pub fn against(&self, file: &BuildFile, statement: &Statement) -> Option<String> {
        let is_off = |name: &&String| match file.system {
            System::Cargo => !self.features.contains(*name),
            // A variable that no Makefile sets is off. Any other undeclared name is a fact about the machine.
            system => !self.defaults.get(*name).copied().unwrap_or(system != System::Make),
        };
        let off_in = |switches: &[String]| switches.iter().rfind(is_off).cloned();
        let off_for = |path: &Path| match self.included.get(path) {
            Some(places) => places.iter().map(|switches| off_in(switches)).collect::<Option<Vec<_>>>()?.pop(),
            None => self.named_like(path),
        };
        off_in(&statement.switches).or_else(|| file.path.ancestors().find_map(off_for))
    }

    /// For a folder that is added through a variable: `ggml-hip` belongs to `GGML_HIP`, and `hip` to `USE_HIP`.
    fn named_like(&self, folder: &Path) -> Option<String> {
        let ending = format!("_{}", folder.file_name()?.to_str()?.replace('-', "_").to_uppercase());
        let alike = self.defaults.iter().filter(|(name, _)| format!("_{}", name.to_uppercase()).ends_with(&ending));
        alike.min_by_key(|(name, _)| name.len()).filter(|(_, is_on)| !**is_on).map(|(name, _)| name.clone())
    }
}
