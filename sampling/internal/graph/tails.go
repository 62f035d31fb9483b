package graph

import (
	"math"
	"slices"
)

// A model is computed as it is written, except where that would underflow, overflow or cancel in a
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
	arithmetic   = []string{Negation, "+", "-", "*", "/", "fma", "abs", "square", "sqrt"}
)

// tailOf returns the tail of a term, from those of its args.
func tailOf(t *Term) (widest tail) {
	var passed []*Term
	switch {
	case slices.Contains(exponentials, t.Name):
		return exponentialTail
	case t.Name == "^" || t.Name == "pow":
		if math.Abs(t.Args[1].Constant()) < highPower {
			return t.Args[0].tail
		}
		return max(powerTail, t.Args[0].tail)
	case t.selects():
		passed = t.Args[1:]
	case t.Kind == GatherTerm, t.Kind == SumTerm, slices.Contains(arithmetic, t.Name):
		passed = t.Args
	}
	for _, arg := range passed {
		widest = max(widest, arg.tail)
	}
	return widest
}

// HasTail reports whether a term may be past the range of a float64, and still have a logarithm.
func (t *Term) HasTail() bool { return t.tail != noTail }

// selects reports whether each element of a term is that of its second arg or of its third.
func (t *Term) selects() bool { return t.Kind == ChoiceTerm || t.Name == "ifelse" || t.Name == joining }

// from notes that a new term was computed or expanded from another, and returns the new one.
func (t *Term) from(source *Term) *Term {
	if source.tail != noTail {
		t.tail, t.source = source.tail, source
	}
	return t
}

// Written returns a term that has a tail as it was before it was computed or expanded.
func (t *Term) Written() *Term {
	if t.source != nil {
		return t.source
	}
	return t
}

// uncounted calls a rule of rewriting. Whatever it makes counts as one operation, since the limit is on what is written.
func (g *Graph) uncounted(rule func() *Term) *Term {
	before := g.operations
	g.operations = math.MinInt
	t := rule()
	g.operations = before
	if t != nil && !g.Affords(1) {
		return Unknown()
	}
	return t
}

// inTails returns an operation in a form that holds far into the tails, or nil if the plain one is as good.
func (g *Graph) inTails(name string, args []*Term) *Term {
	if g.Err != nil || !slices.ContainsFunc(args, func(arg *Term) bool { return arg.tail != noTail }) {
		return nil
	}
	s, _ := Broadcast(args...)
	return g.uncounted(func() *Term {
		if t := g.rewritten(name, args); t != nil {
			return g.Expand(t, s)
		}
		return nil
	})
}

func (g *Graph) rewritten(name string, args []*Term) *Term {
	x, one := args[0], Number(1)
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
		return g.Apply(unary(toBase(2)).op, g.logOf(x))
	case "log10":
		return g.Apply(unary(toBase(10)).op, g.logOf(x))
	case "log1p":
		return g.logOfOnePlus(x)
	case "log1m":
		return g.logOfOnePlus(g.raw(Negation, x))
	case "logit":
		return g.raw("-", g.logOf(x), g.logOf(g.Call("-", one, x)))
	case "log_mix":
		if x.tail == exponentialTail && x.Written().Name == "inv_logit" {
			return g.raw("log_sum_exp", g.plus(g.logOf(x), args[1]), g.plus(g.logOf(g.Call("-", one, x)), args[2]))
		}
	}
	return nil
}

// logOfOnePlus returns log(1 + x), or nil if that would lose the digits that log1p keeps for a small x.
func (g *Graph) logOfOnePlus(x *Term) *Term {
	if sum := g.withoutCancelling(Number(1), 1, x); sum != nil {
		return g.logOf(sum)
	}
	if g.factorise(x).sign() == 0 {
		return nil
	}
	return g.logOf(g.raw("+", Number(1), x))
}
