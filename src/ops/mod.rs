//! One function for each thing that a user can ask. Nothing here knows the terminal.

pub mod binary;
pub mod channels;
mod context;
pub mod enter;
mod ide;
mod link_only;
pub mod project;
mod ready;
pub mod realise;
mod selection;
pub mod share;
pub mod store;

pub use context::{Context, Options};
pub use link_only::LinkOnly;
pub use selection::Selection;
