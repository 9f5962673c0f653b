//! Tests of the real binary.
//!
//! Those under `faults` need strace, those under `real` and `prove` build with real compilers or drive other programs,
//! and those under `as_root` switch users. They are ignored unless a script asks for them; `docs/developing.md` has
//! the commands. All others use small archives on loopback.

mod archives;
mod as_root;
mod binary;
mod editors;
mod enter;
mod faults;
mod help;
mod layers;
mod net;
mod project;
mod properties;
mod real;
mod share;
mod store;
mod support;
mod vendor;
