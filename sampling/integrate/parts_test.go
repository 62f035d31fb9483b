package integrate

import (
	"sync"
	"testing"

	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/lanes"
)

func TestConcurrentRunsKeepTheirOwnFunctionsAndBounds(t *testing.T) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			height := float64(2 + i)
			p := Problem{Integrand: Func(func([]float64) float64 { return height }), Over: []Variable{between("x", 2, 2+height)}}
			for range 20 {
				if r, err := Run(t.Context(), shared, p, Options{N: 256}); err != nil || r.Estimate != height*height {
					t.Errorf("got %v and %v, want %v", r, err, height*height)
				}
			}
		})
	}
	group.Wait()
}

func TestFunctionsMayChangeBetweenRuns(t *testing.T) {
	for _, height := range []float64{2, 3, 5} {
		for _, f := range []Function{
			Func(func([]float64) float64 { return height }),
			LaneFunc(func(b *lanes.Builder, _ lanes.Array) lanes.Value { return b.Const(height) }),
		} {
			near(t, "the area", integral(t, shared, Problem{Integrand: f, Over: []Variable{between("x", 0, height)}}, Options{N: 64}).Estimate, height*height, 0)
		}
	}
}

// The quantiles are SciPy's.
func TestStudentQuantile(t *testing.T) {
	for freedom, want := range map[float64]float64{31: 2.039513446396408, 200: 1.9718962236339088, 4095: 1.9605434621072302} {
		near(t, "the quantile", studentQuantile(freedom), want, 1e-10)
	}
}

// A long run takes two points at a step. They are the same nets, so the estimate is that of single steps.
func TestPairsOfSobolPointsMakeTheSameNets(t *testing.T) {
	r := newRun(shared, problem("exp(x[1] * x[2] - x[3])", unit.times(3)), Options{N: 1 << 19}, false)
	check(t, r.prepare(t.Context()))
	d := r.design.(scrambled)
	check(t, r.advance(t.Context(), 1<<13))
	pairs := r.read().Reading
	if d.together != 2 {
		t.Fatalf("a step has %d points", d.together)
	}
	d.cursor.Together(0)
	d.together = 1
	r.design = d
	r.restart()
	check(t, r.advance(t.Context(), 1<<13))
	near(t, "the estimate", pairs.Estimate, r.read().Estimate, 1e-14)
	near(t, "the evaluations", float64(pairs.Evaluations), float64(r.done), 0)
}
