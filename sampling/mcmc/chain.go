package mcmc

import (
	"math"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// A chain's state is these words, its whitened point and gradient, and then what its sampler needs.
const (
	numberWord = iota
	clockWord  // evaluations so far
	iterationWord
	densityWord
	stepWord
	mostWord    // steps in an iteration
	thinWord    // iterations for each row
	waitWord    // iterations until the next row
	warmingWord // 1 or 0
	beatWord    // steps since the last beat: see [tree.rhythm]

	// Dual averaging of the log of the step.
	tunedWord
	shortfallWord
	anchorWord
	gainWord
	averageWord

	// HMC's longest trajectory, and the weighted sum of ChEES's slope by its log.
	lengthWord
	slopeWord
	slopeWeightWord

	// Totals since warm-up.
	countWord
	acceptanceWord
	divergentWord
	saturatedWord
	energyWord // the last
	meanEnergyWord
	energySpreadWord
	energyJumpsWord

	chainWords
)

var impossible = math.Inf(-1)

// A row goes to one of these streams: a draw and its statistics, or in warm-up a whitened point and its gradient.
const (
	drawSlot = iota
	warmSlot
)

// chain is a step under construction.
type chain struct {
	*lanes.Builder
	*run
	dense                  bool
	words, point, gradient lanes.Array
	// A point is root times its whitened form.
	root, transposed lanes.Array
	random           *lanes.Random
}

func (r *run) newBuilder() *lanes.Builder {
	b := lanes.NewBuilder(1, false)
	b.Unroll, b.Wide = 16, r.wide
	return b
}

func (r *run) build(dense bool) *lanes.Program {
	c := &chain{Builder: r.newBuilder(), run: r, dense: dense}
	c.words, c.point, c.gradient = c.memory(chainWords), c.memory(r.dim), c.memory(r.gradients)
	if dense {
		c.root = c.Param(r.dim, r.dim, func(int) []float64 { return r.metric.root.RawTriangular().Data })
		c.transposed = c.Param(r.dim, r.dim, func(int) []float64 { return r.metric.transposed() })
	} else {
		c.root = c.Param(1, r.dim, func(int) []float64 { return r.metric.scales })
	}
	clock := c.get(clockWord)
	laps := c.Floor(c.Mul(clock, c.Const(0x1p-32))) // of the generator's counter
	c.random = c.NewRandom(r.Seed, uint32(philox.Transitions), c.MulAdd(laps, c.Const(MaxChains), c.get(numberWord)), clock)
	c.add(clockWord, c.Const(1))
	switch {
	case r.Sampler == NUTS:
		c.nuts()
	case r.Sampler.derives():
		c.hamiltonian()
	case r.Likelihood != nil:
		c.offered()
	case r.Sampler == Metropolis:
		c.metropolis()
	case r.custom():
		c.conditionals()
	default:
		c.coordinates()
	}
	return c.Finish()
}

// memory returns a vector that lasts from step to step.
func (c *chain) memory(n int) lanes.Array { return c.State(1, n, lanes.Filled(n, 0)) }

func (c *chain) get(word int) lanes.Value    { return c.words.Get(lanes.I(word)) }
func (c *chain) set(word int, v lanes.Value) { c.words.Put(lanes.I(word), v) }
func (c *chain) add(word int, v lanes.Value) { c.set(word, c.Add(c.get(word), v)) }

// scalar is a number that lasts from step to step.
type scalar struct{ lanes.Array }

func (c *chain) scalar() scalar     { return scalar{c.memory(1)} }
func (s scalar) get() lanes.Value   { return s.Get(first) }
func (s scalar) set(to lanes.Value) { s.Put(first, to) }

func (c *chain) always() lanes.Test { return c.Equals(c.Const(0), 0) }

func (c *chain) dot(x, y lanes.Array) lanes.Value { return c.Product(x, y.T()).Get(first) }

// combine returns x + factor·y.
func (c *chain) combine(x lanes.Array, factor lanes.Value, y lanes.Array) lanes.Array {
	return c.Vector(x.Cols, func(j lanes.Index) lanes.Value { return c.MulAdd(factor, y.Get(j), x.Get(j)) })
}

// take replaces a vector where the test holds. A long one is worth a branch.
func (c *chain) take(t lanes.Test, dst, src lanes.Array) {
	const long = 64
	if dst.Cols >= long {
		c.When(t, func() { dst.Fill(src.At) })
		return
	}
	dst.Fill(func(_, j lanes.Index) lanes.Value { return c.Select(t, src.Get(j), dst.Get(j)) })
}

// times returns the elements of x times the matrix, or else times the scales.
func (c *chain) times(x, matrix lanes.Array) func(j lanes.Index) lanes.Value {
	if c.dense && x.Cols > 0 {
		return c.Product(x, matrix).Get
	}
	return func(j lanes.Index) lanes.Value { return c.Mul(x.Get(j), c.root.Get(j)) }
}

func (c *chain) unwhiten(point lanes.Array) lanes.Array {
	return c.Vector(c.dim, c.times(point, c.transposed))
}

// density returns the log-density at a whitened point, and its gradient if the sampler uses that.
func (c *chain) density(at lanes.Array) (lanes.Value, func(j lanes.Index) lanes.Value) {
	var density lanes.Value
	var gradient lanes.Array
	if c.parts != nil {
		density, gradient = c.parts.evaluate(c.Builder, c.unwhiten(at))
	} else {
		density, gradient = evaluate(c.Builder, c.model, c.unwhiten(at), c.Sampler.derives())
	}
	return density, c.times(gradient, c.root)
}

// odds returns eˣ, or 0 for NaN. The cap is far beyond what a chain in equilibrium meets, and lets sums stay finite.
func (c *chain) odds(x lanes.Value) lanes.Value {
	return c.Exp(c.Min(c.Max(x, c.Const(-1000)), c.Const(680)))
}

// moveIf makes a proposal the chain's point where the test holds.
func (c *chain) moveIf(t lanes.Test, density lanes.Value, point, gradient lanes.Array) {
	c.set(densityWord, c.Select(t, density, c.get(densityWord)))
	c.take(t, c.point, point)
	c.take(t, c.gradient, gradient)
}

// transition describes an iteration that has ended.
type transition struct{ acceptance, depth, steps, divergent, saturated, energy lanes.Value }

// plain is a transition with no momentum.
func (c *chain) plain(acceptance lanes.Value) transition {
	zero := c.Const(0)
	return transition{acceptance, zero, zero, zero, zero, c.Neg(c.get(densityWord))}
}

// finish ends the step, and an iteration where done holds.
func (c *chain) finish(done lanes.Test, t transition) {
	ended := c.Flag(done)
	c.add(iterationWord, ended)
	c.set(waitWord, c.Sub(c.get(waitWord), ended))
	c.When(c.during(false, done), func() { c.tally(t) })
	due := c.Equals(c.get(waitWord), 0)
	c.When(c.during(false, due), func() {
		stats := []lanes.Value{c.get(densityWord), t.acceptance, c.get(stepWord), t.depth, t.steps, t.divergent, t.energy}
		c.Write(drawSlot, c.join(c.model.Report(c.Builder, c.unwhiten(c.point)), c.List(stats...)))
	})
	if c.Warmup > 0 {
		if !c.custom() {
			c.When(c.during(true, done), func() { c.tune(t.acceptance) })
		}
		c.When(c.during(true, due), func() { c.Write(warmSlot, c.join(c.point, c.gradient)) })
	}
	c.set(waitWord, c.Select(due, c.get(thinWord), c.get(waitWord)))
	c.Advance(due)
}

// warming is 1 in warm-up and 0 after it. One program serves both, since compiling is much of a small run.
func (c *chain) warming() lanes.Value {
	if c.Warmup == 0 {
		return c.Const(0)
	}
	return c.get(warmingWord)
}

// during narrows a test to warm-up, or to the time after it.
func (c *chain) during(warming bool, t lanes.Test) lanes.Test {
	if warming {
		return c.Above(c.Mul(c.warming(), c.Flag(t)), 0)
	}
	return lanes.IsLess(c.warming(), c.Flag(t))
}

func (c *chain) join(x, y lanes.Array) lanes.Array {
	both := c.NewArray(1, x.Cols+y.Cols)
	part(both, 0, x.Cols).Fill(x.At)
	part(both, x.Cols, y.Cols).Fill(y.At)
	return both
}

func part(a lanes.Array, from, n int) lanes.Array { return a.View(first, lanes.I(from), 1, n) }

func (c *chain) tally(t transition) {
	later := c.Above(c.get(countWord), 0)
	c.add(countWord, c.Const(1))
	c.add(acceptanceWord, t.acceptance)
	if !c.Sampler.derives() {
		return
	}
	c.add(divergentWord, t.divergent)
	c.add(saturatedWord, t.saturated)
	jump, before := c.Sub(t.energy, c.get(energyWord)), c.Sub(t.energy, c.get(meanEnergyWord))
	c.set(energyWord, t.energy)
	c.add(energyJumpsWord, c.Select(later, c.Mul(jump, jump), c.Const(0)))
	c.add(meanEnergyWord, c.Div(before, c.get(countWord)))
	c.add(energySpreadWord, c.Mul(before, c.Sub(t.energy, c.get(meanEnergyWord))))
}

// tune is Nesterov's dual averaging, as in Hoffman and Gelman (2014).
func (c *chain) tune(acceptance lanes.Value) {
	const delay, widest = 10, 200
	c.add(tunedWord, c.Const(1))
	n := c.get(tunedWord)
	aim := c.Param(1, 1, lanes.Filled(1, c.Acceptance)).Get(first)
	c.add(shortfallWord, c.Div(c.Sub(c.Sub(aim, acceptance), c.get(shortfallWord)), c.Add(n, c.Const(delay))))
	log := c.MulSub(c.Mul(c.Sqrt(n), c.get(gainWord)), c.get(shortfallWord), c.get(anchorWord))
	log = c.Min(c.Max(log, c.Const(-widest)), c.Const(widest))
	c.add(averageWord, c.Div(c.Sub(log, c.get(averageWord)), c.Sqrt(c.Mul(n, c.Sqrt(n)))))
	c.set(stepWord, c.Exp(log))
}
