package mcmc

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// A chain tries this many random starts. After the first fifth, their range grows and shrinks by turns.
const tries = 100

// A random start is halved while that gains this much log-density. So far out, as under an
// exponential of data that is not centred, its gradient would spoil the metric of all the chains.
const absurd = 1e6

// search returns the program that finds a chain a point where the density, and any
// gradient, is finite. Its state is the front of a chain's.
func (r *run) search() *lanes.Program {
	c := &chain{Builder: r.newBuilder(), run: r}
	c.words, c.point, c.gradient = c.memory(chainWords), c.memory(r.dim), c.memory(r.gradients)
	try, last, point, old := c.get(clockWord), 0.0, c.point, c.get(densityWord)
	found := c.Above(old, impossible)
	if len(r.Start) == 0 {
		radii := c.Param(tries, 1, func(int) (radii []float64) {
			for i := range tries {
				radii = append(radii, 2*math.Pow([]float64{1.15, 1 / 1.15}[i%2], float64(max(i-tries/5, 0))))
			}
			return radii
		})
		radius := c.Lookup(radii, try).Get(first)
		uniforms := c.NewRandom(r.Seed, uint32(philox.ChainStarts), c.get(numberWord), try).Uniforms(r.dim)
		point = c.Vector(r.dim, func(j lanes.Index) lanes.Value {
			return c.Select(found, c.Mul(c.point.Get(j), c.Const(0.5)), c.Mul(radius, c.MulAdd(uniforms.Get(j), c.Const(2), c.Const(-1))))
		})
		last = tries - 1
	}
	density, gradient := evaluate(c.Builder, r.model, point, r.Sampler.derives())
	if r.gradients > 0 {
		density = c.Select(notFinite(c.Builder, c.dot(gradient, gradient)), c.Const(impossible), density)
	}
	gains := lanes.IsLess(c.Add(old, c.Const(absurd)), density)
	c.moveIf(gains, density, point, gradient)
	c.add(clockWord, c.Const(1))
	done := c.Select(gains, c.Flag(c.Above(density, -absurd)), c.Flag(found))
	c.Advance(lanes.IsLess(c.Const(0), c.Add(done, c.Flag(c.Equals(try, last)))))
	return c.Finish()
}

// start gives each chain its first state.
func (r *run) start(ctx context.Context) error {
	// With few chains, the vectors are better spent within one, unless it is tiny.
	const fewChains, tiny, cheapByWord = 8, 4000, 200
	search := r.search()
	if r.cost = search.Cost(); r.Chains < fewChains && r.cost > tiny {
		r.wide = true
		search = r.search()
		r.parts = r.split(ctx, search)
	}
	// With vectors of chains, what only some need is done for all. See [tree.rhythm].
	r.aligned = !r.wide && len(search.Calls) == 0 && r.cost < cheapByWord*(r.dim+4)
	if err := r.resize(len(search.State)); err != nil {
		return err
	}
	for i := range r.Chains {
		if r.state(i)[numberWord], r.state(i)[densityWord] = float64(i), impossible; len(r.Start) > 0 {
			copy(r.point(i), r.Start[i%len(r.Start)])
		}
	}
	job := lanes.Job{Lengths: slices.Repeat([]int{1}, r.Chains), Passes: []lanes.Pass{{Program: search, Initial: r.states, Final: r.states}}}
	if err := lanes.Run(ctx, r.device, job); err != nil {
		return err
	}
	if r.Likelihood != nil {
		if err := r.confirm(ctx, job); err != nil {
			return err
		}
	}
	what := "the log-density"
	if r.gradients > 0 {
		what += ", or its gradient,"
	}
	for i := range r.Chains {
		switch s := r.state(i); {
		case s[densityWord] > impossible:
			s[clockWord], s[stepWord], s[lengthWord], s[mostWord] = 0, r.Step, 1, r.mostSteps(MaxDepth)
		case len(r.Start) > 0:
			return fmt.Errorf("chain %d cannot start: %s is not finite at the point given", i+1, what)
		default:
			return fmt.Errorf("chain %d cannot start: %s is not finite at any of %d random points; check the bounds of the parameters, and the data", i+1, what, tries)
		}
	}
	if r.Likelihood != nil {
		return r.approach(ctx)
	}
	return nil
}
