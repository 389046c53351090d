package top

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The lengths of a report's lists.
const (
	DefaultRows = 10
	MaxRows     = 100
)

// Rate is what is published in a second. Bytes are those of channels and payloads.
type Rate struct {
	Messages float64 `json:"messages_per_sec"`
	Bytes    float64 `json:"bytes_per_sec"`
}

func (r *Rate) add(other Rate) {
	r.Messages += other.Messages
	r.Bytes += other.Bytes
}

// Channel is a channel or a shard channel.
type Channel struct {
	Name  Name `json:"name"`
	Shard bool `json:"shard"`
	Rate
}

// Client names a connection. Without an Addr it is the node itself.
type Client struct {
	Node string `json:"node"`
	ID   int64  `json:"id"`
	Addr Name   `json:"addr"`
	Name Name   `json:"name"`
	User Name   `json:"user"`
}

// Publisher is an open connection, or the closed ones of one host, user and name.
type Publisher struct {
	Client
	// Closed counts those. For more than one, ID is 0 and Addr has no port.
	Closed int `json:"closed"`
	Rate
	// Channel is the one that gets most of its messages, and ChannelPercent at least how many.
	Channel        Name `json:"channel"`
	ChannelPercent int  `json:"channel_percent"`
}

// Subscriber is a subscriber that has output waiting.
type Subscriber struct {
	Client
	PendingBytes int64 `json:"pending_bytes"`
}

// Figures are those of one node or of several.
type Figures struct {
	Rate
	// Estimated means that not every message was counted.
	Estimated   bool         `json:"estimated"`
	Channels    []Channel    `json:"channels"`
	Publishers  []Publisher  `json:"publishers"`
	Subscribers []Subscriber `json:"subscribers"`
}

// Order is the rate by which channels and publishers are ranked.
type Order uint8

// The orders.
const (
	ByMessages Order = iota
	ByBytes
	orders // their number
)

// Query selects a part of the figures.
type Query struct {
	By   Order
	Rows int
}

// DefaultQuery is a query before any Set.
var DefaultQuery = Query{ByMessages, DefaultRows}

// Set applies the option "by" or "count", in any letter case.
func (q *Query) Set(option, value string) error {
	switch {
	case strings.EqualFold(option, "count"):
		rows, err := strconv.Atoi(value)
		if err != nil || rows < 1 || rows > MaxRows {
			return fmt.Errorf("count must be between 1 and %d", MaxRows)
		}
		q.Rows = rows
	case !strings.EqualFold(option, "by"):
		return fmt.Errorf("unknown option %.60q: the options are by and count", option)
	case strings.EqualFold(value, "messages"):
		q.By = ByMessages
	case strings.EqualFold(value, "bytes"):
		q.By = ByBytes
	default:
		return fmt.Errorf("cannot rank by %.60q: say messages or bytes", value)
	}
	return nil
}

func (o Order) compare(a, b Rate) int {
	messages, bytes := cmp.Compare(b.Messages, a.Messages), cmp.Compare(b.Bytes, a.Bytes)
	if o == ByBytes {
		return cmp.Or(bytes, messages)
	}
	return cmp.Or(messages, bytes)
}

// The comparisons break ties, so that rows keep their places from one report to the next.

func (o Order) compareChannels(a, b Channel) int {
	return cmp.Or(o.compare(a.Rate, b.Rate), cmp.Compare(a.Name, b.Name))
}

func (o Order) comparePublishers(a, b Publisher) int {
	return cmp.Or(o.compare(a.Rate, b.Rate), compareClients(a.Client, b.Client))
}

func compareSubscribers(a, b Subscriber) int {
	return cmp.Or(cmp.Compare(b.PendingBytes, a.PendingBytes), compareClients(a.Client, b.Client))
}

func compareClients(a, b Client) int {
	return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Addr, b.Addr))
}

// ranked returns a sorted copy of the first MaxRows, which is never nil.
func ranked[Row any](rows []Row, compare func(a, b Row) int) []Row {
	sorted := slices.SortedFunc(slices.Values(rows), compare)
	return append([]Row{}, first(sorted, MaxRows)...)
}

func first[Row any](rows []Row, n int) []Row { return rows[:min(len(rows), n)] }

// leaders returns the rows that are among the first MaxRows in some order.
func leaders[Row comparable](rows []Row, compare func(o Order, a, b Row) int) (kept []Row) {
	for o := range orders {
		for _, row := range ranked(rows, func(a, b Row) int { return compare(o, a, b) }) {
			if !slices.Contains(kept, row) {
				kept = append(kept, row)
			}
		}
	}
	return kept
}
