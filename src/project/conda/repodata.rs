//! One `repodata.json`. It lists several hundred thousand archives, so a record stays text until it is asked for.

use std::collections::{BTreeMap, HashMap};

use rattler_conda_types::PackageRecord;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::base::conda_file::CondaFile;

#[derive(Debug, Default)]
pub struct Repodata {
    /// File names and their records, by the package's name.
    packages: HashMap<String, Vec<(String, Box<RawValue>)>>,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(default, borrow)]
    packages: BTreeMap<String, &'a RawValue>,
    #[serde(default, borrow, rename = "packages.conda")]
    conda_packages: BTreeMap<String, &'a RawValue>,
}

impl Repodata {
    pub fn parse(json: &[u8]) -> serde_json::Result<Self> {
        let File { packages: mut old_format, conda_packages } = serde_json::from_slice(json)?;
        old_format.retain(|file, _| !conda_packages.contains_key(&file.replace(".tar.bz2", ".conda")));
        let mut repodata = Self::default();
        for (file, record) in conda_packages.into_iter().chain(old_format) {
            if let Some(identity) = CondaFile::parse(&file).filter(|_| !file.contains('/')) {
                repodata.packages.entry(identity.name.to_owned()).or_default().push((file, record.to_owned()));
            }
        }
        Ok(repodata)
    }

    /// The build strings of one version of a package.
    pub fn builds<'a>(&'a self, name: &str, version: &'a str) -> impl Iterator<Item = &'a str> {
        let files = self.packages.get(name).into_iter().flatten().filter_map(|(file, _)| CondaFile::parse(file));
        files.filter(move |file| file.version == version).map(|file| file.build)
    }

    /// Each archive of the package that can be pinned: one whose record is malformed or has no SHA-256 cannot.
    pub fn records<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, PackageRecord)> {
        let read = |(file, record): &'a (String, Box<RawValue>)| {
            Some((file.as_str(), serde_json::from_str::<PackageRecord>(record.get()).ok()?))
        };
        let records = self.packages.get(name).into_iter().flatten().filter_map(read);
        records.filter(move |(_, record)| record.sha256.is_some() && record.name.as_normalized() == name)
    }
}
