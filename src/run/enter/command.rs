//! Starts a command or an interactive shell in an environment, plain or sandboxed.

use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::Ready;
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;
use crate::run::host::programs;
use crate::run::host::shells::Dialect;
use crate::run::host::variables::{self, Policy, Variables};
use crate::run::sandbox::{self, Access, GpuAccess, Job, Mount, Network, Sandbox, Streams, User};
use crate::store::{Area, Store};

/// The start-up file of an interactive shell in a sandbox.
const SANDBOX_BASHRC: &str = "/cutool/bashrc";

/// What the user's own command line adds to a sandbox. A manifest has no say in it.
#[derive(Debug, Clone, Default)]
pub struct SandboxOptions {
    pub network: Network,
    pub mounts: Vec<Mount>,
    /// Installations from outside the lock, as absolute paths. Each is mounted read-only.
    pub prefixes: Vec<PathBuf>,
    pub user: Option<User>,
    pub streams: Streams,
}

pub struct Launch<'a> {
    pub ready: &'a Ready,
    /// Empty for the user's shell.
    pub command: Vec<OsString>,
    /// The user's own additions, which win over all else.
    pub extra: Vec<(OsString, OsString)>,
}

impl Ready {
    /// The variables of the recipes, the manifest and `prefixes`, with the environment seen at `root` and the
    /// project at `project`.
    pub fn shell_variables(&self, root: &Path, project: &Path, prefixes: &[PathBuf]) -> Result<Variables> {
        let mut own: Variables = self.variables(root).into_iter().map(|(name, it)| (name.into(), it.into())).collect();
        own.insert(variables::PROJECT.into(), project.into());
        for (name, folders) in &self.entry.shell.paths {
            for folder in folders {
                variables::append_folder(&mut own, name.as_str(), &project.join(folder))?;
            }
        }
        for prefix in prefixes {
            variables::add_prefix(&mut own, &self.entry.access, prefix)?;
        }
        Ok(own)
    }

    /// Those of the user's standing prefixes that apply. They hold this machine's libraries, which are of no use to
    /// a cross build, and one settings file may serve machines that have different ones.
    pub fn standing_prefixes(&self, settings: &Settings) -> Vec<PathBuf> {
        let is_native = self.entry.target == self.entry.access.native_target;
        let home = dirs::home_dir().unwrap_or_else(|| "/".into());
        let absolute = settings.prefixes.iter().map(|prefix| home.join(prefix.trim_prefix("~")));
        absolute.filter(|prefix| is_native && prefix.exists()).collect()
    }
}

