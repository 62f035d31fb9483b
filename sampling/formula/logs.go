package formula

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// The log of a term that has a tail is taken without computing the term. The term is written as
// factor·exp(power), in which the factor is of moderate size and has the sign, by
//
//	f·eᵖ × g·eᵠ = fg·eᵖ⁺ᵠ        f·eᵖ + g·eᵠ = (f·eᵖ⁻ᵐ + g·eᵠ⁻ᵐ)·eᵐ, where m = max(p, q)
//
// and its log is then log(factor) + power. Unlike the arithmetic of scaled.go, this is done on
// the terms, so it costs little at run time and can be differentiated.

// factored is factor·exp(power). A nil factor is 1, and a nil power is 0.
type factored struct {
	factor, power *term
	// If these are set, the value is also exp(minuend) - exp(subtrahend), whose log has a form of its own.
	minuend, subtrahend *term
}

// sign is 1 or -1 if every element surely has that sign, and else 0.
func (f factored) sign() float64 {
	if f.factor == nil {
		return 1
	}
	if !f.factor.isData() {
		return 0
	}
	sign := math.Copysign(1, f.factor.values[0])
	for _, x := range f.factor.values {
		if x*sign <= 0 || math.IsNaN(x) {
			return 0
		}
	}
	return sign
}

// logOf returns the logarithm of a term.
func (g *graph) logOf(t *term) *term {
	switch f := g.factorise(t); {
	case f.minuend != nil:
		return g.apply("", binary(special.LogDiffExp).op, f.minuend, f.subtrahend)
	case f.factor == nil:
		return f.power
	default:
		return g.plus(g.raw("log", f.factor), f.power)
	}
}

// logSize returns the logarithm of the size of a value.
func (g *graph) logSize(f factored) *term {
	if f.factor == nil {
		return f.power
	}
	return g.plus(g.raw("log", g.raw("abs", f.factor)), f.power)
}

func (g *graph) factorise(t *term) factored {
	if t.tail == noTail || g.err != nil {
		return factored{factor: t}
	}
	f, ok := g.factored[t]
	if !ok {
		if f = g.factoriseWritten(t.written()); f.power == nil {
			f = factored{factor: t}
		}
		if g.factored == nil {
			g.factored = map[*term]factored{}
		}
		g.factored[t] = f
	}
	return f
}

// factoriseWritten returns no power if there is nothing to gain.
func (g *graph) factoriseWritten(t *term) factored {
	x, arg := t.args[0], func(i int) factored { return g.factorise(t.args[i]) }
	switch {
	case t.kind == pickTerm:
		f := arg(0)
		return factored{factor: g.pickLike(t, f.factor), power: g.pickLike(t, f.power)}
	case t.kind == sumTerm:
		return g.total(arg(0), x.shape)
	case t.selects():
		return g.selection(t, arg(1), arg(2))
	}
	switch t.name {
	case "exp":
		return factored{power: x}
	case "Phi":
		return factored{power: g.raw("log_Phi", x)}
	case "erfc":
		return factored{factor: number(2), power: g.raw("log_Phi", g.scaledBy(-math.Sqrt2, x))}
	case "inv_logit":
		return factored{power: g.raw("log_inv_logit", x)}
	case "log1p_exp":
		return factored{power: g.apply("", logOfSoftplus, x)}
	case "expm1":
		return g.difference(x, number(0))
	case "sinh":
		return g.productOf(factored{factor: number(0.5)}, g.difference(x, g.raw(negation, x)))
	case "cosh":
		return factored{factor: number(0.5), power: g.raw("log_sum_exp", x, g.raw(negation, x))}
	case negation:
		return g.negative(arg(0))
	case "+":
		return g.sumOf(arg(0), arg(1))
	case "-":
		return g.sumOf(arg(0), g.negative(arg(1)))
	case "*":
		return g.productOf(arg(0), arg(1))
	case "/":
		return g.quotient(arg(0), arg(1))
	case "fma":
		return g.sumOf(g.productOf(arg(0), arg(1)), arg(2))
	case "abs":
		return factored{factor: g.raw("abs", orElse(arg(0).factor, 1)), power: arg(0).power}
	case "square":
		return g.raised(arg(0), number(2))
	case "sqrt":
		return g.raised(arg(0), number(0.5))
	case "^", "pow":
		return g.raised(arg(0), t.args[1])
	case multiplying:
		return g.productOfAll(arg(0), x.shape)
	}
	return factored{}
}

