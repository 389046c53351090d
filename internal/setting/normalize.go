package setting

import "reflect"

// Normalize checks a value that a Go program may have assigned, and spells it as
// Set would. Only strings can be misspelled; other types need just their bounds.
func (s Setting) Normalize() error {
	if s.value.Kind() == reflect.String {
		return s.Set(s.String())
	}
	return s.checkBounds(s.value)
}
