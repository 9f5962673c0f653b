//! The variables as text for another program to load. Whatever a value holds, it stays text.

use std::collections::BTreeMap;

use crate::base::digest::ContentHash;
use crate::run::host::shells::{Dialect, quote_fish, quote_posix};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ScriptFormat {
    Bash,
    Zsh,
    Fish,
    Json,
    /// For the file that `$GITHUB_ENV` names
    Github,
}

/// A script joins a shell that has programs of its own, so it keeps that shell's `PATH` behind the toolchain.
pub fn script(variables: &BTreeMap<String, String>, format: ScriptFormat) -> String {
    let line = |(name, value): (&String, &String)| match (format, name == "PATH") {
        (ScriptFormat::Fish, true) => {
            format!("set -gx PATH {} $PATH\n", value.split(':').map(quote_fish).collect::<Vec<_>>().join(" "))
        }
        (ScriptFormat::Fish, false) => Dialect::Fish.export(name, value),
        (ScriptFormat::Github, is_path) => {
            let rest = crate::base::variable("PATH").filter(|_| is_path).map_or_default(|rest| format!(":{rest}"));
            // The end marker must not occur in the value, and no text contains its own hash.
            let end = ContentHash::of(format!("{value}{rest}").as_bytes()).short();
            format!("{name}<<{end}\n{value}{rest}\n{end}\n")
        }
        (_, true) => format!("export PATH={}\"${{PATH:+:$PATH}}\"\n", quote_posix(value)),
        (_, false) => Dialect::Bash.export(name, value),
    };
    match format {
        ScriptFormat::Json => format!("{:#}\n", serde_json::json!(variables)),
        _ => variables.iter().map(line).collect(),
    }
}
