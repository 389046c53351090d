package resp

import (
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

const echo = "*2\r\n$4\r\nECHO\r\n"

var oddFrames = []string{
	"*0\r\n", "*-1\r\n", "*-9223372036854775808\r\n", "*-0\r\n", "*+1\r\n", "*01\r\n", "*\r\n", "* 1\r\n",
	"*1\n", "*0\rx", "*2147483648\r\n", "*99999999999999999999\r\n", "*1\rx$4\ryPINGzz", "*10\r\n", "*11\r\n",
	"*1\r\n+PING\r\n", "*1\r\n\r\n", "*1\r\n\xff\r\n", "*1\r\n*1\r\n", "*1\r\nx", "$4\r\nPING\r\n",
	echo + "$-1\r\n", echo + "$-2\r\n", echo + "$+1\r\n", echo + "$01\r\n", echo + "$\r\n", echo + "$1x\r\n",
	echo + "$0\r\n\r\n", echo + "$1\na\n", echo + "$1\r\nabc", echo + "$1\r\nabcd\r\n", echo + "$4\r\n\r\n\xff*\r\n",
	echo + "$16384\r\n", echo + "$16385\r\n", echo + "$33554432\r\n", echo + "$33554433\r\n",
	echo + "$9223372036854775807\r\n", echo + "$18446744073709551617\r\n",
}

var oddLines = []string{
	"", " \t ", "a  b\tc\rd", "\va\vb\f c", `"" ''`, `a"b c"`, `a'b c'`, `"a"b`, `'a'b`, `"a""b"`, "'a'\vb", `"a`, `'a`,
	`"a\"`, `"a\`, `a\ b`, `"\n\r\t\b\a\q\\\""`, `"\x41\xfF\x00\x4\xzz\X41"`, `"\x4"`, `'\n\'\\ '`, `'\\'`, `"'" '"'`,
	"\xff\xa0\x85 \xc3\"\xa9\"",
}

// exchange sends input on a new connection and returns all that comes back.
func exchange(t *testing.T, addr, input string) string {
	t.Helper()
	conn, err := redistest.Connect(addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Write([]byte(input)); err != nil {
		t.Fatal(err)
	}
	// This fails if Redis has already hung up, which ends the read just as well.
	_ = conn.Socket.(*net.TCPConn).CloseWrite()
	_ = conn.Socket.SetReadDeadline(time.Now().Add(redistest.Patience))
	output, err := io.ReadAll(conn.Socket)
	if err != nil && !errors.Is(err, syscall.ECONNRESET) {
		t.Fatal(err)
	}
	return string(output)
}

// checkAgainstRedis checks that Redis answers the input as it answers the
// commands that the parser found in it, and then with the parser's error.
func checkAgainstRedis(t *testing.T, addr string, limits Limits, input string) {
	t.Helper()
	parsed := parseReads(limits, input)
	var canonical []byte
	for _, command := range parsed.commands {
		canonical = append(canonical, redistest.Encode(command...)...)
	}
	got := exchange(t, addr, string(canonical))
	if parsed.fault != "" {
		got += string(AppendError(nil, "ERR "+parsed.fault))
	}
	if want := exchange(t, addr, input); got != want {
		t.Errorf("%.200q\ngot  %.300q\nwant %.300q", input, got, want)
	}
}

func TestFramesParseAsInRedis(t *testing.T) {
	for name, password := range map[string]string{"open": "", "before AUTH": "secret"} {
		t.Run(name, func(t *testing.T) {
			addr := redistest.StartRedis(t, "--proto-max-bulk-len", "32mb", "--requirepass", password)
			limits := defaultLimits
			limits.Unauthenticated = password != ""
			for _, input := range oddFrames {
				checkAgainstRedis(t, addr, limits, input)
				checkAgainstRedis(t, addr, limits, "PING\r\n"+input+"ECHO after\r\n")
			}
			for _, size := range []int{64<<10 - 1, 64 << 10} {
				digits := strings.Repeat("1", size)
				for _, start := range []string{"*", "*1\r\n$", "*1\r\nx", "x"} {
					checkAgainstRedis(t, addr, limits, start+digits)
				}
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 300 {
				input := []byte(echo + "$2\r\nhi\r\n*1\r\n$4\r\nPING\r\n")
				for range 1 + random.IntN(2) {
					const noise = "*$-+012\r\n x"
					input[random.IntN(len(input))] = noise[random.IntN(len(noise))]
				}
				checkAgainstRedis(t, addr, limits, string(input))
			}
		})
	}
}

func TestInlineWordsSplitAsInRedis(t *testing.T) {
	addr := redistest.StartRedis(t)
	lines := slices.Clone(oddLines)
	tokens := []string{`"`, `"`, `" `, `'`, `' `, `\`, `\`, `\x`, "4", "f", "n", "a", " ", "\t", "\r", "\v", "\f", "\xe9"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 1000 {
		var line strings.Builder
		for range random.IntN(10) {
			line.WriteString(tokens[random.IntN(len(tokens))])
		}
		lines = append(lines, line.String())
	}
	for _, line := range lines {
		checkAgainstRedis(t, addr, defaultLimits, "LTRIM k 1 0\n\r\nRPUSH k "+line+"\r\nLRANGE k 0 -1\n")
	}
}

// The installed Redis may be 7.0, which prints 17 digits, so it only has to read the same number.
func TestRedisReadsDoublesBack(t *testing.T) {
	addr := redistest.StartRedis(t)
	values := []float64{0, 1, -1.5, 0.1, 100, 1e-4, 1e-5, 1e15, 1e16, 1e17, 1e21, 1e100, math.MaxFloat64, math.Inf(1), math.Inf(-1)}
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		values = append(values, random.NormFloat64()*math.Pow10(random.IntN(50)-25))
	}
	for _, f := range values {
		printed := strings.Trim(string(AppendDouble(nil, RESP3, f)), ",\r\n")
		stored := strings.Fields(exchange(t, addr, "ZADD z "+printed+" m\nZSCORE z m\n"))
		if got, err := strconv.ParseFloat(stored[len(stored)-1], 64); err != nil || got != f {
			t.Errorf("%v is printed as %s, which Redis reads as %q", f, printed, stored)
		}
	}
}
