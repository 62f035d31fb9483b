package graph

import (
	"math"
	"slices"
)

// Some differences and ratios lose all their digits in a tail, as 1 - Phi(x) does from x = 8.3.
// They are rewritten as they are made, by these identities, where F is Phi or inv_logit:
//
//	1 - F(x) = F(-x)    F(a) - F(b) = F(-b) - F(-a)    exp(x) - 1 = expm1(x)
//	a / (a + b) = inv_logit(log a - log b)             exp(a) / exp(b) = exp(a - b)

// stretched is the function scale·name(stretch·x).
type stretched struct {
	scale   float64
	name    string
	stretch float64
}

// remainders gives a function less one of its limits, by the function's name and the limit.
var remainders = map[string]map[float64]stretched{
	"Phi":       {1: {-1, "Phi", -1}},
	"inv_logit": {1: {-1, "inv_logit", -1}},
	"erf":       {1: {-1, "erfc", 1}, -1: {1, "erfc", -1}},
	"erfc":      {2: {-1, "erfc", -1}, 1: {-1, "erf", 1}},
	"tanh":      {1: {-2, "inv_logit", -2}, -1: {2, "inv_logit", 2}},
	"exp":       {1: {1, "expm1", 1}},
	"expm1":     {-1: {1, "exp", 1}},
}

// sigmoids gives a function, up to a constant, as a distribution function that is symmetric about 0.
var sigmoids = map[string]stretched{
	"Phi": {1, "Phi", 1}, "erf": {2, "Phi", math.Sqrt2}, "erfc": {2, "Phi", -math.Sqrt2},
	"inv_logit": {1, "inv_logit", 1}, "tanh": {2, "inv_logit", 2},
}

// affine is offset + slope·name(arg). A constant has no slope.
type affine struct {
	offset, slope float64
	name          string
	arg           *Term
}

func (a affine) times(c float64) affine { return affine{c * a.offset, c * a.slope, a.name, a.arg} }

// affineOf writes a term by one of the functions that have [remainders], if it can.
func (g *Graph) affineOf(t *Term) (affine, bool) {
	if t.tail == noTail {
		return affine{offset: t.Constant()}, !math.IsNaN(t.Constant())
	}
	t = t.Written()
	// All but one of the args of some arithmetic must be constants.
	variable := slices.IndexFunc(t.Args, func(arg *Term) bool { return arg.tail != noTail })
	isVariable := func(arg *Term) bool { return arg.tail != noTail || math.IsNaN(arg.Constant()) }
	switch {
	case remainders[t.Name] != nil:
		return affine{0, 1, t.Name, t.Args[0]}, true
	case t.Kind != GatherTerm && !slices.Contains([]string{Negation, "+", "-", "*", "/", "fma"}, t.Name),
		slices.ContainsFunc(t.Args[:variable], isVariable), slices.ContainsFunc(t.Args[variable+1:], isVariable):
		return affine{}, false
	}
	x := make([]affine, len(t.Args))
	for i, arg := range t.Args {
		var ok bool
		if x[i], ok = g.affineOf(arg); !ok {
			return affine{}, false
		}
	}
	if t.Kind == GatherTerm {
		x[0].arg = g.Gather(x[0].arg, t.Shape, t.indices)
		return x[0], true
	}
	switch t.Name {
	case Negation:
		return x[0].times(-1), true
	case "+":
		return x[0].plus(x[1]), true
	case "-":
		return x[0].plus(x[1].times(-1)), true
	case "*":
		return x[0].by(x[1]), true
	case "/":
		return x[0].times(1 / x[1].offset), variable == 0
	}
	return x[0].by(x[1]).plus(x[2]), true
}

// plus adds two forms, of which one at least is a constant.
func (a affine) plus(b affine) affine {
	if a.arg == nil {
		a, b = b, a
	}
	a.offset += b.offset
	return a
}

// by multiplies two forms, of which one at least is a constant.
func (a affine) by(b affine) affine {
	if a.arg == nil {
		a, b = b, a
	}
	return a.times(b.offset)
}

