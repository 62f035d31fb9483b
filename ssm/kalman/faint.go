package kalman

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// An infinite variance believes any difference between observations, however faint. The first
// days of a yearly cycle tell its harmonics apart only in the thirteenth digit, and would send the
// means so far away that no digit came back. A wide prior waits until the data can tell.
// A series whose data never tells enough to drown the prior goes to the precise filter.

const (
	faintBelow = 1e-5  // the share of an observation's loadings that is new
	traceBelow = 1e-13 // and that is only rounding
	widePrior  = 1e16  // times the variance that one observation would leave
	// A prior is wide enough if a narrower one changes the log-likelihood by less than mostChange. Its own error is a hundredth of that.
	narrowPrior, mostChange = widePrior / 100, 1e-4
)

// runnable is a model as the programs take it.
type runnable struct {
	Model
	delicate bool
	lift     float64 // from its log-likelihood to the diffuse one
}

func (m Model) runnable() runnable {
	if !m.diffuse() {
		return runnable{m, m.delicate() || m.swamped(), 0}
	}
	loadings, units := m.loadings()
	if !faint(loadings) || !m.faintAtEachStep(units) {
		return runnable{m, true, 0}
	}
	return m.widened(units, widePrior)
}

// swamped reports whether the prior's rounding could pass for some observation's noise. It needs the careful sums of a diffuse one.
func (m Model) swamped() bool {
	const mostPrior = 1e14 // times the noise, which leaves its deviation nine digits
	prior := mat.Max(m.InitialCovariance)
	for i := range m.sizes().seen {
		if loading := floats.Norm(m.Observation.RawRowView(i), math.Inf(1)); prior*loading*loading > mostPrior*m.freshVariance(i) {
			return true
		}
	}
	return false
}

// widened gives the diffuse states a prior. Careful sums would cost that more digits than they saved.
func (m Model) widened(units []float64, squares float64) runnable {
	r := runnable{m.withPrior(units, squares), m.withPrior(units, 1).delicate(), 0}
	for j, unit := range units {
		if m.Diffuse[j] && unit > 0 {
			r.lift += math.Log(2*math.Pi*squares*unit*unit) / 2
		}
	}
	return r
}

// doubtWidePriors doubts the lanes whose data leaves a trace of a wide prior.
func (e *Engine) doubtWidePriors(ctx context.Context, b batch, o outcome) error {
	var wide []int
	for lane := range b.series {
		if e.lifts[b.Model(lane)] != 0 && o.Failures[lane] == nil {
			wide = append(wide, lane)
		}
	}
	if wide == nil {
		return nil
	}
	if e.narrow == nil {
		e.narrow = newEngine(e.device)
	}
	if e.narrowLifts == nil {
		models, lifts := slices.Clone(e.given), slices.Clone(e.lifts)
		for i, m := range models {
			if lifts[i] != 0 {
				_, units := m.loadings()
				r := m.widened(units, narrowPrior)
				models[i], lifts[i] = r.Model, r.lift
			}
		}
		e.narrow.use(models...)
		e.narrow.delicate, e.narrowLifts = e.delicate, lifts
	}
	narrow, err := e.narrow.run(ctx, b.only(wide), score, MeansOnly)
	for i := 0; i < len(wide) && err == nil; i++ {
		lane := wide[i]
		change := narrow.LogLikelihoods[i] + e.narrowLifts[b.Model(lane)] - o.LogLikelihoods[lane]
		o.doubtful[lane] = o.doubtful[lane] || !(math.Abs(change) < mostChange)
	}
	return err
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
	scales := make([]float64, s.states)
	for j, diffuse := range m.Diffuse {
		if largest := mat.Norm(rows.ColView(j), math.Inf(1)); largest > 0 {
			units[j] = 1 / largest
		}
		if diffuse {
			scales[j] = units[j]
		}
	}
	for row := range slices.Chunk(rows.RawMatrix().Data, s.states) {
		floats.Mul(row, scales)
	}
	return rows, units
}

// faint reports whether some row is nearly, but not quite, a sum of the earlier ones. It overwrites them.
func faint(rows *mat.Dense) bool {
	var basis [][]float64
	_, n := rows.Dims()
	for row := range slices.Chunk(rows.RawMatrix().Data, n) {
		if whole, rest := removeParts(row, basis); rest > faintBelow*whole {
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

// removeParts takes from v its parts along an orthonormal basis, and returns its lengths before and after.
func removeParts(v []float64, basis [][]float64) (whole, rest float64) {
	whole = floats.Norm(v, 2)
	for i := range 2 * len(basis) { // twice, for what rounding leaves
		floats.AddScaled(v, -floats.Dot(v, basis[i%len(basis)]), basis[i%len(basis)])
	}
	return whole, floats.Norm(v, 2)
}

// faintAtEachStep follows the directions that are still diffuse, and reports whether an observation meets them at a glancing
// angle. A model that only forgets its start, as an autoregression does, has faint loadings and no such angle.
func (m Model) faintAtEachStep(units []float64) bool {
	n := len(units)
	var basis [][]float64 // in the units
	for j, diffuse := range m.Diffuse {
		if diffuse && units[j] > 0 {
			basis = append(basis, identity(n).RawRowView(j))
		}
	}
	var transition mat.Dense
	transition.Apply(func(i, j int, v float64) float64 {
		if units[i] == 0 {
			return 0
		}
		return v * units[j] / units[i]
	}, m.Transition)
	for range n {
		for i := 0; i < m.sizes().seen && len(basis) > 0; i++ {
			row, along := floats.MulTo(make([]float64, n), m.Observation.RawRowView(i), units), make([]float64, len(basis))
			for k, v := range basis {
				along[k] = floats.Dot(row, v)
			}
			if whole, seen := floats.Norm(row, 2), floats.Norm(along, 2); seen > faintBelow*whole {
				basis = unseen(basis, along)
			} else if seen > traceBelow*whole {
				return true
			}
		}
		for k, v := range basis {
			basis[k] = make([]float64, n)
			addProduct(basis[k], &transition, v)
		}
		basis = orthonormal(basis)
	}
	return false
}

// unseen returns a basis of the directions that do not move an observation, which has those factors on the old basis.
func unseen(basis [][]float64, factors []float64) (rest [][]float64) {
	pivot := slices.IndexFunc(factors, func(f float64) bool { return math.Abs(f) == floats.Norm(factors, math.Inf(1)) })
	for k, v := range basis {
		if k != pivot {
			floats.AddScaled(v, -factors[k]/factors[pivot], basis[pivot])
			rest = append(rest, v)
		}
	}
	return orthonormal(rest)
}

// orthonormal returns a basis of the vectors' span, in their memory.
func orthonormal(vectors [][]float64) (basis [][]float64) {
	for _, v := range vectors {
		if whole, rest := removeParts(v, basis); rest > traceBelow*whole {
			floats.Scale(1/rest, v)
			basis = append(basis, v)
		}
	}
	return basis
}

// withPrior gives the diffuse states that have a unit so many squares of it as their variance.
func (m Model) withPrior(units []float64, squares float64) Model {
	m.InitialCovariance, m.Diffuse = m.known(), slices.Clone(m.Diffuse)
	for j, unit := range units {
		if m.Diffuse[j] && unit > 0 {
			m.Diffuse[j] = false
			m.InitialCovariance.Set(j, j, squares*unit*unit)
		}
	}
	return m
}
