//! Decides what a sandbox shows, as a list of steps.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use rustix::thread::UnshareFlags;

use super::launch::mode;
use super::step::{HOST_ROOT, Step};
use super::{Access, Error, GpuAccess, HOME, ISOLATE_VERB, Network, Sandbox, User, host};

/// An empty folder over which each nested command mounts its own.
pub const PRIVATE_TMP: &str = "/cutool/tmp";
const HELPER_FOLDER: &str = "/cutool/helper";
const HOST_NAME: &str = "cutool";

pub fn sandbox(sandbox: &Sandbox, pins: &[(PathBuf, Access)], directory: &Path) -> Result<Vec<Step>, Error> {
    let user = sandbox.user.unwrap_or_else(User::current);
    let mut namespaces = UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
    namespaces.set(UnshareFlags::NEWNET, sandbox.network == Network::Off);
    let mut view = View::new(namespaces, user);
    view.steps.extend([Step::HostName(HOST_NAME.into()), Step::NewRoot]);
    view.kernel()?;
    view.devices()?;
    view.accounts(user)?;
    view.network(sandbox.network)?;
    let glibc = host::glibc()?;
    view.bind(host::LOADER, host::LOADER, Access::ReadOnly)?;
    view.bind_all(&glibc.libraries, Access::ReadOnly)?;
    for library in &sandbox.system_libraries {
        view.symlink(glibc.folder.join(host::file_name(library)), library)?;
    }
    if let GpuAccess::Host { driver_libraries } = &sandbox.gpus {
        view.gpu(driver_libraries, &glibc.folder)?;
    }
    if let Some(helper) = &sandbox.helper {
        view.helper(helper)?;
    }
    for link in &sandbox.symlinks {
        view.symlink(&link.path, &link.target)?;
    }
    for (path, text) in &sandbox.files {
        view.file(path, text.clone(), 0o644)?;
    }

    // Outer folders first, so that none hides a mount inside it.
    let mut mounts: Vec<_> = sandbox.mounts.iter().collect();
    mounts.sort_by_key(|mount| &mount.destination);
    for mount in mounts {
        view.bind(&mount.source, &mount.destination, mount.access)?;
    }
    for (path, access) in pins {
        view.steps.push(Step::Pin { path: c_path(path)?, access: *access });
    }
    view.steps.extend([Step::LeaveHost, Step::Enter(c_path(directory)?)]);
    Ok(view.steps)
}

/// New process ids and a new [`PRIVATE_TMP`], inside a sandbox.
pub fn nested() -> Result<Vec<Step>, Error> {
    let mut steps = View::new(UnshareFlags::empty(), User::current()).steps;
    steps.push(Step::Mount {
        kind: c"tmpfs".into(),
        path: c_path(Path::new(PRIVATE_TMP))?,
        options: c"mode=700".into(),
    });
    Ok(steps)
}

/// Whether `path` is absolute, below the root, and free of `..`.
pub fn is_plain(path: &Path) -> bool {
    path.is_absolute() && path.parent().is_some() && path.components().all(|part| part != Component::ParentDir)
}

struct View {
    steps: Vec<Step>,
    created: BTreeSet<PathBuf>,
    /// Folders that belong to the host, in which nothing may be created.
    bound: Vec<PathBuf>,
}

impl View {
    fn new(namespaces: UnshareFlags, user: User) -> Self {
        let caller = User::current();
        let steps = vec![
            Step::Unshare((namespaces | UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWPID).bits()),
            Step::MapIds { file: c"/proc/self/setgroups".into(), text: "deny".into() },
            Step::MapIds { file: c"/proc/self/uid_map".into(), text: format!("{} {} 1", user.uid, caller.uid) },
            Step::MapIds { file: c"/proc/self/gid_map".into(), text: format!("{} {} 1", user.gid, caller.gid) },
            Step::ForkInit,
        ];
        Self { steps, created: BTreeSet::new(), bound: Vec::new() }
    }

    fn kernel(&mut self) -> Result<(), Error> {
        self.mount(c"proc", "/proc", c"")?;
        // The kernel lets the host's root write these even without capabilities.
        if User::current().uid == 0 {
            for path in host::existing(["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"]) {
                self.steps.push(Step::Bind { source: c_path(&path)?, path: c_path(&path)?, access: Access::ReadOnly });
            }
        }
        self.mount(c"tmpfs", "/tmp", c"mode=1777")?;
        self.mount(c"tmpfs", HOME, c"mode=700")
    }

    fn devices(&mut self) -> Result<(), Error> {
        self.bind_all(&host::existing(host::DEVICES.into_iter().chain(["/dev/tty"])), Access::Writable)?;
        self.mount(c"tmpfs", "/dev/shm", c"mode=1777")?;
        self.mount(c"devpts", "/dev/pts", c"newinstance,ptmxmode=0666,mode=620")?;
        self.symlink("/dev/ptmx", "pts/ptmx")?;
        self.symlink("/dev/fd", "/proc/self/fd")?;
        for (number, name) in ["stdin", "stdout", "stderr"].iter().enumerate() {
            self.symlink(format!("/dev/{name}"), format!("/proc/self/fd/{number}"))?;
        }
        // The host's other terminals stay hidden, but `ttyname` must find this one somewhere in /dev.
        host::terminal().map_or(Ok(()), |terminal| self.bind(terminal, "/dev/console", Access::Writable))
    }

