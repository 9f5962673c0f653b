//! Reading and changing a project: its manifest, its lock and its recipes.

pub mod changes;
mod locking;
