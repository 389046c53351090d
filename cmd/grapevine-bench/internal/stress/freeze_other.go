//go:build !unix

package stress

import "syscall"

// No signal freezes a process here. Sending this one is an error, which fails the case.
const freezeSignal, thawSignal = syscall.SIGTRAP, syscall.SIGTRAP
