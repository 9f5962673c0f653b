//! How commands grow with their input: each on a small one, and on one ten times as large.

use std::fmt::Write as _;
use std::fs;
use std::io::{BufWriter, Cursor, Write};
use std::process::Command;

use cutool::base::digest::Sha256;
use cutool::project::catalog::Definition;
use zip::write::SimpleFileOptions;

use crate::lab::{Lab, Project, clear, manifest};
use crate::measure::{Sample, header, race, time};

/// The release that `recipe new` makes again, and its pins.
const RELEASE: &str = "13.5";
const PINS: &str = include_str!("../../recipes/pins/any/cuda-13.5.toml");

pub fn commands(lab: &Lab) {
    header("Command | Small input | Time | Ten times as large | Growth | Peak memory");
    let cuda = lab.cutool(&manifest(RELEASE, "", "x86_64"), &[]);
    binaries(&cuda);
    tasks(&cuda);
    new_recipe(lab, &cuda);
    cuda.reset(true);
    collect(lab);
    conda(lab);
}

/// `small` of `what`, and ten times as many.
fn row(command: &str, small: usize, what: &str, mut measure: impl FnMut(usize) -> Sample) {
    let (first, second) = (measure(small), measure(10 * small));
    let (growth, peak) = (second.seconds / first.seconds, crate::measure::megabytes(second.peak_bytes));
    println!("| {command} | {small} {what} | {first} | {second} | {growth:.1}x | {peak} |");
}

fn median(rounds: usize, mut command: impl FnMut() -> Command) -> Sample {
    race(rounds, 1, |_| time(&mut command()))[0]
}

/// A program that needs many libraries, each with a kernel, and a wheel of those libraries.
fn binaries(project: &Project<'_>) {
    const SMALL: usize = 20;
    let script = format!(
        "echo '__global__ void kernel(int* n) {{ ++*n; }} void launch() {{ kernel<<<1, 1>>>(nullptr); }}' >kernel.cu
         echo 'int main() {{}}' >main.c
         nvcc -Xcompiler -fPIC -c kernel.cu && mkdir lib
         for n in $(seq {large}); do gcc -shared kernel.o -lcudart -o lib/libk$n.so; done
         for count in {SMALL} {large}; do
             gcc main.c -Llib $(seq -f -lk%g $count) -Wl,--allow-shlib-undefined,-rpath,$PWD/lib -o program$count
         done",
        large = 10 * SMALL
    );
    time(project.command("shell -- sh -ec").arg(script));
    row("`pack`", SMALL, "libraries", |count| {
        median(3, || {
            clear(&project.folder.join("packed"));
            project.command(&format!("pack program{count} --into packed"))
        })
    });
    row("`inspect` on a wheel", SMALL, "libraries", |count| {
        let read = |n| (format!("k/libk{n}.so"), fs::read(project.folder.join(format!("lib/libk{n}.so"))).unwrap());
        let info = ["WHEEL", "METADATA"].map(|name| (format!("k-1.dist-info/{name}"), Vec::new()));
        fs::write(project.folder.join("k-1-py3-none-linux_x86_64.whl"), zip((1..=count).map(read).chain(info)))
            .unwrap();
        median(3, || project.command("inspect k-1-py3-none-linux_x86_64.whl"))
    });
}

