package graph

import (
	"cmp"
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/special"
)

// The log of a term that has a tail is taken without computing the term. The term is written as
// factor·exp(power), in which the factor is of moderate size and has the sign, by
//
//	f·eᵖ × g·eᵠ = fg·eᵖ⁺ᵠ        f·eᵖ + g·eᵠ = (f·eᵖ⁻ᵐ + g·eᵠ⁻ᵐ)·eᵐ, where m = max(p, q)
//
// and its log is then log(factor) + power. This is the log-sum-exp trick, applied to
// the terms, so it costs little at run time and can be differentiated.

// factored is factor·exp(power). A nil factor is 1, and a nil power is 0.
type factored struct {
	factor, power *Term
	// If these are set, the value is also exp(minuend) - exp(subtrahend), whose log has a form of its own.
	minuend, subtrahend *Term
}

// sign is 1 or -1 if every element surely has that sign, and else 0.
func (f factored) sign() float64 {
	if f.factor == nil {
		return 1
	}
	if !f.factor.IsData() {
		return 0
	}
	sign := math.Copysign(1, f.factor.Values[0])
	for _, x := range f.factor.Values {
		if x*sign <= 0 || math.IsNaN(x) {
			return 0
		}
	}
	return sign
}

// logOf returns the logarithm of a term.
func (g *Graph) logOf(t *Term) *Term {
	switch f := g.factorise(t); {
	case f.minuend != nil:
		return g.Apply(binary(special.LogDiffExp).op, f.minuend, f.subtrahend)
	case f.factor == nil:
		return f.power
	default:
		return g.plus(g.raw("log", f.factor), f.power)
	}
}

// logSize returns the logarithm of the size of a value.
func (g *Graph) logSize(f factored) *Term {
	if f.factor == nil {
		return f.power
	}
	return g.plus(g.raw("log", g.raw("abs", f.factor)), f.power)
}

func (g *Graph) factorise(t *Term) factored {
	f, known := g.factored[t]
	if !known && t.tail != noTail && g.Err == nil {
		f = g.factoriseWritten(t.Written())
		g.factored[t] = f
	}
	if f.power == nil {
		return factored{factor: t}
	}
	return f
}

// factoriseWritten returns no power if there is nothing to gain.
func (g *Graph) factoriseWritten(t *Term) factored {
	x := t.Args[0]
	arg := func(i int) factored { return g.factorise(t.Args[i]) }
	switch {
	case t.Kind == GatherTerm:
		f := arg(0)
		return factored{factor: g.gatherLike(t, f.factor), power: g.gatherLike(t, f.power)}
	case t.Kind == SumTerm:
		return g.total(arg(0), x.Shape)
	case t.selects():
		return g.selection(t, arg(1), arg(2))
	}
	switch t.Name {
	case "exp":
		return factored{power: x}
	case "Phi":
		return factored{power: g.raw("log_Phi", x)}
	case "erfc":
		return factored{factor: Number(2), power: g.raw("log_Phi", g.scaledBy(-math.Sqrt2, x))}
	case "inv_logit":
		return factored{power: g.raw("log_inv_logit", x)}
	case "log1p_exp":
		return factored{power: g.Apply(logOfSoftplus, x)}
	case "expm1":
		return g.difference(x, Number(0))
	case "sinh":
		return g.productOf(factored{factor: Number(0.5)}, g.difference(x, g.raw(Negation, x)))
	case "cosh":
		return factored{factor: Number(0.5), power: g.raw("log_sum_exp", x, g.raw(Negation, x))}
	case Negation:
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
		return g.raised(arg(0), Number(2))
	case "sqrt":
		return g.raised(arg(0), Number(0.5))
	case "^", "pow":
		return g.raised(arg(0), t.Args[1])
	case multiplying:
		return g.productOfAll(arg(0), x.Shape)
	}
	return factored{}
}

// logOfSoftplus is log(log(1 + eˣ)), which is x to the last digit below -37.
func logOfSoftplus(b *builder, x ...value) value {
	const far = -37
	return b.Select(b.Below(x[0], far), x[0], b.Log(special.Log1pExp(b, b.Max(b.Const(far), x[0]))))
}

func orElse(t *Term, x float64) *Term {
	if t == nil {
		return Number(x)
	}
	return t
}

