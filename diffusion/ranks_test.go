package diffusion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/fakeranks"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/ranks"
)

// member is what one rank brings to a run.
type member struct {
	device  kernels.Device
	images  *datasets.Images
	options TrainOptions
	cancel  func()
}

// trainOver trains on n ranks, each as adjust leaves it, and returns rank 0's summary and each rank's error.
func trainOver(t *testing.T, n int, run *Run, adjust func(rank int, m *member)) (summary Summary, errs []error) {
	defer func() { check(t, run.Close()) }()
	errs = fakeranks.Run(n, func(g *ranks.Group) error {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		m := &member{open(t, cpu.Options{Threads: 1}), captioned(), TrainOptions{HeldOut: captioned()}, cancel}
		if adjust != nil {
			adjust(g.Rank(), m)
		}
		own, err := ShareRun(g, map[int]*Run{0: run}[g.Rank()])
		if err != nil {
			return err
		}
		s, err := own.Train(ctx, m.device, m.images, m.options)
		if g.Rank() == 0 {
			summary = s
			return err
		}
		return cmp.Or(err, own.Close())
	})
	return summary, errs
}

func (m *member) stopAfter(step int) {
	m.options.Progress = func(s Step) {
		if s.Number == step {
			m.cancel()
		}
	}
}

func rankedRecipe(batch int) Recipe {
	r := textRecipe(6)
	// A large epsilon keeps Adam from magnifying the rounding of gradients that are near zero.
	r.Batch, r.WarmUp, r.LearningRate, r.Optimiser.Epsilon, r.Flip, r.Dropout = batch, 0, 0.01, 1e-3, true, new(0.2)
	return r
}

func TestRanksMatchOneProcess(t *testing.T) {
	for _, c := range []struct{ batch, micro, first, then int }{{8, 0, 2, 2}, {11, 2, 3, 2}, {2, 0, 3, 1}, {7, 0, 1, 4}} {
		recipe, alone, shared := rankedRecipe(c.batch), t.TempDir(), t.TempDir()
		want := must(trainOn(t, must(CreateRun(alone, Source{}, recipe)), captioned(), 0, TrainOptions{HeldOut: captioned()}))

		recipe.MicroBatch = c.micro
		got, errs := trainOver(t, c.first, must(CreateRun(shared, Source{}, recipe)), func(rank int, m *member) {
			if rank == c.first-1 {
				m.stopAfter(3)
			}
		})
		if got.Steps != 3 || slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, context.Canceled) }) {
			t.Fatalf("%+v: one rank's stop saves step %d, with %v", c, got.Steps, errs)
		}
		got, errs = trainOver(t, c.then, must(OpenRun(shared)), nil)
		check(t, errs...)

		losses := func(s Summary) (all []float32) {
			for _, loss := range append(s.Losses, s.HeldOutLosses[6]) {
				all = append(all, float32(loss))
			}
			return all
		}
		a, b := must(Load(shared)), must(Load(alone))
		off := []float64{conformance.Error(losses(got), losses(want)), conformance.Error(flat(a.Weights), flat(b.Weights)), conformance.Error(flat(a.Text.Weights), flat(b.Text.Weights))}
		if !(slices.Max(off) < 1e-5) {
			t.Errorf("%+v: the losses, the U-Net and the encoder are off by %g", c, off)
		}
	}
}

func TestRanksSaveAndStopWithoutChangingAByte(t *testing.T) {
	whole, broken := t.TempDir(), t.TempDir()
	_, errs := trainOver(t, 2, must(CreateRun(whole, Source{}, rankedRecipe(5))), nil)
	check(t, errs...)
	trainOver(t, 2, must(CreateRun(broken, Source{}, rankedRecipe(5))), func(_ int, m *member) { m.stopAfter(4) })
	_, errs = trainOver(t, 2, must(OpenRun(broken)), func(rank int, m *member) {
		m.options.SaveEvery = []time.Duration{1, time.Hour}[rank]
	})
	if check(t, errs...); !maps.Equal(contents(t, broken), contents(t, whole)) || !exists(filepath.Join(broken, previewDir, "step-0000005.png")) {
		t.Error("the folders differ, or rank 0's time between saves was not kept")
	}
	if plan := must(readText(filepath.Join(whole, planFile), Own{}.parsePlan)); plan.Recipe.MicroBatch != 0 {
		t.Errorf("fewer ranks would resume in parts of %d", plan.Recipe.MicroBatch)
	}
}

