package kalman

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// udForm carries P = U·D·Uᵀ (Bierman 1977), a square-root filter (D&K §6.3) that takes no square roots. U is unit
// lower triangular here. So the state is a + U·z, where the elements of z are independent, with the variances D.
//
// A step writes its variables as rows of factors on z and on the noises, H = Uₕ·Dₕ·Uₕᵀ and Q = U_q·D_q·U_qᵀ,
//
//	the update:  y = [Z·U, Uₕ],  α = [U, 0]        the prediction:  the next α = [T·α, U_q]
//
// and orthogonalises them by modified weighted Gram-Schmidt (Thornton 1976). Every variance is then a sum of squares,
// so it is never negative, and keeps its own digits however small it is.
//
// The smoother is that of Rauch, Tung and Striebel (1965), or RTS, applied to z so that it inverts nothing.
// The rows of z go through the same orthogonalisations, which leave
//
//	z = G·v + J·(the next z) + a remainder that the future says nothing of
//
// where J is the RTS gain. Putting the smoothed moments of the next z in that gives those of this one.
type udForm struct {
	*program
	zGain lanes.Array // G
}

// udField holds U, and under it the diagonal of D.
const udField = "UD"

// udFactors returns U and then D for a covariance. least, if it is given, is added to D.
func udFactors(covariance *mat.Dense, least []float64) []float64 {
	u, d := recur.LDL(covariance)
	if least != nil {
		floats.Add(d, least)
	}
	return append(u.RawMatrix().Data, d...)
}

// noiseFactors returns those of Q or H, with the values of some step.
func (s *system) noiseFactors(id partID, values []float64, exact bool) []float64 {
	var least []float64
	if exact {
		least = s.infinitesimals(id)
	}
	n, _ := s.dims(id)
	return udFactors(mat.NewDense(n, n, values), least)
}

// noise returns U and D of Q or H at this step.
func (p *udForm) noise(id partID) (factors, variances lanes.Array) {
	n, _ := p.dims(id)
	var both lanes.Array
	if p.varying[id] {
		both = p.Read(factoredSlots+int(id), n+1, n)
	} else {
		both = p.constant(n+1, n, func(m *laneModel) []float64 { return m.noiseFactors(id, m.parts[id], p.exact) })
	}
	return p.unitLower(rowsOf(both, 0, n)), rowsOf(both, n, 1)
}

func (p *udForm) filter(s step) (u update) {
	n, m := p.states, p.obsDim
	a := algebra{p.Builder, p.exact}
	state := p.state(udField, n+1, n, func(m *laneModel) []float64 { return udFactors(mat.NewDense(n, n, m.covariance), nil) })
	root := p.unitLower(rowsOf(state, 0, n))
	noise, noiseVariances := p.noise(partH)
	process, processVariances := p.noise(partQ)
	variances := p.beside(2*n+m, rowsOf(state, n, 1), noiseVariances, processVariances)
	before := columnsOf(variances, 0, n+m)

	// The update. A missing value is a row of zeros.
	observed := p.beside(n+m, a.apply(s.observation, root), noise)
	if p.task == forecastTask {
		u.observed = a.spreadOfFactors(p.spread, observed, before)
	}
	observed.Fill(func(i, j lanes.Index) lanes.Value { return p.unless(s.missing(i), observed.At(i, j)) })
	z := p.newMatrix(0, 0)
	if p.task == smoothTask {
		z = p.identity(n)
	}
	rows := p.under(n+m, observed, root, z)
	r := a.newRounding(rows, before)
	seen := a.orthogonalise(r, rows, before, m, n)
	filtered := rowsOf(rows, m, n)
	u.unmix, u.gain, u.precisions = rowsOf(seen.factors, 0, m), rowsOf(seen.factors, m, n), seen.precisions
	p.zGain = rowsOf(seen.factors, m+n, z.Rows)
	if p.task != smoothTask {
		u.filtered = a.spreadOfFactors(p.filteredSpread(), filtered, before)
	}

	// The prediction.
	rows = p.under(2*n+m, p.beside(2*n+m, a.apply(s.transition, filtered), process), rowsOf(rows, m+n, z.Rows))
	if p.exact {
		p.watchTraces(s.doubt, seen.variances)
		// What the update has all but cancelled still holds the rounding of its terms.
		moved := p.beside(2*n+m, p.apply(p.mapped(s.transition, p.Abs), rowsOf(r.sizes, m, n)), p.magnitudes(process))
		r = &rounding{sizes: p.under(2*n+m, moved, rowsOf(r.sizes, m+n, z.Rows))}
	}
	next := a.orthogonalise(r, rows, variances, n, n+m)
	if p.task == smoothTask {
		p.Write(savedCovarianceSlot, root.T())
		p.Write(gainSlot, rowsOf(next.factors, n, n).T())
	}
	if p.task == smoothTask && p.spread != MeansOnly {
		rest := rowsOf(rows, n, n)
		remainder := a.orthogonalise(a.newRounding(rest, lanes.Array{}), rest, variances, n, rest.Cols)
		p.Write(remainderSlot, p.under(n, remainder.factors, remainder.variances, next.variances))
	}
	state.Fill(p.under(n, rowsOf(next.factors, 0, n), next.variances).At)
	return u
}

