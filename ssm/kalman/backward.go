package kalman

import (
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// backward smooths. In either form the state is its prediction + root·z, and the mean of z
// is shift + carry·(that of the next z). Roots and carries come column by column.
func (p *program) backward() {
	n := p.states
	root, carry := p.Read(rootSlot, n, n).T(), p.Read(carrySlot, n, n).T()
	if !p.textbook {
		root = p.unitLower(root)
	}
	if p.covariances && p.spread != MeansOnly && p.textbook {
		p.smoothTextbook(root, carry)
	} else if p.covariances && p.spread != MeansOnly {
		p.smoothFactors(root, carry)
	}
	if p.means {
		z := p.State(1, n, lanes.Filled(n, 0))
		z.Fill(p.affine(p.Read(zShiftSlot, 1, n), recur.Map{Array: carry}, z).At)
		p.Write(meanSlot, p.affine(p.Read(priorMeanSlot, 1, n), recur.Map{Array: root}, z))
	}
}

// smoothFactors uses z = shift + carry·(the next z) + a rest that the future says nothing of.
// The covariance of z stays in factors too, since a state's may be a small difference of its elements'.
func (p *program) smoothFactors(root, carry lanes.Array) {
	n := p.states
	later := p.State(n, n, func(int) []float64 { return recur.Flat(identity(n)) })
	variances, started := p.State(1, n, lanes.Filled(n, 0)), p.State(1, 1, lanes.Filled(1, 0))
	atEnd, unsmoothed := lanes.Test{X: started.Get(first), Compare: lanes.Equal, Y: p.Const(0)}, p.Read(nextVarianceSlot, 1, 2*n)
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

// smoothTextbook is Durbin and Koopman's recursion: the covariance is P - P·N·P.
func (p *program) smoothTextbook(covariance, carry lanes.Array) {
	n, doubt := p.states, p.newDoubt()
	peaks, information := p.State(1, n, lanes.Filled(n, 0)), p.square(lanes.Filled(n*n, 0))
	carried := p.Product(carry, information)
	if p.task == expect {
		next := p.square(lanes.Filled(n*n, 0))
		learnt := p.Product(carried, next)
		learnt.Fill(func(i, j lanes.Index) lanes.Value { return p.Sub(carry.At(i, j), learnt.At(i, j)) })
		p.Write(lagSlot, p.Product(covariance, learnt).T())
		next.Fill(covariance.T().At)
	}
	rest := p.Read(restSlot, n, n)
	p.raise(peaks, p.Terms(recur.Map{Array: carry}, p.diagonal(information), p.diagonal(rest)))
	p.SetSymmetric(information, carried, carry, p.Plus(rest))
	variances := p.writeSpread(spreadSlot, p.Product(covariance, information), covariance, p.from(covariance.T()))
	doubt.watch(variances, p.Terms(recur.Map{Array: covariance}, peaks, p.diagonal(covariance)))
}
