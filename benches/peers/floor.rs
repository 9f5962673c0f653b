//! The least that adding a component can cost: bare loops that do one part of the job and nothing else.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustix::fs::{AtFlags, linkat};

use crate::lab::Lab;
use crate::measure::{Sample, race, time_call};

/// Hard links each file of `env` into a new folder, on every core. Also gives their number.
pub fn link(lab: &Lab, env: &Path) -> (usize, Sample) {
    let mut folders = BTreeMap::<PathBuf, Vec<_>>::new();
    for entry in walkdir::WalkDir::new(env).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let folder = entry.path().parent().unwrap().strip_prefix(env).unwrap();
        folders.entry(folder.into()).or_default().push(entry.file_name().to_owned());
    }
    let sample = |_| {
        let copy = lab.folder();
        rustix::fs::sync();
        time_call(|| {
            folders.par_iter().for_each(|(folder, names)| {
                fs::create_dir_all(copy.join(folder)).unwrap();
                let [from, to] = [env, &copy].map(|root| File::open(root.join(folder)).unwrap());
                names.iter().for_each(|name| linkat(&from, name, &to, name, AtFlags::empty()).unwrap());
            });
        })
    };
    (folders.values().map(Vec::len).sum(), race(5, 1, sample)[0])
}

/// Decodes a conda package's files and throws them away. They are one zstd frame, which only one core can work on.
pub fn decode(package: &Path) -> Sample {
    let mut zip = zip::ZipArchive::new(File::open(package).unwrap()).unwrap();
    let index = (0..zip.len()).max_by_key(|index| zip.by_index_raw(*index).unwrap().size()).unwrap();
    let packed = &mut Vec::new();
    io::copy(&mut zip.by_index(index).unwrap(), packed).unwrap();
    let mut buffer = vec![0; 256 << 10];
    let mut run = || {
        let mut decoder = zstd::Decoder::with_buffer(&packed[..]).unwrap();
        while io::Read::read(&mut decoder, &mut buffer).unwrap() > 0 {}
    };
    race(5, 1, |_| time_call(&mut run))[0]
}
