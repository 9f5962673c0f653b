//! Tests of the real binary.
//!
//! Those under `real` build with real compilers or drive other programs, and those under `as_root` switch users.
//! They are ignored unless `scripts/test` asks for them. All others use small archives on loopback.

mod adopt;
mod archives;
mod as_root;
mod conda;
mod editors;
mod import;
mod locks;
mod machine;
mod manifests;
mod matrix;
mod network;
mod pinned;
mod properties;
mod real;
mod resolver;
mod share;
mod shell;
mod store;
mod support;
mod tool_rules;
mod vendor;
