package integrate

import "github.com/mote/mote/kernels/lanes"

// design is how a method spreads points over the unit cube, and what it concludes from them.
type design interface {
	groups() int
	// quota returns the steps that a group has taken when the run has made n evaluations.
	quota(group, n int) int
	points(b *builder) placed
	estimate(t *tally, a combination) estimate
}

// placed is the points of a step, whose terms are averaged.
type placed struct {
	units   []lanes.Array
	weights []lanes.Value                 // of each, whose mean is 1; or nil
	begin   func(state []float64, l lane) // sets up a lane's state
}

// lane is some steps of a group, from its step first.
type lane struct{ group, first, steps int }

// estimate is a mean, less the tally's origin, with its variance and that variance's degrees of freedom.
type estimate struct{ mean, variance, freedom float64 }

// independent is random points.
type independent struct{ dim int }

func (independent) groups() int        { return 1 }
func (independent) quota(_, n int) int { return n }

func (d independent) points(b *builder) placed {
	return placed{[]lanes.Array{b.random.Uniforms(d.dim)}, nil, func([]float64, lane) {}}
}

func (independent) estimate(t *tally, a combination) estimate { return t.groups[0].estimate(a) }

func (m moments) estimate(a combination) estimate {
	return estimate{a.of(m.mean), m.squares(a) / (m.n - 1) / m.n, m.n - 1}
}

// antithetic is random points, each with its reflection 1 - u (Hammersley and Morton, 1956).
type antithetic struct{ independent }

func (antithetic) quota(_, n int) int { return (n + 1) / 2 }

func (d antithetic) points(b *builder) placed {
	p := d.independent.points(b)
	p.units = append(p.units, b.Vector(d.dim, func(j lanes.Index) lanes.Value { return b.Sub(b.Const(1), p.units[0].Get(j)) }))
	return p
}
