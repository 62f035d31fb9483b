package mcmc

// Hamiltonian Monte Carlo (Neal, 2011, section 3) draws a momentum p ~ N(0, I), and follows the
// energy H(z, p) = p·p/2 - log π(z) by leapfrog steps of the size ε:
//
//	p ← p + ε/2·∇log π(z),    z ← z + ε·p,    p ← p + ε/2·∇log π(z).
//
// It accepts the end with the probability min(1, exp(H(start) - H(end))). One step of it is MALA (Neal's section 5.2).

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// maxEnergyError makes a transition divergent. It is Hoffman and Gelman's (2014) Δmax, as in Stan.
const maxEnergyError = 1000

// phasePoint is a point of a trajectory.
type phasePoint struct{ position, momentum, gradient lanes.Array }

func (k *kernel) phasePoint() phasePoint {
	return phasePoint{k.memory(k.dim), k.memory(k.dim), k.memory(k.dim)}
}

func (k *kernel) energy(logDensity lanes.Value, p phasePoint) lanes.Value {
	return k.Sub(k.kinetic(p.momentum), logDensity)
}

func (k *kernel) kinetic(momentum lanes.Array) lanes.Value {
	return k.Mul(k.dot(momentum, momentum), k.Const(0.5))
}

// sampleMomentum starts a trajectory at the chain's position, and returns its energy.
func (k *kernel) sampleMomentum(p phasePoint) lanes.Value {
	p.position.Fill(k.position.At)
	p.gradient.Fill(k.gradient.At)
	p.momentum.Fill(k.random.Normals(k.dim).At)
	return k.energy(k.get(logDensityWord), p)
}

// leapfrog moves a point by one step.
func (k *kernel) leapfrog(p phasePoint) (logDensity, energy lanes.Value) {
	step := k.get(stepSizeWord)
	half := k.Mul(step, k.Const(0.5))
	k.Across(k.dim, func(j lanes.Index) {
		p.momentum.Put(j, k.MulAdd(half, p.gradient.Get(j), p.momentum.Get(j)))
		p.position.Put(j, k.MulAdd(step, p.momentum.Get(j), p.position.Get(j)))
	})
	logDensity, gradient := k.logDensity(p.position)
	k.Across(k.dim, func(j lanes.Index) {
		p.gradient.Put(j, gradient(j))
		p.momentum.Put(j, k.MulAdd(half, p.gradient.Get(j), p.momentum.Get(j)))
	})
	return logDensity, k.energy(logDensity, p)
}

// logAcceptRatio returns the fall in energy. Far out, the rounding of a huge energy would look like
// the error of too long a step, so warm-up forgives some fifty units in its last place.
func (k *kernel) logAcceptRatio(start, end lanes.Value) lanes.Value {
	return k.MulAdd(k.Abs(start), k.Mul(k.warming(), k.Const(1e-14)), k.Sub(start, end))
}

// diverged is 1 where the energy has risen far too much, or is NaN.
func (k *kernel) diverged(logAcceptRatio lanes.Value) lanes.Value {
	return k.Select(k.Above(logAcceptRatio, -maxEnergyError), k.Const(0), k.Const(1))
}

// acceptEnd accepts or rejects the end of a trajectory, and returns the energy of the point that is kept.
func (k *kernel) acceptEnd(p phasePoint, logDensity, start, end lanes.Value) (probability, energy lanes.Value) {
	probability, accepted := k.accept(k.logAcceptRatio(start, end), logDensity, p.position, p.gradient)
	return probability, k.Select(accepted, end, start)
}

func (k *kernel) mala() {
	p := phasePoint{k.NewArray(1, k.dim), k.NewArray(1, k.dim), k.NewArray(1, k.dim)}
	start := k.sampleMomentum(p)
	logDensity, end := k.leapfrog(p)
	probability, energy := k.acceptEnd(p, logDensity, start, end)
	zero, one := k.Const(0), k.Const(1)
	k.finish(one, info{probability, zero, one, zero, zero, energy})
}

// hmc takes one leapfrog step of a trajectory.
func (k *kernel) hmc() {
	p, startEnergy, wanted, taken := k.phasePoint(), k.scalar(), k.scalar(), k.scalar()
	stepSize, maxSteps := k.get(stepSizeWord), k.get(maxStepsWord)
	k.When(k.Equals(taken.get(), 0), func() {
		startEnergy.set(k.sampleMomentum(p))
		// The length is jittered by the golden-ratio sequence. All chains share it, so that on a GPU they end together.
		turns := k.MulAdd(k.get(iterationWord), k.Const(math.Phi-1), k.Const(0.5))
		time := k.Mul(k.Sub(turns, k.Floor(turns)), k.get(trajectoryLengthWord))
		wanted.set(k.Min(k.Add(k.Floor(k.Div(time, stepSize)), k.Const(1)), maxSteps))
	})
	logDensity, energy := k.leapfrog(p)
	steps := k.Add(taken.get(), k.Const(1))
	divergent := k.diverged(k.logAcceptRatio(startEnergy.get(), energy))
	done := k.Max(divergent, k.Flag(lanes.IsEqual(steps, wanted.get())))
	taken.set(k.Select(k.Above(done, 0), k.Const(0), steps))
	acceptance, keptEnergy := k.scalar(), k.scalar()
	k.When(k.Above(done, 0), func() {
		gradient := k.cheesGradient(p, k.Mul(steps, stepSize))
		probability, kept := k.acceptEnd(p, logDensity, startEnergy.get(), energy)
		acceptance.set(probability)
		keptEnergy.set(kept)
		k.add(cheesGradientWord, k.Mul(probability, gradient))
		k.add(cheesWeightWord, probability)
	})
	k.finish(done, info{acceptance.get(), k.Const(0), steps, divergent, k.Flag(lanes.IsEqual(steps, maxSteps)), keptEnergy.get()})
}
