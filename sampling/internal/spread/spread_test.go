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
func multiples(factor *float64) *Job {
	b := lanes.NewBuilder(1, false)
	state, times := b.State(1, 1, lanes.Filled(1, 0)), b.Param(1, 1, func(int) []float64 { return []float64{*factor} })
	b.Write(0, b.Scalar(b.Mul(state.Get(lanes.I(0)), times.Get(lanes.I(0)))))
	state.Put(lanes.I(0), b.Add(state.Get(lanes.I(0)), b.Const(1)))
	return New(b.Finish())
}

func TestEveryItemRunsOnceWithTheLatestSource(t *testing.T) {
	device, err := cpu.New(cpu.Options{Threads: 3})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = device.Close() })
	var shelf Shelf[string, float64, *Job]
	rapid.Check(t, func(t *rapid.T) {
		n, factor := rapid.IntRange(0, 50_000).Draw(t, "n"), rapid.IntRange(0, 3).Draw(t, "factor")
		job, done := shelf.Take("multiples", float64(factor), multiples) // 0 and 1 fold into the code
		defer done()
		got, want := slices.Repeat([]float64{-1}, n), make([]float64, n)
		for i := range want {
			want[i] = float64(i * factor)
		}
		job.Work = 1 << rapid.IntRange(0, 20).Draw(t, "work")
		if err := job.Each(t.Context(), device, n, func(state []float64, first int) { state[0] = float64(first) }, got); err != nil || !slices.Equal(got, want) {
			t.Fatalf("the items are wrong: %v", err)
		}
	})
}

func TestAShelfLendsAProgramToOneCallerAndKeepsFew(t *testing.T) {
	var shelf Shelf[int, float64, *Job]
	use := func(key int) *Job {
		job, done := shelf.Take(key, 2, multiples)
		done()
		return job
	}
	first := use(1)
	held, done := shelf.Take(1, 3, multiples)
	if unnamed := use(0); held != first || use(1) == held || use(0) == unnamed {
		t.Error("a program was not kept, was lent twice, or was kept without a key")
	}
	done()
	for key := range 1000 {
		use(2 + key)
	}
	if use(1) == first {
		t.Error("the shelf forgets nothing")
	}
}
