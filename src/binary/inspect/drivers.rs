//! Questions about CUDA releases, PTX versions and driver branches, answered from the catalog's table.

use std::cmp::Ordering;

use crate::base::version::Version;
use crate::project::catalog::Drivers;

/// A driver's branch, or a release's major version.
pub fn major(version: &Version) -> u64 {
    version.numbers().first().copied().unwrap_or(0)
}

#[derive(Debug, Clone, Default)]
pub struct DriverTable(pub Drivers);

impl DriverTable {
    /// The PTX version that a CUDA release emits.
    pub(super) fn ptx_of(&self, cuda: &Version) -> Option<&Version> {
        self.0.releases.iter().rfind(|row| row.cuda <= *cuda).map(|row| &row.ptx)
    }

    /// The first release that emits this PTX version.
    pub(super) fn release_of_ptx(&self, isa: &Version) -> Option<&Version> {
        self.0.releases.iter().find(|row| row.ptx == *isa).map(|row| &row.cuda)
    }

    /// The newest release whose PTX a driver branch compiles.
    pub(super) fn newest_release_for(&self, driver: u64) -> Option<&Version> {
        self.0.releases.iter().rfind(|row| row.driver <= driver).map(|row| &row.cuda)
    }

    /// The oldest driver branch that runs all that a CUDA release builds, PTX included.
    ///
    /// It stands in for the driver of a Jetson board, which is known by its CUDA release.
    pub fn driver_for(&self, cuda: &Version) -> Option<Version> {
        self.oldest_for_ptx(self.ptx_of(cuda)?).to_string().parse().ok()
    }

    /// The oldest branch that compiles this PTX version.
    pub(super) fn oldest_for_ptx(&self, isa: &Version) -> u64 {
        self.oldest(self.0.releases.iter().map(|row| row.ptx.cmp(isa)))
    }

    /// The oldest branch that loads machine code from this major version.
    pub(super) fn oldest_for_major(&self, cuda: u64) -> u64 {
        self.oldest(self.0.releases.iter().map(|row| major(&row.cuda).cmp(&cuda)))
    }

    /// `order` compares each row with what is asked about. What predates the table runs on any driver, and what is
    /// newer than the table needs a newer driver too.
    fn oldest(&self, order: impl Iterator<Item = Ordering>) -> u64 {
        let rows = Vec::from_iter(order.zip(&self.0.releases));
        let older = rows.iter().rfind(|(order, _)| order.is_lt()).map(|(_, row)| row.driver.saturating_add(1));
        rows.iter().find(|(order, _)| order.is_eq()).map(|(_, row)| row.driver).or(older).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::super::fixtures::{DRIVERS, parse};

    #[test]
    fn the_table_ascends_in_every_column() {
        assert!(DRIVERS.0.releases.is_sorted_by(|a, b| a.cuda < b.cuda && a.ptx < b.ptx && a.driver < b.driver));
    }

    #[test]
    fn the_oldest_driver_comes_from_the_first_row_that_applies() {
        assert_eq!([10, 12, 13].map(|major| DRIVERS.oldest_for_major(major)), [0, 525, 580]);
        assert_eq!(DRIVERS.oldest_for_ptx(&parse("8.7")), 570);
        assert_eq!(DRIVERS.driver_for(&parse("12.6.3")), Some(parse("555")));
    }

    #[test]
    fn what_is_newer_than_the_table_needs_a_newer_driver() {
        let newest = DRIVERS.0.releases.last().unwrap().driver;
        assert!(DRIVERS.oldest_for_ptx(&parse("99.0")) > newest && DRIVERS.oldest_for_major(99) > newest);
    }
}