// both applies an operation to two terms, or returns the one that is not nil.
func (g *Graph) both(name string, x, y *Term) *Term {
	switch {
	case x == nil:
		return y
	case y == nil:
		return x
	}
	return g.raw(name, x, y)
}

func (g *Graph) plus(x, y *Term) *Term  { return g.both("+", x, y) }
func (g *Graph) times(x, y *Term) *Term { return g.both("*", x, y) }

func (g *Graph) minus(x, y *Term) *Term {
	if y == nil {
		return x
	}
	return g.raw("-", orElse(x, 0), y)
}

func (g *Graph) negative(x factored) factored {
	return factored{g.raw(Negation, orElse(x.factor, 1)), x.power, x.subtrahend, x.minuend}
}

func (g *Graph) productOf(x, y factored) factored {
	return factored{factor: g.times(x.factor, y.factor), power: g.plus(x.power, y.power)}
}

func (g *Graph) quotient(x, y factored) factored {
	if y.factor != nil {
		x.factor = g.raw("/", orElse(x.factor, 1), y.factor)
	}
	return factored{factor: x.factor, power: g.minus(x.power, y.power)}
}

func (g *Graph) raised(x factored, exponent *Term) factored {
	if x.factor != nil && !(math.Abs(exponent.Constant()) < highPower) {
		x = g.bySign(x)
	}
	if x.factor != nil {
		x.factor = g.raw("^", x.factor, exponent)
	}
	if x.power != nil {
		x.power = g.Apply(func(b *builder, x ...value) value { // 0⁰ is 1
			return b.Mul(x[1], b.Select(b.Equals(x[1], 0), b.Max(b.Const(-math.MaxFloat64), x[0]), x[0]))
		}, x.power, exponent)
	}
	return factored{factor: x.factor, power: x.power}
}

// bySign moves the size of the factor into the power, which leaves a factor of -1, 0, 1 or NaN.
func (g *Graph) bySign(x factored) factored {
	if x.sign() > 0 {
		return factored{power: g.logSize(x)}
	}
	size := g.Apply(func(b *builder, x ...value) value {
		return b.Log(b.Abs(b.Select(b.Equals(x[0], 0), b.Const(1), x[0])))
	}, x.factor)
	power := g.plus(size, x.power)
	return factored{factor: g.IfMissing(power, Number(math.NaN()), g.raw("sign", x.factor)), power: power}
}

func (g *Graph) productOfAll(x factored, s Shape) factored {
	x = g.bySign(x)
	if x.factor != nil {
		x.factor = g.Fold("*", g.Expand(x.factor, s))
	}
	return factored{factor: x.factor, power: g.Sum(g.Expand(x.power, s))}
}

func (g *Graph) sumOf(x, y factored) factored {
	switch {
	case x.power == nil && y.power == nil:
		return factored{factor: g.raw("+", x.factor, y.factor)}
	case x.sign()*y.sign() > 0:
		return factored{factor: Number(x.sign()), power: g.raw("log_sum_exp", g.logSize(x), g.logSize(y))}
	case x.sign() > 0 && y.sign() < 0:
		return g.difference(g.logSize(x), g.logSize(y))
	case x.sign() < 0 && y.sign() > 0:
		return g.difference(g.logSize(y), g.logSize(x))
	}
	power := g.shift(g.raw("fmax", g.rank(x), g.rank(y)))
	return factored{factor: g.raw("+", g.factorAt(x, power), g.factorAt(y, power)), power: power}
}

// difference returns eˣ - eʸ. One of the two expm1 is of 0, so they do not cancel.
func (g *Graph) difference(x, y *Term) factored {
	power := g.shift(g.raw("fmax", x, y))
	factor := g.Apply(func(b *builder, x ...value) value {
		return b.Sub(special.Expm1(b, b.Sub(x[0], x[2])), special.Expm1(b, b.Sub(x[1], x[2])))
	}, x, y, power)
	return factored{factor, power, x, y}
}

func (g *Graph) total(x factored, s Shape) factored {
	if x.power == nil {
		return factored{}
	}
	power := g.shift(g.Fold("fmax", g.rank(x)))
	factor := g.Sum(g.Expand(g.factorAt(x, power), s))
	if x.sign() > 0 {
		return factored{power: g.raw("+", g.raw("log", factor), power)}
	}
	return factored{factor: factor, power: power}
}

