//! What stands in for a base image: glibc from the pinned sysroot, and the few paths that programs take for granted.

use std::collections::BTreeMap;

use super::layer::{Content, Layer};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::project::lock::Environment;
use crate::project::package::{Package, Unpack};
use crate::run::sandbox::{ENV, Symlink};
use crate::store::Merged;

pub const WORK: &str = "/work";

const FILES: [(&str, &str); 4] = [
    ("etc/passwd", "root:x:0:0::/tmp:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n"),
    ("etc/group", "root:x:0:\nnobody:x:65534:\n"),
    ("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n"),
    ("etc/os-release", "ID=cutool\nNAME=cutool\n"),
];

/// A package of just the sysroot for `cpu`, from the first of `environments` that builds for it.
pub fn glibc_package<'a>(environments: impl IntoIterator<Item = &'a Environment>, cpu: &str) -> Result<Package> {
    let native = environments.into_iter().filter(|environment| environment.platform.cpu == cpu);
    let mut archives = native.flat_map(|environment| &environment.packages).flat_map(Package::archives);
    let (unpack, archive) = archives.find(|(_, archive)| archive.name().starts_with("sysroot")).ok_or_else(|| {
        Diagnostic::new(format!("the image needs glibc for {cpu} to run its compilers, and the lock pins none"))
            .hint(format!("it comes with gcc for that target: keep gcc, and add \"{cpu}\" to targets under [build]"))
    })?;
    let unpack = vec![Unpack { archives: vec![archive.clone()], ..unpack.clone() }];
    Ok(Package { tool: "glibc".into(), unpack, ..Package::default() })
}

pub fn layer<'a>(glibc: &Merged<'a>, env: &Merged<'_>, variables: &BTreeMap<String, String>) -> Result<Layer<'a>> {
    let loader = glibc.keys().map(|path| path.split()).find(|(_, name)| name.starts_with("ld-linux"));
    let (folder, _) = loader.ok_or_else(|| {
        Diagnostic::new("the pinned sysroot has no loader").hint("keep its lib64 folder in the recipe's layout")
    })?;
    let libraries = glibc.iter().filter(|(path, _)| path.split().0 == folder && path.split().1.contains(".so"));
    let mut entries: BTreeMap<_, _> =
        libraries.map(|(path, placed)| (format!("usr/lib64/{}", path.split().1), Content::Stored(*placed))).collect();
    entries.extend(["lib", "lib64"].map(|name| (name.to_owned(), Content::Symlink("usr/lib64".into()))));
    entries.extend(FILES.map(|(path, text)| (path.to_owned(), Content::Text(text))));
    entries.extend(["tmp", "var/tmp", &WORK[1..]].map(|path| (path.to_owned(), Content::Scratch)));

    let has_shell = |bin: &&str| {
        let inner = bin.strip_prefix(ENV).and_then(|inner| inner.strip_prefix('/'));
        inner.is_some_and(|inner| env.contains_key(format!("{inner}/sh").as_str()))
    };
    let bin = variables.get("PATH").and_then(|path| path.split(':').find(has_shell));
    for link in bin.map(|bin| Symlink::standard(bin.as_ref())).unwrap_or_default() {
        let path = link.path.to_string_lossy().trim_start_matches('/').to_owned();
        entries.insert(path, Content::Symlink(link.target.to_string_lossy().into_owned()));
    }
    Ok(Layer { name: "glibc", entries })
}
