//! What a conda package's `info` folder says about installing it.

use std::io::{self, Read};

use rattler_conda_types::package::{EntryPoint, FileMode, HasPrefix, PackageFile, PathsJson};

use super::tarball::Placeholders;
use super::{Error, MAX_METADATA, Placeholder, damaged};

const PATHS: &str = "info/paths.json";
/// Old packages have this in place of `paths.json`.
const HAS_PREFIX: &str = "info/has_prefix";
const LINK: &str = "info/link.json";

/// Stands for the prefix in the script of an entry point.
const PREFIX: &str = "@PREFIX@";

/// The files stay unparsed until they are asked about, since most layouts need none of them.
#[derive(Debug, Default)]
pub struct CondaInfo {
    paths: Option<Vec<u8>>,
    has_prefix: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
}

/// A program that conda writes when it installs a noarch Python package.
pub struct Script {
    pub name: String,
    pub text: String,
    pub placeholder: Placeholder,
}

impl CondaInfo {
    /// Keeps the file at `path` if it is one of those that count, and then gives its content.
    pub fn take(&mut self, path: &[u8], content: &mut dyn Read) -> io::Result<Option<&[u8]>> {
        let files = [(PATHS, &mut self.paths), (HAS_PREFIX, &mut self.has_prefix), (LINK, &mut self.link)];
        let Some((name, slot)) = files.into_iter().find(|(name, _)| name.as_bytes() == path) else { return Ok(None) };
        let bytes = slot.insert(Vec::new());
        if content.take(MAX_METADATA).read_to_end(bytes)? as u64 == MAX_METADATA {
            return Err(io::Error::other(format!("{name} is too large")));
        }
        Ok(Some(bytes))
    }

    /// The files that `paths.json` says to hold the prefix that the package was built in.
    pub(super) fn listed_placeholders(&self) -> Result<Placeholders, Error> {
        let Some(paths) = &self.paths else { return Ok(Placeholders::new()) };
        let files = PathsJson::from_slice(paths)?.paths.into_iter().filter_map(|file| {
            let prefix = file.prefix_placeholder?;
            placeholder(file.relative_path, prefix.placeholder, prefix.file_mode)
        });
        Ok(files.collect())
    }

    /// As [`Self::listed_placeholders`], also for a package that is older than that file.
    pub fn placeholders(&self) -> Result<Placeholders, Error> {
        let (None, Some(list)) = (&self.paths, &self.has_prefix) else { return self.listed_placeholders() };
        let files = HasPrefix::from_slice(list)?.files.into_iter();
        Ok(files.filter_map(|file| placeholder(file.relative_path, file.prefix.into(), file.file_mode)).collect())
    }

    pub fn entry_points(&self) -> Result<Vec<Script>, Error> {
        let Some(link) = &self.link else { return Ok(Vec::new()) };
        let link: serde_json::Value = serde_json::from_slice(link).map_err(damaged)?;
        let lines = link["noarch"]["entry_points"].as_array().into_iter().flatten().filter_map(|line| line.as_str());
        // A line may end in the extras that it needs: `black = black:main [d]`.
        let parse = |line: &str| line.split('[').next().unwrap_or(line).trim().parse::<EntryPoint>();
        lines.map(|line| parse(line).map(script).map_err(damaged)).collect()
    }
}

fn placeholder(path: std::path::PathBuf, text: String, mode: FileMode) -> Option<(Vec<u8>, Placeholder)> {
    let placeholder = Placeholder { text, binary: mode == FileMode::Binary, parent: false };
    Some((path.into_os_string().into_encoded_bytes(), placeholder)).filter(|(_, it)| !it.text.is_empty())
}

/// It is both a shell script and a Python one, since a `#!` line can hold no long path and no space. The store is
/// read-only, so the bytecode goes to the user's cache.
fn script(EntryPoint { command, module, function }: EntryPoint) -> Script {
    let imported = function.split('.').next().unwrap_or(&function);
    let text = format!(
        r#"#!/bin/sh
'''exec' "{PREFIX}/bin/python" -X "pycache_prefix=${{XDG_CACHE_HOME:-${{HOME:-/dev/null}}/.cache}}/cutool-python" "$0" "$@" #'''
import sys

from {module} import {imported}

if __name__ == "__main__":
    sys.exit({function}())
"#
    );
    Script { name: command, text, placeholder: Placeholder { text: PREFIX.into(), binary: false, parent: false } }
}
