//! A whole Arm machine under QEMU, with a kernel of its own: QEMU's user mode has no namespaces or seccomp.

use super::emulated::{FILES, cutool};
use crate::support::{Run, World};

/// Gets the root's files, cutool, and a folder with Debian's kernel and busybox. The machine runs from memory.
const BOOT: &str = r#"
files=$1 cutool=$2 debian=$3 outside=${PWD%/*} root=${PWD%/*}/root
mkdir -p "$root$outside" && cp -R "$files/." "$root" && chmod -R u+w "$root"
cp -al "$PWD" "$CUTOOL_HOME" "$outside/script" "$root$outside"
cp "$cutool" "$root/bin/cutool" && cp "$debian/bin/busybox" "$root/bin"
cat >"$root/init" <<END
#!/bin/busybox sh
busybox mkdir -p /dev /proc /tmp /etc /new && busybox chmod 1777 /tmp
# The kernel's first root cannot be left with pivot_root, and a mount of it can.
busybox mount --bind / /new && cd /new && busybox mount --move . /
busybox mount -t proc proc proc && busybox mount -t devtmpfs dev dev
busybox mkdir dev/pts && busybox mount -t devpts -o ptmxmode=666 pts dev/pts
echo user:x:1000:1000::/tmp:/bin/sh >etc/passwd
busybox chown -R 1000:1000 ".$outside"
busybox chroot . busybox su user -c "cd '$PWD'; CUTOOL_HOME='$CUTOOL_HOME' PATH=/bin sh -e ../script"
echo "the script ended with \$?"
busybox poweroff -f
END
chmod +x "$root/init"
(cd "$root" && find . | cpio --quiet -o -H newc) >../initrd
timeout 1500 qemu-system-aarch64 -M virt -cpu cortex-a72 -smp 2 -m 6G -nographic -nic none -no-reboot \
    -kernel "$debian"/boot/vmlinuz-* -initrd ../initrd -append 'quiet panic=-1' | tr -d '\r'
"#;

impl World {
    /// Runs `script` with `sh -e` in a copy of the project, as an ordinary user and with no network. The store must be
    /// beside the project, and have what the script needs.
    #[track_caller]
    pub fn on_arm_kernel(&self, script: &str) -> Run {
        let debian = std::env::var_os("CUTOOL_TEST_ARM_KERNEL").expect("scripts/prove sets CUTOOL_TEST_ARM_KERNEL");
        let mut command = self.write("../script", script).program("sh");
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.args(["-ec", BOOT, "boot"]).arg(&*FILES).arg(cutool()).arg(debian);
        Run::of(&mut command).says("the script ended with 0")
    }
}