// scaledBy returns c·t.
func (g *Graph) scaledBy(c float64, t *Term) *Term {
	switch c {
	case 1:
		return t
	case -1:
		return g.raw(Negation, t)
	}
	return g.raw("*", Number(c), t)
}

// withoutCancelling returns x + sign·y in a form that keeps its digits, or nil if it has no better one.
func (g *Graph) withoutCancelling(x *Term, sign float64, y *Term) *Term {
	a, ok := g.affineOf(x)
	if !ok {
		return nil
	}
	b, ok := g.affineOf(y)
	if !ok {
		return nil
	}
	b = b.times(sign)
	if a.arg == nil || b.arg == nil {
		sum := a.plus(b)
		r, ok := remainders[sum.name][-sum.offset/sum.slope]
		if !ok {
			return nil
		}
		return g.scaledBy(sum.slope*r.scale, g.raw(r.name, g.scaledBy(r.stretch, sum.arg)))
	}
	f, ok := sigmoids[a.name]
	if !ok || a.name != b.name || a.offset != -b.offset || a.slope != -b.slope {
		return nil
	}
	// Both points are mirrored if they lie more in the upper tail, where the function is near 1.
	u, v := g.scaledBy(f.stretch, a.arg), g.scaledBy(f.stretch, b.arg)
	side := g.Apply(func(b *builder, x ...value) value {
		return b.Select(b.Above(b.Add(x[0], x[1]), 0), b.Const(-1), b.Const(1))
	}, u, v)
	gap := g.raw("-", g.raw(f.name, g.raw("*", side, u)), g.raw(f.name, g.raw("*", side, v)))
	return g.scaledBy(a.slope*f.scale, g.raw("*", side, gap))
}

// ratioInRange returns x/y in a form that is not ∞/∞ or 0/0 in a tail, or nil if it has no better one.
func (g *Graph) ratioInRange(x, y *Term) *Term {
	if y.tail != exponentialTail {
		return nil
	}
	if a, b := g.addends(y); a != nil && g.factorise(a).sign() > 0 && g.factorise(b).sign() > 0 {
		if b.tail == noTail || alike(x, b) {
			a, b = b, a
		}
		share := func() *Term { return g.raw("inv_logit", g.minus(g.logOf(a), g.logOf(b))) }
		if alike(x, a) {
			return share()
		} else if x.tail == noTail && a.tail == noTail {
			return g.raw("*", g.raw("/", x, a), share())
		}
	}
	if x.tail != exponentialTail {
		return nil
	}
	quotient := g.quotient(g.factorise(x), g.factorise(y))
	if quotient.power == nil {
		return nil
	}
	return g.times(quotient.factor, g.raw("exp", quotient.power))
}

// addends returns the two terms that a sum was written with, or nil.
func (g *Graph) addends(t *Term) (x, y *Term) {
	switch t = t.Written(); t.Name {
	case "+":
		return t.Args[0], t.Args[1]
	case "fma":
		return g.raw("*", t.Args[0], t.Args[1]), t.Args[2]
	}
	return nil, nil
}

// alike reports whether two terms were written alike. It gives up on long ones.
func alike(x, y *Term) bool {
	left := 64 // comparisons
	var same func(x, y *Term) bool
	same = func(x, y *Term) bool {
		left--
		if x == y || left < 0 || x.IsParameter || y.IsParameter {
			return x == y
		}
		x, y = x.Written(), y.Written()
		unnamed := x.Kind == VariableTerm || x.Kind == WholeTerm || x.Kind == ApplyTerm && x.Name == ""
		return !unnamed && x.Kind == y.Kind && x.Name == y.Name && slices.Equal(x.Shape, y.Shape) &&
			slices.Equal(x.Values, y.Values) && slices.Equal(x.indices, y.indices) && slices.EqualFunc(x.Args, y.Args, same)
	}
	return same(x, y)
}
