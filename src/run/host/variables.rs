//! Decides a shell's variables: the environment's own, and those that it lets in from its caller.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::folder::{self, Member};
use super::programs::{self, matches_any};
use super::shells::quote_posix;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, to_json};
use crate::project::catalog::HostAccess;

pub type Variables = BTreeMap<OsString, OsString>;

/// The project's root, as the shell sees it.
pub const PROJECT: &str = "CUTOOL_PROJECT";
/// The installations from outside the lock that a shell has, with `:` between them.
pub const PREFIXES: &str = "CUTOOL_PREFIXES";
/// As `--link-only`. A shell that was asked for with that has it too, for the commands that run inside.
pub const LINK_ONLY: &str = "CUTOOL_LINK_ONLY";

/// All that decides a shell's variables, but for those of the caller.
#[derive(Debug, Serialize, Deserialize)]
pub struct Policy {
    /// Those of the recipes, the manifest and the prefixes.
    pub own: Vec<(OsString, OsString)>,
    /// The names that the manifest sets, which win over the caller's.
    pub fixed: Vec<String>,
    /// Those from the command line, which win over all.
    pub extra: Vec<(OsString, OsString)>,
    /// The manifest's and the user's additions to `access`.
    pub pass_env: Vec<String>,
    pub host_tools: Vec<String>,
    pub access: HostAccess,
}

impl Policy {
    /// For a command on the host's file system. Folders of links to the host's files are kept in `cache`.
    pub fn on_host(&self, caller: &Variables, cache: &Path) -> Result<Variables> {
        let mut variables = Variables::from_iter(self.own.iter().cloned());
        append(&mut variables, "PATH", self.program_folder(caller, cache)?);
        let driver = programs::driver_on_library_path(&self.access.driver_libraries, caller);
        if !driver.is_empty() {
            append(&mut variables, "LD_LIBRARY_PATH", folder::holding(cache, &folder::links(driver))?);
        }
        self.let_in(&mut variables, caller, |name, value| {
            if self.passes(name) {
                Some(value.to_owned())
            } else if matches_any(&self.access.job_options, name) {
                job_count(value.to_str()?).map(OsString::from)
            } else {
                None
            }
        });
        for (name, value) in &self.access.defaults {
            variables.entry(name.into()).or_insert_with(|| value.into());
        }
        for (name, files) in &self.access.first_found {
            if !variables.contains_key(OsStr::new(name)) {
                variables.extend(files.iter().find(|file| file.exists()).map(|file| (name.into(), file.into())));
            }
        }
        Ok(variables)
    }

    /// For a sandbox, which only the command line can widen.
    pub fn in_sandbox(&self, caller: &Variables) -> Variables {
        let mut variables = Variables::from_iter(self.own.iter().cloned());
        let passed = &self.access.sandbox_pass_env;
        self.let_in(&mut variables, caller, |name, value| matches_any(passed, name).then(|| value.to_owned()));
        variables
    }

    fn passes(&self, name: &str) -> bool {
        if name == "PATH" {
            // No pattern lets in all of the host's programs by accident.
            return self.pass_env.iter().any(|named| named == name);
        }
        let access = &self.access;
        let by_default = matches_any(&access.pass_env, name) || matches_any(&access.sandbox_pass_env, name);
        by_default && !matches_any(&access.build_variables, name) || matches_any(&self.pass_env, name)
    }

    /// Adds what `admitted` makes of each of the caller's variables, and then the command line's.
    fn let_in(
        &self,
        variables: &mut Variables,
        caller: &Variables,
        admitted: impl Fn(&str, &OsStr) -> Option<OsString>,
    ) {
        let passed = caller.iter().filter_map(|(name, value)| {
            let text = name.to_str().filter(|name| self.fixed.iter().all(|fixed| fixed != name))?;
            Some((name.clone(), admitted(text, value)?))
        });
        for (name, value) in passed.chain(self.extra.iter().cloned()) {
            if variables.contains_key(&name) && matches_any(&self.access.lists, &name.to_string_lossy()) {
                append(variables, name, value);
            } else {
                variables.insert(name, value);
            }
        }
    }

