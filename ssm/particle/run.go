package particle

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Score runs the filters for their likelihoods alone.
func (e *Engine) Score(ctx context.Context, b Batch) (Scores, error) {
	p, err := e.posterior(ctx, b, Wanted{}, score)
	return p.Scores, err
}

// Filter conditions each state on the observations up to it. Beside its results, the memory
// that it needs does not grow with time.
func (e *Engine) Filter(ctx context.Context, b Batch, w Wanted) (Posterior, error) {
	if w.Paths != 0 {
		return Posterior{}, errors.New("paths come from smoothing")
	}
	return e.posterior(ctx, b, w, filter)
}

// Smooth conditions each state on the whole of its series, by drawing paths backwards. Without the
// model's Transition a path can only follow its ancestors, of which few are left far back in time.
func (e *Engine) Smooth(ctx context.Context, b Batch, w Wanted) (Posterior, error) {
	return e.posterior(ctx, b, w, record, backward)
}

// chunk is some filters of a batch that run as one job.
type chunk struct {
	Batch
	layout
	from   int       // the first filter's place in the results
	states []float64 // of the forward pass, if it stops on the way
	spare  []float64 // takes the next states, so that a tracker can take a step back
}

// run is the work of one call.
type run struct {
	*Engine
	Wanted
	tasks           []task
	result          Posterior
	scores          datasets.Series // the rows of scoreSlot, and then of momentSlot
	both            datasets.Series
	clouds, weights []float64 // the rows of their slots
	done            int       // steps
}

// mostCloudWords is about the most of a filter's particles that are kept to describe.
const mostCloudWords = 1 << 23

// posterior takes a batch through some tasks, and checks the results.
func (e *Engine) posterior(ctx context.Context, b Batch, w Wanted, tasks ...task) (Posterior, error) {
	b, err := e.checked(b)
	if err != nil {
		return Posterior{}, err
	}
	progress, hasIslands := w.Progress, tasks[0] == record && !e.options.Unchecked
	if hasIslands { // which are about as much work again
		w.Progress = half(progress, 0)
	}
	r, err := e.run(ctx, b, w, tasks...)
	if err == nil && hasIslands {
		err = r.compareWithIslands(ctx, b, half(progress, 1))
	}
	if err != nil {
		return Posterior{}, err
	}
	r.failCollapsed()
	if err := r.rerunFailed(ctx, b); err != nil {
		return Posterior{}, err
	}
	return r.result, nil
}

// run takes a checked batch through some tasks. So far a filter has failed only if all its weights were zero.
func (e *Engine) run(ctx context.Context, b Batch, w Wanted, tasks ...task) (*run, error) {
	lengths := make([]int, len(b.Filters))
	for i, f := range b.Filters {
		lengths[i] = b.Len(f.Series)
	}
	r, err := e.newRun(w, lengths, tasks...)
	if err != nil {
		return nil, err
	}
	// A stop costs about two steps, so a filter runs far between them, unless its particles are wanted.
	const mostFilters, work, fewestSteps, cachedWords = 1 << 10, 1 << 27, 32, 1 << 20
	particles, longest := e.options.Particles, max(slices.Max(lengths), 1)
	filters, steps := min(mostFilters, max(work/particles/longest, 64)), longest
	if words := particles * (len(e.model.States) + 1); r.describes() && len(tasks) == 1 {
		filters = min(filters, max(mostCloudWords/words/min(longest, fewestSteps), 1))
		words *= min(filters, len(lengths))
		steps = max(min(mostCloudWords/words, max(cachedWords/words, fewestSteps)), 1)
	} else if r.describes() {
		filters = min(filters, max(mostCloudWords/words/longest, 1))
	} else if w.Progress != nil && len(tasks) == 1 {
		filters = min(filters, max(mostCloudWords/words, 1))
		steps = max(work/particles/min(filters, len(lengths)), fewestSteps)
	}
	for from := 0; from < len(lengths); from += filters {
		c := chunk{Batch: b, from: from, layout: e.layoutFor(min(filters, len(lengths)))}
		c.Filters, c.First = b.Filters[from:min(from+filters, len(lengths))], b.First+uint64(from)
		for time, end := 0, slices.Max(lengths[from:][:len(c.Filters)]); time < end; time += steps {
			if err := r.advance(ctx, &c, time, steps, steps < end); err != nil {
				return nil, err
			}
		}
	}
	r.finish(b)
	return r, nil
}

