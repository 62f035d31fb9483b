package diffusion

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func trained(t *testing.T, recipe Recipe) *Model {
	trainer := must(NewTrainer(open(t, cpu.Options{}), halves(), recipe))
	defer trainer.Close()
	check(t, trainer.Train(t.Context(), nil))
	return must(trainer.Model())
}

// A short run also shows that the moving average warms up: at a fixed decay of 0.9999
// it would still be the random start.
func TestAShortRunLearnsItsClasses(t *testing.T) {
	for _, schedule := range []Schedule{DefaultSchedule(), cosineSchedule()} {
		recipe := tinyRecipe(600)
		recipe.Schedule, recipe.LearningRate = schedule, 5e-3
		m, want := trained(t, recipe), make([]float32, 10*32)
		for i, pixel := range halves().Pixels {
			want[i] = float32(pixel)/127.5 - 1
		}
		for _, solver := range []Solver{{}, {Method: DDIM}, {Method: DPM}, {Method: DDPM, Steps: 50}} {
			images := must(m.Sample(t.Context(), open(t, cpu.Options{}), SampleOptions{Count: 10, Solver: solver, Guidance: new(2.0)}))
			if e := conformance.Error(images.Float32s(), want); !(e < 0.2) {
				t.Errorf("%s, %+v: the images are off by %.2g", schedule.Betas, solver, e)
			}
		}
	}
}

func TestAnImageDependsOnSeedAndIndexAlone(t *testing.T) {
	m := trained(t, tinyRecipe(10))
	draw := func(count, batch, threads int, seed uint64) []float32 {
		options := SampleOptions{Count: count, Batch: batch, Seed: seed, Guidance: new(1.5), Solver: Solver{Method: DPM, Order: 3, Eta: 1, Steps: 5, Correctors: 1}}
		return must(m.Sample(t.Context(), open(t, cpu.Options{Threads: threads}), options)).Float32s()
	}
	all := draw(70, 0, 2, 5)
	for _, c := range [][3]int{{1, 1, 1}, {7, 3, 5}, {70, 70, 1}, {11, 1, 2}} {
		if got := draw(c[0], c[1], c[2], 5); !slices.Equal(got, all[:len(got)]) {
			t.Errorf("count, batch and threads %v give other images", c)
		}
	}
	if slices.Equal(draw(1, 1, 1, 6), all[:32]) || slices.Equal(all[:32], all[64:96]) {
		t.Error("another seed or index gives the same image")
	}
}

// With weights of zero the network is its last bias, so each pixel can be followed on its own.
func TestTheDeviceFollowsTheUpdates(t *testing.T) {
	m, device := must(Load("testdata/ddpm")), open(t, cpu.Options{})
	m.Weights = must(nn.NewWeights(m.Weights.Params()))
	check(t, m.Weights.Set("conv_out.bias", tensor.New(tensor.WithBacking([]float32{0.3, 0.3, 0.3}))))
	m.Schedule.Prediction, m.Schedule.ClipRange = PredictVelocity, 0.8
	normals := func(purpose philox.Purpose, step int) []float32 {
		noise := make([]float32, 300)
		philox.Stream{Purpose: purpose, Item: 1, Step: uint32(step)}.Normals(noise)
		return noise
	}
	for _, s := range everySolver {
		s.Steps = 7
		updates, want := must(s.updates(m.Schedule, 1)), normals(philox.StartNoise, 0)
		noises := make([][]float32, len(updates))
		for step := range noises {
			noises[step] = make([]float32, 300)
			transpose(noises[step], normals(philox.StepNoise, step), 100) // it is drawn channels last
		}
		for i, x := range want {
			want[i] = float32(follow(updates, m.Schedule, float64(x), func(float64, int) float64 { return 0.3 }, func(step int) float64 { return float64(noises[step][i]) }))
		}
		got := must(m.Sample(t.Context(), device, SampleOptions{Count: 2, Batch: 1, Solver: s})).Float32s()[300:]
		if e := conformance.Error(got, want); !(e < 1e-5) {
			t.Errorf("%+v is off by %.2g", s, e)
		}
	}
}

