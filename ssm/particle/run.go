package particle

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Score runs the filters for their likelihoods alone.
func (e *Engine) Score(ctx context.Context, b Batch) (Scores, error) {
	var p Posterior
	err := e.infer(ctx, &p, b, Wanted{}, scoring)
	return p.Scores, err
}

// Filter conditions each state on the observations up to it. Beside its results, the memory
// that it needs does not grow with time.
func (e *Engine) Filter(ctx context.Context, b Batch, w Wanted) (p Posterior, err error) {
	err = e.FilterInto(ctx, &p, b, w)
	return p, err
}

// FilterInto is [Engine.Filter] that reuses the memory of dst.
func (e *Engine) FilterInto(ctx context.Context, dst *Posterior, b Batch, w Wanted) error {
	if w.Paths != 0 {
		return errors.New("paths come from smoothing")
	}
	return e.infer(ctx, dst, b, w, filtering)
}

// Smooth conditions each state on the whole of its series, by backward sampling. Without the
// model's Transition a path can only follow its ancestors, of which few are left far back in time.
func (e *Engine) Smooth(ctx context.Context, b Batch, w Wanted) (p Posterior, err error) {
	err = e.SmoothInto(ctx, &p, b, w)
	return p, err
}

// SmoothInto is [Engine.Smooth] that reuses the memory of dst.
func (e *Engine) SmoothInto(ctx context.Context, dst *Posterior, b Batch, w Wanted) error {
	return e.infer(ctx, dst, b, w, smoothing)
}

func (e *Engine) infer(ctx context.Context, dst *Posterior, b Batch, w Wanted, t task) error {
	r, err := e.newRun(dst, b, w, t)
	if err != nil {
		return err
	}
	return r.withReruns(&dst.Scores, func(filters []int) error {
		if err := r.sweep(ctx, filters); err != nil {
			return err
		}
		if r.hasIslands() {
			if err := r.compareWithIslands(ctx, filters); err != nil {
				return err
			}
		}
		for _, i := range filters {
			if f := r.firstFailure(i); f != nil {
				r.fail(i, f)
			}
		}
		return nil
	})
}

// run is the work of one call.
type run struct {
	*Engine
	Options // the engine's, but in an island or a rerun
	Wanted
	task    task
	data    Batch
	filters []seededFilter
	result  *Posterior
	done    int // steps, for Progress

	status          datasets.Series // the rows of statusSlot, by filter
	clouds, weights []float64       // the rows of those slots, for one job
}

type seededFilter struct {
	Filter
	seed uint64
}

// childSeed returns the seed of one of many independent filters.
func childSeed(seed, number uint64) uint64 {
	return philox.Stream{Seed: seed, Purpose: philox.Filters, Item: uint32(number), Step: uint32(number >> 32)}.Rand().Uint64()
}

// newRun checks a call, and gives dst room for its results.
func (e *Engine) newRun(dst *Posterior, b Batch, w Wanted, t task) (*run, error) {
	filters, err := b.filters(e.model)
	err = cmp.Or(err, advice.Within("Cloud", w.Cloud, 0, MaxParticles), advice.Within("Paths", w.Paths, 0, e.options.Particles))
	for _, q := range w.Quantiles {
		err = cmp.Or(err, advice.Within("Quantiles", q, 0, 1))
	}
	if err != nil {
		return nil, err
	}
	r := &run{Engine: e, Options: e.options, Wanted: w, task: t, data: b, result: dst}
	for i, f := range filters {
		r.filters = append(r.filters, seededFilter{f, childSeed(r.Seed, b.First+uint64(i))})
	}
	return r, r.allocate()
}

// sweep takes some filters through all their steps. After it, only those whose weights were all zero have failed.
func (r *run) sweep(ctx context.Context, filters []int) error {
	size, steps := r.jobSize(filters)
	for some := range slices.Chunk(filters, size) {
		end := r.longest(some)
		g := group{filters: some, layout: r.layoutFor(r.Options, size), pauses: steps < end}
		for time := 0; time < end; time += steps {
			if err := r.advance(ctx, &g, time, steps); err != nil {
				return err
			}
		}
	}
	for _, i := range filters {
		r.addUp(i)
	}
	return nil
}

func (r *run) longest(filters []int) int {
	steps := 1
	for _, i := range filters {
		steps = max(steps, r.status.Len(i))
	}
	return steps
}

// jobSize returns how many filters run as one job, and for how many steps. A pause costs about
// two steps, so filters pause only to show their progress or to have their particles described.
func (r *run) jobSize(filters []int) (size, steps int) {
	const (
		fewestFilters, mostFilters = 64, 1 << 10 // which keep the cores busy, and the tables small
		fewestSteps                = 32          // between pauses
		work                       = 1 << 27     // steps of particles, which take about a fifth of a second
		mostWords, cachedWords     = 1 << 23, 1 << 20
	)
	steps = r.longest(filters)
	size = min(len(filters), mostFilters, max(work/r.Particles/steps, fewestFilters))
	held := mostWords / (r.Particles * (len(r.model.States) + 1)) // steps of one filter
	switch {
	case r.needsParticles() && r.task == smoothing: // A backward pass cannot pause.
		size = min(size, max(held/steps, 1))
	case r.needsParticles():
		size = min(size, max(held/min(steps, fewestSteps), 1))
		steps = max(min(held/size, max(held/size/(mostWords/cachedWords), fewestSteps)), 1)
	case r.Progress != nil && r.task != smoothing:
		size = min(size, max(held, 1))
		steps = max(work/r.Particles/size, fewestSteps)
	}
	return size, steps
}

