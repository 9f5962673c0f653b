//! The code that users build: what it holds and needs ([`inspect`]), how it gets to other machines ([`pack`]), and
//! whether its build repeats ([`repro`]).

pub mod inspect;
pub(crate) mod pack;
pub mod repro;
pub(crate) mod wheel;
