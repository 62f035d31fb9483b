package formula

import (
	"math"
	"slices"
)

// A formula is computed as it is written, except where that would underflow, overflow or cancel in a
// tail. This file says which terms may, and where they are rewritten: cancel.go has the rules for
// differences and ratios, and logs.go those for logarithms.

// tail says how a term can leave the range of a float64.
type tail int

const (
	noTail          tail = iota
	powerTail            // as a high power or a long product does
	exponentialTail      // as exp and Phi do
)

// highPower is the least constant exponent that gives a tail. Below it, a base within 1e±30 stays in range.
const highPower = 10

var (
	exponentials = []string{"exp", "expm1", "sinh", "cosh", "tanh", "Phi", "erf", "erfc", "inv_logit", "log1p_exp"}
	arithmetic   = []string{negation, "+", "-", "*", "/", "fma", "abs", "square", "sqrt"}
)

// tailOf returns the tail of a term, from those of its args.
func tailOf(t *term) (widest tail) {
	var passed []*term
	switch {
	case slices.Contains(exponentials, t.name):
		return exponentialTail
	case t.name == "^" || t.name == "pow":
		if math.Abs(t.args[1].constant()) < highPower {
			return t.args[0].tail
		}
		return max(powerTail, t.args[0].tail)
	case t.selects():
		passed = t.args[1:]
	case t.kind == pickTerm, t.kind == sumTerm, slices.Contains(arithmetic, t.name):
		passed = t.args
	}
	for _, arg := range passed {
		widest = max(widest, arg.tail)
	}
	return widest
}

// selects reports whether each element of a term is that of its second arg or of its third.
func (t *term) selects() bool { return t.kind == choiceTerm || t.name == "ifelse" || t.name == joining }

// written returns a term that has a tail as it was before it was computed or expanded.
func (t *term) written() *term {
	if t.source != nil {
		return t.source
	}
	return t
}

// uncounted calls a rule of rewriting. Whatever it makes counts as one operation, since the limit is on what is written.
func (g *graph) uncounted(rule func() *term) *term {
	before := g.operations
	g.operations = math.MinInt
	t := rule()
	if g.operations = before; t != nil && !g.affords(1) {
		return unknown()
	}
	return t
}

// inTails returns an operation in a form that holds far into the tails, or nil if the plain one is as good.
func (g *graph) inTails(name string, args []*term) *term {
	if g.err != nil || !slices.ContainsFunc(args, func(arg *term) bool { return arg.tail != noTail }) {
		return nil
	}
	s, _ := common(args)
	return g.uncounted(func() *term {
		if t := g.rewritten(name, args); t != nil {
			return g.spread(t, s)
		}
		return nil
	})
}

func (g *graph) rewritten(name string, args []*term) *term {
	x, one := args[0], number(1)
	switch name {
	case "+":
		return g.withoutCancelling(x, 1, args[1])
	case "-":
		return g.withoutCancelling(x, -1, args[1])
	case "/":
		return g.ratioInRange(x, args[1])
	case "log":
		return g.logOf(x)
	case "log2":
		return g.apply("", unary(toBase(2)).op, g.logOf(x))
	case "log10":
		return g.apply("", unary(toBase(10)).op, g.logOf(x))
	case "log1p":
		return g.logOfOnePlus(x)
	case "log1m":
		return g.logOfOnePlus(g.raw(negation, x))
	case "logit":
		return g.raw("-", g.logOf(x), g.logOf(g.do("-", one, x)))
	case "log_mix":
		if x.tail == exponentialTail && x.written().name == "inv_logit" {
			return g.raw("log_sum_exp", g.raw("+", g.logOf(x), args[1]), g.raw("+", g.logOf(g.do("-", one, x)), args[2]))
		}
	}
	return nil
}

// logOfOnePlus returns log(1 + x), or nil if that would lose the digits that log1p keeps for a small x.
func (g *graph) logOfOnePlus(x *term) *term {
	if sum := g.withoutCancelling(number(1), 1, x); sum != nil {
		return g.logOf(sum)
	}
	if g.factorise(x).sign() == 0 {
		return nil
	}
	return g.logOf(g.raw("+", number(1), x))
}
