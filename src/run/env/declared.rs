//! The variables that conda packages declare. Their activation scripts are read for plain settings, and never run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::name::Variable;

/// Those of the packages in `folder`, with `prefix` in place of `$CONDA_PREFIX`. As in conda, a later file wins.
pub fn variables(folder: &Path, prefix: &str) -> Result<BTreeMap<Variable, String>> {
    let mut found = Vec::new();
    for path in files(&folder.join("etc/conda/env_vars.d"), "json")? {
        let declared: BTreeMap<String, serde_json::Value> = serde_json::from_slice(&fs_err::read(&path)?)
            .map_err(|error| Diagnostic::caused_by(&error).context(format_args!("cannot read {}", path.display())))?;
        let text = |value: serde_json::Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        found.extend(declared.into_iter().map(|(name, value)| (name, text(value))));
    }
    for path in files(&folder.join("etc/conda/activate.d"), "sh")? {
        found.extend(plain_exports(&String::from_utf8_lossy(&fs_err::read(path)?)));
    }
    let usable = found.into_iter().filter(|(_, value)| !value.contains('\0'));
    Ok(usable.filter_map(|(name, value)| Some((name.parse().ok()?, with_prefix(&value, prefix)))).collect())
}

/// Sorted.
fn files(folder: &Path, ending: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        for entry in fs_err::read_dir(folder)? {
            files.push(entry?.path());
        }
    }
    files.retain(|path| path.extension().is_some_and(|own| own == ending));
    files.sort();
    Ok(files)
}

fn with_prefix(value: &str, prefix: &str) -> String {
    value.replace("${CONDA_PREFIX}", prefix).replace("$CONDA_PREFIX", prefix)
}

/// Each `export NAME=VALUE` that is under no condition, and whose value depends on nothing but the prefix.
fn plain_exports(script: &str) -> Vec<(String, String)> {
    let (mut exports, mut depth) = (Vec::new(), 0_usize);
    for line in script.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let ([export, setting], 0) = (&shlex::split(line).unwrap_or_default()[..], depth)
            && export == "export"
            && let Some((name, value)) = setting.split_once('=')
            && !with_prefix(value, "").contains(['$', '`', ';', '~'])
        {
            exports.push((name.to_owned(), value.to_owned()));
        }
        for command in line.split(';').map(str::trim) {
            match command.split_whitespace().next() {
                Some("if" | "case" | "for" | "while" | "until") => depth += 1,
                Some("fi" | "esac" | "done" | "}") => depth = depth.saturating_sub(1),
                _ if command.ends_with('{') => depth += 1,
                _ => {}
            }
        }
    }
    exports
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_exports_that_always_give_the_same_are_taken() {
        let script = r#"
            if [ -n "${DATA:-}" ]; then
                export _OLD_DATA=$DATA
                export SOMETIMES=1
            fi
            helper() {
                export NEVER=1
            }
            if true; then :; fi
            export DATA="${CONDA_PREFIX}/share/a b" # where it is
            export LIST=$CONDA_PREFIX/lib:$LIST
            export TODAY=$(date)
            export MODE='fast'
        "#;
        let found = super::plain_exports(script);
        let found = Vec::from_iter(found.iter().map(|(name, value)| (&name[..], &value[..])));
        assert_eq!(found, [("DATA", "${CONDA_PREFIX}/share/a b"), ("MODE", "fast")]);
    }
}
