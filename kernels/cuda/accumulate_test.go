//go:build gpu

package cuda

import (
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func TestAStepInPartsAgreesWithTheCPU(t *testing.T) {
	g := nn.NewGraph()
	x, streams := g.Input("x", 2, 5, 8), g.Input("streams", 2, philox.StreamWords)
	loss := g.MeanSquaredError(g.Dropout(0.3, streams, g.LayerNorm("norm", x)), x)
	weights := must(nn.NewWeights(g.Params()))
	weights.Randomize(0)
	results := func(d kernels.Device) []float32 {
		trainer, last := must(nn.NewTrainer(d, g, weights, nn.DefaultAdamW(), loss)), make([]nn.Result, 1)
		defer trainer.Close()
		for part := range uint32(6) {
			for _, input := range []nn.Value{x, streams} {
				values := make([]float32, input.Len())
				philox.Stream{Purpose: philox.Testing, Item: part}.Normals(values)
				check(t, trainer.Set(input, values))
			}
			if part%3 < 2 {
				check(t, trainer.Accumulate())
			} else {
				check(t, trainer.Step(0.1, 0))
			}
		}
		check(t, trainer.Results(last))
		return append(must(trainer.Read(nn.Gradient)).Get("norm.weight").Float32s(), float32(last[0].Loss))
	}
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	if e := conformance.Error(results(open(t, Options{})), results(host)); !(e < 1e-5) {
		t.Errorf("the gradient and the loss are off by %.2g", e)
	}
}
