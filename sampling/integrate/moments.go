package integrate

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// sums adds up a vector and its products in each lane. They are taken about the lane's
// first vector, so a mean that is huge beside the spread costs no digits.
type sums struct {
	origin, totals, products field
	begun                    bool
}

func (b *builder) newSums(k int) sums {
	return sums{b.field(k, 0), b.field(k, 0), b.field(triangle(k, 0), 0), false}
}

// triangle is the place of row i and column j ≤ i in a packed symmetric matrix.
func triangle(i, j int) int { return i*(i+1)/2 + j }

func (s *sums) add(b *builder, z ...lanes.Value) {
	deviations := make([]lanes.Value, len(z))
	for i, v := range z {
		if !s.begun { // by an earlier vector of this step
			s.origin.put(i, b.Select(b.Equals(b.step, 0), v, s.origin.get(i)))
		}
		deviations[i] = b.Sub(v, s.origin.get(i))
		s.totals.put(i, b.Add(s.totals.get(i), deviations[i]))
		for j := range i + 1 {
			s.products.put(triangle(i, j), b.MulAdd(deviations[i], deviations[j], s.products.get(triangle(i, j))))
		}
	}
	s.begun = true
}

// extremes keeps the least and the greatest of each element of a vector in each lane.
type extremes struct{ least, most field }

func (b *builder) newExtremes(k int) extremes {
	return extremes{b.field(k, math.Inf(1)), b.field(k, math.Inf(-1))}
}

func (e extremes) add(b *builder, z ...lanes.Value) {
	for i, v := range z {
		e.least.put(i, b.Min(e.least.get(i), v))
		e.most.put(i, b.Max(e.most.get(i), v))
	}
}

// moments describes n vectors.
type moments struct {
	n        float64
	mean     []float64 // less the tally's origin
	products []float64 // summed about the mean
	extents  []extent  // of the first few elements
}

// tally holds the moments of groups of lanes, such as strata or scrambles.
type tally struct {
	origin []float64
	groups []moments
	lane   moments // scratch
}

// newTally is for vectors of k elements, and keeps the extents of the first few.
func newTally(groups, k, few int) *tally {
	t := &tally{groups: make([]moments, groups), lane: newMoments(k, 0)}
	for g := range t.groups {
		t.groups[g] = newMoments(k, few)
	}
	return t
}

func newMoments(k, few int) moments {
	return moments{0, make([]float64, k), make([]float64, triangle(k, 0)), slices.Repeat([]extent{{math.Inf(1), math.Inf(-1)}}, few)}
}

// add takes in a lane.
func (t *tally) add(l lane, s sums, e extremes, state []float64) {
	origin, totals, products := s.origin.of(state), s.totals.of(state), s.products.of(state)
	if t.origin == nil {
		t.origin = slices.Clone(origin)
	}
	t.lane.n = float64(l.steps)
	for i, total := range totals {
		mean := total / t.lane.n
		t.lane.mean[i] = origin[i] - t.origin[i] + mean
		for j := range i + 1 {
			t.lane.products[triangle(i, j)] = products[triangle(i, j)] - mean*totals[j]
		}
	}
	g := &t.groups[l.group]
	g.merge(t.lane)
	for i, known := range g.extents {
		g.extents[i] = extent{min(known.least, e.least.of(state)[i]), max(known.most, e.most.of(state)[i])}
	}
}

// merge is the update of Chan, Golub and LeVeque (1979).
func (m *moments) merge(other moments) {
	share := other.n / (m.n + other.n)
	for i := len(m.mean) - 1; i >= 0; i-- {
		gap := other.mean[i] - m.mean[i]
		for j := range i + 1 {
			m.products[triangle(i, j)] += other.products[triangle(i, j)] + m.n*share*gap*(other.mean[j]-m.mean[j])
		}
		m.mean[i] += share * gap
	}
	m.n += other.n
}

func (t *tally) pooled() moments {
	all := newMoments(len(t.origin), 0)
	for _, g := range t.groups {
		all.merge(g)
	}
	return all
}

func (m moments) product(i, j int) float64 { return m.products[triangle(max(i, j), min(i, j))] }

// combination is the coefficients of a linear combination of a vector's first elements.
type combination []float64

func (a combination) of(z []float64) (sum float64) {
	for i, c := range a {
		sum += c * z[i]
	}
	return sum
}

// squares returns the sum of the squares of a combination, about its mean.
func (m moments) squares(a combination) (sum float64) {
	for i := range a {
		for j := range a {
			sum += a[i] * a[j] * m.product(i, j)
		}
	}
	return max(sum, 0)
}
