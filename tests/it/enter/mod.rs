//! Shells and the sandbox.

pub mod matrix;
mod protection;
mod sandbox;
pub mod shell;
mod site;
mod tasks;