// logOfSoftplus is log(log(1 + eˣ)), which is x to the last digit below -37.
func logOfSoftplus(b *builder, x ...value) value {
	const far = -37
	return b.Select(b.Below(x[0], far), x[0], b.Log(special.Log1pExp(b, b.Max(b.Const(far), x[0]))))
}

func orElse(t *term, x float64) *term {
	if t == nil {
		return number(x)
	}
	return t
}

// both applies an operation to two terms, or returns the one that is not nil.
func (g *graph) both(name string, x, y *term) *term {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return g.raw(name, x, y)
}

func (g *graph) plus(x, y *term) *term  { return g.both("+", x, y) }
func (g *graph) times(x, y *term) *term { return g.both("*", x, y) }

func (g *graph) minus(x, y *term) *term {
	if y == nil {
		return x
	}
	return g.raw("-", orElse(x, 0), y)
}

func (g *graph) negative(x factored) factored {
	return factored{g.raw(negation, orElse(x.factor, 1)), x.power, x.subtrahend, x.minuend}
}

func (g *graph) productOf(x, y factored) factored {
	return factored{factor: g.times(x.factor, y.factor), power: g.plus(x.power, y.power)}
}

func (g *graph) quotient(x, y factored) factored {
	if y.factor != nil {
		x.factor = g.raw("/", orElse(x.factor, 1), y.factor)
	}
	return factored{factor: x.factor, power: g.minus(x.power, y.power)}
}

func (g *graph) raised(x factored, exponent *term) factored {
	if x.factor != nil && !(math.Abs(exponent.constant()) < highPower) {
		x = g.bySign(x)
	}
	if x.factor != nil {
		x.factor = g.raw("^", x.factor, exponent)
	}
	if x.power != nil {
		x.power = g.apply("", func(b *builder, x ...value) value { // 0⁰ is 1
			return b.Mul(x[1], b.Select(b.Equals(x[1], 0), b.Max(b.Const(-math.MaxFloat64), x[0]), x[0]))
		}, x.power, exponent)
	}
	return factored{factor: x.factor, power: x.power}
}

// bySign moves the size of the factor into the power, which leaves a factor of -1, 0 or 1.
func (g *graph) bySign(x factored) factored {
	if x.sign() > 0 {
		return factored{power: g.logSize(x)}
	}
	size := g.apply("", func(b *builder, x ...value) value {
		return b.Log(b.Abs(b.Select(b.Equals(x[0], 0), b.Const(1), x[0])))
	}, x.factor)
	return factored{factor: g.raw("sign", x.factor), power: g.plus(size, x.power)}
}

func (g *graph) productOfAll(x factored, s shape) factored {
	x = g.bySign(x)
	if x.factor != nil {
		x.factor = g.fold("*", g.spread(x.factor, s))
	}
	return factored{factor: x.factor, power: g.sum(g.spread(x.power, s))}
}

func (g *graph) sumOf(x, y factored) factored {
	switch {
	case x.power == nil && y.power == nil:
		return factored{factor: g.raw("+", x.factor, y.factor)}
	case x.sign()*y.sign() > 0:
		return factored{factor: number(x.sign()), power: g.raw("log_sum_exp", g.logSize(x), g.logSize(y))}
	case x.sign() > 0 && y.sign() < 0:
		return g.difference(g.logSize(x), g.logSize(y))
	case x.sign() < 0 && y.sign() > 0:
		return g.difference(g.logSize(y), g.logSize(x))
	}
	power := g.shift(g.raw("fmax", g.rank(x), g.rank(y)))
	return factored{factor: g.raw("+", g.factorAt(x, power), g.factorAt(y, power)), power: power}
}