// rank returns the power, but -∞ where the factor is 0, since that element must not set the scale of a sum.
func (g *Graph) rank(x factored) *Term {
	if x.sign() != 0 {
		return orElse(x.power, 0)
	}
	return g.raw("ifelse", x.factor, orElse(x.power, 0), Number(math.Inf(-1)))
}

// shift makes a power finite, to be taken out of a sum. Any such number would do, so it has no derivative.
func (g *Graph) shift(power *Term) *Term {
	return g.Apply(func(b *builder, x ...value) value {
		finite := b.Min(b.Const(math.MaxFloat64), b.Max(b.Const(-math.MaxFloat64), x[0]))
		return b.Primitive(finite, x, func(int) value { return b.Const(0) })
	}, power)
}

// factorAt returns the factor that a value has at a power no lower than its rank.
func (g *Graph) factorAt(x factored, power *Term) *Term {
	const largest = 700 // keeps the exponential finite, where a factor of 0 has a higher power
	return g.Apply(func(b *builder, x ...value) value {
		return b.Mul(x[0], b.Exp(b.Min(b.Const(largest), b.Sub(x[1], x[2]))))
	}, orElse(x.factor, 1), orElse(x.power, 0), power)
}

// gatherLike takes from a part of a value the elements that a gather takes from the value.
func (g *Graph) gatherLike(gather, part *Term) *Term {
	if part == nil || part.Size() == 1 {
		return part
	}
	return g.Gather(part, gather.Shape, gather.indices)
}

// selection chooses between the factors, and between the powers, as t does between the values.
func (g *Graph) selection(t *Term, yes, no factored) factored {
	either := func(yes, no *Term, absent float64) *Term {
		if yes == nil && no == nil {
			return nil
		}
		args := []*Term{t.Args[0], orElse(yes, absent), orElse(no, absent)}
		s, _ := Broadcast(args...)
		return g.add(&Term{Kind: t.Kind, Shape: s, Args: args, op: t.op})
	}
	return factored{factor: either(yes.factor, no.factor, 1), power: either(yes.power, no.power, 0)}
}

// InLogs returns the logarithm of the size of a term, and its sign. Every sum, product and power in it is factored, so
// they are right even where it or its parts are past the range of a float64. There 0·∞ is 0. They are not to be differentiated.
func InLogs(t *Term) []*Term {
	g := New(&source.Faults{})
	g.operations = math.MinInt
	f := g.factorise(g.widened(t, map[*Term]*Term{}))
	roots := []*Term{g.rank(f), orElse(f.factor, 1)}
	g.CheckStorage(roots...)
	if g.Err != nil { // It is too large to write out again.
		g = New(&source.Faults{})
		return []*Term{g.raw("log", g.raw("abs", t)), g.raw("sign", t)}
	}
	return roots
}

// widened returns a term that is right whenever its own value is in range, and notes its factored form.
func (g *Graph) widened(t *Term, done map[*Term]*Term) *Term {
	if done[t] != nil || g.Err != nil {
		return cmp.Or(done[t], t)
	}
	widen := func(arg *Term) *Term { return g.widened(arg, done) }
	plain, written := t, t.Written().withArgs(widen)
	if len(t.Args) > 0 {
		plain = g.add(t.withArgs(widen))
	}
	var f factored
	switch {
	case written.Name == "log":
		plain = g.Apply(firstInRange, plain, g.logOf(written.Args[0]))
	case written.Name == "log1p":
		sum := g.sumOf(factored{power: Number(0)}, g.factorise(written.Args[0]))
		plain = g.Apply(firstInRange, plain, g.plus(g.raw("log", sum.factor), sum.power))
	case len(written.Args) > 0 && g.Err == nil:
		f = g.factoriseWritten(written)
	}
	if f.power == nil {
		f = g.bySign(factored{factor: plain})
	} else {
		f = g.bySign(f)
		plain = g.Apply(firstInRange, plain, g.times(f.factor, g.raw("exp", g.rank(f))))
	}
	done[t], g.factored[plain] = plain, f
	return plain
}

// firstInRange returns the first number, unless that may have overflowed or underflowed.
func firstInRange(b *builder, x ...value) value {
	size := b.Abs(x[0])
	return b.Select(lanes.IsEqual(b.Max(b.Min(size, b.Const(math.MaxFloat64)), b.Const(0x1p-1022)), size), x[0], x[1])
}
