//! GPU architectures, their names, and their spellings for build tools.

mod arch;
mod formats;
mod names;

pub use arch::{Arch, Form, Vendor};
pub use formats::{Codegen, Format};
pub use names::{Gpu, Names};
