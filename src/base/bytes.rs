//! Bounds-checked reads of little-endian headers.

pub fn u16_at(data: &[u8], offset: usize) -> Option<u16> {
    array_at(data, offset).map(u16::from_le_bytes)
}

pub fn u32_at(data: &[u8], offset: usize) -> Option<u32> {
    array_at(data, offset).map(u32::from_le_bytes)
}

/// A 32-bit size or offset.
pub fn size32_at(data: &[u8], offset: usize) -> Option<usize> {
    u32_at(data, offset)?.try_into().ok()
}

/// A 64-bit size or offset.
pub fn size64_at(data: &[u8], offset: usize) -> Option<usize> {
    u64::from_le_bytes(array_at(data, offset)?).try_into().ok()
}

fn array_at<const N: usize>(data: &[u8], offset: usize) -> Option<[u8; N]> {
    data.get(offset..)?.first_chunk().copied()
}

/// Reads the records that a linker laid end to end, with zeros between them for alignment.
///
/// `read` gives the first record of its input and what follows it, and must consume something.
pub fn records<'a, T>(mut data: &'a [u8], read: impl Fn(&'a [u8]) -> Option<(T, &'a [u8])>) -> Option<Vec<T>> {
    let mut records = Vec::new();
    while let Some(start) = data.iter().position(|byte| *byte != 0) {
        let (record, rest) = read(&data[start..])?;
        records.push(record);
        data = rest;
    }
    Some(records)
}
