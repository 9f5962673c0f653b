//! Making recipes: their pins, and the hashes of their unpacked trees.

mod new;
mod release;
mod wheels;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use new::{NewArgs, new};

use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::layout;
use crate::ops::Context;
use crate::project::catalog::import::{self, Pins};

#[derive(Debug, clap::Args)]
pub struct ImportArgs {
    /// Output of `micromamba create --dry-run --json`, an explicit conda list, one of NVIDIA's redistrib_*.json,
    /// or an archive; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The recipe to change or create [default: print the pins]
    #[arg(long, value_name = "RECIPE")]
    into: Option<PathBuf>,
    /// The set of pins to replace
    #[arg(long, default_value = "main")]
    set: String,
    /// Take only these packages; `*` is a wildcard
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,
    /// Leave out these packages
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    skip: Vec<String>,
    /// A location of the archives, or the folder that NVIDIA's manifest is served from; a URL that ends in `/` is a folder
    #[arg(long, value_name = "LOCATION")]
    from: Vec<String>,
    /// The platform in NVIDIA's manifest, with its variant if it has any: linux-sbsa/cuda12
    #[arg(long, default_value = "linux-x86_64")]
    platform: String,
    /// An archive's licence
    #[arg(long)]
    license: Option<String>,
}

/// Writes the pins into the recipe that `args` name. If they name none, returns the pins as text.
pub fn import(context: &Context, args: &ImportArgs) -> Result<Option<String>> {
    let mut pins = Pins::new();
    for input in &args.inputs {
        pins.extend(
            read(input, args).map_err(|error| error.context(format_args!("cannot import {}", input.display())))?,
        );
    }
    let globs = |patterns| layout::globs(patterns).map_err(|error| Diagnostic::caused_by(&error));
    for pattern in &args.only {
        let glob = globs(std::slice::from_ref(pattern))?;
        if !pins.keys().any(|name| glob.is_match(name)) {
            return Err(Diagnostic::unknown("package", pattern, pins.keys().map(String::as_str)));
        }
    }
    let (only, skip) = (globs(&args.only)?, globs(&args.skip)?);
    pins.retain(|name, _| (only.is_empty() || only.is_match(name)) && !skip.is_match(name));
    if pins.is_empty() {
        return Err(Diagnostic::new("there is no package to import").hint("check the input, --platform and --skip"));
    }
    let Some(path) = &args.into else { return import::write_pins("", &args.set, &pins).map(Some) };
    let _guard = context.guard_changes(std::path::absolute(path)?.parent().unwrap_or(path));
    let text = if path.exists() { Source::read(path)?.text.clone() } else { String::new() };
    atomic::replace(path, &import::write_pins(&text, &args.set, &pins)?)?;
    context.status(format_args!("wrote {} pins to [pins.{}] in {}", pins.len(), args.set, path.display()));
    Ok(None)
}

fn read(input: &Path, args: &ImportArgs) -> Result<Pins> {
    if crate::store::archive::is_archive(&input.to_string_lossy()) {
        return import::from_archive(input, &args.from, args.license.clone());
    }
    let text = if input == "-" { std::io::read_to_string(std::io::stdin())? } else { fs_err::read_to_string(input)? };
    let text = text.trim_start_matches('\u{feff}').trim_start();
    if !text.starts_with('{') {
        return import::from_explicit_list(text);
    }
    let json: serde_json::Value = serde_json::from_str(text).map_err(|error| Diagnostic::caused_by(&error))?;
    let Some(product) = json.get("release_product").and_then(|product| product.as_str()) else {
        return import::from_solver(&json);
    };
    let base = args.from.first().cloned().unwrap_or_else(|| import::redist_folder(product));
    let (platform, variant) =
        args.platform.split_once('/').map_or((&*args.platform, None), |(platform, variant)| (platform, Some(variant)));
    import::from_redist(&json, &base, platform, variant)
}

/// A line of `trees.toml` for each locked archive that the store holds unpacked.
pub fn trees(context: &Context) -> Result<Vec<String>> {
    let (store, lock) = (context.store()?, context.project()?.lock()?);
    let archives =
        lock.environments.iter().flat_map(|environment| &environment.packages).flat_map(|package| package.archives());
    let hashed = archives.filter_map(|(unpack, archive)| {
        Some((unpack.layout.key_for(archive), (store.tree(unpack.tree_key(archive))?.hash(), archive.file.as_str())))
    });
    let line = |(key, (hash, file)): (_, (_, &str))| format!("{key} = \"{hash}\" # {}", file.escape_debug());
    Ok(BTreeMap::from_iter(hashed).into_iter().map(line).collect())
}