func TestRanksKeepOneClock(t *testing.T) {
	recipe := rankedRecipe(3)
	recipe.Budget = Budget{Time: 50 * time.Millisecond}
	var rates [2][]float64
	_, errs := trainOver(t, 2, must(CreateRun(t.TempDir(), Source{}, recipe)), func(rank int, m *member) {
		m.options.Progress = func(s Step) { rates[rank] = append(rates[rank], s.LearningRate, s.Spent) }
	})
	if check(t, errs...); len(rates[0]) == 0 || !slices.Equal(rates[0], rates[1]) {
		t.Errorf("the ranks follow %v", rates)
	}
}

func TestOneRanksFaultEndsAll(t *testing.T) {
	for text, fault := range map[string]func(m *member){
		"rank 1 has other images": func(m *member) { m.images.Pixels[5]++ },
		"labels or captions":      func(m *member) { m.options.HeldOut = nil },
		"of memory":               func(m *member) { m.device = cramped{m.device, 1000} },
		"settings or embeddings":  func(m *member) { m.options.Embeddings = embeddingsOf(t, 8, halvesCaptions[1], halvesCaptions[0]) },
		"nowhere.safetensors":     func(m *member) { m.options.Embeddings = "nowhere.safetensors" },
	} {
		dir, recipe := filepath.Join(t.TempDir(), "run"), rankedRecipe(3)
		recipe.Embeddings = embeddingsOf(t, 8, halvesCaptions...)
		_, errs := trainOver(t, 3, must(CreateRun(dir, Source{}, recipe)), func(rank int, m *member) {
			if rank == 1 {
				fault(m)
			}
		})
		for _, err := range errs {
			wantError(t, err, text)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s: the folder is left behind", text)
		}
	}
	recipe := rankedRecipe(3)
	recipe.Budget.Steps, recipe.LearningRate = 50, 1000
	_, errs := trainOver(t, 2, must(CreateRun(t.TempDir(), Source{}, recipe)), nil)
	for _, err := range errs {
		wantError(t, err, "diverged")
	}
}

func TestRanksDrawTheImagesOfOneProcess(t *testing.T) {
	m := trained(t, tinyRecipe(3))
	draw := func(g *ranks.Group, o SampleOptions) (images []float32, seen map[string][]float32, err error) {
		if o.Ranks, o.Steps, seen = g, 3, map[string][]float32{}; g.Rank() == 0 {
			o.Watch = func(step, first int, batch *tensor.Dense) error {
				for i := range batch.Shape()[0] {
					seen[fmt.Sprint(step, first+i)] = slices.Clone(nth(batch.Float32s(), i, 32))
				}
				return nil
			}
		}
		o.Batch *= 1 + g.Rank() // they must settle on one
		all, err := m.Sample(t.Context(), open(t, cpu.Options{Threads: 1}), o)
		return floatsOf(all), seen, err
	}
	for i, o := range []SampleOptions{
		{Count: 1},
		{Count: 14, Batch: 2, Guidance: new(2.0), Solver: Solver{Eta: 1}},
		{Count: 4, Noise: filled(1, 1, 2, 3, 4)},
		{Count: 7, Walk: &Walk{Seeds: []uint64{1, 2}, Frames: 3}},
		{Count: 5, Edit: &Edit{Pictures: filled(1, -1, 0.5), Masks: filled(1, 1, 0.5, 0.2), Strength: 0.8}},
	} {
		want, wantSeen, err := draw(nil, o)
		check(t, err)
		check(t, fakeranks.Run(3, func(g *ranks.Group) error {
			got, seen, err := draw(g, o)
			if g.Rank() == 0 && (!slices.Equal(got, want) || !maps.EqualFunc(seen, wantSeen, slices.Equal)) {
				t.Errorf("case %d differs", i)
			}
			return err
		})...)
	}

	other := trained(t, tinyRecipe(2))
	for text, models := range map[string][]*Model{"other weights": {m, other}, "other options": {m, m}} {
		for _, err := range fakeranks.Run(2, func(g *ranks.Group) error {
			_, err := models[g.Rank()].Sample(t.Context(), open(t, cpu.Options{Threads: 1}), SampleOptions{Count: 2, Seed: uint64(g.Rank()), Ranks: g})
			return err
		}) {
			wantError(t, err, text)
		}
	}
}
