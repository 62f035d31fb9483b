package mcmc

import "github.com/mote/mote/kernels/lanes"

// NUTS doubles a trajectory, at a random end, until it turns back. Here each step adds one
// leaf to the new half, the branch, and the recursion is a binary counter: a level holds a
// finished span that waits for its twin. The moving end always runs forwards; to grow the
// other end, the whole tree is turned round.

// span is a stretch of a trajectory, as its first and last momenta and the sum of all.
type span struct{ first, last, sum lanes.Array }

// tree is what lasts between the steps of an iteration.
type tree struct {
	*chain
	end, rear particle // the rear's momentum points backwards
	// Of the tree before the branch: its last momentum, and the sum of all.
	last, sum lanes.Array
	levels    span // a row for each

	// The branch's draw.
	drawn, drawnGradient       lanes.Array
	drawnDensity, drawnEnergy  scalar
	startEnergy, keptEnergy    scalar
	weight, branchWeight       scalar
	depth, size, leaves, steps scalar // size and leaves are the branch's; steps is 0 between iterations
	chances                    scalar
}

func (c *chain) nuts() {
	level := func() lanes.Array { return c.State(c.MaxDepth, c.dim, lanes.Filled(c.MaxDepth*c.dim, 0)) }
	t := &tree{
		chain: c, end: c.particle(), rear: c.particle(), last: c.memory(c.dim), sum: c.memory(c.dim),
		levels: span{level(), level(), level()}, drawn: c.memory(c.dim), drawnGradient: c.memory(c.dim),
	}
	for _, s := range []*scalar{&t.drawnDensity, &t.drawnEnergy, &t.startEnergy, &t.keptEnergy, &t.weight, &t.branchWeight, &t.depth, &t.size, &t.leaves, &t.steps, &t.chances} {
		*s = c.scalar()
	}
	c.When(c.Equals(t.steps.get(), 0), t.plant)
	divergent := t.addLeaf()
	branch, turned := t.joinLevels()
	stopped := scalar{c.Scalar(c.Max(divergent, turned))}
	whole := c.Flag(lanes.IsEqual(t.leaves.get(), t.size.get()))
	c.When(lanes.IsLess(stopped.get(), whole), func() { stopped.set(t.graft(branch)) })

	steps := t.steps.get()
	full := c.Flag(lanes.IsEqual(steps, c.get(mostWord)))
	done := lanes.IsLess(c.Const(0), c.Add(stopped.get(), full))
	t.steps.set(c.Select(done, c.Const(0), steps))
	c.finish(done, transition{c.Div(t.chances.get(), steps), t.depth.get(), steps, divergent, c.Flag(lanes.IsLess(stopped.get(), full)), t.keptEnergy.get()})
}

func (t *tree) plant() {
	energy := t.launch(t.end)
	t.rear.point.Fill(t.point.At)
	t.rear.gradient.Fill(t.gradient.At)
	t.rear.momentum.Fill(t.backwards(t.end.momentum).At)
	t.last.Fill(t.end.momentum.At)
	t.sum.Fill(t.end.momentum.At)
	t.startEnergy.set(energy)
	t.keptEnergy.set(energy)
	for _, s := range []scalar{t.branchWeight, t.depth, t.leaves, t.chances} {
		s.set(t.Const(0))
	}
	t.weight.set(t.Const(1))
	t.size.set(t.Const(1))
}

func (t *tree) backwards(momentum lanes.Array) lanes.Array {
	return t.Vector(t.dim, func(j lanes.Index) lanes.Value { return t.Neg(momentum.Get(j)) })
}

// addLeaf takes a step, which becomes the branch's draw in proportion to its weight. It returns 1 for a divergence.
func (t *tree) addLeaf() lanes.Value {
	density, energy := t.leapfrog(t.end)
	gain := t.gain(t.startEnergy.get(), energy)
	weight := t.odds(gain)
	for s, more := range []lanes.Value{weight, t.Min(weight, t.Const(1)), t.Const(1), t.Const(1)} {
		sum := []scalar{t.branchWeight, t.chances, t.leaves, t.steps}[s]
		sum.set(t.Add(sum.get(), more))
	}
	chosen := lanes.IsLess(t.Mul(t.random.Uniform(), t.branchWeight.get()), weight)
	t.take(chosen, t.drawn, t.end.point)
	t.take(chosen, t.drawnGradient, t.end.gradient)
	t.drawnDensity.set(t.Select(chosen, density, t.drawnDensity.get()))
	t.drawnEnergy.set(t.Select(chosen, energy, t.drawnEnergy.get()))
	return t.diverged(gain)
}

