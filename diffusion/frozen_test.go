package diffusion

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets/hub"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/internal/tensorfile"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

// copyOfEncoder returns a folder with one of package text's fixtures, which are 8 wide.
func copyOfEncoder(t *testing.T, fixture string) string {
	dir := filepath.Join(t.TempDir(), "encoder")
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("text", "testdata", fixture))))
	return dir
}

// writeVAE writes an autoencoder that halves grey pictures, with random weights.
func writeVAE(t *testing.T, dir string, seed uint64) string {
	const config = `{"_class_name": "AutoencoderKL", "in_channels": 1, "out_channels": 1, "latent_channels": 2, "scaling_factor": 3,
		"block_out_channels": [4, 4], "norm_num_groups": 2,
		"down_block_types": ["DownEncoderBlock2D", "DownEncoderBlock2D"], "up_block_types": ["UpDecoderBlock2D", "UpDecoderBlock2D"]}`
	weights := must(nn.NewWeights(must(nn.AutoencoderParams(must(nn.ParseAutoencoder([]byte(config)))))))
	weights.Randomize(seed)
	file := tensorfile.File{Tensors: map[string]*tensor.Dense{}}
	export(file.Tensors, "", weights)
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o666), file.Write(filepath.Join(dir, weightsFile)))
	return dir
}

func frozenRecipe(t *testing.T, steps int) Recipe {
	r := textRecipe(steps)
	r.TextEncoder, r.VAE = copyOfEncoder(t, "clip-sd1"), writeVAE(t, t.TempDir(), 0)
	r.UNet.InChannels, r.UNet.OutChannels = 2, 2
	return r
}

func TestAFrozenEncoderChoosesTheImageAndTakesUnseenWords(t *testing.T) {
	recipe, dir, device := textRecipe(300), t.TempDir(), open(t, cpu.Options{Threads: 1})
	recipe.TextEncoder = copyOfEncoder(t, "t5-relu")
	trainer := must(NewTrainer(device, captioned(), recipe))
	defer trainer.Close()
	check(t, trainer.Train(t.Context(), nil), must(trainer.Model()).Save(dir))
	m := must(Load(dir))
	wantHalves(t, m, SampleOptions{Prompts: halvesCaptions})
	must(m.Sample(t.Context(), device, SampleOptions{Count: 1, Prompts: []string{"the sea"}}))
	long := strings.Repeat("the sea ", 30)
	_, err := m.Sample(t.Context(), device, SampleOptions{Count: 1, Prompts: []string{long}})
	wantError(t, err, "would not see")
	check(t, m.Text.Check(m.Text.Readable(long)))
}

func TestALatentModelDrawsWhatItsVAEMakesOfTheImages(t *testing.T) {
	recipe, dir, device := tinyRecipe(900), t.TempDir(), open(t, cpu.Options{Threads: 1})
	recipe.VAE, recipe.LearningRate, recipe.Flip = writeVAE(t, t.TempDir(), 0), 5e-3, true
	recipe.UNet.InChannels, recipe.UNet.OutChannels = 2, 2
	trainer := must(NewTrainer(device, halves(), recipe))
	defer trainer.Close()
	check(t, trainer.Train(t.Context(), nil), must(trainer.Model()).Save(dir))
	m := must(Load(dir))
	samples := must(m.Sample(t.Context(), device, SampleOptions{Count: 2, Guidance: new(1.0)})).Float32s()
	codec, release, err := m.Codec.(Latent).On(device, nn.Size{Height: 8, Width: 4})
	check(t, err)
	defer release()
	trips, code := make([]float32, 64), make([]float32, 16)
	for class := range 2 {
		picture := nth(trips, class, 32)
		check(t, halves().Examples().Read(picture, 4+class), codec.Encode(code, picture), codec.Decode(picture, code))
	}
	apart := conformance.Error(slices.Concat(trips[32:], trips[:32]), trips)
	if off := conformance.Error(samples, trips); !(off < apart/4) {
		t.Errorf("the samples are off by %.2g, and the classes are %.2g apart", off, apart)
	}
}

func TestFrozenPartsResumeToTheSameBytesAndFineTune(t *testing.T) {
	recipe, whole, broken := frozenRecipe(t, 4), t.TempDir(), t.TempDir()
	recipe.Flip = true
	options := TrainOptions{HeldOut: captioned()}
	check(t, runOn(t, must(CreateRun(whole, Source{}, recipe)), captioned(), options))
	_, err := trainOn(t, must(CreateRun(broken, Source{}, recipe)), captioned(), 2, options)
	wantError(t, err, "canceled")
	options.Frozen.Encoding = func(what string, _, total int) {
		if what == "images" && total > captioned().Count {
			t.Error("the training images are encoded again")
		}
	}
	if check(t, runOn(t, must(OpenRun(broken)), captioned(), options)); !maps.Equal(contents(t, broken), contents(t, whole)) {
		t.Error("the folders differ")
	}
	tuning, device := DefaultRecipe(), open(t, cpu.Options{Threads: 1})
	tuning.From = whole
	trainer := must(NewTrainer(device, captioned(), tuning))
	defer trainer.Close()
	if m, base := must(trainer.Model()), must(Load(whole)); m.Codec != base.Codec || m.Text.Frozen != base.Text.Frozen {
		t.Errorf("it tunes with %v and %v", m.Codec, m.Text.Frozen)
	}
	tuning.TextEncoder = copyOfEncoder(t, "clip-sd2")
	_, err = NewTrainer(device, captioned(), tuning)
	wantError(t, err, "differs from")
}

