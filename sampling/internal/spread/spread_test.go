package spread

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// multiples writes each item's number times a factor.
func multiples(factor float64) *Job {
	b := lanes.NewBuilder(1, false)
	state := b.State(1, 1, lanes.Filled(1, 0))
	b.Write(0, b.Scalar(b.Mul(state.Get(lanes.I(0)), b.Const(factor))))
	state.Put(lanes.I(0), b.Add(state.Get(lanes.I(0)), b.Const(1)))
	return New(b.Finish())
}

func TestEveryItemRunsOnce(t *testing.T) {
	device, err := cpu.New(cpu.Options{Threads: 3})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = device.Close() })
	rapid.Check(t, func(t *rapid.T) {
		n, factor := rapid.IntRange(0, 50_000).Draw(t, "n"), rapid.IntRange(0, 3).Draw(t, "factor")
		job := multiples(float64(factor))
		got, want := slices.Repeat([]float64{-1}, n), make([]float64, n)
		for i := range want {
			want[i] = float64(i * factor)
		}
		job.StepsPerItem = 1 << rapid.IntRange(0, 14).Draw(t, "steps")
		if err := job.Each(t.Context(), device, n, func(state []float64, first int) { state[0] = float64(first) }, got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("the items are wrong: %v", err)
		}
	})
}
