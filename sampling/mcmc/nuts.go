package mcmc

// This is the No-U-Turn Sampler (Hoffman and Gelman, 2014) as Stan has it: multinomial, with the generalised
// U-turn criterion (Betancourt, 2017, appendix A). It is iterative, as in NumPyro (Phan, Pradhan and Jankowiak, 2019).
//
// A trajectory, the tree, doubles at a random end by a subtree of as many leapfrog steps as it has leaves.
//
//   - A leaf has the weight w = exp(H(start) - H(leaf)), and a subtree proposes each of its leaves with the probability w/Σw.
//   - The tree takes that proposal with the probability min(1, Σw(subtree)/Σw(tree)), which favours far points.
//   - A span of leaves with the momenta p⁻ … p⁺, whose sum is ρ, makes a U-turn if p⁻·ρ ≤ 0 or p⁺·ρ ≤ 0.
//   - Once the metric fits, a span of n ≤ 32 leaves does not count as turned while (n - 1)·ε is under a least time
//     (see [chains.setLeastTime]). That rule, which is not Stan's, is the same from every leaf, so the draws stay exact.
//   - The tree ends when it makes a U-turn. If a leaf diverges, or a span within the subtree turns, that subtree is dropped too.
//
// Each step of the kernel adds one leaf. The recursion is a binary counter, whose level k is a checkpoint: a finished span
// of 2^k leaves that waits for its sibling. The front always runs forwards; to grow the other end, the tree is reversed.

import "github.com/mote/mote/kernels/lanes"

// span is a stretch of a trajectory, as its first and last momenta and the sum of all.
type span struct{ first, last, sum lanes.Array }

// nuts is the kernel, and its state between the steps of an iteration. The tree's proposal is the chain's own position.
type nuts struct {
	*kernel
	front, back phasePoint // The back's momentum points backwards.
	startEnergy scalar
	steps       scalar // 0 between iterations
	// sumAcceptProb is Σ min(1, w) over the steps, whose mean is Stan's accept_stat__.
	sumAcceptProb scalar

	// The tree, before the subtree.
	lastMomentum, momentumSum   lanes.Array
	weight, energy, depth, size scalar

	subtree struct {
		checkpoints                        span        // a row for each level
		position, gradient                 lanes.Array // of its proposal
		logDensity, energy, weight, leaves scalar
	}
}

func newNUTS(k *kernel) *nuts {
	t := &nuts{kernel: k, front: k.phasePoint(), back: k.phasePoint(), lastMomentum: k.memory(k.dim), momentumSum: k.memory(k.dim)}
	levels := func() lanes.Array { return k.State(k.MaxDepth, k.dim, lanes.Filled(k.MaxDepth*k.dim, 0)) }
	sub := &t.subtree
	sub.checkpoints = span{levels(), levels(), levels()}
	sub.position, sub.gradient = k.memory(k.dim), k.memory(k.dim)
	for _, s := range []*scalar{
		&t.startEnergy, &t.steps, &t.sumAcceptProb, &t.weight, &t.energy, &t.depth, &t.size,
		&sub.logDensity, &sub.energy, &sub.weight, &sub.leaves,
	} {
		*s = k.scalar()
	}
	return t
}

func (t *nuts) step() {
	zero := t.Const(0)
	starting, resting := t.beat()
	t.When(starting, t.initTree)
	divergent := t.addLeaf()
	t.subtree.leaves.setIf(resting, zero)
	subtree, turned := t.mergeCheckpoints()
	stopped := scalar{t.Scalar(t.Max(divergent, turned)), t.Builder}
	complete := t.Flag(lanes.IsEqual(t.subtree.leaves.get(), t.size.get()))
	t.When(lanes.IsLess(stopped.get(), complete), func() { stopped.set(t.mergeSubtree(subtree)) })

	steps := t.steps.get()
	atLimit := t.Flag(lanes.IsEqual(steps, t.get(maxStepsWord)))
	done := t.Select(resting, zero, t.Max(stopped.get(), atLimit))
	t.steps.setIf(t.Above(done, 0), zero)
	t.steps.setIf(resting, zero)
	t.finish(done, info{
		acceptance: t.Div(t.sumAcceptProb.get(), steps), depth: t.depth.get(), steps: steps,
		divergent: divergent, saturated: t.Flag(lanes.IsLess(stopped.get(), atLimit)), energy: t.energy.get(),
	})
}

