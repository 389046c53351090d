package keytest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/redistest"
)

// Normalize prints the reply to a Generator's command without what may differ
// between two correct servers: the order of unordered names, random picks and
// the exact time left. For EXEC, call it on each element with its own command.
func Normalize(args []string, reply redistest.Frame) string {
	if normalize, found := normalizers[strings.ToUpper(args[0])]; found {
		return normalize(args, reply)
	}
	if reply.Type == '-' || reply.Type == '+' || reply.Null {
		return reply.String()
	}
	if strings.HasPrefix(strings.TrimPrefix(strings.ToUpper(args[0]), "B"), "Z") {
		reply = WithShortScores(reply)
	}
	switch strings.ToUpper(args[0]) {
	case "KEYS", "SMEMBERS", "SPOP":
		reply = sorted(reply)
	case "SCAN", "SSCAN":
		if len(reply.Items) == 2 {
			reply.Items = []redistest.Frame{reply.Items[0], sorted(reply.Items[1])}
		}
	case "SRANDMEMBER":
		return fmt.Sprintf("%c of %d", reply.Type, len(reply.Items))
	case "TTL", "PTTL":
		if !strings.HasPrefix(reply.Text, "-") {
			return fmt.Sprintf("%c of %d digits", reply.Type, len(reply.Text))
		}
	}
	return reply.String()
}

func sorted(list redistest.Frame) redistest.Frame {
	list.Items = slices.SortedFunc(slices.Values(list.Items), func(a, b redistest.Frame) int {
		return strings.Compare(a.Text, b.Text)
	})
	return list
}
