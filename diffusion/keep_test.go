package diffusion

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/mote/mote/kernels/cpu"
)

func TestKeptModelsAreThoseOfTheirSteps(t *testing.T) {
	recipe := tinyRecipe(7)
	recipe.Decay = 0 // So a longer run passes through the end of a shorter one.
	dir, short := t.TempDir(), t.TempDir()
	_, _ = train(t, must(CreateRun(dir, Source{}, recipe)), 4, TrainOptions{HeldOut: halves(), Keep: Keep{Best: true, Every: 3}})
	summary := must(train(t, must(OpenRun(dir)), 0, TrainOptions{HeldOut: halves()}))
	recipe.Budget.Steps = 6
	must(train(t, must(CreateRun(short, Source{}, recipe)), 0, TrainOptions{}))
	sixth := filepath.Join(dir, keptDir, "step-0000006")
	for kept, want := range map[string]string{sixth: short, filepath.Join(dir, bestDir): dir} {
		if !maps.Equal(contents(t, filepath.Join(kept, unetDir)), contents(t, filepath.Join(want, unetDir))) || RunOf(kept) != dir {
			t.Errorf("%s is another model, or of the run %s", kept, RunOf(kept))
		}
	}
	best := must(ReadBest(dir))
	if len(must(os.ReadDir(filepath.Dir(sixth)))) != 2 || best.Step != 7 || !(math.Abs(best.HeldOutLoss-summary.HeldOutLosses[7]) < 1e-5) {
		t.Errorf("it kept other steps, or the best is %+v", best)
	}
	for _, c := range []struct {
		record      float64
		steps, want int
	}{{0, 8, 7}, {100, 9, 9}} {
		best.HeldOutLoss = c.record
		check(t, os.WriteFile(filepath.Join(dir, bestDir, bestFile), must(indented(best)), 0o666))
		must(train(t, must(OpenRun(dir)), 0, TrainOptions{HeldOut: halves(), Budget: Budget{Steps: c.steps}}))
		if got := must(ReadBest(dir)).Step; got != c.want {
			t.Errorf("against a loss of %g, step %d is the best", c.record, got)
		}
	}
}

func TestARecipeFileSetsWhatARunRecords(t *testing.T) {
	want := tinyRecipe(5)
	want.Objective, want.Dropout, want.Seed, want.Optimiser.WeightDecay = Flow{}, new(0.25), 9, 0.01
	want.Codec = Standard{Mean: []float64{1}, Deviation: []float64{2}}
	path := filepath.Join(t.TempDir(), "recipe.json")
	check(t, os.WriteFile(path, must(indented(want)), 0o666))
	if got := must(LoadRecipe(path)); !reflect.DeepEqual(must(indented(got)), must(indented(want))) {
		t.Errorf("got %s", must(indented(got)))
	}
}

// Ho et al. give 35.7 million parameters in their appendix B.
func TestTheExampleIsThePapersNetwork(t *testing.T) {
	r, count := must(LoadRecipe("../examples/ddpm_cifar10.json")), 0
	for _, p := range must(r.UNet.Params()) {
		count += sizeOf(p.Shape)
	}
	if count/100_000 != 357 || r.learningRate(799_999, 0.999) != 2e-4 {
		t.Errorf("it has %d parameters, and the recipe %+v", count, r)
	}
}

func TestANegativePromptTakesThePlaceOfTheEmptyOne(t *testing.T) {
	dir := t.TempDir()
	check(t, runOn(t, must(CreateRun(dir, Source{}, textRecipe(10))), captioned(), TrainOptions{}))
	m, device := must(Load(dir)), open(t, cpu.Options{})
	// At a guidance of 0 only the negative prompt is left.
	options := SampleOptions{Count: 2, Prompts: halvesCaptions[:1], Negative: halvesCaptions[1], Guidance: new(0.0)}
	got := must(m.Sample(t.Context(), device, options)).Float32s()
	distance := func(prompt string) (most float64) {
		for i, v := range must(m.Sample(t.Context(), device, SampleOptions{Count: 2, Prompts: []string{prompt}, Guidance: new(1.0)})).Float32s() {
			most = max(most, math.Abs(float64(v-got[i])))
		}
		return most
	}
	if own, empty := distance(options.Negative), distance(""); !(own < 1e-5 && empty > 1e-4) {
		t.Errorf("the samples are %g from those of the negative prompt, and %g from those of the empty one", own, empty)
	}
}
