//! The manifest, the recipes, the resolver and the lock.

pub mod adopt;
pub mod catalog;
pub mod concurrent;
pub mod conda;
pub mod edited_locks;
pub mod hosts;
mod import;
pub mod locks;
pub mod machine;
pub mod manifests;
pub mod ownership_as_root;
pub mod pinned;
pub mod recipes;
pub mod rendered;
pub mod resolver;
pub mod tool_rules;
