package integrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// stratified is random points in each of H cells of a grid, which have equal volumes:
//
//	mean = Σ meanₕ / H,  variance = Σ (sₕ²/nₕ) / H²
//
// The variance is least if nₕ is proportional to sₕ (Neyman, 1934).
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

func (d *stratified) points(b *builder) placed {
	u, cell := b.random.Uniforms(d.dim), b.field(len(d.cuts), 0)
	for j, cuts := range d.cuts {
		x := b.Mul(b.Add(cell.get(j), u.Get(lanes.I(j))), b.Const(1/float64(cuts)))
		u.Put(lanes.I(j), b.Min(x, b.Const(1-0x1p-53)))
	}
	return placed{[]lanes.Array{u}, nil, func(state []float64, l lane) {
		for j, cuts := range d.cuts {
			cell.of(state)[j] = float64(l.group % cuts)
			l.group /= cuts
		}
	}}
}

// estimate takes the degrees of freedom from Satterthwaite (1946), since a few strata may have all the variance.
func (d *stratified) estimate(t *tally, a combination) (e estimate) {
	count, spread := float64(d.groups()), 0.0
	for _, m := range t.groups {
		part := m.estimate(a)
		e.mean, e.variance = e.mean+part.mean, e.variance+part.variance
		spread += part.variance * part.variance / part.freedom
	}
	e.freedom = count
	if spread > 0 {
		e.freedom = e.variance * e.variance / spread
	}
	return estimate{e.mean / count, e.variance / (count * count), e.freedom}
}

// edgeVariance returns the sum of the squares of what one point would add to the mean, if it fell beyond a jump
// that lies beside the edge of its stratum. Such a jump shows as neighbours that differ by more than their spreads explain.
func (d *stratified) edgeVariance(t *tally, a combination) (sum float64) {
	const smooth = 2.5 // a straight line's neighbours differ by √3 times the sum of their standard deviations
	deviations := t.deviations(a)
	stride := 1
	for _, cuts := range d.cuts {
		for g, m := range t.groups {
			if g/stride%cuts == cuts-1 {
				continue
			}
			next := t.groups[g+stride]
			jump := max(math.Abs(a.of(next.mean)-a.of(m.mean))-smooth*(deviations[g]+deviations[g+stride]), 0)
			onePoint := jump / min(m.n, next.n)
			sum += onePoint * onePoint
		}
		stride *= cuts
	}
	return sum / float64(d.groups()*d.groups())
}

// tail fits the largest of the strata's means, which follow the terms' tail if the strata resolve it.
func (d *stratified) tail(t *tally) pareto {
	sizes := make([]float64, d.groups())
	for g, m := range t.groups {
		sizes[g] = math.Abs(t.origin[0] + m.mean[0])
	}
	n := min(d.groups()/2, mostTops)
	if n < fewestTops {
		return noTail
	}
	slices.Sort(sizes)
	return fitPareto(sizes[len(sizes)-n:])
}

// deviations returns each group's standard deviation of a combination.
func (t *tally) deviations(a combination) []float64 {
	deviations := make([]float64, len(t.groups))
	for g, m := range t.groups {
		deviations[g] = math.Sqrt(m.squares(a) / (m.n - 1))
	}
	return deviations
}

// allocate shares points by the standard deviations in a pilot run. A part stays
// proportional, for the strata whose variation the pilot missed.
func (d *stratified) allocate(t *tally, a combination) {
	const proportional = 0.2
	deviations := t.deviations(a)
	floats.CumSum(deviations, deviations)
	if total := deviations[len(deviations)-1]; total > 0 {
		for g, sum := range deviations[:len(deviations)-1] {
			d.before[g+1] = proportional*d.before[g+1] + (1-proportional)*sum/total
		}
	}
}
