package graph

import (
	"math"
	"slices"

	"github.com/mote/mote/sampling/dist"
)

// UsedElements marks the elements of each term that the roots depend on. No marks means all.
func UsedElements(roots []*Term) map[*Term][]bool {
	const mostMarks = 1024 // A longer term counts as used whole, which keeps this pass short.
	used := map[*Term][]bool{}
	for _, root := range roots {
		used[root] = nil
	}
	for _, t := range slices.Backward(Reach(roots...)) {
		own := used[t]
		for _, arg := range t.Args {
			marks, seen := used[arg]
			alike := own != nil && t.IsElementwise() && arg.Size() == t.Size()
			if seen && marks == nil || arg.Size() > mostMarks || !alike && t.Kind != GatherTerm {
				used[arg] = nil
				continue
			}
			if !seen {
				marks = make([]bool, arg.Size())
			}
			for i := range t.Size() {
				switch {
				case own != nil && !own[i]:
				case alike:
					marks[i] = true
				default:
					marks[t.indices[i]] = true
				}
			}
			used[arg] = marks
		}
	}
	return used
}

// Linearity remembers which terms are linear in the parameters.
type Linearity map[*Term]bool

func (known Linearity) of(t *Term) bool {
	if linear, ok := known[t]; ok || t.IsData() || t.IsParameter {
		return linear || !ok
	}
	w := t.Written()
	linear := w.Kind == GatherTerm || w.Kind == SumTerm || w.Name == "+" || w.Name == "-" || w.Name == Negation
	switch {
	case w.Name == "*", w.Name == "fma", w.Kind == ProductTerm:
		linear = w.Args[0].IsData() || w.Args[1].IsData()
	case w.Name == "/":
		linear = w.Args[1].IsData()
	case w.selects():
		linear = w.Args[0].IsData()
	}
	known[t] = linear && !slices.ContainsFunc(w.Args, func(arg *Term) bool { return !known.of(arg) })
	return known[t]
}

// IsShifted reports whether a term is observed data or a parameter, plus anything, as y - f(b) is. Its Jacobian is then constant.
func (known Linearity) IsShifted(t *Term, observed func(*Term) bool) bool {
	seen := map[*Term]bool{}
	var shifted func(t *Term) bool
	scaled := func(x, y *Term) bool { return x.IsData() && shifted(y) || y.IsData() && shifted(x) }
	shifted = func(t *Term) bool {
		if known.of(t) {
			return observed(t) || !t.IsData()
		} else if seen[t] {
			return false
		}
		seen[t] = true
		switch w := t.Written(); {
		case w.Name == "+", w.Name == "-", w.Name == Negation, w.Kind == GatherTerm:
			return slices.ContainsFunc(w.Args, shifted)
		case w.Name == "*", w.Name == "/" && w.Args[1].IsData():
			return scaled(w.Args[0], w.Args[1])
		default:
			return w.Name == "fma" && (shifted(w.Args[2]) || scaled(w.Args[0], w.Args[1]))
		}
	}
	return shifted(t)
}

// Inequality says that each element of one term must be below the other's. Bounds keep a sampler inside only what a
// parameter's bare name decides. The rest of the support, as in y ~ uniform(mu - 1, mu + 1), is some of these.
type Inequality struct{ lesser, greater *Term }

// Demands returns what a family demands of the args of its log-density.
func Demands(f *dist.Family, args ...*Term) (all []Inequality) {
	if f.Name == "uniform" {
		return []Inequality{{args[1], args[0]}, {args[0], args[2]}}
	}
	for k, arg := range args {
		low, high := Limits(f, k)
		if !math.IsInf(low, 0) {
			all = append(all, Inequality{Number(low), arg})
		}
		if !math.IsInf(high, 0) {
			all = append(all, Inequality{arg, Number(high)})
		}
	}
	return all
}

// Penalties returns minus the square of each amount by which a point fails an inequality, be it one that
// is given or one that the summands of a log-density demand. A search can climb their sum into the support.
func Penalties(given []Inequality, summands []*Term) (penalties []*Term) {
	penalty := func(b *builder, x ...value) value {
		excess := b.Max(b.Sub(x[0], x[1]), b.Const(0))
		return b.Neg(b.Mul(excess, excess))
	}
	for _, q := range slices.Concat(given, writtenDemands(summands)) {
		if !AllData(q.lesser, q.greater) {
			s, _ := Broadcast(q.lesser, q.greater)
			penalties = append(penalties, &Term{Kind: ApplyTerm, Shape: s, Args: []*Term{q.lesser, q.greater}, cost: costly, op: penalty})
		}
	}
	return penalties
}

// writtenDemands returns what logarithms, roots and choices of -∞ demand. It leaves out
// those within a branch or a mixture, which a point need not meet.
func writtenDemands(summands []*Term) (all []Inequality) {
	seen := map[*Term]bool{}
	var visit func(terms ...*Term)
	visit = func(terms ...*Term) {
		for _, t := range terms {
			if seen[t] || t.Name == "log_mix" || t.Name == "log_sum_exp" {
				continue
			}
			seen[t] = true
			x := t.Args
			switch {
			case t.Kind == ChoiceTerm && math.IsInf(x[2].Constant(), -1):
				all = append(all, demandsOf(x[0], true)...)
			case t.Kind == ChoiceTerm && math.IsInf(x[1].Constant(), -1):
				all = append(all, demandsOf(x[0], false)...)
			case t.Kind == ChoiceTerm:
				x = x[:1]
			case t.Name == "log" || t.Name == "sqrt":
				all = append(append(all, Inequality{Number(0), x[0]}), demandsOf(x[0], true)...)
			case t.Name == "log1p":
				all = append(all, Inequality{Number(-1), x[0]})
			case t.Name == "log1m":
				all = append(all, Inequality{x[0], Number(1)})
			}
			visit(x...)
		}
	}
	visit(summands...)
	return all
}

// demandsOf returns the inequalities that must all hold for a test to have an outcome.
func demandsOf(test *Term, outcome bool) []Inequality {
	switch name, x := test.Name, test.Args; {
	case name == "not":
		return demandsOf(x[0], !outcome)
	case name == "&&" && outcome, name == "||" && !outcome:
		return append(demandsOf(x[0], outcome), demandsOf(x[1], outcome)...)
	case name != "<" && name != "<=" && name != ">" && name != ">=":
		return nil
	case (name[0] == '<') == outcome:
		return []Inequality{{x[0], x[1]}}
	default:
		return []Inequality{{x[1], x[0]}}
	}
}
