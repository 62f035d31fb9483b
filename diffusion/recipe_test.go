package diffusion

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/nn"
)

func trainedOn(t *testing.T, device kernels.Device, images *datasets.Images, recipe Recipe) (*Trainer, []Step) {
	trainer := must(NewTrainer(device, images, recipe))
	t.Cleanup(trainer.Close)
	var all []Step
	check(t, trainer.HoldOut(images), trainer.Train(t.Context(), func(steps []Step) error {
		all = append(all, steps...)
		return nil
	}))
	return trainer, all
}

func flat(w *nn.Weights) (values []float32) {
	for _, p := range w.Params() {
		values = append(values, w.Get(p.Name).Float32s()...)
	}
	return values
}

// wantHalves wants the model to draw the images of halves.
func wantHalves(t *testing.T, m *Model, options SampleOptions) {
	t.Helper()
	options.Count, options.Guidance = 10, new(2.0)
	pixels, off := halves().Pixels, 0.0
	for i, v := range must(m.Sample(t.Context(), open(t, cpu.Options{}), options)).Float32s() {
		off += math.Abs(float64(v)-(float64(pixels[i])/127.5-1)) / float64(len(pixels))
	}
	if !(off < 0.15) {
		t.Errorf("the pixels are off by %g on average", off)
	}
}

func TestMinSNRHasThePapersWeights(t *testing.T) {
	for prediction, divisor := range map[string]func(snr float64) float64{
		PredictNoise:    func(snr float64) float64 { return snr },
		PredictVelocity: func(snr float64) float64 { return snr + 1 },
		PredictImage:    func(float64) float64 { return 1 },
	} {
		r := Recipe{Schedule: DefaultSchedule(), MinSNR: 5}
		r.Schedule.Prediction = prediction
		o, mean := newWeighting(r), 0.0
		var want []float64
		for step, alphaBar := range o.alphaBars {
			snr := alphaBar / (1 - alphaBar)
			want = append(want, min(snr, 5)/divisor(snr))
			mean += want[step] / 1000
		}
		for step := range want {
			if !(math.Abs(o.weights[step]*mean/want[step]-1) < 1e-9) || o.timestep((float64(step)+0.5)/1000) != step {
				t.Fatalf("%s: timestep %d has the weight %g, want %g", prediction, step, o.weights[step], want[step]/mean)
			}
		}
	}
}

// The sampler's reading of each prediction is checked against diffusers, so a wrong target would draw wrong images.
func TestEachPredictionLearns(t *testing.T) {
	for _, prediction := range []string{PredictVelocity, PredictNoise} {
		recipe := tinyRecipe(300)
		recipe.Schedule.Prediction, recipe.LearningRate, recipe.Fourier = prediction, 5e-3, prediction == PredictVelocity
		wantHalves(t, trained(t, recipe), SampleOptions{})
	}
}

func TestFlipsMirrorHalfTheImages(t *testing.T) {
	images := &datasets.Images{Count: 1, Height: 2, Width: 2, Channels: 2, Pixels: []uint8{1, 2, 3, 4, 5, 6, 7, 8}}
	recipe := DefaultRecipe()
	recipe.Flip, recipe.Batch, recipe.Budget.Steps = true, 200, 1
	trainer := must(NewTrainer(open(t, cpu.Options{}), images, recipe))
	defer trainer.Close()
	check(t, trainer.Train(t.Context(), nil))
	counts := map[[8]uint8]int{}
	for image := range slices.Chunk(bytesOf(trainer.batches.source.(*pixelSource).pixels.values), 8) {
		counts[[8]uint8(image)]++
	}
	if plain, mirrored := counts[[8]uint8(images.Pixels)], counts[[8]uint8{3, 4, 1, 2, 7, 8, 5, 6}]; plain+mirrored != 200 || min(plain, mirrored) < 75 {
		t.Errorf("got %v", counts)
	}
}

// cramped is a device with little memory.
type cramped struct {
	kernels.Device
	words int
}

