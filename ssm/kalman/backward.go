package kalman

import (
	"math"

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
func (p *program) smoothFactors(root, carry lanes.Array) {
	n := p.states
	later, started := p.square(lanes.Filled(n*n, 0)), p.State(1, 1, lanes.Filled(1, 0))
	atEnd, unsmoothed := lanes.Test{X: started.Get(first), Compare: lanes.Equal, Y: p.Const(0)}, p.Read(nextVarianceSlot, 1, n)
	p.For(n, func(i lanes.Index) { later.Set(i, i, p.Select(atEnd, unsmoothed.Get(i), later.At(i, i))) })
	started.Put(first, p.Const(1))
	carried := p.spreadThrough(carry, later)
	if p.task == expect {
		laterRoot := p.square(lanes.Filled(n*n, 0))
		p.Write(lagSlot, p.Times(laterRoot, p.Times(root, carried).T()))
		laterRoot.Fill(root.At)
	}
	p.SetSymmetric(later, carried, carry, p.Plus(p.Read(restSlot, n, n)))
	p.writeSpread(spreadSlot, p.spreadThrough(root, later), root, recur.Plain)
}

// smoothTextbook is Durbin and Koopman's recursion: the covariance is P - P·N·P.
func (p *program) smoothTextbook(covariance, carry lanes.Array) {
	n, doubt := p.states, p.newDoubt()
	information := p.square(lanes.Filled(n*n, 0))
	carried := p.Product(carry, information)
	if p.task == expect {
		next := p.square(lanes.Filled(n*n, 0))
		learnt := p.Product(carried, next)
		learnt.Fill(func(i, j lanes.Index) lanes.Value { return p.Sub(carry.At(i, j), learnt.At(i, j)) })
		p.Write(lagSlot, p.Product(covariance, learnt).T())
		next.Fill(covariance.T().At)
	}
	p.SetSymmetric(information, carried, carry, p.Plus(p.Read(restSlot, n, n)))
	variances := p.writeSpread(spreadSlot, p.Product(covariance, information), covariance, p.from(covariance.T()))
	doubt.watch(variances, p.Terms(recur.Map{Array: covariance}, p.diagonal(information), p.diagonal(covariance)))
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
