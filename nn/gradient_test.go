package nn

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
)

func (p *problem) fill(t *testing.T, plan *Plan) {
	for i, input := range p.inputs {
		check(t, plan.Set(input, p.values[i]))
	}
}

func inner(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

// denoiserProblem mixes a U-Net's output with its input, as a sampler does. Its last input serves as y's gradient.
func denoiserProblem() (p *problem, y Value) {
	p = unetProblem(2)
	x := p.inputs[0]
	y = p.Apply("mix", kernels.Mix{Rows: 2, Cols: x.Len() / 2, Terms: 2}, x.shape, p.input(nil, 2, 2), x, p.output)
	p.input(nil, y.shape...)
	return p, y
}

func TestInputGradientsMatchFiniteDifferences(t *testing.T) {
	p, y := denoiserProblem()
	x, dy := p.inputs[0], p.values[len(p.values)-1]
	pullback := must(NewPullback(open(t, 2), p.Graph, p.weights, x, y))
	defer pullback.Close()
	p.fill(t, pullback.Plan)
	dx, got := make([]float32, x.Len()), make([]float32, x.Len())
	check(t, pullback.Run(), pullback.Backward(p.values[0], dx), pullback.Backward(dy, dx))

	const h = 1.0 / 256
	for _, direction := range [][]float32{dx, dy, p.values[0]} {
		along := func(step float32) float64 {
			for i, v := range p.values[0] {
				got[i] = v + step*direction[i]
			}
			check(t, pullback.Set(x, got), pullback.Compute(y, got))
			return inner(got, dy)
		}
		want, size := (along(h)-along(-h))/(2*h), math.Sqrt(inner(dx, dx)*inner(direction, direction))
		if slope := inner(dx, direction); !(math.Abs(slope-want) < 1e-3*size) {
			t.Errorf("the slope is %g, want %g", slope, want)
		}
	}

	p, y = denoiserProblem()
	gradient := p.Gradient(y, p.Add(p.inputs[len(p.inputs)-1], p.Affine(0, 0, y)), p.inputs[0])
	plan := must(Compile(open(t, 2), p.Graph, p.weights, gradient))
	defer plan.Close()
	p.fill(t, plan)
	check(t, plan.Compute(gradient, got))
	if e := conformance.Error(got, dx); !(e < 1e-5) {
		t.Errorf("in one program the gradient is off by %.2g", e)
	}
}

func TestFrozenParametersStay(t *testing.T) {
	frozen := func(name string) bool { return strings.HasPrefix(name, "down_blocks.") || name == "conv_out.bias" }
	optimiser := DefaultAdamW()
	optimiser.WeightDecay, optimiser.Clip = 0.5, 0
	stepped := func(p *problem) *Weights {
		trainer := p.trainer(t, open(t, 2), optimiser)
		defer trainer.Close()
		takeStep(t, trainer, 0.1, 0)
		return must(trainer.Read(Live))
	}
	p := unetProblem(2)
	p.Freeze(frozen)
	got, free := stepped(p), stepped(unetProblem(2))
	for i, param := range p.params {
		want := free.of(i)
		if frozen(param.Name) {
			want = p.weights.of(i)
		}
		if !slices.Equal(got.of(i), want) {
			t.Errorf("%s is off by %.2g", param.Name, conformance.Error(got.of(i), want))
		}
	}
}

func TestStopGradient(t *testing.T) {
	g := NewGraph()
	x := g.Input("x", 2)
	tripled := g.Affine(3, 0, x)
	y := g.Add(g.Affine(2, 0, tripled), g.StopGradient(tripled))
	pullback := must(NewPullback(open(t, 1), g, must(NewWeights(nil)), x, y))
	defer pullback.Close()
	got, dx := make([]float32, 2), make([]float32, 2)
	check(t, pullback.Set(x, []float32{1, 2}), pullback.Compute(y, got), pullback.Backward([]float32{1, -1}, dx))
	if !slices.Equal(got, []float32{9, 18}) || !slices.Equal(dx, []float32{6, -6}) {
		t.Errorf("got %v and the gradient %v", got, dx)
	}
}

func TestMistakesWithGradientsAreNamed(t *testing.T) {
	for want, mistake := range map[string]func(g *Graph, x, y Value){
		"not for a computed value": func(g *Graph, _, y Value) { g.Gradient(y, y, y) },
		"does not depend":          func(g *Graph, x, y Value) { g.Gradient(g.StopGradient(y), y, x) },
		"one backward pass":        func(g *Graph, x, y Value) { g.Gradient(y, y, x) },
		"picks no parameter":       func(g *Graph, _, _ Value) { g.Freeze(func(string) bool { return false }) },
		"only on frozen":           func(g *Graph, _, _ Value) { g.Freeze(func(string) bool { return true }) },
	} {
		g := NewGraph()
		x := g.Input("x", 2, 3)
		y := g.Linear("linear", 3, x)
		mistake(g, x, y)
		_, err := NewTrainer(open(t, 1), g, must(NewWeights(g.Params())), DefaultAdamW(), g.MeanSquaredError(x, y))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
