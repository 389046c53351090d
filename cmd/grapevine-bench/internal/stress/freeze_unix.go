//go:build unix

package stress

import "syscall"

const freezeSignal, thawSignal = syscall.SIGSTOP, syscall.SIGCONT
