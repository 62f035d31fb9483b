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

// subject is what a job is about. The zero subject is a function of the caller's, whose program cannot be kept.
type subject struct {
	of     any       // a family, or a distribution that takes vectors
	values []float64 // a family's parameters
	shapes int       // how many of the first are constants in the code
}

func (d Distribution) subject() subject { return subject{d.Family, d.Values, d.shapes} }

type task int

const (
	drawing task = iota
	weighing
	inverting
	transforming
)

type jobKey struct {
	of         any
	task       task
	parameters int
	shapes     [2]uint64
}

// jobSource is what may change between the runs of a program.
type jobSource struct {
	seed   uint64
	values []float64
}

var jobs spread.Shelf[jobKey, jobSource, *spread.Job]

// job returns the program that a step records, given the parameters and what returns the seed.
func (s subject) job(t task, seed uint64, step func(c calc, p []value, seed func(int) uint64)) (job *spread.Job, done func()) {
	var key jobKey
	shapes := s.values[:min(s.shapes, len(s.values))]
	if s.of != nil {
		key = jobKey{of: s.of, task: t, parameters: len(s.values)}
	}
	for i, v := range shapes {
		key.shapes[i] = math.Float64bits(v)
	}
	return jobs.Take(key, jobSource{seed, s.values}, func(from *jobSource) *spread.Job {
		c := calc{newBuilder()}
		p, table := Distribution{Values: shapes}.Constants(c.Builder), c.Param(1, len(s.values), func(int) []float64 { return from.values })
		for i := len(p); i < table.Cols; i++ {
			p = append(p, table.Get(lanes.I(i)))
		}
		step(c, p, func(int) uint64 { return from.seed })
		return spread.New(c.Finish())
	})
}

func newBuilder() *lanes.Builder {
	b := lanes.NewBuilder(1, false)
	b.Unroll = 16
	return b
}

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

// together is how many draws a step makes. Random numbers come in pairs, and the work on one draw fills the waits of another.
const together = 4

func (s subject) sampleNumbers(ctx context.Context, device lanes.Runner, seed uint64, n int, draw func(*lanes.Builder, *lanes.Random, ...value) value) (*tensor.Dense, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	values, err := s.sample(ctx, device, seed, (n+together-1)/together, together, func(b *lanes.Builder, r *lanes.Random, p []value) lanes.Array {
		row := b.NewArray(1, together)
		for i := range together {
			row.Put(lanes.I(i), draw(b, r, p...))
		}
		return row
	})
	if err != nil {
		return nil, err
	}
	return dense(values[:n], n), nil
}

// sample returns n random rows.
func (s subject) sample(ctx context.Context, device lanes.Runner, seed uint64, n, width int, draw func(*lanes.Builder, *lanes.Random, []value) lanes.Array) ([]float64, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	values, err := memory.Floats("the sample", n*width)
	if err != nil {
		return nil, err
	}
	job, done := s.job(drawing, seed, func(c calc, p []value, seed func(int) uint64) {
		state := c.State(1, 1, lanes.Filled(1, 0))
		number := state.Get(lanes.I(0))
		row := draw(c.Builder, c.NewRandomByModel(seed, uint32(philox.Draws), number, c.Const(0)), p)
		c.Write(0, row)
		state.Put(lanes.I(0), c.plus(number, 1))
		c.watchForNaN(row)
	})
	defer done()
	if err := job.Each(ctx, device, n, func(state []float64, first int) { state[0] = float64(first) }, values); err != nil {
		return nil, err
	}
	if f, ok := s.of.(*Family); ok && sawNaN(job) != nil {
		return nil, fmt.Errorf("the draws of %v overflow: rescale it, so that its parameters are from 1e-150 to 1e150", Distribution{f, s.values})
	}
	return values, nil
}

// ofNumber is a function of a number and the parameters.
type ofNumber func(b *lanes.Builder, x value, p ...value) value

func (s subject) applyToNumbers(ctx context.Context, device lanes.Runner, t task, xs []float64, f ofNumber) ([]float64, error) {
	return s.apply(ctx, device, t, xs, 1, func(b *lanes.Builder, x lanes.Array, p []value) value { return f(b, x.Get(lanes.I(0)), p...) })
}

// apply returns a function of each row.
func (s subject) apply(ctx context.Context, device lanes.Runner, t task, rows []float64, width int, f func(*lanes.Builder, lanes.Array, []value) value) ([]float64, error) {
	results, err := memory.Floats("the result", len(rows)/width)
	if err != nil || len(results) == 0 {
		return results, err
	}
	job, done := s.job(t, 0, func(c calc, p []value, _ func(int) uint64) {
		c.Write(1, c.Scalar(f(c.Builder, c.Read(0, 1, width), p)))
	})
	defer done()
	return results, job.Each(ctx, device, len(results), nil, rows, results)
}

// transform replaces each u by its quantile. A NaN is an error.
func (s subject) transform(ctx context.Context, device lanes.Runner, us []float64, quantile Function) error {
	job, done := s.job(transforming, 0, func(c calc, _ []value, _ func(int) uint64) {
		culprit, u := c.State(1, 1, lanes.Filled(1, 0)), c.Read(0, 1, 1).Get(lanes.I(0))
		x := quantile(c.Builder, u)
		c.Write(0, c.Scalar(x))
		culprit.Put(lanes.I(0), c.Select(lanes.Missing(x), u, culprit.Get(lanes.I(0))))
		c.watchForNaN(c.Scalar(x))
	})
	defer done()
	if err := job.Each(ctx, device, len(us), nil, us); err != nil {
		return err
	}
	if state := sawNaN(job); state != nil {
		return fmt.Errorf("the quantile is NaN at u = %v: it must be a number for every u between 0 and 1", state[0])
	}
	return nil
}
