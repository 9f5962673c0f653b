//! GPU architectures, their names, and their spellings for build tools.

mod arch;

pub use arch::{Arch, Form, Vendor};
