//go:build unix

package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _ = errors.Join(reader.Close(), writer.Close()) }) // either may be closed already
	return reader, writer
}

func brokenPipe(t *testing.T) *os.File {
	reader, writer := pipe(t)
	must(t, reader.Close())
	return writer
}

func fullPipe(t *testing.T) *os.File {
	_, writer := pipe(t)
	raw, err := writer.SyscallConn()
	must(t, err)
	must(t, raw.Write(func(fd uintptr) bool {
		for _, size := range []int{4096, 1} {
			for err = nil; err == nil; {
				_, err = syscall.Write(int(fd), make([]byte, size))
			}
		}
		return true
	}))
	if !errors.Is(err, syscall.EAGAIN) {
		t.Fatal(err)
	}
	return writer
}

func TestANodeWhoseOutputIsLostGoesOnAndSavesWhenStopped(t *testing.T) {
	t.Parallel()
	for name, output := range map[string]func(*testing.T) *os.File{"broken pipe": brokenPipe, "full pipe": fullPipe} {
		for command, folder := range map[string]string{"run": "", "dev": "a"} {
			t.Run(name+"/"+command, func(t *testing.T) {
				t.Parallel()
				dir, port := t.TempDir(), strconv.Itoa(freePorts(t, 3))
				p := launchWritingTo(t, output(t), nil, command, "--port", port, "--dir", dir, "--save", "3600 1")
				redistest.AwaitServer(t, "127.0.0.1:"+port)
				must(t, p.Signal(syscall.SIGHUP))
				c := redistest.Dial(t, "127.0.0.1:"+port)
				c.Check("+OK", "SAVE") // which is logged
				c.Check("+OK", "SET", "k", "v")
				stop(t, p, syscall.SIGTERM)
				redistest.Dial(t, serve(t, nil, "--dir", filepath.Join(dir, folder)).addr).Check(`"v"`, "GET", "k")
			})
		}
	}
}

func TestAFailedStartExitsThoughNobodyReadsItsError(t *testing.T) {
	t.Parallel()
	if code := launchWritingTo(t, fullPipe(t), nil, "--requirepass-file", t.TempDir()).Wait(); code != 1 {
		t.Errorf("the exit code is %d", code)
	}
}

func TestSigtermEndsAStartThatWaitsForASecret(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "password")
	must(t, syscall.Mkfifo(path, 0o600))
	p := launch(t, nil, "--requirepass-file", path)
	var writer *os.File
	redistest.Eventually(t, "the node to open the pipe", func() bool {
		writer, _ = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return writer != nil
	})
	defer writer.Close()
	stop(t, p, syscall.SIGTERM)
}

func TestSigtermWhileJoiningIsNoFailureAndKeepsTheSnapshot(t *testing.T) {
	t.Parallel()
	for command, folder := range map[string]string{"run": "", "dev": "a"} {
		dir := t.TempDir()
		first := serve(t, nil, "--dir", filepath.Join(dir, folder), "--save", "3600 1")
		redistest.Dial(t, first.addr).Check("+OK", "SET", "k", "v")
		stop(t, first.Process, syscall.SIGTERM)
		dump := filepath.Join(dir, folder, "dump.rdb")
		before, err := os.Stat(dump)
		must(t, err)

		silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		must(t, err)
		defer silent.Close()
		p := launch(t, nil, command, "--dir", dir, "--save", "3600 1", "--join", silent.Addr().String())
		must(t, silent.SetDeadline(time.Now().Add(redistest.Patience)))
		join, err := silent.Accept()
		must(t, err)
		defer join.Close()
		stop(t, p, syscall.SIGTERM)
		if after, err := os.Stat(dump); err != nil || !os.SameFile(before, after) || strings.Contains(p.Output(), "grapevine: error") {
			t.Errorf("%s: want the same snapshot and no error; stat gave %v", command, err)
		}
	}
}
