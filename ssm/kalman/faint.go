package kalman

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// An infinite variance believes any difference between observations, however faint. The first
// days of a yearly cycle tell its harmonics apart only in the thirteenth digit, and would send the
// means so far away that no digit came back. A wide prior waits until the data can tell.

const (
	faintBelow = 1e-5  // the share of an observation's loadings that is new
	traceBelow = 1e-13 // and that is only rounding
	widePrior  = 1e16  // times the variance that one observation would leave
)

// runnable is a model as the programs take it.
type runnable struct {
	Model
	delicate bool
	lift     float64 // from its log-likelihood to the diffuse one
}

func (m Model) runnable() runnable {
	if !m.diffuse() {
		return runnable{m, m.delicate(), 0}
	}
	loadings, units := m.loadings()
	if !faint(loadings) {
		return runnable{m, true, 0}
	}
	// Careful sums would cost a wide prior more digits than they saved.
	r := runnable{m.withPrior(units, widePrior), m.withPrior(units, 1).delicate(), 0}
	for _, unit := range units {
		if unit > 0 {
			r.lift += math.Log(2*math.Pi*widePrior*unit*unit) / 2
		}
	}
	return r
}

// loadings returns a row for each of the first observed values, with its factors on the
// diffuse states. A state's unit moves one of them by a deviation, and is 0 if it moves none.
func (m Model) loadings() (rows *mat.Dense, units []float64) {
	s := m.sizes()
	rows, units = mat.NewDense(s.states*s.seen, s.states, nil), make([]float64, s.states)
	step := func(t int) *mat.Dense { return rows.Slice(t*s.seen, (t+1)*s.seen, 0, s.states).(*mat.Dense) }
	for i := range s.seen {
		floats.ScaleTo(rows.RawRowView(i), 1/math.Sqrt(cmp.Or(max(m.freshVariance(i), 0), 1)), m.Observation.RawRowView(i))
	}
	for t := 1; t < s.states; t++ {
		step(t).Mul(step(t-1), m.Transition)
	}
	for j, diffuse := range m.Diffuse {
		if largest := mat.Norm(rows.ColView(j), math.Inf(1)); diffuse && largest > 0 {
			units[j] = 1 / largest
		}
	}
	for row := range slices.Chunk(rows.RawMatrix().Data, s.states) {
		floats.Mul(row, units)
	}
	return rows, units
}

// faint reports whether some row is nearly, but not quite, a sum of the earlier ones. It overwrites them.
func faint(rows *mat.Dense) bool {
	var basis [][]float64
	_, n := rows.Dims()
	for row := range slices.Chunk(rows.RawMatrix().Data, n) {
		whole := floats.Norm(row, 2)
		for i := range 2 * len(basis) { // twice, for what rounding leaves
			floats.AddScaled(row, -floats.Dot(row, basis[i%len(basis)]), basis[i%len(basis)])
		}
		if rest := floats.Norm(row, 2); rest > faintBelow*whole {
			floats.Scale(1/rest, row)
			basis = append(basis, row)
		} else if rest > traceBelow*whole {
			return true
		}
		if len(basis) == n {
			break
		}
	}
	return false
}

// withPrior gives the states that have a unit so many squares of it as their variance.
func (m Model) withPrior(units []float64, squares float64) Model {
	m.InitialCovariance, m.Diffuse = m.known(), slices.Clone(m.Diffuse)
	for j, unit := range units {
		if unit > 0 {
			m.Diffuse[j] = false
			m.InitialCovariance.Set(j, j, squares*unit*unit)
		}
	}
	return m
}
