package kalman

import (
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Keeping factors triangular costs the cube of the states at each step, and a large model
// with few noises, such as a seasonal ARIMA, need not. Its noises take vacant sources, and an
// observation is reflected onto one source, which it uses up. Each costs only a square. The
// sources are compacted when none is vacant, which exact observations put off until a gap.
//
// Rounding is that of deviations and not of variances. A lane is in doubt if an observation's
// deviation has cancelled too far, or if a diffuse factor may or may not be rounding.

// faded is the share of its peak below which a factor is zero, so that none becomes subnormal, and slow.
const faded = 1e-150

// rooted makes terms that are watched as variances allow deviations to cancel as far.
func (p *program) rooted(terms lanes.Value) lanes.Value {
	return p.Mul(terms, p.Const(1/mostCancelled))
}

func (p *program) zeros(n int) lanes.Array {
	return p.Vector(n, func(lanes.Index) lanes.Value { return p.Const(0) })
}

func (p *program) stepReflections(y lanes.Array, transition, observation recur.Map) gains {
	n, m, k, zero, doubt := p.states, p.seen, p.room.sources, p.Const(0), p.newDoubt()
	s := p.sourcesIn(p.State(n+2, k, p.firstSources))
	// Of each state's terms, from each kind of source.
	peaks := p.State(1, n, func(i int) []float64 { return diagonalOf(p.models[i].known()) })
	diffusePeaks := p.State(1, n, func(i int) []float64 { return p.models[i].diffuseVariances() })
	whileDiffuse := func(body func()) {
		p.When(p.Above(p.Over(k, lanes.Largest, s.diffuse.Get), 0), body)
	}
	if p.task >= smooth {
		p.Write(rootSlot, s.all)
	}
	p.When(s.crowded(), func() { s.compact() })

	rows := p.NewArray(m+n, k)
	seen, filtered := rowsOf(rows, 0, m), rowsOf(rows, m, n)
	p.SetApplied(seen, observation, s.root, s.admit(m, p.room.noise, func(m Model) *mat.Dense { return m.ObservationNoise }))
	filtered.Fill(s.root.At)
	terms := p.Terms(observation, peaks, p.param(1, m, func(m Model) []float64 { return diagonalOf(m.ObservationNoise) }))
	diffuseTerms := p.Terms(observation, diffusePeaks, p.zeros(m))
	factors, mirrors, variances := p.NewArray(m, m+n), p.NewArray(m, k), p.NewArray(1, m)
	pivots, inverses := p.NewArray(1, m), p.Map(m, m, func(_, _ lanes.Index) lanes.Value { return zero })
	for i := range m {
		at, later := lanes.I(i), rowsOf(rows, i+1, m+n-i-1)
		whileDiffuse(func() {
			s.dropTraces(rows.Row(at), diffuseTerms.View(first, at, 1, 1), terms.View(first, at, 1, 1), doubt)
		})
		observed := p.Vector(k, func(j lanes.Index) lanes.Value { return p.unless(lanes.Missing(y.Get(at)), rows.At(at, j)) })
		mirror, covariances := p.newMirror(observed, p.largest(observed)), p.Dots(later, observed)
		factors.Row(at).View(first, first, 1, i+1).Fill(func(_, _ lanes.Index) lanes.Value { return zero })
		factors.View(at, lanes.I(i+1), 1, later.Rows).Fill(func(_, j lanes.Index) lanes.Value {
			return p.Mul(covariances.Get(j), p.Mul(mirror.inverse, mirror.inverse))
		})
		others := p.Vector(k, func(j lanes.Index) lanes.Value { return p.unless(p.at(j, mirror.pivot), p.Const(1)) })
		p.reflect(later, mirror.normal, others)
		marks := rowsOf(s.all, n, 2)
		marks.Fill(p.Weighted(marks, others).At)
		mirrors.Row(at).Fill(mirror.normal.At)
		variances.Put(at, mirror.variance)
		pivots.Put(at, mirror.pivot)
		inverses.Set(at, at, mirror.inverse)
	}
	doubt.watch(variances, p.Vector(m, func(j lanes.Index) lanes.Value {
		return p.unless(lanes.Missing(y.Get(j)), p.Add(p.rooted(terms.Get(j)), p.Const(1e-250))) // an inverse must be finite
	}))
	whileDiffuse(func() {
		left := p.Terms(transition, s.dropTraces(filtered, diffusePeaks, peaks, doubt), p.zeros(n))
		p.raise(diffusePeaks, left)
		// A source that vanishes before an observation has used it up may have been faint, and not a trace.
		doubt.watch(p.Scalar(p.Over(n, lanes.Sum, left.Get)), p.Scalar(p.Const(1)))
	})
	switch p.task {
	case forecast:
		p.writeSquare(seenSpreadSlot, seen)
		fallthrough
	case filter:
		p.writeSquare(spreadSlot, filtered)
	case smooth:
		p.Write(carrySlot, mirrors)
		p.Write(restSlot, pivots)
	}

	// Predict.
	p.raise(peaks, p.Terms(transition, p.variances(filtered, s.finite), p.param(1, n, func(m Model) []float64 { return diagonalOf(m.ProcessNoise) })))
	least := p.Vector(n, func(i lanes.Index) lanes.Value { return p.Mul(p.Sqrt(peaks.Get(i)), p.Const(faded)) })
	noise := s.admit(n, p.room.process, func(m Model) *mat.Dense { return m.ProcessNoise })
	p.SetApplied(s.root, transition, filtered, func(i, j lanes.Index, sum lanes.Value) lanes.Value {
		return noise(i, j, p.unless(lanes.IsLess(p.Abs(sum), least.Get(i)), sum))
	})
	squares := p.Vector(m, func(j lanes.Index) lanes.Value { return p.Mul(inverses.At(j, j), inverses.At(j, j)) })
	return gains{rowsOf(factors.T(), 0, m), rowsOf(factors.T(), m, n), inverses, squares, p.scales(variances)}
}

// writeSquare writes the spread of variables that are rows of factors on sources of unit variance.
func (p *program) writeSquare(slot int, rows lanes.Array) (variances lanes.Array) {
	if p.spread == Covariances {
		return p.writeSpread(slot, rows, p.ByColumns(rows), recur.Plain)
	}
	return p.writeSpread(slot, rows, rows, recur.Plain)
}

// smoothReflections undoes each reflection on what the whole series says of the sources: their
// means, and their factors on other sources, of which it says nothing. One that is used up is known.
func (p *program) smoothReflections() {
	n, m, k, zero := p.states, p.seen, p.room.sources, p.Const(0)
	var doubt doubt
	var means, later, known lanes.Array
	spreads := p.covariances && p.spread != MeansOnly
	if spreads {
		doubt, later = p.newDoubt(), p.State(k, k, func(int) []float64 { return recur.Flat(identity(k)) })
	}
	if p.means {
		means, known = p.State(1, k, lanes.Filled(k, 0)), p.Read(zShiftSlot, 1, m)
	}
	undo := func(normal lanes.Array) {
		if p.means {
			p.reflect(means, normal, lanes.Array{})
		}
		if spreads {
			along := p.Product(normal, later)
			later.Fill(func(i, j lanes.Index) lanes.Value {
				factor := p.MulSub(normal.Get(i), along.Get(j), later.At(i, j))
				return p.unless(p.Below(p.Abs(factor), faded), factor)
			})
		}
	}
	s, mirrors, pivots := p.sourcesIn(p.Read(rootSlot, n+2, k)), p.Read(carrySlot, m, k), p.Read(restSlot, 1, m)
	p.For(m, func(i lanes.Index) {
		i = lanes.I(m - 1).Plus(i.Times(-1))
		if p.means {
			means.Fill(func(_, j lanes.Index) lanes.Value {
				return p.Select(p.at(j, pivots.Get(i)), known.Get(i), means.Get(j))
			})
		}
		if spreads {
			p.For(k, func(j lanes.Index) {
				p.When(p.at(j, pivots.Get(i)), func() { later.Row(j).Fill(func(_, _ lanes.Index) lanes.Value { return zero }) })
			})
		}
		undo(mirrors.Row(i))
	})
	p.When(s.crowded(), func() { // compacting again costs less than keeping its reflections
		kept := p.sourcesIn(p.Map(n+2, k, s.all.At))
		normals := kept.compact()
		if p.means {
			means.Fill(func(_, j lanes.Index) lanes.Value { return p.Mul(means.Get(j), kept.taken(j)) })
		}
		if spreads {
			p.restore(later, kept)
		}
		p.For(n, func(i lanes.Index) { undo(normals.Row(lanes.I(n - 1).Plus(i.Times(-1)))) })
	})
	if p.means {
		prior, shifts := p.Read(priorMeanSlot, 1, n), p.Dots(s.root, means)
		p.Write(meanSlot, p.Vector(n, func(i lanes.Index) lanes.Value { return p.Add(prior.Get(i), shifts.Get(i)) }))
	}
	if spreads { // a source that is still diffuse magnifies every trace
		variances := p.writeSquare(spreadSlot, p.Product(s.root, later))
		doubt.watch(p.Vector(n, func(lanes.Index) lanes.Value { return p.Const(infiniteAbove / mostCancelled) }), variances)
	}
}

// restore gives each source that compacting dropped a factor of 1, on a column that the others vacate.
func (p *program) restore(later lanes.Array, kept sources) {
	later.Fill(func(i, j lanes.Index) lanes.Value { return p.Mul(later.At(i, j), kept.taken(i)) })
	p.gather(later, p.Vector(later.Cols, func(lanes.Index) lanes.Value { return p.Const(1) }), func(i lanes.Index, _ lanes.Array) lanes.Value { return p.Number(i) })
	p.For(later.Rows, func(i lanes.Index) { later.Set(i, i, p.Add(later.At(i, i), p.Sub(p.Const(1), kept.taken(i)))) })
}