// difference returns eˣ - eʸ. One of the two expm1 is of 0, so they do not cancel.
func (g *graph) difference(x, y *term) factored {
	power := g.shift(g.raw("fmax", x, y))
	factor := g.apply("", func(b *builder, x ...value) value {
		return b.Sub(special.Expm1(b, b.Sub(x[0], x[2])), special.Expm1(b, b.Sub(x[1], x[2])))
	}, x, y, power)
	return factored{factor, power, x, y}
}

func (g *graph) total(x factored, s shape) factored {
	if x.power == nil {
		return factored{}
	}
	power := g.shift(g.fold("fmax", g.rank(x)))
	factor := g.sum(g.spread(g.factorAt(x, power), s))
	if x.sign() > 0 {
		return factored{power: g.raw("+", g.raw("log", factor), power)}
	}
	return factored{factor: factor, power: power}
}

// rank returns the power, but -∞ where the factor is 0, since that element must not set the scale of a sum.
func (g *graph) rank(x factored) *term {
	if x.sign() != 0 {
		return orElse(x.power, 0)
	}
	return g.apply("", func(b *builder, x ...value) value { return ifElse(b, x[0], x[1], b.Const(math.Inf(-1))) }, x.factor, orElse(x.power, 0))
}

// shift makes a power finite, to be taken out of a sum. Any such number would do, so it has no derivative.
func (g *graph) shift(power *term) *term {
	return g.apply("", func(b *builder, x ...value) value {
		finite := b.Min(b.Const(math.MaxFloat64), b.Max(b.Const(-math.MaxFloat64), x[0]))
		return b.Primitive(finite, x, func(int) value { return b.Const(0) })
	}, power)
}

// factorAt returns the factor that a value has at a power no lower than its rank.
func (g *graph) factorAt(x factored, power *term) *term {
	const largest = 700 // keeps the exponential finite, where a factor of 0 has a higher power
	return g.apply("", func(b *builder, x ...value) value {
		return b.Mul(x[0], b.Exp(b.Min(b.Const(largest), b.Sub(x[1], x[2]))))
	}, orElse(x.factor, 1), orElse(x.power, 0), power)
}

// pickLike picks from a part of a value what pick takes from the value.
func (g *graph) pickLike(pick, part *term) *term {
	if part == nil || part.size() == 1 {
		return part
	}
	return g.pick(part, pick.shape, pick.indices)
}

// selection chooses between the factors, and between the powers, as t does between the values.
func (g *graph) selection(t *term, yes, no factored) factored {
	either := func(yes, no *term, absent float64) *term {
		if yes == nil && no == nil {
			return nil
		}
		args := []*term{t.args[0], orElse(yes, absent), orElse(no, absent)}
		s, _ := common(args)
		return g.add(&term{kind: t.kind, shape: s, args: args, op: t.op})
	}
	return factored{factor: either(yes.factor, no.factor, 1), power: either(yes.power, no.power, 0)}
}

// EvalLog returns the logarithm of the size of the value at x, and its sign: -1, 0 or 1. They are right
// where the value itself is past the range of a float64, as exp(-1000 - x^2) and Phi(-50 * x) are.
func (e *Expression) EvalLog(b *lanes.Builder, x lanes.Array) (logSize, sign lanes.Value) {
	g := &graph{faults: &faults{}, room: MaxElements, operations: math.MinInt}
	f := g.factorise(e.root)
	roots := []*term{g.logSize(f), g.raw("sign", orElse(f.factor, 1))}
	if g.checkStorage(roots); g.err != nil { // It is too large to write out again.
		y := e.Eval(b, x)
		return b.Log(b.Abs(y)), operations["sign"].op(b, y)
	}
	emitter := newEmitter(b, x, roots, &tables{})
	logSize, sign = emitter.elements(roots[0])(lanes.I(0)), emitter.elements(roots[1])(lanes.I(0))
	return logSize, b.Select(b.Equals(logSize, math.Inf(-1)), b.Const(0), sign)
}
