package diffusion

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/conformance"
	"github.com/mote/mote/kernels/cpu"
)

// filled returns an 8×4 image of each value.
func filled(channels int, values ...float32) *tensor.Dense {
	var all []float32
	for _, v := range values {
		all = append(all, slices.Repeat([]float32{v}, channels*32)...)
	}
	return tensor.New(tensor.WithShape(len(values), channels, 8, 4), tensor.WithBacking(all))
}

func TestEditsFollowThePicture(t *testing.T) {
	recipe, data := tinyRecipe(600), halves()
	recipe.LearningRate, recipe.UNet.ClassEmbeddings, data.Labels, data.Classes = 5e-3, 0, nil, 0
	device := open(t, cpu.Options{})
	trainer := must(NewTrainer(device, data, recipe))
	defer trainer.Close()
	check(t, trainer.Train(t.Context(), nil))
	m := must(trainer.Model())

	// The model draws either half white. Of 20 images, how many have it on top?
	onTop := func(edit *Edit) (count int) {
		images := must(m.Sample(t.Context(), device, SampleOptions{Count: 20, Edit: edit})).Float32s()
		for image := range slices.Chunk(images, 32) {
			if slices.Min(image[:16]) > 0 && slices.Max(image[16:]) < 0 {
				count++
			}
		}
		return count
	}
	faint, hint, mask := filled(1, 0.5), filled(1, 1), filled(1, 1)
	copy(faint.Float32s()[16:], filled(1, -0.5).Float32s())
	clear(mask.Float32s()[:16])
	if n := onTop(nil); n < 4 || n > 16 {
		t.Errorf("from noise: %d", n)
	}
	if n := onTop(&Edit{Pictures: faint, Strength: 0.25}); n != 20 {
		t.Errorf("from a faint picture: %d", n)
	}
	if n := onTop(&Edit{Pictures: hint, Strength: 1, Masks: mask}); n != 20 {
		t.Errorf("below a white half: %d", n)
	}
}

func TestTheEndsOfAnEdit(t *testing.T) {
	m, device := must(Load("testdata/ddpm")), open(t, cpu.Options{})
	m.Schedule.SetAlphaToOne = false
	draw := func(s Solver, edit *Edit) *tensor.Dense {
		s.Steps = 4
		return must(m.Sample(t.Context(), device, SampleOptions{Count: 3, Batch: 2, Solver: s, Edit: edit}))
	}
	pictures, masks := draw(Solver{Eta: 1}, nil), tensor.New(tensor.Of(tensor.Float32), tensor.WithShape(2, 1, 10, 10))
	for i := range masks.Float32s() {
		masks.Float32s()[i] = float32(i % 7 % 2)
	}
	for _, s := range everySolver {
		if got := draw(s, &Edit{Pictures: pictures}); !got.Eq(pictures) {
			t.Errorf("%+v: a strength of 0 changed the pictures", s)
		}
		if got := draw(s, &Edit{Pictures: pictures, Strength: 1}); !got.Eq(draw(s, nil)) {
			t.Errorf("%+v: a strength of 1 left something of the pictures", s)
		}
		// One timestep, of σ = 0.01, is fewer than the steps.
		if e := conformance.Error(draw(s, &Edit{Pictures: pictures, Strength: 0.001}).Float32s(), pictures.Float32s()); !(e > 0 && e < 0.05) {
			t.Errorf("%+v: the least strength changed the pictures by %.2g", s, e)
		}
		var changed [2]int
		for i, v := range draw(s, &Edit{Pictures: pictures, Strength: 0.8, Masks: masks}).Float32s() {
			if v != pictures.Float32s()[i] {
				changed[int(masks.Float32s()[i/300%2*100+i%100])]++
			}
		}
		if changed[0] != 0 || changed[1] < 100 {
			t.Errorf("%+v: inpainting changed %d kept values and %d painted ones", s, changed[0], changed[1])
		}
	}
}

func TestAWalkPassesThroughItsSeeds(t *testing.T) {
	m, device := trained(t, tinyRecipe(10)), open(t, cpu.Options{})
	seeds, solver := []uint64{7, 3, 9}, Solver{Method: DPM, Eta: 1, Steps: 4}
	walks := must(m.Sample(t.Context(), device, SampleOptions{Count: 10, Batch: 3, Solver: solver, Walk: &Walk{Seeds: seeds, Frames: 5}})).Float32s()
	for i, seed := range seeds {
		want := must(m.Sample(t.Context(), device, SampleOptions{Count: 2, Solver: solver, Seed: seed})).Float32s()
		for walk := range 2 {
			if !slices.Equal(nth(walks, 5*walk+2*i, 32), nth(want, walk, 32)) {
				t.Errorf("walk %d misses seed %d", walk, seed)
			}
		}
	}
}

func TestAWalkKeepsItsNoiseStandardAndMovesEvenly(t *testing.T) {
	const n, frames = 10_000, 7
	for _, c := range []struct {
		seeds []uint64
		angle float64
	}{{[]uint64{1, 2}, math.Pi / 2 / (frames - 1)}, {[]uint64{4, 4}, 0}} {
		o, last := SampleOptions{Walk: &Walk{Seeds: c.seeds, Frames: frames}}, make([]float32, n)
		for frame := range frames {
			noise := make([]float32, n)
			o.startNoise(noise, make([]float32, n), frame)
			if size := norm(noise) / math.Sqrt(n); !(math.Abs(size-1) < 0.03) {
				t.Errorf("frame %d of %v has noise of size %.3f", frame, c.seeds, size)
			}
			for i := range last {
				last[i] -= noise[i]
			}
			if chord := norm(last) / math.Sqrt(n); frame > 0 && !(math.Abs(chord-2*math.Sin(c.angle/2)) < 0.01) {
				t.Errorf("frame %d of %v is %.3f from the last", frame, c.seeds, chord)
			}
			last = noise
		}
	}
}