fn zip(members: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(&content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The task that is run depends on all the others, which have no command.
fn tasks(project: &Project<'_>) {
    row("`run`", 100, "tasks", |count| {
        let mut text = manifest(RELEASE, "", "x86_64") + "[tasks]\nt0 = 'true'\n";
        for n in 1..=count {
            writeln!(text, "t{n} = {{ depends-on = ['t{}', 't{}'] }}", n - 1, n / 2).unwrap();
        }
        fs::write(project.folder.join("cutool.toml"), text).unwrap();
        median(11, || project.command(&format!("run t{count}")))
    });
}

/// The wheels are in the store already. The index lists each among many other releases.
fn new_recipe(lab: &Lab, project: &Project<'_>) {
    let pins = toml::from_str::<Definition>(PINS).unwrap().pins;
    let requirement = |(name, pin): (&String, &cutool::base::artifact::Artifact)| {
        let version = pin.file.as_str().split('-').nth(1).unwrap().trim_end_matches(".post1");
        format!("Requires-Dist: {name}=={version}.*\n")
    };
    let metadata = String::from_iter(pins["x86_64"].iter().map(requirement));
    let toolkit = zip([("cuda_toolkit.dist-info/METADATA".to_owned(), metadata.into_bytes())]);
    let toolkit_file = format!("cuda_toolkit-{RELEASE}.1-py3-none-any.whl");

    row("`recipe new`", 200, "releases of each wheel", |count| {
        let (index, url) = lab.served(&format!("index{count}"));
        let wheels = pins.values().flat_map(|set| set.values()).map(|pin| (pin.file.as_str(), pin.sha256));
        for (file, hash) in wheels.chain([(toolkit_file.as_str(), Sha256::of_reader(&toolkit[..]).unwrap().0)]) {
            let [name, version, tags] = file.splitn(3, '-').collect::<Vec<_>>()[..] else { panic!("{file}") };
            let folder = index.join(name.replace('_', "-"));
            fs::create_dir_all(&folder).unwrap();
            let mut page = fs::File::options().create(true).append(true).open(folder.join("index.html")).unwrap();
            for version in (1..count).map(|n| format!("1.0.{n}")).chain([version.to_owned()]) {
                let file = format!("{name}-{version}-{tags}");
                page.write_all(format!("<a href=\"{file}#sha256={hash}\">{file}</a>\n").as_bytes()).unwrap();
            }
        }
        fs::write(index.join("cuda-toolkit").join(&toolkit_file), &toolkit).unwrap();
        project.settings(&format!("wheel-index = '{url}'"));
        time(project.command(&format!("recipe new cuda@{RELEASE} --into")).arg(lab.folder()))
    });
}

/// Each project has a tool of its own. Half of them have been deleted.
fn collect(lab: &Lab) {
    row("`store gc`", 20, "projects", |count| {
        let home = lab.folder();
        let project = |n: usize| {
            let files = (0..100).map(|file| (format!("d{}/{file}", file / 10), format!("{n} {file}").into_bytes()));
            let (project, mirror) = lab.made_up("zip", &zip(files));
            time(project.install().env("CUTOOL_HOME", &home).env("CUTOOL_MIRROR", mirror));
            project
        };
        let projects = Vec::from_iter((0..count).map(project));
        projects[count / 2..].iter().for_each(|project| clear(&project.folder));
        time(projects[0].command("store gc --older-than 0").env("CUTOOL_HOME", &home))
    });
}

/// The large channel has 700,000 archives of 28,000 packages, which is the order of conda-forge's linux-64.
fn conda(lab: &Lab) {
    const VERSIONS: usize = 25;
    row("`lock` with `[conda]`", 2800 * VERSIONS, "archives in the channel", |count| {
        let ((channel, url), names) = (lab.served(&format!("channel{count}")), count / VERSIONS);
        for (subdir, names) in [("linux-64", names), ("noarch", 0)] {
            fs::create_dir_all(channel.join(subdir)).unwrap();
            let file = fs::File::create(channel.join(subdir).join("repodata.json.zst")).unwrap();
            let mut list = BufWriter::new(zstd::Encoder::new(file, 1).unwrap().auto_finish());
            write!(list, "{{\"packages.conda\": {{").unwrap();
            for index in 0..names * VERSIONS {
                let (name, version) = (index / VERSIONS, index % VERSIONS);
                let comma = if index == 0 { "" } else { "," };
                write!(list, "{comma}\"p{name}-1.{version}-h0_0.conda\": {}", record(name, version, subdir)).unwrap();
            }
            write!(list, "}}}}").unwrap();
        }
        let project = lab.locked("", &[]);
        project.settings(&format!("conda-channels.conda-forge = '{url}'"));
        fs::write(project.folder.join("cutool.toml"), format!("[conda]\np{} = '*'\n", names - 1)).unwrap();
        time(&mut project.command("lock"))
    });
}

/// A package needs a few of those before it, in ranges of versions that overlap.
fn record(name: usize, version: usize, subdir: &str) -> String {
    let needs = [2, 3, 5, 7, 11, 13].into_iter().filter(|_| name > 0);
    let needs =
        Vec::from_iter(needs.map(|step| format!("p{} >=1.{},<1.{}.0a0", name / step, version / 2, version + 3)));
    let hash = blake3::hash(format!("{name} {version}").as_bytes()).to_string();
    let md5 = &hash[..32];
    format!(
        r#"{{"build":"h0_0","build_number":0,"depends":{needs:?},"license":"BSD-3-Clause","license_family":"BSD","md5":"{md5}","name":"p{name}","sha256":"{hash}","size":100000,"subdir":"{subdir}","timestamp":1700000000000,"version":"1.{version}"}}"#
    )
}