func (p *udForm) save(_ update, predicted, innovations, _ lanes.Array) {
	p.Write(savedMeanSlot, predicted)
	p.Write(innovationSlot, p.product(p.zGain, innovations))
}

// smooth is the RTS smoother. Its fields meanField and udField hold the smoothed moments of z.
func (p *udForm) smooth() {
	n := p.states
	begun := p.newBegun()
	p.endSums()
	unknown := p.finalLeastSquares(begun)
	root := p.unitLower(p.Read(savedCovarianceSlot, n, n).T())
	rtsGain := p.Read(gainSlot, n, n).T()

	z := p.state(meanField, n, unknown.columns(), nil)
	z.Fill(p.product(rtsGain, z).At)
	p.addTo(z, p.Read(innovationSlot, n, z.Cols))
	mean := p.corrected(p.Read(savedMeanSlot, n, z.Cols), p.product(root, z))

	var spread lanes.Array
	if p.spread != MeansOnly {
		// The covariance of z stays in factors too, since a state's may be a small difference of its elements'.
		a := algebra{p.Builder, p.exact}
		later := p.state(udField, n+1, n, nil)
		saved := p.Read(remainderSlot, n+2, n)
		started := p.state("started", 1, 1, nil)
		p.When(p.Equals(started.Get(first), 0), func() { // Nothing is observed of the z after the last step.
			later.Fill(p.under(n, p.identity(n), rowsOf(saved, n+1, 1)).At)
		})
		started.Put(first, p.Const(1))
		rows := p.beside(2*n, a.product(rtsGain, p.unitLower(rowsOf(later, 0, n))), p.unitLower(rowsOf(saved, 0, n)))
		variances := p.beside(2*n, rowsOf(later, n, 1), rowsOf(saved, n, 1))
		smoothed := a.orthogonalise(a.newRounding(rows, lanes.Array{}), rows, variances, n, n)
		later.Fill(p.under(n, smoothed.factors, smoothed.variances).At)
		spread = a.spreadOfFactors(p.spread, a.product(root, smoothed.factors), smoothed.variances)
	}
	p.report(meanSlot, unknown, mean, spread, nil)
}

// innovations is some variables, each less what the earlier ones predict of it.
type innovations struct {
	factors               lanes.Array // of every variable on each innovation; its top is unit lower triangular
	variances, precisions lanes.Array // a precision is zero where the variance is
}

// leastVariance is the one below which it is zero, so that every precision is finite.
const leastVariance = 1e-290

