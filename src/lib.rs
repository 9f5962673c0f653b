//! Pinned, hermetic toolchains and cross-compilation for GPU C++.
//!
//! Data runs one way, and each arrow is a plain value:
//!
//! ```text
//! cutool.toml ─► manifest ──────────┐
//! recipes/, toolchains/ ─► catalog ─┴► resolve ─► lock ─► realise ─► enter
//!                                                            │
//!                      fetch ─► archive ─► ingest ─► store ◄─┴─ env, build ─► sandbox
//! ```
//!
//! - [`manifest`], [`catalog`] and [`lock`] are the file formats, and [`project`] finds them on disk.
//!   What cutool knows about any tool is in `recipes/` and `toolchains/`, not here.
//! - [`resolve`] is a pure function from the first two to the third. Its result is a list of [`package`]s.
//! - [`realise`] makes a locked environment exist. It has [`fetch`] turn locations into bytes, which [`archive`]
//!   reads as entries and [`ingest`] passes through a [`layout`] into the [`store`]. [`build`] makes the trees
//!   that come from source, and [`mod@env`] says how all of them fit together.
//! - [`enter`] starts a command in it, on the [`host`] or in a [`sandbox`].
//! - [`share`] takes it to other machines: by mirror, team cache, bundle or container image.
//! - [`gpu`], [`inspect`] and [`repro`] are about the code that users build.
//! - [`conda`] solves `[conda]` for the resolver. [`adopt`] proposes a manifest from CMake files, and [`ide`] writes
//!   files for editors.
//! - [`cli`] has one thin file for each command, and does all the printing. Start at `cli/shell.rs`.

pub mod adopt;
pub mod archive;
pub mod artifact;
pub mod build;
pub mod catalog;
pub mod cli;
pub mod conda;
pub mod diagnostic;
pub mod digest;
pub mod enter;
pub mod env;
pub mod fetch;
pub mod gpu;
pub mod host;
pub mod ide;
pub mod ingest;
pub mod inspect;
pub mod layout;
pub mod lock;
pub mod manifest;
pub mod name;
pub mod package;
pub mod progress;
pub mod project;
pub mod realise;
pub mod repro;
pub mod resolve;
pub mod sandbox;
pub mod settings;
pub mod share;
pub mod store;
pub mod version;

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
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    )+};
}
pub(crate) use serde_as_text;
