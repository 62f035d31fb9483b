package mcmc

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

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
	fresh, resting := t.rhythm()
	c.When(fresh, t.plant)
	divergent := t.addLeaf()
	t.leaves.set(c.Select(resting, c.Const(0), t.leaves.get()))
	branch, turned := t.joinLevels()
	stopped := scalar{c.Scalar(c.Max(divergent, turned))}
	whole := c.Flag(lanes.IsEqual(t.leaves.get(), t.size.get()))
	c.When(lanes.IsLess(stopped.get(), whole), func() { stopped.set(t.graft(branch)) })

	steps := t.steps.get()
	full := c.Flag(lanes.IsEqual(steps, c.get(mostWord)))
	done := lanes.IsLess(c.Select(resting, c.Const(math.Inf(1)), c.Const(0)), c.Add(stopped.get(), full))
	t.steps.set(c.Select(resting, c.Const(0), c.Select(done, c.Const(0), steps)))
	c.finish(done, transition{c.Div(t.chances.get(), steps), t.depth.get(), steps, divergent, c.Flag(lanes.IsLess(stopped.get(), full)), t.keptEnergy.get()})
}

// rhythm returns where an iteration starts at this step, and where the chain rests until it may.
// Chains in one vector all pay for what any of them does, so with a cheap density they start only
// on a beat, and then join, graft and end together. A step at rest changes nothing that is read again.
func (t *tree) rhythm() (fresh, resting lanes.Test) {
	const period = 4
	between, offBeat := t.Flag(t.Equals(t.steps.get(), 0)), t.Const(0)
	if t.aligned {
		beat := t.get(beatWord)
		offBeat = t.Flag(t.Above(beat, 0))
		t.set(beatWord, t.Select(t.Below(beat, period-1), t.Add(beat, t.Const(1)), t.Const(0)))
	}
	rests := t.Mul(between, offBeat)
	t.set(clockWord, t.Sub(t.get(clockWord), rests))
	return lanes.IsLess(offBeat, between), t.Above(rests, 0)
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
	const bits, left = 0, 1 // the leaf's number and the branch's size, shifted
	right := span{t.Vector(t.dim, t.end.momentum.Get), t.end.momentum, t.Vector(t.dim, t.end.momentum.Get)}
	start := []lanes.Value{t.Sub(t.leaves.get(), t.Const(1)), t.Select(t.Above(t.leaves.get(), 0), t.size.get(), t.Const(0))}
	turned := scalar{t.Scalar(t.Const(0))}
	going := func(v []lanes.Value) lanes.Test { return t.Above(v[left], 1) }
	t.While(t.MaxDepth, start, going, func(k lanes.Index, v []lanes.Value) {
		higher := t.Floor(t.Mul(v[bits], t.Const(0.5)))
		waiting := t.MulSub(higher, t.Const(2), v[bits])
		level := span{t.levels.first.Row(k), t.levels.last.Row(k), t.levels.sum.Row(k)}
		t.When(t.Above(waiting, 0), func() {
			turned.set(t.Add(turned.get(), t.turnsBack(level, right)))
			t.Across(t.dim, func(j lanes.Index) {
				right.first.Put(j, level.first.Get(j))
				right.sum.Put(j, t.Add(level.sum.Get(j), right.sum.Get(j)))
			})
		})
		t.When(t.Equals(waiting, 0), func() {
			t.Across(t.dim, func(j lanes.Index) {
				level.first.Put(j, right.first.Get(j))
				level.last.Put(j, right.last.Get(j))
				level.sum.Put(j, right.sum.Get(j))
			})
		})
		v[bits], v[left] = higher, t.Mul(waiting, t.Mul(v[left], t.Const(0.5)))
	})
	return right, turned.get()
}

// turnsBack is 1 if two spans together make a U-turn, or either does with the nearest leaf
// of the other. Without those, the trajectory of a near-Gaussian can circle unseen.
func (t *tree) turnsBack(left, right span) lanes.Value {
	speeds := t.Dots(t.dim, func(j lanes.Index) (pairs [][2]lanes.Value) {
		for _, s := range [][4]lanes.Array{
			{left.first, right.last, left.sum, right.sum}, {left.first, right.first, left.sum, right.first}, {left.last, right.last, right.sum, left.last},
		} {
			sum := t.Add(s[2].Get(j), s[3].Get(j))
			pairs = append(pairs, [2]lanes.Value{s[0].Get(j), sum}, [2]lanes.Value{s[1].Get(j), sum})
		}
		return pairs
	})
	least := t.Min(t.Min(t.Min(speeds[0], speeds[1]), t.Min(speeds[2], speeds[3])), t.Min(speeds[4], speeds[5]))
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
