package durability_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/grapevine-pubsub/grapevine/internal/proctest"
	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// smallDisk is a folder in which a running node can be left with little room, and given it back.
type smallDisk struct {
	dir           string
	fill, release func(*server)
}

const roomLeft = 64 << 10

func tmpfsDisk(t *testing.T) smallDisk {
	const size = 4 << 20
	dir := t.TempDir()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "size="+strconv.Itoa(size)); errors.Is(err, os.ErrPermission) {
		t.Skip("mounting a tmpfs needs root")
	} else {
		must(t, err)
	}
	t.Cleanup(func() { must(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	ballast := filepath.Join(dir, "ballast")
	return smallDisk{
		dir:     dir,
		fill:    func(*server) { must(t, os.WriteFile(ballast, make([]byte, size-roomLeft), 0o600)) },
		release: func(*server) { must(t, os.Remove(ballast)) },
	}
}

func fileLimitDisk(t *testing.T) smallDisk {
	var usual unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	limit := func(size uint64) func(*server) {
		return func(s *server) {
			must(t, unix.Prlimit(s.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: usual.Max}, nil))
		}
	}
	return smallDisk{dir: t.TempDir(), fill: limit(roomLeft), release: limit(usual.Cur)}
}

func onSmallDisks(t *testing.T, test func(*testing.T, smallDisk)) {
	t.Run("tmpfs", func(t *testing.T) { test(t, tmpfsDisk(t)) })
	t.Run("file size limit", func(t *testing.T) { test(t, fileLimitDisk(t)) })
}

// pushUntilCutOff returns how many transactions were acknowledged before the node hung up.
func pushUntilCutOff(t *testing.T, c *redistest.Client) int {
	for n := range 100 {
		// At this size the list itself outgrows roomLeft along with the log, so that no rewrite can repair it.
		c.SendRaw(inline("MULTI;RPUSH list " + strings.Repeat("x", 6000) + ";PUBLISH c " + strconv.Itoa(n) + ";EXEC"))
		for range 4 {
			if reply, err := c.Read(); err != nil {
				return n
			} else if reply.Type == '-' {
				t.Fatal(reply)
			}
		}
	}
	t.Fatal("the disk never filled up")
	return 0
}

func TestFullDiskRefusesWritesKeepsPubSubAndRecovers(t *testing.T) {
	for _, policy := range []string{"always", "everysec"} {
		t.Run(policy, func(t *testing.T) {
			onSmallDisks(t, func(t *testing.T, disk smallDisk) {
				checkFullLog(t, disk, "--appendonly", "yes", "--appendfsync", policy)
			})
		})
	}
}

// startWithSubscribers returns a node, a client of it, and subscribers of "c" on it and on a peer.
func startWithSubscribers(t *testing.T, dir string, flags ...string) (*server, *redistest.Client, []*redistest.Client) {
	peer := start(t, t.TempDir())
	s := start(t, dir, slices.Concat(flags, []string{"--join", peer.Mesh})...)
	c, subscribers := s.dial(), []*redistest.Client{s.dial(), peer.dial()}
	for _, subscriber := range subscribers {
		subscriber.Do("SUBSCRIBE", "c")
	}
	redistest.Eventually(t, "both subscribers", func() bool { return c.Do("PUBSUB", "NUMSUB", "c").Items[1].Text == "2" })
	return s, c, subscribers
}

func checkFullLog(t *testing.T, disk smallDisk, flags ...string) {
	s, c, subscribers := startWithSubscribers(t, disk.dir, flags...)
	run(t, c, "SET kept 1; PFADD visitors a b")
	saved := copyOf(t, disk.dir)
	disk.fill(s)
	acknowledged := pushUntilCutOff(t, s.dial())

	// The writes that were acknowledged are on the disk as it is now.
	path, _ := onlyFile(t, saved, incrementFile)
	log, err := os.ReadFile(filepath.Join(disk.dir, strings.TrimPrefix(path, saved)))
	must(t, err)
	must(t, os.WriteFile(path, log, 0o600))
	start(t, saved, flags...).dial().Check(":"+strconv.Itoa(acknowledged), "LLEN", "list")

	if reply := c.Do("SET", "refused", "1"); !reply.IsError("MISCONF Errors writing to the AOF file") {
		t.Fatalf("SET on a full disk: got %s", reply)
	}
	c.SendRaw(inline("MULTI;PUBLISH c refused;SET refused 1;EXEC"))
	if replies := []redistest.Frame{c.Next(), c.Next(), c.Next(), c.Next()}; !replies[3].IsError("EXECABORT") {
		t.Fatalf("a transaction on a full disk: got %s", replies)
	}
	if status := c.Do("INFO", "persistence").InfoField("aof_last_write_status"); status != "err" {
		t.Errorf("aof_last_write_status is %q", status)
	}
	c.Check(`"1"`, "GET", "kept")
	c.Check(":2", "PFCOUNT", "visitors")
	c.Check(":2", "PUBLISH", "c", "alive")
	for _, subscriber := range subscribers {
		for n := range acknowledged {
			subscriber.Expect(`*["message" "c" "` + strconv.Itoa(n) + `"]`)
		}
		subscriber.Expect(`*["message" "c" "alive"]`)
	}

	disk.release(s)
	redistest.Eventually(t, "writes to be taken again", func() bool { return c.Do("SET", "recovered", "1").Type == '+' })
	length := c.Do("LLEN", "list").String()
	s.Crash()
	c = start(t, disk.dir, flags...).dial()
	c.Check(`*["1" $-1 "1"]`, "MGET", "kept", "refused", "recovered")
	c.Check(length, "LLEN", "list")
}

// tamperWithFsync attaches strace to the node, with the options of its inject expression.
func tamperWithFsync(t *testing.T, s *server, injection string) *proctest.Process {
	tracer := proctest.Start(t, nil, redistest.Tool(t, "strace"), "-f", "-p", strconv.Itoa(s.Pid), "-o", os.DevNull,
		"-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:"+injection)
	if tracer.AwaitOutput("attach"); !strings.Contains(tracer.Output(), "attached") {
		t.Skipf("strace may not trace the node: %s", tracer.Output())
	}
	return tracer
}

func TestAReadWaitsForTheWritesThatItCouldShow(t *testing.T) {
	for _, test := range []struct {
		write  string
		held   []string
		spares bool // the other keys
	}{
		{"SET a 2", []string{"GET a", "MGET b a", "DBSIZE", "KEYS *", "SORT_RO list GET *"}, true},
		{"COPY a b", []string{"GET b"}, true},
		{"RENAME a b", []string{"EXISTS a", "GET b"}, true},
		{"MULTI;DEL a;SADD b 1;EXEC", []string{"TTL a", "SCARD b"}, true},
		{"FLUSHALL", []string{"GET a"}, false},
		{"SWAPDB 0 1", []string{"GET a"}, false},
	} {
		t.Run(test.write, func(t *testing.T) {
			s := start(t, t.TempDir(), always...)
			c := s.dial()
			run(t, c, "SET a 1; RPUSH list 0")
			send := func(commands string) *redistest.Client {
				sender, name := s.dial(), "after-"+strings.NewReplacer(" ", "-", ";", "-").Replace(commands)
				sender.SendRaw(inline(commands + ";CLIENT SETNAME " + name))
				redistest.Eventually(t, commands+" to run", func() bool {
					return strings.Contains(c.Do("CLIENT", "LIST").Text, "name="+name+" ")
				})
				return sender
			}
			tracer := tamperWithFsync(t, s, "delay_enter=600s")

			waiting := []*redistest.Client{send(test.write)}
			for _, read := range test.held {
				waiting = append(waiting, send(read))
			}
			if test.spares {
				// By chance a key waits with the written ones, so any of three may answer.
				answers := make(chan error, 3)
				for i := range cap(answers) {
					reader := send("GET other" + strconv.Itoa(i))
					go func() { _, err := reader.Read(); answers <- err }()
				}
				must(t, <-answers)
			}

			must(t, s.Signal(os.Kill))
			must(t, tracer.Signal(os.Kill))
			for i, client := range waiting {
				if size := client.ExpectClosed(); size > 0 {
					t.Errorf("%s got %d bytes of reply", append([]string{test.write}, test.held...)[i], size)
				}
			}
		})
	}
}

// A kill spares what the kernel has cached, so only this test tells a write from an fsync.
func TestNothingLeavesAheadOfAnFsyncThatFails(t *testing.T) {
	dir := t.TempDir()
	s, c, subscribers := startWithSubscribers(t, dir, always...)
	tracer := tamperWithFsync(t, s, "error=EIO:delay_enter=100ms")

	writer := s.dial()
	run(t, writer, "MULTI; SET a 1; PUBLISH c unsaved")
	writer.Send("EXEC")
	if size := writer.ExpectClosed(); size > 0 {
		t.Errorf("EXEC got %d bytes of reply", size)
	}
	c.Check("-MISCONF Errors writing to the AOF file: Input/output error", "SET", "b", "1")
	c.Check(":2", "PUBLISH", "c", "alive")
	for _, subscriber := range subscribers {
		subscriber.Expect(`*["message" "c" "alive"]`)
	}

	must(t, tracer.Signal(os.Interrupt))
	tracer.Wait()
	redistest.Eventually(t, "writes to be taken again", func() bool { return c.Do("SET", "b", "2").Type == '+' })
	s.Crash()
	start(t, dir, always...).dial().Check(`"2"`, "GET", "b")
}

func TestFailedSnapshotRefusesWritesAndKeepsTheLastOne(t *testing.T) {
	onSmallDisks(t, func(t *testing.T, disk smallDisk) {
		s := start(t, disk.dir, "--save", "3600 1")
		c := s.dial()
		run(t, c, "SET a 1; SAVE")
		_, before := onlyFile(t, disk.dir, "dump.rdb")
		disk.fill(s)
		c.Check("+OK", "SET", "large", strings.Repeat("x", 4*roomLeft))
		if reply := c.Do("SAVE"); !reply.IsError("ERR saving failed") {
			t.Fatalf("SAVE: got %s", reply)
		}
		run(t, c, "BGSAVE")
		redistest.Eventually(t, "writes to be refused", func() bool { return c.Do("SET", "a", "2").IsError("MISCONF") })
		c.Check(":0", "PUBLISH", "c", "alive")
		if _, now := onlyFile(t, disk.dir, "dump.rdb"); !slices.Equal(now, before) {
			t.Error("a failed save changed the snapshot")
		}

		disk.release(s)
		redistest.Eventually(t, "writes to be taken again", func() bool { return c.Do("SET", "a", "3").Type == '+' })
		s.stop()
		start(t, disk.dir).dial().Check(":2", "EXISTS", "a", "large")
	})
}
