//! An Arm machine under QEMU: a root folder with no x86_64 program in it, and a `binfmt_misc` that only it sees.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::real::project;
use crate::support::{Run, World};

/// Gets the root's files, QEMU, cutool and the script. The rule is for 64-bit AArch64 ELF
/// files, and its flag `F` opens QEMU at once, so that it need not be in the root.
const BOOT: &str = r#"
files=$1 qemu=$(command -v "$2") cutool=$3 script=$4 root=$PWD/../root
mkdir -p "$root" && mount -t tmpfs root "$root" && cp -R "$files/." "$root"
mkdir -p "$root/tmp" "$root/etc" "$root/binfmt"
mount -t binfmt_misc binfmt_misc "$root/binfmt"
printf '%s' ':aarch64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00' \
    ':\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff' ":$qemu:PF" >"$root/rule"
cat "$root/rule" >"$root/binfmt/register"
for folder in /dev /proc "${PWD%/*}" "$CUTOOL_HOME" ${CUTOOL_MIRROR:+"$CUTOOL_MIRROR"}; do
    [ -d "$folder" ] || continue
    mkdir -p "$root$folder" && mount --rbind "$folder" "$root$folder"
done
: >"$root/bin/cutool" && mount --bind "$cutool" "$root/bin/cutool"
exec unshare --root "$root" --wd "$PWD" /bin/sh -ec "$script"
"#;

pub static FILES: LazyLock<PathBuf> =
    LazyLock::new(|| project("", &["tests/projects/arm-machine"]).env_root("").join("root").canonicalize().unwrap());

pub fn cutool() -> PathBuf {
    std::env::var_os("CUTOOL_TEST_ARM").expect("scripts/prove sets CUTOOL_TEST_ARM to cutool for aarch64").into()
}

impl World {
    /// Runs `script` with `sh -e` in the project. The machine has no network, so the store or the mirror must have
    /// what it needs.
    pub fn on_arm(&self, script: &str) -> Run {
        self.on_arm_in(&FILES, script)
    }

    /// As [`Self::on_arm`], with a copy of `files` as the machine's root.
    pub fn on_arm_in(&self, files: &Path, script: &str) -> Run {
        let mut command = self.program("unshare");
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.args(["-Urm", "sh", "-ec", BOOT, "boot"]).arg(files).arg("qemu-aarch64-static").arg(cutool());
        Run::of(command.arg(format!("PATH=/bin\n{script}")))
    }

    /// As [`Self::sh`]. This machine fetches the tools first, which is many times faster.
    #[track_caller]
    pub fn sh_on_arm(&self, script: &str) -> Run {
        self.ok("fetch --host aarch64");
        self.write("../script", script).on_arm("cutool shell -- sh -e ../script").exits(0)
    }
}
