package nn

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/fakeranks"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ranks"
)

func TestRanksTakeTheStepOfTheWholeBatch(t *testing.T) {
	whole := textProblem(6)
	alone := whole.trainer(t, open(t, 2), DefaultAdamW())
	defer alone.Close()
	want := takeStep(t, alone, 0, 0)

	var trainers []*Trainer
	for rank := range 3 {
		part := textProblem(2)
		for i, input := range part.inputs {
			part.values[i] = whole.values[i][rank*input.Len():][:input.Len()]
		}
		if rank > 0 {
			part.weights.Randomize(99) // sharing must replace them
		}
		trainers = append(trainers, part.trainer(t, open(t, 1), DefaultAdamW()))
		defer trainers[rank].Close()
	}
	check(t, fakeranks.Run(3, func(g *ranks.Group) error {
		return cmp.Or(trainers[g.Rank()].Share(g), trainers[g.Rank()].Step(0, 0))
	})...)
	for rank, trainer := range trainers {
		got := make([]Result, 1)
		check(t, trainer.Results(got))
		e := conformance.Error(must(trainer.Read(Gradient)).values, must(alone.Read(Gradient)).values)
		if !(e < 1e-5 && math.Abs(got[0].Loss/want.Loss-1) < 1e-6 && math.Abs(got[0].GradientNorm/want.GradientNorm-1) < 1e-5) {
			t.Errorf("rank %d has %+v, want %+v, and its gradient is off by %.2g", rank, got[0], want, e)
		}
	}
}

// roundsUp is a device that finds a slightly larger norm.
type roundsUp struct{ kernels.Device }

func (d roundsUp) Compile(calls []kernels.Call) (kernels.Program, error) {
	if _, ok := calls[0].Kernel.(kernels.Norm); ok {
		calls = slices.Insert(slices.Clone(calls), 1, kernels.Call{Kernel: kernels.Affine{Len: 1, Scale: 1 + 1e-6}, In: calls[0].Out, Out: calls[0].Out})
	}
	return d.Device.Compile(calls)
}

func TestRanksThatRoundDifferentlyKeepTheSameWeights(t *testing.T) {
	optimiser := DefaultAdamW()
	optimiser.Clip = 1e-3 // so that every step depends on the norm
	var trainers []*Trainer
	devices := []kernels.Device{open(t, 3), roundsUp{open(t, 1)}}
	sets := cpu.InstructionSets()
	for _, set := range sets[:max(len(sets)-1, 1)] { // plain Go is of another kind: it fuses no multiplication
		device := must(cpu.New(cpu.Options{Threads: 1, Instructions: set}))
		defer func() { check(t, device.Close()) }()
		devices = append(devices, device)
	}
	for _, device := range devices {
		trainers = append(trainers, textProblem(2).trainer(t, device, optimiser))
		defer trainers[len(trainers)-1].Close()
	}
	check(t, fakeranks.Run(len(trainers), func(g *ranks.Group) error {
		trainer := trainers[g.Rank()]
		return cmp.Or(trainer.Share(g), trainer.Step(0.01, 0.9), trainer.Step(0.01, 0.9), trainer.Step(0.01, 0.9))
	})...)
	for part := range Gradient {
		for rank, trainer := range trainers {
			if !slices.Equal(must(trainer.Read(part)).values, must(trainers[0].Read(part)).values) {
				t.Errorf("part %d of rank %d is not that of rank 0", part, rank)
			}
		}
	}
}
