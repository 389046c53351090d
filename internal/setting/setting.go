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
	// Lines marks a []string whose entries have spaces of their own. Each flag,
	// and each line of a text, is one entry.
	Lines bool
	// Secret settings are never shown. Those with Lines are all secret.
	Secret bool
	// Sensitive settings are kept out of logs. Those that are not Secret can still be asked for.
	Sensitive bool
	// Min and Max bound a number, or each of a list, in its own syntax. Either
	// may be empty, and Min is then 0.
	Min, Max string

	verbatim bool // spaces around the text belong to it
	value    reflect.Value
}

// Of lists the settings of a struct. They read and write its fields.
func Of[T any](target *T) []Setting {
	var settings []Setting
	for field, value := range reflect.ValueOf(target).Elem().Fields() {
		if tag := field.Tag.Get; tag("setting") != "" {
			secret := tag("secret") == "yes" || tag("lines") == "yes"
			settings = append(settings, Setting{
				Name: tag("setting"), Alias: tag("alias"), Default: tag("default"), Help: tag("help"), Group: tag("group"),
				Placeholder: tag("placeholder"), Live: tag("live") == "yes", Secret: secret, Sensitive: secret || tag("sensitive") == "yes",
				Repeats: tag("repeats") == "yes", Lines: tag("lines") == "yes", Min: tag("min"), Max: tag("max"), verbatim: tag("verbatim") == "yes", value: value,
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
	if s.Lines {
		s.value.Set(reflect.ValueOf(lines(text)))
		return nil
	}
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

// SetAll takes the values of a flag that was given several times. Those of a list
// add up. Otherwise each is set in turn, and an error comes with the text at fault.
func (s Setting) SetAll(texts []string) (faulty string, err error) {
	switch {
	case len(texts) > 1 && s.Lines:
		texts = []string{strings.Join(texts, "\n")}
	case len(texts) > 1 && s.Repeats:
		texts = []string{strings.Join(texts, " ")}
	}
	for _, text := range texts {
		if err := s.Set(text); err != nil {
			return text, err
		}
	}
	return "", nil
}

func (s Setting) checkBounds(value reflect.Value) error {
	if numbers, ok := value.Interface().([]float64); ok {
		return s.checkDecimals(numbers)
	}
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

// IsText reports whether the setting takes any text, so that spaces in it separate nothing.
func (s Setting) IsText() bool { return s.value.Type() == reflect.TypeFor[string]() }

// String returns the field's value as CONFIG GET shows it.
func (s Setting) String() string {
	if s.Lines {
		return strings.Join(s.value.Interface().([]string), "\n")
	}
	return format(s.value)
}

func parse(value reflect.Value, text string) (err error) {
	switch field := value.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return field.UnmarshalText([]byte(text))
	case *string:
		*field = text
	case *[]string:
		*field = List(text)
	case *[]float64:
		*field, err = parseDecimals(text)
		return err
	case *bool:
		switch strings.ToLower(text) {
		case "yes", "true":
			*field = true
		case "no", "false":
			*field = false
		default:
			return errors.New("argument must be 'yes' or 'no'")
		}
	case *int, *int64:
		n, err := strconv.ParseInt(text, 10, value.Type().Bits())
		if err != nil {
			return errors.New("argument couldn't be parsed into an integer")
		}
		value.SetInt(n)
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
	case []float64:
		return formatDecimals(field)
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

// lines returns the lines of text that are not blank, without the spaces around them.
func lines(text string) (all []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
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
