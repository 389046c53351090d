package sandbox

import (
	"math"
	"math/rand/v2"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openMath() {
	functions := Functions{
		"min": extreme(func(a, b float64) bool { return a < b }), "max": extreme(func(a, b float64) bool { return a > b }),
		"modf": modf, "frexp": frexp, "random": m.random.random, "randomseed": m.random.randomseed,
		"ldexp": func(L *lua.LState) int {
			return Return(L, lua.LNumber(math.Ldexp(Number(L, 1), int(int32(Int(L, 2))))))
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt, "exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(x float64) float64 { return x / (math.Pi / 180) }, "rad": func(x float64) float64 { return x * (math.Pi / 180) },
	} {
		functions[name] = func(L *lua.LState) int { return Return(L, lua.LNumber(f(Number(L, 1)))) }
	}
	for name, f := range map[string]func(x, y float64) float64{"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow} {
		functions[name] = func(L *lua.LState) int { return Return(L, lua.LNumber(f(Number(L, 1), Number(L, 2)))) }
	}
	library := m.Table(functions)
	library.RawSetString("pi", lua.LNumber(math.Pi))
	library.RawSetString("huge", lua.LNumber(math.Inf(1)))
	m.SetLibrary("math", library)
}

// log10 is exact for powers of ten, as C's is. Go's makes 2.9999999999999996 of 1000.
func log10(x float64) float64 {
	log := math.Log10(x)
	if whole := math.Round(log); math.Abs(whole) < 309 && math.Pow10(int(whole)) == x {
		return whole
	}
	return log
}

func extreme(beats func(a, b float64) bool) lua.LGFunction {
	return func(L *lua.LState) int {
		best := Number(L, 1)
		for i := 2; i <= L.GetTop(); i++ {
			if f := Number(L, i); beats(f, best) {
				best = f
			}
		}
		return Return(L, lua.LNumber(best))
	}
}

func modf(L *lua.LState) int {
	whole, fraction := math.Modf(Number(L, 1))
	if math.IsInf(whole, 0) {
		fraction = math.Copysign(0, whole)
	}
	return Return(L, lua.LNumber(whole), lua.LNumber(fraction))
}

func frexp(L *lua.LState) int {
	fraction, exponent := math.Frexp(Number(L, 1))
	return Return(L, lua.LNumber(fraction), lua.LNumber(exponent))
}

// rand48 is POSIX's lrand48, so that a seed gives the numbers that it gives in Redis.
// A run that sets no seed gets a random one.
type rand48 struct {
	state  uint64
	seeded bool
}

func (r *rand48) randomseed(L *lua.LState) int {
	r.state, r.seeded = uint64(uint32(Int(L, 1)))<<16|0x330E, true
	return 0
}

func (r *rand48) random(L *lua.LState) int {
	if !r.seeded {
		r.state, r.seeded = rand.Uint64(), true
	}
	r.state = (r.state*0x5DEECE66D + 0xB) % (1 << 48)
	fraction := float64(r.state>>17%math.MaxInt32) / math.MaxInt32
	low, last := 1.0, L.GetTop()
	switch last {
	case 0:
		return Return(L, lua.LNumber(fraction))
	case 1:
	case 2:
		low = float64(int32(Int(L, 1)))
	default:
		Raisef(L, "wrong number of arguments")
	}
	high := float64(int32(Int(L, last)))
	if low > high {
		ArgError(L, last, "interval is empty")
	}
	return Return(L, lua.LNumber(math.Floor(fraction*(high-low+1))+low))
}
