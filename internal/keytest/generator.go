// Package keytest makes random commands on keys, and compares replies to them,
// for differential tests against a real Redis.
package keytest

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Generator makes commands whose outcome depends on neither chance nor the
// clock, so two servers that run them stay in the same state. Some have bad
// arguments, a wrong arity or a key of the wrong type. They use databases 0 to 2.
type Generator struct {
	// Stale adds commands that store keys which have already expired. Both
	// servers must then run without background expiry.
	Stale bool

	random    *rand.Rand
	lifetimes int
	entries   int // of streams
	templates []string
	rare      []string
	queued    [][]string
}

// NewGenerator returns the generator for a seed and the named families. With no
// names it uses those of commands/keys.
func NewGenerator(seed uint64, names ...string) *Generator {
	if len(names) == 0 {
		names = slices.DeleteFunc(Families(), func(name string) bool { return families[name].outsideKeys })
	}
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0))}
	for _, name := range names {
		g.templates = append(g.templates, families[name].templates...)
		g.rare = append(g.rare, families[name].rare...)
	}
	return g
}

// Key returns one of the few keys that the commands use, as for WATCH.
func (g *Generator) Key() string { return g.pick(words["key"]) }

// Next returns a command.
func (g *Generator) Next() []string {
	for len(g.queued) == 0 {
		if args := g.candidate(); !departs(args) {
			g.queued = prepared(args)
		}
	}
	args := g.queued[0]
	g.queued = g.queued[1:]
	return args
}

func (g *Generator) candidate() []string {
	template := g.pick(g.templates)
	if g.random.IntN(100) == 0 && len(g.rare) > 0 {
		template = g.pick(g.rare)
	} else if g.Stale && g.random.IntN(20) == 0 {
		template = "SET key value PXAT 1"
	}
	template, fragile := strings.CutPrefix(template, "!")
	var args []string
	for token := range strings.FieldsSeq(template) {
		args = g.expand(args, token)
	}
	if g.random.IntN(4) == 0 {
		args[0] = strings.ToLower(args[0])
	}
	if fragile {
		return args
	}
	switch damage := g.random.IntN(30); {
	case damage == 0:
		args = append(args, g.pick(junk))
	case damage == 1 && len(args) > 1:
		args = args[:len(args)-1]
	case damage < 5 && len(args) > 2:
		args[2+g.random.IntN(len(args)-2)] = g.pick(junk)
	}
	return args
}

func (g *Generator) pick(choices []string) string { return choices[g.random.IntN(len(choices))] }

func (g *Generator) expand(args []string, token string) []string {
	times := 1
	if body, optional := strings.CutSuffix(token, "?"); optional {
		token, times = body, g.random.IntN(3)/2
	} else if body, repeated := strings.CutSuffix(token, "+"); repeated {
		token, times = body, 1+g.random.IntN(4)
	}
	for range times {
		for name := range strings.SplitSeq(g.pick(strings.Split(token, "|")), ",") {
			args = append(args, g.word(name))
		}
	}
	return args
}

func (g *Generator) word(name string) string {
	switch name {
	case "seconds":
		return g.lifetime()
	case "milliseconds":
		return g.lifetime() + "000"
	case "string", "hash", "list", "set", "zset":
		if g.random.IntN(12) == 0 {
			return g.Key()
		}
		return name + g.pick([]string{"1", "2"})
	}
	if choices, found := words[name]; found {
		return g.pick(choices)
	}
	if compute, found := computed[name]; found {
		return compute(g)
	}
	return name
}

// lifetime returns seconds that are hours away from any recent ones, so that GT
// and LT do not hinge on the clock, and far from any power of ten.
func (g *Generator) lifetime() string {
	g.lifetimes++
	return strconv.Itoa(110_000_000 + g.lifetimes*7919%80_000*10_000)
}
