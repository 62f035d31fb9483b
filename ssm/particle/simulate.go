package particle

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// Simulate draws states and observations. inputs has those lengths, if the model has any.
// Series i depends only on the seed and i.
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
	b := lanes.NewBuilder(1, false)
	b.Unroll = 16
	counts, state := b.State(1, 2, lanes.Filled(2, 0)), b.State(1, len(m.States), lanes.Filled(len(m.States), 0)) // the series, and the time
	s := Step{
		Builder: b, Time: b.Add(counts.Get(lanes.I(1)), b.Const(1)), Observed: slices.Repeat([]lanes.Value{b.Const(math.NaN())}, len(m.Observed)),
		Inputs: read(b, inputSlot, len(m.Inputs)), Parameters: values(b.Param(1, len(parameters), func(int) []float64 { return parameters })),
	}
	s.Random = b.NewRandom(e.options.Seed, uint32(philox.Emissions), counts.Get(first), s.Time)
	counts.Put(lanes.I(1), s.Time)
	b.When(lanes.IsEqual(s.Time, b.Const(1)), func() { fill(state, m.Move(s, nil)) })
	b.When(lanes.IsLess(b.Const(1), s.Time), func() { fill(state, m.Move(s, values(state))) })
	b.Write(dataSlot, fill(b.NewArray(1, len(m.Observed)), m.Emit(s, values(state))))
	b.Write(scoreSlot, state)

	pass := lanes.Pass{Program: b.Finish(), Initial: make([]float64, len(lengths)*(2+len(m.States)))}
	for i := range lengths {
		pass.Initial[i*(2+len(m.States))] = float64(i)
	}
	streams := []lanes.Stream{dataSlot: recur.Stream(observed), inputSlot: recur.Stream(inputs), scoreSlot: recur.Stream(states)}
	return states, observed, lanes.Run(ctx, e.device, lanes.Job{Lengths: lengths, Streams: streams, Passes: []lanes.Pass{pass}})
}
