package integrate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/sobol"
)

// Randomised quasi-Monte Carlo takes its error from the spread of independent scrambles (Owen, 1995). But they all share
// their cells, whose edges are binary fractions. A jump just beside an edge is missed by all alike, and they agree on a
// wrong answer. So each scramble also bends every coordinate by a small random amount a, and weighs by the slope:
//
//	t = u + a·u·(1 - u),  w = Π (1 + a·(1 - 2u)),  mean = Σ w·f(t) / Σ w
//
// A jump then lies at another place in its cell in each scramble, and a smooth integrand stays as smooth.

// scrambles is enough for twice the standard error to be a 95% interval. More cost accuracy.
const scrambles = 32

// scrambled is independent scrambles of Sobol points, each from index 0. A tally's vectors end with w - 1.
type scrambled struct {
	cursor          *sobol.Cursor
	bends           []float64 // a, for each scramble
	count, together int       // scrambles, and points at each step
}

func newScrambled(dim, count, length int, seed uint64) (scrambled, error) {
	cursor, err := sobol.Sequence{Dim: dim, Seed: seed, Nested: true}.Cursor(count, length)
	if err != nil {
		return scrambled{}, err
	}
	// One point of a few dimensions leaves a core waiting for its own results. Only a long run repays the code of two.
	together := 1
	if dim <= 16 && length >= 1<<14 {
		together = 2
		cursor.Together(1)
	}
	// The weights add at most about a²·dim/length of an integrand's variance, and a smooth one has 1/length³ without
	// them. This keeps the two alike at worst, and still moves the edges by √(length/dim)/2 cells.
	most := min(2/math.Sqrt(float64(dim)*float64(length)), 0.25)
	random := philox.Stream{Seed: seed, Purpose: philox.Scrambles, Item: math.MaxUint32}.Rand()
	bends := make([]float64, count)
	for i := range bends {
		bends[i] = most * (2*random.Float64() - 1)
	}
	return scrambled{cursor, bends, count, together}, nil
}

func (d scrambled) groups() int { return d.count }

func (d scrambled) quota(_, n int) int { return n / d.count / d.together }

func (d scrambled) points(b *builder) placed {
	bend := b.field(1, 0)
	offset := b.words
	b.words += d.cursor.StateLen()
	points, a := d.cursor.Next(b.Builder), bend.get(0)
	steepest := b.Add(b.Const(1), a)
	var p placed
	for i := range d.together {
		t := b.NewArray(1, points.Cols)
		weight := b.Reduce(points.Cols, []lanes.Value{b.Const(1)}, func(j lanes.Index, product []lanes.Value) {
			u := points.At(lanes.I(i), j)
			ratio := b.MulSub(a, u, steepest)
			t.Put(j, b.Mul(u, ratio))
			product[0] = b.Mul(product[0], b.MulSub(a, u, ratio))
		})[0]
		p.units, p.weights = append(p.units, t), append(p.weights, weight)
	}
	p.begin = func(state []float64, l lane) {
		bend.of(state)[0] = d.bends[l.group]
		d.cursor.Seek(state[offset:], l.group, l.first)
	}
	return p
}

// means returns each scramble's, less the tally's origin.
func (d scrambled) means(t *tally, a combination) []float64 {
	means, last := make([]float64, d.count), len(t.origin)-1
	for g, m := range t.groups {
		excess := t.origin[last] + m.mean[last]
		means[g] = (a.of(m.mean) - a.of(t.origin)*excess) / (1 + excess)
	}
	return means
}

func (d scrambled) estimate(t *tally, a combination) estimate {
	mean, variance := stat.MeanVariance(d.means(t, a), nil)
	return estimate{mean, max(variance, 0) / float64(d.count), float64(d.count - 1)}
}

// asymmetry returns that of the scrambles' means.
func (d scrambled) asymmetry(t *tally, a combination) float64 {
	means := d.means(t, a)
	mean, variance := stat.MeanVariance(means, nil)
	return extent{floats.Min(means), floats.Max(means)}.asymmetry(mean, variance*float64(d.count-1))
}
