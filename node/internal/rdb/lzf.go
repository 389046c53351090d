package rdb

import "errors"

var errLZF = errors.New("damaged LZF string")

// expandLZF decompresses data that must come to size bytes. Each step is a run
// of literals, or a copy of earlier output that may overlap what it produces.
func expandLZF(data []byte, size uint64) ([]byte, error) {
	out := make([]byte, 0, min(size, 4*uint64(len(data))))
	in := cursor{rest: data}
	for len(in.rest) > 0 && uint64(len(out)) <= size {
		control := in.byte()
		if control < 32 {
			out = append(out, in.take(control+1)...)
			continue
		}
		count := control >> 5
		if count == 7 {
			count += in.byte()
		}
		distance := int(control&31<<8|in.byte()) + 1
		if distance > len(out) {
			return nil, errLZF
		}
		for range count + 2 {
			out = append(out, out[len(out)-distance])
		}
	}
	if in.damaged || uint64(len(out)) != size {
		return nil, errLZF
	}
	return out, nil
}
