//! Operations on what users build, and container images.

pub mod doctor;
pub mod export;
pub mod inspect;
pub mod pack;
pub mod repro;
