//! The code that users build: what it holds and needs ([`inspect`]), and whether it repeats ([`repro`]).

pub mod inspect;
pub mod repro;
