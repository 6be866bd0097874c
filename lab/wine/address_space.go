package wine

import "golang.org/x/sys/unix"

// addrNoRandomize is ADDR_NO_RANDOMIZE of personality(2).
const addrNoRandomize = 0x0040000

// disableAddressRandomization applies to every process that this thread starts, and to theirs.
// Debian's Wine has no preloader, so a randomly placed heap now and then covers 0x7ffe0000, which Wine needs,
// and CreateProcess fails with an internal error. Where a seccomp profile forbids the call, that risk stays.
func disableAddressRandomization() {
	_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, addrNoRandomize, 0, 0)
}
