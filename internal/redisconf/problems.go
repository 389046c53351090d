package redisconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxProblems is how many are reported together, so that a file can be mended in one go.
const maxProblems = 20

type problem struct {
	order int
	text  string
}

// problems is what is wrong with a file.
type problems []problem

func (p *problems) add(d directive, text string) {
	if !p.full() {
		*p = append(*p, problem{d.order, fmt.Sprintf("%s: %s", d.Place, text)})
	}
}

func (p problems) full() bool { return len(p) > maxProblems }

// err has a line for each, in the order of the file.
func (p problems) err() error {
	if len(p) == 0 {
		return nil
	}
	slices.SortStableFunc(p, func(a, b problem) int { return a.order - b.order })
	lines := make([]string, len(p))
	for i, one := range p {
		lines[i] = one.text
	}
	if p.full() {
		lines[maxProblems] = "and more"
	}
	return errors.New(strings.Join(lines, "\n"))
}
