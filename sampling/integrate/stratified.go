package integrate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// stratified is random points in each cell of a grid.
type stratified struct {
	dim    int
	cuts   []int     // of the first few coordinates
	before []float64 // the share of the points that go to the strata before each, and then 1
}

// leastInStratum points give it a variance.
const leastInStratum = 2

// newStratified cuts the coordinates as evenly as it can into at most that many cells.
func newStratified(dim, most int) *stratified {
	d, count := &stratified{dim: dim, cuts: []int{1}}, 1
	for j := 0; ; j = (j + 1) % dim {
		if j == len(d.cuts) {
			d.cuts = append(d.cuts, 1)
		}
		more := count / d.cuts[j] * (d.cuts[j] + 1)
		if more > most {
			break
		}
		count = more
		d.cuts[j]++
	}
	d.before = floats.Span(make([]float64, count+1), 0, 1)
	d.before[count] = 1
	return d
}

func (d *stratified) groups() int { return len(d.before) - 1 }

func (d *stratified) quota(group, n int) int {
	spare := float64(n - leastInStratum*d.groups())
	return leastInStratum + int(math.Round(spare*d.before[group+1])-math.Round(spare*d.before[group]))
}

func (d *stratified) points(b *builder, random *lanes.Random) ([]lanes.Array, func([]float64, lane)) {
	u, cell := random.Uniforms(d.dim), b.field(len(d.cuts), 0)
	for j, cuts := range d.cuts {
		x := b.Mul(b.Add(cell.get(j), u.Get(lanes.I(j))), b.Const(1/float64(cuts)))
		u.Put(lanes.I(j), b.Min(x, b.Const(1-0x1p-53)))
	}
	return []lanes.Array{u}, func(state []float64, l lane) {
		for j, cuts := range d.cuts {
			cell.of(state)[j], l.group = float64(l.group%cuts), l.group/cuts
		}
	}
}

// estimate takes the degrees of freedom from Satterthwaite, since a few strata may have all the variance.
// Such strata are mostly tails, and skewed values such as a log-normal tail's need the interval of a tenth as many normal ones.
func (d *stratified) estimate(t *tally, a mix) (e estimate) {
	count, spread := float64(d.groups()), 0.0
	for _, m := range t.groups {
		part := m.estimate(a)
		e.mean, e.variance = e.mean+part.mean, e.variance+part.variance
		spread += part.variance * part.variance / max(part.freedom/10, 1)
	}
	if e.freedom = count; spread > 0 {
		e.freedom = e.variance * e.variance / spread
	}
	return estimate{e.mean / count, e.variance / (count * count), e.freedom}
}

// allocate shares points by the standard deviations in a pilot run. A part stays
// proportional, for the strata whose variation the pilot missed.
func (d *stratified) allocate(t *tally, a mix) {
	const proportional = 0.2
	deviations := make([]float64, d.groups())
	for g, m := range t.groups {
		deviations[g] = math.Sqrt(m.squares(a) / (m.n - 1))
	}
	floats.CumSum(deviations, deviations)
	if total := deviations[len(deviations)-1]; total > 0 {
		for g, sum := range deviations[:len(deviations)-1] {
			d.before[g+1] = proportional*d.before[g+1] + (1-proportional)*sum/total
		}
	}
}