    /// A folder with the host's programs that are let in, and cutool itself.
    fn program_folder(&self, caller: &Variables, cache: &Path) -> Result<PathBuf> {
        let folders = programs::folders(caller, "PATH");
        let commands = self.access.program_variables.iter().filter_map(|name| caller.get(OsStr::new(name))?.to_str());
        let named = commands.filter_map(|command| command.split_whitespace().next());
        let mut asked_for = programs::find(named.chain(self.host_tools.iter().map(String::as_str)), &folders);
        asked_for.extend(std::env::current_exe().map(|program| ("cutool".into(), program)));

        // Searching for every everyday program would double the time to enter, so the result is kept for as long as
        // no folder on `PATH` changes.
        let (everyday, with_path) = (&self.access.host_tools, &self.access.host_tools_with_path);
        let state = |folder: &PathBuf| folder.metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()));
        let states = Vec::from_iter(folders.iter().map(|folder| (folder.to_string_lossy(), state(folder))));
        let inputs = ContentHash::of(&to_json(&(everyday, with_path, states, format!("{asked_for:?}"))));
        let members = || {
            let mut members = folder::links(programs::find(everyday.iter().map(String::as_str), &folders));
            members.extend(folder::links(asked_for));
            for (name, program) in programs::find(with_path.iter().map(String::as_str), &folders) {
                let path = quote_posix(&std::env::join_paths(&folders).unwrap_or_default().to_string_lossy());
                let program = quote_posix(&program.to_string_lossy());
                members.insert(name, Member::Script(format!("#!/bin/sh\nPATH=$PATH:{path} exec {program} \"$@\"\n")));
            }
            members
        };
        Ok(folder::remembered(cache, inputs, members)?)
    }
}

/// Adds the folders of `list` that the variable does not hold yet.
pub fn append(variables: &mut Variables, name: impl Into<OsString>, list: impl AsRef<OsStr>) {
    let entries = |list: &OsStr| Vec::from_iter(list.as_bytes().split(|byte| *byte == b':').map(<[u8]>::to_vec));
    let value = variables.entry(name.into()).or_default();
    // An empty entry would stand for the working folder.
    for entry in entries(list.as_ref()).into_iter().filter(|entry| !entry.is_empty()) {
        if !entries(value).contains(&entry) {
            value.push(if value.is_empty() { "" } else { ":" });
            value.push(OsStr::from_bytes(&entry));
        }
    }
}

/// As [`append`], for one folder.
pub fn append_folder(variables: &mut Variables, name: &str, folder: &Path) -> Result<()> {
    if folder.as_os_str().as_bytes().contains(&b':') {
        let error = Diagnostic::new(format!("{name} cannot hold {}, which has a `:` in its path", folder.display()));
        return Err(error.hint("rename the folder"));
    }
    append(variables, name, PathBuf::from_iter(folder.components()));
    Ok(())
}

/// Adds the folders of an installation from outside the lock behind the toolchain's. `prefix` is absolute.
pub fn add_prefix(variables: &mut Variables, access: &HostAccess, prefix: &Path) -> Result<()> {
    let refusal = |why: &str| Diagnostic::new(format!("cannot use {} as a prefix: {why}", prefix.display()));
    if !prefix.is_dir() {
        return Err(
            refusal("it is not a folder").hint("name the folder that holds the installation's bin, include and lib")
        );
    }
    if [prefix, &prefix.join("usr")].iter().any(|folder| folder.join(&access.system_marker).exists()) {
        return Err(refusal("its C library would replace the toolchain's").hint(
            "name the library's own folder, such as /usr/lib/x86_64-linux-gnu/openmpi, and its programs in `host-tools`",
        ));
    }
    append_folder(variables, PREFIXES, prefix)?;
    for (name, folders) in &access.prefix_folders {
        for folder in folders.iter().map(|folder| prefix.join(folder)).filter(|folder| folder.is_dir()) {
            append_folder(variables, name, &folder)?;
        }
    }
    Ok(())
}

/// The last `-j` option among make's `options`.
fn job_count(options: &str) -> Option<String> {
    let words = Vec::from_iter(options.split_whitespace());
    let is_number = |word: &&str| word.bytes().all(|byte| byte.is_ascii_digit());
    words.iter().enumerate().rev().find_map(|(index, word)| {
        let count =
            ["--jobs=", "--jobs", "-j"].iter().find_map(|option| word.strip_prefix(option)).filter(is_number)?;
        let next = words.get(index + 1).copied().filter(|next| count.is_empty() && is_number(next));
        Some(format!("-j{}", next.unwrap_or(count)))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_job_count_is_taken_from_makes_options() {
        for (options, count) in
            [("-j8 CC=x", "-j8"), ("-k --jobs 3", "-j3"), ("--jobs=2 -j", "-j"), ("-j4 --jobserver-auth=3,4", "-j4")]
        {
            assert_eq!(super::job_count(options).as_deref(), Some(count));
        }
        assert_eq!(super::job_count("CFLAGS=-O0"), None);
    }
}
