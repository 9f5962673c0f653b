//! The machine that cutool runs on: its GPUs, its driver and its programs.

pub mod gpus;
pub mod programs;
