package report

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
)

func TestStudyShowsMediansRatiosAndWorstCounts(t *testing.T) {
	cases := []Case{{Name: "small"}, {Name: "big"}}
	for _, round := range [][2]int{{90, 0}, {110, 2}, {100, 0}} {
		cases[0].AddRound([]Figure{Measured("rate", PerSecond, 2*round[0]), Measured("resets", Count, 1)})
		cases[1].AddRound([]Figure{Measured("rate", PerSecond, round[0]), Measured("resets", Count, round[1])})
	}
	s := Study{Tables: []Table{Compare("Size", cases), {Title: "After", Cases: cases[:1], Series: true}}}
	got := strings.Join(strings.Fields(s.Markdown()), " ")
	for _, want := range []string{
		"| Size | small | big |", "| rate | 200/s ±10% | 100/s ±10% (0.50×) |", "| resets | 1 | 2 |",
		"| After | rate | resets |", "| small | 200/s ±10% | 1 |",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in\n%s", want, s.Markdown())
		}
	}
}

func TestChartScalesEachGroupByItself(t *testing.T) {
	r := Report{Rows: []Row{
		{Workload: "stream", Metric: rate, Results: []Result{{System: "<A&B>", Median: 2e6}, {Median: 1e6}}},
		{Workload: "latency", Metric: p50, Results: []Result{{Median: 50}, {Median: 100}}},
		{Workload: "idle", Metric: memory, Results: []Result{{Median: 0}, {Median: -5}}},
	}}
	var svg struct {
		Texts []string `xml:"text"`
		Rects []struct {
			Width string `xml:"width,attr"`
		} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(r.Chart()), &svg); err != nil {
		t.Fatal(err)
	}
	var widths []string
	for _, bar := range svg.Rects[1:] {
		widths = append(widths, bar.Width)
	}
	if got := strings.Join(widths, " "); got != "370.0 185.0 185.0 370.0 1.0 1.0" {
		t.Errorf("bars are %s wide", got)
	}
	for _, want := range []string{"<A&B>", "2.00M/s", "latency p50", "lower is better"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("no %q in %q", want, svg.Texts)
		}
	}
}
