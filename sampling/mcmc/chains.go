package mcmc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// chains is some chains between the jobs that move them: the run's own, or a pilot. Only one set moves at a time.
type chains struct {
	*run
	plan          search.Plan
	pilot         bool
	count, warmup int
	iterations    int
	words         int       // of a state
	states        []float64 // [chain][word]
}

// newChains starts chains as planned, and numbers them from the one given.
func (r *run) newChains(plan search.Plan, number, warmup int) (*chains, error) {
	if err := r.compiled(); err != nil {
		return nil, err
	}
	c := &chains{run: r, plan: plan, count: len(plan.Starts), warmup: warmup}
	// Where no metric will be learnt, Options.Step is in the model's own units.
	learns := len(c.windows()) > 1
	switch {
	case learns && plan.Metric != nil:
		r.metric = *plan.Metric
	case learns && r.gradientDim > 0:
		r.metric = guessMetric(plan.Starts)
	default:
		r.metric = metric.Identity(r.dim)
	}
	r.chees = newChees(r.dim)
	r.programs.Refresh()
	if _, err := c.program(); err != nil {
		return nil, err
	}
	c.each(func(chain int, state []float64) {
		state[chainWord], state[stepSizeWord], state[trajectoryLengthWord] = float64(number+chain), r.Step, 1
		state[maxStepsWord] = c.maxSteps(MaxDepth)
		c.put(chain, plan.Starts[chain])
	})
	if learns && plan.Metric != nil {
		for chain, mode := range plan.ModeOf { // A chain's first step suits the narrowest coordinate of its own mode.
			c.state(chain)[stepSizeWord] *= floats.Min(floats.DivTo(make([]float64, r.dim), plan.Modes[mode].Scales(), r.metric.Scales))
		}
	}
	return c, nil
}

// guessMetric takes the sizes of the gradients at the starts for the inverse variances, as nutpie does.
func guessMetric(starts []search.Point) metric.Metric {
	m := metric.Identity(len(starts[0].X))
	for j := range m.Scales {
		logs := 0.0
		for _, start := range starts {
			logs += math.Log1p(math.Abs(start.Gradient[j]))
		}
		m.Scales[j] = math.Exp(-logs / float64(2*len(starts)))
	}
	return m
}

// put moves a chain to a point.
func (c *chains) put(chain int, to search.Point) {
	row := c.whitened(chain)
	copy(row, to.X)
	copy(row[c.dim:], to.Gradient)
	c.metric.Whiten(row)
	c.state(chain)[logDensityWord] = to.LogDensity
}

// maxSteps returns the most leapfrog steps of an iteration, given a depth that is not to be passed.
func (c *chains) maxSteps(depth int) float64 {
	const pilotDepth = 6 // A pilot in a funnel's neck would else cost more than the whole run.
	if c.pilot {
		depth = min(depth, pilotDepth)
	}
	return float64(int(1)<<min(depth, c.MaxDepth) - 1)
}

// program returns the kernel. It makes room for its states, and keeps what the chains have in front.
func (c *chains) program() (*lanes.Program, error) {
	p := c.kernelProgram()
	if p.Err() != nil || c.words == len(p.State) {
		return p, p.Err()
	}
	old := *c
	states, err := memory.Reuse("the state of the chains", nil, c.count*len(p.State))
	if err != nil {
		return nil, err
	}
	c.states, c.words = states, len(p.State)
	c.each(func(chain int, state []float64) { clear(state[copy(state, old.state(chain)):]) })
	return p, nil
}

// retire counts the evaluations of chains that have ended.
func (c *chains) retire() { c.evaluations += int64(floats.Sum(c.column(evaluationsWord))) }

// advance runs some iterations. It gives take the rows of a slot from every thin-th, at most that many at once.
func (c *chains) advance(ctx context.Context, slot, iterations, thin, most int, take func(Block) error) error {
	// A block stays in cache if it can, but is long enough for the chains' costs to even out, and short enough to show progress.
	const cachedWords, maxWords, evenDraws, maxDraws = 1 << 20, 1 << 25, 64, 250
	wait := thin + iterations%thin
	for left := iterations / thin; left > 0; wait = thin {
		p, err := c.program()
		if err != nil {
			return err
		}
		b := Block{Chains: c.count, Width: p.Slots[slot].Dim, Warmup: c.warmup}
		words := b.Chains * b.Width
		b.Draws = min(left, most, maxDraws, max(cachedWords/words, min(evenDraws, maxWords/words), 1))
		c.rows, err = memory.Reuse("a block of draws", c.rows, b.Draws*words)
		if err != nil {
			return err
		}
		b.Values = c.rows
		if err := c.fill(ctx, p, b, slot, wait, thin); err != nil {
			return err
		}
		if err := take(b); err != nil {
			return err
		}
		left -= b.Draws
	}
	return nil
}

// fill runs the chains for the length of a block, whose first row comes after wait iterations.
func (c *chains) fill(ctx context.Context, p *lanes.Program, b Block, slot, wait, thin int) error {
	c.each(func(_ int, state []float64) {
		state[thinWord], state[waitWord], state[beatWord], state[warmingWord] = float64(thin), float64(wait), 0, float64(slot)
	})
	job := lanes.Job{
		Lengths: slices.Repeat([]int{b.Draws}, b.Chains), Streams: make([]lanes.Stream, warmupSlot+1),
		Passes: []lanes.Pass{{Program: p, Initial: c.states, Final: c.states}}, Outlook: c.outlook(),
	}
	// Nothing is written to the other stream, so all the chains may have the same room in it.
	other := drawSlot + warmupSlot - slot
	unused, err := memory.Reuse("a block of draws", c.unused, b.Draws*job.Slot(other).Dim)
	if err != nil {
		return err
	}
	c.unused = unused
	job.Streams[other] = lanes.Stream{Values: unused, Starts: make([]int, b.Chains)}
	job.Streams[slot] = lanes.Stream{Values: b.Values, Starts: spaced(b.Chains, b.Draws, 0)}
	if c.Likelihood != nil {
		return c.runPseudoMarginal(ctx, job, slot, wait, thin)
	}
	if err := lanes.Run(ctx, c.device, job); err != nil {
		return err
	}
	c.progress(wait + (b.Draws-1)*thin)
	if err := c.parts.err(); err != nil {
		return err
	}
	return c.halted()
}

// progress counts some more iterations.
func (c *chains) progress(iterations int) {
	c.iterations += iterations
	if !c.pilot {
		c.Progress(c.iterations, c.warmup+c.Draws*c.Thin)
	}
}

// spaced returns n rows of a stream that lie evenly apart.
func spaced(n, apart, from int) []int {
	rows := make([]int, n)
	for i := range rows {
		rows[i] = from + i*apart
	}
	return rows
}
