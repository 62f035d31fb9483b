package mcmc

import (
	"cmp"
	"context"
	"math"
	"sync"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// Block is some draws of every chain. It is valid only during the call that is given it.
type Block struct {
	Chains, Draws, Width int
	Warmup               int // the iterations that it took
	// Values is [chain][draw][Width]: the model's [Names], and then the [StatNames].
	Values []float64
}

// Result is the outcome of a run. Read its warnings before you trust it.
type Result struct {
	Names []string
	Draws *tensor.Dense `json:"-"` // float64 [chain,draw,name]; nil with Options.Discard
	diagnose.Report

	Sampler     Sampler
	Metric      Metric // Diagonal or Dense
	Step        float64
	Warmup      int   // the iterations that it took
	Evaluations int64 // of the density, with those of the search for modes and of warm-up

	// Modes is nil unless several hold a thousandth of the mass. The heaviest comes first.
	Modes []Mode
	// Stranded is the number of chains that were far below the others early in warm-up.
	// If there were any, the places of all were weighed as modes, and warm-up started again.
	Stranded int
}

// MarshalJSON writes null for a number that is not finite.
func (r Result) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

// run is what a run's chains and its pilots share.
type run struct {
	Options
	device           lanes.Runner
	model            Model
	dim, gradientDim int // The second is 0 for a sampler without gradients.

	programs  lanes.Cache
	compiling sync.WaitGroup // beside the search; see [run.compiled]
	failure   error          // of that
	density   *lanes.Program // for batches of points that are not chains
	cost      float64        // about the instructions of an evaluation
	parts     *parts         // of the density, or nil
	keepsBeat bool           // see [nuts.beat]

	// The kernel reads these of the chains that are moving.
	metric metric.Metric
	chees  chees

	evaluations                 int64 // but for those of the chains that are moving
	pilots                      int
	rows, unused, window, batch []float64 // memory that is used again
}

func newRun(ctx context.Context, device lanes.Runner, m Model, o Options) (*run, error) {
	r := &run{Options: o, device: device, model: m, dim: m.Dim()}
	if o.Sampler.usesGradient() {
		r.gradientDim = r.dim
	}
	r.density = r.densityProgram(densityKey, m, o.Sampler.usesGradient())
	if err := r.density.Err(); err != nil {
		return nil, err
	}
	r.cost = float64(r.density.Cost())
	r.parts = r.split(ctx)
	// A density is cheap beside NUTS's own work, which is about this many instructions for each coordinate.
	const treeCost = 200
	r.keepsBeat = !r.density.Wide && len(r.density.Calls) == 0 && r.density.Cost() < treeCost*(r.dim+4)
	r.keepsBeat = r.keepsBeat && halterOf(m) == nil // A chain at rest evaluates points that are none of its own.
	if o.Likelihood != nil {
		r.cost = math.MaxInt32 // Beside an estimate, a dense metric is free.
	}
	return r, nil
}

// compiled waits for what is compiled beside the search. Any other use of the programs or the metric must call it first.
func (r *run) compiled() error {
	r.compiling.Wait()
	return r.failure
}

// Run looks for modes, warms the chains up, and draws. Chains that do not converge are no error, and get warnings.
// The result does not depend on the number of threads.
func Run(ctx context.Context, device lanes.Runner, m Model, o Options) (*Result, error) {
	o = o.WithDefaults(m)
	if o.Warmup == NoWarmup {
		o.Warmup = 0
	}
	if err := o.check(m); err != nil {
		return nil, err
	}
	if m.Dim() == 0 {
		return simulate(ctx, device, m, o)
	}
	draws, err := newCollector(device, m, o)
	if err != nil {
		return nil, err
	}
	r, err := newRun(ctx, device, m, o)
	if err != nil {
		return nil, err
	}
	defer r.compiling.Wait()
	r.compiling.Go(func() {
		if r.failure = draws.compile(); r.failure == nil {
			r.failure = r.compileKernel(ctx)
		}
	})
	c, stranded, err := r.start(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.draw(ctx, draws); err != nil {
		return nil, err
	}
	c.retire()

	result, err := draws.result(ctx, c.transitions())
	if err != nil {
		return nil, err
	}
	result.Sampler, result.Metric, result.Warmup = o.Sampler, Diagonal, c.warmup
	result.Step, result.Evaluations, result.Stranded = c.state(0)[stepSizeWord], r.evaluations, stranded
	if r.metric.Dense() {
		result.Metric = Dense
	}
	result.Modes, err = r.describeModes(ctx, c.plan)
	result.Warnings = append(searchWarnings(c.plan, result.Modes, result.Names), result.Warnings...)
	return result, err
}

// draw gives the collector the draws. On a CPU it works beside the chains, unless Go code might notice that.
func (c *chains) draw(ctx context.Context, draws *collector) error {
	beside := relay{take: func(b Block) error { return draws.add(ctx, b) }}
	take := beside.pass
	if c.device.Capacity().Threads < 2 || len(c.density.Calls) > 0 || c.custom() || c.Likelihood != nil {
		take = beside.take
	}
	err := c.advance(ctx, drawSlot, c.Draws*c.Thin, c.Thin, c.Draws, take)
	return cmp.Or(beside.wait(), err)
}
