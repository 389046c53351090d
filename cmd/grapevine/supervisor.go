package main

import (
	"io"
	"net"
	"os"
	"strconv"
	"time"
)

// pidFile is the path of the setting pidfile, or "" for none.
type pidFile string

func ownPID() []byte { return []byte(strconv.Itoa(os.Getpid()) + "\n") }

// writeIfMissing is for before the start, which can take long. It leaves the file
// of a server that may be running, in which case the start will fail.
func (p pidFile) writeIfMissing() {
	if _, err := os.Lstat(string(p)); os.IsNotExist(err) {
		_ = p.write() // it is written again, and reported, after the start
	}
}

func (p pidFile) write() error {
	if p == "" {
		return nil
	}
	return os.WriteFile(string(p), ownPID(), 0o644)
}

// remove leaves a file that another process has written.
func (p pidFile) remove() {
	if info, err := os.Stat(string(p)); err != nil || !info.Mode().IsRegular() {
		return
	}
	if content, _ := os.ReadFile(string(p)); string(content) == string(ownPID()) {
		_ = os.Remove(string(p))
	}
}

// notifySystemd reports a state to a unit of Type=notify, as Redis's own units
// are, and otherwise does nothing. So the directive supervised is not needed.
func notifySystemd(state string) error {
	path := os.Getenv("NOTIFY_SOCKET")
	if path == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", path)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(writeGrace))
	_, err = io.WriteString(conn, state)
	return err
}
