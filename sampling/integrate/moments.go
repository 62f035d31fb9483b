package integrate

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// sums adds up a vector and its products in each lane. They are taken about the lane's
// first vector, so a mean that is huge beside the spread costs no digits.
type sums struct{ origin, totals, products field }

func (b *builder) newSums(k int) sums {
	return sums{b.field(k, 0), b.field(k, 0), b.field(triangle(k, 0), 0)}
}

// triangle is the place of row i and column j ≤ i in a packed symmetric matrix.
func triangle(i, j int) int { return i*(i+1)/2 + j }

func (s sums) add(b *builder, z ...lanes.Value) {
	first, deviations := b.Equals(b.taken.get(0), 0), make([]lanes.Value, len(z))
	for i, v := range z {
		origin := b.Select(first, v, s.origin.get(i))
		deviations[i] = b.Sub(v, origin)
		s.origin.put(i, origin)
		s.totals.put(i, b.Add(s.totals.get(i), deviations[i]))
		for j := range i + 1 {
			s.products.put(triangle(i, j), b.MulAdd(deviations[i], deviations[j], s.products.get(triangle(i, j))))
		}
	}
}

// moments describes n vectors.
type moments struct {
	n        float64
	mean     []float64 // less the tally's origin
	products []float64 // summed about the mean
}

// tally holds the moments of groups of lanes, such as strata or scrambles.
type tally struct {
	origin  []float64
	groups  []moments
	lane    moments  // scratch
	extents []extent // of a run's outputs, [group][output]
}

func newTally(groups, k int) *tally {
	t, size := &tally{groups: make([]moments, groups), lane: newMoments(k)}, k+triangle(k, 0)
	for g, room := 0, make([]float64, groups*size); g < groups; g, room = g+1, room[size:] {
		t.groups[g] = moments{mean: room[:k], products: room[k:size]}
	}
	return t
}

func newMoments(k int) moments {
	return moments{mean: make([]float64, k), products: make([]float64, triangle(k, 0))}
}

// add takes in a lane's sums.
func (t *tally) add(l lane, s sums, state []float64) {
	origin, totals, products, n := s.origin.of(state), s.totals.of(state), s.products.of(state), float64(l.steps)
	if t.origin == nil {
		t.origin = slices.Clone(origin)
	}
	t.lane.n = n
	for i, total := range totals {
		mean := total / n
		t.lane.mean[i] = origin[i] - t.origin[i] + mean
		for j := range i + 1 {
			t.lane.products[triangle(i, j)] = products[triangle(i, j)] - mean*totals[j]
		}
	}
	t.groups[l.group].merge(t.lane)
}

// merge is the update of Chan, Golub and LeVeque.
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
	all := newMoments(len(t.origin))
	for _, g := range t.groups {
		all.merge(g)
	}
	return all
}

func (m moments) product(i, j int) float64 { return m.products[triangle(max(i, j), min(i, j))] }

// mix is the coefficients of a sum of a vector's first elements.
type mix []float64

func (a mix) of(z []float64) (sum float64) {
	for i, c := range a {
		sum += c * z[i]
	}
	return sum
}

// squares returns the sum of the squares of a mix, about its mean.
func (m moments) squares(a mix) (sum float64) {
	for i := range a {
		for j := range a {
			sum += a[i] * a[j] * m.product(i, j)
		}
	}
	return max(sum, 0)
}
