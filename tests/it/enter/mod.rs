//! Shells and the sandbox.

pub mod matrix;
pub mod shell;
