package hmm

import (
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// band is the diagonals of A that may hold more than zeros: state i leads to those from i+first on, round in a
// ring. Left-to-right and cyclic models (section IV) have few. The zero band stands for the whole matrix.
type band struct{ first, width int }

// bandOf returns the narrowest band that holds all the models, unless it spares less than half the work.
func bandOf(models []Model) (narrowest band) {
	k := len(models[0].Start)
	used := make([]bool, k)
	for _, m := range models {
		for i := range k {
			for j, p := range m.Transition.RawRowView(i) {
				used[(j-i+k)%k] = used[(j-i+k)%k] || p > 0
			}
		}
	}
	unused, most := 0, (k-1)/2 // diagonals in a row
	for d := range 2 * k {
		unused++
		if used[d%k] {
			unused = 0
		} else if unused > most {
			narrowest, most = band{(d + 1) % k, k - unused}, unused
		}
	}
	return narrowest
}

func (p *program) transitions(model int) []float64 {
	return p.EncodeRows(recur.Flat(p.models[model].Transition), p.states)
}

func (p *program) transposed(model int) []float64 {
	return recur.Flat(mat.NewDense(p.states, p.states, p.transitions(model)).T())
}

// predict returns x·A.
func (p *program) predict(x lanes.Array) lanes.Array {
	return p.multiply(x, p.transitions, 2*p.states+1-p.band.first-p.band.width)
}

// retrodict returns x·Aᵀ.
func (p *program) retrodict(x lanes.Array) lanes.Array {
	return p.multiply(x, p.transposed, p.band.first)
}

// multiply returns x times a square matrix. If that is banded, element j comes from those of x from j+start on.
func (p *program) multiply(x lanes.Array, matrix func(model int) []float64, start int) lanes.Array {
	k, width := p.states, p.band.width
	if width == 0 {
		a := p.Param(k, k, matrix)
		return p.Products(k, k, func(j, i lanes.Index) (_, _ lanes.Value) { return x.Get(i), a.At(i, j) })
	}
	diagonals := p.Param(width, k, func(model int) (values []float64) {
		a := matrix(model)
		for d := range width {
			for j := range k {
				values = append(values, a[(j+start+d)%k*k+j])
			}
		}
		return values
	})
	ring := p.NewArray(1, k+width-1) // x from start on, and round again
	for done := 0; done < ring.Cols; {
		from := (start + done) % k
		n := min(k-from, ring.Cols-done)
		ring.View(first, lanes.I(done), 1, n).Fill(x.View(first, lanes.I(from), 1, n).At)
		done += n
	}
	return p.Products(k, width, func(j, d lanes.Index) (_, _ lanes.Value) { return ring.Get(j.Plus(d)), diagonals.At(d, j) })
}

// eachTransition visits the pairs of states that a transition may join.
func (p *program) eachTransition(visit func(from, to lanes.Index)) {
	k := p.states
	if p.band.width == 0 {
		p.For(k, func(from lanes.Index) { p.Each(k, func(to lanes.Index) { visit(from, to) }) })
	}
	for d := range p.band.width {
		ahead := (p.band.first + d) % k
		p.For(k-ahead, func(from lanes.Index) { visit(from, from.Plus(lanes.I(ahead))) })
		p.For(ahead, func(to lanes.Index) { visit(to.Plus(lanes.I(k-ahead)), to) })
	}
}