func (w Wanted) describes() bool { return len(w.Quantiles) > 0 || w.Cloud > 0 || w.Paths > 0 }

func (e *Engine) newRun(w Wanted, lengths []int, tasks ...task) (*run, error) {
	err := cmp.Or(config.Within("the size of the cloud", w.Cloud, 0, MaxParticles), config.Within("the number of paths", w.Paths, 0, e.options.Particles))
	for _, q := range w.Quantiles {
		err = cmp.Or(err, config.Within("a quantile's probability", q, 0, 1))
	}
	r, dim := &run{Engine: e, Wanted: w, tasks: tasks}, len(e.model.States)
	allocate := func(s *datasets.Series, lengths []int, dim int) {
		if err == nil && dim > 0 {
			*s, err = recur.NewSeries(lengths, dim)
		}
	}
	allocate(&r.scores, lengths, scoreWords)
	allocate(&r.result.Effective, lengths, 1)
	allocate(&r.result.Quantiles, lengths, dim*len(w.Quantiles))
	allocate(&r.result.Cloud, lengths, dim*w.Cloud)
	if tasks[0] != score {
		allocate(&r.both, lengths, 2*dim)
		allocate(&r.result.Means, lengths, dim)
		allocate(&r.result.Variances, lengths, dim)
		allocate(&r.result.MeanErrors, lengths, dim)
	}
	if tasks[0] == record {
		allocate(&r.result.Variety, lengths, 1)
	}
	if err == nil && w.Paths > 0 {
		var each []int
		for _, n := range lengths {
			each = append(each, slices.Repeat([]int{n}, w.Paths)...)
		}
		allocate(&r.result.Paths, each, dim)
	}
	return r, err
}

// advance runs at most that many steps of a chunk's filters, from a time on.
func (r *run) advance(ctx context.Context, c *chunk, time, steps int, stops bool) (err error) {
	r.current = *c
	job, count := lanes.Job{Streams: make([]lanes.Stream, slots)}, len(c.Filters)*c.team
	for i, t := range r.tasks {
		p := r.program(variant{t, c.layout, len(c.Filters), r.describes() && i == len(r.tasks)-1})
		job.Passes = append(job.Passes, lanes.Pass{Program: p, Reverse: t == backward})
	}
	if forward := &job.Passes[0]; stops {
		if c.spare == nil {
			c.spare, err = memory.Floats("these particles", count*len(forward.Program.State))
		}
		forward.Initial, forward.Final = c.states, c.spare
		c.states, c.spare = c.spare, c.states
	}
	var data, results, clouds []int // each lane's first row
	rows := 0
	for i, f := range c.Filters {
		from := min(time, c.Len(f.Series))
		n := min(c.Len(f.Series)-from, steps)
		for range c.team {
			job.Lengths, job.Models = append(job.Lengths, n), append(job.Models, i)
			data, results, clouds = append(data, c.Offsets[f.Series]+from), append(results, r.scores.Offsets[c.from+i]+from), append(clouds, rows)
			rows += n
		}
	}
	if words, dim := rows*c.each, len(r.model.States); err == nil && r.describes() && len(r.clouds) < words*dim {
		const what = "the particles that quantiles and paths come from"
		if r.clouds, err = memory.Floats(what, words*dim); err == nil && len(r.tasks) == 1 {
			r.weights, err = memory.Floats(what, words)
		}
	}
	copy(job.Streams, []lanes.Stream{
		dataSlot: {Values: c.Values, Starts: data}, inputSlot: {Values: c.Inputs.Values, Starts: data},
		scoreSlot: {Values: r.scores.Values, Starts: results}, momentSlot: {Values: r.both.Values, Starts: results},
		errorSlot: {Values: r.result.MeanErrors.Values, Starts: results}, varietySlot: {Values: r.result.Variety.Values, Starts: results},
		cloudSlot: {Values: r.clouds, Starts: clouds}, weightSlot: {Values: r.weights, Starts: clouds},
	})
	if err != nil {
		return err
	}
	if err := lanes.Run(ctx, r.device, job); err != nil {
		return err
	}
	if r.describes() {
		r.describe(c, job)
	}
	if r.done += rows / c.team; r.Progress != nil {
		r.Progress(r.done, r.scores.Steps())
	}
	return nil
}
