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
func (e *Engine) Simulate(
	ctx context.Context, lengths []int, inputs datasets.Series, parameters []float64,
) (states, observed datasets.Series, err error) {
	if e.model.Emit == nil {
		return states, observed, errors.New("the model cannot draw its observations, since it gives only their density")
	}
	if err := recur.Resize(&states, lengths, len(e.model.States)); err != nil {
		return states, observed, err
	}
	if err := recur.Resize(&observed, lengths, len(e.model.Observed)); err != nil {
		return states, observed, err
	}
	filters, err := Batch{Series: observed, Inputs: inputs, Parameters: parameters}.filters(e.model)
	if err != nil {
		return states, observed, err
	}
	e.load([]seededFilter{{filters[0], e.options.Seed}})
	pass := lanes.Pass{Program: e.programs.Compile(e.step(variant{task: simulating}, (*program).simulate), lanes.Many)}
	for i := range lengths {
		pass.Initial = append(append(pass.Initial, float64(i)), pass.Program.Initial[0][1:]...)
	}
	streams := []lanes.Stream{dataSlot: recur.Stream(observed), inputSlot: recur.Stream(inputs), stateSlot: recur.Stream(states)}
	if err := lanes.Run(ctx, e.device, lanes.Job{Lengths: lengths, Streams: streams, Passes: []lanes.Pass{pass}}); err != nil {
		return states, observed, err
	}
	return states, observed, ssm.Scores{Failures: ssm.Overflows(states, observed)}.Err()
}

// stateSlot takes a simulation's states, since it has no status.
const stateSlot = statusSlot

// simulate records one step of a series, whose number is the first word of the lane's state.
func (p *program) simulate() {
	series, state := p.zeros(1, 1), p.zeros(1, p.dim)
	p.tick()
	p.now.Observed = slices.Repeat([]lanes.Value{p.Const(math.NaN())}, len(p.model.Observed))
	p.now.Random = p.random(philox.Emissions, series.Get(first))
	p.When(p.Equals(p.now.Time, 1), func() { p.fill(state, p.model.Move(p.now, nil)) })
	p.When(p.Above(p.now.Time, 1), func() { p.fill(state, p.model.Move(p.now, state.Values())) })
	observed := p.NewArray(1, len(p.model.Observed))
	p.fill(observed, p.model.Emit(p.now, state.Values()))
	p.Write(stateSlot, state)
	p.Write(dataSlot, observed)
}
