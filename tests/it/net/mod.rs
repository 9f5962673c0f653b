//! Downloads, credentials and settings.

pub mod network;