// group is some filters that run as one job.
type group struct {
	filters []int
	layout
	pauses bool
	states []float64 // of the lanes, at the last pause
	spare  []float64 // takes the next states, so that a tracker can take a step back
}

// advance runs at most that many steps of a group's filters, from a time on.
func (r *run) advance(ctx context.Context, g *group, time, steps int) (err error) {
	job := lanes.Job{Passes: r.passes(g)}
	if g.pauses {
		forward := &job.Passes[0]
		forward.Initial = g.states
		forward.Final, err = memory.Reuse("these particles", g.spare, len(g.filters)*g.team*len(forward.Program.State))
		if err != nil {
			return err
		}
		g.states, g.spare = forward.Final, forward.Initial
	}
	l := r.listLanes(g, time, steps)
	job.Lengths, job.Models = l.lengths, l.models
	if err := r.reserveClouds(l.rows * g.perLane); err != nil {
		return err
	}
	job.Streams = []lanes.Stream{
		dataSlot:     {Values: r.data.Values, Starts: l.dataRows},
		inputSlot:    {Values: r.data.Inputs.Values, Starts: l.dataRows},
		statusSlot:   {Values: r.status.Values, Starts: l.resultRows},
		meanSlot:     {Values: r.result.Means.Values, Starts: l.resultRows},
		varianceSlot: {Values: r.result.Variances.Values, Starts: l.resultRows},
		errorSlot:    {Values: r.result.MeanErrors.Values, Starts: l.resultRows},
		varietySlot:  {Values: r.result.Variety.Values, Starts: l.resultRows},
		cloudSlot:    {Values: r.clouds, Starts: l.cloudRows},
		weightSlot:   {Values: r.weights, Starts: l.cloudRows},
		historySlot:  {}, runningSlot: {}, ancestorSlot: {},
	}
	if err := lanes.Run(ctx, r.device, job); err != nil {
		return err
	}
	r.report(l.rows / g.team)
	return r.describe(g, job)
}

// laneList describes the lanes of a job. An engine keeps its memory, since a GPU's job may have a million.
type laneList struct {
	lengths, models                 []int
	dataRows, resultRows, cloudRows []int // each lane's first
	rows                            int   // of all the clouds
}

func (r *run) listLanes(g *group, time, steps int) *laneList {
	l, count := &r.laneList, len(g.filters)*g.team
	for _, list := range []*[]int{&l.lengths, &l.models, &l.dataRows, &l.resultRows, &l.cloudRows} {
		*list = slices.Grow((*list)[:0], count)[:count]
	}
	lengths, firstRows := make([]int, len(g.filters)), make([]int, len(g.filters))
	l.rows = 0
	for model, i := range g.filters {
		lengths[model], firstRows[model] = min(max(r.status.Len(i)-time, 0), steps), l.rows
		l.rows += g.team * lengths[model]
	}
	parallel.Spans(len(g.filters), 2*g.team, func(firstModel, end int) {
		for model := firstModel; model < end; model++ {
			i, n := g.filters[model], lengths[model]
			from := min(time, r.status.Len(i))
			dataRow, resultRow := r.data.Offsets[r.filters[i].Series]+from, r.status.Offsets[i]+from
			for member := range g.team {
				lane := model*g.team + member
				l.lengths[lane], l.models[lane] = n, model
				l.dataRows[lane], l.resultRows[lane], l.cloudRows[lane] = dataRow, resultRow, firstRows[model]+member*n
			}
		}
	})
	return l
}

// reserveClouds makes room for that many particles, if they are needed.
func (r *run) reserveClouds(n int) (err error) {
	const what = "the particles that quantiles and paths come from"
	if !r.needsParticles() {
		return nil
	}
	r.clouds, err = memory.Reuse(what, r.clouds, n*len(r.model.States))
	if err == nil && r.task == filtering {
		r.weights, err = memory.Reuse(what, r.weights, n)
	}
	return err
}

// report tells Progress of more steps. A smoother's islands are about as much work as it is.
func (r *run) report(steps int) {
	r.done += steps
	if r.Progress != nil && r.hasIslands() {
		r.Progress(r.done/2, r.status.Steps())
	} else if r.Progress != nil {
		r.Progress(r.done, r.status.Steps())
	}
}

// growth is the ratio of a rerun's particles to the last run's. It halves the errors.
const growth = 4

// withReruns tries all the filters of some scores. A sound model's filter may collapse only because it is too small
// for its series, so those that fail are tried again with more particles, for as long as they may grow.
func (r *run) withReruns(s *Scores, try func(filters []int) error) error {
	for filters := lists.Range(len(s.Failures)); len(filters) > 0; r.Particles *= growth {
		if err := try(filters); err != nil {
			return err
		}
		filters = slices.DeleteFunc(filters, func(i int) bool { return s.Failures[i] == nil || !r.mayGrow(i) })
		r.Progress = nil
	}
	return nil
}

// mayGrow reports whether a filter would run again if it failed. One that nothing
// cures takes 21 times the work of a sound one, or 85 times if that is only seconds.
func (r *run) mayGrow(filter int) bool {
	const usualMost = growth * growth * DefaultParticles
	const shortWords = 1 << 28   // of states, over all the steps
	const historyWords = 1 << 27 // a gigabyte, which is as much as to take unasked
	particles := growth * r.Particles
	words := particles * len(r.model.States) * r.status.Len(filter)
	if !r.grows || r.task == smoothing && r.needsParticles() && words > historyWords {
		return false
	}
	return particles <= usualMost || particles <= growth*usualMost && words <= shortWords
}
