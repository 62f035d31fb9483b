package dist

import (
	"context"
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/spread"
)

// MaxDraws is how many draws one seed has.
const MaxDraws = 1 << 32

func checkCount(n int) error {
	if n < 1 || int64(n) > MaxDraws {
		return fmt.Errorf("the number of draws must be from 1 to %d, not %d", int64(MaxDraws), n)
	}
	return nil
}

func dense(values []float64, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
}

// newJob compiles a step that takes one item. Its layout must not depend on how many there are.
func newJob(step func(c calc)) *spread.Job {
	return spread.New(lanes.Compile(lanes.Step{Record: func(b *lanes.Builder) { step(calc{Builder: b}) }}, lanes.Many))
}

// watchForNaN adds a word to the state, which turns NaN when one of a row's numbers does.
func (c calc) watchForNaN(row lanes.Array) {
	seen := c.State(1, 1, lanes.Filled(1, 0))
	c.For(row.Cols, func(j lanes.Index) { seen.Put(lanes.I(0), c.keepNaN(row.Get(j), seen.Get(lanes.I(0)))) })
}

// sawNaN returns the state of the first lane in which that word, which must be the last, has turned. It is nil if there is none.
func sawNaN(job *spread.Job) []float64 {
	for i := range job.Lanes() {
		if state := job.Lane(i); math.IsNaN(state[len(state)-1]) {
			return state
		}
	}
	return nil
}

// sample returns n random rows, and whether any has a NaN.
func sample(ctx context.Context, device lanes.Runner, seed uint64, n, width int, draw rowDraw) ([]float64, bool, error) {
	if err := checkCount(n); err != nil {
		return nil, false, err
	}
	values, err := memory.Result("the sample", nil, n*width)
	if err != nil {
		return nil, false, err
	}
	job := newJob(func(c calc) {
		state := c.State(1, 1, lanes.Filled(1, 0))
		number := state.Get(lanes.I(0))
		row := draw(c.Builder, c.NewRandom(seed, uint32(philox.Draws), number, c.Const(0)))
		c.Write(0, row)
		state.Put(lanes.I(0), c.plus(number, 1))
		c.watchForNaN(row)
	})
	err = job.Each(ctx, device, n, func(state []float64, first int) { state[0] = float64(first) }, values)
	return values, sawNaN(job) != nil, err
}

type rowDraw func(*lanes.Builder, *lanes.Random) lanes.Array

// apply returns a function of each row.
func apply(ctx context.Context, device lanes.Runner, rows []float64, width int, f func(calc, lanes.Array) value) ([]float64, error) {
	results, err := memory.Result("the result", nil, len(rows)/width)
	if err != nil || len(results) == 0 {
		return results, err
	}
	job := newJob(func(c calc) { c.Write(1, c.Scalar(f(c, c.Read(0, 1, width)))) })
	return results, job.Each(ctx, device, len(results), nil, rows, results)
}

// Function records a function of one number in a lane program.
type Function func(b *lanes.Builder, x lanes.Value) lanes.Value

// Apply returns the function of each x.
func (f Function) Apply(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return apply(ctx, device, xs, 1, func(c calc, x lanes.Array) value { return f(c.Builder, x.Get(lanes.I(0))) })
}

// Transform replaces each u by its quantile, which is this function of it. A NaN is an error.
func (f Function) Transform(ctx context.Context, device lanes.Runner, us []float64) error {
	job := newJob(func(c calc) {
		culprit := c.State(1, 1, lanes.Filled(1, 0))
		u := c.Read(0, 1, 1).Get(lanes.I(0))
		x := f(c.Builder, u)
		c.Write(0, c.Scalar(x))
		culprit.Put(lanes.I(0), c.Select(lanes.IsNaN(x), u, culprit.Get(lanes.I(0))))
		c.watchForNaN(c.Scalar(x))
	})
	if err := job.Each(ctx, device, len(us), nil, us); err != nil {
		return err
	}
	if state := sawNaN(job); state != nil {
		return fmt.Errorf("the quantile is NaN at u = %v: it must be a number for every u between 0 and 1", state[0])
	}
	return nil
}

// InverseTransform returns a vector of n draws, each the quantile of a number that is uniform
// on (0, 1). A quantile that is NaN is an error.
func InverseTransform(ctx context.Context, device lanes.Runner, quantile Function, seed uint64, n int) (*tensor.Dense, error) {
	draws, err := Distribution{uniform, []float64{0, 1}}.Sample(ctx, device, seed, n)
	if err != nil {
		return nil, err
	}
	if err := quantile.Transform(ctx, device, draws.Float64s()); err != nil {
		return nil, err
	}
	return draws, nil
}
