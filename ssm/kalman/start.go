package kalman

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/ssm/internal/recur"
)

// start is the first state in the terms of diffuse.go: a₁ + A·δ + N(0, P₁).
//
// Each diffuse state is an element of δ. So is each direction in which the prior is vague, with that prior's precision,
// since a huge P₁ would cancel. Both also keep a variance in P₁ that is small beside the noises'. That changes no result,
// as a flat prior plus any other is still flat. But it keeps the conditional filter stable, and its F above zero.
type start struct {
	mean         []float64 // [A, a₁]
	covariance   []float64 // P₁
	leastSquares []float64 // see leastSquaresField
	scales       []float64 // the variance of each state that would show as much as the noises do; 0 if there is none
	used         int       // of the elements of δ. The others only fill out the batch's shape.
}

// Both of these are shares of a state's scale, and leave the covariance form room within mostCancelled.
const (
	vagueAbove = 1e3  // the largest prior variance that stays in P₁
	keptShare  = 1e-3 // the variance that an element of δ keeps there
)

func zeroed(s []float64, n int) []float64 {
	s = lists.Resized(s, n)
	clear(s)
	return s
}

// begin sets the start from the system, with a δ of that length. It must have room for the diffuse states.
func (m *laneModel) begin(unknowns int) {
	n, cols := m.states, unknowns+1
	m.setScales()
	m.mean, m.leastSquares = zeroed(m.mean, n*cols), zeroed(m.leastSquares, (unknowns+2)*cols)
	m.covariance = append(m.covariance[:0], m.parts[partP1]...)
	for i, v := range m.parts[partA1] {
		m.mean[i*cols+unknowns] = v
	}
	m.used = 0
	for i, diffuse := range m.diffuse {
		if diffuse {
			m.mean[i*cols+m.used] = 1
			m.used++
		}
	}
	precisions := m.leastSquares[unknowns*cols:][:unknowns]
	for i, scale := range m.scales {
		if scale > 0 && m.covariance[i*n+i] > vagueAbove*scale {
			m.takeVagueDirections(precisions)
			break
		}
	}
	for i, diffuse := range m.diffuse {
		if diffuse {
			m.covariance[i*n+i] = keptShare * cmp.Or(m.scales[i], 1)
		}
	}
	for j := m.used; j < unknowns; j++ {
		precisions[j] = 1
	}
}

func (m *laneModel) setScales() {
	m.scales = zeroed(m.scales, m.states)
	for i, effects := range m.response {
		noise := m.freshVariance(i)
		for j, effect := range effects {
			if effect > 0 && noise > 0 && (m.scales[j] == 0 || noise/effect < m.scales[j]) {
				m.scales[j] = noise / effect
			}
		}
	}
}

// takeVagueDirections factors P₁ = L·D·Lᵀ, and moves the bulk of each huge D to an element of δ, whose column of A is that of L.
func (m *laneModel) takeVagueDirections(precisions []float64) {
	n, cols := m.states, len(precisions)+1
	covariance := mat.NewDense(n, n, m.covariance)
	l, variances := recur.LDL(covariance)
	for j, variance := range variances {
		excess := 0.0
		for i, scale := range m.scales {
			if scale > 0 {
				excess = max(excess, l.At(i, j)*l.At(i, j)*variance/scale)
			}
		}
		if excess > vagueAbove && m.used < len(precisions) {
			for i := range n {
				m.mean[i*cols+m.used] = l.At(i, j)
			}
			variances[j] = keptShare * variance / excess
			precisions[m.used] = 1 / (variance - variances[j])
			m.used++
		}
	}
	covariance.Product(l, mat.NewDiagDense(n, variances), l.T())
	recur.Symmetrise(covariance)
}

// faintBelow is the share of its column's sum of squares below which a precision of δ has fewer than eleven digits.
const faintBelow = 1e-10

// solution is a least-squares problem for δ, as a filter left it in a lane's state.
type solution struct {
	field, mean *field // The first is nil if there is no δ.
	state       []float64
}

func (l *layout) solution(state []float64) solution {
	return solution{l.find(leastSquaresField), l.find(meanField), state}
}

func (s solution) rows() (precisions, squares []float64) {
	if s.field == nil {
		return nil, nil
	}
	d := s.field.cols - 1
	return s.field.row(s.state, d)[:d], s.field.row(s.state, d+1)[:d]
}

