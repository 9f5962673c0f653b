//! Tests of the real binary.
//!
//! Those under `real` build with real compilers. They need gigabytes of archives, so they are ignored unless
//! `scripts/test` asks for them. All others use small archives on loopback.

mod real;
mod support;
