package graph

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// Operation is an operator or a function that acts element by element.
type Operation struct {
	Usage      string // its arguments
	op         lanes.Elementwise
	IsOperator bool
}

// Negation is the name of unary minus.
const Negation = "-x"

// Operations has each by its name, which is Stan's. A new line here is a new function of the language.
// A test gives 1 or 0, and takes all but 0 as true.
var Operations = map[string]Operation{
	Negation: {"x", unary((*builder).Neg).op, true},
	"+":      operator((*builder).Add),
	"-":      operator((*builder).Sub),
	"*":      operator((*builder).Mul),
	"/":      operator((*builder).Div),
	"^":      operator(special.Pow),
	"<":      operator(less),
	">":      operator(func(b *builder, x, y value) value { return less(b, y, x) }),
	"<=":     operator(atMost),
	">=":     operator(func(b *builder, x, y value) value { return atMost(b, y, x) }),
	"==":     operator(func(b *builder, x, y value) value { return truth(b, x, lanes.Equal, y) }),
	"!=":     operator(func(b *builder, x, y value) value { return truth(b, x, lanes.Unequal, y) }),
	"&&":     operator(func(b *builder, x, y value) value { return ifElse(b, x, isTrue(b, y), b.Const(0)) }),
	"||":     operator(func(b *builder, x, y value) value { return ifElse(b, x, b.Const(1), isTrue(b, y)) }),
	"not":    unary(func(b *builder, x value) value { return truth(b, x, lanes.Equal, b.Const(0)) }),
	"ifelse": ternary("test, yes, no", ifElse),

	"abs":    unary((*builder).Abs),
	"sign":   unary(sign),
	"floor":  unary((*builder).Floor),
	"ceil":   unary(func(b *builder, x value) value { return b.Sub(b.Const(0), b.Floor(b.Neg(x))) }),
	"round":  unary(special.Round),
	"fmin":   binary((*builder).Min),
	"fmax":   binary((*builder).Max),
	"fma":    ternary("x, y, z", (*builder).MulAdd),
	"square": unary(func(b *builder, x value) value { return b.Mul(x, x) }),
	"sqrt":   unary((*builder).Sqrt),
	"pow":    binary(special.Pow),

	"exp":   unary((*builder).Exp),
	"expm1": unary(special.Expm1),
	"log":   unary((*builder).Log),
	"log2":  unary(logarithm(2)),
	"log10": unary(logarithm(10)),
	"log1p": unary(special.Log1p),
	"log1m": unary(func(b *builder, x value) value { return special.Log1p(b, b.Neg(x)) }),

	"sin": unary(special.Sin), "cos": unary(special.Cos), "tan": unary(special.Tan),
	"asin": unary(special.Asin), "acos": unary(special.Acos), "atan": unary(special.Atan),
	"sinh": unary(special.Sinh), "cosh": unary(special.Cosh), "tanh": unary(special.Tanh),
	"atan2": binary(special.Atan2), "hypot": binary(special.Hypot),
	"wrap": unary(func(b *builder, x value) value { return special.Wrap(b, x, 2*math.Pi) }),

	"logit":         unary(special.Logit),
	"inv_logit":     unary(special.InvLogit),
	"log_inv_logit": unary(special.LogInvLogit),
	"log1p_exp":     unary(special.Log1pExp),
	"log1m_exp":     unary(special.Log1mExp),
	"log_sum_exp":   binary(special.LogSumExp),
	"log_diff_exp":  binary(special.LogDiffExp),
	"log_mix":       ternary("weight, log_first, log_second", special.LogMix),

	"lgamma":  unary(special.Lgamma),
	"digamma": unary(special.Digamma),
	"lbeta":   binary(special.LogBeta),
	"erf":     unary(special.Erf),
	"erfc":    unary(special.Erfc),
	"Phi":     unary(special.Phi),
	"log_Phi": unary(special.LogPhi),
	"inv_Phi": unary(special.InvPhi),
}

func unary(f func(b *builder, x value) value) Operation {
	return Operation{Usage: "x", op: func(b *builder, x ...value) value { return f(b, x[0]) }}
}

func binary(f func(b *builder, x, y value) value) Operation {
	return Operation{Usage: "x, y", op: func(b *builder, x ...value) value { return f(b, x[0], x[1]) }}
}

func operator(f func(b *builder, x, y value) value) Operation {
	o := binary(f)
	o.IsOperator = true
	return o
}

func ternary(usage string, f func(b *builder, x, y, z value) value) Operation {
	return Operation{Usage: usage, op: func(b *builder, x ...value) value { return f(b, x[0], x[1], x[2]) }}
}

func truth(b *builder, x value, compare lanes.Compare, y value) value {
	return b.Flag(lanes.Test{X: x, Compare: compare, Y: y})
}

func isTrue(b *builder, x value) value  { return truth(b, x, lanes.Unequal, b.Const(0)) }
func less(b *builder, x, y value) value { return truth(b, x, lanes.Less, y) }

func sign(b *builder, x value) value { return b.Sub(less(b, b.Const(0), x), less(b, x, b.Const(0))) }

func atMost(b *builder, x, y value) value {
	return b.Select(lanes.IsEqual(x, y), b.Const(1), less(b, x, y))
}

func ifElse(b *builder, test, yes, no value) value {
	return b.Select(lanes.Test{X: test, Compare: lanes.Unequal, Y: b.Const(0)}, yes, no)
}

func logarithm(base float64) func(b *builder, x value) value {
	return func(b *builder, x value) value { return toBase(base)(b, b.Log(x)) }
}

func toBase(base float64) func(b *builder, log value) value {
	return func(b *builder, log value) value { return special.ToBase(b, log, base) }
}
