//! The parts of a conda archive's file name: `NAME-VERSION-BUILD.conda`.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CondaFile<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub build: &'a str,
    /// `conda` or `tar.bz2`.
    pub format: &'a str,
}

impl<'a> CondaFile<'a> {
    pub fn parse(file: &'a str) -> Option<Self> {
        let split = |format| Some((file.strip_suffix(format)?.strip_suffix('.')?, format));
        let (stem, format) = split("conda").or_else(|| split("tar.bz2"))?;
        let (rest, build) = stem.rsplit_once('-')?;
        let (name, version) = rest.rsplit_once('-')?;
        Some(Self { name, version, build, format })
    }
}
