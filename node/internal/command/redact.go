package command

import (
	"slices"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
)

var redacted = []byte("(redacted)")

// withoutSecrets returns a call as MONITOR and SLOWLOG may show it. A malformed call hides as much, since
// its password is as real.
func (c *Context) withoutSecrets(spec *Spec, args [][]byte) [][]byte {
	switch spec.Name {
	case "auth":
		return redact(args, func(i int) bool { return i >= 1 })
	case "acl|setuser":
		return redact(args, func(i int) bool { return i >= 2 })
	case "acl|dryrun": // whose command may be any of these
		return redact(args, func(i int) bool { return i >= 4 })
	case "hello":
		return redact(args, func(i int) bool { return i >= 2 && (Is(args[i-1], "auth") || Is(args[i-2], "auth")) })
	case "config|set":
		settings, _ := c.Config.Draft()
		return redact(args, func(i int) bool {
			if i < 3 || i%2 == 0 {
				return i == len(args)-1 // a name without a value may be a value
			}
			s, known := setting.Find(settings, string(Excerpt(args[i-1])))
			return !known || s.Sensitive // an unknown one may be masterauth
		})
	}
	return args
}

// maxExamined bounds the work on a long call, whose later arguments are all hidden.
const maxExamined = 64

func redact(args [][]byte, isSecret func(index int) bool) [][]byte {
	shown := slices.Clone(args)
	for i := range shown {
		if i >= maxExamined || isSecret(i) {
			shown[i] = redacted
		}
	}
	return shown
}
