package nn

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
	"pgregory.net/rapid"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/philox"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t rapid.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, threads int) kernels.Device {
	d := must(cpu.New(cpu.Options{Threads: threads}))
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// problem is a graph with values for all its inputs.
type problem struct {
	*Graph
	inputs       []Value
	values       [][]float32
	output, loss Value
	weights      *Weights
}

func (p *problem) input(values []float32, shape ...int) Value {
	if values == nil {
		values = make([]float32, numeric.Product(shape))
		philox.Stream{Purpose: philox.Testing, Item: uint32(len(p.inputs))}.Normals(values)
	}
	p.inputs, p.values = append(p.inputs, p.Input("input", shape...)), append(p.values, values)
	return p.inputs[len(p.inputs)-1]
}

func (p *problem) finish(output Value) *problem {
	p.output, p.loss = output, p.MeanSquaredError(output, p.input(nil, output.shape...))
	p.weights = must(NewWeights(p.Params()))
	p.weights.Randomize(1)
	return p
}

func (p *problem) trainer(t rapid.TB, device kernels.Device, optimiser AdamW) *Trainer {
	trainer, err := NewTrainer(device, p.Graph, p.weights, optimiser, p.loss, p.output)
	check(t, err)
	for i, input := range p.inputs {
		check(t, trainer.Set(input, p.values[i]))
	}
	return trainer
}

func (p *problem) forward(t rapid.TB, device kernels.Device) []float32 {
	plan, output := must(Compile(device, p.Graph, p.weights, p.output)), make([]float32, p.output.Len())
	defer plan.Close()
	for i, input := range p.inputs {
		check(t, plan.Set(input, p.values[i]))
	}
	check(t, plan.Compute(p.output, output))
	return output
}

func takeStep(t rapid.TB, trainer *Trainer, rate, decay float64) Result {
	results := make([]Result, 1)
	check(t, trainer.Step(rate, decay), trainer.Results(results))
	return results[0]
}

// agreesWithTape compares a plan with Gorgonia's TapeMachine on the same graph.
func (p *problem) agreesWithTape(t rapid.TB, device kernels.Device) {
	trainer := p.trainer(t, device, DefaultAdamW())
	defer trainer.Close()
	takeStep(t, trainer, 0, 0) // the next step must not depend on what this one left in the arena
	result := takeStep(t, trainer, 0, 0)

	check(t, gorgonia.Let(p.one, vector([]float32{1})))
	for i, input := range p.inputs {
		check(t, gorgonia.Let(input.node, vector(p.values[i])))
	}
	for i, param := range p.params {
		check(t, gorgonia.Let(p.byName[param.Name].node, vector(p.weights.of(i))))
	}
	for node, values := range p.constants {
		check(t, gorgonia.Let(node, vector(values)))
	}
	tape := gorgonia.NewTapeMachine(p.expr, gorgonia.TraceExec())
	check(t, tape.RunAll(), tape.Close())
	taped := func(n *gorgonia.Node) []float32 { return n.Value().(*tensor.Dense).Float32s() }

	got := make([]float32, p.output.Len())
	check(t, trainer.Get(p.output, got))
	if e := conformance.Error(got, taped(p.output.node)); !(e < 1e-4) {
		t.Errorf("the output is off by %.2g", e)
	}
	if !slices.Equal(p.forward(t, device), got) {
		t.Error("a plan without gradients, which stores less, gives another output")
	}
	gradients := must(trainer.Read(Gradient))
	for i, param := range p.params {
		got, want := gradients.of(i), make([]float32, numeric.Product(param.Shape))
		if node := p.gradients[param.Name]; node != nil {
			want = taped(node)
		}
		// Some gradients are zero in theory, so each is measured against the whole.
		whole := []float32{float32(result.GradientNorm / 10)}
		if e := conformance.Error(slices.Concat(got, whole), slices.Concat(want, whole)); !(e < 1e-4) {
			t.Errorf("the gradient of %s is off by %.2g", param.Name, e)
		}
	}
}

func unetProblem(batch int) *problem {
	c := DefaultUNetConfig()
	c.Widths, c.DownBlocks, c.UpBlocks = []int{16, 24}, c.DownBlocks[:2], c.UpBlocks[2:]
	c.Groups, c.LayersPerBlock, c.ClassEmbeddings, c.TimeScaleShift = 4, 1, 7, ScaleShift
	p, counting := &problem{Graph: NewGraph()}, []float32{0, 1, 2, 3, 4, 5, 6}[:batch]
	return p.finish(c.Build(p.Graph, p.input(nil, batch, 10, 6, 3), Conditions{Timesteps: p.input(counting, batch), Labels: p.input(counting, batch)}))
}

