package top

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// A node answers a stream to its service without being asked anything. The answer is a series of
// JSON values: a header, and then as many channels, publishers and subscribers as that says.
type header struct {
	Rate
	Estimated   bool `json:"estimated"`
	Channels    int  `json:"channels"`
	Publishers  int  `json:"publishers"`
	Subscribers int  `json:"subscribers"`
}

const (
	maxAnswerRows = int(orders) * MaxRows
	// maxAnswerBytes has room for every byte of every name to be escaped.
	maxAnswerBytes = 2 << 20
	// maxRate is far above any real rate, and lets those of any cluster be added up as integers.
	maxRate = 1e14
)

func encodeAnswer(f Figures) []byte {
	var answer bytes.Buffer
	e := json.NewEncoder(&answer)
	encodeRows(e, []header{{f.Rate, f.Estimated, len(f.Channels), len(f.Publishers), len(f.Subscribers)}})
	encodeRows(e, f.Channels)
	encodeRows(e, f.Publishers)
	encodeRows(e, f.Subscribers)
	return answer.Bytes()
}

func encodeRows[Row any](e *json.Encoder, rows []Row) {
	for _, row := range rows {
		_ = e.Encode(row) // it writes to memory, and every rate is finite
	}
}

func decodeAnswer(stream io.Reader) (f Figures, err error) {
	d := json.NewDecoder(io.LimitReader(stream, maxAnswerBytes))
	headers, err := decodeRows[header](d, 1)
	if err != nil {
		return f, err
	}
	h := headers[0]
	f.Rate, f.Estimated = h.Rate, h.Estimated
	if f.Channels, err = decodeRows[Channel](d, h.Channels); err != nil {
		return f, err
	}
	if f.Publishers, err = decodeRows[Publisher](d, h.Publishers); err != nil {
		return f, err
	}
	f.Subscribers, err = decodeRows[Subscriber](d, h.Subscribers)
	return f, err
}

func decodeRows[Row interface{ possible() bool }](d *json.Decoder, count int) ([]Row, error) {
	if count < 0 || count > maxAnswerRows {
		return nil, fmt.Errorf("a list of %d rows, where %d is the most", count, maxAnswerRows)
	}
	rows := make([]Row, count)
	for i := range rows {
		if err := d.Decode(&rows[i]); err != nil {
			return nil, err
		}
		if !rows[i].possible() {
			return nil, errors.New("a figure is out of range")
		}
	}
	return rows, nil
}

func (r Rate) possible() bool {
	return min(r.Messages, r.Bytes) >= 0 && max(r.Messages, r.Bytes) <= maxRate
}

func (p Publisher) possible() bool {
	return p.Rate.possible() && p.Closed >= 0 && p.ChannelPercent >= 0 && p.ChannelPercent <= 100
}

func (s Subscriber) possible() bool { return s.PendingBytes >= 0 }
