package diffusion

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// train runs until the budget is spent, or is interrupted after the step stop.
func train(t *testing.T, run *Run, stop int, options TrainOptions) (Summary, error) {
	return trainOn(t, run, halves(), stop, options)
}

func trainOn(t *testing.T, run *Run, images *datasets.Images, stop int, options TrainOptions) (Summary, error) {
	defer func() { check(t, run.Close()) }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Progress = func(s Step) {
		if s.Number == stop {
			cancel()
		}
	}
	return run.Train(ctx, open(t, cpu.Options{Threads: 3}), images, options)
}

func finishedRun(t *testing.T, steps int) string {
	dir := t.TempDir()
	must(train(t, must(CreateRun(dir, Source{}, tinyRecipe(steps))), 0, TrainOptions{}))
	return dir
}

// contents leaves out the previews and the events, which depend on the clock.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() && !strings.HasPrefix(path, previewDir) && !strings.HasPrefix(path, eventsDir) {
			files[path] = string(must(os.ReadFile(filepath.Join(dir, path))))
		}
		return err
	}))
	return files
}

func TestStopsAndSavesChangeNoByte(t *testing.T) {
	want, dir := contents(t, finishedRun(t, 12)), t.TempDir()
	summary, err := train(t, must(CreateRun(dir, Source{}, tinyRecipe(12))), 3, TrainOptions{})
	if !errors.Is(err, context.Canceled) || summary.Steps != 3 {
		t.Fatalf("the interrupted run saved step %d, with %v", summary.Steps, err)
	}
	// What a kill after the checkpoint leaves.
	check(t, editBytes(func(b []byte) []byte { return append(b, "4,0.5,0.1,1\n5,0."...) })(filepath.Join(dir, metricsFile)),
		os.WriteFile(filepath.Join(dir, trainingDir, ".mote-partial-1"), nil, 0o666))
	must(train(t, must(OpenRun(dir)), 0, TrainOptions{SaveEvery: time.Nanosecond}))
	got := contents(t, dir)
	for name := range maps.Keys(got) {
		if got[name] != want[name] {
			t.Errorf("%s differs", name)
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d files, want %d", len(got), len(want))
	}
}

func TestALargerBudgetTrainsOnUnderANewDecay(t *testing.T) {
	dir := finishedRun(t, 5)
	_, err := train(t, must(OpenRun(dir)), 0, TrainOptions{Budget: Budget{Steps: 4}})
	wantError(t, err, "already taken 5")
	_, err = train(t, must(OpenRun(dir)), 20, TrainOptions{Budget: Budget{Steps: 105}, LearningRate: 1e-3})
	wantError(t, err, "canceled")

	run, rates := must(OpenRun(dir)), map[int]float64{}
	defer func() { check(t, run.Close()) }()
	summary := must(run.Train(t.Context(), open(t, cpu.Options{}), halves(), TrainOptions{Progress: func(s Step) { rates[s.Number] = s.LearningRate }}))
	if summary.Steps != 105 || len(summary.Losses) != 105 {
		t.Errorf("it ended at step %d, with %d losses", summary.Steps, len(summary.Losses))
	}
	for step, want := range map[int]float64{21: 16.0 / 31, 45: 1, 81: 0.5, 105: 0.02} {
		if !(math.Abs(rates[step]-1e-3*want) < 1e-12) {
			t.Errorf("the rate of step %d is %g, want %g", step, rates[step], 1e-3*want)
		}
	}
}

func TestABudgetOfTimeEnds(t *testing.T) {
	recipe, dir := tinyRecipe(0), t.TempDir()
	recipe.Budget.Time = 20 * time.Millisecond
	first := must(train(t, must(CreateRun(dir, Source{}, recipe)), 0, TrainOptions{})).Steps
	again := must(train(t, must(OpenRun(dir)), 0, TrainOptions{})).Steps
	longer := must(train(t, must(OpenRun(dir)), 0, TrainOptions{Budget: Budget{Time: time.Millisecond}})).Steps
	if first < 1 || again != first || longer <= first {
		t.Errorf("the run reached the steps %d, %d and %d", first, again, longer)
	}
}

func TestDivergenceKeepsTheLastGoodCheckpoint(t *testing.T) {
	// With one step more, only the trial step before saving can see the damage.
	for _, options := range []TrainOptions{
		{Budget: Budget{Steps: 900}, LearningRate: 10},
		{Budget: Budget{Steps: 340}, LearningRate: 1}, // the loss stays near 1
		{Budget: Budget{Steps: 301}, LearningRate: 100},
	} {
		dir := finishedRun(t, 300)
		before := contents(t, dir)
		summary, err := train(t, must(OpenRun(dir)), 0, options)
		if diverged, ok := errors.AsType[*DivergedError](err); !ok || diverged.Step.Number <= 300 || summary.Steps != 300 {
			t.Errorf("got %v, with step %d saved", err, summary.Steps)
		}
		for _, name := range []string{stateFile, unetDir + "/" + weightsFile} {
			if contents(t, dir)[name] != before[name] {
				t.Errorf("%s changed", name)
			}
		}
	}
}

func TestARunWithoutACheckpointLeavesNothing(t *testing.T) {
	parent, recipe := t.TempDir(), tinyRecipe(200)
	recipe.LearningRate = 10
	_, err := train(t, must(CreateRun(filepath.Join(parent, "runs", "a"), Source{}, recipe)), 0, TrainOptions{})
	if wantError(t, err, "diverged at step"); len(must(os.ReadDir(parent))) > 0 {
		t.Error("the folder is still there")
	}
}

func TestFoldersAreProtected(t *testing.T) {
	dir := finishedRun(t, 1)
	before := contents(t, dir)
	if _, err := CreateRun(dir, Source{}, tinyRecipe(1)); !errors.Is(err, ErrRunExists) {
		t.Errorf("a second run gives %v", err)
	}
	run := must(OpenRun(dir))
	_, err := OpenRun(dir)
	wantError(t, err, "another run is training")
	other := halves()
	other.Labels[0] = 1
	_, err = run.Train(t.Context(), open(t, cpu.Options{}), other, TrainOptions{})
	wantError(t, err, "other images")
	if check(t, run.Close()); !maps.Equal(contents(t, dir), before) {
		t.Error("the folder changed")
	}

	check(t, editBytes(func(b []byte) []byte { return b[:1000] })(filepath.Join(dir, stateFile)))
	_, err = train(t, must(OpenRun(dir)), 0, TrainOptions{})
	wantError(t, err, "cut short")
	check(t, os.Remove(filepath.Join(dir, stateFile)))
	_, err = train(t, must(OpenRun(dir)), 0, TrainOptions{})
	wantError(t, err, "would replace the trained model")
	_, err = CreateRun(copyOf(t, "testdata/ddpm"), Source{}, tinyRecipe(1))
	wantError(t, err, "would replace it")
}

func TestAClosedRunTouchesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	first := must(CreateRun(dir, Source{}, tinyRecipe(1)))
	check(t, first.Close())
	second := must(CreateRun(dir, Source{}, tinyRecipe(1)))
	_, err := train(t, first, 0, TrainOptions{})
	if wantError(t, err, "was closed"); !HasRun(dir) {
		t.Error("closing the first run again removed the second")
	}
	_, err = second.Train(t.Context(), open(t, cpu.Options{}), halves(), TrainOptions{LearningRate: math.NaN()})
	wantError(t, err, "not NaN")
	must(train(t, second, 0, TrainOptions{}))
}

