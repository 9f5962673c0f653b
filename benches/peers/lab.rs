//! One nginx on loopback, and projects for each tool that install from it.

use std::collections::BTreeMap;
use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use cutool::base::artifact::{Artifact, Location};
use cutool::base::diagnostic::Source;
use cutool::project::catalog::import;
use cutool::project::lock::Lock;
use cutool::store::Usage;
use serde_json::json;

use crate::measure::time;

/// Bytes a second for each connection under `/slow/`, where each request also waits 50 ms.
pub const SLOW_RATE: u64 = 2_000_000;

/// The five math libraries, as components.
pub const MATH: &str = "cublas,cufft,curand,cusolver,cusparse";

pub struct Lab {
    root: PathBuf,
    pub url: String,
    pub mirror: PathBuf,
    nginx: Child,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Cutool,
    Pixi,
    Micromamba,
}

/// A tool's locked project, and its store.
#[derive(Clone)]
pub struct Project<'a> {
    lab: &'a Lab,
    pub tool: Tool,
    pub folder: PathBuf,
    pub home: PathBuf,
    pub archives: Vec<Artifact>,
}

impl Lab {
    pub fn start() -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
        clear(&root);
        let mirror =
            std::env::var_os("CUTOOL_MIRROR").map_or_else(|| root.with_file_name("bench-mirror"), PathBuf::from);
        [&mirror, &root.join("www")].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(&mirror, root.join("www/mirror")).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path tmp;")).concat();
        let config = format!(
            "load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;
             daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; sendfile on; {temporary} server {{
               listen {address}; root www;
               location ~ ^/slow/(.*) {{ echo_sleep 0.05; echo_exec /limited/$1; }}
               location /limited/ {{ internal; alias www/; limit_rate {SLOW_RATE}; }}
             }} }}"
        );
        fs::write(root.join("nginx.conf"), config).unwrap();
        let nginx = Command::new("nginx")
            .args(["-e", "error.log", "-c", "nginx.conf", "-p"])
            .arg(&root)
            .spawn()
            .expect("nginx");
        let listens = |_| {
            TcpStream::connect(address)
                .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(50)))
                .is_ok()
        };
        assert!((0..100).any(listens), "nginx did not start");
        Self { root, url: format!("http://{address}"), mirror, nginx }
    }

    /// A new, empty folder.
    pub fn folder(&self) -> PathBuf {
        tempfile::Builder::new().prefix("p").tempdir_in(&self.root).unwrap().keep()
    }

    /// A folder that nginx serves, and its URL.
    pub fn served(&self, name: &str) -> (PathBuf, String) {
        (self.root.join("www").join(name), format!("{}/{name}", self.url))
    }

    fn project(&self, tool: Tool, archives: &[Artifact]) -> Project<'_> {
        Project { lab: self, tool, folder: self.folder(), home: self.folder(), archives: archives.to_vec() }
    }

    /// Locks `manifest`, with `recipes` as the project's own. Its archives are not looked for.
    pub fn locked(&self, manifest: &str, recipes: &[(String, String)]) -> Project<'_> {
        let mut project = self.project(Tool::Cutool, &[]);
        fs::write(project.folder.join("cutool.toml"), manifest).unwrap();
        fs::create_dir_all(project.folder.join(".cutool/recipes")).unwrap();
        recipes.iter().for_each(|(name, text)| {
            fs::write(project.folder.join(format!(".cutool/recipes/{name}.toml")), text).unwrap()
        });
        time(&mut project.command("lock"));
        let lock = Lock::parse(&Source::read(&project.folder.join("cutool.lock")).unwrap()).unwrap();
        project.archives = lock
            .archives()
            .map(|archive| (archive.sha256, archive.clone()))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect();
        project
    }

    /// As [`Self::locked`], and its archives are in the mirror.
    pub fn cutool(&self, manifest: &str, recipes: &[(String, String)]) -> Project<'_> {
        let project = self.locked(manifest, recipes);
        if project.archives.iter().any(|archive| !self.mirror.join(archive.sha256.to_string()).exists()) {
            match std::env::var_os("CUTOOL_TEST_FILL") {
                Some(fill) => time(Command::new(fill).arg(&self.mirror).arg(project.folder.join("cutool.lock"))),
                None => time(project.command("mirror").arg(&self.mirror).env_remove("CUTOOL_MIRROR")),
            };
        }
        project
    }

    /// cutool with none of its recipes: all of `archives`, whole, in one folder.
    pub fn engine(&self, archives: &[Artifact]) -> Project<'_> {
        let pins = archives
            .iter()
            .map(|archive| (archive.name().to_owned(), Artifact { tree: None, ..archive.clone() }))
            .collect();
        let recipe = "name = 'all'\nversion = '1'\n[[part]]\narchives = 'main/*'\nlayout.drop = ['info/**']\n";
        let recipe = import::write_pins(recipe, "main", &pins).unwrap();
        self.cutool(
            "[tools]\nall = 1\nbase = false\ngcc = false\ncmake = false\nninja = false",
            &[("all".into(), recipe)],
        )
    }

    /// A project whose one tool is a made-up archive, which the mirror does not keep. Also gives its own mirror.
    pub fn made_up(&self, ending: &str, archive: &[u8]) -> (Project<'_>, PathBuf) {
        let folder = self.folder();
        let path = folder.join(format!("filler.{ending}"));
        fs::write(&path, archive).unwrap();
        let pins = import::from_archive(&path, std::slice::from_ref(&self.url), None).unwrap();
        fs::rename(path, folder.join(pins["filler"].sha256.to_string())).unwrap();
        let recipe = "name = 'filler'\nversion = '1'\n[[part]]\narchives = 'filler'\n";
        let recipe = import::write_pins(recipe, "main", &pins).unwrap();
        let manifest = "[tools]\nfiller = 1\nbase = false\ngcc = false\ncmake = false\nninja = false";
        (self.locked(manifest, &[("filler".into(), recipe)]), folder)
    }

    /// pixi and micromamba, each with its own lock of exactly `archives`.
    pub fn peers(&self, archives: &[Artifact]) -> [Project<'_>; 2] {
        self.peers_at(&self.url, archives)
    }

    /// As [`Self::peers`], where they reach the server at `address`.
    pub fn peers_at(&self, address: &str, archives: &[Artifact]) -> [Project<'_>; 2] {
        self.engine(archives);
        let [pixi, micromamba] = [Tool::Pixi, Tool::Micromamba].map(|tool| self.project(tool, archives));
        let name = pixi.folder.file_name().unwrap().to_str().unwrap();
        let (channel, url) = (self.served(name).0, format!("{address}/{name}"));
        let mut records = BTreeMap::from([("linux-64", serde_json::Map::new()), ("noarch", serde_json::Map::new())]);
        records.keys().for_each(|subdir| fs::create_dir_all(channel.join(subdir)).unwrap());
        let (mut explicit, mut dependencies) = ("@EXPLICIT\n".to_owned(), String::new());
        for Artifact { file, sha256, size, from, .. } in archives {
            let Location::Conda(folder) = &from[0] else { panic!("{file} is no conda package") };
            let subdir = folder.split().1;
            let [build, version, name] =
                file.as_str().trim_end_matches(".conda").rsplitn(3, '-').collect::<Vec<_>>()[..]
            else {
                panic!("{file}")
            };
            symlink(self.mirror.join(sha256.to_string()), channel.join(subdir).join(file)).unwrap();
            let record = json!({ "name": name, "version": version, "build": build, "build_number": 0, "subdir": subdir, "size": size, "sha256": sha256 });
            records.get_mut(subdir).unwrap().insert(file.to_string(), record);
            explicit += &format!("{url}/{subdir}/{file}#{sha256}\n");
            dependencies += &format!("'{name}' = '*'\n");
        }
        for (subdir, records) in records {
            let repodata = json!({ "info": { "subdir": subdir }, "packages": {}, "packages.conda": records });
            fs::write(channel.join(subdir).join("repodata.json"), repodata.to_string()).unwrap();
        }
        fs::write(micromamba.folder.join("explicit.txt"), explicit).unwrap();
        let manifest = format!(
            "[workspace]\nname = 'p'\nchannels = ['{url}']\nplatforms = ['linux-64']\n[dependencies]\n{dependencies}"
        );
        fs::write(pixi.folder.join("pixi.toml"), manifest).unwrap();
        time(&mut pixi.command("lock"));
        [pixi, micromamba]
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        self.nginx.kill().and_then(|()| self.nginx.wait()).unwrap();
        clear(&self.root);
    }
}

