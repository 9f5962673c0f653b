//! Environments, and what runs in them. Nothing here knows the resolver.
//!
//! [`mod@env`] says which folders of the store an environment is made of, and [`build`] makes the trees that come from
//! source. [`enter`] starts a command on the [`host`] or in a [`sandbox`], and [`ide`] writes files for editors.

pub mod build;
pub mod enter;
pub mod env;
pub mod host;
pub mod ide;
pub mod sandbox;