func (c cramped) Alloc(words int) (kernels.Buffer, error) {
	if words > c.words {
		return nil, &kernels.OutOfMemoryError{Need: 4 * int64(words), Have: 4 * int64(c.words)}
	}
	return c.Device.Alloc(words)
}

func TestABatchInPartsChangesOnlyRounding(t *testing.T) {
	recipe, device := textRecipe(4), open(t, cpu.Options{})
	// A large epsilon keeps Adam from magnifying the rounding of gradients that are near zero.
	recipe.Batch, recipe.WarmUp, recipe.LearningRate, recipe.Optimiser.Epsilon = 101, 0, 0.01, 1e-3
	recipe.Flip, recipe.Dropout = true, new(0.2)
	results := func(device kernels.Device) (rows int, measures, weights []float32) {
		trainer, steps := trainedOn(t, device, captioned(), recipe)
		for _, s := range steps {
			measures = append(measures, float32(s.Loss), float32(s.GradientNorm))
		}
		return trainer.MicroBatch(), append(measures, float32(*steps[3].HeldOutLoss)), flat(must(trainer.net.Read(nn.Live)))
	}
	whole, measures, weights := results(device)
	rows, gotMeasures, gotWeights := results(cramped{device, 1_000_000})
	errs := []float64{conformance.Error(gotMeasures, measures), conformance.Error(gotWeights, weights)}
	if whole != 101 || rows > 50 || rows < 2 || !(slices.Max(errs) < 1e-5) {
		t.Errorf("parts of %d and %d differ by %g", whole, rows, errs)
	}
	recipe.Dropout = nil
	if _, _, plain := results(device); !(conformance.Error(plain, weights) > 1e-4) {
		t.Error("dropout changes nothing")
	}
	_, err := NewTrainer(cramped{device, 1000}, captioned(), recipe)
	wantError(t, err, "of memory")
	recipe.Batch = math.MaxInt32
	must(NewTrainer(cramped{device, 1_000_000}, captioned(), recipe)).Close()
}

func TestAStepInPartsCanBeAbandoned(t *testing.T) {
	recipe := tinyRecipe(3)
	recipe.MicroBatch = 2
	trainer := must(NewTrainer(open(t, cpu.Options{}), halves(), recipe))
	defer trainer.Close()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if steps := must(trainer.take(ended, 1)); len(steps) > 0 || !errors.Is(trainer.Train(ended, nil), context.Canceled) {
		t.Errorf("it took %v", steps)
	}
	if check(t, trainer.Train(t.Context(), nil)); !sameModel(must(trainer.Model()), trained(t, recipe)) {
		t.Error("the abandoned part changed the model")
	}
}

func TestTheHeldOutLossShowsOverfitting(t *testing.T) {
	recipe, swapped := tinyRecipe(HeldOutEvery+1), halves()
	// The error of a predicted image would come mostly from dropped labels, which the held-out loss lacks.
	recipe.LearningRate, recipe.Schedule.Prediction = 5e-3, PredictNoise
	trainer, steps := trainedOn(t, queued{open(t, cpu.Options{})}, halves(), recipe)
	for _, s := range steps {
		if (s.HeldOutLoss != nil) != (s.Number >= HeldOutEvery) {
			t.Fatalf("step %d has the held-out loss %v", s.Number, s.HeldOutLoss)
		}
	}
	if !sameModel(must(trainer.Model()), trained(t, recipe)) {
		t.Error("measuring changed the model")
	}
	slices.Reverse(swapped.Labels)
	check(t, trainer.HoldOut(swapped))
	recent := 0.0
	for _, s := range steps[len(steps)-20:] {
		recent += s.Loss / 20
	}
	if same, other := *steps[HeldOutEvery].HeldOutLoss, *must(trainer.heldOut.measure(trainer.net)); !(same > recent/2 && same < 2*recent && other > 2*same) {
		t.Errorf("the loss is %g in training, %g on the same images and %g on mislabelled ones", recent, same, other)
	}
}