impl Launch<'_> {
    fn policy(&self, own: Variables, settings: &Settings) -> Policy {
        let shell = &self.ready.entry.shell;
        Policy {
            own: own.into_iter().collect(),
            fixed: shell.env.keys().map(ToString::to_string).collect(),
            extra: self.extra.clone(),
            pass_env: [&shell.pass_env[..], &settings.pass_env].concat(),
            host_tools: [&shell.host_tools[..], &settings.host_tools].concat(),
            access: self.ready.entry.access.clone(),
        }
    }

    /// The command in the environment, on the host's own file system. `prefixes` are absolute.
    pub fn plain(&self, store: &Store, settings: &Settings, prefixes: &[PathBuf]) -> Result<Command> {
        let ready = self.ready;
        let prefixes = [prefixes, &ready.standing_prefixes(settings)].concat();
        let policy = self.policy(ready.shell_variables(&ready.path, &ready.project, &prefixes)?, settings);
        let (caller, cache) = (std::env::vars_os().collect(), store.area(Area::Cache));
        let users_shell = std::env::var_os("SHELL").filter(|shell| programs::is_program(shell.as_ref()));
        let (words, variables) = match self.shell(users_shell) {
            Some((program, dialect)) if is_interactive() => {
                let (arguments, variables) = dialect.start(&policy, &caller, &cache)?;
                ([vec![program], arguments].concat(), variables)
            }
            shell => {
                let variables = policy.on_host(&caller, &cache)?;
                (self.words(shell, &variables), variables)
            }
        };
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().envs(variables);
        Ok(command)
    }

    /// Becomes the command. Returns only if it cannot start.
    pub fn exec(&self, store: &Store, settings: &Settings, prefixes: &[PathBuf]) -> Result<io::Error> {
        let mut command = self.plain(store, settings, prefixes)?;
        self.ready.lease.inherit_across_exec()?;
        store.forbid_writes();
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
        let own = self.ready.shell_variables(sandbox::ENV.as_ref(), sandbox::PROJECT.as_ref(), &options.prefixes)?;
        let caller = std::env::vars_os().collect();
        let mut variables = self.policy(own, &Settings::default()).in_sandbox(&caller);
        variables.insert("HOME".into(), sandbox::HOME.into());
        if options.network == Network::Host {
            // The tools' own OpenSSL looks for the authorities in the folder that it was built in.
            variables.entry("SSL_CERT_FILE".into()).or_insert("/etc/ssl/cert.pem".into());
        }
        let mut files = Vec::new();
        let command = match self.shell(None) {
            Some((bash, Dialect::Bash)) if is_interactive() && matches!(options.streams, Streams::Inherit) => {
                files.push((SANDBOX_BASHRC.into(), Dialect::Bash.script(&variables, None)));
                vec![bash, "--rcfile".into(), SANDBOX_BASHRC.into(), "-i".into()]
            }
            shell => self.words(shell, &variables),
        };
        let here = std::env::current_dir()?;
        let inner = here.strip_prefix(&self.ready.project).unwrap_or(Path::new(""));
        let job =
            Job { command, variables, directory: Path::new(sandbox::PROJECT).join(inner), streams: options.streams };

        let mut sandbox = Sandbox::around(&self.ready.path, &job)?;
        sandbox.mounts.push(Mount::new(project, sandbox::PROJECT, Access::Writable));
        sandbox.mounts.extend(options.prefixes.iter().map(|prefix| Mount::new(prefix, prefix, Access::ReadOnly)));
        sandbox.mounts.extend(options.mounts);
        let driver = programs::driver(&self.ready.entry.access.driver_libraries, &caller);
        sandbox.gpus = GpuAccess::Host { driver_libraries: driver.into_values().collect() };
        (sandbox.protected, sandbox.files) = (Some(project.to_owned()), files);
        (sandbox.network, sandbox.user) = (options.network, options.user);
        match sandbox.run(&job) {
            Err(sandbox::Error::Start { source, .. }) => Ok(Err(source)),
            status => Ok(Ok(status?)),
        }
    }

    /// The shell to start, if there is no command or the command is only a shell's name.
    fn shell(&self, users_own: Option<OsString>) -> Option<(OsString, Dialect)> {
        let known = |program: OsString| Dialect::of(&program).map(|dialect| (program, dialect));
        match &self.command[..] {
            [] => users_own.and_then(known).or(Some(("bash".into(), Dialect::Bash))),
            [program] => known(program.clone()),
            _ => None,
        }
    }

    /// The words to run where no terminal is involved. Never empty.
    fn words(&self, shell: Option<(OsString, Dialect)>, variables: &Variables) -> Vec<OsString> {
        if let Some((program, dialect)) = shell.filter(|_| self.command.is_empty()) {
            return [program].into_iter().chain(dialect.without_startup_files().iter().map(OsString::from)).collect();
        }
        let is_foreign = |_: &&OsString| {
            let path = self.command.first().map(Path::new).filter(|path| path.components().count() > 1);
            path.and_then(programs::cpu_of).is_some_and(|cpu| Some(cpu) != programs::cpu_of("/proc/self/exe".as_ref()))
        };
        let emulator = variables.get(OsStr::new("CUTOOL_EMULATOR")).filter(is_foreign);
        emulator.into_iter().chain(&self.command).cloned().collect()
    }
}

fn is_interactive() -> bool {
    io::stdin().is_terminal()
}
