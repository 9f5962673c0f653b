//! What a project asks for, and what it gets. Resolving and rendering do no I/O, and nothing here knows the store.
//!
//! [`manifest`], [`catalog`] and [`lock`] are the file formats, and [`Project`] finds them on disk. [`resolve`] makes
//! the third from the first two, with [`conda`] for `[conda]`. Its result is a list of [`package`]s. [`adopt`]
//! proposes a manifest from a project's build files.

pub(crate) mod adopt;
pub mod catalog;
pub mod conda;
mod files;
pub mod lock;
pub mod manifest;
mod ownership;
pub mod package;
pub mod resolve;
pub(crate) mod schema;

pub use files::{Project, Resolved};
