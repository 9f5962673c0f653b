//! The three kinds of 256-bit hash. Each has its own type, so that one cannot be passed for another.

use std::fmt;
use std::io::{self, Read, Write};
use std::str::FromStr;

use sha2::Digest;

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a hash of 64 hexadecimal digits")]
pub struct Error(String);

macro_rules! hash_types {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub [u8; 32]);

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                // The decoder alone would let `0x` and 64 digits pass.
                let bytes = const_hex::decode_to_array(text).ok().filter(|_| text.len() == 64);
                bytes.map(Self).ok_or_else(|| Error(text.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(const_hex::Buffer::<32>::new().format(&self.0))
            }
        }

        crate::serde_as_text!($name);
    )+};
}

hash_types! {
    /// Pins a download, as its publisher does.
    Sha256;
    /// The BLAKE3 hash of a file's bytes or of a tree's listing.
    ContentHash;
    /// Names something in the store by the inputs that decide its content.
    Key;
}

impl Sha256 {
    /// The hash of a stream, and its length.
    pub fn of_reader(mut reader: impl Read) -> io::Result<(Self, u64)> {
        let mut writer = Sha256Writer::new(io::sink());
        io::copy(&mut reader, &mut writer)?;
        let (_, hash, size) = writer.finish();
        Ok((hash, size))
    }
}

impl ContentHash {
    pub fn of(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    pub fn of_reader(reader: impl Read) -> io::Result<Self> {
        Ok(blake3::Hasher::new().update_reader(reader)?.finalize().into())
    }

    /// The first 128 bits, for file names.
    pub fn short(&self) -> String {
        const_hex::encode(&self.0[..16])
    }
}

impl From<blake3::Hash> for ContentHash {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl Key {
    /// Starts a key. `kind` keeps keys of different things apart.
    pub fn builder(kind: &str) -> KeyBuilder {
        KeyBuilder(Box::default()).field(kind)
    }

    /// The hash of a text that already encodes every input.
    pub fn of_encoded(text: &[u8]) -> Self {
        Self(blake3::hash(text).into())
    }

    /// The first 128 bits, for folder names that people read in compiler messages.
    pub fn short(&self) -> String {
        ContentHash(self.0).short()
    }
}

/// Encodes a key's inputs. Every field carries its length, so that no two sequences of fields encode alike.
#[must_use]
pub struct KeyBuilder(Box<blake3::Hasher>);

impl KeyBuilder {
    pub fn field(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.update(&(bytes.as_ref().len() as u64).to_le_bytes()).update(bytes.as_ref());
        self
    }

    /// Any number of fields; also an optional one.
    pub fn list(self, items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut builder = items.into_iter().fold(self, Self::field);
        // No field has this length.
        builder.0.update(&u64::MAX.to_le_bytes());
        builder
    }

    pub fn finish(self) -> Key {
        Key(self.0.finalize().into())
    }
}

/// For cutool's own types, whose map keys are all text, so that this cannot fail.
pub fn to_json(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("map keys are text")
}

/// Passes bytes on, and keeps their count and their SHA-256.
pub struct Sha256Writer<W> {
    inner: W,
    hasher: sha2::Sha256,
    size: u64,
}

impl<W> Sha256Writer<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: sha2::Sha256::new(), size: 0 }
    }

    pub fn finish(self) -> (W, Sha256, u64) {
        (self.inner, Sha256(self.hasher.finalize().into()), self.size)
    }
}

impl<W: Write> Write for Sha256Writer<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.size += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
