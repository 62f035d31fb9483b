package evaluate

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/diffusion"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/parallel"
)

// The energy distance of Székely and Rizzo (2013), from examples x to a reference r, is
//
//	2 mean |x − r| − mean |x − x'| − mean |r − r'|
//
// and no example is paired with itself. Its expectation is 0 if the two have one law, and positive otherwise.
// |·| is the root mean square of the values, after each channel is divided by its deviation.

// Cloud is some points, series or fields in memory, with their channels standardised.
type Cloud struct {
	scale   diffusion.Standard
	rows    [][]float64
	squares []float64 // of each row's length
}

// NewCloud reads examples. Clouds can be compared if they have the same scale.
func NewCloud(e *datasets.Examples, scale diffusion.Standard) (*Cloud, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	if _, err := scale.Shape(e.Shape); err != nil {
		return nil, err
	}
	size := e.Size()
	values, err := memory.Floats("the examples to compare", e.Count*size)
	if err != nil {
		return nil, err
	}
	c, example := &Cloud{scale: scale, rows: slices.Collect(slices.Chunk(values, size))}, make([]float32, size)
	for i, row := range c.rows {
		if err := errors.Join(e.Read(example, i), scale.Encode(example, example)); err != nil {
			return nil, err
		}
		for j, v := range example {
			row[j] = float64(v)
		}
		c.squares = append(c.squares, floats.Dot(row, row))
	}
	return c, nil
}

// distance is from row i to another cloud's row j.
func (c *Cloud) distance(i int, other *Cloud, j int) float64 {
	square := c.squares[i] + other.squares[j] - 2*floats.Dot(c.rows[i], other.rows[j])
	return math.Sqrt(max(square, 0) / float64(len(c.rows[i])))
}

// sums returns, for each row, the sum of its distances to the first rows of another cloud.
func (c *Cloud) sums(ctx context.Context, other *Cloud, rows func(i int) int) []float64 {
	sums := make([]float64, len(c.rows))
	parallel.Each(len(sums), func(i int) {
		for j := 0; j < rows(i) && (j > 0 || ctx.Err() == nil); j++ {
			sums[i] += c.distance(i, other, j)
		}
	})
	return sums
}

// TwoSample says how far some examples are from a reference.
type TwoSample struct {
	// Energy is the energy distance. EnergyError is the jackknife's standard error over the examples.
	Energy, EnergyError float64
	// Marginal is the largest Kolmogorov-Smirnov distance of any channel's values, and Channel is that one.
	Marginal float64
	Channel  int
}

// Tied reports whether two energy distances are within two standard errors of each other, so that they rank nothing.
func (d TwoSample) Tied(other TwoSample) bool {
	return !(math.Abs(d.Energy-other.Energy) > 2*math.Hypot(d.EnergyError, other.EnergyError))
}

// Compare measures the distances to the cloud from each of some others. Every cloud needs three examples.
func (c *Cloud) Compare(ctx context.Context, others ...*Cloud) ([]TwoSample, error) {
	for _, o := range append([]*Cloud{c}, others...) {
		if len(o.rows) < 3 || len(o.rows[0]) != len(c.rows[0]) {
			return nil, errors.New("a two-sample distance needs at least 3 examples in each set, all of one shape")
		}
	}
	m := float64(len(c.rows))
	within := 2 * floats.Sum(c.sums(ctx, c, func(i int) int { return i })) / (m * (m - 1))
	distances := make([]TwoSample, len(others))
	for k, o := range others {
		n := float64(len(o.rows))
		own, across := o.sums(ctx, o, func(int) int { return len(o.rows) }), o.sums(ctx, c, func(int) int { return len(c.rows) })
		without := make([]float64, len(own)) // the distance without each example, but for a constant
		for i := range without {
			without[i] = 2*own[i]/((n-1)*(n-2)) - 2*across[i]/(m*(n-1))
		}
		distances[k].Energy = 2*floats.Sum(across)/(n*m) - floats.Sum(own)/(n*(n-1)) - within
		distances[k].EnergyError = math.Sqrt((n - 1) * stat.PopVariance(without, nil))
	}
	for channel := 0; channel < len(c.scale.Mean) && ctx.Err() == nil; channel++ {
		reference := c.marginal(channel)
		for k, o := range others {
			if gap := stat.KolmogorovSmirnov(o.marginal(channel), nil, reference, nil); gap > distances[k].Marginal {
				distances[k].Marginal, distances[k].Channel = gap, channel
			}
		}
	}
	return distances, ctx.Err()
}

// marginal returns a channel's values in order, or about a million of them.
func (c *Cloud) marginal(channel int) (values []float64) {
	area := len(c.rows[0]) / len(c.scale.Mean)
	step := 1 + area*len(c.rows)>>20
	for i, row := range c.rows {
		for j := i % min(step, area); j < area; j += step {
			values = append(values, row[channel*area+j])
		}
	}
	slices.Sort(values)
	return values
}

// Nearest searches all of training for the neighbour of each example. progress may be nil.
func (c *Cloud) Nearest(ctx context.Context, training *datasets.Examples, progress func(done, total int)) ([]Neighbour, error) {
	if training.Size() != len(c.rows[0]) {
		return nil, errors.New("the training examples have another shape")
	}
	const repeat = 1e-6 // Two distances this close are to copies of one example.
	found := slices.Repeat([]Neighbour{{Distance: math.Inf(1), Next: math.Inf(1)}}, len(c.rows))
	rows := max(1<<15/training.Size(), 16) // They stay in the cache.
	for first := 0; first < training.Count; first += rows {
		var indices []int
		for i := first; i < min(first+rows, training.Count); i++ {
			indices = append(indices, i)
		}
		block, err := NewCloud(training.View(indices), c.scale)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		parallel.Each(len(found), func(i int) {
			for j, n := 0, &found[i]; j < len(indices); j++ {
				switch d := c.distance(i, block, j); {
				case d < n.Distance-repeat:
					*n = Neighbour{first + j, d, n.Distance}
				case d > n.Distance+repeat:
					n.Next = min(n.Next, d)
				}
			}
		})
		report(progress, first+len(indices), training.Count)
	}
	return found, nil
}
