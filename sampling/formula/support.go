package formula

import (
	"math"
	"slices"

	"github.com/mote/mote/sampling/dist"
)

// A density rules out some values of a parameter, as mu ~ uniform(100, 200) and y ~ normal(0, s) do.
// The parameter takes those limits as bounds. The posterior is the same, but samplers start inside it and meet no wall.

// farLimit is how far from the origin, or from the nearer limit, a limit is left as a wall. A point
// between bounds has only about 16 digits of their width, and uniform(-1e9, 1e9) is meant to be flat.
const farLimit = 1e6

// mention is a density of the model that has a parameter's bare name as one of its args.
type mention struct {
	family *dist.Family
	args   []*node // the outcome, and then the parameters
	place  int
}

// lookahead is what a declaration needs to know of the statements below it.
type lookahead struct {
	mentions     map[string][]mention
	definers     map[string]statement
	hasIncrement bool
}

func lookAhead(statements []statement) lookahead {
	l := lookahead{mentions: map[string][]mention{}, definers: map[string]statement{}}
	note := func(name string, args []*node) {
		f, ok := dist.Named(name)
		for place, arg := range args {
			if ok && arg.kind == nameNode {
				l.mentions[arg.text] = append(l.mentions[arg.text], mention{f, args, place})
			}
		}
	}
	for _, s := range statements {
		switch s := s.(type) {
		case declaration:
			l.definers[s.name.text] = s
		case definition:
			l.definers[s.name.text] = s
		case sampling:
			note(s.family.text, append([]*node{s.outcome}, s.family.args...))
		case increment:
			l.hasIncrement = true
			for _, call := range addedDensities(s.value) {
				f, _ := familyOfDensity(call.text)
				note(f.name, call.args)
			}
		}
	}
	return l
}

// early binds an expression from further down, with the definitions that it needs.
// It returns nil if that needs a parameter that is not yet declared.
func (m *modeller) early(n *node) *term {
	tried := map[string]bool{}
	var ready func(n *node) bool
	ready = func(expression *node) bool {
		ok := true
		expression.walk(func(n *node) {
			if !ok || n.kind != nameNode || m.values[n.text] != nil || m.definers[n.text] == nil {
				return
			}
			d, isDefinition := m.definers[n.text].(definition)
			first := !tried[n.text]
			tried[n.text] = true
			if ok = isDefinition && first && ready(d.value); ok {
				d.bind(m)
			}
		})
		return ok
	}
	if !ready(n) {
		return nil
	}
	return m.numeric(n).term
}

// limits returns the least and the greatest value that a mention allows. Either may be nil.
func (m *modeller) limits(use mention) (low, high *term) {
	switch f := use.family; {
	case f.Name == "uniform" && use.place == 0:
		return m.early(use.args[1]), m.early(use.args[2])
	case f.Name == "uniform":
		outcome := m.early(use.args[0])
		if outcome == nil || !outcome.isData() {
			return nil, nil
		} else if use.place == 1 {
			return nil, outcome
		}
		return outcome, nil
	case isCount(f, use.place):
		return nil, nil
	}
	least, most := use.family.Support()
	if use.place > 0 {
		least, most = use.family.Domain(use.place - 1)
	}
	return number(least), number(most)
}

// interval is the bounds of a parameter. Either may be nil.
type interval struct{ lower, upper *term }

// narrowed returns a parameter's bounds within the limits of its densities.
func (m *modeller) narrowed(of argument, declared interval) interval {
	in := declared
	for _, use := range m.mentions[of.from.text] {
		low, high := m.limits(use)
		m.at = use.args[use.place].at
		in = interval{m.tighter(in.lower, low, of.shape, "fmax"), m.tighter(in.upper, high, of.shape, "fmin")}
		if in != declared && in.lower != nil && in.upper != nil && in.lower.isData() && in.upper.isData() && slices.Contains(m.do("<", in.lower, in.upper).values, 0) {
			m.failed("%s leaves %s no value within its bounds; check both", use.family.Signature(), of.from.text)
		}
	}
	nearest := 0.0 // to the origin
	if in.lower != nil && in.lower.isData() {
		nearest = max(nearest, slices.Max(in.lower.values))
	}
	if in.upper != nil && in.upper.isData() {
		nearest = min(nearest, slices.Min(in.upper.values))
	}
	isFar := func(limit *term) bool {
		return limit != nil && slices.ContainsFunc(limit.values, func(x float64) bool { return math.Abs(x-nearest) > farLimit*max(1, math.Abs(nearest)) })
	}
	if isFar(in.lower) {
		in.lower = declared.lower
	}
	if isFar(in.upper) {
		in.upper = declared.upper
	}
	return in
}

// tighter combines a bound with a limit by fmax or fmin. It returns the bound itself if the limit adds nothing, or does not fit.
func (m *modeller) tighter(bound, limit *term, s shape, combine string) *term {
	if limit == nil || m.err != nil || slices.ContainsFunc(limit.values, func(x float64) bool { return math.IsInf(x, 0) || math.IsNaN(x) }) {
		return bound
	}
	if s.size() == 1 || limit.size() == 1 {
		limit = m.fold(combine, limit)
	} else if !slices.Equal(limit.shape, s) {
		return bound
	}
	if bound == nil {
		return limit
	}
	both := m.do(combine, bound, limit)
	if both.isData() && !slices.Contains(m.do("==", both, bound).values, 0) {
		return bound
	}
	return both
}

// centring returns the slope and the offset of a point's logit between two bounds that a density implies.
// Such bounds are often vague, as in uniform(0, 1000), so the point starts where it would without the far ones.
func (in interval) centring() (slope, offset float64) {
	low, high := in.lower.constant(), in.upper.constant()
	switch {
	case low >= 0 && high > low:
		return 1, min(0, math.Log(max(1, low)/(high-low)))
	case high <= 0 && high > low:
		return 1, max(0, math.Log((high-low)/max(1, -high)))
	case high > low:
		below, above := max(1, -low), max(1, high)
		return min(1, 1/below+1/above), math.Log(below / above)
	}
	return 1, 0
}
