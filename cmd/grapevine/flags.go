package main

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

// settingFlags offers each of the node's settings to kong as a flag that takes
// text, so that flags, the environment and CONFIG SET share one parser.
type settingFlags struct {
	fields reflect.Value  // a struct with a []string for each setting
	index  map[string]int // of each setting's field
}

func newSettingFlags() settingFlags {
	settings := setting.Of(new(node.Config))
	fields := make([]reflect.StructField, len(settings))
	index := map[string]int{}
	for i, s := range settings {
		index[s.Name] = i
		help := s.Help
		if s.Default != "" {
			help += " Default: " + s.Default + "."
		}
		tag := fmt.Sprintf("sep:\"none\" name:%q group:%q placeholder:%q help:%q", s.Name, s.Group, s.Placeholder, help)
		if s.Alias != "" {
			tag += fmt.Sprintf(" aliases:%q", s.Alias)
		}
		fields[i] = reflect.StructField{Name: fmt.Sprintf("Setting%d", i), Type: reflect.TypeFor[[]string](), Tag: reflect.StructTag(tag)}
	}
	return settingFlags{reflect.New(reflect.StructOf(fields)).Elem(), index}
}

// given returns the values of a setting's flags.
func (f settingFlags) given(name string) []string {
	return f.fields.Field(f.index[name]).Interface().([]string)
}

// apply sets what the flags, or else the environment, name. For each such
// setting it returns the flag or the variable. It leaves out the users, which mergeUsers takes by name.
func (f settingFlags) apply(config *node.Config) (sources map[string]string, err error) {
	sources = map[string]string{}
	for _, s := range setting.Of(config) {
		if s.Name == "user" {
			continue
		}
		source, given := "--"+s.Name, f.given(s.Name)
		if len(given) == 0 {
			source = "GRAPEVINE_" + strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_"))
			given = environment(source)
		}
		if text, err := s.SetAll(given); err != nil {
			return nil, fmt.Errorf("%s %q: %w", source, text, err)
		}
		if len(given) > 0 {
			sources[s.Name] = source
		}
	}
	return sources, nil
}

// environment returns nil for a variable that is unset or empty, or that
// Kubernetes injected for a Service, such as GRAPEVINE_PORT=tcp://10.0.0.1:6379.
func environment(name string) []string {
	value := os.Getenv(name)
	if value == "" || strings.HasSuffix(name, "_PORT") && strings.Contains(value, "://") {
		return nil
	}
	return []string{value}
}
