package mcmc

// Metropolis-Hastings (Hastings, 1970) proposes y from q(y | x), and accepts it with the probability
//
//	min(1, π(y)·q(x | y) / (π(x)·q(y | x))).
//
// The random walk's q is N(x, ε²·M⁻¹), which is symmetric. Gibbs sampling draws from conditionals, which are always accepted.

import (
	"math"
	"math/rand/v2"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// propose accepts or rejects a position, and returns the probability that it had.
func (k *kernel) propose(position lanes.Array, logHastingsRatio lanes.Value) lanes.Value {
	logDensity, _ := k.logDensity(position)
	logRatio := k.Add(k.Sub(logDensity, k.get(logDensityWord)), logHastingsRatio)
	probability, _ := k.accept(logRatio, logDensity, position, k.gradient)
	return probability
}

// randomWalk draws its noise a step ahead, so that a processor can work on that while it waits for the density.
func (k *kernel) randomWalk() {
	noise := k.memory(k.dim)
	k.When(k.Equals(k.get(iterationWord), 0), func() { noise.Fill(k.random.Normals(k.dim).At) })
	acceptance := k.propose(k.addScaled(k.position, k.get(stepSizeWord), noise), k.Const(0))
	noise.Fill(k.random.Normals(k.dim).At)
	k.finish(k.Const(1), k.plainInfo(acceptance))
}

// metropolisHastings uses the caller's proposal.
func (k *kernel) metropolisHastings() {
	dim, proposal := k.dim, k.Proposal
	out := k.call(dim+1, func(r *rand.Rand, from, to []float64) { to[dim] = proposal(r, from, to[:dim:dim]) })
	k.finish(k.Const(1), k.plainInfo(k.propose(part(out, 0, dim), out.Get(lanes.I(dim)))))
}

// metropolisWithinGibbs moves one coordinate at each step. An iteration is a sweep over all.
func (k *kernel) metropolisWithinGibbs() {
	axis, sumAcceptProb := k.scalar(), k.scalar()
	move, moving := k.Mul(k.get(stepSizeWord), k.random.Normal()), axis.get()
	proposal := k.Vector(k.dim, func(j lanes.Index) lanes.Value {
		return k.Add(k.position.Get(j), k.Select(lanes.IsEqual(k.Number(j), moving), move, k.Const(0)))
	})
	sumAcceptProb.add(k.propose(proposal, k.Const(0)))
	axis.add(k.Const(1))
	swept := k.Equals(axis.get(), float64(k.dim))
	acceptance := k.Mul(sumAcceptProb.get(), k.Const(1/float64(k.dim)))
	axis.setIf(swept, k.Const(0))
	sumAcceptProb.setIf(swept, k.Const(0))
	k.finish(k.Flag(swept), k.plainInfo(acceptance))
}

// gibbs uses the caller's conditionals. It takes every draw that the density allows, so a wrong one shows as a rejection.
func (k *kernel) gibbs() {
	conditionals := k.Conditionals
	position := k.call(k.dim, func(r *rand.Rand, from, to []float64) {
		copy(to, from)
		for _, draw := range conditionals {
			draw(r, to)
		}
	})
	k.finish(k.Const(1), k.plainInfo(k.propose(position, k.Const(math.MaxFloat64))))
}

// call gives the caller's function the position, and a generator for this chain and step.
func (k *kernel) call(outputs int, f func(r *rand.Rand, from, to []float64)) lanes.Array {
	run, key := k.run, k.List(k.get(chainWord), k.get(evaluationsWord))
	return k.Call(join(k.Builder, key, k.position), outputs, func(in, out []float64) { f(run.proposals(in[0], in[1]), in[2:], out) })
}

// proposals returns the generator of a proposal that is made in Go.
func (r *run) proposals(chain, step float64) *rand.Rand {
	return philox.Stream{Seed: r.Seed, Purpose: philox.Proposals, Item: uint32(chain), Step: uint32(step)}.Rand()
}
