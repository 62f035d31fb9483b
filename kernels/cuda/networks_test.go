//go:build gpu

package cuda

import (
	"slices"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// gradientsOf returns a network's gradients for its parameters, and for its input.
func gradientsOf(t *testing.T, d kernels.Device, c nn.Config) (parameters, input []float32) {
	weights, values := must(nn.NewWeights(must(c.Params()))), make([]float32, 2*8*2)
	weights.Randomize(0)
	philox.Stream{Purpose: philox.Testing}.Normals(values)
	build := func() (g *nn.Graph, x, loss nn.Value) {
		g = nn.NewGraph()
		x = g.Input("x", 2, 1, 8, 2)
		y := c.Build(g, x, nn.Conditions{Timesteps: g.Constant([]float32{3, 700}, 2)})
		return g, x, g.MeanSquaredError(y, g.Constant(values, y.Shape()...))
	}
	g, x, loss := build()
	trainer := must(nn.NewTrainer(d, g, weights, nn.DefaultAdamW(), loss))
	defer trainer.Close()
	check(t, trainer.Set(x, values), trainer.Run())
	gradients := must(trainer.Read(nn.Gradient))
	for _, p := range gradients.Params() {
		parameters = append(parameters, gradients.Get(p.Name).Float32s()...)
	}
	g, x, loss = build()
	pullback := must(nn.NewPullback(d, g, weights, x, loss))
	defer pullback.Close()
	input = slices.Clone(values)
	check(t, pullback.Set(x, values), pullback.Run(), pullback.Backward([]float32{1}, input))
	return parameters, input
}

// In bf16 a program chooses how to store each tensor, which no single kernel's case can show.
func TestADiTInBF16AgreesWithTheCPU(t *testing.T) {
	dit := nn.DefaultDiTConfig()
	dit.SampleSize, dit.InChannels, dit.Layers, dit.Heads, dit.HeadSize, dit.Classes = nn.Size{Height: 1, Width: 8}, 2, 1, 2, 8, 1
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	parameters, input := gradientsOf(t, open(t, Options{BF16: true}), dit)
	wantParameters, wantInput := gradientsOf(t, host, dit)
	if e := max(conformance.Error(parameters, wantParameters), conformance.Error(input, wantInput)); !(e < 2e-2) {
		t.Errorf("the gradients are off by %.2g", e)
	}
}
