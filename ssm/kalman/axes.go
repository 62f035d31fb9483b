package kalman

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The units of a fit's coordinates come from the data and the model's structure, and not from the
// noises that it starts with. So rescaling a column moves no start, and a poor start spoils no other.

// response is how much a shock of 1 to each state adds to the variance of each column, as [column][state].
type response struct {
	// soon is the most that it adds in one of the first steps. overall is the sum over a series with a shock at every step.
	soon, overall [][]float64
}

// respond follows observation·transitionᵗ through a series of that many steps.
func (m Model) respond(steps int) (r response) {
	const mostWork = 1 << 22 // multiplications; a shorter horizon only makes some units larger
	s := m.sizes()
	first := (s.states + s.obsDim - 1) / s.obsDim // steps in which every state can show itself
	horizon := max(min(steps, mostWork/(s.obsDim*s.states*s.states)), first)
	work := make([]float64, 2*s.states*(s.obsDim+1))
	rows := slices.Collect(slices.Chunk(work, s.states))
	r.soon, r.overall = rows[2:][:s.obsDim], rows[2+s.obsDim:]
	for i := range s.obsDim {
		loadings, next := rows[0], rows[1]
		copy(loadings, m.Observation.RawRowView(i))
		for t := range horizon {
			clear(next)
			for j, v := range loadings {
				if v == 0 || !(math.Abs(v) < 1e100) { // an explosive model's response has told all that it can
					continue
				}
				if t < first || r.soon[i][j] == 0 {
					r.soon[i][j] = max(r.soon[i][j], v*v)
				}
				r.overall[i][j] += float64(max(steps-t, 1)) * v * v
				floats.AddScaled(next, v, m.Transition.RawRowView(j))
			}
			loadings, next = next, loadings
		}
	}
	return r
}

// span returns two deviations of a noise: the least that could show in any column, and the most that
// one of them has room for. effect gives its variance's effect on a column, from a row of the response.
func (r response) span(columns []survey, effect func(row []float64) float64) (least, most float64) {
	least = math.Inf(1)
	for i, c := range columns {
		if soon := effect(r.soon[i]); soon > 0 && c.count > 0 {
			least, most = min(least, c.variance()/effect(r.overall[i])), max(most, c.variance()/soon)
		}
	}
	return math.Sqrt(least), math.Sqrt(most)
}

// scale gives each coordinate its axis, for series of up to that many steps.
func (c *chart) scale(columns []survey, inputs []float64, steps int) {
	m := c.start
	r := m.respond(steps)
	state := func(j int) (least, most float64) {
		least, most = r.span(columns, func(row []float64) float64 { return row[j] })
		if most == 0 { // nothing shows the state, so the start is the only guide
			most = cmp.Or(math.Sqrt(m.ProcessNoise.At(j, j)), 1)
		}
		return min(max(least, 1e-12*most), most), most
	}
	size := func(j int) float64 { _, most := state(j); return most }
	column := func(i int) float64 { return math.Sqrt(columns[i].variance()) }
	c.axes = make([]axis, len(c.coordinates))
	for i, at := range c.coordinates {
		a := &c.axes[i]
		switch at.part {
		case ProcessNoise, InitialCovariance:
			a.unit, a.top = state(at.row)
		case ProcessScale:
			variances := diagonalOf(m.ProcessNoise)
			a.unit, a.top = r.span(columns, func(row []float64) float64 { return floats.Dot(row, variances) })
			a.top = cmp.Or(a.top, 1)
			a.unit = min(a.unit, a.top)
		case ObservationNoise:
			a.unit, a.top = column(at.row)/math.Sqrt(float64(steps)), column(at.row)
		case Transition:
			a.unit = 0.1 * size(at.row) / size(at.col) // a tenth is a large change in a weight that is near 1
		case Observation:
			a.unit = 0.1 * column(at.row) / size(at.col)
		case Control:
			a.unit = size(at.row) / inputs[at.col]
		case ObservationOffset:
			a.unit = column(at.col)
		case InitialMean, StateOffset:
			a.unit = size(at.col)
		}
		if !at.part.isCovariance() {
			a.origin = m.Part(at.part).At(at.row, at.col)
		} else if at.row != at.col {
			a.unit = a.top // a correlation must be able to change its sign in a step
		}
	}
}
