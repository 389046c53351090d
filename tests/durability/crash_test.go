package durability_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const (
	crashRounds  = 100
	crashWriters = 4
)

// counts holds a transaction's number for each writer.
type counts [crashWriters]int

// numberedTransaction records its number in four types and two databases, and
// publishes it twice: first and last.
func numberedTransaction(round, writer, number int) (pipeline []byte, replies int) {
	commands := fmt.Sprintf("MULTI;PUBLISH first '%[1]d %[2]d %[3]d';INCR count%[2]d;RPUSH list%[2]d %[3]d;"+
		"SET padding%[2]d %[4]s;SELECT 1;HINCRBY hash %[2]d 1;ZADD zset %[3]d %[2]d;SELECT 0;PUBLISH last '%[1]d %[2]d %[3]d';EXEC",
		round, writer, number, strings.Repeat("x", 1+number%5*2000))
	return inline(commands), strings.Count(commands, ";") + 1
}

// storedCounts checks that no transaction is torn, and returns how many each writer has.
func storedCounts(t *testing.T, c *redistest.Client) (stored counts) {
	for writer := range stored {
		w := strconv.Itoa(writer)
		c.SendRaw(inline(fmt.Sprintf("GET count%[1]s;LLEN list%[1]s;LINDEX list%[1]s -1;SELECT 1;HGET hash %[1]s;ZSCORE zset %[1]s;SELECT 0", w)))
		var copies []int
		for range 7 {
			if reply := c.Next(); reply.Type != '+' {
				number, _ := strconv.Atoi(reply.Text)
				copies = append(copies, max(number, 0)) // a null counts as none
			}
		}
		if stored[writer] = copies[0]; slices.Min(copies) != slices.Max(copies) {
			t.Fatalf("a transaction of writer %d is torn: %v", writer, copies)
		}
	}
	return stored
}

// writeUntilBroken returns the number of the last transaction that was acknowledged.
func writeUntilBroken(t *testing.T, c *redistest.Conn, round, writer, number int, acks *atomic.Int64) int {
	for ; ; number++ {
		pipeline, replies := numberedTransaction(round, writer, number+1)
		if c.Write(pipeline) != nil {
			return number
		}
		for range replies {
			reply, err := c.Read()
			if err != nil {
				return number
			}
			if reply.Type == '-' {
				t.Errorf("writer %d: %s", writer, reply)
				return number
			}
		}
		acks.Add(1)
	}
}

// receiveUntilBroken notes the last transaction that a subscriber heard of in each round.
func receiveUntilBroken(t *testing.T, c *redistest.Conn, heard *[crashRounds]counts) {
	for unfinished := ""; ; {
		message, err := c.Read()
		if err != nil {
			return
		}
		channel, payload := message.Items[1].Text, message.Items[2].Text
		var round, writer, number int
		if _, err := fmt.Sscan(payload, &round, &writer, &number); err != nil {
			t.Errorf("%s: %v", message, err)
			return
		}
		heard[round][writer] = number
		switch {
		case channel == "first" && unfinished == "":
			unfinished = payload
		case channel == "last" && unfinished == payload:
			unfinished = ""
		default:
			t.Errorf("got %s while the transaction %q was open", message, unfinished)
			return
		}
	}
}

func subscribeToTransactions(s *server) *redistest.Conn {
	c := s.dial()
	c.Do("SUBSCRIBE", "first", "last")
	c.Next()
	return c.Conn
}

// rewriteUntilBroken keeps a rewrite running nearly all the time.
func rewriteUntilBroken(c *redistest.Conn) {
	for c.Write(inline("BGREWRITEAOF")) == nil {
		if _, err := c.Read(); err != nil {
			return
		}
		time.Sleep(time.Millisecond)
	}
}

