// Package setting reads a struct's tags as a table of settings, so that one
// declaration serves flags, the environment, CONFIG and the reference.
package setting

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Setting is one field of a struct. Each exported field is the tag of the same
// name in lower case, apart from Name, which is the tag "setting".
type Setting struct {
	Name, Default, Help, Group string
	// Alias is a second name, or "".
	Alias string
	// Placeholder stands for the value in help.
	Placeholder string
	// Live settings can change while the node runs.
	Live bool
	// Repeats means that a flag may be given several times, to make a list.
	Repeats bool
	// Secret settings are never shown.
	Secret bool
	// Min and Max bound a number, in its own syntax. Either may be empty.
	Min, Max string

	verbatim bool // spaces around the text belong to it
	value    reflect.Value
}

// Of lists the settings of a struct. They read and write its fields.
func Of[T any](target *T) []Setting {
	var settings []Setting
	for field, value := range reflect.ValueOf(target).Elem().Fields() {
		if tag := field.Tag.Get; tag("setting") != "" {
			settings = append(settings, Setting{
				Name: tag("setting"), Alias: tag("alias"), Default: tag("default"), Help: tag("help"), Group: tag("group"),
				Placeholder: tag("placeholder"), Live: tag("live") == "yes", Secret: tag("secret") == "yes",
				Repeats: tag("repeats") == "yes", Min: tag("min"), Max: tag("max"), verbatim: tag("verbatim") == "yes", value: value,
			})
		}
	}
	return settings
}

// Find looks up a name in any letter case.
func Find(settings []Setting, name string) (Setting, bool) {
	for _, s := range settings {
		if strings.EqualFold(s.Name, name) || s.Alias != "" && strings.EqualFold(s.Alias, name) {
			return s, true
		}
	}
	return Setting{}, false
}

// Set parses text into the field, or leaves the field as it was. Errors are
// worded as Redis words them, and never repeat the text, which may be a secret.
func (s Setting) Set(text string) error {
	if !s.verbatim {
		text = strings.TrimSpace(text)
	}
	// Some types change only the part that the text names, so it starts as a copy.
	parsed := reflect.New(s.value.Type()).Elem()
	parsed.Set(s.value)
	if err := parse(parsed, text); err != nil {
		return err
	}
	if err := s.checkBounds(parsed); err != nil {
		return err
	}
	s.value.Set(parsed)
	return nil
}

func (s Setting) checkBounds(value reflect.Value) error {
	if !value.CanInt() {
		return nil
	}
	low, high := s.bound(s.Min, 0), s.bound(s.Max, math.MaxInt64)
	if n := value.Int(); n < low.Int() || n > high.Int() {
		return fmt.Errorf("argument must be between %s and %s inclusive", format(low), format(high))
	}
	return nil
}

func (s Setting) bound(text string, otherwise int64) reflect.Value {
	v := reflect.New(s.value.Type()).Elem()
	if parse(v, text) != nil {
		v.SetInt(otherwise >> (64 - v.Type().Bits()))
	}
	return v
}

// String returns the field's value as CONFIG GET shows it.
func (s Setting) String() string { return format(s.value) }

func parse(value reflect.Value, text string) (err error) {
	switch field := value.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	case *string:
		*field = text
	case *[]string:
		*field = List(text)
	case *bool:
		switch strings.ToLower(text) {
		case "yes", "true":
			*field = true
		case "no", "false":
			*field = false
		default:
			return errors.New("argument must be 'yes' or 'no'")
		}
	case *int:
		if *field, err = strconv.Atoi(text); err != nil {
			return errors.New("argument couldn't be parsed into an integer")
		}
	case *time.Duration:
		if *field, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", ""))); err != nil {
			return errors.New("argument must be a duration with its unit, such as 500ms, 2s or 5m")
		}
	default:
		panic("setting: no syntax for " + value.Type().String())
	}
	return nil
}

func format(value reflect.Value) string {
	switch field := value.Interface().(type) {
	case []string:
		return strings.Join(field, ",")
	case bool:
		if field {
			return "yes"
		}
		return "no"
	default:
		return fmt.Sprint(field)
	}
}

// List splits text at commas and white space.
func List(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// OneOf sets *target to the choice that text names, in any letter case.
func OneOf[T ~string](target *T, text []byte, choices ...T) error {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = string(choice); strings.EqualFold(names[i], string(text)) {
			*target = choice
			return nil
		}
	}
	return fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(names, ", "))
}
