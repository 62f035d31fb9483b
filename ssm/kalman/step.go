package kalman

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The predicted state is mean + root·z, where root is unit lower triangular and the
// elements of z are independent. A step writes the observations and the next state as
// rows of factors on z and the noises, and orthogonalises them. The smoother carries the
// moments of z, so it inverts nothing either.
//
// Each pass has a half for covariances, which needs only the gaps in the data, and a half
// for means. They run as one program, or apart when many series share the first half.

// The streams of a job.
const (
	dataSlot = iota
	inputSlot
	// From the covariances to the means.
	unmixSlot
	gainSlot
	zGainSlot
	inverseSlot
	scaleSlot
	// From the forward pass to the reverse one.
	rootSlot
	carrySlot
	restSlot
	nextVarianceSlot
	priorMeanSlot
	zShiftSlot
	// Results.
	meanSlot
	spreadSlot
	lagSlot
	seenMeanSlot
	seenSpreadSlot
	slots
)

// Spread is how much of each covariance matrix to return.
type Spread int

// The choices.
const (
	MeansOnly Spread = iota
	Variances
	Covariances
)

type task int

const (
	score task = iota
	filter
	forecast // filters, and also describes the observations
	smooth
	expect // smooths, and also gives the covariance of each state with the next
)

// variant names a program.
type variant struct {
	task               task
	spread             Spread
	covariances, means bool // the halves that it has
	reverse            bool
}

// program is a step under construction.
type program struct {
	recur.Algebra
	variant
	sizes
	models []Model
}

var first = lanes.I(0)

func build(models []Model, v variant) *lanes.Program {
	s := models[0].sizes()
	p := &program{recur.Algebra{Builder: lanes.NewBuilder(len(models), s.states+s.seen <= 16)}, v, s, models}
	for _, m := range models {
		p.Careful = p.Careful || m.delicate()
	}
	if v.reverse {
		p.backward()
	} else {
		p.forward()
	}
	return p.Finish()
}

func (p *program) param(rows, cols int, of func(Model) []float64) lanes.Array {
	return p.Param(rows, cols, func(i int) []float64 { return orZeros(of(p.models[i]), rows*cols) })
}

func (p *program) matrix(rows, cols int, of func(Model) *mat.Dense) lanes.Array {
	return p.param(rows, cols, func(m Model) []float64 { return recur.Flat(of(m)) })
}

