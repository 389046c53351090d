package hyperloglog

import "math"

// Union is what several sketches have seen together. Its zero value has seen nothing.
type Union struct {
	registers [registerCount]uint8
	dense     bool // one of the sketches is
}

// Include adds a sketch. After an error the union is of no use.
func (u *Union) Include(s Sketch) error {
	if s.Dense() {
		u.dense = true
		for index := 0; index < registerCount; index += 4 {
			_, bits := s.group(index)
			for i, value := range u.registers[index : index+4] {
				u.registers[index+i] = max(value, uint8(bits)&registerMask)
				bits >>= registerBits
			}
		}
		return nil
	}
	rest := u.registers[:]
	for at := headerSize; at < len(s); {
		r, next := s.runAt(at)
		if r.length == 0 || r.length > len(rest) {
			return ErrCorrupt
		}
		for i := 0; r.value > 0 && i < r.length; i++ {
			rest[i] = max(rest[i], r.value)
		}
		rest, at = rest[r.length:], next
	}
	if len(rest) > 0 {
		return ErrCorrupt
	}
	return nil
}

// Count estimates the distinct elements, by the improved raw estimator of Otmar Ertl's
// "New cardinality estimation algorithms for HyperLogLog sketches" (2017). The conversions
// here keep products from being fused with sums, so that every processor counts alike.
func (u *Union) Count() int64 {
	const m = float64(registerCount)
	var histogram [registerMask + 1]int
	for _, value := range &u.registers {
		histogram[value&registerMask]++
	}
	z := float64(m * tau(1-float64(histogram[rankBits+1])/m))
	for value := rankBits; value > 0; value-- {
		z = (z + float64(histogram[value])) / 2
	}
	z += float64(m * sigma(float64(histogram[0])/m))
	if estimate := math.Round(m * m / (2 * math.Ln2) / z); estimate < math.MaxInt64 {
		return int64(estimate)
	}
	return math.MaxInt64
}

// sigma corrects for the share x of registers that are still zero: x + Σ x^(2^k)·2^(k-1).
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the share 1-x of registers that can rise no further: (1 - x - Σ (1-x^(2^-k))²·2^-k) / 3.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
