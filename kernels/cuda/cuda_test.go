//go:build gpu

package cuda

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// These tests run on whatever driver the loader finds. `make test-gpu` gives them the
// stand-in of testdata/standin, which STAND_IN_ variables configure.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

// open's clean-up also fails if the stand-in finds memory that was never freed.
func open(t *testing.T, options Options) *device {
	options.Unchecked = true
	return openChecked(t, options)
}

func openChecked(t *testing.T, options Options) *device {
	d := must(New(options)).(*device)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func needStandIn(t *testing.T) {
	d := must(New(Options{}))
	if check(t, d.Close()); !strings.Contains(d.String(), "stand-in") {
		t.Skip("it needs the stand-in")
	}
}

func TestCopiesOutliveTheStagingMemory(t *testing.T) {
	defer func(old int) { stagingWords = old }(stagingWords)
	stagingWords = 50
	b := must(open(t, Options{}).Alloc(1000))
	defer b.Close()
	want, got := make([]float32, 1000), make([]float32, 1000)
	for i := range 990 {
		want[i] = float32(i)
	}
	// Each write comes from another goroutine, and so in time from another thread.
	for _, cut := range [][2]int{{0, 30}, {30, 45}, {45, 60}, {60, 500}, {500, 990}} {
		var group sync.WaitGroup
		group.Go(func() { check(t, b.Write(cut[0], want[cut[0]:cut[1]])) })
		group.Wait()
	}
	if check(t, b.Read(0, got)); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestReasonsForNoGPU(t *testing.T) {
	needStandIn(t)
	for want, settings := range map[string][]string{
		"no GPU is visible":         {"STAND_IN_DEVICES", "0"},
		"too old: it has CUDA 11.4": {"STAND_IN_DRIVER", "11040"},
		"compute capability 7.0":    {"STAND_IN_ARCH", "70"},
		"cannot compile for sm_990": {"STAND_IN_ARCH", "990"},
		"NVRTC does not load":       {"MOTE_NVRTC", "/nowhere/libnvrtc.so.12"},
		"or install NVRTC 12":       {"STAND_IN_DRIVER", "12040", "STAND_IN_NVRTC", "13"},
	} {
		t.Run(want, func(t *testing.T) {
			for pair := range slices.Chunk(settings, 2) {
				t.Setenv(pair[0], pair[1])
			}
			_, err := New(Options{})
			wantError(t, err, want)
		})
	}
}

func TestNVRTCIsFoundWherePipPutsIt(t *testing.T) {
	root := t.TempDir()
	path := filepath.Join(root, "lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13")
	check(t, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, nil, 0o666))
	t.Setenv("MOTE_NVRTC", "")
	t.Setenv("VIRTUAL_ENV", root)
	if !slices.Contains(nvrtcCandidates(), path) {
		t.Errorf("the candidates are %v", nvrtcCandidates())
	}
}

func TestACorruptCacheIsCompiledAgain(t *testing.T) {
	t.Setenv("MOTE_CACHE", t.TempDir())
	c := conformance.Case{Kernel: kernels.SiLU{Len: 3}}
	check(t, c.Check(open(t, Options{})))
	files := must(filepath.Glob(filepath.Join(os.Getenv("MOTE_CACHE"), "kernels", "*")))
	if len(files) != 1 {
		t.Fatalf("the cache holds %v", files)
	}
	check(t, os.Truncate(files[0], 500), c.Check(open(t, Options{})))
}

func smallRun() (*datasets.Images, diffusion.Recipe) {
	images := &datasets.Images{Count: 5, Height: 8, Width: 4, Channels: 3, Labels: []int{0, 1, 0, 1, 1}, Classes: 2}
	for i := range 5 * 8 * 4 * 3 {
		images.Pixels = append(images.Pixels, uint8(i*i/7))
	}
	c := nn.DefaultUNetConfig()
	c.Widths, c.DownBlocks, c.UpBlocks = []int{16, 16}, c.DownBlocks[:2], c.UpBlocks[2:]
	c.Groups, c.LayersPerBlock, c.ClassEmbeddings, c.TimeScaleShift, c.MidAttentionGroups = 4, 1, 3, nn.ScaleShift, 4
	r := diffusion.DefaultRecipe()
	// A large epsilon keeps Adam from magnifying the rounding of gradients that are near zero.
	r.UNet, r.Batch, r.Budget.Steps, r.WarmUp, r.LearningRate, r.Optimiser.Epsilon = &c, 3, 6, 0, 0.01, 1e-3
	return images, r
}

func TestTrainingAndSamplingAgreeWithTheCPU(t *testing.T) {
	images, recipe := smallRun()
	options := diffusion.SampleOptions{Count: 3, Guidance: new(2.0), Solver: diffusion.Solver{Steps: 3, Eta: 0.5, Spacing: diffusion.Leading}}
	results := func(d kernels.Device) (measures, weights, samples []float32) {
		trainer := must(diffusion.NewTrainer(d, images, recipe))
		defer trainer.Close()
		check(t, trainer.Train(t.Context(), func(steps []diffusion.Step) error {
			for _, s := range steps {
				measures = append(measures, float32(s.Loss), float32(s.GradientNorm))
			}
			return nil
		}))
		m := must(trainer.Model())
		for _, p := range m.Weights.Params() {
			if strings.Contains(p.Name, "conv2") { // they start at zero, so they are all change
				weights = append(weights, m.Weights.Get(p.Name).Float32s()...)
			}
		}
		if profile := must(trainer.Profile()); len(profile) < 10 {
			t.Errorf("the profile is %v", profile)
		}
		return measures, weights, must(m.Sample(t.Context(), d, options)).Float32s()
	}
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	measures, weights, samples := results(host)
	for gpu, tolerance := range map[Options]float64{{Float32: true}: 1e-4, {}: 1e-2, {BF16: true}: 8e-2} {
		gotMeasures, gotWeights, gotSamples := results(open(t, gpu))
		errs := []float64{conformance.Error(gotMeasures, measures), conformance.Error(gotWeights, weights), conformance.Error(gotSamples, samples)}
		if t.Logf("%+v: the losses, weights and samples are off by %.2g", gpu, errs); !(slices.Max(errs) < tolerance) {
			t.Fail()
		}
	}
}

func TestTrainingOnCaptionsInPartsAgreesWithTheCPU(t *testing.T) {
	images, recipe := smallRun()
	images.Captions = []string{"a red one", "a two", "red", "two red", "one"}
	recipe.UNet, recipe.Schedule.Prediction = new(recipe.UNet.WithCrossAttention(8)), diffusion.PredictVelocity
	recipe.MicroBatch, recipe.Flip, recipe.Dropout, recipe.Budget.Steps = 2, true, new(0.1), 4
	results := func(d kernels.Device) (values []float32) {
		trainer := must(diffusion.NewTrainer(d, images, recipe))
		defer trainer.Close()
		check(t, trainer.HoldOut(images), trainer.Train(t.Context(), func(steps []diffusion.Step) error {
			for _, s := range steps {
				if values = append(values, float32(s.Loss), float32(s.GradientNorm)); s.HeldOutLoss != nil {
					values = append(values, float32(*s.HeldOutLoss))
				}
			}
			return nil
		}))
		return append(values, must(must(trainer.Model()).Text.Encode(d, "a red two"))[0]...)
	}
	host := must(cpu.New(cpu.Options{}))
	defer func() { check(t, host.Close()) }()
	if off := conformance.Error(results(open(t, Options{Float32: true})), results(host)); !(off < 1e-4) {
		t.Errorf("the losses and features are off by %.2g", off)
	}
}

func TestABatchThatDoesNotFitIsSplit(t *testing.T) {
	needStandIn(t)
	t.Setenv("STAND_IN_MEGABYTES", "30")
	images, recipe := smallRun()
	recipe.Batch = 4000
	d := open(t, Options{})
	trainer := must(diffusion.NewTrainer(d, images, recipe))
	defer trainer.Close()
	if rows := trainer.MicroBatch(); rows < 10 || rows > 2000 {
		t.Errorf("the parts have %d images", rows)
	}
}
