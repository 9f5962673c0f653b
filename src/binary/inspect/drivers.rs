//! CUDA releases, PTX versions and driver branches, from `toolchains/drivers.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::version::Version;

#[derive(Deserialize)]
struct Table {
    zstd: u64,
    releases: Vec<Release>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub cuda: Version,
    pub ptx: Version,
    pub driver: u64,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../toolchains/drivers.toml")).expect("the embedded driver table is valid")
});

/// A driver's branch, or a release's major version.
pub fn major(version: &Version) -> u64 {
    version.numbers().first().copied().unwrap_or(0)
}

/// The row that covers a CUDA release.
pub fn release(cuda: &Version) -> Option<&'static Release> {
    TABLE.releases.iter().rfind(|release| release.cuda <= *cuda)
}

/// The first release that emits this PTX version.
pub fn release_of_ptx(isa: &Version) -> Option<&'static Release> {
    TABLE.releases.iter().find(|release| release.ptx == *isa)
}

/// The newest release whose PTX a driver branch compiles.
pub fn newest_release_for(driver: u64) -> Option<&'static Release> {
    TABLE.releases.iter().rfind(|release| release.driver <= driver)
}

/// The oldest driver branch that runs all that a CUDA release builds, PTX included.
///
/// It stands in for the driver of a Jetson board, which is known by its CUDA release.
pub fn driver_for(cuda: &Version) -> Option<Version> {
    release(cuda)?.driver.to_string().parse().ok()
}

/// The oldest branch that compiles this PTX version.
pub fn ptx_floor(isa: &Version) -> u64 {
    floor(|release| release.ptx.cmp(isa))
}

/// The oldest branch that loads machine code from this major version.
pub fn major_floor(cuda: u64) -> u64 {
    floor(|release| major(&release.cuda).cmp(&cuda))
}

/// The oldest branch that reads images compressed with zstd.
pub fn zstd_floor() -> u64 {
    TABLE.zstd
}

/// What predates the table runs on any driver; what is newer than the table needs a newer driver too.
fn floor(compare: impl Fn(&Release) -> std::cmp::Ordering) -> u64 {
    let older = TABLE.releases.iter().rfind(|release| compare(release).is_lt());
    let exact = TABLE.releases.iter().find(|release| compare(release).is_eq());
    exact.map(|release| release.driver).or(older.map(|release| release.driver + 1)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::parse;
    use super::*;

    #[test]
    fn the_table_ascends_in_every_column() {
        assert!(TABLE.releases.is_sorted_by(|a, b| a.cuda < b.cuda && a.ptx < b.ptx && a.driver < b.driver));
    }

    #[test]
    fn floors_come_from_the_first_row_that_applies() {
        assert_eq!([10, 12, 13].map(major_floor), [0, 525, 580]);
        assert_eq!(ptx_floor(&parse("8.7")), 570);
        assert_eq!(driver_for(&parse("12.6.3")), Some(parse("555")));
    }

    #[test]
    fn what_is_newer_than_the_table_needs_a_newer_driver() {
        let newest = TABLE.releases.last().unwrap().driver;
        assert!(ptx_floor(&parse("99.0")) > newest && major_floor(99) > newest);
    }
}
