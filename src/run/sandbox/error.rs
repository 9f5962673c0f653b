//! Why a command could not be confined, and what to do about it.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use crate::base::diagnostic::Diagnostic;

/// Every variant but `Io` means that the command never started.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this machine forbids the namespaces that a sandbox needs: cannot {action}")]
    Forbidden { action: String, source: io::Error },
    #[error("this kernel cannot confine a command with Landlock")]
    NoLandlock,
    #[error("cannot set up Landlock")]
    Landlock(#[from] landlock::RulesetError),
    #[error("cannot set up the system call filter")]
    Seccomp(#[from] seccompiler::BackendError),
    #[error("this command is for cutool's own use")]
    HelperMisused,
    #[error("cannot set up the sandbox: cannot {action}")]
    Setup { action: String, source: io::Error },
    #[error("`{}` cannot be a path in the sandbox", .0.display())]
    Destination(PathBuf),
    #[error("cannot find this machine's glibc")]
    NoGlibc,
    #[error("there is no command to run in the sandbox")]
    NoCommand,
    #[error("cannot run `{}` in the sandbox", program.display())]
    Start { program: OsString, source: io::Error },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        let hints: &[&str] = match &error {
            Error::Forbidden { .. } => &[
                "Ubuntu 23.10 and later: give cutool an AppArmor profile with `userns,`, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`",
                "Debian 10 and hardened Arch kernels: `sudo sysctl kernel.unprivileged_userns_clone=1`",
                "RHEL and others: `sudo sysctl user.max_user_namespaces=15000 user.max_net_namespaces=15000`",
                "Docker: `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`",
                "`cutool shell` without `--sandbox` needs no namespaces",
            ],
            Error::NoLandlock => &["Landlock needs Linux 5.13 or later, with `landlock` in the `lsm=` boot option"],
            Error::Destination(_) => &["name an absolute path below `/`, without `..`"],
            Error::NoGlibc => &["the compilers need glibc and its loader at the standard path"],
            Error::Start { .. } => {
                &["the sandbox holds only the environment and the project; `--mount PATH` adds more"]
            }
            _ => &[],
        };
        hints.iter().fold(Self::caused_by(&error), |diagnostic, hint| diagnostic.hint(*hint))
    }
}
