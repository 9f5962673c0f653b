//! 256-bit hashes. Archives are pinned by SHA-256, as their publishers do; the store uses the faster BLAKE3.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a hash of 64 hexadecimal digits")]
pub struct Error(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The BLAKE3 hash of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// The BLAKE3 hash of a value's JSON form.
    pub fn of_value(value: &impl serde::Serialize) -> Self {
        Self::of(&to_json(value))
    }

    /// The BLAKE3 hash of a stream.
    pub fn of_reader(reader: impl std::io::Read) -> std::io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(reader)?.finalize().into())
    }

    /// The first 128 bits, for folder names that people read in compiler messages.
    pub fn short(&self) -> String {
        const_hex::encode(&self.0[..16])
    }
}

/// For cutool's own types, whose map keys are all text, so that this cannot fail.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("map keys are text")
}

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // The decoder alone would let `0x` and 64 digits pass.
        const_hex::decode_to_array(text).ok().filter(|_| text.len() == 64).map(Self).ok_or_else(|| Error(text.into()))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
    }
}

crate::serde_as_text!(Digest);
