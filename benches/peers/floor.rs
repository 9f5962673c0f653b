//! Bare loops that do the unavoidable part of a job and nothing else.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use cutool::base::artifact::Artifact;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::lab::{Lab, clear};
use crate::measure::{Sample, race, time_call};

const BUFFER: usize = 256 << 10;

/// Decodes a conda package and throws its files away. They are one zstd frame, which only one core can work on.
pub fn decode(lab: &Lab, package: &Artifact) -> Sample {
    race(5, 1, |_| time_call(|| write_tarball(open(lab, package), io::sink())))[0]
}

/// Checks each conda package's SHA-256 and writes its tarball as one file, largest first, on every core.
/// There is no network, no store and no environment.
pub fn unpack(lab: &Lab, packages: &[Artifact]) -> Sample {
    let (folder, mut packages) = (lab.folder(), Vec::from_iter(packages));
    packages.sort_by_key(|package| Reverse(package.size));
    let sample = time_call(|| {
        packages.iter().par_bridge().for_each(|package| {
            let (mut input, mut hasher) = (open(lab, package), Sha256::new());
            while let chunk @ [_, ..] = input.fill_buf().unwrap() {
                hasher.update(chunk);
                let length = chunk.len();
                input.consume(length);
            }
            assert_eq!(hasher.finalize()[..], package.sha256.0);
            write_tarball(input, File::create(folder.join(&package.file)).unwrap());
        });
    });
    clear(&folder);
    rustix::fs::sync();
    sample
}

/// Read in pieces, since a child's peak memory is never reported as less than that of this process.
fn open(lab: &Lab, package: &Artifact) -> BufReader<File> {
    BufReader::with_capacity(BUFFER, File::open(lab.mirror.join(package.sha256.to_string())).unwrap())
}

fn write_tarball(package: BufReader<File>, mut out: impl Write) {
    let mut zip = zip::ZipArchive::new(package).unwrap();
    let index = zip.file_names().position(|name| name.unwrap().starts_with("pkg-")).unwrap();
    let decoder = zstd::Decoder::new(zip.by_index(index).unwrap()).unwrap();
    io::copy(&mut BufReader::with_capacity(BUFFER, decoder), &mut out).unwrap();
}
