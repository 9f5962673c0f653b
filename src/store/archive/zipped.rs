//! Zip files: wheels, and conda packages, which are a zip of two tarballs.

use std::io::{self, Read, Seek};

use zip::ZipArchive;

use super::{CondaInfo, Error, Limited, MAX_METADATA, Node, Visitor, damaged, tarball};

pub(super) fn read_zip<V: Visitor>(input: impl Read + Seek, out: &mut Limited<'_, V>) -> Result<(), V::Error> {
    let mut archive = ZipArchive::new(input).map_err(damaged)?;
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(damaged)?;
        let (name, size) = (entry.name_raw().to_vec(), entry.size());
        out.count(size)?;
        if entry.is_symlink() {
            let target = io::read_to_string(entry.take(MAX_METADATA)).map_err(Error::from)?;
            out.visit(&name, Node::Symlink(target))?;
        } else if !entry.is_dir() {
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            out.visit(&name, Node::File { executable, size, placeholder: None, content: &mut entry.take(size) })?;
        }
    }
    Ok(())
}

pub(super) fn read_conda<V: Visitor>(input: impl Read + Seek + Send, out: &mut Limited<'_, V>) -> Result<(), V::Error> {
    let mut archive = ZipArchive::new(input).map_err(damaged)?;
    let wanted = out.visitor.wants_placeholders();
    let info = if wanted { info(member(&mut archive, "info-")?)? } else { CondaInfo::default() };
    let placeholders = info.listed_placeholders()?;
    out.visitor.visit_info(info);
    tarball::read("pkg.tar.zst", member(&mut archive, "pkg-")?, &placeholders, out)
}

fn member<'a, R: Read + Seek>(archive: &'a mut ZipArchive<R>, prefix: &str) -> Result<impl Read + use<'a, R>, Error> {
    let index = archive.file_names().position(|name| name.is_ok_and(|name| name.starts_with(prefix)));
    let index = index.ok_or_else(|| damaged(format!("the package has no {prefix}*.tar.zst")))?;
    archive.by_index(index).map_err(damaged)
}

fn info(member: impl Read) -> Result<CondaInfo, Error> {
    let mut files = tar::Archive::new(tarball::decompress("info.tar.zst", member)?.take(16 * MAX_METADATA));
    let mut info = CondaInfo::default();
    for file in files.entries()? {
        let mut file = file?;
        let path = file.path_bytes().into_owned();
        info.take(&path, &mut file)?;
    }
    Ok(info)
}
