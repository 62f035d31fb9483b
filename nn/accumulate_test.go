package nn

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/internal/conformance"
)

// textProblem has all that a U-Net can take, and a loss that is a share of a batch of six.
func textProblem(batch int) *problem {
	c := DefaultUNetConfig()
	c.Widths, c.DownBlocks, c.UpBlocks = []int{8, 16}, c.DownBlocks[:2], c.UpBlocks[2:]
	c.Groups, c.LayersPerBlock, c.Dropout, c.TimeFeatures = 4, 1, 0.2, FourierTime
	p := &problem{Graph: NewGraph()}
	words := p.TransformerBlock("text", 2, p.input(nil, batch, 3, 6), Value{})
	in := Conditions{Timesteps: p.input(nil, batch), Context: words, Dropout: p.input(nil, batch, 5)}
	p.finish(c.WithCrossAttention(6).Build(p.Graph, p.input(nil, batch, 4, 6, 3), in))
	p.loss = p.Affine(float64(batch)/6, 0, p.loss)
	return p
}

func TestTextUNetAgreesWithTape(t *testing.T) { textProblem(3).agreesWithTape(t, open(t, 3)) }

func TestABatchInPartsIsTheSameStep(t *testing.T) {
	device, whole, part := open(t, 2), textProblem(6), textProblem(2)
	atOnce, inParts := whole.trainer(t, device, DefaultAdamW()), part.trainer(t, device, DefaultAdamW())
	defer atOnce.Close()
	defer inParts.Close()
	want := takeStep(t, atOnce, 0, 0)

	nans := slices.Repeat([]float32{float32(math.NaN())}, part.inputs[0].Len())
	check(t, inParts.Set(part.inputs[0], nans), inParts.Accumulate())
	inParts.Discard()
	for range 2 { // the second step must not see the first's sums
		for i := range 3 {
			if i > 0 {
				check(t, inParts.Accumulate())
			}
			for j, input := range part.inputs {
				check(t, inParts.Set(input, whole.values[j][i*input.Len():][:input.Len()]))
			}
		}
		got := takeStep(t, inParts, 0, 0)
		e := conformance.Error(must(inParts.Read(Gradient)).values, must(atOnce.Read(Gradient)).values)
		if !(e < 1e-5 && math.Abs(got.Loss/want.Loss-1) < 1e-6 && math.Abs(got.GradientNorm/want.GradientNorm-1) < 1e-5) {
			t.Errorf("got %+v, want %+v, and the gradient is off by %.2g", got, want, e)
		}
	}
	if n := testing.AllocsPerRun(5, func() { _, _ = inParts.Accumulate(), inParts.Step(1e-3, 0.9) }); n != 0 {
		t.Errorf("a step in parts makes %v allocations", n)
	}
}

// The loss is Σ y², with y = mask·w and w = 1, so its gradient shows the backward mask.
func TestDropoutUsesOneMaskBothWays(t *testing.T) {
	const n = 200
	p := &problem{Graph: NewGraph()}
	streams, table := p.input(nil, 1, 5), p.Embedding("table", 1, n, p.input([]float32{0}, 1))
	p.output = p.Dropout(0.5, streams, p.Dropout(0.5, streams, table))
	p.loss, p.weights = p.MeanSquaredError(p.output, p.input(make([]float32, n), 1, n)), must(NewWeights(p.Params()))
	copy(p.weights.values, slices.Repeat([]float32{1}, n))
	trainer, y := p.trainer(t, open(t, 1), DefaultAdamW()), make([]float32, n)
	defer trainer.Close()
	takeStep(t, trainer, 0, 0)
	check(t, trainer.Get(p.output, y))
	kept := 0
	for i, got := range must(trainer.Read(Gradient)).of(0) {
		if kept += int(y[i] / 4); !(math.Abs(float64(got-2*y[i]*y[i]/n)) < 1e-6) {
			t.Fatalf("element %d is %v, and has the gradient %v", i, y[i], got)
		}
	}
	if kept < 30 || kept > 70 {
		t.Errorf("two layers kept %d of %d elements, where a quarter is due", kept, n)
	}
}
