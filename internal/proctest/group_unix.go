//go:build unix

package proctest

import (
	"os/exec"
	"syscall"
	"testing"
)

// StartGroup is Start for a program that forks: its children are killed with it.
func StartGroup(t testing.TB, env []string, command ...string) *Process {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := start(t, nil, env, cmd)
	t.Cleanup(func() {
		select {
		case <-p.exited: // no child holds its output, and the group's number may have been given out again
		default:
			_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // fails only if all have ended
		}
	})
	return p
}
