//! Clang's offload bundles, which hold HIP code for AMD GPUs.
//!
//! A plain bundle is a magic string, a count, and an offset, size and name for each entry. A compressed one
//! wraps that in a `CCOB` header, and only its first bytes are decompressed.

use std::io::Read;

use super::{Error, Images};
use crate::base::bytes::{records, size32_at, size64_at, u16_at};
use crate::base::gpu::{Arch, Vendor};

/// Also starts the name of each section that holds one entry of a `-fgpu-rdc` object.
pub const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_MAGIC: &[u8] = b"CCOB";
/// Room for some two hundred entries.
const TABLE_LIMIT: u64 = 16 << 10;
const NAME_LIMIT: usize = 256;

pub fn read_section(section: &[u8]) -> Result<Vec<Images>, Error> {
    records(section, read).ok_or(Error::Damaged("HIP offload bundle"))
}

fn read(data: &[u8]) -> Option<(Images, &[u8])> {
    let (images, size) = if data.starts_with(COMPRESSED_MAGIC) { read_compressed(data) } else { read_table(data) }?;
    Some((images, data.get(size..)?))
}

/// The images, and the size of the whole bundle.
fn read_table(data: &[u8]) -> Option<(Images, usize)> {
    let table = data.strip_prefix(MAGIC)?;
    let mut rest = table.get(8..)?;
    let (mut images, mut end) = (Images::default(), 0);
    for _ in 0..size64_at(table, 0)? {
        end = end.max(size64_at(rest, 0)?.checked_add(size64_at(rest, 8)?)?);
        let (name, next) = rest.get(24..)?.split_at_checked(size64_at(rest, 16)?)?;
        add_entry(&mut images, name);
        rest = next;
    }
    Some((images, end.max(data.len() - rest.len())))
}

fn read_compressed(data: &[u8]) -> Option<(Images, usize)> {
    let (header_size, size) = match u16_at(data, 4)? {
        // The first version records no size, so the bundle reaches to the next one.
        1 => (20, memchr::memmem::find(&data[1..], b"CCOB\x01\0").map_or(data.len(), |next| next + 1)),
        2 => (24, size32_at(data, 8)?),
        3 => (32, size64_at(data, 8)?),
        _ => return None,
    };
    let stream = data.get(header_size..size)?;
    let decoder: Box<dyn Read> = match u16_at(data, 6)? {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(stream)),
        1 => Box::new(zstd::Decoder::with_buffer(stream).ok()?.single_frame()),
        _ => return None,
    };
    let mut table = Vec::new();
    decoder.take(TABLE_LIMIT).read_to_end(&mut table).ok()?;
    Some((read_table(&table)?.0, size))
}

/// Records an entry with a name like `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`. The host's entry adds nothing.
pub fn add_entry(images: &mut Images, name: &[u8]) {
    let name = String::from_utf8_lossy(&name[..name.len().min(NAME_LIMIT)]);
    let Some((_, target)) = name.split_once("-amd-amdhsa-") else { return };
    let target = target.trim_start_matches("unknown").trim_start_matches('-');
    let (processor, settings) = target.split_once(':').unwrap_or((target, ""));
    match processor.parse::<Arch>() {
        Ok(arch) if arch.vendor() == Vendor::Amd => {
            let known = settings.split(':').filter(|it| ["xnack+", "xnack-", "sramecc+", "sramecc-"].contains(it));
            images.settings.extend(known.map(|setting| (arch, setting.to_owned())));
            images.machine_code.insert(arch)
        }
        _ => images.generic.insert(processor.to_owned()),
    };
}
