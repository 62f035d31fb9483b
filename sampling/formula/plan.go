package formula

import "slices"

// plan says how the terms that some roots need are computed.
type plan struct {
	order []*term // each after its args
	// stored are the vectors that are computed once, into memory. Any other is computed
	// an element at a time, inside the loop that uses it.
	stored map[*term]bool
}

// reach returns the terms that the roots depend on, each after its args. Data is left out.
func reach(roots []*term) (order []*term) {
	seen := map[*term]bool{}
	var visit func(t *term)
	visit = func(t *term) {
		if t.isData() || seen[t] {
			return
		}
		seen[t] = true
		for _, arg := range t.args {
			visit(arg)
		}
		order = append(order, t)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// place is where an element is wanted: in a loop, at some distance from its counter.
type place struct {
	loop  any
	shift int
}

// newPlan plans for a builder that writes out vectors of up to short elements.
func newPlan(roots []*term, short int) plan {
	p := plan{reach(roots), map[*term]bool{}}
	places, several := map[*term]place{}, place{}
	want := func(t *term, at place) {
		if other, ok := places[t]; ok && other != at || at.loop == nil {
			at = several
		}
		places[t] = at
	}
	for i, root := range roots {
		want(root, place{loop: i})
	}
	for _, t := range slices.Backward(p.order) {
		at := places[t]
		if at == several && t.weight > cheap && t.size() > short {
			p.store(t)
		}
		if p.stored[t] || t.size() <= short || t.kind == productTerm {
			at = place{loop: t}
		}
		switch {
		case t.kind == pickTerm && t.run:
			at.shift += t.indices[0]
		case t.kind == pickTerm && t.size() > short:
			p.store(t.args[0])
		case t.kind == productTerm && t.args[1].size() > short:
			p.store(t.args[1])
		case t.kind == wholeTerm:
			at = several
		}
		for _, arg := range t.args {
			want(arg, at)
		}
	}
	return p
}

func (p plan) store(t *term) {
	p.stored[t] = t.kind != variableTerm && t.size() > 1
}

// checkStorage refuses roots that need too much memory at each point.
func (g *graph) checkStorage(roots []*term) {
	words := 0
	for t, stored := range newPlan(roots, 1).stored {
		if stored {
			words += t.size()
		}
	}
	if words > MaxElements {
		g.fail(position{1, 1}, "the vectors that are used more than once have more than %d elements; use fewer or shorter ones", MaxElements)
	}
}
