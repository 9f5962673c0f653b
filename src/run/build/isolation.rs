//! The strongest way in which this machine can keep a build from the user's files and the network.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::settings::Settings;
use crate::run::sandbox::{self, Access, Confinement, Job, Mount, Sandbox};

const WORK: &str = "/cutool/build";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Isolation {
    Namespaces,
    Landlock,
    /// Only with the user's consent.
    None,
}

/// A build's folders, on the host or as the build sees them.
#[derive(Debug, Clone)]
pub struct BuildPaths {
    pub env: PathBuf,
    pub work: PathBuf,
    pub out: PathBuf,
}

impl Isolation {
    pub fn available(settings: &Settings) -> Result<Self> {
        // The program does not exist: what counts is whether the failure comes before it is looked for.
        let probe = Job {
            command: vec!["/cutool/probe".into()],
            directory: "/".into(),
            streams: sandbox::Streams::Log("/dev/null".into()),
            ..Job::default()
        };
        if !matches!(Sandbox::default().run(&probe), Err(sandbox::Error::Forbidden { .. })) {
            Ok(Self::Namespaces)
        } else if !matches!(Confinement::default().run(&probe), Err(sandbox::Error::NoLandlock)) {
            Ok(Self::Landlock)
        } else if settings.unconfined_builds {
            Ok(Self::None)
        } else {
            Err(Diagnostic::new("this machine has neither user namespaces nor Landlock, so a source build could read and change your files")
                .hint("if you trust this project's lock and recipes, pass --unconfined-builds"))
        }
    }

    /// Where the build sees its tools, if not at their place in the store.
    pub fn env_path(self) -> Option<&'static Path> {
        (self == Self::Namespaces).then_some(Path::new(sandbox::ENV))
    }

    /// With namespaces, the result is built at the place that it will have.
    pub(super) fn view(self, host: &BuildPaths, into: &Path) -> BuildPaths {
        self.env_path()
            .map_or_else(|| host.clone(), |env| BuildPaths { env: env.into(), work: WORK.into(), out: env.join(into) })
    }

    pub(super) fn run(self, job: &Job, host: &BuildPaths, seen: &BuildPaths) -> Result<ExitStatus> {
        Ok(match self {
            Self::Namespaces => {
                let mut sandbox = Sandbox::around(&host.env, job)?;
                sandbox.mounts.push(Mount::new(&host.work, &seen.work, Access::Writable));
                sandbox.mounts.push(Mount::new(&host.out, &seen.out, Access::Writable));
                sandbox.run(job)?
            }
            Self::Landlock => {
                let tools =
                    crate::store::linked_folders(&host.env).into_iter().map(|name| host.env.with_file_name(name));
                Confinement {
                    read_only: tools.chain([host.env.clone()]).collect(),
                    writable: vec![host.work.clone(), host.out.clone()],
                }
                .run(job)?
            }
            Self::None => job.run_unconfined()?,
        })
    }
}
