package stats

import "strings"

// A script can invent codes, so those past either bound count as otherCode.
const (
	maxCodes      = 128
	maxCodeLength = 32
	otherCode     = "OTHER"
)

// Errors counts error replies by their code, which is their first word.
type Errors struct {
	total  uint64
	byCode map[string]*uint64
}

// Add counts an error by its text.
func (e *Errors) Add(text string) {
	e.total++
	code, _, found := strings.Cut(text[:min(len(text), maxCodeLength+1)], " ")
	if !found || code == "" {
		code = "ERR" // as in Redis
	}
	count := e.byCode[code]
	if count == nil && (len(e.byCode) >= maxCodes && code != "ERR" || strings.ContainsFunc(code, breaksInfo)) {
		code, count = otherCode, e.byCode[otherCode]
	}
	if count == nil {
		if count = new(uint64); e.byCode == nil {
			e.byCode = map[string]*uint64{}
		}
		e.byCode[strings.Clone(code)] = count
	}
	*count++
}

// breaksInfo reports whether a character could be taken for the syntax of INFO, or is not fit for a terminal.
func breaksInfo(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(":,=#", r) }

// Total counts all errors.
func (e *Errors) Total() uint64 { return e.total }

// ByCode returns a copy of the counts.
func (e *Errors) ByCode() map[string]uint64 {
	counts := make(map[string]uint64, len(e.byCode))
	for code, count := range e.byCode {
		counts[code] = *count
	}
	return counts
}
