package nn

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

// See testdata/generate.py. MOTE_DIT_FIXTURES names another folder of its output, as `make test-peers` does.
func TestDiTMatchesDiffusers(t *testing.T) {
	paths := must(filepath.Glob(filepath.Join(cmp.Or(os.Getenv("MOTE_DIT_FIXTURES"), "testdata"), "*", "config.json")))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		folder := filepath.Dir(path)
		c, file := must(ParseConfig(must(os.ReadFile(path)))), must(tensorfile.Read(filepath.Join(folder, "tensors.safetensors")))
		for _, set := range cpu.InstructionSets() {
			t.Run(filepath.Base(folder)+"/"+set, func(t *testing.T) {
				device := must(cpu.New(cpu.Options{Instructions: set}))
				fixture{c, file.Tensors}.compare(t, device)
				check(t, device.Close())
			})
		}
	}
}

// fixture is a network, with what diffusers gave it and computed.
type fixture struct {
	config  Config
	tensors map[string]*tensor.Dense
}

func (f fixture) problem(t *testing.T) *problem {
	p := &problem{Graph: NewGraph()}
	input := func(name string) Value { return p.input(f.tensors[name].Float32s(), f.tensors[name].Shape()...) }
	p.output = f.config.Build(p.Graph, input("x"), Conditions{Timesteps: input("timesteps"), Labels: input("labels")})
	p.loss, p.weights = p.MeanSquaredError(p.output, input("target")), must(NewWeights(must(f.config.Params())))
	for _, param := range p.params {
		check(t, p.weights.Set(param.Name, f.tensors[param.Name]))
	}
	const others = 6 // the inputs, the output and x's gradient
	if len(f.tensors) != 2*len(p.params)+others {
		t.Fatal("diffusers has other parameters")
	}
	return p
}

func (f fixture) compare(t *testing.T, device kernels.Device) {
	worst := 0.0
	// A gradient that is zero in theory is measured against a floor.
	compare := func(name string, got []float32, floor ...float32) {
		e := conformance.Error(slices.Concat(got, floor), slices.Concat(f.tensors[name].Float32s(), floor))
		if worst = max(worst, e); !(e <= 1e-4) {
			t.Errorf("%s is off by %.2g", name, e)
		}
	}
	p := f.problem(t)
	trainer, got := p.trainer(t, device, DefaultAdamW()), make([]float32, p.output.Len())
	defer trainer.Close()
	norm := takeStep(t, trainer, 0, 0).GradientNorm
	check(t, trainer.Get(p.output, got))
	compare("output", got)
	gradients := must(trainer.Read(Gradient))
	for _, param := range p.params {
		var floor float32
		if strings.HasSuffix(param.Name, "to_k.bias") { // Softmax ignores a shift.
			floor = float32(norm / 100)
		}
		compare("gradient."+param.Name, gradients.Get(param.Name).Float32s(), floor)
	}

	p = f.problem(t)
	pullback, dx := must(NewPullback(device, p.Graph, p.weights, p.inputs[0], p.loss)), make([]float32, p.inputs[0].Len())
	defer pullback.Close()
	p.fill(t, pullback.Plan)
	check(t, pullback.Run(), pullback.Backward([]float32{1}, dx))
	compare("gradient.x", dx)
	t.Logf("at worst %.2g", worst)
}

// diffusers takes only squares.
func TestDiTPositionsOfAnOblong(t *testing.T) {
	c := DiTConfig{SampleSize: Size{4, 6}, PatchSize: 2, Heads: 1, HeadSize: 4}
	g := NewGraph()
	code := g.constants[dit{DiTConfig: c, g: g}.positions(2, 3).node]
	want := []float32{float32(math.Sin(2)), float32(math.Cos(2)), float32(math.Sin(1)), float32(math.Cos(1))}
	if got := code[5*4:]; !slices.Equal(got, want) {
		t.Errorf("the last token has the code %v, want %v", got, want)
	}
}
