package diffusion

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// These tests compare with what diffusers computed; see testdata/generate.py.
// MOTE_FIXTURES names another folder of its output, as `make test-peers` does.
var fixtures = cmp.Or(os.Getenv("MOTE_FIXTURES"), "testdata")

const agreement = 1e-4

func eachFixture(t *testing.T, test func(t *testing.T, m *Model, expected map[string]*tensor.Dense)) {
	paths := must(filepath.Glob(filepath.Join(fixtures, "*", "expected.safetensors")))
	if len(paths) == 0 {
		t.Fatalf("no fixtures in %s", fixtures)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			test(t, must(Load(filepath.Dir(path))), must(tensorfile.Read(path)).Tensors)
		})
	}
}

func channelsLast(images *tensor.Dense) []float32 {
	values, n := slices.Clone(images.Float32s()), images.Size()/images.Shape()[0]
	for i := 0; i < len(values); i += n {
		transpose(values[i:i+n], images.Float32s()[i:i+n], images.Shape()[1])
	}
	return values
}

func norm(values []float32) (sum float64) {
	for _, v := range values {
		sum = math.Hypot(sum, float64(v))
	}
	return sum
}

func TestOutputAndGradientsMatchDiffusers(t *testing.T) {
	eachFixture(t, func(t *testing.T, m *Model, expected map[string]*tensor.Dense) {
		g := nn.NewGraph()
		x, target, timesteps := g.Input("x", m.batchShape(3)...), g.Input("target", m.batchShape(3)...), g.Input("t", 3)
		labels, seen := new(feeds).labels(g, m, 3)
		in, tensors := nn.Conditions{Timesteps: timesteps, Labels: seen}, map[string]*tensor.Dense{}
		if context := expected["context"]; context != nil { // as a learnt table, so that it has a gradient
			width := int(m.UNet.ContextWidth)
			in.Context = g.Reshape(g.Embedding("context", 3, context.Size()/3, labels.Value), 3, context.Size()/3/width, width)
			tensors["context.weight"] = context
		}
		output := m.UNet.Build(g, x, in)
		loss, weights := g.MeanSquaredError(output, target), must(nn.NewWeights(g.Params()))
		export(tensors, "", m.Weights)
		check(t, take(weights, "", tensors))
		for _, set := range cpu.InstructionSets() {
			trainer := must(nn.NewTrainer(open(t, cpu.Options{Instructions: set}), g, weights, nn.DefaultAdamW(), loss, output))
			defer trainer.Close()
			check(t, trainer.Set(x, channelsLast(expected["x"])), trainer.Set(target, channelsLast(expected["target"])),
				trainer.Set(timesteps, expected["timesteps"].Float32s()), trainer.Set(labels.Value, []float32{0, 1, 2}))
			results := make([]nn.Result, 1)
			check(t, trainer.Step(0, 0), trainer.Results(results))
			got := make([]float32, output.Len())
			check(t, trainer.Get(output, got))
			outputError, worst := conformance.Error(got, channelsLast(expected["output"])), 0.0
			gradients := must(trainer.Read(nn.Gradient))
			for _, p := range gradients.Params() {
				got, want := gradients.Get(p.Name).Float32s(), expected["gradient."+p.Name].Float32s()
				e := conformance.Error(got, want)
				if strings.HasSuffix(p.Name, "to_k.bias") { // zero in theory: softmax ignores a shift
					e = norm(got) / results[0].GradientNorm
				}
				if worst = max(worst, e); !(e <= agreement) {
					t.Errorf("%s: the gradient of %s is off by %.2g", set, p.Name, e)
				}
			}
			if t.Logf("%s: output %.2g, worst gradient %.2g", set, outputError, worst); !(outputError <= agreement) {
				t.Errorf("%s: the output is off", set)
			}
		}
	})
}

func TestSamplesMatchDiffusers(t *testing.T) {
	eachFixture(t, func(t *testing.T, m *Model, expected map[string]*tensor.Dense) {
		options := SampleOptions{Count: 3, Batch: 2, Noise: expected["x"], Solver: Solver{Method: DDIM, Steps: 4, Spacing: Trailing}}
		if m.UNet.ContextWidth > 0 {
			check(t, m.UseEmbeddings(filepath.Join(fixtures, filepath.Base(t.Name()), "prompts.safetensors")))
			options.Prompts = []string{"0", "1", "2"}
		}
		got := must(m.Sample(t.Context(), open(t, cpu.Options{}), options))
		for i, v := range got.Float32s() { // as diffusers' pipelines do
			got.Float32s()[i] = max(-1, min(1, v))
		}
		// The first step multiplies the network's error by 157.
		if e := conformance.Error(got.Float32s(), expected["ddim"].Float32s()); !(e <= 1e-3) {
			t.Errorf("the images are off by %.2g", e)
		}
	})
}

func TestSchedulersMatchDiffusers(t *testing.T) {
	var expected struct {
		Grids []struct {
			Spacing   Spacing
			Timesteps []int
		}
		Steps []struct {
			Config json.RawMessage
			Solver
			Rows map[int][4]float64
		}
	}
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(fixtures, "schedulers.json"))), &expected))
	if len(expected.Grids) == 0 || len(expected.Steps) == 0 {
		t.Fatal("the fixture is empty")
	}
	for _, want := range expected.Grids {
		if got := must(DefaultSchedule().Grid(want.Spacing, len(want.Timesteps))); !slices.Equal(got, want.Timesteps) {
			t.Errorf("%s: got %v, want %v", want.Spacing, got, want.Timesteps)
		}
	}
	for i, c := range expected.Steps {
		c.Spacing = Leading
		schedule := must(ParseSchedule(c.Config))
		updates := must(c.updates(schedule, 1))
		for step, row := range c.Rows {
			u, x, output, noise, want := updates[step], row[0], row[1], row[2], row[3]
			image := implied(u.level, x, output)
			if schedule.Clip {
				image = max(-1, min(1, image))
			}
			// diffusers takes 1 - ᾱ in float32, which is right to only 4 digits at t = 0.
			if got := u.keepImages[0]*image + u.keepX*x + u.addNoise*noise; !(math.Abs(got-want) < 2e-4) {
				t.Errorf("case %d, step %d: got %g, want %g", i, step, got, want)
			}
		}
	}
}
