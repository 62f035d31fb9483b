package kalman

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The predicted state is mean + root·z, where root is unit lower triangular and the
// elements of z are independent. A step writes the observations and the next state as
// rows of factors on z and the noises, and orthogonalises them. The smoother carries the
// moments of z, so it inverts nothing either.

// noise returns a covariance as factors on independent sources, and their variances.
func (p *program) noise(n int, of func(Model) *mat.Dense, least func(Model) []float64) (factors, variances lanes.Array) {
	both := p.param(n+1, n, func(m Model) []float64 {
		l, d := recur.LDL(of(m))
		if p.redundant {
			floats.Add(d, least(m))
		}
		return append(recur.Flat(l), d...)
	})
	return both.View(first, first, n, n), both.Row(lanes.I(n))
}

// join puts blocks side by side, and the rows of blocks one under another. The first
// block of each row gives its height, and zeros fill the rest of the row.
func (p *program) join(cols int, blockRows ...[]lanes.Array) lanes.Array {
	rows := 0
	for _, blocks := range blockRows {
		rows += blocks[0].Rows
	}
	all, top := p.NewArray(rows, cols), 0
	for _, blocks := range blockRows {
		left := 0
		for _, block := range blocks {
			to := all.View(lanes.I(top), lanes.I(left), block.Rows, block.Cols)
			p.For(block.Rows, func(i lanes.Index) { p.Each(block.Cols, func(j lanes.Index) { to.Set(i, j, block.At(i, j)) }) })
			left += block.Cols
		}
		all.View(lanes.I(top), lanes.I(left), blocks[0].Rows, cols-left).Fill(func(_, _ lanes.Index) lanes.Value { return p.Const(0) })
		top += blocks[0].Rows
	}
	return all
}

func row(blocks ...lanes.Array) []lanes.Array { return blocks }

func rowsOf(a lanes.Array, from, n int) lanes.Array { return a.View(lanes.I(from), first, n, a.Cols) }

// unitLower lets the ones and zeros of a unit lower triangular matrix fold.
func (p *program) unitLower(a lanes.Array) lanes.Array {
	return p.Map(a.Rows, a.Cols, func(i, j lanes.Index) lanes.Value {
		if i.Fixed() && j.Fixed() && i.Offset <= j.Offset {
			return p.Const(float64(1 - min(j.Offset-i.Offset, 1)))
		}
		return a.At(i, j)
	})
}

func (p *program) stepFactors(y lanes.Array, transition, observation recur.Map) gains {
	n, m, zero, doubt := p.states, p.seen, p.Const(0), p.newDoubt()
	state := p.State(n+1, n, func(i int) []float64 {
		l, d := recur.LDL(p.models[i].known())
		floats.Add(d, p.models[i].diffuseVariances())
		return append(recur.Flat(l), d...)
	})
	root := p.unitLower(rowsOf(state, 0, n))
	noise, noiseVariances := p.noise(m, func(m Model) *mat.Dense { return m.ObservationNoise }, Model.leastObservationNoise)
	process, processVariances := p.noise(n, func(m Model) *mat.Dense { return m.ProcessNoise }, Model.leastProcessNoise)
	variances := p.join(2*n+m, row(state.Row(lanes.I(n)), noiseVariances, processVariances))
	before := variances.View(first, first, 1, n+m)

	// Condition on what is observed. A missing element is a row of zeros.
	seen, z := p.join(n+m, row(p.Apply(observation, root), noise)), p.NewArray(0, 0)
	if p.task == forecast {
		p.writeFactored(seenSpreadSlot, seen, before)
	}
	seen.Fill(func(i, j lanes.Index) lanes.Value { return p.Select(lanes.Missing(y.Get(i)), zero, seen.At(i, j)) })
	if p.task >= smooth {
		z = p.identity(n)
	}
	rows := p.join(n+m, row(seen), row(root), row(z))
	rounding := p.NewRounding(rows, before)
	update, filtered := p.OrthogonaliseWith(rounding, rows, before, m, n), rowsOf(rows, m, n)
	if p.task == filter || p.task == forecast {
		p.writeFactored(spreadSlot, filtered, before)
	}

	// Predict.
	rows = p.join(2*n+m, row(p.Apply(transition, filtered), process), row(rowsOf(rows, m+n, z.Rows)))
	if p.Careful { // what the update has all but cancelled still holds the rounding of its terms
		moved := p.SizesApplied(transition, rowsOf(rounding.Sizes, m, n))
		rounding = p.Carry(rounding, p.join(2*n+m, row(moved, p.Magnitudes(process)), row(rowsOf(rounding.Sizes, m+n, z.Rows))))
	}
	next := p.OrthogonaliseWith(rounding, rows, variances, n, n+m)
	if p.task >= smooth {
		p.Write(rootSlot, root.T())
		p.Write(carrySlot, rowsOf(next.Factors, n, n).T())
	}
	if p.task >= smooth && p.spread != MeansOnly {
		rest := p.Orthogonalise(rowsOf(rows, n, n), variances, n, rows.Cols)
		p.Write(restSlot, rest.Factors)
		p.Write(nextVarianceSlot, p.join(2*n, row(next.Variances, rest.Variances)))
	}
	if p.Careful {
		doubt.watchInfinite(update.Variances, next.Variances)
	}
	if p.redundant {
		doubt.watchTraces(update.Variances, p.param(1, m, Model.columnNoises))
	}
	state.Fill(p.join(n, row(rowsOf(next.Factors, 0, n)), row(next.Variances)).At)
	return gains{rowsOf(update.Factors, 0, m), rowsOf(update.Factors, m, n), rowsOf(update.Factors, m+n, z.Rows), update.Inverses, p.scales(update.Variances)}
}

