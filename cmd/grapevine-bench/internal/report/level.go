package report

import "math"

// Tolerance is how far a mean may rise and still be level: by a fraction of itself, and a constant.
type Tolerance struct{ Fraction, Constant float64 }

// Mean returns the Figure of the mean of some readings. A count is rounded.
func Mean(name string, unit Unit, readings []float64) Figure {
	var sum float64
	for _, reading := range readings {
		sum += reading
	}
	mean := sum / float64(len(readings))
	if unit == Count {
		mean = math.Round(mean)
	}
	return Measured(name, unit, mean)
}

// Level judges three or more evenly spaced readings. It leaves out the first
// third as warm-up, and holds the mean of the last third to that of the one
// before. Means even out the rise and fall between collections and compactions.
func Level(name string, unit Unit, readings []float64, tolerance Tolerance) Outcome {
	last, third := len(readings), len(readings)/3
	early := Mean("middle third", unit, readings[last-2*third:last-third])
	late := Mean("last third", unit, readings[last-third:])
	late.Limit = math.Floor(early.Value*(1+tolerance.Fraction) + tolerance.Constant)
	return Judge(Case{Name: name, Figures: []Figure{early, late}}, nil)
}