// joinLevels joins the new leaf to each span that it completes, and leaves the result at
// the first free level. It returns the branch, if that is now whole, and 1 if a join turned back.
func (t *tree) joinLevels() (span, lanes.Value) {
	const bits, left, turned = 0, 1, 2 // the leaf's number and the branch's size, shifted
	right := span{t.Vector(t.dim, t.end.momentum.Get), t.end.momentum, t.Vector(t.dim, t.end.momentum.Get)}
	start := []lanes.Value{t.Sub(t.leaves.get(), t.Const(1)), t.size.get(), t.Const(0)}
	going := func(v []lanes.Value) lanes.Test { return t.Above(v[left], 1) }
	return right, t.While(t.MaxDepth, start, going, func(k lanes.Index, v []lanes.Value) {
		higher := t.Floor(t.Mul(v[bits], t.Const(0.5)))
		waiting := t.MulSub(higher, t.Const(2), v[bits])
		level := span{t.levels.first.Row(k), t.levels.last.Row(k), t.levels.sum.Row(k)}
		v[turned] = t.MulAdd(waiting, t.turnsBack(level, right), v[turned])
		// Whether the level waited or was free, only one of these two is read again.
		t.Across(t.dim, func(j lanes.Index) {
			first, sum := level.first.Get(j), t.Add(level.sum.Get(j), right.sum.Get(j))
			level.first.Put(j, right.first.Get(j))
			level.last.Put(j, right.last.Get(j))
			level.sum.Put(j, right.sum.Get(j))
			right.first.Put(j, first)
			right.sum.Put(j, sum)
		})
		v[bits], v[left] = higher, t.Mul(waiting, t.Mul(v[left], t.Const(0.5)))
	})[turned]
}

// turnsBack is 1 if two spans together make a U-turn, or either does with the nearest leaf
// of the other. Without those, the trajectory of a near-Gaussian can circle unseen.
func (t *tree) turnsBack(left, right span) lanes.Value {
	least := t.Const(1)
	for _, s := range [][4]lanes.Array{
		{left.first, right.last, left.sum, right.sum}, {left.first, right.first, left.sum, right.first}, {left.last, right.last, right.sum, left.last},
	} {
		sum := t.combine(s[2], t.Const(1), s[3])
		least = t.Min(least, t.Min(t.dot(s[0], sum), t.dot(s[1], sum)))
	}
	return t.Select(t.Above(least, 0), t.Const(0), t.Const(1))
}

// graft adds a whole branch to the tree, and picks the end to grow next. It returns 1 if the tree now turns back.
func (t *tree) graft(branch span) lanes.Value {
	chosen := lanes.IsLess(t.Mul(t.random.Uniform(), t.weight.get()), t.branchWeight.get()) // which favours far points
	t.moveIf(chosen, t.drawnDensity.get(), t.drawn, t.drawnGradient)
	t.keptEnergy.set(t.Select(chosen, t.drawnEnergy.get(), t.keptEnergy.get()))
	t.weight.set(t.Add(t.weight.get(), t.branchWeight.get()))
	t.depth.set(t.Add(t.depth.get(), t.Const(1)))
	t.size.set(t.Add(t.size.get(), t.size.get()))
	t.branchWeight.set(t.Const(0))
	t.leaves.set(t.Const(0))
	turned := t.turnsBack(span{t.backwards(t.rear.momentum), t.last, t.sum}, branch)

	round := lanes.IsLess(t.random.Uniform(), t.Const(0.5))
	sign := t.Select(round, t.Const(-1), t.Const(1))
	t.Across(t.dim, func(j lanes.Index) {
		for _, pair := range [][2]lanes.Array{{t.end.point, t.rear.point}, {t.end.momentum, t.rear.momentum}, {t.end.gradient, t.rear.gradient}} {
			x, y := pair[0].Get(j), pair[1].Get(j)
			pair[0].Put(j, t.Select(round, y, x))
			pair[1].Put(j, t.Select(round, x, y))
		}
		t.last.Put(j, t.end.momentum.Get(j))
		t.sum.Put(j, t.Mul(sign, t.Add(t.sum.Get(j), branch.sum.Get(j))))
	})
	return turned
}
