package figures

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"time"
)

// tagged yields the figures of a struct, and of the structs in it, that have a tag. A nil pointer has none.
func tagged(group reflect.Value, key string) iter.Seq2[reflect.StructTag, reflect.Value] {
	return func(yield func(reflect.StructTag, reflect.Value) bool) {
		if group = reflect.Indirect(group); !group.IsValid() {
			return
		}
		for field, value := range group.Fields() {
			switch {
			case field.Tag == "":
				for tag, inner := range tagged(value, key) {
					if !yield(tag, inner) {
						return
					}
				}
			case field.Tag.Get(key) == "", field.Tag.Get("omit") == "zero" && value.IsZero():
			case !yield(field.Tag, value):
				return
			}
		}
	}
}

// Info returns the text of INFO, with the sections that are wanted by their names in lower case.
func (f *Figures) Info(wanted func(section string) bool) string {
	var text strings.Builder
	for field, section := range reflect.ValueOf(f).Elem().Fields() {
		if !reflect.Indirect(section).IsValid() || !wanted(strings.ToLower(field.Name)) {
			continue
		}
		if text.Len() > 0 {
			text.WriteString("\r\n")
		}
		fmt.Fprintf(&text, "# %s\r\n", field.Name)
		for tag, value := range tagged(section, "info") {
			writeInfo(&text, tag.Get("info"), value)
		}
	}
	return text.String()
}

func writeInfo(text *strings.Builder, name string, value reflect.Value) {
	switch v := value.Interface().(type) {
	case Health:
		fmt.Fprintf(text, "%s:%s\r\n", name, map[Health]string{true: "ok", false: "err"}[v])
	case float64:
		fmt.Fprintf(text, "%s:%.2f\r\n", name, v)
	case bool, time.Time:
		fmt.Fprintf(text, "%s:%.0f\r\n", name, number(value))
	case map[string]uint64:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			fmt.Fprintf(text, "%s%s:%d\r\n", name, key, v[key])
		}
	case Seconds:
		fmt.Fprintf(text, "%s:%.6f\r\n", name, v)
	case ErrorCounts:
		for _, code := range slices.Sorted(maps.Keys(v)) {
			fmt.Fprintf(text, "%s%s:count=%d\r\n", name, code, v[code])
		}
	case []CommandCalls:
		for _, command := range v {
			fmt.Fprintf(text, "%s%s\r\n", name, command.info())
		}
	case []CommandLatency:
		for _, command := range v {
			fmt.Fprintf(text, "%s%s\r\n", name, command.info())
		}
	case []Voter:
		for i, voter := range v {
			fmt.Fprintf(text, "%s%d:name=%s,state=%s,lag=%d\r\n", name, i, voter.Name, voter.State, voter.Lag)
		}
	case []Database:
		for _, db := range v {
			fmt.Fprintf(text, "%s%d:keys=%d,expires=%d,avg_ttl=%d\r\n", name, db.Index, db.Keys, db.Expiring, db.MeanLifetime)
		}
	default:
		fmt.Fprintf(text, "%s:%v\r\n", name, v)
	}
}

func (s Size) String() string {
	if s < 1<<10 {
		return fmt.Sprintf("%dB", uint64(s))
	}
	unit := (bits.Len64(uint64(s)) - 1) / 10
	return fmt.Sprintf("%.2f%c", float64(s)/float64(uint64(1)<<(10*unit)), "BKMGTPE"[unit])
}

func number(value reflect.Value) float64 {
	switch v := value.Interface().(type) {
	case bool:
		return map[bool]float64{true: 1}[v]
	case time.Time:
		return float64(v.Unix())
	default:
		return value.Convert(reflect.TypeFor[float64]()).Float()
	}
}

// Status returns the figures of /status.json by name.
func (f *Figures) Status() map[string]json.RawMessage {
	status := map[string]json.RawMessage{}
	for tag, value := range tagged(reflect.ValueOf(f).Elem(), "status") {
		status[tag.Get("status")], _ = json.Marshal(value.Interface()) // every type here can be encoded
	}
	return status
}

// Metric is one sample. Label and LabelValue are empty where it has no label.
type Metric struct {
	Name, Help        string
	Label, LabelValue string
	Value             float64
}

// Metrics lists the figures of /metrics.
func (f *Figures) Metrics() (all []Metric) {
	for tag, value := range tagged(reflect.ValueOf(f).Elem(), "metric") {
		m := Metric{Name: tag.Get("metric"), Help: tag.Get("help"), Label: tag.Get("label")}
		if m.Label == "" {
			m.Value = number(value)
			all = append(all, m)
			continue
		}
		for key, count := range value.Seq2() {
			m.LabelValue, m.Value = key.String(), number(count)
			all = append(all, m)
		}
	}
	return all
}
