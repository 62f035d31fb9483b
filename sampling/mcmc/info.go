package mcmc

import (
	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/diagnose"
)

// StatNames names the end of each row of a [Block], as CmdStan does.
var StatNames = []string{"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"}

// info describes a transition. saturated is 1 if it stopped at the depth limit.
type info struct{ acceptance, depth, steps, divergent, saturated, energy lanes.Value }

// plainInfo is that of a transition with no trajectory.
func (k *kernel) plainInfo(acceptance lanes.Value) info {
	zero := k.Const(0)
	return info{acceptance, zero, zero, zero, zero, k.Neg(k.get(logDensityWord))}
}

// statistics returns the values of [StatNames].
func (k *kernel) statistics(i info) lanes.Array {
	return k.List(k.get(logDensityWord), i.acceptance, k.get(stepSizeWord), i.depth, i.steps, i.divergent, i.energy)
}

// tally adds a transition to the chain's totals. The energy's Bayesian fraction of missing information,
// BFMI (Betancourt, 2016), is the sum of its squared jumps over that of its squared deviations, which is Welford's.
func (k *kernel) tally(i info) {
	k.add(countWord, k.Const(1))
	k.add(sumAcceptanceWord, i.acceptance)
	if !k.Sampler.usesGradient() {
		return
	}
	k.add(divergentWord, i.divergent)
	k.add(saturatedWord, i.saturated)
	jump := k.Sub(i.energy, k.get(lastEnergyWord))
	k.add(energyJumpsWord, k.Select(k.Above(k.get(countWord), 1), k.Mul(jump, jump), k.Const(0)))
	k.set(lastEnergyWord, i.energy)
	deviation := k.Sub(i.energy, k.get(meanEnergyWord))
	k.add(meanEnergyWord, k.Div(deviation, k.get(countWord)))
	k.add(energySquaresWord, k.Mul(deviation, k.Sub(i.energy, k.get(meanEnergyWord))))
}

// transitions adds up the totals of all the chains.
func (c *chains) transitions() diagnose.Transitions {
	total := func(w word) float64 { return floats.Sum(c.column(w)) }
	t := diagnose.Transitions{
		Count: int64(total(countWord)), Divergent: int64(total(divergentWord)), Saturated: int64(total(saturatedWord)),
		Acceptance: total(sumAcceptanceWord) / total(countWord),
	}
	if c.Sampler == NUTS || c.Sampler == HMC {
		t.BFMI = c.column(energyJumpsWord)
		floats.Div(t.BFMI, c.column(energySquaresWord))
	}
	return t
}
