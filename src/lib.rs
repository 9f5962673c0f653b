//! Pinned, hermetic toolchains and cross-compilation for GPU C++.
//!
//! Each folder of `src` is a layer, and uses only those below it. `tests/it/layers.rs` checks that.
//!
//! | Layer | Holds |
//! |---|---|
//! | [`cli`] | Arguments and printing. Start at `cli/enter/shell.rs`. |
//! | `ops` | One function for each thing that a user can ask |
//! | `share`, `binary` | The team cache, bundles, images and SBOMs; the code that users build |
//! | `run` | Environments, source builds, the sandbox and the host |
//! | `project` | The manifest, the catalog, the resolver and the lock |
//! | `store`, `net` | Archives in and trees out; downloads and credentials |
//! | `base` | Hashes, names, versions, errors and settings |
//!
//! Data runs one way, and each arrow is a plain value:
//!
//! ```text
//! cutool.toml, recipes ─► resolve ─► lock ─► plan ─► download, unpack, build ─► store ─► enter
//! ```
//!
//! What cutool knows about any tool is in `recipes/` and `toolchains/`, not here.

pub mod base;
pub mod binary;
pub mod cli;
mod net;
mod ops;
pub mod project;
mod run;
pub mod share;
pub mod store;

/// Stores types in files as the text that their `Display` and `FromStr` agree on.
macro_rules! serde_as_text {
    ($($name:ty),+) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_str($crate::base::from_text::FromText::default())
            }
        }
    )+};
}
pub(crate) use serde_as_text;
