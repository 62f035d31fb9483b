package diffusion

import (
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
)

func TestObjectives(t *testing.T) {
	for _, schedule := range []Schedule{DefaultSchedule(), cosineSchedule()} {
		for _, plain := range []bool{true, false} {
			const n = 100_000
			o, counts, mean := newWeighting(Recipe{Schedule: schedule, PlainLoss: plain}), make([]int, schedule.Timesteps), 0.0
			for i := range n {
				t := o.timestep((float64(i) + 0.5) / n)
				counts[t]++
				mean += o.weights[t] / n
			}
			least, most := slices.Min(counts), slices.Max(counts)
			if !(math.Abs(mean-1) < 1e-3) || least < 24 || plain != (least == most) {
				t.Errorf("%s, plain %v: the mean weight is %g, and timesteps come %d to %d times", schedule.Betas, plain, mean, least, most)
			}
		}
	}
}

func TestEachEpochShowsEveryImageOnce(t *testing.T) {
	b := batches{recipe: &Recipe{}, data: halves().Examples()}
	var epochs [2][]int
	for position := range 20 {
		epochs[position/10] = append(epochs[position/10], b.imageAt(position))
	}
	if all := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}; slices.Equal(epochs[0], epochs[1]) ||
		!slices.Equal(slices.Sorted(slices.Values(epochs[0])), all) || !slices.Equal(slices.Sorted(slices.Values(epochs[1])), all) {
		t.Errorf("got %v", epochs)
	}
}

// queued lets the CPU stand in for a device that works ahead.
type queued struct{ kernels.Device }

func (queued) Traits() kernels.Traits { return kernels.Traits{Queue: 8, Width: 1} }

func TestFeedingChangesNoWeight(t *testing.T) {
	want := trained(t, tinyRecipe(21))
	defer func(old int) { residentBytes = old }(residentBytes)
	residentBytes = 0
	trainer := must(NewTrainer(queued{open(t, cpu.Options{})}, halves(), tinyRecipe(21)))
	defer trainer.Close()
	seen := 0
	check(t, trainer.Train(t.Context(), func(steps []Step) error {
		for _, s := range steps {
			if seen++; s.Number != seen || !(s.Loss > 0) {
				t.Errorf("step %d is reported as %+v", seen, s)
			}
		}
		return nil
	}))
	if seen != 21 || !sameModel(must(trainer.Model()), want) {
		t.Errorf("%d steps gave another model", seen)
	}
}
