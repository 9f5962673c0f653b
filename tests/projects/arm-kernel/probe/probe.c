/* Says whether the kernel's keyrings, which the seccomp filter withholds, can be reached. */
#include <errno.h>
#include <linux/keyctl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    long keyring = syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING, 1);
    puts(keyring >= 0 ? "open" : errno == EPERM ? "denied" : "broken");
}
