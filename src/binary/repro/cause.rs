//! Guesses why two runs of bytes differ, from the text that only one of them holds.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use memchr::memmem;
use serde::Serialize;

use super::Versions;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum DiffCause {
    Time,
    Date,
    Path,
    ProcessId,
    InternalName,
    Order,
    ArchiveHeader,
    Missing,
    Random,
    Unknown,
}

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// A few numbers or hashes change no more bytes than this.
const RANDOM_BYTES: usize = 256;

impl DiffCause {
    /// `folders` are where the two `versions` were built.
    pub(super) fn of(versions: Versions<'_>, folders: [&Path; 2]) -> Self {
        let [first, second] = versions.map(strings);
        let own = [&first - &second, &second - &first];
        // Whether each version has a match that the other lacks, and not merely one beside the change.
        let changed = |find: &dyn Fn(&[u8]) -> Vec<&[u8]>| {
            let [a, b] = own.each_ref().map(|own| own.iter().flat_map(|text| find(text)).collect::<BTreeSet<_>>());
            !a.is_empty() && !b.is_empty() && a != b
        };
        let names_folder = |side: usize| memmem::find(versions[side], folders[side].as_os_str().as_bytes()).is_some();

        if changed(&|text| shaped(text, b"tmpxft_????????")) {
            Self::ProcessId
        } else if names_folder(0) && names_folder(1) {
            Self::Path
        } else if changed(&|text| shaped(text, b"##:##:##")) {
            Self::Time
        } else if changed(&dates) {
            Self::Date
        } else if changed(&internal_names) {
            Self::InternalName
        } else if own.iter().all(BTreeSet::is_empty) && is_reordered(versions) {
            Self::Order
        } else if changed_span(versions) <= RANDOM_BYTES {
            Self::Random
        } else {
            Self::Unknown
        }
    }

    /// Whether this only describes the change and names no cause, which may lie in another section.
    pub(super) fn is_guess(self) -> bool {
        matches!(self, Self::Order | Self::Random | Self::Unknown)
    }
}

impl std::fmt::Display for DiffCause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Time => "the time of day (__TIME__, __TIMESTAMP__ or `date`)",
            Self::Date => "the date (__DATE__ or `date`)",
            Self::Path => "the path of the build folder",
            Self::ProcessId => "a process id in the name of one of nvcc's temporary files",
            Self::InternalName => "nvcc's internal names, made from the source's path, its mtime or a process id",
            Self::Order => "the same things in another order, or other members",
            Self::ArchiveHeader => "times or owners in the archive's headers (use `ar D`)",
            Self::Missing => "only one of the builds wrote it",
            Self::Random => "a random number, or a number such as a clock, user id or process id",
            Self::Unknown => "no known cause",
        })
    }
}

fn strings(data: &[u8]) -> BTreeSet<&[u8]> {
    data.split(|byte| !matches!(byte, b' '..=b'~')).filter(|text| text.len() >= 4).collect()
}

/// The matches of `shape`, in which `#` is a digit and `?` any byte.
fn shaped<'a>(text: &'a [u8], shape: &[u8]) -> Vec<&'a [u8]> {
    let fits = |(byte, wanted): (&u8, &u8)| match wanted {
        b'#' => byte.is_ascii_digit(),
        b'?' => true,
        _ => byte == wanted,
    };
    text.windows(shape.len()).filter(|window| window.iter().zip(shape).all(fits)).collect()
}

fn dates(text: &[u8]) -> Vec<&[u8]> {
    let mut dates = shaped(text, b"??? ?# ####");
    dates.retain(|date| MONTHS.iter().any(|month| date.starts_with(month.as_bytes())));
    dates.extend(shaped(text, b"####-##-##"));
    dates
}

fn internal_names(text: &[u8]) -> Vec<&[u8]> {
    let marks = ["_INTERNAL_", "_GLOBAL__N__", "__nv_static_", "__fatbinwrap_"];
    marks.iter().filter_map(|mark| memmem::find(text, mark.as_bytes())).map(|start| &text[start..]).collect()
}

fn is_reordered(versions: Versions<'_>) -> bool {
    let [first, second] = versions.map(|data| {
        data.iter().fold([0_usize; 256], |mut counts, &byte| {
            counts[usize::from(byte)] += 1;
            counts
        })
    });
    first == second
}

/// How many bytes differ in place or, if the lengths differ, lie between the common start and end.
fn changed_span([first, second]: Versions<'_>) -> usize {
    let pairs = || first.iter().zip(second);
    if first.len() == second.len() {
        return pairs().filter(|(a, b)| a != b).count();
    }
    let start = pairs().take_while(|(a, b)| a == b).count();
    let end = first.iter().rev().zip(second.iter().rev()).take_while(|(a, b)| a == b).count();
    first.len().max(second.len()).saturating_sub(start + end)
}
