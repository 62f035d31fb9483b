package hmm

import (
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// band is the diagonals of a transition matrix that may hold more than zeros: state i leads
// to those from i+first on, round in a ring. Left-to-right and cyclic models have few.
type band struct{ first, width int }

// bandOf returns the narrowest band that holds all the models. EM never widens it.
func bandOf(models []Model) band {
	k := len(models[0].Start)
	used := make([]bool, k)
	for _, m := range models {
		for i := range k {
			for j, p := range m.Transition.RawRowView(i) {
				if p > 0 {
					used[(j-i+k)%k] = true
				}
			}
		}
	}
	narrowest, unused := band{0, k}, 0
	for d := range 2 * k {
		if unused++; used[d%k] {
			unused = 0
		} else if k-unused < narrowest.width {
			narrowest = band{(d + 1) % k, k - unused}
		}
	}
	return narrowest
}

// banded reports whether the band is worth following. In code that is written out, zeros fold away.
func (p *program) banded() bool { return p.Unroll < p.states && 2*p.band.width <= p.states }

func (p *program) transitions(model int) []float64 {
	return p.encodeRows(recur.Flat(p.models[model].Transition), p.states)
}

// arrivals has a row for the transitions into each state.
func (p *program) arrivals(model int) []float64 {
	return recur.Flat(mat.NewDense(p.states, p.states, p.transitions(model)).T())
}

// arrivalsAt returns the transitions into a state, or ones for the number after the last.
func (p *program) arrivalsAt(state lanes.Value) lanes.Array {
	const few = 4 // states, which are quicker to choose among than to look up
	k, table := p.states, p.Param(p.states, p.states, p.arrivals)
	is := func(i int) lanes.Test { return lanes.IsEqual(state, p.Const(float64(i))) }
	if k > few {
		row := p.Lookup(table, state)
		return p.Vector(k, func(j lanes.Index) lanes.Value { return p.Select(is(k), p.one(), row.Get(j)) })
	}
	row := p.Vector(k, func(lanes.Index) lanes.Value { return p.one() })
	for i := range k {
		row.Fill(func(_, j lanes.Index) lanes.Value { return p.Select(is(i), table.At(lanes.I(i), j), row.Get(j)) })
	}
	return row
}

// move returns the vector x times the transition matrix, or with back times its transpose.
func (p *program) move(x lanes.Array, back bool) lanes.Array {
	k, width := p.states, p.band.width
	// Element j of the result comes from those of x from j+start on.
	rows, start := p.transitions, (2*k+1-p.band.first-width)%k
	if back {
		rows, start = p.arrivals, p.band.first
	}
	if !p.banded() {
		return p.applyDense(x, rows)
	}
	diagonals := p.Param(width, k, func(model int) []float64 {
		all, values := rows(model), make([]float64, width*k)
		for at := range values {
			values[at] = all[(at%k+start+at/k)%k*k+at%k]
		}
		return values
	})
	ring := p.NewArray(1, k+width-1)
	for done := 0; done < ring.Cols; {
		from := (start + done) % k
		n := min(k-from, ring.Cols-done)
		ring.View(first, lanes.I(done), 1, n).Fill(x.View(first, lanes.I(from), 1, n).At)
		done += n
	}
	return p.dots(k, width, func(j, d lanes.Index) (_, _ lanes.Value) { return ring.Get(j.Plus(d)), diagonals.At(d, j) })
}

// applyDense returns x times a square matrix. That is laid out in panels of as many columns
// as a product works on at once, so that it is read in order.
func (p *program) applyDense(x lanes.Array, rows func(model int) []float64) lanes.Array {
	k, width := p.states, min(p.states, 64)
	if !p.Wide && k > width {
		width = 8
	}
	panels := p.Param((k+width-1)/width*k, width, func(model int) []float64 {
		values := make([]float64, (k+width-1)/width*k*width)
		for at, v := range rows(model) {
			values[(at%k/width*k+at/k)*width+at%k%width] = v
		}
		return values
	})
	result := p.NewArray(1, k)
	apply := func(panel lanes.Index, n int) {
		part := p.dots(n, k, func(j, i lanes.Index) (_, _ lanes.Value) { return x.Get(i), panels.At(panel.Times(k).Plus(i), j) })
		result.View(first, panel.Times(width), 1, n).Fill(part.At)
	}
	if p.For(k/width, func(panel lanes.Index) { apply(panel, width) }); k%width > 0 {
		apply(lanes.I(k/width), k%width)
	}
	return result
}

// eachMove visits the pairs of states that a transition may join.
func (p *program) eachMove(visit func(from, to lanes.Index)) {
	k := p.states
	if !p.banded() {
		p.For(k, func(from lanes.Index) { p.Each(k, func(to lanes.Index) { visit(from, to) }) })
		return
	}
	for d := range p.band.width {
		ahead := (p.band.first + d) % k
		p.For(k-ahead, func(from lanes.Index) { visit(from, from.Plus(lanes.I(ahead))) })
		p.For(ahead, func(to lanes.Index) { visit(to.Plus(lanes.I(k-ahead)), to) })
	}
}
