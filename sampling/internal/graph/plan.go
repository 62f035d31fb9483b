package graph

import (
	"slices"

	"github.com/mote/mote/sampling/internal/source"
)

// plan says how the terms that some roots need are computed.
type plan struct {
	order []*Term // each after its args
	// stored are the vectors that are computed once, into memory. Any other is computed
	// an element at a time, inside the loop that uses it.
	stored map[*Term]bool
}

// place is where an element is wanted: in a loop, at some distance from its counter.
type place struct {
	loop  any
	shift int
}

// newPlan plans for a builder that writes out vectors of up to short elements.
func newPlan(roots []*Term, short int) plan {
	p := plan{Reach(roots...), map[*Term]bool{}}
	places := map[*Term]place{}
	var several place // stands for more than one
	want := func(t *Term, at place) {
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
		if at == several && t.cost > cheap && t.Size() > short {
			p.store(t)
		}
		if p.stored[t] || t.Size() <= short || t.Kind == ProductTerm {
			at = place{loop: t}
		}
		switch {
		case t.Kind == GatherTerm && t.consecutive:
			at.shift += t.indices[0]
		case t.Kind == GatherTerm && t.Size() > short:
			p.store(t.Args[0])
		case t.Kind == ProductTerm && t.Args[1].Size() > short:
			p.store(t.Args[1])
		case t.Kind == WholeTerm:
			at = several
		}
		for _, arg := range t.Args {
			want(arg, at)
		}
	}
	return p
}

func (p plan) store(t *Term) {
	p.stored[t] = t.Kind != VariableTerm && t.Size() > 1
}

// CheckStorage refuses roots that need too much memory at each point.
func (g *Graph) CheckStorage(roots ...*Term) {
	words := 0
	for t, stored := range newPlan(roots, 1).stored {
		if stored {
			words += t.Size()
		}
	}
	if words > MaxElements {
		g.Fail(source.Start, "the vectors that are used more than once have more than %d elements; "+
			"use fewer or shorter ones", MaxElements)
	}
}
