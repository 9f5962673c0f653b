//! From an empty store to ready.

use std::io::Write;

use liblzma::stream::MtStreamBuilder;
use liblzma::write::XzEncoder;

use crate::floor;
use crate::lab::{Lab, MATH, Project, SLOW_RATE, manifest, solver_set, solver_set_with};
use crate::measure::{header, lead, megabytes, race, time};

const CONNECTIONS: u64 = 16;

pub fn cold(lab: &Lab) {
    let cutool = |cuda, components, target| lab.cutool(&manifest(cuda, components, target), &[]);
    let (base, math) = (cutool("12.8", "", "x86_64"), cutool("12.8", MATH, "x86_64"));
    let hip = lab.cutool("[tools]\nhip = '6.3'\n[build]\ngpus = ['mi300x']", &[]);
    let same = |project: &Project<'_>| project.conda_archives();
    let cuda13 = cutool("13.0", "", "x86_64");
    let sbsa = lab.cutool(&manifest("12.8", "", "sbsa").replace("[tools]", "[tools]\ngcc-for-build = false"), &[]);
    let jobs = [
        ("CUDA 12.8, gcc, CMake, Ninja, CUTLASS", solver_set(), &base),
        ("The same with five math libraries", solver_set_with(&math, &base), &math),
        ("CUDA 13.0", same(&cuda13), &cuda13),
        ("SBSA cross", same(&sbsa), &sbsa),
        ("HIP 6.3", same(&hip), &hip),
    ];

    header(
        "Empty store to ready | cutool | Engine only | pixi | micromamba | Floor | Lead | Engine's lead | Peak memory",
    );
    let mut sizes = Vec::new();
    for (job, archives, own) in jobs {
        let [pixi, micromamba] = lab.peers(&archives);
        let all = [own, &lab.engine(&archives), &pixi, &micromamba];
        let mut usage = [None; 4];
        let times = race(5, all.len() + 1, |index| {
            if index == all.len() {
                return floor::unpack(lab, &archives);
            }
            all[index].reset(true);
            let sample = time(&mut all[index].install());
            usage[index].get_or_insert_with(|| all[index].usage());
            all[index].reset(true);
            sample
        });
        let (lead, engine) = (lead(times[0], &times[2..4]), lead(times[1], &times[2..4]));
        let cells = times.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | ");
        println!("| {job} | {cells} | {lead:.1}x | {engine:.1}x | {} |", megabytes(times[0].peak_bytes));

        let usage = usage.map(Option::unwrap);
        let cells = usage.map(|usage| format!("{}, {}", megabytes(usage.bytes), usage.inodes)).join(" | ");
        let ratio = usage[0].bytes as f64 / usage[2].bytes.min(usage[3].bytes) as f64;
        sizes.push(format!(
            "| {job} | {cells} | {ratio:.2}x | {} | {} |",
            megabytes(own.download()),
            megabytes(pixi.download())
        ));
    }
    header(
        "Disk and inodes | cutool | Engine only | pixi | micromamba | Disk ratio | cutool downloads | The peers download",
    );
    println!("{}", sizes.join("\n"));
    team_cache(lab, &base);
}

fn team_cache(lab: &Lab, project: &Project<'_>) {
    let (folder, url) = lab.served("cache");
    time(&mut project.install());
    time(project.command("cache push").arg(&folder));
    let [pixi, _] = lab.peers(&solver_set());
    let all = [project, &pixi];
    let times = race(5, 2, |index| {
        all[index].reset(true);
        time(all[index].install().env("CUTOOL_CACHE", &url))
    });
    all.iter().for_each(|project| project.reset(true));
    let (lead, bytes) = (lead(times[0], &times[1..]), cutool::store::Usage::of(&folder).bytes);
    header("Team cache | cutool | pixi | Lead | Bytes | Of pixi's | Peak memory");
    let (ratio, peak) = (bytes as f64 / pixi.download() as f64, megabytes(times[0].peak_bytes));
    println!(
        "| CUDA 12.8, gcc, CMake, Ninja, CUTLASS | {} | {} | {lead:.1}x | {} | {ratio:.2}x | {peak} |",
        times[0],
        times[1],
        megabytes(bytes)
    );
}

pub fn slow_network(lab: &Lab) {
    header("50 ms a request, 2 MB/s a connection | cutool | The bytes over 16 connections | Ratio");
    for (job, components) in [("CUDA 12.8, gcc, CMake, Ninja, CUTLASS", ""), ("The same with cuBLAS", "cublas")] {
        let project = lab.cutool(&manifest("12.8", components, "x86_64"), &[]);
        let taken = race(1, 1, |_| time(project.install().env("CUTOOL_MIRROR", format!("{}/slow/mirror", lab.url))))[0];
        let floor = project.download() as f64 / (CONNECTIONS * SLOW_RATE) as f64;
        println!("| {job} | {taken} | {floor:.2} s | {:.2}x |", taken.seconds / floor);
        project.reset(true);
    }
}

/// NVIDIA's own archives are xz. This one holds a real library, packed in one block and in blocks of `xz -T0`'s size.
pub fn xz(lab: &Lab) {
    let source = lab.cutool(&manifest("12.8", "curand", "x86_64"), &[]);
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_path_with_name(source.environment().join("cuda/lib64/libcurand.so"), "libcurand.so").unwrap();
    source.reset(true);
    let tar = tar.into_inner().unwrap();
    let projects = [tar.len() as u64, 24 << 20].map(|block| {
        let stream = MtStreamBuilder::new().preset(1).threads(2).block_size(block).encoder().unwrap();
        let mut encoder = XzEncoder::new_stream(Vec::new(), stream);
        encoder.write_all(&tar).unwrap();
        lab.made_up("tar.xz", &encoder.finish().unwrap())
    });
    let times = race(3, 2, |index| {
        let (project, mirror) = &projects[index];
        project.reset(true);
        time(project.install().env("CUTOOL_MIRROR", mirror))
    });
    header("xz | One block | Blocks of 24 MiB | Gain");
    let (size, gain) = (megabytes(tar.len() as u64), lead(times[1], &times[..1]));
    println!("| cuRAND's library, {size} | {} | {} | {gain:.1}x |", times[0], times[1]);
}
