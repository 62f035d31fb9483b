package formula

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// scaled is the number factor·exp(power), which may be far past the range of a float64.
// A number of moderate size has the power 0, and so keeps all its digits.
type scaled struct{ factor, power value }

// moderate is the log of the largest factor, so that a product of two cannot overflow.
const moderate = 100

// scaler is arithmetic on scaled numbers.
type scaler struct{ *builder }

// scaledOperations are those that make or take numbers past the range.
var scaledOperations = map[string]func(s scaler, x ...scaled) scaled{
	negation: func(s scaler, x ...scaled) scaled { return s.negative(x[0]) },
	"+":      func(s scaler, x ...scaled) scaled { return s.add(x[0], x[1]) },
	"-":      func(s scaler, x ...scaled) scaled { return s.add(x[0], s.negative(x[1])) },
	"*":      func(s scaler, x ...scaled) scaled { return s.multiply(x[0], x[1]) },
	"/": func(s scaler, x ...scaled) scaled {
		return s.tidy(s.Div(x[0].factor, x[1].factor), s.Sub(x[0].power, x[1].power))
	},
	"fma":    func(s scaler, x ...scaled) scaled { return s.add(s.multiply(x[0], x[1]), x[2]) },
	"^":      func(s scaler, x ...scaled) scaled { return s.raise(x[0], s.plain(x[1])) },
	"pow":    func(s scaler, x ...scaled) scaled { return s.raise(x[0], s.plain(x[1])) },
	"square": func(s scaler, x ...scaled) scaled { return s.multiply(x[0], x[0]) },
	"sqrt":   func(s scaler, x ...scaled) scaled { return s.raise(x[0], s.Const(0.5)) },
	"abs":    func(s scaler, x ...scaled) scaled { return scaled{s.Abs(x[0].factor), x[0].power} },
	"exp":    func(s scaler, x ...scaled) scaled { return s.exp(s.plain(x[0])) },
	"log":    func(s scaler, x ...scaled) scaled { return s.of(s.log(x[0])) },
	"expm1":  func(s scaler, x ...scaled) scaled { return s.growing(special.Expm1, s.plain(x[0]), 1, 0) },
	"sinh":   func(s scaler, x ...scaled) scaled { return s.growing(special.Sinh, s.plain(x[0]), 0.5, -0.5) },
	"cosh":   func(s scaler, x ...scaled) scaled { return s.growing(special.Cosh, s.plain(x[0]), 0.5, 0.5) },
	"inv_logit": func(s scaler, x ...scaled) scaled {
		v := s.plain(x[0])
		return s.either(s.Below(v, -moderate), scaled{s.Const(1), v}, s.of(special.InvLogit(s.builder, v)))
	},
	"log1p": func(s scaler, x ...scaled) scaled {
		v := s.plain(x[0])
		return s.of(s.Select(s.Above(v, math.Exp(moderate)), s.log(x[0]), special.Log1p(s.builder, v)))
	},
}

func (s scaler) either(t lanes.Test, yes, no scaled) scaled {
	return scaled{s.Select(t, yes.factor, no.factor), s.Select(t, yes.power, no.power)}
}

func (s scaler) of(x value) scaled { return s.tidy(x, s.Const(0)) }

func (s scaler) plain(x scaled) value {
	root := s.Exp(s.Mul(x.power, s.Const(0.5)))
	return s.Mul(s.Mul(x.factor, root), root)
}

// tidy moves the size of a factor that is not moderate into the power. Zero has the power 0.
func (s scaler) tidy(factor, power value) scaled {
	size, zero := s.Abs(factor), s.Const(0)
	log := s.Log(size)
	x := s.either(s.Above(s.Abs(log), moderate), scaled{s.sign(factor), s.Add(power, log)}, scaled{factor, power})
	return s.either(lanes.IsEqual(factor, zero), scaled{zero, zero}, x)
}

func (s scaler) negative(x scaled) scaled { return scaled{s.Neg(x.factor), x.power} }

func (s scaler) multiply(x, y scaled) scaled {
	return s.tidy(s.Mul(x.factor, y.factor), s.Add(x.power, y.power))
}

// rank is the power, but lowest for zero.
func (s scaler) rank(x scaled) value {
	return s.Select(lanes.IsEqual(x.factor, s.Const(0)), s.Const(math.Inf(-1)), x.power)
}

// factorAt returns the factor that x has at a power no lower than its rank. Infinities stay so, since they must not cancel.
func (s scaler) factorAt(x scaled, power value) value {
	rank, inf := s.rank(x), s.Const(math.Inf(1))
	ratio := s.Select(lanes.IsEqual(rank, power), s.Const(1), s.Exp(s.Sub(rank, power)))
	return s.Mul(x.factor, s.Select(lanes.IsEqual(rank, inf), inf, ratio))
}

func (s scaler) add(x, y scaled) scaled {
	power := s.Max(s.rank(x), s.rank(y))
	return s.tidy(s.Add(s.factorAt(x, power), s.factorAt(y, power)), power)
}

func (s scaler) exp(x value) scaled {
	return s.either(s.Above(s.Abs(x), moderate), scaled{s.Const(1), x}, scaled{s.Exp(x), s.Const(0)})
}

func (s scaler) log(x scaled) value { return s.Add(s.Log(x.factor), x.power) }

// growing is a function that tends to right·exp(x) on the right, and on the left to left·exp(-x), unless left is 0.
func (s scaler) growing(f func(*builder, value) value, x value, right, left float64) scaled {
	y := s.either(s.Above(x, moderate), scaled{s.Const(right), x}, s.of(f(s.builder, x)))
	if left == 0 {
		return y
	}
	return s.either(s.Above(s.Neg(x), moderate), scaled{s.Const(left), s.Neg(x)}, y)
}

func (s scaler) raise(x scaled, y value) scaled {
	size := s.Abs(x.factor)
	logSize := s.Select(lanes.IsEqual(size, s.Const(0)), s.Const(0), s.Mul(y, s.Log(size)))
	power := s.Mul(y, x.power)
	far := scaled{special.Pow(s.builder, s.sign(x.factor), y), s.Add(logSize, power)}
	return s.either(s.Above(s.Abs(logSize), moderate), far, s.tidy(special.Pow(s.builder, x.factor, y), power))
}

func (s scaler) sign(x value) value { return operations["sign"].op(s.builder, x) }