// plain reports whether the data has pinned all of δ down, and none of it faintly.
func (s solution) plain() bool {
	precisions, squares := s.rows()
	for j, precision := range precisions {
		if !(precision > faintBelow*squares[j]) {
			return false
		}
	}
	return true
}

// trusted reports whether float64 has followed a problem that is not plain. It has not if some precision is faint,
// or if an element that seems never to have been observed may only have faded first.
func (s solution) trusted(m *laneModel, transitionVaries bool) bool {
	precisions, squares := s.rows()
	var unseen []int
	suspect := false
	for j, precision := range precisions[:m.used] {
		prior := m.leastSquares[len(precisions)*s.field.cols+j]
		if precision <= prior*(1+faintBelow) {
			unseen = append(unseen, j)
			suspect = suspect || prior <= rankTolerance*squares[j] && m.observes(j)
		} else if !(precision > faintBelow*squares[j]) {
			return false
		}
	}
	return !suspect || !transitionVaries && (!m.forgets() || s.persists(m, unseen))
}

// persists reports whether every direction among some unseen elements of z still moves the last state, as the season of
// a day that is always missing does. None of them has then faded.
func (s solution) persists(m *laneModel, unseen []int) bool {
	const leastShare = 1e-4 // of its effect on the first state; far above what rounding leaves of one that has faded
	d := s.field.cols - 1
	factor := mat.NewTriDense(d, mat.Upper, recur.Flat(s.field.matrix(s.state).Slice(0, d, 0, d)))
	for j := range d {
		factor.SetTri(j, j, 1)
	}
	var inverse mat.Dense
	_ = inverse.Solve(factor, submatrix(identity(d), lists.Range(d), unseen)) // R is never singular, whatever its condition.
	effects := func(mean *mat.Dense) []float64 {                              // the singular values of A·R⁻¹, in the states' own units
		var c mat.Dense
		var svd mat.SVD
		c.Mul(mean.Slice(0, m.states, 0, d), &inverse)
		c.Apply(func(i, _ int, v float64) float64 { return v / math.Sqrt(cmp.Or(m.scales[i], 1)) }, &c)
		if slices.ContainsFunc(c.RawMatrix().Data, numeric.NotFinite) || !svd.Factorize(&c, mat.SVDNone) {
			return []float64{math.NaN()}
		}
		return svd.Values(nil)
	}
	return slices.Min(effects(s.mean.matrix(s.state))) > leastShare*slices.Max(effects(mat.NewDense(m.states, d+1, m.mean)))
}

// observes reports whether an element of δ could ever move an observation.
func (m *laneModel) observes(j int) bool {
	cols := len(m.mean) / m.states
	for _, effects := range m.response {
		for i, effect := range effects {
			if effect > 0 && m.mean[i*cols+j] != 0 {
				return true
			}
		}
	}
	return false
}

// forgets reports whether T changes the volume of the diffuse states, or of all if none is diffuse. Trends and seasons keep it.
func (s *system) forgets() bool {
	states := lists.Range(s.states)
	if slices.Contains(s.diffuse, true) {
		states = slices.DeleteFunc(states, func(i int) bool { return !s.diffuse[i] })
	}
	logVolume, _ := mat.LogDet(submatrix(s.matrix(partT), states, states))
	return !(math.Abs(logVolume) < 1e-6)
}

// logVolume returns what the log-likelihood lacks if some of the first diffuse elements of δ were never pinned down.
// The diffuse likelihood is then over the directions that were, whose volume is √|R·Rᵀ| for their rows of R.
func (s solution) logVolume(diffuse int) float64 {
	precisions, _ := s.rows()
	var rows []float64
	for j, precision := range precisions[:diffuse] {
		if precision > 0 {
			rows = append(rows, s.field.row(s.state, j)[:diffuse]...)
			rows[len(rows)-diffuse+j] = 1
		}
	}
	if len(rows) == 0 || len(rows) == diffuse*diffuse {
		return 0
	}
	var qr mat.QR
	var upper mat.Dense
	qr.Factorize(mat.NewDense(len(rows)/diffuse, diffuse, rows).T())
	qr.RTo(&upper)
	sum := 0.0
	for j := range len(rows) / diffuse {
		sum -= math.Log(math.Abs(upper.At(j, j)))
	}
	return sum
}