// writeFactored writes the spread of variables that are rows of factors on sources with those variances.
func (p *program) writeFactored(slot int, rows, variances lanes.Array) {
	weighted := p.Weighted(rows, variances)
	if p.spread == Covariances {
		rows = p.ByColumns(rows)
	}
	p.writeSpread(slot, weighted, rows, recur.Plain)
}

func (p *program) identity(n int) lanes.Array {
	a := p.Map(n, n, func(_, _ lanes.Index) lanes.Value { return p.Const(0) })
	p.For(n, func(i lanes.Index) { a.Set(i, i, p.Const(1)) })
	return a
}

// smoothFactors takes the state to be its prediction + root·z, where the mean of z is
// shift + carry·(that of the next z). Roots and carries come column by column.
func (p *program) smoothFactors() {
	n := p.states
	root, carry := p.unitLower(p.Read(rootSlot, n, n).T()), p.Read(carrySlot, n, n).T()
	if p.covariances && p.spread != MeansOnly {
		p.smoothSpread(root, carry)
	}
	if p.means {
		z := p.State(1, n, lanes.Filled(n, 0))
		z.Fill(p.affine(p.Read(zShiftSlot, 1, n), recur.Map{Array: carry}, z).At)
		p.Write(meanSlot, p.affine(p.Read(priorMeanSlot, 1, n), recur.Map{Array: root}, z))
	}
}

// smoothSpread uses z = shift + carry·(the next z) + a rest that the future says nothing of.
// The covariance of z stays in factors too, since a state's may be a small difference of its elements'.
func (p *program) smoothSpread(root, carry lanes.Array) {
	n := p.states
	later := p.State(n, n, func(int) []float64 { return recur.Flat(identity(n)) })
	variances, started := p.State(1, n, lanes.Filled(n, 0)), p.State(1, 1, lanes.Filled(1, 0))
	atEnd, unsmoothed := lanes.IsEqual(started.Get(first), p.Const(0)), p.Read(nextVarianceSlot, 1, 2*n)
	variances.Fill(func(_, j lanes.Index) lanes.Value { return p.Select(atEnd, unsmoothed.Get(j), variances.Get(j)) })
	started.Put(first, p.Const(1))
	carried, laterState := p.Times(carry, p.unitLower(later)), lanes.Array{}
	if p.task == expect {
		laterState = p.State(n, n, lanes.Filled(n*n, 0))
		p.Write(lagSlot, p.Times(p.Weighted(laterState, variances), p.ByColumns(p.Times(root, carried)).T()))
	}
	rows := p.join(2*n, row(carried, p.unitLower(p.Read(restSlot, n, n))))
	z := p.Orthogonalise(rows, p.join(2*n, row(variances, unsmoothed.View(first, lanes.I(n), 1, n))), n, n)
	later.Fill(z.Factors.At)
	variances.Fill(z.Variances.At)
	state := p.Times(root, z.Factors)
	if p.writeFactored(spreadSlot, state, z.Variances); p.task == expect {
		laterState.Fill(state.At)
	}
}
