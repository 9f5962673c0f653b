//! A snapshot of what the shipped recipes render to, so that a change to them can be reviewed.
//!
//! To refresh it, run `INSTA_UPDATE=always cargo test --test it rendered`, and read the diff.

use std::collections::BTreeSet;
use std::fmt::Write;

use cutool::base::diagnostic::Source;
use cutool::project::catalog::{Catalog, Files};
use cutool::project::conda::NoChannels;
use cutool::project::lock::Lock;
use cutool::project::manifest::Manifest;
use cutool::project::package::Package;
use cutool::project::resolve::{Unlock, resolve};

/// Tools, a target and a GPU.
const PROJECTS: [(&str, &str, &str); 9] = [
    ("cuda = { version = '12.8', components = 'cublas,cuobjdump' }\ncutlass = '3.8'\nnccl = '2.27'", "x86_64", "h100"),
    ("cuda = { version = '12.8', components = 'cublas' }", "sbsa", "h100"),
    ("cuda = { version = '13.0', components = 'cupti,nvvm' }\nccache = '*'\npython = '3.12'", "x86_64", "h100"),
    ("cuda = { version = '13.0', from = 'nvidia', components = 'cublas' }", "jetson-thor", "thor"),
    ("cuda = '12.6'", "jetson-orin", "orin"),
    ("cuda = '12.8'\nclang = { version = '19', features = 'cuda' }", "x86_64", "h100"),
    ("hip = '6.3'", "x86_64", "gfx942"),
    ("cuda = '12.8'\nhip = { platform = 'nvidia' }", "x86_64", "h100"),
    ("cuda = '12.8'\nkokkos = { version = '4.4', features = 'cuda' }", "x86_64", "h100"),
];

/// The environments of a manifest that has no recipes of its own.
pub fn resolved(catalog: &Catalog, manifest: &str) -> Lock {
    let manifest = Manifest::parse(&Source::new("cutool.toml", manifest)).unwrap();
    let lock = resolve(&manifest, catalog, &Lock::default(), Unlock::Nothing, &NoChannels);
    lock.unwrap_or_else(|error| panic!("{}", error.render()))
}

/// One entry for each thing that the package adds. A script from `recipes/files` is only named.
fn entries(package: &Package, catalog: &Catalog) -> Vec<String> {
    let text = |text: &str| match catalog.includes.iter().find(|(_, included)| *included == text) {
        Some((name, _)) => format!(" = recipes/files/{name}"),
        None => text.lines().filter(|line| !line.is_empty()).fold(String::new(), |all, line| all + "\n      | " + line),
    };
    let mut entries = Vec::new();
    for unpack in &package.unpack {
        let names = Vec::from_iter(unpack.archives.iter().map(|archive| archive.name())).join(" ");
        let separate = if unpack.separate { ", separate" } else { "" };
        entries.push(format!("unpack into {}{separate}: {names}", unpack.into));
    }
    entries.extend(package.env.iter().map(|(name, value)| format!("{name} = {value}")));
    for (name, folders) in &package.paths {
        entries.extend(folders.iter().map(|folder| format!("{name} += {folder}")));
    }
    entries.extend(package.links.iter().map(|(path, target)| format!("{path} -> {target}")));
    entries.extend(package.files.iter().map(|(path, content)| format!("{path}{}", text(content))));
    entries.extend(package.build.iter().map(|build| format!("build with {:?}{}", build.with, text(&build.script))));
    entries
}

#[test]
fn the_shipped_recipes_render_as_reviewed() {
    let catalog = Catalog::load(&Files::new()).unwrap();
    let mut snapshot = String::from("Each project shows only the lines that no earlier one has.\n");
    let mut seen = BTreeSet::new();
    for (tools, target, gpu) in PROJECTS {
        writeln!(snapshot, "\n# {}, for {gpu} on {target}", tools.replace('\n', ", ")).unwrap();
        let lock = resolved(&catalog, &format!("[tools]\n{tools}\n[build]\ntargets = '{target}'\ngpus = '{gpu}'"));
        for package in &lock.environments[0].packages {
            let mut new = String::new();
            for entry in entries(package, &catalog) {
                let (head, body) = entry.split_once('\n').unwrap_or((&entry, ""));
                let known = |line: &str| (package.tool.clone(), head.to_owned(), line.to_owned());
                let lines = Vec::from_iter(body.lines().filter(|line| !seen.contains(&known(line))));
                seen.extend(body.lines().map(known));
                if seen.insert(known("")) || !lines.is_empty() {
                    writeln!(new, "  {}", [vec![head], lines].concat().join("\n")).unwrap();
                }
            }
            if !new.is_empty() {
                write!(snapshot, "{} {}\n{new}", package.tool, package.version).unwrap();
            }
        }
    }
    insta::assert_snapshot!("shipped_recipes", snapshot);
}