// orthogonalise takes variables as rows of factors on independent sources with those variances, and turns the first n
// into innovations by modified weighted Gram-Schmidt. It leaves in each later row what they do not explain.
// After the first full columns, the first n rows must be lower triangular. r is nil unless the algebra is careful.
func (a algebra) orthogonalise(r *rounding, rows, variances lanes.Array, n, full int) innovations {
	result := innovations{a.newMatrix(rows.Rows, n), a.NewArray(1, n), a.NewArray(1, n)}
	for p := range n {
		at, cols := lanes.I(p), min(full+p+1, rows.Cols) // The pivot's other factors are zero.
		pivot, rest := block(rows, p, 0, 1, cols), block(rows, p+1, 0, rows.Rows-p-1, cols)
		weighted := a.scaleColumns(pivot, variances)
		variance := algebra{Builder: a.Builder}.dot(pivot, weighted)
		none := a.Below(variance, leastVariance)
		precision := a.unless(none, a.Div(a.Const(1), variance))
		result.variances.Put(at, a.unless(none, variance))
		result.precisions.Put(at, precision)
		block(result.factors, 0, p, p, 1).Fill(a.zero)
		result.factors.Set(at, at, a.Const(1))
		r.spend(a, variance, columnsOf(variances, 0, cols))
		a.For(rest.Rows, func(i lanes.Index) {
			row := i.Plus(lanes.I(p + 1))
			factor := a.Mul(a.dot(rest.Row(i), weighted), precision)
			result.factors.Set(row, at, factor)
			a.Each(cols, func(j lanes.Index) {
				after := a.MulSub(factor, pivot.Get(j), rest.At(i, j))
				rest.Set(i, j, r.cleaned(a, after, row, at, j, factor, pivot.Get(j)))
			})
		})
	}
	return result
}

// spreadOfFactors returns the spread of variables that are rows of factors on sources with those variances.
func (a algebra) spreadOfFactors(spread Spread, rows, variances lanes.Array) lanes.Array {
	if spread == MeansOnly {
		return lanes.Array{}
	}
	weighted := a.scaleColumns(rows, variances)
	if spread == Covariances {
		rows = a.copyOf(rows.T()).T()
	}
	return a.spreadOf(spread, weighted, rows, plain)
}

// beside puts blocks side by side, and zeros after them up to that many columns.
func (a algebra) beside(cols int, blocks ...lanes.Array) lanes.Array {
	all, left := a.newMatrix(blocks[0].Rows, cols), 0
	for _, b := range blocks {
		columnsOf(all, left, b.Cols).Fill(b.At)
		left += b.Cols
	}
	columnsOf(all, left, cols-left).Fill(a.zero)
	return all
}

// under puts blocks one under another, each with zeros after it up to that many columns.
func (a algebra) under(cols int, blocks ...lanes.Array) lanes.Array {
	rows := 0
	for _, b := range blocks {
		rows += b.Rows
	}
	all, top := a.newMatrix(rows, cols), 0
	for _, b := range blocks {
		block(all, top, 0, b.Rows, b.Cols).Fill(b.At)
		block(all, top, b.Cols, b.Rows, cols-b.Cols).Fill(a.zero)
		top += b.Rows
	}
	return all
}

func (a algebra) identity(n int) lanes.Array {
	m := a.matrixOf(n, n, a.zero)
	a.For(n, func(i lanes.Index) { m.Set(i, i, a.Const(1)) })
	return m
}

// unitLower lets the ones and zeros of a unit lower triangular matrix fold, where its loops are written out.
func (a algebra) unitLower(m lanes.Array) lanes.Array {
	return a.matrixOf(m.Rows, m.Cols, func(i, j lanes.Index) lanes.Value {
		row, rowKnown := i.Known()
		col, colKnown := j.Known()
		switch {
		case !rowKnown || !colKnown || row > col:
			return m.At(i, j)
		case row == col:
			return a.Const(1)
		}
		return a.Const(0)
	})
}
