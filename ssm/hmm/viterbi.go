package hmm

import "github.com/mote/mote/kernels/lanes"

// The Viterbi algorithm (section III.B) is the forward pass in the max-plus semiring, where αₜ becomes Rabiner's δₜ.
// It keeps δ in place of back pointers, which would cost a comparison for each transition, and backtracks by
//
//	qₜ = argmaxᵢ δₜ(i)·Aᵢⱼ, with j = qₜ₊₁
//
// Drawing i in proportion to αₜ(i)·Aᵢⱼ instead gives a path from the posterior: forward filtering, backward sampling.

func (p *program) backtrack() {
	k := p.states
	next := p.State(1, 1, lanes.Filled(1, -1)) // The last step has no next state.
	delta, atEnd := p.Read(forwardSlot, 1, k), p.Below(next.Get(first), 0)
	into := p.Lookup(p.Param(k, k, p.transposed), next.Get(first))
	weights := p.Vector(k, func(i lanes.Index) lanes.Value { return p.Times(delta.Get(i), p.Select(atEnd, p.One(), into.Get(i))) })
	if p.semiring == maxPlus {
		next.Put(first, p.argmax(weights))
	} else {
		next.Put(first, p.draw(weights))
	}
	p.Write(resultSlot, next)
}

// argmax returns the number of the first of the largest weights.
func (p *program) argmax(weights lanes.Array) lanes.Value {
	largest, last := p.Marginal(weights), float64(weights.Cols-1)
	return p.Over(weights.Cols, lanes.Fold{Empty: last, Join: (*lanes.Builder).Min}, func(i lanes.Index) lanes.Value {
		return p.Select(lanes.IsEqual(weights.Get(i), largest), p.Number(i), p.Const(last))
	})
}

// draw counts the running sums that lie below a uniform share of the last, so it never picks a weight of zero.
func (p *program) draw(weights lanes.Array) lanes.Value {
	running := p.Probabilities(p.ScaledBy(weights, p.Inverse(p.Marginal(weights))))
	sum := p.Reduce(weights.Cols, []lanes.Value{p.Const(0)}, func(i lanes.Index, sum []lanes.Value) {
		sum[0] = p.Add(sum[0], running.Get(i))
		running.Put(i, sum[0])
	})[0]
	target := p.Mul(sum, p.Read(uniformSlot, 1, 1).Get(first))
	return p.Over(weights.Cols, lanes.Sum, func(i lanes.Index) lanes.Value { return p.Flag(lanes.IsLess(running.Get(i), target)) })
}