// beat returns where an iteration starts at this step, and where the chain rests until it may.
// Chains in one vector all pay for what any of them does, so with a cheap density they start only
// on a common beat, and then merge and end together. A step at rest changes nothing that is read again.
func (t *nuts) beat() (starting, resting lanes.Test) {
	const period = 4 // A tree of depth 2 or more takes one step under a multiple of this.
	between, offBeat := t.Flag(t.Equals(t.steps.get(), 0)), t.Const(0)
	if t.keepsBeat {
		beat := t.get(beatWord)
		offBeat = t.Flag(t.Above(beat, 0))
		t.set(beatWord, t.Select(t.Below(beat, period-1), t.Add(beat, t.Const(1)), t.Const(0)))
	}
	rests := t.Mul(between, offBeat)
	t.add(evaluationsWord, t.Neg(rests))
	return lanes.IsLess(offBeat, between), t.Above(rests, 0)
}

// initTree makes a tree of one leaf, the chain's position with a new momentum.
func (t *nuts) initTree() {
	energy := t.sampleMomentum(t.front)
	added := t.overrelax(t.front.momentum, t.Add(t.energy.get(), t.get(logDensityWord)))
	energy = t.Add(energy, added)
	t.add(lastEnergyWord, added) // BFMI is to describe the posterior as Stan's does, so it counts the jumps of plain momenta.
	t.back.position.Fill(t.position.At)
	t.back.gradient.Fill(t.gradient.At)
	t.back.momentum.Fill(t.reversed(t.front.momentum).At)
	t.lastMomentum.Fill(t.front.momentum.At)
	t.momentumSum.Fill(t.front.momentum.At)
	t.startEnergy.set(energy)
	t.energy.set(energy)
	t.weight.set(t.Const(1))
	t.size.set(t.Const(1))
	for _, s := range []scalar{t.sumAcceptProb, t.depth, t.subtree.weight, t.subtree.leaves} {
		s.set(t.Const(0))
	}
}

func (t *nuts) reversed(momentum lanes.Array) lanes.Array {
	return t.Vector(t.dim, func(j lanes.Index) lanes.Value { return t.Neg(momentum.Get(j)) })
}

// addLeaf takes a leapfrog step, which becomes the subtree's proposal in proportion to its weight. It returns 1 for a divergence.
func (t *nuts) addLeaf() (divergent lanes.Value) {
	logDensity, energy := t.leapfrog(t.front)
	logWeight := t.logAcceptRatio(t.startEnergy.get(), energy)
	weight, sub := t.ratio(logWeight), &t.subtree
	t.steps.add(t.Const(1))
	t.sumAcceptProb.add(t.Min(weight, t.Const(1)))
	sub.leaves.add(t.Const(1))
	sub.weight.add(weight)
	chosen := lanes.IsLess(t.Mul(t.random.Uniform(), sub.weight.get()), weight)
	t.copyIf(chosen, sub.position, t.front.position)
	t.copyIf(chosen, sub.gradient, t.front.gradient)
	sub.logDensity.setIf(chosen, logDensity)
	sub.energy.setIf(chosen, energy)
	return t.diverged(logWeight)
}

