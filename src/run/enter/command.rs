//! The command and the variables of a shell, plain or sandboxed.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::Ready;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::run::host::programs;
use crate::run::sandbox::{self, Access, GpuAccess, Job, Mount, Network, Sandbox, Streams, User};
use crate::store::{Area, Store};

type Variables = BTreeMap<OsString, OsString>;

/// What the user's own command line adds to a sandbox. A manifest has no say in it.
#[derive(Debug, Clone, Default)]
pub struct SandboxOptions {
    pub network: Network,
    pub mounts: Vec<Mount>,
    pub user: Option<User>,
    pub streams: Streams,
}

pub struct Launch<'a> {
    pub ready: &'a Ready,
    /// Empty for an interactive shell.
    pub command: Vec<OsString>,
    /// The user's own additions, which win over all else.
    pub extra: Vec<(OsString, OsString)>,
}

fn passed<'a>(patterns: impl Iterator<Item = &'a String> + Clone) -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(move |(name, _)| {
        name != "PATH"
            && name.to_str().is_some_and(|name| patterns.clone().any(|pattern| programs::matches(pattern, name)))
    })
}

impl Launch<'_> {
    /// The recipes' variables, then those passed from the caller, then the manifest's.
    fn variables(&self, root: &Path, passed: impl Iterator<Item = (OsString, OsString)>) -> Variables {
        let own = self.ready.variables(root).into_iter().map(|(name, value)| (name.into(), value.into()));
        let fixed = |name: &OsStr| self.ready.entry.shell.env.keys().any(|fixed| name == fixed.as_str());
        own.chain(passed.filter(|(name, _)| !fixed(name))).chain(self.extra.clone()).collect()
    }

    /// The command in the environment, on the host's own file system.
    pub fn plain(&self, store: &Store) -> Result<Command> {
        let (access, shell) = (&self.ready.entry.access, &self.ready.entry.shell);
        let names = access.pass_env.iter().chain(&access.sandbox_pass_env).chain(&shell.pass_env);
        let mut variables = self.variables(&self.ready.path, passed(names));
        for (name, files) in &access.first_found {
            if !variables.contains_key(OsStr::new(name)) {
                variables.extend(files.iter().find(|file| file.exists()).map(|file| (name.into(), file.into())));
            }
        }

        let link_folder = |links| {
            // A read-only store cannot hold it.
            programs::link_folder(&store.area(Area::Cache), links)
                .or_else(|_| programs::link_folder(&crate::base::home::private_folder()?, links))
        };
        let mut tools = programs::find(access.host_tools.iter().chain(&shell.host_tools));
        tools.extend(std::env::current_exe().map(|program| ("cutool".into(), program)));
        append(&mut variables, "PATH", &link_folder(&tools)?);
        let driver = programs::driver_on_library_path(&access.driver_libraries);
        if !driver.is_empty() {
            append(&mut variables, "LD_LIBRARY_PATH", &link_folder(&driver)?);
        }

        let words = self.words(&mut variables, std::env::var_os("SHELL").map(PathBuf::from));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(variables);
        Ok(command)
    }

    /// Becomes the command. Returns only if it cannot start.
    pub fn exec(&self, store: &Store) -> Result<io::Error> {
        let mut command = self.plain(store)?;
        self.ready.lease.bequeath()?;
        Ok(command.exec())
    }

    /// Runs the command with `project` as the only writable folder of the host's. The inner error is that it
    /// could not start.
    pub fn sandboxed(&self, project: &Path, options: SandboxOptions) -> Result<io::Result<ExitStatus>> {
        if dirs::home_dir().and_then(|home| home.canonicalize().ok()).is_some_and(|home| home.starts_with(project)) {
            let error =
                Diagnostic::new(format!("a sandbox around {} would show your whole home folder", project.display()));
            return Err(error.hint("run it in a project's own folder"));
        }
        let access = &self.ready.entry.access;
        let mut variables = self.variables(Path::new(sandbox::ENV), passed(access.sandbox_pass_env.iter()));
        variables.insert("HOME".into(), sandbox::HOME.into());
        if options.network == Network::Host {
            // The tools' own OpenSSL looks for the authorities in the folder that it was built in.
            variables.entry("SSL_CERT_FILE".into()).or_insert("/etc/ssl/cert.pem".into());
        }
        let here = std::env::current_dir()?;
        let inner = here.strip_prefix(&self.ready.project).unwrap_or(Path::new(""));
        let command = self.words(&mut variables, None);
        let job =
            Job { command, variables, directory: Path::new(sandbox::PROJECT).join(inner), streams: options.streams };

        let mut sandbox = Sandbox::around(&self.ready.path, &job)?;
        sandbox.mounts.push(Mount::new(project, sandbox::PROJECT, Access::Writable));
        sandbox.mounts.extend(options.mounts);
        sandbox.protected = Some(project.to_owned());
        sandbox.gpus =
            GpuAccess::Host { driver_libraries: programs::driver(&access.driver_libraries).into_values().collect() };
        (sandbox.network, sandbox.user) = (options.network, options.user);
        match sandbox.run(&job) {
            Err(sandbox::Error::Start { source, .. }) => Ok(Err(source)),
            status => Ok(Ok(status?)),
        }
    }

    /// Never empty.
    fn words(&self, variables: &mut Variables, shell: Option<PathBuf>) -> Vec<OsString> {
        let Some(program) = self.command.first() else { return interactive(variables, shell) };
        let is_foreign = |_: &&OsString| {
            let cpu = Some(Path::new(program)).filter(|path| path.components().count() > 1).and_then(programs::cpu_of);
            cpu.is_some() && cpu != programs::cpu_of(Path::new("/proc/self/exe"))
        };
        variables
            .get(OsStr::new("CUTOOL_EMULATOR"))
            .filter(is_foreign)
            .into_iter()
            .chain(&self.command)
            .cloned()
            .collect()
    }
}

fn append(variables: &mut Variables, name: &str, folder: &Path) {
    let list = variables.entry(name.into()).or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(folder);
}

/// The user's shell with a mark in its prompt. Its start-up files are skipped, since they would undo `PATH`.
fn interactive(variables: &mut Variables, shell: Option<PathBuf>) -> Vec<OsString> {
    const FISH: &str = "function fish_prompt; echo -n \"(cutool $CUTOOL_TARGET) \"(prompt_pwd)'> '; end";
    let shell = shell.filter(|shell| programs::is_program(shell));
    let (program, arguments, prompt): (_, &[&str], _) =
        match (shell.as_deref().and_then(Path::file_name).and_then(OsStr::to_str), &shell) {
            (Some("zsh"), Some(zsh)) => {
                (zsh.as_os_str(), &["--no-rcs", "--promptsubst"], "(cutool $CUTOOL_TARGET) %~ %# ")
            }
            (Some("fish"), Some(fish)) => (fish.as_os_str(), &["--no-config", "--init-command", FISH], ""),
            (name, _) => {
                let bash =
                    shell.as_deref().filter(|_| name == Some("bash")).map_or(OsStr::new("bash"), Path::as_os_str);
                (bash, &["--noprofile", "--norc"], r"(cutool $CUTOOL_TARGET) \w \$ ")
            }
        };
    variables.entry("PS1".into()).or_insert(prompt.into());
    std::iter::once(program).chain(arguments.iter().map(OsStr::new)).map(OsString::from).collect()
}
