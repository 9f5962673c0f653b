//! What is known about shared libraries by their names, from `toolchains/shipping/libraries.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use super::SymbolVersions;
use crate::base::version::Version;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownLibraries {
    pub glibc: Patterns,
    pub manylinux: Version,
    pub driver: Patterns,
    pub interpreter: Patterns,
    pub system: BTreeMap<String, SymbolVersions>,
    vendor: Vec<VendorLibrary>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VendorLibrary {
    names: Patterns,
    #[serde(default)]
    pub loads: Patterns,
    /// By CUDA major version, or `any`.
    #[serde(default)]
    pub wheels: BTreeMap<String, PythonPackage>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PythonPackage {
    pub package: String,
    /// Relative to `site-packages`.
    pub folder: String,
    /// The libraries of the packages that it requires.
    #[serde(default)]
    brings: Patterns,
}

#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Patterns(globset::GlobSet);

pub static KNOWN: LazyLock<KnownLibraries> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../toolchains/shipping/libraries.toml"))
        .expect("the embedded library table is valid")
});

impl KnownLibraries {
    pub fn vendor(&self, name: &str) -> Option<&VendorLibrary> {
        self.vendor.iter().find(|library| library.names.matches(name))
    }

    /// Every Python package that installs one of these libraries.
    pub fn python_packages(&self) -> BTreeSet<String> {
        self.vendor.iter().flat_map(|library| library.wheels.values()).map(|wheel| wheel.package.clone()).collect()
    }

    /// Whether installing `packages` installs the library `name`.
    pub fn comes_with(&self, name: &str, packages: &BTreeSet<String>) -> bool {
        self.vendor.iter().any(|library| {
            let mut installed = library.wheels.values().filter(|wheel| packages.contains(&wheel.package));
            installed.any(|wheel| library.names.matches(name) || wheel.brings.matches(name))
        })
    }

    /// Whether only the machine's own copy will do.
    pub fn belongs_to_machine(&self, name: &str) -> bool {
        self.glibc.matches(name) || self.driver.matches(name)
    }
}

impl Patterns {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

impl TryFrom<Vec<String>> for Patterns {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let globs = patterns.iter().map(|pattern| globset::Glob::new(pattern)).collect::<Result<Vec<_>, _>>()?;
        globset::GlobSet::new(globs).map(Self)
    }
}