func TestGuidanceExtrapolatesFromNoClass(t *testing.T) {
	m, device := trained(t, tinyRecipe(10)), open(t, cpu.Options{})
	m.Schedule.Clip, m.Schedule.Prediction = false, PredictImage // one step then returns the network's output
	draw := func(class int, guidance float64) []float32 {
		return must(m.Sample(t.Context(), device, SampleOptions{Count: 2, Class: &class, Guidance: &guidance, Solver: Solver{Steps: 1}})).Float32s()
	}
	guided, conditional := draw(1, 3), draw(1, 1)
	m.Classes, m.Guidable = 3, false
	want := draw(2, 1)
	for i := range want {
		want[i] = max(-1, min(1, want[i]+3*(conditional[i]-want[i])))
	}
	if e := conformance.Error(guided, want); !(e < 1e-5) || slices.Equal(guided, conditional) {
		t.Errorf("the guided images are off by %.2g", e)
	}
}

func TestStreamingKeepsNothing(t *testing.T) {
	sampler := must(NewSampler(open(t, cpu.Options{}), trained(t, tinyRecipe(1)), SampleOptions{Count: 20_000, Solver: Solver{Steps: 1}}))
	defer sampler.Close()
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, seen := heap(), 0
	check(t, sampler.Stream(t.Context(), func(batch *tensor.Dense) error {
		seen += batch.Shape()[0]
		return nil
	}))
	if grown := heap() - before; seen != 20_000 || grown > 4*32*seen/10 {
		t.Errorf("%d images left %d bytes", seen, grown)
	}
}

func TestBadSampleOptions(t *testing.T) {
	m, device := trained(t, tinyRecipe(1)), open(t, cpu.Options{})
	for want, options := range map[string]SampleOptions{
		"number of images":                   {},
		"no class 2":                         {Count: 1, Class: new(2)},
		"guidance must be":                   {Count: 1, Guidance: new(math.NaN())},
		"from 1 to 1000, not 1001":           {Count: 1, Solver: Solver{Steps: 1001}},
		"eta must be":                        {Count: 1, Solver: Solver{Eta: 2}},
		"eta belongs":                        {Count: 1, Solver: Solver{Method: DDPM, Eta: 1}},
		"order belongs":                      {Count: 1, Solver: Solver{Method: DDIM, Order: 2}},
		"order must be":                      {Count: 1, Solver: Solver{Order: 4}},
		"number of correctors":               {Count: 1, Solver: Solver{Correctors: -1}},
		"ask for some":                       {Count: 1, Solver: Solver{SNR: 0.1}},
		"two seeds":                          {Count: 1, Walk: &Walk{Seeds: []uint64{1}, Frames: 2}},
		"number of frames":                   {Count: 1, Walk: &Walk{Seeds: []uint64{1, 2}}},
		"needs pictures":                     {Count: 1, Edit: &Edit{}},
		"strength must be":                   {Count: 1, Edit: &Edit{Pictures: filled(1, 0), Strength: math.NaN()}},
		"number 1 has 255":                   {Count: 1, Edit: &Edit{Pictures: filled(1, 0, 255)}},
		"masks must be float32 (N, 1, 8, 4)": {Count: 1, Edit: &Edit{Pictures: filled(1, 0), Masks: filled(3, 0)}},
		`"plms"`:                             {Count: 1, Solver: Solver{Method: "plms"}},
		"(1, 1, 8, 4)":                       {Count: 1, Noise: tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(1, 1, 4, 8))},
		"smaller batch":                      {Count: 1 << 30, Batch: 1 << 30},
	} {
		_, err := m.Sample(t.Context(), device, options)
		wantError(t, err, want)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Sample(ctx, device, SampleOptions{Count: 1}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gives %v", err)
	}
	_, err := must(Load("testdata/adagn")).Sample(t.Context(), device, SampleOptions{Count: 1, Guidance: new(2.0)})
	wantError(t, err, "records none")
}

func TestNaNInTheWeightsStopsTheFirstStep(t *testing.T) {
	m, steps := trained(t, tinyRecipe(1)), 0
	name := "conv_in.bias"
	bias := m.Weights.Get(name)
	bias.Float32s()[0] = float32(math.NaN())
	check(t, m.Weights.Set(name, bias))
	_, err := m.Sample(t.Context(), open(t, cpu.Options{}), SampleOptions{Count: 2, Progress: func(int, int) { steps++ }})
	if wantError(t, err, "image 0 is not finite"); steps > 0 {
		t.Errorf("it went on for %d steps", steps)
	}
}