func TestAMissingOrChangedFrozenPartIsNoticed(t *testing.T) {
	recipe, dir, device := frozenRecipe(t, 1), t.TempDir(), open(t, cpu.Options{Threads: 1})
	check(t, runOn(t, must(CreateRun(dir, Source{}, recipe)), captioned(), TrainOptions{}))
	wantRefusal := func(text string) {
		t.Helper()
		wantError(t, runOn(t, must(OpenRun(dir)), captioned(), TrainOptions{}), text)
		wantError(t, must(Load(dir)).OpenFrozen(t.Context(), Frozen{}), text)
		_, err := must(Load(dir)).Sample(t.Context(), device, SampleOptions{Count: 1})
		wantError(t, err, text)
	}
	moved := Frozen{TextEncoder: copyOfEncoder(t, "clip-sd1"), VAE: writeVAE(t, t.TempDir(), 0)}
	writeVAE(t, recipe.VAE, 1)
	wantRefusal("its VAE, and " + recipe.VAE + " has changed")
	check(t, os.RemoveAll(recipe.VAE))
	wantRefusal("its VAE, and there is no folder")
	check(t, runOn(t, must(OpenRun(dir)), captioned(), TrainOptions{Frozen: Frozen{VAE: moved.VAE}, Budget: Budget{Steps: 2}}))

	weights := filepath.Join(recipe.TextEncoder, "text_encoder", "model.safetensors")
	content := must(os.ReadFile(weights))
	content[len(content)-2] ^= 1
	check(t, os.WriteFile(weights, content, 0o666))
	wantRefusal("its text encoder, and " + recipe.TextEncoder + " has changed")
	check(t, os.RemoveAll(recipe.TextEncoder))
	wantRefusal("its text encoder, and there is no folder")
	m := must(Load(dir))
	check(t, m.OpenFrozen(t.Context(), moved))
	must(m.Sample(t.Context(), device, SampleOptions{Count: 1}))
}

// serveAsHub serves the folders in a folder as the models of the owner "test".
func serveAsHub(t *testing.T, dir, commit string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parts := strings.SplitN(r.URL.Path, "/", 6)
		w.Header().Set("X-Repo-Commit", commit)
		content, err := os.ReadFile(filepath.Join(dir, parts[2], parts[5]))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		_, _ = w.Write(content) // The hash shows any failure.
	}))
	t.Cleanup(server.Close)
	for key, value := range map[string]string{"HF_ENDPOINT": server.URL, "HF_HUB_CACHE": t.TempDir(), "HF_HUB_OFFLINE": "0", "HF_TOKEN": "hf_secret"} {
		t.Setenv(key, value)
	}
	return server
}

func TestARunPinsAnIDAndCanItselfBeFetched(t *testing.T) {
	encoder, commit := copyOfEncoder(t, "clip-sd2"), strings.Repeat("ab", 20)
	server, dir := serveAsHub(t, filepath.Dir(encoder), commit), filepath.Join(filepath.Dir(encoder), "run")
	recipe := textRecipe(1)
	recipe.TextEncoder = "test/encoder"
	check(t, runOn(t, must(CreateRun(dir, Source{}, recipe)), captioned(), TrainOptions{}))
	if all := fmt.Sprint(contents(t, dir)); strings.Contains(all, "hf_secret") || must(ReadRecipe(dir)).TextEncoder != "test/encoder@"+commit {
		t.Error("the run holds the token, or does not hold the commit")
	}
	for range 2 { // The second time there is no hub.
		m := must(Load(must(Fetch(must(hub.Open(t.Context(), "test/run", hub.Options{}))))))
		check(t, m.OpenFrozen(t.Context(), Frozen{}))
		server.Close()
	}
}

func TestAnIDWithNoPipelineIsToldHowToConvert(t *testing.T) {
	serveAsHub(t, t.TempDir(), strings.Repeat("ab", 20))
	if _, err := Fetch(must(hub.Open(t.Context(), "test/single", hub.Options{}))); err == nil || !strings.Contains(err.Error(), "from_single_file") {
		t.Errorf("got %v", err)
	}
}
