//! System calls that fail, and kills at any point. These tests need strace, and no network.

mod crashes;
mod file_systems;

use std::process::Command;

use crate::support::{CUTOOL, World};

/// cutool under strace, which makes system calls fail or kill, as each of `faults` says.
pub fn faulty(world: &World, faults: &[&str], line: &str) -> Command {
    let calls: Vec<_> = faults.iter().filter_map(|fault| fault.split(':').next()).collect();
    let mut strace = world.program("strace");
    strace.args(["-f", "-o/dev/null", &format!("--trace={}", calls.join(","))]);
    strace.args(faults.iter().map(|fault| format!("--inject={fault}")));
    strace.arg(CUTOOL).args(shlex::split(line).unwrap());
    strace
}

/// One ignored test for each `name => call`.
macro_rules! fault_tests {
    ($($name:ident => $body:expr;)+) => {$(
        #[test]
        #[ignore = "needs strace and user namespaces; run scripts/test --quick"]
        fn $name() {
            $body;
        }
    )+};
}
use fault_tests;
