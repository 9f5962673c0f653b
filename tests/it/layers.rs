//! The layers of `src`: each uses only those below it, and no modules import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

/// Lowest first. Those in one row know nothing of each other.
const LAYERS: [&[&str]; 7] =
    [&["base"], &["store", "net"], &["project"], &["run"], &["share", "binary"], &["ops"], &["cli"]];

/// Modules that a layer must not use, though they lie below it.
const FORBIDDEN: [(&str, &str); 3] = [("project", "store"), ("project", "net"), ("run", "project::resolve")];

/// Each file's module, to two levels, with each such module that it names.
fn imports() -> BTreeSet<(String, String)> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let path = Regex::new(r"crate::([a-z_]+)(?:::([a-z_]+)\b|::\{([^;]*)\})?").unwrap();
    let module = Regex::new(r"(?:^|,)\s*([a-z_]+)").unwrap();
    let mut imports = BTreeSet::new();
    for file in walkdir::WalkDir::new(&source).min_depth(2).into_iter().flatten() {
        let Some(name) = file.path().strip_prefix(&source).unwrap().to_str().unwrap().strip_suffix(".rs") else {
            continue;
        };
        let from = name.split('/').take(2).collect::<Vec<_>>().join("::");
        let text = std::fs::read_to_string(file.path()).unwrap();
        for used in path.captures_iter(&text).filter(|used| &used[1] != "serde_as_text") {
            let inner = used.get(2).or(used.get(3)).map_or("", |inner| inner.as_str());
            imports.insert((from.clone(), used[1].to_owned()));
            imports.extend(
                module.captures_iter(inner).map(|inner| (from.clone(), format!("{}::{}", &used[1], &inner[1]))),
            );
        }
    }
    imports
}

fn layer(module: &str) -> &str {
    module.split("::").next().unwrap()
}

#[test]
fn no_layer_uses_one_above_or_beside_it() {
    let rank = |name: &str| LAYERS.iter().position(|row| row.contains(&name)).unwrap_or_else(|| panic!("{name}"));
    let imports = imports();
    assert!(imports.contains(&("cli::mod".into(), "ops".into())));
    for (from, to) in &imports {
        assert!(layer(from) == layer(to) || rank(layer(to)) < rank(layer(from)), "{from} uses {to}");
        assert!(!FORBIDDEN.contains(&(layer(from), to)), "{from} uses {to}");
    }
}

#[test]
fn there_is_no_import_cycle() {
    let mut left = BTreeMap::<String, BTreeSet<String>>::new();
    for (from, to) in imports().into_iter().filter(|(from, to)| from != to) {
        left.entry(from).or_default().insert(to);
    }
    while let Some(leaf) = left.iter().find(|(_, uses)| uses.iter().all(|used| !left.contains_key(used))) {
        left.remove(&leaf.0.clone());
    }
    assert!(left.is_empty(), "these are in a cycle, or use one: {:?}", left.keys());
}
