//! Downloads, credentials and settings.

mod clients;
mod credentials;
mod network;
mod once;
mod ranges;
mod threads_as_root;
