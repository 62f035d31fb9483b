package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// Bounds keep a sampler inside only what a parameter's bare name decides. The rest of the support, as in
// y ~ uniform(mu - 1, mu + 1) or target += log(a + b - 500), is some orders between terms, which a search can follow.

// order says that each element of one term must be below the other's.
type order struct{ lesser, greater *term }

// Outside adds minus the square of each amount by which a point fails an order that the support demands.
// It makes the model an mcmc.Constrained.
func (m *Model) Outside(t *lanes.Total, x lanes.Array) {
	orders := slices.DeleteFunc(slices.Concat(m.orders, writtenOrders(m.summands)), func(o order) bool { return o.lesser.isData() && o.greater.isData() })
	var roots []*term
	for _, o := range orders {
		s, _ := common([]*term{o.lesser, o.greater})
		roots = append(roots, &term{kind: applyTerm, shape: s, args: []*term{o.lesser, o.greater}, weight: heavy, op: func(b *builder, x ...value) value {
			excess := b.Max(b.Sub(x[0], x[1]), b.Const(0))
			return b.Neg(b.Mul(excess, excess))
		}})
	}
	e := newEmitter(t.Builder, x, roots, &m.tables)
	for _, root := range roots {
		t.Terms(root.size(), e.elements(root))
	}
}

// ordersOf returns what a family demands of its outcome and parameters.
func ordersOf(name string, args []*term) (orders []order) {
	f, ok := dist.Named(name)
	if !ok {
		return nil
	}
	if f.Name == "uniform" {
		return []order{{args[1], args[0]}, {args[0], args[2]}}
	}
	for k, arg := range args {
		low, high := f.Support()
		if k > 0 {
			low, high = f.Domain(k - 1)
		}
		if !math.IsInf(low, 0) {
			orders = append(orders, order{number(low), arg})
		}
		if !math.IsInf(high, 0) {
			orders = append(orders, order{arg, number(high)})
		}
	}
	return orders
}

// writtenOrders returns what logarithms, roots and choices of -∞ demand. It leaves out
// those within a branch or a mixture, which a point need not meet.
func writtenOrders(summands []*term) (orders []order) {
	seen := map[*term]bool{}
	ruledOut := func(t *term) bool { return math.IsInf(t.constant(), -1) }
	var visit func(t *term)
	visit = func(t *term) {
		if seen[t] || t.isData() || t.name == "log_mix" || t.name == "log_sum_exp" {
			return
		}
		seen[t] = true
		args := t.args
		switch {
		case t.kind == choiceTerm && ruledOut(args[2]):
			orders, args = append(orders, ordersFor(args[0], true)...), args[:2]
		case t.kind == choiceTerm && ruledOut(args[1]):
			orders, args = append(orders, ordersFor(args[0], false)...), []*term{args[0], args[2]}
		case t.kind == choiceTerm:
			args = args[:1]
		case t.name == "log" || t.name == "sqrt":
			orders = append(append(orders, order{number(0), args[0]}), ordersFor(args[0], true)...)
		case t.name == "log1p":
			orders = append(orders, order{number(-1), args[0]})
		case t.name == "log1m":
			orders = append(orders, order{args[0], number(1)})
		}
		for _, arg := range args {
			visit(arg)
		}
	}
	for _, summand := range summands {
		visit(summand)
	}
	return orders
}

// ordersFor returns the orders that must all hold for a test to have an outcome.
func ordersFor(test *term, outcome bool) []order {
	switch name := test.name; {
	case name == "not":
		return ordersFor(test.args[0], !outcome)
	case name == "&&" && outcome, name == "||" && !outcome:
		return append(ordersFor(test.args[0], outcome), ordersFor(test.args[1], outcome)...)
	case name != "<" && name != "<=" && name != ">" && name != ">=":
		return nil
	case (name[0] == '<') == outcome:
		return []order{{test.args[0], test.args[1]}}
	}
	return []order{{test.args[1], test.args[0]}}
}
