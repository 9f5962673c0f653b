//! The machine that cutool runs on: its GPUs, its driver, its programs and its shells, and what of them an
//! environment lets in.

pub mod board;
pub mod folder;
pub mod glibc;
pub mod gpus;
pub mod programs;
pub mod shells;
pub mod variables;
