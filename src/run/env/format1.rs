//! The names that a version 1 lock has in stores and team caches, as release 0.1.0 gave them.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use super::Plan;
use crate::base::artifact::Artifact;
use crate::base::digest::{ContentHash, Key};
use crate::base::json_text::{array, object, or_null, record, string, strings};
use crate::project::package::{Build, Package, Unpack};

/// Such a lock does not say so itself.
pub const HIDDEN_FROM_BUILDS: &str = "editor";

/// `place` is where the environment is seen, if any of its files says so.
pub fn environment_name(plan: &Plan, place: Option<&Path>) -> String {
    let builds = strings(plan.builds().map(|(package, build)| plan.build_key(package, build)));
    let place = or_null(place.map(|place| string(place.display())));
    key([array(plan.packages.iter().map(package)), builds, place]).short()
}

pub fn files_key(package: &Package) -> Key {
    key([texts(&package.files), texts(&package.links)])
}

pub fn build_key(steps: &Build, folder: Option<ContentHash>, inputs: &[Package], built: &[Key]) -> Key {
    let steps = build(&Build { path: None, ..steps.clone() });
    key([steps, or_null(folder.map(string)), array(inputs.iter().map(package)), strings(built)])
}

fn key<const N: usize>(parts: [String; N]) -> Key {
    Key::of_encoded(array(parts).as_bytes())
}

fn texts(map: &BTreeMap<impl Display, String>) -> String {
    object(map.iter().map(|(name, text)| (name, string(text))))
}

fn package(package: &Package) -> String {
    let fields = [
        ("tool", string(&package.tool)),
        ("version", string(&package.version)),
        ("recipe", string(&package.recipe)),
        ("env", texts(&package.env)),
        ("paths", object(package.paths.iter().map(|(name, folders)| (name, strings(folders))))),
        ("links", texts(&package.links)),
        ("files", texts(&package.files)),
        ("unpack", array(package.unpack.iter().map(unpack))),
        ("build", or_null(package.build.as_ref().map(build))),
    ];
    record(fields, |_| true)
}

fn unpack(unpack: &Unpack) -> String {
    let archives = array(unpack.archives.iter().map(archive));
    object([("into", string(&unpack.into)), ("layout", unpack.layout.key_text()), ("archives", archives)])
}

fn archive(archive: &Artifact) -> String {
    let fields = [
        ("file", string(&archive.file)),
        ("size", or_null(archive.size.map(|size| size.to_string()))),
        ("sha256", string(archive.sha256)),
        ("from", strings(&archive.from)),
        ("license", or_null(archive.license.as_ref().map(string))),
        ("tree", or_null(archive.tree.map(string))),
    ];
    record(fields, |name| name != "from")
}

fn build(build: &Build) -> String {
    let fields = [
        ("into", string(&build.into)),
        ("with", strings(&build.with)),
        ("path", or_null(build.path.as_ref().map(string))),
        ("patches", strings(&build.patches)),
        ("script", string(&build.script)),
        ("source", or_null(build.source.as_ref().map(unpack))),
    ];
    record(fields, |name| name != "with")
}
