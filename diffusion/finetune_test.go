package diffusion

import (
	"os"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels/cpu"
)

func saved(t *testing.T, m *Model) string {
	dir := t.TempDir()
	check(t, m.Save(dir))
	return dir
}

// beforeTuning returns the model with which fine-tuning starts.
func beforeTuning(t *testing.T, from string, images *datasets.Images) *Model {
	recipe := DefaultRecipe()
	recipe.From, recipe.Batch = from, 2
	trainer := must(NewTrainer(open(t, cpu.Options{}), images, recipe))
	defer trainer.Close()
	return must(trainer.Model())
}

func wantSameImages(t *testing.T, a *Model, aOptions SampleOptions, b *Model, bOptions SampleOptions) {
	t.Helper()
	draw := func(m *Model, options SampleOptions) []float32 {
		options.Count, options.Solver = 2, Solver{Method: DDIM, Steps: 2}
		return must(m.Sample(t.Context(), open(t, cpu.Options{}), options)).Float32s()
	}
	if off := conformance.Error(draw(a, aOptions), draw(b, bOptions)); !(off < 1e-3) {
		t.Errorf("the images differ by %g", off)
	}
}

func TestFineTuningKeepsWhatClassesItCan(t *testing.T) {
	recipe := tinyRecipe(40)
	recipe.Schedule, recipe.LearningRate = cosineSchedule(), 0.01
	recipe.Schedule.Prediction = PredictVelocity
	base := trained(t, recipe)
	base.ClassNames = []string{"top", "bottom"}
	from, images, noClass := saved(t, base), halves(), SampleOptions{Guidance: new(0.0)}
	if !sameModel(beforeTuning(t, from, images), base) {
		t.Error("on the same classes it starts from another model")
	}

	images.Classes, images.ClassNames = 3, []string{"bottom", "new", "top"}
	m := beforeTuning(t, from, images)
	wantSameImages(t, m, SampleOptions{Class: new(0)}, base, SampleOptions{Class: new(1)})
	wantSameImages(t, m, noClass, base, noClass)

	images.Labels, images.Classes, images.ClassNames = nil, 0, nil
	m = beforeTuning(t, from, images)
	wantSameImages(t, m, SampleOptions{}, base, noClass)
	wantSameImages(t, beforeTuning(t, saved(t, m), halves()), noClass, base, noClass)
}

func TestFineTuningOthersCheckpointsAtAnotherSize(t *testing.T) {
	for _, from := range []string{"testdata/ddpm", "testdata/plain", "testdata/adagn", "testdata/scaled"} {
		base := must(Load(from))
		side, channels := 3*base.UNet.SizeMultiple(), base.UNet.InChannels
		images := &datasets.Images{Count: 1, Height: side, Width: side, Channels: channels, Pixels: make([]uint8, side*side*channels)}
		if m := beforeTuning(t, from, images); m.UNet.SampleSize.Width != side || !slices.Equal(m.Weights.Get("conv_out.weight").Float32s(), base.Weights.Get("conv_out.weight").Float32s()) {
			t.Errorf("%s became %+v", from, m.UNet)
		}
		images.Height, images.Width = side*side, 1
		if m := beforeTuning(t, from, images); m.Shape(1).Width != 1 || m.UNet.SampleSize.Width != base.UNet.SizeMultiple() {
			t.Errorf("%s draws %v on %v", from, m.Shape(1), m.UNet.SampleSize)
		}
	}
}

func TestFineTuningLearnsNewWords(t *testing.T) {
	trainer, _ := trainedOn(t, open(t, cpu.Options{}), captioned(), textRecipe(20))
	base, images, prompt := must(trainer.Model()), captioned(), SampleOptions{Prompts: halvesCaptions}
	images.Captions = slices.Repeat([]string{"a bright top"}, 10)
	m := beforeTuning(t, saved(t, base), images)
	wantSameImages(t, m, prompt, base, prompt)
	check(t, m.Text.Check("bright below"))
}

func TestAFineTunedRunResumesWithoutItsBase(t *testing.T) {
	recipe, dir := DefaultRecipe(), t.TempDir()
	recipe.From, recipe.Batch, recipe.Budget.Steps = finishedRun(t, 1), 3, 4
	_, err := train(t, must(CreateRun(dir, Source{}, recipe)), 2, TrainOptions{})
	wantError(t, err, "canceled")
	whole := t.TempDir()
	must(train(t, must(CreateRun(whole, Source{}, recipe)), 0, TrainOptions{}))
	check(t, os.RemoveAll(recipe.From))
	if must(train(t, must(OpenRun(dir)), 0, TrainOptions{})); !sameModel(must(Load(dir)), must(Load(whole))) {
		t.Error("it ended with another model")
	}
}

func TestFineTuningAnothersTextModel(t *testing.T) {
	recipe := DefaultRecipe()
	recipe.From, recipe.Batch, recipe.Budget.Steps = "testdata/cross", 2, 1
	c := must(Load(recipe.From)).UNet
	images := &datasets.Images{Count: 1, Height: c.SampleSize.Height, Width: c.SampleSize.Width, Channels: c.InChannels, Captions: []string{"black"}}
	images.Pixels = make([]uint8, images.ImageSize())
	for _, recipe.Embeddings = range []string{"", embeddingsOf(t, int(c.ContextWidth), "black")} {
		trainer, _ := trainedOn(t, open(t, cpu.Options{}), images, recipe)
		if m := must(Load(saved(t, must(trainer.Model())))); !m.Guidable || m.Text.Learnt() != (recipe.Embeddings == "") {
			t.Errorf("with the embeddings %q, got %+v", recipe.Embeddings, m)
		}
	}
}
