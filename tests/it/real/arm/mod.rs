//! cutool on an Arm host. The tests in `prove` emulate one, and those in `native` need a real one.

#[cfg(target_arch = "x86_64")]
mod emulated;
#[cfg(target_arch = "aarch64")]
mod native;
#[cfg(target_arch = "x86_64")]
mod prove;
#[cfg(target_arch = "x86_64")]
mod virtual_machine;

use super::project;
use crate::support::World;

/// A locked project for an Arm host alone.
fn arm_project(tools: &str, folders: &[&str]) -> World {
    project(&format!("[tools]\n{tools}\n[build]\nhosts = 'aarch64'\ngpus = 'gh200'"), folders)
}

/// Starts each of the base utilities, in a shell.
const EVERY_UTILITY: &str = r#"
for program in ls cp mv install id stat expr factor make sed grep awk find xargs diff cmp patch tar gzip pkg-config; do
    case $(command -v $program) in */base/*) $program --version >/dev/null ;; *) exit 1 ;; esac
done
echo a >one; cp -a one two; tar czf both.tgz one two; gunzip -c both.tgz | tar t | grep -P 't\w+'; which bash
bash -c 'test "$SRANDOM" != "$SRANDOM"'"#;
