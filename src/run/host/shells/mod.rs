//! Interactive bash, zsh and fish.
//!
//! A shell starts with all of the caller's variables, so that the user's start-up files work as always. When they
//! have run, the script of this folder calls `cutool shell-hook`, which prints [`after_startup`]. From then on, what
//! the shell starts gets the same variables as `cutool shell -- COMMAND`. Aliases, functions and the prompt stay.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::folder::{self, Member};
use super::programs::matches_any;
use super::variables::{self, Policy, Variables};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::name::Variable;
use crate::project::lock;

/// Holds the [`Policy`] while the start-up files run.
const POLICY: &str = "CUTOOL_STARTUP";
/// Shells keep these for themselves.
const RESERVED: [&str; 4] = ["_", "PWD", "OLDPWD", "SHLVL"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    Bash,
    Zsh,
    Fish,
}

pub fn quote_posix(value: &str) -> String {
    format!("'{}'", value.replace('\'', r"'\''"))
}

pub fn quote_fish(value: &str) -> String {
    format!("'{}'", value.replace('\\', r"\\").replace('\'', r"\'"))
}

impl Dialect {
    pub fn of(program: &OsStr) -> Option<Self> {
        clap::ValueEnum::from_str(Path::new(program).file_name()?.to_str()?, false).ok()
    }

    /// The options for a shell that reads commands from a pipe or a file.
    pub fn without_startup_files(self) -> &'static [&'static str] {
        match self {
            Self::Bash => &["--noprofile", "--norc"],
            Self::Zsh => &["--no-rcs"],
            Self::Fish => &["--no-config"],
        }
    }

    /// The line that sets and exports a variable.
    pub fn export(self, name: &str, value: &str) -> String {
        match self {
            Self::Fish => format!("set -gx {name} {}\n", quote_fish(value)),
            _ => format!("export {name}={}\n", quote_posix(value)),
        }
    }

    /// The line that sets a variable of the shell's alone.
    fn assign(self, name: &str, value: &str) -> String {
        match self {
            Self::Fish => format!("set -g {name} {}\n", quote_fish(value)),
            _ => format!("{name}={}\n", quote_posix(value)),
        }
    }

    /// The line that keeps a variable from the programs that the shell starts.
    fn unexport(self, name: &Variable) -> String {
        match self {
            Self::Bash => format!("export -n {name}\n"),
            Self::Zsh => format!("typeset -g +x {name}\n"),
            Self::Fish => format!("set -gu {name} ${name}; {}", hide_universal(name)),
        }
    }

    fn unset(self, name: &Variable) -> String {
        match self {
            Self::Fish => format!("set -eg {name}; {}", hide_universal(name)),
            _ => format!("unset {name}\n"),
        }
    }

    /// The start-up script. With no `cutool` to call, as in a sandbox, it skips the user's own files.
    pub fn script(self, variables: &Variables, cutool: Option<&Path>) -> String {
        let value = |name: &str| variables.get(OsStr::new(name)).map(|value| value.to_string_lossy());
        let mark = format!("(cutool {})", value("CUTOOL_TARGET").unwrap_or_default()).replace(" )", ")") + " ";
        let notice =
            format!("{} has changed, but this shell keeps its old tools: exit, and run `cutool shell`", lock::FILE);
        let settings = [
            ("_cutool_program", &*cutool.map_or_default(Path::to_string_lossy)),
            // A prompt that the manifest sets is left as it is.
            ("_cutool_mark", if value("PS1").is_some() { "" } else { &mark }),
            ("_cutool_notice", &notice),
        ];
        let body = match self {
            Self::Bash => include_str!("startup.bash"),
            Self::Zsh => include_str!("startup.zsh"),
            Self::Fish => include_str!("startup.fish"),
        };
        settings.map(|(name, value)| self.assign(name, value)).concat() + body
    }

    /// The arguments and the variables that an interactive shell starts with.
    pub fn start(self, policy: &Policy, caller: &Variables, cache: &Path) -> Result<(Vec<OsString>, Variables)> {
        let mut variables = policy.on_host(caller, cache)?;
        let script = self.script(&variables, Some(&std::env::current_exe()?));
        // The shell could not take back a variable that it cannot name.
        let named = caller.iter().filter(|(name, _)| as_variable(name).is_some() || self.function(name).is_some());
        for (name, value) in named {
            if name == "PATH" {
                variables::append(&mut variables, name, value);
            } else {
                variables.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        let policy = serde_json::to_string(&(policy, cache)).map_err(|error| Diagnostic::caused_by(&error))?;
        variables.insert(POLICY.into(), policy.into());

        let save = |name: &str| folder::holding(cache, &[(name.into(), Member::Script(script.clone()))].into());
        let arguments = match self {
            Self::Bash => vec!["--rcfile".into(), save("bashrc")?.join("bashrc").into(), "-i".into()],
            Self::Zsh => {
                let users_own = variables.insert("ZDOTDIR".into(), save(".zshenv")?.into());
                variables.extend(users_own.map(|folder| ("CUTOOL_ZDOTDIR".into(), folder)));
                vec!["-i".into()]
            }
            Self::Fish => vec!["--interactive".into(), "--init-command".into(), script.into()],
        };
        Ok((arguments, variables))
    }

    /// The function that bash exports as the variable `name`.
    fn function(self, name: &OsStr) -> Option<&str> {
        name.to_str()?.strip_circumfix("BASH_FUNC_", "%%").filter(|_| self == Self::Bash)
    }
}

/// fish exports a universal variable unless an exported one hides it, and erasing it would change the user's files.
fn hide_universal(name: &Variable) -> String {
    format!("if set -qU {name}; set -gx {name}; end\n")
}

fn as_variable(name: &OsStr) -> Option<Variable> {
    name.to_str()?.parse().ok()
}

/// The script that turns the variables that a shell has after its start-up files into those that it should have.
pub fn after_startup(dialect: Dialect, current: &Variables) -> Result<String> {
    let saved = current.get(OsStr::new(POLICY)).and_then(|json| serde_json::from_slice(json.as_encoded_bytes()).ok());
    let (policy, cache): (Policy, PathBuf) =
        saved.ok_or_else(|| Diagnostic::new(format!("{POLICY} is gone")).hint("do not unset it in a start-up file"))?;
    let mut wanted = policy.on_host(current, &cache)?;
    wanted.remove(OsStr::new(POLICY));

    let mut script = String::new();
    for name in current.keys().filter(|name| !wanted.contains_key(*name) && !RESERVED.iter().any(|it| it == name)) {
        if let Some(function) = dialect.function(name) {
            script += &format!("export -nf {}\n", quote_posix(function));
        } else if let Some(name) = as_variable(name) {
            let is_unwanted = name.as_str() == POLICY || matches_any(&policy.access.build_variables, name.as_str());
            script += &if is_unwanted { dialect.unset(&name) } else { dialect.unexport(&name) };
        }
    }
    for (name, value) in wanted.iter().filter(|(name, value)| current.get(*name) != Some(value)) {
        script.extend(as_variable(name).map(|name| dialect.export(name.as_str(), &value.to_string_lossy())));
    }
    Ok(script)
}
