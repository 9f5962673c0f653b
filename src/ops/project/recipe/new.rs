//! `recipe new`: a recipe for a CUDA release, from what its publisher lists and what its compiler says.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use super::release::{self, Release, TOOL};
use crate::base::atomic;
use crate::base::diagnostic::{Diagnostic, Result, Source};
use crate::base::version::Version;
use crate::ops::Context;
use crate::project::catalog::{Drivers, PROJECT_FOLDER, import};
use crate::project::manifest;

#[derive(Debug, clap::Args)]
pub struct NewArgs {
    /// The release, such as cuda@13.6 for its newest patch, or cuda@13.6.1
    #[arg(value_name = "cuda@VERSION")]
    release: String,
    /// Pin NVIDIA's archives from this redistrib_*.json, a file or a URL [default: pin its wheels]
    #[arg(long, value_name = "FILE")]
    manifest: Option<String>,
    /// The folder that holds `recipes` [default: the project's .cutool]
    #[arg(long, value_name = "FOLDER")]
    into: Option<PathBuf>,
    /// Replace a recipe of the same name
    #[arg(long)]
    force: bool,
}

/// What `probe.sh` prints.
#[derive(Deserialize)]
struct Compiler {
    newest_gcc: u64,
    newest_clang: u64,
    ptx: Version,
    gpus: Vec<String>,
}

const BUILD_A_KERNEL: &str = "echo '__global__ void kernel(int* n) { ++*n; }
int main(int count, char**) { if (count > 1) kernel<<<1, 1>>>(nullptr); }' >kernel.cu
nvcc kernel.cu -o kernel >&2
./kernel";

pub fn new(context: &Context, args: &NewArgs) -> Result<()> {
    let asked = parse_release(&args.release)?;
    let root = match &args.into {
        Some(folder) => folder.clone(),
        None => context.project()?.root.join(PROJECT_FOLDER),
    };
    let catalog = context.catalog()?;
    let (release, id) = match &args.manifest {
        Some(file) => (release::from_manifest(context, &catalog, &asked, file)?, format!("{TOOL}-{asked}-nvidia")),
        None => (release::from_wheels(context, &catalog, &asked)?, format!("{TOOL}-{asked}")),
    };
    let pins = release.pins.iter().try_fold(String::new(), |text, (set, pins)| import::write_pins(&text, set, pins))?;

    // The first recipe has no limits, since only the compiler can tell them.
    let unlimited = Compiler { newest_gcc: 999, newest_clang: 999, ptx: asked.clone(), gpus: Vec::new() };
    let trial = Trial::new(&release, &pins)?;
    let facts = trial.run(&recipe_text(&release, &unlimited, &Drivers::default()), include_str!("probe.sh"))?;
    let compiler: Compiler = Source::new("what nvcc says of itself", facts).parse_toml()?;
    if compiler.gpus.is_empty() {
        return Err(Diagnostic::new(format!("nvcc of CUDA {} lists no GPU architecture", release.version)));
    }
    let recipe = recipe_text(&release, &compiler, &catalog.drivers);
    context.status(format_args!("building a kernel with CUDA {}", release.version));
    trial.run(&recipe, BUILD_A_KERNEL)?;

    let _guard = context.guard_changes(std::path::absolute(&root)?.parent().unwrap_or(&root));
    let path = root.join(format!("recipes/{id}.toml"));
    if !args.force && fs_err::read_to_string(&path).is_ok_and(|old| !old.trim().is_empty() && old != recipe) {
        return Err(Diagnostic::new(format!("{} exists, and differs", path.display())).hint("--force replaces it"));
    }
    write(&root, &id, &recipe, &pins)?;
    context.status(format_args!("wrote {}; use it with `cutool add {TOOL}@{asked}`", path.display()));
    if ptx_driver(&compiler, &catalog.drivers).is_none() {
        context.warn(format_args!("the oldest driver that loads PTX {} is unknown", compiler.ptx));
    }
    Ok(())
}

