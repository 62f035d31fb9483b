package particle

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Simulate draws states and observations. inputs has those lengths, if the model has any.
// Series i depends only on the seed and i. One that overflows is missing from that step on,
// and the error is then an [*ssm.SeriesError] for the first, beside the results.
func (e *Engine) Simulate(ctx context.Context, lengths []int, inputs datasets.Series, parameters []float64) (states, observed datasets.Series, err error) {
	m := e.model
	if m.Emit == nil {
		return states, observed, errors.New("the model cannot draw its observations, since it gives only their density")
	}
	if states, err = recur.NewSeries(lengths, len(m.States)); err != nil {
		return states, observed, err
	}
	if observed, err = recur.NewSeries(lengths, len(m.Observed)); err != nil {
		return states, observed, err
	}
	if err := errors.Join(checkInputs(m, inputs, states.Offsets), checkParameters(m, parameters)); err != nil {
		return states, observed, err
	}
	e.current = chunk{Batch: Batch{Filters: []Filter{{Parameters: parameters}}}}
	streams := []lanes.Stream{dataSlot: {Values: observed.Values}, inputSlot: {Values: inputs.Values}, scoreSlot: {Values: states.Values}}
	// Only the states must be drawn in order. Their observations are cut into runs that fill the device.
	const shortestRun = 16
	err = e.simulate(ctx, moving, states, states.Steps(), streams)
	if err == nil {
		err = e.simulate(ctx, emitting, states, max(states.Steps()/(8*e.device.Capacity().Lanes), shortestRun)|1, streams)
	}
	if err == nil {
		err = ssm.Scores{Failures: ssm.Overflows(states, observed)}.Err()
	}
	return states, observed, err
}

// simulate does a task on every series, in lanes of at most that many steps.
func (e *Engine) simulate(ctx context.Context, t task, series datasets.Series, steps int, streams []lanes.Stream) error {
	pass, job := lanes.Pass{Program: e.program(variant{task: t, filters: 1})}, lanes.Job{Streams: streams}
	var starts []int
	for i := range series.Count() {
		for time := 0; time < series.Len(i); time += steps {
			job.Lengths, starts = append(job.Lengths, min(steps, series.Len(i)-time)), append(starts, series.Offsets[i]+time)
			pass.Initial = append(append(pass.Initial, float64(i), float64(time)), pass.Program.Initial[0][2:]...)
		}
	}
	for i := range streams {
		streams[i].Starts = starts
	}
	job.Passes = []lanes.Pass{pass}
	return lanes.Run(ctx, e.device, job)
}

// simulate records a step that draws a state, or its observations. Both record the moves, so that the two get different random numbers.
func (p *program) simulate() {
	m, s, counts := p.model, p.step, p.zeros(1, 2) // the series, and the time
	s.Time, s.Observed = p.Add(counts.Get(lanes.I(1)), p.Const(1)), slices.Repeat([]lanes.Value{p.Const(math.NaN())}, len(m.Observed))
	s.Random = p.NewRandom(p.options.Seed, uint32(philox.Emissions), counts.Get(first), s.Time)
	counts.Put(lanes.I(1), s.Time)
	state := p.NewArray(1, p.dim) // which nothing reads, so the moves are dropped
	if p.task == moving {
		state = p.zeros(1, p.dim)
	}
	p.When(p.Equals(s.Time, 1), func() { fill(state, m.Move(s, nil)) })
	p.When(p.Above(s.Time, 1), func() { fill(state, m.Move(s, values(state))) })
	if p.task == moving {
		p.Write(scoreSlot, state)
	} else {
		p.Write(dataSlot, fill(p.NewArray(1, len(m.Observed)), m.Emit(s, read(p.Builder, scoreSlot, p.dim))))
	}
}
