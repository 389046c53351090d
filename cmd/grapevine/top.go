package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"
)

const topInterval = time.Second

// The terminal's controls.
const (
	// Without line wrapping, the terminal itself cuts a line that is too wide.
	enterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l" // second screen, no cursor, no wrapping
	leaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	cursorHome  = "\x1b[H"
	eraseRight  = "\x1b[K"
	eraseBelow  = "\x1b[J"
)

type topCommand struct {
	Login login  `embed:""`
	Once  bool   `help:"Print once and exit, as it does when the output is not a terminal."`
	By    string `default:"messages" help:"Rank by messages or bytes."`
	Count int    `default:"10" help:"The most rows of each table, up to 100."`
}

func (c topCommand) Run(ctx context.Context, s setup) error {
	report, err := c.fetch(ctx, s)
	if err != nil {
		return err
	}
	terminal := int(os.Stdout.Fd())
	if c.Once || !term.IsTerminal(terminal) {
		_, err := fmt.Print(report.text(topLayout{rows: c.Count, nameWidth: math.MaxInt}))
		return err
	}
	fmt.Print(enterScreen)
	defer fmt.Print(leaveScreen)
	for {
		width, height, _ := term.GetSize(terminal) // 0 if it is unknown
		fmt.Print(c.screen(report, err, cmp.Or(width, 80), cmp.Or(height, 24)))
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(topInterval):
		}
		var next topReport
		if next, err = c.fetch(ctx, s); err == nil {
			report = next
		}
	}
}

// screen draws a report over the last one. Trouble is why it could not be renewed, if so.
func (c topCommand) screen(report topReport, trouble error, width, height int) string {
	heading := time.Now().Format(time.TimeOnly) + "  Ctrl-C quits."
	if trouble != nil {
		heading = "THESE FIGURES ARE OLD: " + printable(trouble.Error())
	}
	var lines []string
	for rows := c.Count; rows > 0 && (lines == nil || len(lines) > height); rows-- {
		text := report.text(topLayout{rows: rows, nameWidth: max(width/5, 20)})
		lines = strings.Split(heading+"\n"+strings.TrimSuffix(text, "\n"), "\n")
	}
	return cursorHome + strings.Join(lines[:min(len(lines), height)], eraseRight+"\n") + eraseBelow
}

func (c topCommand) fetch(ctx context.Context, s setup) (report topReport, err error) {
	query := url.Values{"by": {c.By}, "count": {strconv.Itoa(c.Count)}}
	err = c.Login.askJSON(ctx, s, "/top.json?"+query.Encode(), &report)
	return report, err
}