fn parse_release(text: &str) -> Result<Version> {
    let version = text.to_lowercase().strip_prefix(&format!("{TOOL}@")).and_then(|rest| rest.parse::<Version>().ok());
    version.filter(|version| (2..=3).contains(&version.numbers().len())).ok_or_else(|| {
        Diagnostic::new(format!("`{text}` names no CUDA release"))
            .hint(format!("write {TOOL}@13.6 or {TOOL}@13.6.1; for other tools, see `cutool recipe import --help`"))
    })
}

fn ptx_driver(compiler: &Compiler, drivers: &Drivers) -> Option<u64> {
    drivers.releases.iter().find(|row| row.ptx == compiler.ptx).map(|row| row.driver)
}

fn recipe_text(release: &Release, compiler: &Compiler, drivers: &Drivers) -> String {
    let Release { version, base, source, .. } = release;
    let Compiler { newest_gcc, newest_clang, ptx, gpus } = compiler;
    let mut text = format!(
        "# Written by `cutool recipe new`.\nextends = \"{base}\"\nversion = \"{version}\"\nstatus = \"proven\"\n\
         variant.from = \"{source}\"\n\n[facts]\nnewest_gcc = {newest_gcc}\nnewest_clang = {newest_clang}\nptx = \"{ptx}\"\n"
    );
    let first_of_major = drivers.releases.iter().find(|row| row.cuda.prefix(1) == version.prefix(1));
    for (fact, driver) in
        [("oldest_driver", first_of_major.map(|row| row.driver)), ("ptx_driver", ptx_driver(compiler, drivers))]
    {
        let _ = match driver {
            Some(driver) => writeln!(text, "{fact} = \"{driver}\""),
            None => writeln!(text, "# {fact} is unknown."),
        };
    }
    text.push_str("\n[[gpus]]\nvendor = \"nvidia\"\ncompiles = true\n");
    if !gpus.is_empty() {
        let line = |gpus: &[String]| format!("  \"{}\",\n", gpus.join("\", \""));
        let _ = writeln!(text, "supports = [\n{}]", gpus.chunks(12).map(line).collect::<String>());
    }
    text
}

/// The pins come last, since pins with no recipe would break the catalog.
fn write(root: &Path, id: &str, recipe: &str, pins: &str) -> Result<()> {
    fs_err::create_dir_all(root.join("recipes/pins/any"))?;
    atomic::replace(&root.join(format!("recipes/{id}.toml")), recipe)?;
    Ok(atomic::replace(&root.join(format!("recipes/pins/any/{id}.toml")), pins)?)
}

/// A temporary project in which the release is tried.
struct Trial<'a> {
    folder: tempfile::TempDir,
    release: &'a Release,
    pins: &'a str,
}

impl<'a> Trial<'a> {
    fn new(release: &'a Release, pins: &'a str) -> Result<Self> {
        Ok(Self { folder: tempfile::tempdir()?, release, pins })
    }

    /// Runs `script` in a shell that has `recipe`, and returns what it prints.
    fn run(&self, recipe: &str, script: &str) -> Result<String> {
        let (Release { version, source, .. }, project) = (self.release, self.folder.path());
        let tools =
            format!("[tools]\n{TOOL} = {{ version = '{version}', from = '{source}' }}\ncmake = false\nninja = false");
        let hosts = format!("[build]\nhosts = '{}'", crate::base::host_name());
        fs_err::write(project.join(manifest::FILE), format!("{tools}\n{hosts}"))?;
        write(&project.join(PROJECT_FOLDER), "trial", recipe, self.pins)?;
        let mut shell = Command::new(std::env::current_exe()?);
        shell.current_dir(project).args(["shell", "--", "sh", "-ec", script]);
        let output = shell.stdin(Stdio::null()).stderr(Stdio::inherit()).output()?;
        if !output.status.success() {
            return Err(Diagnostic::new(format!("CUDA {version} failed its trial, so no recipe was written")));
        }
        Ok(String::from_utf8_lossy_owned(output.stdout))
    }
}