impl Project<'_> {
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(match self.tool {
            Tool::Cutool => env!("CARGO_BIN_EXE_cutool"),
            Tool::Pixi => "pixi",
            Tool::Micromamba => "micromamba",
        });
        let homes =
            ["HOME", "CUTOOL_HOME", "PIXI_HOME", "PIXI_CACHE_DIR", "MAMBA_ROOT_PREFIX"].map(|name| (name, &self.home));
        command.current_dir(&self.folder).envs(homes).env("CUTOOL_MIRROR", format!("{}/mirror", self.lab.url));
        command.env_remove("LD_LIBRARY_PATH").env_remove("XDG_CONFIG_HOME").args(shlex::split(line).unwrap());
        command
    }

    /// Writes the user's settings for cutool.
    pub fn settings(&self, text: &str) {
        fs::create_dir_all(self.home.join(".config/cutool")).unwrap();
        fs::write(self.home.join(".config/cutool/config.toml"), text).unwrap();
    }

    /// Brings the environment to its lock.
    pub fn install(&self) -> Command {
        self.command(match self.tool {
            Tool::Cutool => "fetch --locked",
            Tool::Pixi => "install --frozen",
            Tool::Micromamba if self.folder.join("env").exists() => "install --no-rc -y -p ./env -f explicit.txt",
            Tool::Micromamba => "create --no-rc -y -p ./env -f explicit.txt",
        })
    }

    /// cutool's folder for it in the store.
    pub fn environment(&self) -> PathBuf {
        let variables: BTreeMap<String, PathBuf> =
            serde_json::from_slice(&self.command("env --json").output().unwrap().stdout).unwrap();
        variables["CUDA_HOME"].parent().unwrap().to_owned()
    }

    /// Removes the environment, and with `store` the store too, and waits for the disk.
    pub fn reset(&self, store: bool) {
        [".pixi", "env"].into_iter().for_each(|name| clear(&self.folder.join(name)));
        if store {
            clear(&self.home);
            fs::create_dir(&self.home).unwrap();
        }
        rustix::fs::sync();
    }

    /// Takes the manifest and the lock of `other`, as a `git pull` would.
    pub fn take_files(&self, other: &Self) {
        for name in ["cutool.toml", "cutool.lock", "pixi.toml", "pixi.lock", "explicit.txt"] {
            fs::read(other.folder.join(name))
                .into_iter()
                .for_each(|text| fs::write(self.folder.join(name), text).unwrap());
        }
    }

    /// Another checkout, on the same store.
    pub fn checkout(&self) -> Self {
        let copy = Self { folder: self.lab.folder(), ..self.clone() };
        copy.take_files(self);
        copy
    }

    /// The store and the environment together.
    pub fn usage(&self) -> Usage {
        let inside = self.home.join("project");
        fs::rename(&self.folder, &inside).unwrap();
        let usage = Usage::of(&self.home);
        fs::rename(inside, &self.folder).unwrap();
        usage
    }

    pub fn download(&self) -> u64 {
        self.archives.iter().filter_map(|archive| archive.size).sum()
    }

    /// The peers can hold one package of each name, and get the smallest.
    pub fn conda_archives(&self) -> Vec<Artifact> {
        let mut archives = self.archives.clone();
        archives.retain(|archive| matches!(archive.from[0], Location::Conda(_)));
        archives.sort_by_key(|archive| (archive.name().to_owned(), archive.size));
        archives.dedup_by(|a, b| a.name() == b.name());
        archives
    }
}

