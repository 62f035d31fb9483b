package dist

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Distribution is a family with a value for each parameter.
type Distribution struct {
	*Family
	Values []float64
}

// New returns the distribution of that name, such as New("gamma", 2, 3).
func New(name string, parameters ...float64) (Distribution, error) {
	f, ok := Named(name)
	if !ok {
		return Distribution{}, fmt.Errorf("there is no distribution %q: choose from %s", name, strings.Join(Names(), ", "))
	}
	if err := f.CheckParameters(parameters...); err != nil {
		return Distribution{}, err
	}
	return Distribution{f, slices.Clone(parameters)}, nil
}

// String returns the distribution as it is written, such as "gamma(2, 3)".
func (d Distribution) String() string {
	return d.Name + "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(d.Values), "[]"), " ", ", ") + ")"
}

// Constants returns the parameters, for the methods of the [Family].
func (d Distribution) Constants(b *lanes.Builder) []lanes.Value {
	p := make([]value, len(d.Values))
	for i, v := range d.Values {
		p[i] = b.Const(v)
	}
	return p
}

// Sample returns a vector of n draws, for n from 1 to [MostDraws].
func (d Distribution) Sample(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
	draws, err := sampleNumbers(ctx, device, seed, n, func(b *lanes.Builder, r *lanes.Random) value { return d.Draw(b, r, d.Constants(b)...) })
	if err == nil && floats.HasNaN(draws.Float64s()) {
		return nil, fmt.Errorf("the draws of %v overflow: rescale it, so that its parameters are from 1e-150 to 1e150", d)
	}
	return draws, err
}

// LogDensities returns [Family.LogDensity] of each x.
func (d Distribution) LogDensities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return Function(func(b *lanes.Builder, x value) value { return d.LogDensity(b, x, d.Constants(b)...) }).Apply(ctx, device, xs)
}

// Quantiles returns [Family.Quantile] of each u.
func (d Distribution) Quantiles(ctx context.Context, device lanes.Runner, us []float64) ([]float64, error) {
	return Function(d.Inverse).Apply(ctx, device, us)
}

// Inverse is [Family.Quantile] with the parameters filled in, and so a [Function].
func (d Distribution) Inverse(b *lanes.Builder, u lanes.Value) lanes.Value {
	return d.Quantile(b, u, d.Constants(b)...)
}

// Function records a function of one number in a lane program.
type Function func(b *lanes.Builder, x lanes.Value) lanes.Value

// Apply returns the function of each x.
func (f Function) Apply(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return apply(ctx, device, xs, 1, f.ofRow)
}

func (f Function) ofRow(b *lanes.Builder, x lanes.Array) value { return f(b, x.Get(lanes.I(0))) }

// Transform replaces each u by its quantile, which is this function of it. A NaN is an error.
func (f Function) Transform(ctx context.Context, device lanes.Runner, us []float64) error {
	p := mapping(1, f.ofRow)
	xs := make([]float64, min(len(us), 1<<22))
	for part := range slices.Chunk(us, 1<<22) {
		if err := lanes.Run(ctx, device, spread(p, len(part), stepsByLane, part, xs)); err != nil {
			return err
		}
		if bad := slices.IndexFunc(xs[:len(part)], math.IsNaN); bad >= 0 {
			return fmt.Errorf("the quantile is NaN at u = %v: it must be a number for every u between 0 and 1", part[bad])
		}
		copy(part, xs)
	}
	return nil
}

// InverseTransform returns a vector of n draws, each the quantile of a number that is uniform
// on (0, 1). A quantile that is NaN is an error.
func InverseTransform(ctx context.Context, device lanes.Runner, quantile Function, seed uint64, n int) (*tensor.Dense, error) {
	draws, err := sampleNumbers(ctx, device, seed, n, func(_ *lanes.Builder, r *lanes.Random) value { return r.Uniform() })
	if err != nil {
		return nil, err
	}
	if err := quantile.Transform(ctx, device, draws.Float64s()); err != nil {
		return nil, err
	}
	return draws, nil
}

// MostDraws is how many draws one seed has.
const MostDraws = 1 << 32

func checkCount(n int) error {
	if n < 1 || int64(n) > MostDraws {
		return fmt.Errorf("the number of draws must be from 1 to %d, not %d", int64(MostDraws), n)
	}
	return nil
}

func dense(values []float64, shape ...int) *tensor.Dense {
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(values))
}

// together is how many draws a step makes. Random numbers come in pairs, and the work on one draw fills the waits of another.
const together = 4

func sampleNumbers(ctx context.Context, device lanes.Runner, seed uint64, n int, draw func(*lanes.Builder, *lanes.Random) value) (*tensor.Dense, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	values, err := sample(ctx, device, seed, (n+together-1)/together, together, func(b *lanes.Builder, r *lanes.Random) lanes.Array {
		row := b.NewArray(1, together)
		for i := range together {
			row.Put(lanes.I(i), draw(b, r))
		}
		return row
	})
	if err != nil {
		return nil, err
	}
	return dense(values[:n], n), nil
}

// sample returns n random rows.
func sample(ctx context.Context, device lanes.Runner, seed uint64, n, width int, draw func(*lanes.Builder, *lanes.Random) lanes.Array) ([]float64, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	values, err := memory.Floats("the sample", n*width)
	if err != nil {
		return nil, err
	}
	b := newBuilder()
	state := b.State(1, 1, lanes.Filled(1, 0))
	row := state.Get(lanes.I(0))
	b.Write(0, draw(b, b.NewRandom(seed, uint32(philox.Draws), row, b.Const(0))))
	state.Put(lanes.I(0), b.Add(row, b.Const(1)))
	job := spread(b.Finish(), n, stepsByLane, values)
	for _, first := range job.Streams[0].Starts {
		job.Passes[0].Initial = append(job.Passes[0].Initial, float64(first))
	}
	return values, lanes.Run(ctx, device, job)
}

// apply returns a function of each row.
func apply(ctx context.Context, device lanes.Runner, rows []float64, width int, f func(*lanes.Builder, lanes.Array) value) ([]float64, error) {
	results, err := memory.Floats("the result", len(rows)/width)
	if err != nil || len(results) == 0 {
		return results, err
	}
	return results, lanes.Run(ctx, device, spread(mapping(width, f), len(results), stepsByLane, rows, results))
}

func mapping(width int, f func(*lanes.Builder, lanes.Array) value) *lanes.Program {
	b := newBuilder()
	b.Write(1, b.Scalar(f(b, b.Read(0, 1, width))))
	return b.Finish()
}

func newBuilder() *lanes.Builder {
	b := lanes.NewBuilder(1, false)
	b.Unroll = 16
	return b
}

// stepsByLane is enough that a CPU spends little on starting a lane. It is odd to keep lanes apart in a cache.
const stepsByLane = 127

// spread cuts n rows of some streams into runs of about that many steps, one for each lane, up to enough lanes to fill a GPU.
func spread(p *lanes.Program, n, steps int, streams ...[]float64) lanes.Job {
	const mostLanes, fewestLanes = 1 << 18, 64
	count := min(max(n/steps, min(n, fewestLanes)), mostLanes)
	job, starts := lanes.Job{Lengths: make([]int, count), Passes: []lanes.Pass{{Program: p}}}, make([]int, count)
	for lane := range count {
		starts[lane] = lane * n / count
		job.Lengths[lane] = (lane+1)*n/count - starts[lane]
	}
	for _, values := range streams {
		job.Streams = append(job.Streams, lanes.Stream{Values: values, Starts: starts})
	}
	return job
}
