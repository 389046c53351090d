package pattern

// referenceMatch applies Redis's rules in the plainest way, and shares no code
// with the package. It tracks every length of name that the pattern so far matches.
func referenceMatch(pattern, name string) bool {
	if name == "" {
		return pattern == ""
	}
	reached := make([]bool, len(name)+1)
	reached[0] = true
	for pattern != "" {
		if pattern[0] == '*' {
			for i := range len(name) {
				reached[i+1] = reached[i+1] || reached[i]
			}
			pattern = pattern[1:]
			continue
		}
		for i := len(name) - 1; i >= 0; i-- {
			accepted, _ := referenceStep(pattern, name[i])
			reached[i+1] = reached[i] && accepted
		}
		reached[0] = false
		_, size := referenceStep(pattern, 0)
		pattern = pattern[size:]
	}
	return reached[len(name)]
}

// referenceStep reports whether the pattern's first element accepts c, and its size.
func referenceStep(p string, c byte) (accepted bool, size int) {
	switch {
	case p[0] == '?':
		return true, 1
	case p[0] == '\\' && len(p) > 1:
		return p[1] == c, 2
	case p[0] != '[':
		return p[0] == c, 1
	}
	i, negated := 1, len(p) > 1 && p[1] == '^'
	if negated {
		i++
	}
	for ; i < len(p) && p[i] != ']'; i++ {
		from, to := int8(p[i]), int8(p[i])
		if p[i] == '\\' && i+1 < len(p) {
			i++
			from, to = int8(p[i]), int8(p[i])
		} else if i+2 < len(p) && p[i+1] == '-' {
			i += 2
			to = int8(p[i])
		}
		accepted = accepted || min(from, to) <= int8(c) && int8(c) <= max(from, to)
	}
	return accepted != negated, min(i+1, len(p))
}
