//! Python wheels: unpacking one, and writing it again with new metadata.

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;

use super::inspect::{file_name, files_in};
use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::Sha256;
use crate::base::name::RelPath;

/// The most that a wheel may unpack to.
const SIZE_LIMIT: u128 = 16 << 30;

/// An unpacked wheel, with its files where an installer would put them.
pub struct Wheel {
    pub folder: PathBuf,
    /// The file's name up to its platform tag: `gpu_sum-1.0-cp312-cp312`.
    stem: String,
    /// The `.dist-info` folder's name.
    pub info: String,
}

pub fn is_wheel(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "whl") && path.is_file()
}

impl Wheel {
    /// Unpacks `path` into the empty `folder`.
    pub fn unpack(path: &Path, folder: &Path) -> Result<Self> {
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("{} is not a usable wheel: {why}", path.display())).hint("build it again")
        };
        let mut zip = zip::ZipArchive::new(fs_err::File::open(path)?).map_err(|error| refuse(&error))?;
        let (mut info, mut total) = (None, 0);
        for index in 0..zip.len() {
            let mut member = zip.by_index(index).map_err(|error| refuse(&error))?;
            if member.is_dir() {
                continue;
            }
            let name = String::from_utf8_lossy(member.name_raw()).parse::<RelPath>().map_err(|error| refuse(&error))?;
            let size = member.size();
            total += u128::from(size);
            if total > SIZE_LIMIT {
                return Err(refuse(&"it unpacks to more than 16 GiB"));
            }
            if matches!(name.split(), (parent, "WHEEL") if parent.ends_with(".dist-info") && !parent.contains('/')) {
                info = Some(name.split().0.to_owned());
            }
            let target = folder.join(installed_path(name.as_str()));
            fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
            let mode = if member.unix_mode().unwrap_or(0) & 0o100 == 0 { 0o644 } else { 0o755 };
            io::copy(&mut member.by_ref().take(size), &mut fs_err::File::create_new(&target)?)?;
            // Reading to the end checks the member's CRC.
            if member.read(&mut [0]).map_err(|error| refuse(&error))? > 0 {
                return Err(refuse(&format_args!("{name} is longer than it claims")));
            }
            fs_err::set_permissions(&target, PermissionsExt::from_mode(mode))?;
        }
        let name = file_name(path);
        let stem = name.rsplit_once('-').map(|(stem, _)| stem).filter(|stem| stem.split('-').count() >= 4);
        Ok(Self {
            folder: folder.to_owned(),
            stem: stem.ok_or_else(|| refuse(&"its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl"))?.to_owned(),
            info: info.ok_or_else(|| refuse(&"it has no .dist-info/WHEEL"))?,
        })
    }

    pub fn project(&self) -> &str {
        self.stem.split('-').next().unwrap_or_default()
    }

    fn info_file(&self, name: &str) -> PathBuf {
        self.folder.join(&self.info).join(name)
    }

    /// The packages that an installer always installs with it, by their normalised names.
    pub fn requirements(&self) -> Result<BTreeSet<String>> {
        let metadata = fs_err::read_to_string(self.info_file("METADATA"))?;
        let headers = metadata.lines().take_while(|line| !line.is_empty());
        let lines = headers.filter_map(|line| line.strip_prefix("Requires-Dist:"));
        let name = |line: &str| {
            let name = line.trim().chars().take_while(|c| c.is_ascii_alphanumeric() || "-_.".contains(*c));
            name.collect::<String>().to_lowercase().replace(['_', '.'], "-")
        };
        Ok(lines
            .filter(|line| !line.split_once(';').is_some_and(|(_, when)| when.contains("extra")))
            .map(name)
            .collect())
    }

    pub fn add_requirement(&self, requirement: &str) -> Result<()> {
        let mut metadata = fs_err::read_to_string(self.info_file("METADATA"))?;
        // The first line is the format's version. The order of the other headers does not matter.
        let second_line = metadata.find('\n').map_or(0, |end| end + 1);
        metadata.insert_str(second_line, &format!("Requires-Dist: {requirement}\n"));
        Ok(fs_err::write(self.info_file("METADATA"), metadata)?)
    }

    /// Marks it as made for `platform`, and gives the name that its file must have.
    pub fn set_platform(&self, platform: &str) -> Result<String> {
        let mut lines = Vec::new();
        for line in fs_err::read_to_string(self.info_file("WHEEL"))?.lines() {
            let tag = line.rsplit_once('-').filter(|_| line.starts_with("Tag:"));
            let line = tag.map_or_else(|| format!("{line}\n"), |(python, _)| format!("{python}-{platform}\n"));
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        fs_err::write(self.info_file("WHEEL"), lines.concat())?;
        Ok(format!("{}-{platform}.whl", self.stem))
    }

    /// Writes the archive with a new `RECORD`. Its bytes depend only on the files.
    pub fn write(&self, out: impl Write + io::Seek) -> Result<()> {
        let failed = |error: zip::result::ZipError| Diagnostic::from(io::Error::from(error));
        let options = SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
        let (mut zip, mut record) = (zip::ZipWriter::new(out), String::new());
        let record_name = format!("{}/RECORD", self.info);
        let mut names = files_in(&self.folder)?;
        // Signatures of the old record would no longer hold.
        names.retain(|name| !name.as_str().starts_with(&record_name));
        names.sort_by_key(|name| name.as_str().starts_with(&self.info));
        for name in names {
            let path = self.folder.join(&name);
            let (hash, size) = Sha256::of_reader(fs_err::File::open(&path)?)?;
            let mode = if fs_err::metadata(&path)?.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
            zip.start_file(name.as_str(), options.unix_permissions(mode).large_file(size >> 31 > 0)).map_err(failed)?;
            io::copy(&mut fs_err::File::open(&path)?, &mut zip)?;
            let _ = writeln!(record, "{},sha256={},{size}", csv_field(name.as_str()), base64_url(&hash));
        }
        zip.start_file(&record_name, options.unix_permissions(0o644)).map_err(failed)?;
        writeln!(zip, "{record}{},,", csv_field(&record_name))?;
        Ok(zip.finish().map_err(failed)?.flush()?)
    }
}

/// Installers move the contents of `NAME.data/platlib` and `NAME.data/purelib` to the top.
fn installed_path(name: &str) -> &str {
    match name.splitn(3, '/').collect::<Vec<_>>()[..] {
        [data, "platlib" | "purelib", rest] if data.ends_with(".data") => rest,
        _ => name,
    }
}

fn csv_field(text: &str) -> String {
    if text.contains([',', '"', '\n']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() }
}

fn base64_url(hash: &Sha256) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let bytes = const_hex::decode(hash.to_string()).unwrap_or_default();
    let group = |chunk: &[u8]| {
        let bits = chunk.iter().zip([16, 8, 0]).map(|(byte, shift)| usize::from(*byte) << shift).sum::<usize>();
        (0..=chunk.len()).map(move |digit| char::from(DIGITS[bits >> (18 - 6 * digit) & 63]))
    };
    bytes.chunks(3).flat_map(group).collect()
}
