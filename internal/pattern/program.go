package pattern

import "math"

// program is a compiled pattern or a part of one, in a string so that it takes
// about as much memory as its source. Each instruction is an opcode, a count in
// one byte, and an operand.
type program string

type opcode byte

const (
	opLiteral opcode = iota // matches its operand, which has count bytes
	opAny                   // matches any count bytes
	opClass                 // matches one byte in the count ranges of its operand
	opStar                  // matches any number of bytes
)

// starSize is the length of an opStar instruction.
const starSize = 2

// next decodes the first instruction. Its width is the number of bytes that it
// matches, which for a star is taken to be 0.
func (p program) next() (op opcode, width int, operand string, rest program) {
	op, width = opcode(p[0]), int(p[1])
	end := 2
	switch op {
	case opLiteral:
		end += width
	case opClass:
		end, width = end+2*width, 1
	}
	return op, width, string(p[2:end]), p[end:]
}

// prefix returns the literal text that the program starts with.
func (p program) prefix() (text string) {
	for p != "" && opcode(p[0]) == opLiteral {
		_, _, operand, rest := p.next()
		text, p = text+operand, rest
	}
	return text
}

// suffix returns the literal text that the program ends with.
func (p program) suffix() string {
	literals := p
	for p != "" {
		op, _, _, rest := p.next()
		if p = rest; op != opLiteral {
			literals = rest
		}
	}
	return literals.prefix()
}

// translate compiles a pattern. Adjacent stars become one.
func translate(pattern string) program {
	code := make([]byte, 0, 128)
	last := -1 // where the last instruction starts
	for pattern != "" {
		op, c := opLiteral, pattern[0]
		pattern = pattern[1:]
		switch {
		case c == '*':
			op = opStar
		case c == '?':
			op = opAny
		case c == '\\' && pattern != "":
			c, pattern = pattern[0], pattern[1:]
		case c == '[':
			var set byteSet
			set, pattern = parseClass(pattern)
			ranges := set.appendRanges(make([]byte, 0, 256))
			if len(ranges) != 2 || ranges[0] != ranges[1] {
				last, code = len(code), append(append(code, byte(opClass), byte(len(ranges)/2)), ranges...)
				continue
			}
			c = ranges[0]
		}
		if last < 0 || opcode(code[last]) != op || code[last+1] == math.MaxUint8 {
			last, code = len(code), append(code, byte(op), 0)
		}
		if op != opStar {
			code[last+1]++
		}
		if op == opLiteral {
			code = append(code, c)
		}
	}
	return program(code)
}