    fn accounts(&mut self, User { uid, gid }: User) -> Result<(), Error> {
        let name = if uid == 0 { "root" } else { "cutool" };
        self.file("/etc/passwd", format!("{name}:x:{uid}:{gid}::{HOME}:/bin/sh\n"), 0o644)?;
        self.file("/etc/group", format!("{name}:x:{gid}:\n"), 0o644)?;
        self.file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into(), 0o644)
    }

    fn network(&mut self, network: Network) -> Result<(), Error> {
        if network == Network::Off {
            self.steps.push(Step::Loopback);
            return self.file("/etc/hosts", format!("127.0.0.1 localhost {HOST_NAME}\n::1 localhost\n"), 0o644);
        }
        self.bind_all(&host::existing(["/etc/resolv.conf", "/etc/hosts"]), Access::ReadOnly)?;
        let Some(bundle) = host::ca_bundle() else { return Ok(()) };
        self.bind(bundle, bundle, Access::ReadOnly)?;
        self.symlink("/etc/ssl/cert.pem", bundle)
    }

    fn gpu(&mut self, libraries: &[PathBuf], folder: &Path) -> Result<(), Error> {
        let devices = host::gpu_devices();
        self.bind_all(&devices, Access::Writable)?;
        if !devices.is_empty() {
            self.bind_all(&host::gpu_descriptions(), Access::ReadOnly)?;
        }
        for library in libraries {
            let file = folder.join(host::file_name(library));
            if !self.created.contains(&file) {
                self.bind(library, &file, Access::ReadOnly)?;
            }
        }
        for library in libraries {
            let link = host::soname(library).map(|name| folder.join(name));
            if let Some(link) = link.filter(|link| !self.created.contains(link)) {
                self.symlink(link, host::file_name(library))?;
            }
        }
        Ok(())
    }

    /// The helper's own libraries stay out of other programs' search path.
    fn helper(&mut self, executable: &Path) -> Result<(), Error> {
        let folder = Path::new(HELPER_FOLDER);
        self.bind(executable, folder.join("cutool"), Access::ReadOnly)?;
        let libraries = host::own_libraries();
        for library in &libraries {
            let name = host::soname(library).unwrap_or_else(|| host::file_name(library).into());
            self.bind(library, folder.join(name), Access::ReadOnly)?;
        }
        let loader = if libraries.is_empty() {
            String::new()
        } else {
            format!("{} --library-path {HELPER_FOLDER}", host::LOADER)
        };
        let script =
            format!("#!/bin/sh\nexec {loader} {HELPER_FOLDER}/cutool {ISOLATE_VERB} -- {} \"$@\"\n", mode::NESTED);
        self.file("/cutool/isolate", script, 0o755)?;
        self.create(Path::new(PRIVATE_TMP), Step::Folder)
    }

    fn bind_all(&mut self, paths: &[PathBuf], access: Access) -> Result<(), Error> {
        paths.iter().try_for_each(|path| self.bind(path, path, access))
    }

    fn bind(&mut self, source: impl AsRef<Path>, path: impl AsRef<Path>, access: Access) -> Result<(), Error> {
        let (source, path) = (fs_err::canonicalize(source.as_ref())?, path.as_ref());
        if source.is_dir() {
            self.create(path, Step::Folder)?;
            self.bound.push(path.to_owned());
        } else {
            self.create(path, |path| Step::File { path, text: String::new(), mode: 0o444 })?;
        }
        let source = CString::new([HOST_ROOT.to_bytes(), source.as_os_str().as_bytes()].concat());
        self.steps.push(Step::Bind { source: source.map_err(io::Error::from)?, path: c_path(path)?, access });
        Ok(())
    }

    fn mount(&mut self, kind: &CStr, path: &str, options: &CStr) -> Result<(), Error> {
        self.create(Path::new(path), Step::Folder)?;
        self.steps.push(Step::Mount { kind: kind.into(), path: c_path(Path::new(path))?, options: options.into() });
        Ok(())
    }

    fn file(&mut self, path: impl AsRef<Path>, text: String, mode: u32) -> Result<(), Error> {
        self.create(path.as_ref(), |path| Step::File { path, text, mode })
    }

    fn symlink(&mut self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<(), Error> {
        let target = c_path(target.as_ref())?;
        self.create(path.as_ref(), |path| Step::Symlink { path, target })
    }

    /// Adds the `step` that creates `path`, after its parents, unless it exists or is the host's to provide.
    fn create(&mut self, path: &Path, step: impl FnOnce(CString) -> Step) -> Result<(), Error> {
        if !is_plain(path) || path.starts_with(&*HOST_ROOT.to_string_lossy()) {
            return Err(Error::Destination(path.to_owned()));
        }
        if self.bound.iter().any(|folder| path.starts_with(folder)) || !self.created.insert(path.to_owned()) {
            return Ok(());
        }
        if let Some(parent) = path.parent().filter(|parent| is_plain(parent)) {
            self.create(parent, Step::Folder)?;
        }
        self.steps.push(step(c_path(path)?));
        Ok(())
    }
}

fn c_path(path: &Path) -> Result<CString, Error> {
    CString::new(path.as_os_str().as_bytes()).map_err(|_| Error::Destination(path.to_owned()))
}