// mergeCheckpoints merges the new leaf with each span that it completes, as a counter carries, and stores the result
// at the first free level. It returns that span, which is the subtree once that is complete, and 1 if a merge made a U-turn.
func (t *nuts) mergeCheckpoints() (span, lanes.Value) {
	// The loop carries the leaf's number and the subtree's size, both shifted right by the level, and the leaves that a merge there would have.
	const number, size, merged = 0, 1, 2
	leaves, levels := t.subtree.leaves.get(), t.subtree.checkpoints
	start := []lanes.Value{t.Sub(leaves, t.Const(1)), t.Select(t.Above(leaves, 0), t.size.get(), t.Const(0)), t.Const(2)}
	right := span{t.Vector(t.dim, t.front.momentum.Get), t.front.momentum, t.Vector(t.dim, t.front.momentum.Get)}
	turned := scalar{t.Scalar(t.Const(0)), t.Builder}
	going := func(v []lanes.Value) lanes.Test { return t.Above(v[size], 1) }
	t.While(t.MaxDepth, start, going, func(level lanes.Index, v []lanes.Value) {
		higher := t.Floor(t.Mul(v[number], t.Const(0.5)))
		odd := t.MulSub(higher, t.Const(2), v[number])
		left := span{levels.first.Row(level), levels.last.Row(level), levels.sum.Row(level)}
		t.When(t.Above(odd, 0), func() {
			turned.add(t.isUTurn(left, right, v[merged]))
			t.Across(t.dim, func(j lanes.Index) {
				right.first.Put(j, left.first.Get(j))
				right.sum.Put(j, t.Add(left.sum.Get(j), right.sum.Get(j)))
			})
		})
		t.When(t.Equals(odd, 0), func() {
			t.Across(t.dim, func(j lanes.Index) {
				left.first.Put(j, right.first.Get(j))
				left.last.Put(j, right.last.Get(j))
				left.sum.Put(j, right.sum.Get(j))
			})
		})
		v[number], v[merged] = higher, t.Add(v[merged], v[merged])
		v[size] = t.Mul(odd, t.Mul(v[size], t.Const(0.5))) // A store ends the loop.
	})
	return right, t.Min(turned.get(), t.Const(1))
}

// isUTurn is 1 if two spans together make a U-turn, or either does with the nearest leaf of the other.
// Without those two checks, which Stan also makes, the trajectory of a near-Gaussian can circle unseen.
func (t *nuts) isUTurn(left, right span, leaves lanes.Value) lanes.Value {
	checks := []struct{ first, last, sum, more lanes.Array }{
		{left.first, right.last, left.sum, right.sum},
		{left.first, right.first, left.sum, right.first},
		{left.last, right.last, right.sum, left.last},
	}
	products := t.Dots(t.dim, func(j lanes.Index) (pairs [][2]lanes.Value) {
		for _, c := range checks {
			rho := t.Add(c.sum.Get(j), c.more.Get(j))
			pairs = append(pairs, [2]lanes.Value{c.first.Get(j), rho}, [2]lanes.Value{c.last.Get(j), rho})
		}
		return pairs
	})
	least := products[0]
	for _, product := range products[1:] {
		least = t.Min(least, product)
	}
	const mostUnchecked = 32 // leaves, which bounds the waste where the posterior is narrower than the metric
	time := t.Mul(t.Sub(leaves, t.Const(1)), t.get(stepSizeWord))
	checked := t.Select(lanes.IsLess(time, t.get(leastTimeWord)), t.Flag(t.Above(leaves, mostUnchecked)), t.Const(1))
	return t.Select(t.Above(least, 0), t.Const(0), checked)
}

// mergeSubtree adds a complete subtree to the tree, and picks the end to grow next. It returns 1 if the tree now makes a U-turn.
func (t *nuts) mergeSubtree(subtree span) (turned lanes.Value) {
	sub := &t.subtree
	chosen := lanes.IsLess(t.Mul(t.random.Uniform(), t.weight.get()), sub.weight.get())
	t.moveIf(chosen, sub.logDensity.get(), sub.position, sub.gradient)
	t.energy.setIf(chosen, sub.energy.get())
	t.weight.add(sub.weight.get())
	t.depth.add(t.Const(1))
	t.size.add(t.size.get())
	sub.weight.set(t.Const(0))
	sub.leaves.set(t.Const(0))
	turned = t.isUTurn(span{t.reversed(t.back.momentum), t.lastMomentum, t.momentumSum}, subtree, t.size.get())

	reverse := t.Below(t.random.Uniform(), 0.5)
	sign := t.Select(reverse, t.Const(-1), t.Const(1))
	t.Across(t.dim, func(j lanes.Index) {
		swap := func(front, back lanes.Array) {
			x, y := front.Get(j), back.Get(j)
			front.Put(j, t.Select(reverse, y, x))
			back.Put(j, t.Select(reverse, x, y))
		}
		swap(t.front.position, t.back.position)
		swap(t.front.momentum, t.back.momentum)
		swap(t.front.gradient, t.back.gradient)
		t.lastMomentum.Put(j, t.front.momentum.Get(j))
		t.momentumSum.Put(j, t.Mul(sign, t.Add(t.momentumSum.Get(j), subtree.sum.Get(j))))
	})
	return turned
}
