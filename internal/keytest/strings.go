package keytest

import (
	"strconv"
	"strings"
)

var _ = register("substrings", family{
	templates: []string{
		"GETRANGE|SUBSTR string index index",
		"SETRANGE string byteoffset value",
		"SET prose phrase",
		"LCS prose|string prose|prose|string LEN|IDX|idx? WITHMATCHLEN|IDX? MINMATCHLEN,index?",
	},
	words: map[string][]string{
		"byteoffset": {"0", "0", "1", "3", "8", "40", "300", "-1", "536870912"},
		"prose":      {"prose1", "prose2"},
	},
	computed: map[string]func(*Generator) string{
		"phrase": func(g *Generator) string {
			letters := make([]byte, g.random.IntN(150))
			for i := range letters {
				letters[i] = "abcd"[g.random.IntN(4)]
			}
			return string(letters)
		},
	},
})

var _ = register("bits", family{
	templates: []string{
		"SET bitmap bitpattern",
		"SETBIT bitmap|string bitoffset 0|1|1|2",
		"GETBIT bitmap|string bitoffset",
		"BITCOUNT bitmap|string",
		"BITCOUNT bitmap|string bitindex bitindex BIT|bit|BYTE?",
		"BITPOS bitmap|string 0|1 bitindex?",
		"BITPOS bitmap|string 0|1 bitindex bitindex BIT|bit|BYTE?",
		"BITOP AND|or|XOR bitmap|key bitmap|string+",
		"BITOP NOT bitmap bitmap|string",
		"BITFIELD|BITFIELD_RO bitmap|string GET,fieldtype,fieldoffset? get,fieldtype,fieldoffset? OVERFLOW,SAT|SET,u8,0,1?",
		"BITFIELD bitmap|string " + fieldWrite + "|GET,fieldtype,fieldoffset+",
		// The first write never fails. If all do and the string grows, Redis forgets to announce that.
		"!BITFIELD bitmap INCRBY,u3,fieldoffset,1 OVERFLOW SAT|fail|WRAP " + fieldWrite + "+",
	},
	words: map[string][]string{
		"bitmap": {"bitmap1", "bitmap2"},
		"bitpattern": {
			"", "\xff", "\x00", "\xff\xf0\x00", "\x00\x0f\xff", strings.Repeat("\xff", 16), strings.Repeat("\xff", 19) + "\xfe",
			strings.Repeat("\x00", 17) + "\x10", strings.Repeat("\x5a\xc3\x81", 100),
		},
		"bitoffset":   {"0", "1", "7", "8", "13", "63", "64", "100", "2500", "-1", "4294967296"},
		"bitindex":    {"0", "0", "1", "2", "5", "8", "13", "63", "64", "70", "159", "10000", "-1", "-1", "-2", "-9", "-65", "-10000"},
		"fieldtype":   {"u1", "i1", "u4", "i5", "u8", "i8", "i16", "u31", "u32", "i33", "u63", "i63", "i64", "i64", "u8", "i8", "u64", "I8"},
		"fieldoffset": {"0", "0", "1", "7", "8", "61", "100", "#0", "#1", "#3", "#40", "#-1"},
		"fieldvalue": {
			"0", "1", "-1", "7", "100", "127", "128", "-128", "-129", "255", "256", "4294967296",
			"4611686018427387904", "-4611686018427387904", "9223372036854775807",
		},
	},
})

const fieldWrite = "SET,fieldtype,fieldoffset,fieldvalue|incrby,fieldtype,fieldoffset,fieldvalue"

var _ = register("hyperloglog", family{
	templates: []string{
		"PFADD sketch visitor+",
		"PFADD sketch|sketch|string visitor?",
		"PFCOUNT sketch|sketch|sketch|string sketch?",
		"PFMERGE sketch sketch|sketch|string? sketch?",
		"GET|GET|GET|DEL sketch",
	},
	words:    map[string][]string{"sketch": {"sketch1", "sketch2", "sketch3"}},
	computed: map[string]func(*Generator) string{"visitor": func(g *Generator) string { return strings.Repeat(strconv.Itoa(g.random.IntN(100)), g.random.IntN(12)) }},
})