// testdata/format1 is a run as format 1 stores it. It must open in every later release.
func TestFormat1Opens(t *testing.T) {
	dir := copyOf(t, "testdata/format1")
	if m := must(Load(dir)); m.Classes != 2 || !m.Guidable {
		t.Errorf("got %+v", m)
	}
	if summary := must(train(t, must(OpenRun(dir)), 0, TrainOptions{})); summary.Steps != 6 || len(summary.Losses) != 6 {
		t.Errorf("it resumed to %+v", summary)
	}
	if plan := must(readText(filepath.Join(dir, planFile), Own{}.parsePlan)); !plan.Source.KeepAll || plan.Recipe.MicroBatch != plan.Recipe.Batch {
		t.Errorf("it became %+v", plan)
	}
}

// testdata/format2 is a run on captions, with every setting that format 2 added.
func TestFormat2Opens(t *testing.T) {
	dir := copyOf(t, "testdata/format2")
	if m := must(Load(dir)); !m.Guidable || m.Text.Check("white below") != nil || len(m.Text.Examples) != 2 {
		t.Errorf("got %+v", m)
	}
	summary := must(trainOn(t, must(OpenRun(dir)), captioned(), 0, TrainOptions{HeldOut: captioned()}))
	if summary.Steps != 6 || len(summary.Losses) != 6 || len(summary.HeldOutLosses) != 1 {
		t.Errorf("it resumed to %+v", summary)
	}
}

func TestModelsAreSizedToAnyImages(t *testing.T) {
	for _, s := range [][4]int{{28, 28, 1, 3}, {32, 32, 3, 3}, {64, 48, 4, 4}, {30, 20, 2, 3}, {27, 45, 1, 4}, {1, 1, 1, 1}} {
		images := &datasets.Images{Count: 1, Height: s[0], Width: s[1], Channels: s[2], Pixels: make([]uint8, s[0]*s[1]*s[2])}
		recipe := DefaultRecipe()
		recipe.Batch, recipe.Budget.Steps = 2, 1
		trainer := must(NewTrainer(open(t, cpu.Options{}), images, recipe))
		if check(t, trainer.Train(t.Context(), nil)); len(trainer.model.UNet.Widths) != s[3] {
			t.Errorf("%v gets the widths %v", s[:3], trainer.model.UNet.Widths)
		}
		trainer.Close()
	}
}

func TestBadRecipes(t *testing.T) {
	for want, edit := range map[string]func(*Recipe){
		"in_channels is 3":         func(r *Recipe) { r.UNet.InChannels = 3 },
		"out_channels is 2":        func(r *Recipe) { r.UNet.OutChannels = 2 },
		"change sample_size":       func(r *Recipe) { r.UNet.SampleSize = nn.Size{Height: 8, Width: 8} },
		"need 2 embedding rows":    func(r *Recipe) { r.UNet.ClassEmbeddings = 1 },
		"cannot be trained uncond": func(r *Recipe) { r.Unconditional = true },
		"below 1":                  func(r *Recipe) { r.Dropout = new(1.0) },
		"two weightings":           func(r *Recipe) { r.PlainLoss, r.MinSNR = true, 5 },
		"no cross-attention":       func(r *Recipe) { r.Embeddings = "clip.safetensors" },
		"the images have none":     func(r *Recipe) { r.UNet = new(r.UNet.WithCrossAttention(8)) },
		"not both":                 func(r *Recipe) { r.Budget.Time = time.Second },
	} {
		recipe := tinyRecipe(1)
		edit(&recipe)
		_, err := NewTrainer(open(t, cpu.Options{}), halves(), recipe)
		wantError(t, err, want)
	}
}
