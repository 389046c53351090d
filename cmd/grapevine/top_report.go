package main

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// topReport is /top.json.
type topReport struct {
	Nodes     []string
	Missing   []struct{ Node, Reason string }
	Estimated bool
	topRate
	Channels []struct {
		Name  string
		Shard bool
		topRate
	}
	Publishers []struct {
		topClient
		topRate
		Channel        string
		ChannelPercent int `json:"channel_percent"`
	}
	Subscribers []struct {
		topClient
		PendingBytes float64 `json:"pending_bytes"`
	}
}

type topRate struct {
	Messages float64 `json:"messages_per_sec"`
	Bytes    float64 `json:"bytes_per_sec"`
}

type topClient struct {
	Node, Addr, Name, User string
	ID, Closed             int64
}

// topLayout is the room that a report has.
type topLayout struct{ rows, nameWidth int }

// text puts the columns that matter most first, since a narrow terminal cuts off the last.
func (r topReport) text(l topLayout) string {
	var out strings.Builder
	about := ""
	if r.Estimated {
		about = " Rates are estimates."
	}
	fmt.Fprintf(&out, "%s messages/s and %s/s on %d of %d nodes.%s\n", formatCount(r.Messages), formatBytes(r.Bytes), len(r.Nodes), len(r.Nodes)+len(r.Missing), about)
	for _, m := range r.Missing {
		fmt.Fprintf(&out, "MISSING: %s (%s)\n", printable(m.Node), printable(m.Reason))
	}

	var channels, publishers, subscribers [][]string
	for _, c := range r.Channels {
		name := cmp.Or(l.fit(c.Name), `""`)
		if c.Shard {
			name += " (shard)"
		}
		channels = append(channels, []string{formatCount(c.Messages), formatBytes(c.Bytes), name})
	}
	for _, p := range r.Publishers {
		channel := l.fit(p.Channel)
		if channel != "" && p.ChannelPercent < 100 {
			channel += fmt.Sprintf(" (%d%%)", p.ChannelPercent)
		}
		publishers = append(publishers, append([]string{formatCount(p.Messages), formatBytes(p.Bytes), l.name(p.topClient), channel}, l.place(p.topClient)...))
	}
	for _, s := range r.Subscribers {
		subscribers = append(subscribers, append([]string{formatBytes(s.PendingBytes), l.name(s.topClient)}, l.place(s.topClient)...))
	}
	l.table(&out, "MSG/S\tBYTES/S\tCHANNEL", channels, "Nothing is being published.")
	l.table(&out, "MSG/S\tBYTES/S\tPUBLISHER\tMAIN CHANNEL\tNODE\tID\tADDRESS\tUSER", publishers, "Nobody is publishing.")
	l.table(&out, "PENDING\tSUBSCRIBER\tNODE\tID\tADDRESS\tUSER", subscribers, "Every subscriber is keeping up.")
	return out.String()
}

func (l topLayout) table(out *strings.Builder, heading string, rows [][]string, whenEmpty string) {
	if len(rows) == 0 {
		fmt.Fprintf(out, "\n%s\n", whenEmpty)
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", heading)
	for _, row := range rows[:min(len(rows), l.rows)] {
		for i, cell := range row {
			row[i] = cmp.Or(cell, "-")
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	_ = table.Flush() // it writes to memory
}

func (l topLayout) name(c topClient) string {
	if c.Addr == "" {
		return "(the node)"
	}
	return l.fit(c.Name)
}

// place gives the columns from NODE to USER.
func (l topLayout) place(c topClient) []string {
	var id string
	switch {
	case c.Closed > 1:
		id = fmt.Sprintf("(%d closed)", c.Closed)
	case c.Closed == 1:
		id = fmt.Sprintf("%d (closed)", c.ID)
	case c.ID != 0:
		id = strconv.FormatInt(c.ID, 10)
	}
	return []string{l.fit(c.Node), id, printable(c.Addr), l.fit(c.User)}
}

// fit shortens a name in the middle, since many differ only at their ends.
func (l topLayout) fit(name string) string {
	letters := []rune(printable(name))
	if len(letters) <= l.nameWidth {
		return string(letters)
	}
	tail := (l.nameWidth - 1) / 2
	return string(letters[:l.nameWidth-1-tail]) + "…" + string(letters[len(letters)-tail:])
}

// printable keeps text from controlling the terminal. A node has escaped clients' names already.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func formatCount(n float64) string {
	if n < 10 {
		return strconv.FormatFloat(math.Round(n*10)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(n, 'f', 0, 64)
}

func formatBytes(n float64) string {
	if n < 1024 {
		return fmt.Sprintf("%.0f B", math.Ceil(n))
	}
	units := []string{"KiB", "MiB", "GiB"}
	for n /= 1024; n >= 1024 && len(units) > 1; units = units[1:] {
		n /= 1024
	}
	return fmt.Sprintf("%.1f %s", n, units[0])
}
