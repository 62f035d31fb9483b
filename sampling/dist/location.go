package dist

import (
	"fmt"
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The families here shift and scale a standard one.

// standard returns x in units of the scale from the location, which are the last two parameters.
func (c calc) standard(x value, p []value) value {
	return c.Mul(c.Sub(x, p[len(p)-2]), c.inverse(p[len(p)-1]))
}

// placed is the inverse of standard.
func (c calc) placed(z value, p []value) value { return c.MulAdd(z, p[len(p)-1], p[len(p)-2]) }

// unscaled adds to base the logarithm of a constant over the scale.
func (c calc) unscaled(base value, logConstant float64, p []value) value {
	return c.Add(base, c.Sub(c.constant(logConstant), c.term(c.Log(p[len(p)-1]), p0<<(len(p)-1))))
}

// mirrored returns the quantile of a distribution that is symmetric about 0, from the size
// that is exceeded with the probability outer, and not with inner. The smaller of those is exact.
func (c calc) mirrored(u value, size func(outer, inner value) value) value {
	centred := c.linear(u, 2, -1)
	s := size(c.times(c.Min(u, c.complement(u)), 2), c.Abs(centred))
	return c.Select(c.Below(centred, 0), c.Neg(s), s)
}

// log1pSquare returns log(1 + z²), even where z² would overflow.
func (c calc) log1pSquare(z value) value {
	huge := c.Above(c.Abs(z), 1e150)
	return c.Mul(c.log1p(c.Select(huge, c.Abs(z), c.Mul(z, z))), c.unless(huge, 2, c.Const(1)))
}

var uniform = &Family{
	Name: "uniform", Parameters: []string{"low", "high"}, domains: []domain{anyNumber, anyNumber}, support: anyNumber,
	related: func(p []float64) error {
		if !positive.contains(p[1] - p[0]) {
			return fmt.Errorf("uniform(low, high) needs low below high, and a finite width, not %v and %v", p[0], p[1])
		}
		return nil
	},
	kernel: func(c calc, x value, p []value, base value) value {
		width := c.Sub(p[1], p[0])
		y := positive.keep(c, width, c.Sub(base, c.term(c.Log(positive.safe(c, width)), p0|p1)))
		return c.Select(lanes.IsEqual(c.Max(c.Min(x, p[1]), p[0]), x), y, c.Min(c.Const(-infinity), c.Select(lanes.IsNaN(y), y, x)))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.Select(lanes.IsLess(p[0], p[1]), c.MulAdd(u, p[1], c.MulSub(u, p[0], p[0])), c.Const(math.NaN()))
	},
	ends: func(_ calc, p []value) (low, high value) { return p[0], p[1] },
	tails: func(c calc, x value, p []value) (lower, upper value) {
		logWidth := c.Log(c.Sub(p[1], p[0]))
		return c.complete(c.Sub(c.Log(c.Sub(x, p[0])), logWidth), c.Sub(c.Log(c.Sub(p[1], x)), logWidth))
	},
}

var normal = &Family{
	Name: "normal", Parameters: []string{"mean", "sd"}, domains: []domain{anyNumber, scale}, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		z := c.Mul(c.Sub(x, p[0]), c.Div(c.Const(math.Sqrt2/2), p[1]))
		return c.MulSub(z, z, c.unscaled(base, -special.LogSqrt2Pi, p))
	},
	draw:     func(c calc, r *lanes.Random, p []value) value { return c.placed(r.Normal(), p) },
	quantile: func(c calc, u value, p []value) value { return c.placed(special.InvPhi(c.Builder, u), p) },
	tails: func(c calc, x value, p []value) (lower, upper value) {
		z := c.standard(x, p)
		return c.logPhi(z), c.logPhi(c.Neg(z))
	},
}

var stdNormal = normal.with("std_normal", nil, nil, [2]Terms{}, func(c calc, _ []value) []value { return []value{c.Const(0), c.Const(1)} })

var lognormal = &Family{
	Name: "lognormal", Parameters: []string{"log_mean", "log_sd"}, domains: normal.domains, support: positive,
	kernel: func(c calc, x value, p []value, base value) value {
		base = c.Add(base, c.dropped(c.Const(-special.LogSqrt2Pi), 0)) // Stan keeps this constant.
		return c.Sub(normal.kernel(c, c.Log(x), p, base), c.term(c.Log(x), outcome))
	},
	draw:     func(c calc, r *lanes.Random, p []value) value { return c.Exp(normal.draw(c, r, p)) },
	quantile: func(c calc, u value, p []value) value { return c.Exp(normal.quantile(c, u, p)) },
	tails:    func(c calc, x value, p []value) (lower, upper value) { return normal.tails(c, c.Log(x), p) },
}

