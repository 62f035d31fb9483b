package formula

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
	arg           *term
}

func (a affine) times(c float64) affine { return affine{c * a.offset, c * a.slope, a.name, a.arg} }

// affineOf writes a term by one of the functions that have [remainders], if it can.
func (g *graph) affineOf(t *term) (affine, bool) {
	if t.tail == noTail {
		return affine{offset: t.constant()}, !math.IsNaN(t.constant())
	}
	switch t = t.written(); {
	case remainders[t.name] != nil:
		return affine{0, 1, t.name, t.args[0]}, true
	case t.kind == pickTerm:
		a, ok := g.affineOf(t.args[0])
		if ok {
			a.arg = g.pick(a.arg, t.shape, t.indices)
		}
		return a, ok
	case !slices.Contains([]string{negation, "+", "-", "*", "/", "fma"}, t.name):
		return affine{}, false
	}
	// All but one of the args must be constants, and so have no tail.
	x, variable := make([]affine, len(t.args)), slices.IndexFunc(t.args, func(arg *term) bool { return arg.tail != noTail })
	for i, arg := range t.args {
		if x[i].offset = arg.constant(); i != variable && (arg.tail != noTail || math.IsNaN(x[i].offset)) {
			return affine{}, false
		}
	}
	var ok bool
	if x[variable], ok = g.affineOf(t.args[variable]); !ok {
		return affine{}, false
	}
	switch t.name {
	case negation:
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
func (g *graph) scaledBy(c float64, t *term) *term {
	switch c {
	case 1:
		return t
	case -1:
		return g.raw(negation, t)
	}
	return g.raw("*", number(c), t)
}

// withoutCancelling returns x + sign·y in a form that keeps its digits, or nil if it has no better one.
func (g *graph) withoutCancelling(x *term, sign float64, y *term) *term {
	a, ok := g.affineOf(x)
	if !ok {
		return nil
	}
	b, ok := g.affineOf(y)
	if b = b.times(sign); !ok {
		return nil
	}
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
	side := g.apply("", func(b *builder, x ...value) value {
		return b.Select(b.Above(b.Add(x[0], x[1]), 0), b.Const(-1), b.Const(1))
	}, u, v)
	gap := g.raw("-", g.raw(f.name, g.raw("*", side, u)), g.raw(f.name, g.raw("*", side, v)))
	return g.scaledBy(a.slope*f.scale, g.raw("*", side, gap))
}

// ratioInRange returns x/y in a form that is not ∞/∞ or 0/0 in a tail, or nil if it has no better one.
func (g *graph) ratioInRange(x, y *term) *term {
	if y.tail != exponentialTail {
		return nil
	}
	if a, b := g.addends(y); a != nil && g.factorise(a).sign() > 0 && g.factorise(b).sign() > 0 {
		if b.tail == noTail || alike(x, b) {
			a, b = b, a
		}
		share := func() *term { return g.raw("inv_logit", g.minus(g.logOf(a), g.logOf(b))) }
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
func (g *graph) addends(t *term) (x, y *term) {
	switch t = t.written(); t.name {
	case "+":
		return t.args[0], t.args[1]
	case "fma":
		return g.raw("*", t.args[0], t.args[1]), t.args[2]
	}
	return nil, nil
}

// alike reports whether two terms were written alike. It gives up on long ones.
func alike(x, y *term) bool {
	left := heavy
	var same func(x, y *term) bool
	same = func(x, y *term) bool {
		if left--; x == y || left < 0 || x.declared || y.declared {
			return x == y
		}
		x, y = x.written(), y.written()
		unnamed := x.kind == variableTerm || x.kind == wholeTerm || x.kind == applyTerm && x.name == ""
		return !unnamed && x.kind == y.kind && x.name == y.name && slices.Equal(x.shape, y.shape) &&
			slices.Equal(x.values, y.values) && slices.Equal(x.indices, y.indices) && slices.EqualFunc(x.args, y.args, same)
	}
	return same(x, y)
}