func TestUNetAgreesWithTape(t *testing.T) { unetProblem(3).agreesWithTape(t, open(t, 3)) }

// Phases that share no memory overlap, which only several workers can show.
func TestUNetAgreesWithTapeOnManyThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(6))
	unetProblem(2).agreesWithTape(t, open(t, 64))
}

// Random networks reuse values and parameters in ways that a U-Net does not, which
// tries the fusing of sums and the sharing of memory.
func TestRandomNetworksAgreeWithTape(t *testing.T) {
	device := open(t, 2)
	rapid.Check(t, func(t *rapid.T) {
		p, width := &problem{Graph: NewGraph()}, rapid.SampledFrom([]int{4, 18}).Draw(t, "width")
		values := []Value{p.Conv("first", width, p.input(nil, 2, 3, 5, 1)), p.input(nil, 2, 3, 5, width)}
		pick := func() Value { return values[len(values)-1-rapid.IntRange(0, len(values)-1).Draw(t, "age")] }
		for range rapid.IntRange(1, 14).Draw(t, "layers") {
			name := fmt.Sprint(rapid.IntRange(0, 2).Draw(t, "parameters"))
			values = append(values, rapid.SampledFrom([]func() Value{
				func() Value { return p.Add(pick(), pick()) },
				func() Value { return p.Add(p.Conv("conv"+name, width, pick()), pick()) },
				func() Value { return p.Linear("linear"+name, width, pick(), pick()) },
				func() Value { return p.GroupNorm("norm"+name, Norm{Groups: 2, SiLU: true}, pick()) },
				func() Value {
					return p.Linear("joined"+name, width, p.GroupNorm("wide", Norm{Groups: 1}, pick(), pick()))
				},
				func() Value { return p.Attention(2, p.Affine(0.2, 0, pick()), pick(), pick()) },
				func() Value { return p.SiLU(pick()) },
				func() Value { return p.Add(pick(), p.Multiply(p.Map(kernels.Tanh, pick()), p.Mean(pick(), 1, 2))) },
				func() Value { return p.Subtract(pick(), p.Parameter("shift"+name, 0, 1, width)) },
				func() Value {
					return p.Join(-1, p.Slice(pick(), -1, 1, width), p.StopGradient(p.Slice(pick(), -1, 0, 1)))
				},
				func() Value { return p.LayerNorm("layer"+name, pick()) },
				func() Value { return p.TransformerBlock("block"+name, 2, pick(), p.Reshape(pick(), 2, 30, width/2)) },
				func() Value { return p.Dropout(0.3, p.input(nil, 2, philox.StreamWords), pick()) },
			}).Draw(t, "layer")())
		}
		p.finish(p.Add(values[0], values[len(values)-1])).agreesWithTape(t, device)
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	trainer := unetProblem(2).trainer(t, open(t, 2), DefaultAdamW())
	defer trainer.Close()
	if n := testing.AllocsPerRun(20, func() { _ = trainer.Step(1e-3, 0.9) }); n != 0 {
		t.Errorf("a step makes %v allocations", n)
	}
}

func TestResultsOfManySteps(t *testing.T) {
	trainer := unetProblem(1).trainer(t, open(t, 1), DefaultAdamW())
	defer trainer.Close()
	var want []Result
	for range 100 {
		want = append(want, takeStep(t, trainer, 1e-3, 0))
	}
	got := make([]Result, MaxResults)
	if check(t, trainer.Results(got)); !slices.Equal(got, want[100-MaxResults:]) || !(got[0].Loss < want[0].Loss) {
		t.Errorf("got %v, want the end of %v", got, want)
	}
}

func TestTheArenaIsReused(t *testing.T) {
	g := NewGraph()
	x := g.Input("x", 1024)
	for range 50 {
		x = g.SiLU(x)
	}
	plan := must(Compile(open(t, 1), g, must(NewWeights(nil)), x))
	defer plan.Close()
	if want := 3 * aligned(1024); plan.memory.Len != want {
		t.Errorf("the plan takes %d words, want %d: an input and two tensors", plan.memory.Len, want)
	}
}

func TestCarriedInputs(t *testing.T) {
	g := NewGraph()
	a, b := g.Input("a", 1), g.Input("b", 1)
	g.Carry(a, g.Affine(2, 0, g.Affine(0.5, 0, b)))
	g.Carry(b, g.Add(a, b))
	plan, got := must(Compile(open(t, 1), g, must(NewWeights(nil)))), []float32{1}
	defer plan.Close()
	check(t, plan.Set(b, got))
	for range 10 {
		check(t, plan.Run())
	}
	if check(t, plan.Get(a, got)); got[0] != 55 {
		t.Errorf("the tenth Fibonacci number is %v", got[0])
	}
}

// The update is written out here as PyTorch's documentation gives it.
func TestAdamW(t *testing.T) {
	p := &problem{Graph: NewGraph()}
	p.finish(p.Linear("linear", 3, p.input(nil, 8, 5)))
	o := AdamW{Beta1: 0.8, Beta2: 0.95, Epsilon: 1e-3, WeightDecay: 0.3, Clip: 0.5}
	trainer := p.trainer(t, open(t, 1), o)
	defer trainer.Close()
	const rate, decay = 0.05, 0.7
	weights, average := slices.Clone(p.weights.values), slices.Clone(p.weights.values)
	first, second := make([]float64, len(weights)), make([]float64, len(weights))
	for n := 1.0; n <= 20; n++ {
		norm := takeStep(t, trainer, rate, decay).GradientNorm
		for i, gradient := range must(trainer.Read(Gradient)).values {
			g := float64(gradient) * min(1, o.Clip/norm)
			first[i], second[i] = o.Beta1*first[i]+(1-o.Beta1)*g, o.Beta2*second[i]+(1-o.Beta2)*g*g
			update := first[i] / (1 - math.Pow(o.Beta1, n)) / (math.Sqrt(second[i]/(1-math.Pow(o.Beta2, n))) + o.Epsilon)
			weights[i] -= float32(rate * (o.WeightDecay*float64(weights[i]) + update))
			average[i] = decay*average[i] + (1-decay)*weights[i]
		}
	}
	for part, want := range map[Part][]float32{Live: weights, Average: average} {
		if e := conformance.Error(must(trainer.Read(part)).values, want); !(e < 1e-5) {
			t.Errorf("part %d is off by %.2g", part, e)
		}
	}
}

func TestMergedSumsAreCaught(t *testing.T) {
	g := NewGraph()
	x, a, b, c := g.Input("x", 2).node, g.Input("a", 2).node, g.Input("b", 2).node, g.Input("c", 2).node
	g.terms[x] = gorgonia.Nodes{a, b}
	check(t, g.checkSum(x, must(gorgonia.Add(a, b))))
	if g.checkSum(x, must(gorgonia.Add(a, c))) == nil || g.checkSum(x, must(gorgonia.Add(c, b))) == nil {
		t.Error("the sum of other terms passed")
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for want, build := range map[string]func(g *Graph, x Value) Value{
		"norm: 6 channels do not divide into 4 groups": func(g *Graph, x Value) Value { return g.GroupNorm("norm", Norm{Groups: 4}, x) },
		"[2 4 4 6] and [2 4 4 3] differ":               func(g *Graph, x Value) Value { return g.Add(x, g.Conv("conv", 3, x)) },
		"conv.weight: it is used with the shapes":      func(g *Graph, x Value) Value { return g.Conv("conv", 3, g.Conv("conv", 3, x)) },
		"belongs to another graph":                     func(g *Graph, _ Value) Value { return g.SiLU(NewGraph().Input("y", 3)) },
		"does not divide into 4 heads":                 func(g *Graph, x Value) Value { return g.Attention(4, x, x, x) },
		"must all be positive":                         func(g *Graph, x Value) Value { return g.Linear("linear", 0, x) },
		"more than 2^31":                               func(g *Graph, _ Value) Value { return g.Input("huge", 1<<40, 1<<40) },
		"cannot become":                                func(g *Graph, x Value) Value { return g.Reshape(x, 5) },
		"depends on no parameter":                      func(g *Graph, x Value) Value { return g.SiLU(x) },
	} {
		g := NewGraph()
		y := g.SiLU(build(g, g.Input("x", 2, 4, 4, 6)))
		_, err := NewTrainer(open(t, 1), g, must(NewWeights(g.Params())), DefaultAdamW(), g.MeanSquaredError(y, y))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
