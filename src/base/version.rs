//! Versions as vendors spell them, and requirements as users type them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{0}` is not a version; write numbers with dots between them, such as 12.8")]
    Version(String),
    #[error("`{0}` is not a version or a range; write \"12.8\", \">=12.8, <13\" or \"*\"")]
    Requirement(String),
}

/// Any count of numbers: `13`, `4.4.00`, `12.8.4.1`. Absent numbers compare as zero.
#[derive(Debug, Clone)]
pub struct Version {
    numbers: Vec<u64>,
    spelling: String,
}

impl Version {
    pub fn numbers(&self) -> &[u64] {
        &self.numbers
    }

    fn number(&self, index: usize) -> u64 {
        self.numbers.get(index).copied().unwrap_or(0)
    }

    /// Compares only the numbers that `self` has: driver 570 is not older than 570.26.
    pub fn is_older_than(&self, other: &Self) -> bool {
        self.numbers.iter().copied().lt((0..self.numbers.len()).map(|i| other.number(i)))
    }

    /// The first `count` numbers: how a user would name this release.
    pub fn prefix(&self, count: usize) -> String {
        self.spelling.split('.').take(count).collect::<Vec<_>>().join(".")
    }
}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let spelling = text.trim().trim_prefix(['v', 'V']);
        let number = |part: &str| part.parse().ok().filter(|_| !part.starts_with('+'));
        let numbers = spelling.split('.').map(number).collect::<Option<_>>();
        let numbers = numbers.ok_or_else(|| Error::Version(text.to_owned()))?;
        Ok(Self { numbers, spelling: spelling.to_owned() })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.spelling)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let places = 0..self.numbers.len().max(other.numbers.len());
        places.clone().map(|i| self.number(i)).cmp(places.map(|i| other.number(i)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

/// Prints in one spelling, whichever was typed, so that equal manifests give equal locks.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Requirement {
    #[default]
    Any,
    /// `12.8` is any 12.8.x and never 12.9.
    Prefix(Vec<u64>),
    /// semver's syntax, applied to the first three numbers.
    Range(semver::VersionReq),
}

impl Requirement {
    pub fn matches(&self, version: &Version) -> bool {
        match self {
            Self::Any => true,
            Self::Prefix(prefix) => prefix.iter().enumerate().all(|(i, n)| version.number(i) == *n),
            Self::Range(range) => {
                range.matches(&semver::Version::new(version.number(0), version.number(1), version.number(2)))
            }
        }
    }
}

impl FromStr for Requirement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = || Error::Requirement(text.to_owned());
        let text = text.trim().to_lowercase();
        if matches!(text.as_str(), "*" | "latest") {
            return Ok(Self::Any);
        }
        let numbers = |text: &str| {
            let text = text.trim().trim_end_matches(".*").trim_end_matches(".x");
            text.parse::<Version>().map(|version| version.numbers)
        };
        if let Ok(prefix) = numbers(text.trim_start_matches('=')) {
            return Ok(Self::Prefix(prefix));
        }
        // semver refuses vendors' spellings, such as 4.4.00, so each bound is respelled first.
        let bounds = text.split(',').map(|bound| {
            let version = bound.trim().trim_start_matches(['<', '>', '=', '~', '^']);
            let operator = bound.trim().strip_suffix(version).filter(|op| !op.is_empty()).ok_or_else(bad)?;
            let numbers = numbers(version).map_err(|_| bad())?;
            Ok(format!("{operator}{}", dotted(&numbers[..numbers.len().min(3)])))
        });
        let range = bounds.collect::<Result<Vec<_>, Error>>()?.join(", ");
        range.parse().map(Self::Range).map_err(|_| bad())
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Prefix(prefix) => f.write_str(&dotted(prefix)),
            Self::Range(range) => range.fmt(f),
        }
    }
}

fn dotted(numbers: &[u64]) -> String {
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".")
}

crate::serde_as_text!(Version, Requirement);

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(requirement: &str, version: &str) -> bool {
        requirement.parse::<Requirement>().unwrap().matches(&version.parse().unwrap())
    }

    #[test]
    fn a_bare_version_is_a_prefix() {
        assert!(matches("12.8", "12.8.1") && matches("13", "13.1.1") && matches("4.4.00", "4.4.0"));
        assert!(matches("12.8.4.1", "12.8.4.1") && !matches("12.8.4.1", "12.8.4.2"));
        assert!(!matches("12.8", "12.9.0") && !matches("4.1", "4.10.0"));
    }

    #[test]
    fn ranges_take_vendor_spellings() {
        assert!(matches(">=12.8, <13", "12.9.1") && !matches(">=12.8, <13", "13.0.0"));
        assert!(matches(">= 4.4.01", "4.7.04") && !matches(">=4.4.01", "4.4.00"));
    }

    #[test]
    fn spellings_of_one_requirement_print_alike() {
        for typed in ["v12.8", "12.8.*", " 12.8 ", "=12.8", "==12.8", "12.8.x"] {
            assert_eq!(typed.parse::<Requirement>().unwrap().to_string(), "12.8");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for typed in ["", "12..8", "12,8", "twelve", ">=", "+1", "99999999999999999999"] {
            assert!(typed.parse::<Requirement>().is_err(), "{typed}");
        }
    }
}
