package kalman

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// The textbook's smoother is Durbin and Koopman's. The mean is the prediction + P·z and the covariance is
// P - P·N·P, where z and the information N come from the next step's through carry = (I - gain·loadings)ᵀ·Tᵀ.

// backStep is what the textbook's filter leaves for its smoother, and the model's Tᵀ.
type backStep struct {
	covariance, gain, loadings lanes.Array
	back                       recur.Map
}

func (p *program) smoothTextbook() {
	n, m := p.states, p.seen
	transition := p.param(n, n, func(m Model) []float64 { return recur.Flat(m.Transition) })
	s := backStep{p.Read(rootSlot, n, n).T(), p.Read(carrySlot, m, n).T(), p.Read(restSlot, m, n), p.NewMap(transition.T())}
	if p.covariances && p.spread != MeansOnly {
		p.smoothInformation(s)
	}
	if p.means {
		z := p.State(1, n, lanes.Filled(n, 0))
		moved := p.affine(p.zeros(n), s.back, z)
		taken, shift := p.Product(p.Dots(s.gain.T(), moved), s.loadings), p.Read(zShiftSlot, 1, n)
		z.Fill(func(_, j lanes.Index) lanes.Value { return p.Add(shift.Get(j), p.Sub(moved.Get(j), taken.Get(j))) })
		p.Write(meanSlot, p.affine(p.Read(priorMeanSlot, 1, n), recur.Map{Array: s.covariance}, z))
	}
}

// minus returns x - y, in the memory of y.
func (p *program) minus(x, y lanes.Array) lanes.Array {
	y.Fill(func(i, j lanes.Index) lanes.Value { return p.Sub(x.At(i, j), y.At(i, j)) })
	return y
}

// carried returns carry·x without the carry, which is dense even if the transition is sparse.
func (p *program) carried(s backStep, x lanes.Array) lanes.Array {
	moved := p.Apply(s.back, x)
	return p.minus(moved, p.Product(s.loadings.T(), p.Product(s.gain.T(), moved)))
}

func (p *program) smoothInformation(s backStep) {
	n, m, doubt := p.states, p.seen, p.newDoubt()
	peaks, information := p.State(1, n, lanes.Filled(n, 0)), p.padded(n, n, lanes.Filled(n*n, 0))
	carry, inverses := p.minus(s.back.T(), p.Product(p.Apply(p.NewMap(s.back.T()), s.gain), s.loadings)).T(), p.Read(nextVarianceSlot, 1, m)
	weighted := p.Map(m, n, func(i, j lanes.Index) lanes.Value { return p.Mul(s.loadings.At(i, j), inverses.Get(i)) })
	rest := p.Product(weighted.T(), s.loadings)
	p.raise(peaks, p.Terms(recur.Map{Array: carry}, p.diagonal(information), p.diagonal(rest)))
	var half lanes.Array // carry·N
	if s.back.Sparse() && 4*m <= n {
		half = p.carried(s, information)
		information.Fill(half.T().At)
		whole := p.carried(s, information)
		information.Fill(func(i, j lanes.Index) lanes.Value { return p.Add(whole.At(i, j), rest.At(i, j)) })
		p.Mirror(information)
	} else {
		half = p.Product(carry, information)
		p.SetSymmetric(information, half, carry, p.Plus(rest))
	}
	if p.task == expect {
		next := p.padded(n, n, lanes.Filled(n*n, 0))
		p.Write(lagSlot, p.Product(s.covariance, p.minus(carry, p.Product(half, next))).T())
		next.Fill(s.covariance.T().At)
	}
	variances := p.writeSpread(spreadSlot, p.Product(s.covariance.T(), information), s.covariance.T(), p.from(s.covariance.T()))
	doubt.watch(variances, p.Terms(recur.Map{Array: s.covariance}, peaks, p.diagonal(s.covariance)))
}
