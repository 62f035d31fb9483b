package formula

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// tail is a distribution function of package dist.
type tail func(f *dist.Family, b *lanes.Builder, x lanes.Value, p ...lanes.Value) lanes.Value

// tails has them by the ends of their names, as in normal_lccdf. A censored value's likelihood is one of them.
var tails = map[string]tail{"cdf": (*dist.Family).CDF, "lcdf": (*dist.Family).LogCDF, "lccdf": (*dist.Family).LogCCDF}

func tailNamed(name string) (function, bool) {
	cut := strings.LastIndex(name, "_")
	f, known := dist.Named(name[:max(cut, 0)])
	of := tails[name[cut+1:]]
	if !known || of == nil {
		return function{}, false
	}
	return function{usage: "x | " + strings.Join(f.Parameters, ", "), bind: func(c *binder, call *node, args []argument) *term {
		if c.fit(call, args...) && c.branches == 0 {
			c.checkParameters(f, args[1:])
		}
		return c.tail(of, f, terms(args)...)
	}}, true
}

func (c *binder) tail(of tail, f *dist.Family, args ...*term) *term {
	if c.Err != nil {
		return graph.Unknown()
	}
	return c.Apply(func(b *lanes.Builder, x ...lanes.Value) lanes.Value { return of(f, b, x[0], x[1:]...) }, args...)
}

// truncation is the limits of T[low, high], which are within the range. Either may be infinite.
type truncation struct {
	*dist.Family
	low, high argument
}

func (m *modeller) truncationOf(f family, s syntax.Sampling, args []argument) truncation {
	t := truncation{f.scalar, m.numeric(s.Limits[0]), m.numeric(s.Limits[1])}
	if f.scalar == nil {
		m.Fail(s.Family.At, "only a distribution of one number can be truncated; remove T[…]")
	} else if m.fit(s.Family, append(slices.Clip(args), t.low, t.high)...) && slices.Contains(m.Call("<=", t.low.term, t.high.term).Values, 0) {
		m.refuse(t.low, "the lower limit is above the upper; write T[low, high]")
	}
	return t
}

// outside returns the greatest value below the range.
func (c *binder) outside(t truncation) *term {
	if t.Discrete {
		return c.Call("-", c.Call("ceil", t.low.term), graph.Number(1))
	}
	return t.low.term
}

// truncate divides the density of an outcome, which is the first of args, by the chance of the range.
func (m *modeller) truncate(t truncation, call *node, args []argument) {
	x, p := args[0], terms(args[1:])
	within := m.Call("&&", m.Call("<=", t.low.term, x.term), m.Call("<=", x.term, t.high.term))
	if i := slices.Index(within.Values, 0); i >= 0 {
		m.refuse(x, "%s, which is outside the limits of T[…]; check the data, or for a censored value use %s_lccdf", x.describe(i), t.Name)
		return
	} else if !within.IsData() {
		m.addSummand(m.argument(m.Choice(within, graph.Number(0), graph.Number(math.Inf(-1))), call))
	}
	at := func(name string, limit *term) *term {
		return m.tail(tails[name], t.Family, append([]*term{limit}, p...)...)
	}
	low, high := m.outside(t), t.high.term
	var logChance *term
	switch {
	case math.IsInf(high.Constant(), 1):
		logChance = at("lccdf", low)
	case math.IsInf(low.Constant(), -1):
		logChance = at("lcdf", high)
	default: // A difference keeps its digits in the nearer tail.
		below := at("lcdf", low)
		logChance = m.Choice(m.Call("<", below, graph.Number(-math.Ln2)),
			m.Call("log_diff_exp", at("lcdf", high), below), m.Call("log_diff_exp", at("lccdf", low), at("lccdf", high)))
	}
	s, _ := graph.Broadcast(append(terms(args), logChance)...)
	m.addSummand(m.argument(m.Call("*", logChance, graph.Number(-float64(s.Size()/logChance.Size()))), call))
}

// truncatedDraw inverts the distribution function within the range.
func (c *binder) truncatedDraw(t truncation, call *node, args []argument) (draw, shape) {
	chance := func(limit *term, at float64) argument {
		if math.IsInf(limit.Constant(), 0) {
			return c.argument(graph.Number(at), call)
		}
		return c.argument(c.tail(tails["cdf"], t.Family, append([]*term{limit}, terms(args)...)...), call)
	}
	return elementwiseDraw(append([]argument{chance(c.outside(t), 0), chance(t.high.term, 1)}, args...),
		func(b *lanes.Builder, r *lanes.Random, n int, p [][]lanes.Value) []lanes.Value {
			return broadcast(n, p, func(x ...lanes.Value) lanes.Value {
				const least = 1e-13 // of the chance above the range's start, below which rounding leaves too few values
				u := b.MulAdd(r.Uniform(), b.Sub(x[1], x[0]), x[0])
				return t.Quantile(b, b.Select(b.Below(x[0], 1-least), u, b.Const(math.NaN())), x[2:]...)
			})
		})
}
