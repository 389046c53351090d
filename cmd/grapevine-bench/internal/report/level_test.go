package report

import "testing"

func TestLevelAllowsWarmUpAndSwingsButNoGrowth(t *testing.T) {
	for name, c := range map[string]struct {
		readings []float64
		level    bool
	}{
		"a rise in the warm-up": {[]float64{1, 50, 100, 100, 100, 100}, true},
		"swings":                {[]float64{1, 50, 70, 130, 140, 60}, true},
		"at the limit":          {[]float64{1, 100, 115}, true},
		"past the limit":        {[]float64{1, 100, 116}, false},
		"steady growth":         {[]float64{100, 110, 120, 130, 140, 150}, false},
	} {
		if got := Level(name, Count, c.readings, Tolerance{Fraction: 0.1, Constant: 5}); got.Passed() != c.level {
			t.Errorf("got %+v", got)
		}
	}
}
