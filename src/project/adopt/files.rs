//! Finds a project's build files, and reads them as statements.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::statement::Statement;
use super::{cmake, lines, python};

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    Cmake,
    Make,
    Meson,
    Autoconf,
    Cargo,
    Python,
}

const MAKEFILES: [&str; 3] = ["Makefile", "makefile", "GNUmakefile"];

impl System {
    const ALL: [Self; 6] = [Self::Cmake, Self::Meson, Self::Autoconf, Self::Cargo, Self::Python, Self::Make];

    /// A project uses the system if one of these is in its root.
    fn top_files(self) -> &'static [&'static str] {
        match self {
            Self::Cmake => &["CMakeLists.txt"],
            Self::Make => &MAKEFILES,
            Self::Meson => &["meson.build"],
            Self::Autoconf => &["configure.ac", "configure.in"],
            Self::Cargo => &["Cargo.toml"],
            Self::Python => &["pyproject.toml", "setup.py", "requirements.txt"],
        }
    }

    /// The reader for `path`, if it is a hand-written file of this system.
    fn reader(self, path: &Path) -> Option<fn(&str) -> Vec<Statement>> {
        let (name, ending) = (path.file_name()?.to_str()?, path.extension().and_then(|ending| ending.to_str()));
        let is_top = self.top_files().contains(&name);
        let is_generated = || ["Makefile.in", "CMakeCache.txt"].iter().any(|it| path.with_file_name(it).exists());
        match self {
            Self::Cmake if is_top || ending == Some("cmake") => Some(cmake::statements),
            Self::Make if is_top && !is_generated() || ending == Some("mk") => Some(lines::make),
            Self::Meson if is_top || matches!(name, "meson.options" | "meson_options.txt") => Some(lines::meson),
            Self::Autoconf if is_top || ending == Some("m4") && name != "aclocal.m4" => Some(lines::autoconf),
            Self::Autoconf if name == "Makefile.am" => Some(lines::make),
            Self::Cargo if is_top => Some(lines::cargo),
            Self::Cargo if name == "build.rs" => Some(lines::rust),
            Self::Python if name == "pyproject.toml" => Some(python::pyproject),
            Self::Python if name == "requirements.txt" => Some(python::requirements),
            Self::Python if is_top => Some(python::source),
            _ => None,
        }
    }
}

pub struct BuildFile {
    /// Relative to the project.
    pub path: PathBuf,
    pub system: System,
    pub statements: std::io::Result<Vec<Statement>>,
}

impl BuildFile {
    /// Safe to print.
    pub fn name(&self) -> String {
        self.path.to_string_lossy().escape_debug().to_string()
    }
}

/// The project's own build files, those of a folder before those under it. Folders named in `skip` are left out.
pub fn read(root: &Path, skip: &[String]) -> Vec<BuildFile> {
    let is_used = |system: &System| system.top_files().iter().any(|name| root.join(name).is_file());
    let systems = Vec::from_iter(System::ALL.into_iter().filter(is_used));
    if systems.is_empty() {
        return Vec::new();
    }
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let is_built = || {
            ["CMakeCache.txt", "CACHEDIR.TAG", "meson-info", "pyvenv.cfg", "conda-meta"]
                .iter()
                .any(|it| entry.path().join(it).exists())
        };
        entry.depth() == 0
            || !(entry.file_type().is_dir() && (name.starts_with('.') || skip.contains(&name) || is_built()))
    };
    let read = |entry: DirEntry| {
        let (system, reader) = systems.iter().find_map(|system| Some((*system, system.reader(entry.path())?)))?;
        let text = entry.path().is_file().then(|| std::fs::read(entry.path()))?;
        let statements = text.map(|text| reader(&String::from_utf8_lossy(&text)));
        Some(BuildFile { path: entry.path().strip_prefix(root).ok()?.to_owned(), system, statements })
    };
    let walk = WalkDir::new(root).sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
    walk.into_iter().filter_entry(is_own).flatten().filter_map(read).collect()
}
