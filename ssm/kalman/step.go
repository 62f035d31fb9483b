package kalman

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Each pass has a half for covariances, which needs only the gaps in the data, and a half
// for means. They run as one program, or apart when many series share the first half.
// The first half has three forms, each in the file of its name.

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

// form is a way to carry covariances. Each may leave a lane in doubt.
type form int

const (
	factors form = iota
	textbook
	reflections
)

// variant names a program.
type variant struct {
	task               task
	spread             Spread
	covariances, means bool // the halves that it has
	form               form // of the first
	room               room // of reflections
	delicate           bool // some model is
	redundant          bool // likewise
	wide               bool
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

// suited returns the variant with its vectors along the rows of a step, if that beats having
// them across so many lanes. The textbook's smoother gains most, by fitting in the cache.
func (s sizes) suited(v variant, count int) variant {
	size := s.states + s.seen
	smoother := v.form == textbook && v.task >= smooth && (s.states >= 32 || s.states >= 8*count)
	v.wide = !s.small() && count <= min(size/16, 4) || smoother || v.form == reflections
	return v
}

// mostUnrolled is the most states and observed values for which loops are written out.
const mostUnrolled = 16

func (s sizes) small() bool { return s.states+s.seen <= mostUnrolled }

func build(models []Model, v variant) *lanes.Program {
	s := models[0].sizes()
	p := &program{recur.Algebra{Builder: lanes.NewBuilder(len(models), s.small() && !v.wide)}, v, s, models}
	p.Careful, p.Wide = v.delicate && v.form == factors, v.wide
	p.redundant = p.redundant && p.Careful
	if v.reverse {
		[...]func(){p.smoothFactors, p.smoothTextbook, p.smoothReflections}[v.form]()
	} else {
		p.forward()
	}
	return p.Finish()
}

func (p *program) param(rows, cols int, of func(Model) []float64) lanes.Array {
	return p.Param(rows, cols, func(i int) []float64 { return orZeros(of(p.models[i]), rows*cols) })
}

// matrix lays its columns out in a row, which is how products with it run.
func (p *program) matrix(rows, cols int, of func(Model) *mat.Dense) lanes.Array {
	return p.param(cols, rows, func(m Model) []float64 { return recur.Flat(of(m).T()) }).T()
}

// gains is what the half for means needs of the other.
type gains struct {
	unmix, gain, zGain lanes.Array // the factors of the observations, the state and z on the innovations
	inverses, scales   lanes.Array // of the innovations' variances; the likelihood is over √scale
}

func (p *program) forward() {
	n, m := p.states, p.seen
	tally, y := recur.NewTally(p.Builder), p.Read(dataSlot, 1, m)
	transition := p.NewMap(p.matrix(n, n, func(m Model) *mat.Dense { return m.Transition }))
	observation := p.NewMap(p.matrix(m, n, func(m Model) *mat.Dense { return m.Observation }))
	var g gains
	if p.covariances {
		g = [...]func(lanes.Array, recur.Map, recur.Map) gains{p.stepFactors, p.stepTextbook, p.stepReflections}[p.form](y, transition, observation)
	}
	zs := n
	if p.form == reflections {
		zs = m
	}
	for _, link := range []struct {
		array            *lanes.Array
		slot, rows, cols int
	}{{&g.unmix, unmixSlot, m, m}, {&g.gain, gainSlot, n, m}, {&g.zGain, zGainSlot, zs, m}, {&g.inverses, inverseSlot, 1, m}, {&g.scales, scaleSlot, 1, m}} {
		switch {
		case link.slot == zGainSlot && p.task < smooth:
		case !p.means:
			p.Write(link.slot, link.array.T())
		case !p.covariances:
			*link.array = p.Read(link.slot, link.cols, link.rows).T()
		}
	}
	if p.means {
		p.forwardMeans(tally, y, transition, observation, g)
	}
}

func (p *program) scales(variances lanes.Array) lanes.Array {
	zero := p.Const(0)
	return p.Vector(variances.Cols, func(j lanes.Index) lanes.Value {
		v := variances.Get(j)
		if !p.delicate {
			return p.Select(lanes.IsEqual(v, zero), p.Const(1), p.Mul(v, p.Const(2*math.Pi)))
		}
		scale := p.Mul(v, p.Select(p.Below(v, infiniteAbove), p.Const(2*math.Pi), p.Const(1/infinite)))
		return p.Select(p.Below(v, recur.InfinitesimalBelow), p.Const(1), scale)
	})
}

// padded returns a state with padding after each row.
func (p *program) padded(rows, cols int, initial func(model int) []float64) lanes.Array {
	return p.State(rows, recur.Padded(cols), func(model int) []float64 { return padded(initial(model), cols) }).View(first, first, rows, cols)
}

func padded(matrix []float64, cols int) []float64 {
	rows := make([]float64, len(matrix)/cols*recur.Padded(cols))
	for i := range len(matrix) / cols {
		copy(rows[i*recur.Padded(cols):], matrix[i*cols:][:cols])
	}
	return rows
}

func (p *program) diagonal(a lanes.Array) lanes.Array {
	return p.Vector(a.Rows, func(i lanes.Index) lanes.Value { return a.At(i, i) })
}

// writeSpread writes as much as is wanted of a covariance that is made from x·yᵀ, and returns its variances.
func (p *program) writeSpread(slot int, x, y lanes.Array, finish recur.Finish) (variances lanes.Array) {
	switch p.spread {
	case Variances:
		variances = p.NewArray(1, x.Rows)
		p.For(x.Rows, func(i lanes.Index) { variances.Put(i, finish(i, i, p.Dots(x.Row(i), y.Row(i)).Get(first))) })
		p.Write(slot, variances)
	case Covariances:
		all := p.NewArray(x.Rows, x.Rows)
		p.SetSymmetric(all, x, y, finish)
		p.Write(slot, all)
		variances = p.diagonal(all)
	}
	return variances
}

// affine returns offset + matrix·x, for vectors.
func (p *program) affine(offset lanes.Array, matrix recur.Map, x lanes.Array) lanes.Array {
	result := p.NewArray(1, offset.Cols)
	recur.Algebra{Builder: p.Builder}.SetApplied(result.T(), matrix, x.T(), p.Plus(offset.T()))
	return result
}

// forwardMeans tallies -2 times the log-likelihood.
func (p *program) forwardMeans(tally *recur.Tally, y lanes.Array, transition, observation recur.Map, g gains) {
	n, m, zero := p.states, p.seen, p.Const(0)
	mean := p.State(1, n, func(i int) []float64 { return orZeros(p.models[i].InitialMean, n) })
	expected := p.affine(p.param(1, m, func(m Model) []float64 { return m.ObservationOffset }), observation, mean)
	errors := p.Vector(m, func(j lanes.Index) lanes.Value {
		return p.Select(lanes.Missing(y.Get(j)), zero, p.Sub(y.Get(j), expected.Get(j)))
	})
	p.Innovate(errors, g.unmix)
	if p.Careful {
		g.inverses = p.checkPredicted(tally, y, errors, p.Sizes(mean, observation.T()), g.inverses)
	}
	tally.Add(p.Over(m, lanes.Sum, func(j lanes.Index) lanes.Value { return p.Mul(p.Mul(errors.Get(j), g.inverses.Get(j)), errors.Get(j)) }))
	for j := range m {
		tally.Multiply(g.scales.Get(lanes.I(j)))
	}
	filtered := p.affine(mean, recur.Map{Array: g.gain}, errors)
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
		push = p.affine(push, p.NewMap(p.matrix(n, p.inputs, func(m Model) *mat.Dense { return m.Control })), p.Read(inputSlot, 1, p.inputs))
	}
	mean.Fill(p.affine(push, transition, filtered).At)
}
