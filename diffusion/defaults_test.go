package diffusion

import (
	"bytes"
	"image/color"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/datasets/imageset"
	"github.com/mote/mote/datasets/pictures"
	"github.com/mote/mote/kernels/cpu"
)

// Flat colours far from black and white show any speckle, which clipping cannot hide there.
func TestAShortRunDrawsCleanColours(t *testing.T) {
	images := &datasets.Images{Count: 16, Height: 8, Width: 8, Channels: 3}
	for i := range images.Count {
		images.Pixels = append(images.Pixels, bytes.Repeat([]uint8{70, 140 + uint8(i), 190}, 64)...)
	}
	recipe := tinyRecipe(150)
	recipe.UNet.InChannels, recipe.UNet.OutChannels, recipe.UNet.ClassEmbeddings, recipe.LearningRate = 3, 3, 0, 5e-3
	device := open(t, cpu.Options{Threads: 1})
	trainer, _ := trainedOn(t, device, images, recipe)
	for i, v := range must(must(trainer.Model()).Sample(t.Context(), device, SampleOptions{Count: 32})).Float32s() {
		if got, want := 127.5*(float64(v)+1), []float64{70, 147.5, 190}[i/64%3]; !(math.Abs(got-want) < 12) {
			t.Fatalf("value %d has the level %.0f, want %g", i, got, want)
		}
	}
}

func TestSamplesAreLikeThePreviews(t *testing.T) {
	dir, device := finishedRun(t, 20), open(t, cpu.Options{})
	m := must(Load(dir))
	isPreview := func(options SampleOptions) bool {
		options.Classes = []int{0, 0, 0, 0, 0, 1, 1, 1, 1, 1}
		grid := must(pictures.Grid(must(m.Sample(t.Context(), device, options)), 10))
		sheet := must(png.Decode(bytes.NewReader(must(os.ReadFile(filepath.Join(dir, samplesFile))))))
		size := grid.Bounds().Size()
		for i := range size.X * size.Y { // The grid lies below the labels.
			x, y := i%size.X, i/size.X
			if color.GrayModel.Convert(sheet.At(x, y+sheet.Bounds().Dy()-size.Y)) != grid.At(x, y) {
				return false
			}
		}
		return true
	}
	if !isPreview(SampleOptions{Count: 40}) || isPreview(SampleOptions{Count: 40, Guidance: new(1.0)}) {
		t.Error("the preview is not the default's samples alone")
	}
	for set, want := range map[float64]float64{0: 1, 3.5: 3.5} {
		m.Guidance = set
		if got := must(Load(saved(t, m))).Guidance; got != want {
			t.Errorf("a guidance of %g reads back as %g", set, got)
		}
	}
	if got := must(Load("testdata/format1")).Guidance; got != 2 {
		t.Errorf("a run whose previews had a guidance of 2 has %g", got)
	}
}

func TestValuesAreClampedOnlyAsTheScheduleSays(t *testing.T) {
	m, device := must(Load("testdata/ddpm")), open(t, cpu.Options{})
	check(t, edit(m.Weights, "conv_out.weight", func(values []float32) { clear(values) }),
		m.Weights.Set("conv_out.bias", tensor.New(tensor.WithBacking([]float32{-3, 0.5, 7}))))
	m.Schedule.Prediction = PredictImage
	for limit, want := range map[float64][3]float32{0: {-3, 0.5, 7}, 1: {-1, 0.5, 1}, 4: {-3, 0.5, 4}} {
		m.Schedule.Clip, m.Schedule.ClipRange = limit > 0, max(limit, 1)
		path := filepath.Join(t.TempDir(), "x.npy")
		out := must(pictures.Create(path, m.Shape(1), 0))
		check(t, out.Write(must(m.Sample(t.Context(), device, SampleOptions{Count: 1, Solver: Solver{Steps: 1}}))), out.Commit())
		written := must(pictures.ReadFloats(path))
		again := must(m.Sample(t.Context(), device, SampleOptions{Count: 1, Edit: &Edit{Pictures: written}}))
		if v := written.Float32s(); [3]float32{v[0], v[100], v[200]} != want || !slices.Equal(again.Float32s(), v) {
			t.Errorf("at a limit of %g the values are %g, %g and %g", limit, v[0], v[100], v[200])
		}
	}
}

// testdata/format2-pictures is the plan of a run in format 2, on pictures that are now read in
// another way: 12-bit levels, a Group 4 TIFF, an odd size and captions in text files.
func TestAnEarlierRunFindsItsPictures(t *testing.T) {
	const pictures = "testdata/format2-pictures/pictures"
	dir := copyOf(t, "testdata/format2-pictures")
	for steps := 1; steps <= 2; steps++ { // the first saves the plan in the present format
		run := must(OpenRun(dir))
		images := must(imageset.Load(t.Context(), pictures, must(run.Recipe().Suit(run.Source().Options()))))
		must(trainOn(t, run, images, 0, TrainOptions{Budget: Budget{Steps: steps}}))
	}
	if m := must(Load(dir)); m.Schedule.Prediction != PredictVelocity || len(m.UNet.Widths) != 1 || m.Text != nil {
		t.Errorf("the model became %+v", m)
	}
	if must(TrainedOn(t.Context(), dir, must(imageset.Load(t.Context(), pictures, imageset.Options{})))) {
		t.Error("the pictures read as they did, so they test nothing")
	}
}
