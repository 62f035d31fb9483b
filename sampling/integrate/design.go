package integrate

import (
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/sobol"
)

// design is how a method spreads points over the unit cube, and what it concludes from them.
type design interface {
	groups() int
	// quota returns the steps that a group has taken when the run has made n evaluations.
	quota(group, n int) int
	// points returns the points of a step, whose terms are averaged, and a function that sets up a lane's state.
	points(b *builder, random *lanes.Random) ([]lanes.Array, func(state []float64, l lane))
	estimate(t *tally, a mix) estimate
}

// lane is some steps of a group, from its step first.
type lane struct{ group, first, steps int }

// estimate is a mean, less the tally's origin, with its variance and that variance's degrees of freedom.
type estimate struct{ mean, variance, freedom float64 }

// independent is random points.
type independent struct{ dim int }

func (independent) groups() int        { return 1 }
func (independent) quota(_, n int) int { return n }

func (d independent) points(_ *builder, random *lanes.Random) ([]lanes.Array, func([]float64, lane)) {
	return []lanes.Array{random.Uniforms(d.dim)}, func([]float64, lane) {}
}

func (independent) estimate(t *tally, a mix) estimate { return t.groups[0].estimate(a) }

func (m moments) estimate(a mix) estimate {
	return estimate{a.of(m.mean), m.squares(a) / (m.n - 1) / m.n, m.n - 1}
}

// antithetic is random points, each with its reflection in the centre of the cube.
type antithetic struct{ independent }

func (antithetic) quota(_, n int) int { return (n + 1) / 2 }

func (d antithetic) points(b *builder, random *lanes.Random) ([]lanes.Array, func([]float64, lane)) {
	u, begin := d.independent.points(b, random)
	return append(u, b.Vector(d.dim, func(j lanes.Index) lanes.Value { return b.Sub(b.Const(1), u[0].Get(j)) })), begin
}

// scrambles is enough for twice the standard error to be a 95% interval. More cost accuracy.
const scrambles = 32

// scrambled is independent scrambles of Sobol points, each from index 0.
type scrambled struct {
	cursor        *sobol.Cursor
	count, length int
}

func (d scrambled) groups() int { return d.count }

func (d scrambled) quota(_, n int) int { return n / d.count }

func (d scrambled) points(b *builder, _ *lanes.Random) ([]lanes.Array, func([]float64, lane)) {
	cursor := &b.source.cursor
	offset := b.reserve(cursor.StateLen())
	return []lanes.Array{cursor.Next(b.Builder)}, func(state []float64, l lane) { cursor.Seek(state[offset:], l.group, l.first) }
}

func (d scrambled) estimate(t *tally, a mix) estimate {
	means := make([]float64, d.count)
	for g, m := range t.groups {
		means[g] = a.of(m.mean)
	}
	mean, variance := stat.MeanVariance(means, nil)
	return estimate{mean, max(variance, 0) / float64(d.count), float64(d.count - 1)}
}
