//! Ed25519 keys, for signing that a tree is the right one for its key in the store.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::{Diagnostic, Result};
use crate::base::digest::{ContentHash, Key};
use crate::base::variable;

const PUBLIC: &str = "cutool-public-1:";
const SECRET: &str = "cutool-secret-1:";

/// It does not quote the text, which may be a secret key in the wrong place.
#[derive(Debug, thiserror::Error)]
#[error("a public key is `{PUBLIC}` and 64 hexadecimal digits, as `cutool cache keygen` prints it")]
pub struct BadKey;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

pub struct SecretKey(SigningKey);

/// One signer's statement that a tree is right.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TreeSignature {
    by: PublicKey,
    signature: String,
}

/// It covers the key too, so that a signed tree cannot be passed off as another tool.
fn message(key: Key, tree: ContentHash) -> String {
    format!("cutool tree 1 {key} {tree}")
}

fn decode<const N: usize>(text: &str, prefix: &str) -> Option<[u8; N]> {
    const_hex::decode(text.trim().strip_prefix(prefix)?).ok()?.try_into().ok()
}

impl TreeSignature {
    /// Whether one of the `trusted` says that `key` is the tree with the hash `tree`.
    pub fn is_valid(&self, trusted: &[PublicKey], key: Key, tree: ContentHash) -> bool {
        let verifies =
            |bytes| self.by.0.verify_strict(message(key, tree).as_bytes(), &Signature::from_bytes(&bytes)).is_ok();
        trusted.contains(&self.by) && decode(&self.signature, "").is_some_and(verifies)
    }
}

impl SecretKey {
    /// Makes a key in a new file that only its owner can read.
    pub fn create(path: &Path) -> Result<Self> {
        let mut seed = [0; 32];
        fs_err::File::open("/dev/urandom")?.read_exact(&mut seed)?;
        let mut file = match fs_err::OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                return Err(Diagnostic::new(format!("{} exists", path.display())).hint("name a new file"));
            }
            file => file?,
        };
        writeln!(file, "{SECRET}{}", const_hex::encode(seed))?;
        file.sync_all()?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    /// The key in `file`, or else in `CUTOOL_SIGNING_KEY`, or else in the file that the settings name.
    pub fn find(file: Option<&Path>, configured: Option<&Path>) -> Result<Option<Self>> {
        const VARIABLE: &str = "CUTOOL_SIGNING_KEY";
        let read = |path: &Path| {
            if path.to_string_lossy().contains(SECRET) {
                return Err(Diagnostic::new("--key and signing-key take the path of a file, and not the key itself")
                    .hint(format!("save the key in a file, or put it in {VARIABLE}")));
            }
            Ok((fs_err::read_to_string(path)?, path.display().to_string()))
        };
        let (text, place) = match (file, variable(VARIABLE), configured) {
            (Some(path), ..) => read(path)?,
            (None, Some(text), _) => (text, VARIABLE.to_owned()),
            (None, None, Some(path)) => read(path)?,
            (None, None, None) => return Ok(None),
        };
        let seed = decode(&text, SECRET).ok_or_else(|| {
            Diagnostic::new(format!("{place} does not hold a secret key"))
                .hint("make one with `cutool cache keygen FILE`")
        })?;
        Ok(Some(Self(SigningKey::from_bytes(&seed))))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub fn sign(&self, key: Key, tree: ContentHash) -> TreeSignature {
        TreeSignature {
            by: self.public(),
            signature: const_hex::encode(self.0.sign(message(key, tree).as_bytes()).to_bytes()),
        }
    }
}

impl FromStr for PublicKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        decode(text, PUBLIC).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok()).map(Self).ok_or(BadKey)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC}{}", const_hex::encode(self.0.as_bytes()))
    }
}

crate::serde_as_text!(PublicKey);
