//! Running commands in environments.
