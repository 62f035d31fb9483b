package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/special"
)

// The distributions as a step of a state-space model uses them, with little work for each particle.

// drawFunction draws n numbers, given the elements of each parameter.
type drawFunction func(b *builder, r *lanes.Random, n int, p [][]value) []value

// drawing returns how to draw from a family, and the parameters that this takes.
func (c *binder) drawing(name string, p []*term) (drawFunction, []*term) {
	switch name {
	case "categorical":
		return drawCategories, []*term{c.normalised(p[0])}
	case "categorical_logit":
		return drawCategories, []*term{c.softmax(p[0])}
	case "multi_normal":
		return drawMultiNormal, p
	}
	f, _ := dist.Named(name)
	return func(b *builder, r *lanes.Random, n int, p [][]value) []value {
		return eachOf(n, p, func(p ...value) value {
			if name == "normal" { // the test of the scale can then leave the loop
				return b.MulAdd(r.Normal(), nanUnlessPositive(b, p[1]), p[0])
			}
			return f.Draw(b, r, p...)
		})
	}, p
}

func nanUnlessPositive(b *builder, x value) value {
	return b.Select(lanes.IsLess(b.Const(0), x), x, b.Const(math.NaN()))
}

// eachOf applies a function to n elements of some args, of which a single number stands for all.
func eachOf(n int, args [][]value, f func(x ...value) value) []value {
	results := make([]value, n)
	for i := range results {
		x := make([]value, len(args))
		for k, arg := range args {
			x[k] = arg[min(i, len(arg)-1)]
		}
		results[i] = f(x...)
	}
	return results
}

func drawCategories(b *builder, r *lanes.Random, n int, p [][]value) []value {
	chances := dist.Vector{Len: len(p[0]), At: func(i lanes.Index) value { return p[0][i.Offset] }}
	return eachOf(n, nil, func(...value) value { return dist.CategoricalQuantile(b, r.Uniform(), chances) })
}

func drawMultiNormal(b *builder, r *lanes.Random, n int, p [][]value) []value {
	mean := eachOf(n, p[:1], func(mean ...value) value { return mean[0] })
	return dist.MultiNormalDraw(b, r, mean, func(i, j int) value { return p[1][i*n+j] })
}

// stepDensity is the normalised log-density, of the outcome and then the parameters.
func (c *binder) stepDensity(f *dist.Family, args []*term) *term {
	if f.Name == "normal" && args[2].varies {
		if logScale := c.logWithoutLog(args[2]); logScale != nil {
			return c.apply("", normalOfLogScale, args[0], args[1], logScale)
		}
	}
	counts := slices.Clone(args)
	for k := range counts {
		if !isCount(f, k) {
			counts[k] = number(0.5)
		}
	}
	if !f.Discrete || slices.ContainsFunc(counts, func(t *term) bool { return t.varies }) {
		return c.apply("", withOutcome(f.LogDensity), args...)
	}
	// What the kernel lacks is the same for any parameters, and so for all particles.
	lacking := c.apply("", func(b *builder, x ...value) value {
		whole := withOutcome(f.LogDensity)(b, x...)
		gap := b.Sub(whole, withOutcome(f.LogKernel)(b, x...))
		return b.Select(lanes.Missing(gap), whole, gap)
	}, counts...)
	return c.do("+", c.apply("", withOutcome(f.LogKernel), args...), lacking)
}

func normalOfLogScale(b *builder, x ...value) value {
	gap, precision := b.Sub(x[0], x[1]), b.Exp(b.Mul(x[2], b.Const(-2)))
	return b.MulSub(b.Mul(b.Mul(gap, gap), b.Const(0.5)), precision, b.Sub(b.Const(-special.LogSqrt2Pi), x[2]))
}

// logWithoutLog returns the log of a term that is surely positive, if no particle need take a log for it. Else it returns nil.
func (c *binder) logWithoutLog(t *term) *term {
	switch {
	case t.name == "exp":
		return t.args[0]
	case t.isData() && slices.Min(t.values) > 0:
		return c.do("log", t)
	case t.declared && t.name == "+" && t.args[0].isData() && slices.Min(t.args[0].values) >= 0: // its lower bound
		return c.do("log", t)
	case t.name == "sqrt":
		if log := c.logWithoutLog(t.args[0]); log != nil {
			return c.do("*", log, number(0.5))
		}
	case t.name == "*" && t.args[0].varies != t.args[1].varies:
		if x, y := c.logWithoutLog(t.args[0]), c.logWithoutLog(t.args[1]); x != nil && y != nil {
			return c.do("+", x, y)
		}
	}
	return nil
}

func (c *binder) ifMissing(x, yes, no *term) *term {
	return c.apply("", func(b *builder, x ...value) value { return b.Select(lanes.Missing(x[0]), x[1], x[2]) }, x, yes, no)
}

// wherePresent turns a log-density into that of the elements of the outcome that are not missing.
func (c *binder) wherePresent(f family, call *node, args []argument, density *term) *term {
	y := args[0].term
	if f.name != "multi_normal" {
		return c.ifMissing(y, number(0), density)
	}
	// A missing element becomes an independent standard normal one at its mean, whose density is then taken off.
	n := y.size()
	missing := c.ifMissing(y, number(1), number(0))
	row := c.scatter(missing, shape{n, n}, func(i int) int { return i / n })
	identity := c.diagonal(c.pick(number(1), shape{n}, make([]int, n)))
	filled := []argument{
		{c.ifMissing(y, args[1].term, y), args[0].from},
		args[1],
		{c.choice(c.do("||", row, c.transposed(row)), identity, args[2].term), args[2].from},
	}
	return c.do("fma", c.sum(missing), number(special.LogSqrt2Pi), f.logDensity(c, call, filled, use{}))
}