func studentKernel(c calc, x value, p []value, base value) value {
	half := c.times(p[0], 0.5)
	base = c.Add(base, c.term(c.MulSub(c.Log(p[0]), c.Const(0.5), special.LogRising(c.Builder, half, c.Const(0.5))), p0))
	z := c.Mul(c.Sub(x, p[1]), c.inverse(c.Mul(c.Sqrt(p[0]), p[2])))
	return c.MulSub(c.plus(half, 0.5), c.log1pSquare(z), c.unscaled(base, -math.Log(math.Pi)/2, p))
}

var studentT = &Family{
	Name: "student_t", Parameters: []string{"degrees", "location", "scale"}, domains: []domain{scale, anyNumber, scale}, support: anyNumber,
	kernel: studentKernel,
	draw: func(c calc, r *lanes.Random, p []value) value {
		half := c.times(p[0], 0.5)
		g, logFactor := c.drawGamma(r, half)
		return c.placed(c.scaledExp(c.Mul(r.Normal(), c.Sqrt(c.Div(half, g))), c.times(logFactor, -0.5)), p)
	},
	quantile: func(c calc, u value, p []value) value {
		return c.placed(c.mirrored(u, func(outer, inner value) value {
			t := c.ratioQuantile(c.Const(0.5), c.times(p[0], 0.5), inner, outer)
			return c.scaledExp(c.Const(1), c.times(t, 0.5))
		}), p)
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.symmetric(c.standard(x, p), func(size value) value {
			// The square has no slope at 0, so the derivative by the size comes from the density.
			_, outer := c.ratioTails(c.Const(0.5), c.times(p[0], 0.5), c.times(c.Log(c.Detach(size)), 2))
			tail := c.plus(outer, -math.Ln2)
			return c.Primitive(tail, []value{tail, size}, func(i int) value {
				if i == 0 {
					return c.Const(1)
				}
				return c.Neg(c.Exp(c.Sub(studentKernel(c, size, []value{p[0], c.Const(0), c.Const(1)}, c.Const(0)), tail)))
			})
		})
	},
}

var cauchy = &Family{
	Name: "cauchy", Parameters: []string{"location", "scale"}, domains: normal.domains, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.Sub(c.unscaled(base, -math.Log(math.Pi), p), c.log1pSquare(c.standard(x, p)))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.placed(c.mirrored(u, func(outer, inner value) value {
			sin, cos := c.SinCosTurns(c.times(c.Min(outer, inner), 0.25))
			return c.Div(c.swap(lanes.IsLess(outer, inner), sin, cos))
		}), p)
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.symmetric(c.standard(x, p), func(size value) value {
			return c.Log(c.times(special.Atan2(c.Builder, c.Const(1), size), 1/math.Pi))
		})
	},
}

var doubleExponential = &Family{
	Name: "double_exponential", Parameters: []string{"location", "scale"}, domains: normal.domains, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		return c.MulSub(c.Abs(c.Sub(x, p[0])), c.inverse(p[1]), c.unscaled(base, -math.Ln2, p))
	},
	quantile: func(c calc, u value, p []value) value {
		return c.placed(c.mirrored(u, func(outer, _ value) value { return c.Sub(c.Const(0), c.Log(outer)) }), p)
	},
	tails: func(c calc, x value, p []value) (lower, upper value) {
		return c.symmetric(c.standard(x, p), func(size value) value { return c.linear(size, -1, -math.Ln2) })
	},
}

var logistic = &Family{
	Name: "logistic", Parameters: []string{"location", "scale"}, domains: normal.domains, support: anyNumber,
	kernel: func(c calc, x value, p []value, base value) value {
		z := c.Neg(c.Abs(c.standard(x, p)))
		return c.MulSub(special.Log1pExp(c.Builder, z), c.Const(2), c.Add(c.unscaled(base, 0, p), z))
	},
	quantile: func(c calc, u value, p []value) value { return c.placed(special.Logit(c.Builder, u), p) },
	tails:    func(c calc, x value, p []value) (lower, upper value) { return c.logisticTails(c.standard(x, p)) },
}