func TestKillsLoseNoAcknowledgedTransactionAndTearNone(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	dir, peer, random := t.TempDir(), start(t, t.TempDir()), rand.New(rand.NewPCG(1, 1))
	var acknowledged, heardNear, heardFar, survived [crashRounds]counts
	var listening sync.WaitGroup
	far := subscribeToTransactions(peer)
	listening.Go(func() { receiveUntilBroken(t, far, &heardFar) })
	defer listening.Wait()
	defer far.Close()

	flags := slices.Concat(always, []string{"--name", "victim", "--join", peer.Mesh})
	victim, stored, midRewrite := start(t, dir, flags...), counts{}, 0
	for round := range crashRounds {
		var load sync.WaitGroup
		var acks atomic.Int64
		near, rewriter := subscribeToTransactions(victim), victim.dial()
		load.Go(func() { receiveUntilBroken(t, near, &heardNear) })
		load.Go(func() { rewriteUntilBroken(rewriter.Conn) })
		for writer, number := range stored {
			c := victim.dial()
			load.Go(func() { acknowledged[round][writer] = writeUntilBroken(t, c.Conn, round, writer, number, &acks) })
		}
		target := 1 + random.Int64N(80)
		redistest.Eventually(t, "some acknowledgements", func() bool { return acks.Load() >= target })
		victim.Crash()
		load.Wait()

		if files, _ := os.ReadDir(dir + "/appendonlydir"); len(files) > 3 {
			midRewrite++
		}
		victim = start(t, dir, flags...)
		stored = storedCounts(t, victim.dial())
		survived[round] = stored
	}
	far.Close()
	listening.Wait()

	roundsHeardFar := 0
	for round, stored := range survived {
		for writer, number := range stored {
			acked, near, far := acknowledged[round][writer], heardNear[round][writer], heardFar[round][writer]
			if number < max(acked, near, far) || number > acked+1 {
				t.Errorf("round %d, writer %d: %d on disk, %d acknowledged, %d heard on the node and %d on its peer", round, writer, number, acked, near, far)
			}
		}
		if heardFar[round] != (counts{}) {
			roundsHeardFar++
		}
	}
	t.Logf("transactions %v; %d kills hit a rewrite; the peer heard of %d rounds", stored, midRewrite, roundsHeardFar)
	if midRewrite < crashRounds/10 || roundsHeardFar < crashRounds/2 {
		t.Error("too few rounds tested rewrites or the peer")
	}
}

func TestLogCutAtEachByteKeepsTransactionsWholeAndLaterWritesSafe(t *testing.T) {
	redistest.Long(t)
	t.Parallel()
	original := t.TempDir()
	s := start(t, original, always...)
	c := s.dial()
	run(t, c, "SET before 1")
	_, before := onlyFile(t, original, incrementFile)
	run(t, c, "MULTI; SET a 1; INCR b; EXEC")
	s.Crash()
	_, whole := onlyFile(t, original, incrementFile)

	for size := len(before); size <= len(whole); size++ {
		dir := copyOf(t, original)
		path, _ := onlyFile(t, dir, incrementFile)
		must(t, os.Truncate(path, int64(size)))
		s := start(t, dir, always...)
		s.dial().Check("+OK", "SET", "z", "1")
		s.Crash()
		if torn := size > len(before) && size < len(whole); strings.Contains(s.Output(), "torn tail") != torn {
			t.Fatalf("cut at %d of %d: the warning of a torn tail should be there: %v", size, len(whole), torn)
		}

		want := `*["1" $-1 $-1 "1"]`
		if size == len(whole) {
			want = `*["1" "1" "1" "1"]`
		}
		s = start(t, dir, always...)
		s.dial().Check(want, "MGET", "before", "a", "b", "z")
		s.Crash()
	}
}

func TestEveryLogModeSurvivesAKill(t *testing.T) {
	for _, policy := range []string{"everysec", "no"} {
		dir, flags := t.TempDir(), []string{"--appendonly", "yes", "--appendfsync", policy}
		s := start(t, dir, flags...)
		run(t, s.dial(), "SET a 1; MULTI; INCR a; SET b 1; EXEC")
		s.Crash()
		start(t, dir, flags...).dial().Check(`*["2" "1"]`, "MGET", "a", "b")
	}
}
