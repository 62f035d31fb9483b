package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

type value = lanes.Value

// calc is a builder with shorthand for the formulas of this package.
type calc struct {
	*lanes.Builder
	fixed Terms // a term of a log-density that depends only on these is dropped
}

var infinity = math.Inf(1)

func (c calc) plus(x value, k float64) value  { return c.Add(x, c.Const(k)) }
func (c calc) times(x value, k float64) value { return c.Mul(x, c.Const(k)) }
func (c calc) inverse(x value) value          { return c.Div(c.Const(1), x) }
func (c calc) complement(x value) value       { return c.Sub(c.Const(1), x) }
func (c calc) log1p(x value) value            { return special.Log1p(c.Builder, x) }
func (c calc) lgamma(x value) value           { return special.LgammaPositive(c.Builder, x) }

func (c calc) log1mExp(x value) value { return special.Log1mExp(c.Builder, x) }
func (c calc) logPhi(x value) value   { return special.LogPhi(c.Builder, x) }

// linear returns slope·x + intercept.
func (c calc) linear(x value, slope, intercept float64) value {
	return c.MulAdd(x, c.Const(slope), c.Const(intercept))
}

// unless returns k where the test holds, and x elsewhere.
func (c calc) unless(t lanes.Test, k float64, x value) value { return c.Select(t, c.Const(k), x) }

// swap returns y and x where the test holds, and x and y elsewhere.
func (c calc) swap(t lanes.Test, x, y value) (value, value) {
	return c.Select(t, y, x), c.Select(t, x, y)
}

// clamp keeps a NaN.
func (c calc) clamp(x value, low, high float64) value {
	return c.Max(c.Const(low), c.Min(c.Const(high), x))
}

// either is Select for costly branches: one that no lane wants is skipped.
func (c calc) either(t lanes.Test, yes, no func() value) value {
	result := c.Scalar(c.Const(0))
	c.When(t, func() { result.Put(lanes.I(0), yes()) })
	c.When(c.Equals(c.Flag(t), 0), func() { result.Put(lanes.I(0), no()) })
	return result.Get(lanes.I(0))
}

// weightedLog returns weight·log x, given log x. It is 0 for no weight, even at x = 0.
func (c calc) weightedLog(weight, x, log value) value {
	if c.Is(weight, 0) {
		return c.Const(0)
	}
	none := c.Equals(weight, 0)
	return c.Primitive(c.unless(none, 0, c.Mul(weight, log)), []value{weight, x}, func(i int) value {
		if i == 0 {
			return log
		}
		return c.unless(none, 0, c.Mul(weight, c.inverse(x)))
	})
}

// scaledExp returns scale·eᵗ, even where eᵗ alone is out of range.
func (c calc) scaledExp(scale, t value) value {
	root := c.Exp(c.times(t, 0.5))
	return c.Mul(c.Mul(scale, root), root)
}
