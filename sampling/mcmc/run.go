package mcmc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/diagnose"
)

// StatNames names the end of each row of a [Block], as CmdStan does.
var StatNames = []string{"lp__", "accept_stat__", "stepsize__", "treedepth__", "n_leapfrog__", "divergent__", "energy__"}

// Block is some draws of every chain. It is valid only during the call that is given it.
type Block struct {
	Chains, Draws, Width int
	// Values is [chain][draw][Width]: the model's names, and then the [StatNames].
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
	Evaluations int64 // of the density, with those of exploring and warm-up

	// Modes is nil unless several hold a thousandth of the mass. The heaviest comes first.
	Modes []Mode
	// Stranded is the number of chains that were far below the others early in warm-up.
	// If there were any, the places of all were weighed as modes, and warm-up started again.
	Stranded int
}

// MarshalJSON writes null for a number that is not finite.
func (r Result) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

// run is the chains, between the jobs that move them.
type run struct {
	Options
	device         lanes.Runner
	model          Model
	dim, gradients int // words of a point, and of its gradient if the sampler has one
	cost           int // about the instructions of an evaluation
	wide, aligned  bool

	metric              metric
	chees               chees
	programs            map[bool]*lanes.Program // by whether the metric is dense
	parts               *parts                  // of the density, or nil
	assessor, describer *lanes.Program          // for batches of points that are not chains
	states              []float64               // [chain][word]
	origin              origin
	rows, unused        []float64
	iterations          int
	assessed            int  // evaluations, but for those of the present chains
	piloting            bool // the only chain is a pilot
	watching            bool // for stranded chains
}

