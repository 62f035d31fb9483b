package diffusion

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/tensorfile"
)

var halvesCaptions = []string{"white on top", "White below!"}

// captioned is halves, with captions in place of classes.
func captioned() *datasets.Images {
	images := halves()
	images.Labels, images.Classes, images.Captions = nil, 0, slices.Repeat(halvesCaptions, 5)
	return images
}

func textRecipe(steps int) Recipe {
	r := tinyRecipe(steps)
	r.UNet.ClassEmbeddings, r.LearningRate = 0, 5e-3
	r.UNet = new(r.UNet.WithCrossAttention(8))
	return r
}

// embeddingsOf writes a file in which text i is a unit vector along axis i.
func embeddingsOf(t *testing.T, width int, texts ...string) string {
	file, path := tensorfile.File{Tensors: map[string]*tensor.Dense{}}, filepath.Join(t.TempDir(), "clip.safetensors")
	for i, text := range texts {
		values := make([]float32, width)
		values[i], file.Tensors[text] = 3, tensor.New(tensor.WithShape(1, width), tensor.WithBacking(values))
	}
	check(t, file.Write(path))
	return path
}

func runOn(t *testing.T, run *Run, images *datasets.Images, options TrainOptions) error {
	_, err := trainOn(t, run, images, 0, options)
	return err
}

func TestPromptsChooseTheImage(t *testing.T) {
	for _, embeddings := range []string{"", embeddingsOf(t, 8, halvesCaptions...)} {
		recipe, dir := textRecipe(600), t.TempDir()
		recipe.Embeddings = embeddings
		check(t, runOn(t, must(CreateRun(dir, Source{}, recipe)), captioned(), TrainOptions{}))
		m := must(Load(dir))
		if wantHalves(t, m, SampleOptions{Prompts: halvesCaptions}); embeddings != "" {
			wantError(t, m.UseEmbeddings(embeddingsOf(t, 9, "up")), "9 wide")
			check(t, m.UseEmbeddings(embeddingsOf(t, 8, "up", "down")))
			wantHalves(t, m, SampleOptions{Prompts: []string{"up", "down"}})
		}
	}
}

func TestEmbeddingsMustCoverTheCaptionsAndStayTheSame(t *testing.T) {
	recipe, dir := textRecipe(1), t.TempDir()
	recipe.Embeddings = embeddingsOf(t, 8, halvesCaptions[0])
	wantError(t, runOn(t, must(CreateRun(dir, Source{}, recipe)), captioned(), TrainOptions{}), `no embedding for "White below!"`)
	recipe.Embeddings = embeddingsOf(t, 8, halvesCaptions...)
	check(t, runOn(t, must(CreateRun(dir, Source{}, recipe)), captioned(), TrainOptions{}))
	check(t, runOn(t, must(OpenRun(dir)), captioned(), TrainOptions{Embeddings: embeddingsOf(t, 8, halvesCaptions...)}))
	wantError(t, runOn(t, must(OpenRun(dir)), captioned(), TrainOptions{Embeddings: embeddingsOf(t, 8, halvesCaptions[1], halvesCaptions[0])}), "other embeddings")
}

func TestEveryFeatureResumesToTheSameBytes(t *testing.T) {
	recipe, whole, broken := textRecipe(6), t.TempDir(), t.TempDir()
	recipe.Flip, recipe.Dropout, recipe.Fourier, recipe.MinSNR, recipe.MicroBatch = true, new(0.1), true, 5, 3
	recipe.Schedule.Prediction = PredictVelocity
	options := TrainOptions{HeldOut: captioned()}
	check(t, runOn(t, must(CreateRun(whole, Source{}, recipe)), captioned(), options))
	_, err := trainOn(t, must(CreateRun(broken, Source{}, recipe)), captioned(), 2, options)
	wantError(t, err, "canceled")
	if check(t, runOn(t, must(OpenRun(broken)), captioned(), options)); !maps.Equal(contents(t, broken), contents(t, whole)) {
		t.Error("the folders differ")
	}
}
