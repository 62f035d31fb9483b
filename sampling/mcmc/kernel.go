package mcmc

import (
	"context"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// kernel records one step of a chain. Its vectors are in whitened coordinates, where the mass matrix is the identity.
type kernel struct {
	*lanes.Builder
	*run
	dense                     bool
	words, position, gradient lanes.Array
	factor, transposed        lanes.Array // the metric's L, which is a vector unless it is dense, and Lᵀ
	halted                    lanes.Array // see [run.haltWords]
	random                    *lanes.Random
}

// kernelProgram returns the sampler for the present metric. Compiling is much of a small run, so one program serves warm-up
// and the draws, and a diagonal metric too if a dense one costs little more. It takes the layout that suited the density.
func (r *run) kernelProgram() *lanes.Program {
	dense := r.metric.Dense() || r.denseIsCheap()
	record := func(b *lanes.Builder) { r.recordKernel(b, dense) }
	return r.programs.Compile(lanes.Step{Key: dense, Like: densityKey, Record: record}, r.Chains)
}

func (r *run) denseIsCheap() bool {
	const cheap, fewChains, mostCoordinates = 1.15, 8, 16
	learns := r.Metric != Diagonal && r.Warmup > 0 && r.gradientDim > 1 && r.dim <= mostCoordinates
	return learns && r.Chains <= fewChains && metric.Slowdown(r.cost, r.dim) < cheap
}

// compileKernel makes the first kernel's machine code, before its metric is known.
func (r *run) compileKernel(ctx context.Context) error {
	r.metric, r.chees = metric.Placeholder(r.dim, r.denseIsCheap()), newChees(r.dim)
	p := r.kernelProgram()
	if r.device.Capacity().Threads == 0 || r.Chains > lanes.Many || r.Likelihood != nil {
		return p.Err()
	}
	idle := lanes.Stream{Starts: make([]int, r.Chains)}
	return lanes.Run(ctx, r.device, lanes.Job{
		Lengths: idle.Starts, Streams: []lanes.Stream{idle, idle}, Passes: []lanes.Pass{{Program: p}}, Outlook: r.outlook(),
	})
}

func (r *run) outlook() int { return r.Warmup + r.Draws*r.Thin }

func (r *run) recordKernel(b *lanes.Builder, dense bool) {
	k := &kernel{Builder: b, run: r, dense: dense}
	k.words = k.memory(stateWords)
	k.position, k.gradient = k.memory(r.dim), k.memory(r.gradientDim)
	k.halted = k.memory(r.haltWords())
	if dense {
		k.factor = k.Param(r.dim, r.dim, func(int) []float64 { return mat.DenseCopyOf(r.metric.Matrix()).RawMatrix().Data })
		k.transposed = k.Param(r.dim, r.dim, func(int) []float64 { return mat.DenseCopyOf(r.metric.Matrix().T()).RawMatrix().Data })
	} else {
		k.factor = k.Param(1, r.dim, func(int) []float64 { return r.metric.Scales })
	}
	// The generator counts steps in 32 bits, so a chain takes a new number each time that they run out.
	evaluations := k.get(evaluationsWord)
	laps := k.Floor(k.Mul(evaluations, k.Const(0x1p-32)))
	k.random = k.NewRandom(r.Seed, uint32(philox.Transitions), k.MulAdd(laps, k.Const(MaxChains), k.get(chainWord)), evaluations)
	k.add(evaluationsWord, k.Const(1))
	switch {
	case r.Sampler == NUTS:
		newNUTS(k).step()
	case r.Sampler == HMC:
		k.hmc()
	case r.Sampler == MALA:
		k.mala()
	case r.Likelihood != nil:
		k.pseudoMarginal()
	case r.Proposal != nil:
		k.metropolisHastings()
	case r.Sampler == Metropolis:
		k.randomWalk()
	case len(r.Conditionals) > 0:
		k.gibbs()
	default:
		k.metropolisWithinGibbs()
	}
}

func (k *kernel) get(w word) lanes.Value    { return k.words.Get(lanes.I(int(w))) }
func (k *kernel) set(w word, v lanes.Value) { k.words.Put(lanes.I(int(w)), v) }
func (k *kernel) add(w word, v lanes.Value) { k.set(w, k.Add(k.get(w), v)) }

// memory returns a vector that lasts from step to step.
func (k *kernel) memory(n int) lanes.Array { return k.State(1, n, lanes.Filled(n, 0)) }

// scalar is a number in memory, which unlike a value may be set inside a branch.
type scalar struct {
	lanes.Array
	b *lanes.Builder
}

func (k *kernel) scalar() scalar   { return scalar{k.memory(1), k.Builder} }
func (s scalar) get() lanes.Value  { return s.Get(first) }
func (s scalar) set(v lanes.Value) { s.Put(first, v) }
func (s scalar) add(v lanes.Value) { s.set(s.b.Add(s.get(), v)) }

func (s scalar) setIf(t lanes.Test, v lanes.Value) { s.set(s.b.Select(t, v, s.get())) }

// copyIf replaces a vector where the test holds. A long one is worth a branch.
func (k *kernel) copyIf(t lanes.Test, dst, src lanes.Array) {
	const long = 64
	if dst.Cols >= long {
		k.When(t, func() { dst.Fill(src.At) })
		return
	}
	dst.Fill(func(_, j lanes.Index) lanes.Value { return k.Select(t, src.Get(j), dst.Get(j)) })
}

func (k *kernel) dot(x, y lanes.Array) lanes.Value { return k.Product(x, y.T()).Get(first) }

// addScaled returns x + factor·y.
func (k *kernel) addScaled(x lanes.Array, factor lanes.Value, y lanes.Array) lanes.Array {
	return k.Vector(x.Cols, func(j lanes.Index) lanes.Value { return k.MulAdd(factor, y.Get(j), x.Get(j)) })
}

// times returns the elements of x times the matrix, or else times the scales.
func (k *kernel) times(x, matrix lanes.Array) func(j lanes.Index) lanes.Value {
	if k.dense && x.Cols > 0 {
		return k.Product(x, matrix).Get
	}
	return func(j lanes.Index) lanes.Value { return k.Mul(x.Get(j), k.factor.Get(j)) }
}

func (k *kernel) unwhiten(z lanes.Array) lanes.Array {
	return k.Vector(k.dim, k.times(z, k.transposed))
}

// logDensity returns that at a position, and the elements of its gradient if the sampler uses one.
func (k *kernel) logDensity(z lanes.Array) (lanes.Value, func(j lanes.Index) lanes.Value) {
	var logDensity lanes.Value
	var gradient lanes.Array
	x := k.unwhiten(z)
	if k.parts != nil {
		logDensity, gradient = k.parts.evaluate(k.Builder, x)
	} else {
		logDensity, gradient = evaluate(k.Builder, k.model, x, k.Sampler.usesGradient())
	}
	k.noteHalt(x, logDensity)
	return logDensity, k.times(gradient, k.factor)
}

// ratio returns eˣ, or 0 for NaN. The cap is far beyond what a chain in equilibrium meets, and lets sums stay finite.
func (k *kernel) ratio(x lanes.Value) lanes.Value {
	return k.Exp(k.Min(k.Max(x, k.Const(-1000)), k.Const(680)))
}

// accept is the Metropolis rule: it moves the chain to a proposal with the probability min(1, e^logRatio).
func (k *kernel) accept(logRatio, logDensity lanes.Value, position, gradient lanes.Array) (probability lanes.Value, accepted lanes.Test) {
	probability = k.Min(k.ratio(logRatio), k.Const(1))
	accepted = lanes.IsLess(k.random.Uniform(), probability)
	k.moveIf(accepted, logDensity, position, gradient)
	return probability, accepted
}

func (k *kernel) moveIf(t lanes.Test, logDensity lanes.Value, position, gradient lanes.Array) {
	k.set(logDensityWord, k.Select(t, logDensity, k.get(logDensityWord)))
	k.copyIf(t, k.position, position)
	k.copyIf(t, k.gradient, gradient)
}

// A row goes to one of these streams: a draw and its statistics, or in warm-up a whitened position and its gradient.
const (
	drawSlot = iota
	warmupSlot
)

// finish ends the step, and an iteration where done is 1. Every kernel calls it last.
func (k *kernel) finish(done lanes.Value, i info) {
	k.add(iterationWord, done)
	k.set(waitWord, k.Sub(k.get(waitWord), done))
	due, warming := k.Equals(k.get(waitWord), 0), k.warming()
	k.When(lanes.IsLess(warming, done), func() { k.tally(i) })
	k.When(lanes.IsLess(warming, k.Flag(due)), func() {
		k.Write(drawSlot, join(k.Builder, k.model.Report(k.Builder, k.unwhiten(k.position)), k.statistics(i)))
	})
	if !k.custom() {
		k.When(k.Above(k.Mul(warming, done), 0), func() { k.adaptStepSize(i.acceptance) })
	}
	k.When(k.Above(k.Mul(warming, k.Flag(due)), 0), func() { k.Write(warmupSlot, join(k.Builder, k.position, k.gradient)) })
	k.set(waitWord, k.Select(due, k.get(thinWord), k.get(waitWord)))
	k.Advance(due)
}

// warming is 1 in warm-up and 0 after it. In a run with none, its code folds away.
func (k *kernel) warming() lanes.Value {
	if k.Warmup == 0 {
		return k.Const(0)
	}
	return k.get(warmingWord)
}

var first = lanes.I(0)

func part(a lanes.Array, from, n int) lanes.Array { return a.View(first, lanes.I(from), 1, n) }

func join(b *lanes.Builder, x, y lanes.Array) lanes.Array {
	both := b.NewArray(1, x.Cols+y.Cols)
	part(both, 0, x.Cols).Fill(x.At)
	part(both, x.Cols, y.Cols).Fill(y.At)
	return both
}
