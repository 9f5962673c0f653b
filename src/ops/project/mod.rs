//! Reading and changing a project: its manifest, its lock and its recipes.

mod changes;
pub mod edit;
mod guard;
pub mod init;
pub mod list;
mod locking;
pub mod query;
pub mod recipe;
