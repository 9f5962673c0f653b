//! Small archives of every format that cutool reads.

use std::io::{Cursor, Write};

use tar::EntryType;
use zip::write::SimpleFileOptions;

#[derive(Debug, Clone)]
pub struct Archive {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Archive {
    /// As a recipe would pin it.
    pub fn pin(&self, from: &[&str]) -> String {
        let (size, hash) = (self.bytes.len(), super::sha256(&self.bytes));
        format!("{{ file = \"{}\", size = {size}, sha256 = \"{hash}\", from = {from:?} }}", self.name)
    }
}

#[derive(Debug, Clone)]
pub struct Member {
    path: String,
    kind: EntryType,
    mode: u32,
    /// A link's target.
    content: Vec<u8>,
}

/// Names are written as they are given, however wrong.
#[derive(Debug, Clone, Default)]
pub struct Members(pub Vec<Member>);

pub fn members() -> Members {
    Members::default()
}

pub fn hello_members() -> Members {
    members().file("bin/hello", "#!/bin/sh\necho hello\n").file("share/note", "a note\n").symlink("bin/hi", "hello")
}

pub fn hello() -> Archive {
    hello_members().pack("hello-1.0.tar.gz")
}

/// Bytes that do not compress, the same for the same seed.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

impl Members {
    pub fn entry(mut self, path: &str, kind: EntryType, mode: u32, content: impl AsRef<[u8]>) -> Self {
        self.0.push(Member { path: path.into(), kind, mode, content: content.as_ref().into() });
        self
    }

    /// Text that starts with `#!` is executable.
    pub fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let mode = if content.as_ref().starts_with(b"#!") { 0o755 } else { 0o644 };
        self.entry(path, EntryType::Regular, mode, content)
    }

    pub fn symlink(self, path: &str, target: &str) -> Self {
        self.entry(path, EntryType::Symlink, 0o777, target)
    }

    /// The ending of `name` picks the format.
    pub fn pack(&self, name: &str) -> Archive {
        let bytes = match name.rsplit('.').next().unwrap() {
            "whl" | "zip" => self.zip(zip::CompressionMethod::Deflated),
            "conda" => {
                let (info, files) = self.0.iter().cloned().partition(|member| member.path.starts_with("info/"));
                let inner = |part| Self(part).pack("part.tar.zst").bytes;
                let parts = members().file("metadata.json", "{}").file("pkg-x.tar.zst", inner(files));
                parts.file("info-x.tar.zst", inner(info)).zip(zip::CompressionMethod::Stored)
            }
            "deb" => {
                let mut package = ar::Builder::new(Vec::new());
                for (name, bytes) in
                    [("debian-binary", b"2.0\n".to_vec()), ("data.tar.xz", self.pack("data.tar.xz").bytes)]
                {
                    package.append(&ar::Header::new(name.into(), bytes.len() as u64), &bytes[..]).unwrap();
                }
                package.into_inner().unwrap()
            }
            "tar" => self.tar(),
            "zst" => zstd::encode_all(&self.tar()[..], 1).unwrap(),
            "xz" => liblzma::encode_all(&self.tar()[..], 1).unwrap(),
            "gz" => read_all(flate2::read::GzEncoder::new(&self.tar()[..], flate2::Compression::fast())),
            "bz2" => read_all(bzip2::read::BzEncoder::new(&self.tar()[..], bzip2::Compression::fast())),
            other => panic!("no such format: {other}"),
        };
        Archive { name: name.into(), bytes }
    }

    fn tar(&self) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        let mut append = |path: &str, kind, mode, link: &[u8], data: &[u8]| {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.as_old_mut().linkname[..link.len()].copy_from_slice(link);
            header.set_entry_type(kind);
            header.set_mode(mode);
            header.set_size(data.len() as u64);
            header.set_cksum();
            tar.append(&header, data).unwrap();
        };
        for Member { path, kind, mode, content } in &self.0 {
            if path.len() > 100 {
                append("././@LongLink", EntryType::GNULongName, 0, &[], path.as_bytes());
            }
            let (link, data) = if kind.is_file() { (&[][..], &content[..]) } else { (&content[..], &[][..]) };
            append(&path[..path.len().min(100)], *kind, *mode, link, data);
        }
        tar.into_inner().unwrap()
    }

    /// Written as a stream, so that sizes come after the data, as in some real packages.
    fn zip(&self, method: zip::CompressionMethod) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut zip = zip::ZipWriter::new_stream(Cursor::new(&mut bytes));
        for Member { path, kind, mode, content } in &self.0 {
            let options = SimpleFileOptions::default().compression_method(method).unix_permissions(*mode);
            if kind.is_symlink() {
                zip.add_symlink(path, String::from_utf8_lossy(content), options).unwrap();
            } else {
                zip.start_file(path, options).unwrap();
                zip.write_all(content).unwrap();
            }
        }
        zip.finish().unwrap();
        bytes
    }
}

fn read_all(mut reader: impl std::io::Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}
