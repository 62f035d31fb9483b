//go:build gpu

package cuda

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// Floats, pairs, learnt variances and a posterior each add kernels of their own to a plan.
func TestAModelOfPointsAgreesWithTheCPU(t *testing.T) {
	data := &datasets.Examples{Count: 3, Shape: []int{2}, Values: []float32{1, 2, 3, 5, 8, 13}}
	data.Given = &datasets.Examples{Count: 3, Shape: []int{1}, Values: []float32{1, 0, 2}}
	recipe := diffusion.DefaultRecipe()
	recipe.Network = nn.MLPConfig{InFeatures: 3, OutFeatures: 4, Width: 8, Layers: 1, TimeEmbeddingSize: 8}
	recipe.Batch, recipe.Budget.Steps, recipe.WarmUp, recipe.LearningRate, recipe.Optimiser.Epsilon = 4, 3, 0, 0.05, 1e-3
	recipe.Schedule.Variance = diffusion.LearntVariance
	options := diffusion.SampleOptions{Count: 4, Solver: diffusion.Solver{Method: diffusion.DDPM, Steps: 4}}
	options.Given = tensor.New(tensor.WithShape(1, 1), tensor.WithBacking([]float32{2}))
	results := func(d kernels.Device) []float32 {
		trainer := must(diffusion.NewTrainer(d, data, recipe))
		defer trainer.Close()
		check(t, trainer.Train(t.Context(), nil))
		m, observed := must(trainer.Model()), diffusion.Observation{Values: []float64{4, math.NaN()}, NoiseSD: 1}
		p := must(m.Posterior(t.Context(), d, observed, diffusion.PosteriorOptions{SampleOptions: options, Particles: 1}))
		return slices.Concat(must(m.Sample(t.Context(), d, options)).Float32s(), p.Draws.Float32s())
	}
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	if off := conformance.Error(results(open(t, Options{Float32: true})), results(host)); !(off < 1e-4) {
		t.Errorf("the draws are off by %.2g", off)
	}
}