func newRun(device lanes.Runner, m Model, o Options) *run {
	r := &run{Options: o, device: device, model: m, dim: m.Dim(), programs: map[bool]*lanes.Program{}}
	if o.Sampler.derives() {
		r.gradients = r.dim
	}
	return r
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
	r := newRun(device, m, o)
	result := &Result{Names: m.Names(), Sampler: o.Sampler}
	keep, report, err := r.keeper(result)
	if err != nil {
		return nil, err
	}
	if err := r.launch(ctx, result); err != nil {
		return nil, err
	}
	err = r.advance(ctx, drawSlot, o.Draws*o.Thin, o.Thin, o.Draws, func(b Block) error {
		if keep(b); o.Watch != nil {
			return o.Watch(b)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.retire()
	result.Metric, result.Step, result.Evaluations = r.metric.kind(), r.state(0)[stepWord], int64(r.assessed)
	warnings := result.Warnings
	result.Report, err = report(ctx, r.transitions())
	result.Warnings = append(warnings, result.Warnings...)
	return result, err
}

// retire counts the evaluations of chains that have ended.
func (r *run) retire() { r.assessed += int(floats.Sum(r.column(clockWord))) }

type reporter func(context.Context, diagnose.Transitions) (diagnose.Report, error)

// keeper returns what takes the draws, and what reports on them at the end.
func (r *run) keeper(result *Result) (func(Block), reporter, error) {
	names, done := len(result.Names), 0
	if r.Discard {
		monitor := diagnose.NewMonitor(result.Names, r.Chains, r.Draws)
		return func(b Block) { monitor.Add(b.Values, b.Draws, b.Width) }, monitor.Report, nil
	}
	values, err := memory.Floats("keeping every draw", int(min(float64(r.Chains)*float64(r.Draws)*float64(names), 1<<56)))
	if err != nil {
		return nil, nil, err
	}
	result.Draws = tensor.New(tensor.WithShape(r.Chains, r.Draws, names), tensor.WithBacking(values))
	keep := func(b Block) {
		parallel.Spans(b.Chains*b.Draws, b.Width, func(from, to int) {
			for row := from; row < to; row++ {
				copy(values[(row/b.Draws*r.Draws+done+row%b.Draws)*names:][:names], b.Values[row*b.Width:])
			}
		})
		done += b.Draws
	}
	return keep, func(ctx context.Context, t diagnose.Transitions) (diagnose.Report, error) {
		return diagnose.Assess(ctx, result.Names, result.Draws, t)
	}, nil
}

func (r *run) state(chain int) []float64 {
	words := len(r.states) / r.Chains
	return r.states[chain*words:][:words]
}

func (r *run) point(chain int) []float64 { return r.state(chain)[chainWords:][:r.dim] }

// resize makes room for the states of a program, and keeps what the chains have in front.
func (r *run) resize(words int) error {
	if len(r.states) == r.Chains*words {
		return nil
	}
	states, err := memory.Floats("the state of the chains", r.Chains*words)
	for i := 0; i < r.Chains && err == nil; i++ {
		copy(states[i*words:][:words], r.state(i))
	}
	r.states = states
	return err
}

// program returns the one for the present metric.
func (r *run) program() *lanes.Program {
	dense := r.metric.root != nil
	if p := r.programs[dense]; p == nil || !p.Reload() {
		r.programs[dense] = r.build(dense)
	}
	return r.programs[dense]
}

// advance runs some iterations, and gives take the rows of a slot from every thin-th, at most that many at once.
func (r *run) advance(ctx context.Context, slot, iterations, thin, most int, take func(Block) error) (err error) {
	// A block stays in cache if it can, but is long enough for the chains' costs to even out.
	const cached, roomy, even, longest = 1 << 20, 1 << 25, 64, 250
	wait := thin + iterations%thin
	for left := iterations / thin; left > 0; wait = thin {
		p := r.program()
		b := Block{Chains: r.Chains, Width: p.Slots[slot].Dim}
		words := b.Chains * b.Width
		limit := min(longest, max(cached/words, min(even, roomy/words), 1))
		b.Draws = min(left, most, limit)
		if len(r.rows) < b.Draws*words {
			r.rows, err = memory.Floats("a block of draws", min(2*b.Draws, limit)*words) // windows grow
		}
		if err != nil {
			return err
		}
		if err := r.resize(len(p.State)); err != nil {
			return err
		}
		b.Values = r.rows[:b.Draws*words]
		if err := r.fill(ctx, p, b, slot, wait, thin); err != nil {
			return err
		}
		if err := take(b); err != nil {
			return err
		}
		left, r.iterations = left-b.Draws, r.iterations+wait+(b.Draws-1)*thin
		r.Progress(r.iterations, r.Warmup+r.Draws*r.Thin)
	}
	return nil
}

// fill runs the chains for the length of a block.
func (r *run) fill(ctx context.Context, p *lanes.Program, b Block, slot, wait, thin int) error {
	for i := range b.Chains {
		s := r.state(i)
		s[thinWord], s[waitWord], s[beatWord], s[warmingWord] = float64(thin), float64(wait), 0, float64(slot-drawSlot)
	}
	job := lanes.Job{Lengths: slices.Repeat([]int{b.Draws}, b.Chains), Streams: make([]lanes.Stream, warmSlot+1), Passes: []lanes.Pass{{Program: p, Initial: r.states, Final: r.states}}}
	job.Outlook = r.Warmup + r.Draws*r.Thin
	job.Streams[slot] = lanes.Stream{Values: b.Values, Starts: places(b.Chains, b.Draws, 0)}
	// Nothing is written to the other stream, so all the chains may have the same room in it.
	other := drawSlot + warmSlot - slot
	if words := b.Draws * job.Slot(other).Dim; len(r.unused) < words {
		var err error
		if r.unused, err = memory.Floats("a block of draws", words); err != nil {
			return err
		}
	}
	job.Streams[other] = lanes.Stream{Values: r.unused, Starts: make([]int, b.Chains)}
	if r.Likelihood != nil {
		return r.runEstimated(ctx, job, slot, wait, thin)
	}
	return cmp.Or(lanes.Run(ctx, r.device, job), r.parts.err())
}

func (r *run) transitions() (t diagnose.Transitions) {
	for i := range r.Chains {
		s := r.state(i)
		t.Count, t.Divergent, t.Saturated = t.Count+int64(s[countWord]), t.Divergent+int64(s[divergentWord]), t.Saturated+int64(s[saturatedWord])
		if t.Acceptance += s[acceptanceWord]; r.Sampler == NUTS || r.Sampler == HMC {
			t.BFMI = append(t.BFMI, s[energyJumpsWord]/s[energySpreadWord])
		}
	}
	t.Acceptance /= math.Max(float64(t.Count), 1)
	return t
}
