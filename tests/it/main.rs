//! Tests of the real binary.
//!
//! Those under `real` build with real compilers or drive other programs, and those under `as_root` switch users.
//! They are ignored unless `scripts/test` asks for them. All others use small archives on loopback.

mod archives;
mod as_root;
mod binary;
mod editors;
mod enter;
mod layers;
mod net;
mod project;
mod properties;
mod real;
mod share;
mod store;
mod support;
mod vendor;
