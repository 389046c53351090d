// Package schema keeps the settings in the chart's schema in step with node.Config.
package schema

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/grapevine-pubsub/grapevine/internal/setting"
	"github.com/grapevine-pubsub/grapevine/node"
)

// rule has the keywords of JSON Schema that the settings use.
type rule struct {
	Ref              string `json:"$ref"`
	AllOf            []rule
	Type             json.RawMessage
	Pattern          string
	Minimum, Maximum *int64
	Not              *struct{ Const bool }
	Properties       map[string]rule
}

type definitions map[string]rule

// allow takes a string, an int64 or a bool, as a file of values may hold.
func (d definitions) allow(r rule, value any) bool {
	if r.Ref != "" {
		return d.allow(d[strings.TrimPrefix(r.Ref, "#/definitions/")], value)
	}
	kind, fits := "", false
	switch v := value.(type) {
	case string:
		kind, fits = "string", regexp.MustCompile(r.Pattern).MatchString(v)
	case int64:
		kind, fits = "integer", (r.Minimum == nil || v >= *r.Minimum) && (r.Maximum == nil || v <= *r.Maximum)
	case bool:
		kind, fits = "boolean", r.Not == nil || r.Not.Const != v
	}
	return fits && (r.Type == nil || strings.Contains(string(r.Type), kind)) &&
		!slices.ContainsFunc(r.AllOf, func(part rule) bool { return !d.allow(part, value) })
}

// samples has values of every kind, the words of a setting's help, which lists its choices, and its bounds.
func samples(s setting.Setting) []any {
	values := []any{true, false, int64(-3), int64(-1), int64(0), int64(1), int64(101), int64(1 << 40), "", s.Default, " " + strings.ToUpper(s.Default) + "\n"}
	for _, text := range slices.Concat(setting.List(strings.ReplaceAll(s.Help, ".", " ")), []string{
		"2Gi", "2 MB", "1.5gb", "64k", "50%", "101%", "-3", "+20", "20", "1m 30S", "1.5s", "5d", "True", "sometimes", "info", "warn",
		"60 1 300 10", "60 1 300", "0 1", "Pubsub 1mb 0 0", "pubsub 1Mi 0 0", "AKEg$lshzxetmdn",
	}) {
		values = append(values, text)
	}
	for _, bound := range []string{s.Min, s.Max} {
		if size := node.Size(0); size.UnmarshalText([]byte(bound)) == nil {
			values = append(values, bound, int64(size)-1, int64(size), int64(size)+1)
		}
	}
	return values
}

func TestSchemaTakesWhatANodeTakes(t *testing.T) {
	// The chart makes these itself, or they have no place in a pod.
	withheld := strings.Fields(`bind port gossip-port http-port name join advertise requirepass requirepass-file cluster-key cluster-key-file
		tls-port tls-cert-file tls-key-file tls-ca-cert-file tls-auth-clients shared-keys dir aclfile sentinel-port
		sentinel-requirepass sentinel-requirepass-file sentinel-announce-ip sentinel-announce-port sentinel-announce-client-port
		gossip-bind user unixsocket unixsocketperm logfile pidfile public-port token-secret token-secret-file token-key-file`)
	var schema struct{ Definitions definitions }
	text, err := os.ReadFile("../helm/values.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	offered := schema.Definitions["settings"].Properties
	for _, s := range setting.Of(new(node.Config)) {
		r, found := offered[s.Name]
		if delete(offered, s.Name); found == slices.Contains(withheld, s.Name) {
			t.Errorf("%s must be either withheld, or among the settings at the end of deploy/helm/values.schema.json", s.Name)
		}
		if !found || s.Name == "http-allow-origin" { // a list of URLs, which is left to the node
			continue
		}
		for _, value := range samples(s) {
			argument := fmt.Sprint(value)
			if on, isSwitch := value.(bool); isSwitch {
				argument = map[bool]string{true: "yes", false: "no"}[on]
			}
			err := s.Set(argument)
			// A schema can bound a number, but not a text such as 2gb.
			if _, isText := value.(string); isText && !strings.HasPrefix(argument, "-") && strings.Contains(fmt.Sprint(err), "must be between") {
				continue
			}
			if allowed := schema.Definitions.allow(r, value); allowed != (err == nil) {
				t.Errorf("%s: %#v is allowed by the schema: %t, and a node says %v", s.Name, value, allowed, err)
			}
		}
	}
	for name := range offered {
		t.Errorf("the schema offers %s, which is no setting", name)
	}
}
