package budget

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestALongHoldIsNoticed(t *testing.T) {
	for name, c := range map[string]struct{ charge, steps int }{
		"ordinary steps":         {0, Unknown / Step},
		"steps of a known size":  {Unknown / 4, 4},
		"a step of unknown size": {Unknown, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var b Budget
				b.Reset()
				for range 10_000 {
					if b.Charge(c.charge); b.Spent() {
						t.Fatal("spent before any time has passed")
					}
				}
				b.Reset()
				time.Sleep(Slice + 1)
				for range c.steps - 1 {
					b.Charge(c.charge)
					b.Spent()
				}
				b.Charge(c.charge)
				if first, second := b.Spent(), b.Spent(); !first || !second {
					t.Fatalf("not spent after %d steps", c.steps)
				}
				if b.Reset(); b.Spent() {
					t.Fatal("a new hold starts spent")
				}
			})
		})
	}
}