// noise returns a covariance as factors on independent sources, and their variances.
func (p *program) noise(n int, of func(Model) *mat.Dense) (factors, variances lanes.Array) {
	both := p.param(n+1, n, func(m Model) []float64 {
		l, d := recur.LDL(of(m))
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

// gains is what the half for means needs of the other.
type gains struct {
	unmix, gain, zGain lanes.Array // the factors of the observations, the state and z on the innovations
	inverses, scales   lanes.Array // of the innovations' variances; the likelihood is over √scale
}

func (p *program) forward() {
	n, m := p.states, p.seen
	tally, y := recur.NewTally(p.Builder), p.Read(dataSlot, 1, m)
	transition, observation := p.matrix(n, n, func(m Model) *mat.Dense { return m.Transition }), p.matrix(m, n, func(m Model) *mat.Dense { return m.Observation })
	var g gains
	if p.covariances {
		g = p.forwardCovariances(y, transition, observation)
	}
	for _, link := range []struct {
		array            *lanes.Array
		slot, rows, cols int
	}{{&g.unmix, unmixSlot, m, m}, {&g.gain, gainSlot, n, m}, {&g.zGain, zGainSlot, n, m}, {&g.inverses, inverseSlot, 1, m}, {&g.scales, scaleSlot, 1, m}} {
		switch {
		case link.slot == zGainSlot && p.task < smooth:
		case !p.means:
			p.Write(link.slot, *link.array)
		case !p.covariances:
			*link.array = p.Read(link.slot, link.rows, link.cols)
		}
	}
	if p.means {
		p.forwardMeans(tally, y, transition, observation, g)
	}
}

func (p *program) forwardCovariances(y, transition, observation lanes.Array) gains {
	n, m, zero := p.states, p.seen, p.Const(0)
	state := p.State(n+1, n, func(i int) []float64 {
		l, d := recur.LDL(p.models[i].known())
		for j, diffuse := range p.models[i].Diffuse {
			if diffuse {
				d[j] = infinite
			}
		}
		return append(recur.Flat(l), d...)
	})
	root := p.unitLower(rowsOf(state, 0, n))
	noise, noiseVariances := p.noise(m, func(m Model) *mat.Dense { return m.ObservationNoise })
	process, processVariances := p.noise(n, func(m Model) *mat.Dense { return m.ProcessNoise })
	variances := p.join(2*n+m, row(state.Row(lanes.I(n)), noiseVariances, processVariances))
	before := variances.View(first, first, 1, n+m)

	// Condition on what is observed. A missing element is a row of zeros.
	seen, z := p.join(n+m, row(p.Times(observation, root), noise)), p.NewArray(0, 0)
	if p.task == forecast {
		p.writeSpread(seenSpreadSlot, p.Weighted(seen, before), seen)
	}
	seen.Fill(func(i, j lanes.Index) lanes.Value { return p.Select(lanes.Missing(y.Get(i)), zero, seen.At(i, j)) })
	if p.task >= smooth {
		z = p.identity(n)
	}
	rows := p.join(n+m, row(seen), row(root), row(z))
	update, filtered := p.Orthogonalise(rows, before, m), rowsOf(rows, m, n)
	if p.task == filter || p.task == forecast {
		p.writeSpread(spreadSlot, p.Weighted(filtered, before), filtered)
	}

	// Predict.
	rows = p.join(2*n+m, row(p.Times(transition, filtered), process), row(rowsOf(rows, m+n, z.Rows)))
	next := p.Orthogonalise(rows, variances, n)
	if p.task >= smooth {
		p.Write(rootSlot, root)
		p.Write(carrySlot, rowsOf(next.Factors, n, n))
		if p.spread != MeansOnly {
			p.Write(restSlot, p.Covariance(rowsOf(rows, n, n), variances))
			p.Write(nextVarianceSlot, next.Variances)
		}
	}
	state.Fill(p.join(n, row(rowsOf(next.Factors, 0, n)), row(next.Variances)).At)

	scales := p.Vector(m, func(j lanes.Index) lanes.Value {
		v := update.Variances.Get(j)
		scale := p.Mul(v, p.Select(lanes.Test{X: v, Compare: lanes.Less, Y: p.Const(infiniteAbove)}, p.Const(2*math.Pi), p.Const(1/infinite)))
		return p.Select(lanes.Test{X: v, Compare: lanes.Equal, Y: zero}, p.Const(1), scale)
	})
	return gains{rowsOf(update.Factors, 0, m), rowsOf(update.Factors, m, n), rowsOf(update.Factors, m+n, z.Rows), update.Inverses, scales}
}

func (p *program) identity(n int) lanes.Array {
	a := p.Map(n, n, func(_, _ lanes.Index) lanes.Value { return p.Const(0) })
	p.For(n, func(i lanes.Index) { a.Set(i, i, p.Const(1)) })
	return a
}

// writeSpread writes as much of x·yᵀ as is wanted.
func (p *program) writeSpread(slot int, x, y lanes.Array) {
	switch p.spread {
	case Variances:
		p.Write(slot, p.Vector(x.Rows, func(i lanes.Index) lanes.Value { return p.Times(x.Row(i), y.Row(i).T()).Get(first) }))
	case Covariances:
		p.Write(slot, p.Symmetric(x, y))
	}
}

// affine returns offset + matrix·x, for vectors.
func (p *program) affine(offset, matrix, x lanes.Array) lanes.Array {
	product := p.Product(x, matrix.T())
	return p.Vector(offset.Cols, func(j lanes.Index) lanes.Value { return p.Add(offset.Get(j), product.Get(j)) })
}

// forwardMeans tallies -2 times the log-likelihood.
func (p *program) forwardMeans(tally *recur.Tally, y, transition, observation lanes.Array, g gains) {
	n, m, zero := p.states, p.seen, p.Const(0)
	mean := p.State(1, n, func(i int) []float64 { return orZeros(p.models[i].InitialMean, n) })
	expected := p.affine(p.param(1, m, func(m Model) []float64 { return m.ObservationOffset }), observation, mean)
	errors := p.Vector(m, func(j lanes.Index) lanes.Value {
		return p.Select(lanes.Missing(y.Get(j)), zero, p.Sub(y.Get(j), expected.Get(j)))
	})
	p.Innovate(errors, g.unmix)
	tally.Add(p.Over(m, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Mul(p.Mul(errors.Get(j), g.inverses.Get(j)), errors.Get(j)) }))
	for j := range m {
		tally.Multiply(g.scales.Get(lanes.I(j)))
	}
	if p.Careful { // an observation without variance must be as predicted, to eight digits
		sizes := p.Sizes(mean, observation.T())
		excess := p.Over(m, lanes.Largest, func(j lanes.Index) lanes.Value {
			e := p.Clean(errors.Get(j), p.Add(p.Abs(y.Get(j)), sizes.Get(j)), 1e-8)
			return p.Select(lanes.Test{X: g.inverses.Get(j), Compare: lanes.Equal, Y: zero}, p.Abs(e), zero)
		})
		tally.FailIf(lanes.Test{X: zero, Compare: lanes.Less, Y: excess})
	}
	filtered := p.affine(mean, g.gain, errors)
	tally.FailIf(lanes.Missing(p.Over(n, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Sub(filtered.Get(j), filtered.Get(j)) })))
	tally.Close()
	switch p.task {
	case forecast:
		p.Write(seenMeanSlot, expected)
		fallthrough
	case filter:
		p.Write(meanSlot, filtered)
	case smooth, expect:
		p.Write(priorMeanSlot, mean)
		p.Write(zShiftSlot, p.Product(errors, g.zGain.T()))
	}
	push := p.param(1, n, func(m Model) []float64 { return m.StateOffset })
	if p.inputs > 0 {
		push = p.affine(push, p.matrix(n, p.inputs, func(m Model) *mat.Dense { return m.Control }), p.Read(inputSlot, 1, p.inputs))
	}
	mean.Fill(p.affine(push, transition, filtered).At)
}

// backward uses z = shift + carry·(the next z) + a rest that the future says nothing of.
func (p *program) backward() {
	n := p.states
	root, carry := p.unitLower(p.Read(rootSlot, n, n)), p.Read(carrySlot, n, n)
	if p.means {
		z := p.State(1, n, lanes.Filled(n, 0))
		z.Fill(p.affine(p.Read(zShiftSlot, 1, n), carry, z).At)
		p.Write(meanSlot, p.affine(p.Read(priorMeanSlot, 1, n), root, z))
	}
	if !p.covariances || p.spread == MeansOnly {
		return
	}
	later, started := p.State(n, n, lanes.Filled(n*n, 0)), p.State(1, 1, lanes.Filled(1, 0))
	atEnd, unsmoothed := lanes.Test{X: started.Get(first), Compare: lanes.Equal, Y: p.Const(0)}, p.Read(nextVarianceSlot, 1, n)
	p.For(n, func(i lanes.Index) { later.Set(i, i, p.Select(atEnd, unsmoothed.Get(i), later.At(i, i))) })
	started.Put(first, p.Const(1))
	carried, rest := p.spreadThrough(carry, later), p.Read(restSlot, n, n)
	if p.task == expect {
		laterRoot := p.State(n, n, lanes.Filled(n*n, 0))
		p.Write(lagSlot, p.Times(laterRoot, p.Times(root, carried).T()))
		laterRoot.Fill(root.At)
	}
	explained := p.Symmetric(carried, carry)
	later.Fill(func(i, j lanes.Index) lanes.Value { return p.Add(explained.At(i, j), rest.At(i, j)) })
	p.writeSpread(spreadSlot, p.spreadThrough(root, later), root)
}

// spreadThrough returns x·covariance. If a series never pins down its diffuse start, the
// variance of a row of x may be what is left of infinite terms. That row is then NaN.
func (p *program) spreadThrough(x, covariance lanes.Array) lanes.Array {
	product := p.Times(x, covariance)
	if !p.Careful {
		return product
	}
	finite := func(v, yes, no lanes.Value) lanes.Value {
		return p.Select(lanes.Test{X: v, Compare: lanes.Less, Y: p.Const(infiniteAbove)}, yes, no)
	}
	lost := p.Vector(x.Rows, func(i lanes.Index) lanes.Value {
		terms := p.Over(x.Cols, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Mul(p.Mul(x.At(i, j), x.At(i, j)), covariance.At(j, j)) })
		variance := p.Times(product.Row(i), x.Row(i).T()).Get(first)
		return finite(variance, finite(terms, p.Const(0), p.Const(math.NaN())), p.Const(0))
	})
	return p.Map(x.Rows, x.Cols, func(i, j lanes.Index) lanes.Value { return p.Add(product.At(i, j), lost.Get(i)) })
}