pub fn clear(path: &Path) {
    if path.exists() {
        time(
            Command::new("sh")
                .args(["-c", "find \"$0\" -type d ! -perm -200 -exec chmod u+w {} +; rm -rf \"$0\""])
                .arg(path),
        );
    }
}

/// What a conda solver installs for CUDA 12.8, gcc, CMake, Ninja and CUTLASS.
pub fn solver_set() -> Vec<Artifact> {
    let recipe: cutool::project::catalog::Definition = toml::from_str(include_str!("solver-set.toml")).unwrap();
    recipe.pins.into_values().flat_map(BTreeMap::into_values).collect()
}

/// CUDA, gcc, CMake, Ninja and CUTLASS.
pub fn manifest(cuda: &str, components: &str, target: &str) -> String {
    let tools = format!("cuda = {{ version = '{cuda}', components = '{components}' }}\ncutlass = '3.8'");
    format!("[tools]\n{tools}\n[build]\ntargets = ['{target}']\ngpus = ['sm_90']\n")
}

/// The solver's set, and what `larger` has beyond `smaller`.
pub fn solver_set_with(larger: &Project<'_>, smaller: &Project<'_>) -> Vec<Artifact> {
    let more =
        larger.archives.iter().filter(|archive| smaller.archives.iter().all(|known| known.sha256 != archive.sha256));
    solver_set().into_iter().chain(more.cloned()).collect()
}
