//! Finds where two versions of a file differ: in which archive member, and in which ELF section.

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use serde::Serialize;

use super::{DiffCause, Versions};

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// Relative to the project.
    pub path: String,
    pub places: Vec<DiffSite>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DiffSite {
    /// The member of a static library.
    pub member: Option<String>,
    pub section: Option<String>,
    pub cause: DiffCause,
}

/// The named pieces of a container, in order. Names may repeat.
type Parts<'a> = Vec<(String, &'a [u8])>;

pub fn file(folders: [&Path; 2], path: &Path) -> io::Result<Option<Difference>> {
    let places = match (read(&folders[0].join(path))?, read(&folders[1].join(path))?) {
        (first, second) if first == second => return Ok(None),
        (Some(first), Some(second)) => archive([&first, &second], folders),
        _ => vec![DiffSite::whole(DiffCause::Missing)],
    };
    Ok(Some(Difference { path: path.to_string_lossy().into_owned(), places }))
}

/// A symlink's content is its target.
fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if path.is_symlink() {
        return Ok(Some(fs_err::read_link(path)?.into_os_string().into_vec()));
    }
    path.is_file().then(|| fs_err::read(path)).transpose()
}

fn archive(versions: Versions<'_>, folders: [&Path; 2]) -> Vec<DiffSite> {
    let [Some(first), Some(second)] = versions.map(members) else { return elf(versions, folders) };
    let Some(changed) = changed(&first, &second) else { return vec![DiffSite::whole(DiffCause::Order)] };
    if changed.is_empty() {
        return vec![DiffSite::whole(DiffCause::ArchiveHeader)];
    }
    let places = changed.into_iter().flat_map(|(name, versions)| {
        elf(versions, folders).into_iter().map(|place| DiffSite { member: Some(name.to_owned()), ..place })
    });
    places.collect()
}

fn elf(versions: Versions<'_>, folders: [&Path; 2]) -> Vec<DiffSite> {
    let [first, second] = versions.map(|data| sections(data).unwrap_or_default());
    let mut places: Vec<DiffSite> = (changed(&first, &second).into_iter().flatten())
        .map(|(name, versions)| DiffSite {
            member: None,
            section: Some(name.to_owned()),
            cause: DiffCause::of(versions, folders),
        })
        .collect();
    if places.is_empty() {
        return vec![DiffSite::whole(DiffCause::of(versions, folders))];
    }

    // One changed string also moves addresses and changes the build id. Listing those would hide the real cause.
    let is_build_id = |place: &DiffSite| place.section.as_deref() == Some(".note.gnu.build-id");
    if places.iter().any(|place| !place.cause.is_guess()) {
        places.retain(|place| !place.cause.is_guess());
    } else if places.len() > 1 {
        places.retain(|place| !is_build_id(place));
    }
    places
}

/// The parts whose contents differ; `None` if the two do not have the same parts in the same order.
fn changed<'a>(first: &'a Parts<'a>, second: &'a Parts<'a>) -> Option<Vec<(&'a str, Versions<'a>)>> {
    let aligned = first.iter().map(|part| &part.0).eq(second.iter().map(|part| &part.0));
    let pairs = first.iter().zip(second).filter(|(a, b)| a.1 != b.1);
    aligned.then(|| pairs.map(|(a, b)| (a.0.as_str(), [a.1, b.1])).collect())
}

fn members(data: &[u8]) -> Option<Parts<'_>> {
    let members = ArchiveFile::parse(data).ok()?.members().map(|member| {
        let member = member.ok()?;
        Some((String::from_utf8_lossy(member.name()).into_owned(), member.data(data).ok()?))
    });
    members.collect()
}

fn sections(data: &[u8]) -> Option<Parts<'_>> {
    let file = object::File::parse(data).ok()?;
    file.sections().map(|section| Some((section.name().ok()?.to_owned(), section.data().ok()?))).collect()
}

impl DiffSite {
    fn whole(cause: DiffCause) -> Self {
        Self { member: None, section: None, cause }
    }
}

/// `k.o, .rodata: the time of day (...)`
impl std::fmt::Display for DiffSite {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names: Vec<&str> = [&self.member, &self.section].into_iter().flatten().map(String::as_str).collect();
        if names.is_empty() { write!(f, "{}", self.cause) } else { write!(f, "{}: {}", names.join(", "), self.cause) }
    }
}
