//! Taking tools to other machines.

mod transfer;

pub use transfer::Trust;
