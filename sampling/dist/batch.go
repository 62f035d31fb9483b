package dist

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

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

// Sample returns a vector of n draws, for n from 1 to [MaxDraws].
func (d Distribution) Sample(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
	return d.subject().sampleNumbers(ctx, device, seed, n, d.Draw)
}

// LogDensities returns [Family.LogDensity] of each x.
func (d Distribution) LogDensities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return d.subject().applyToNumbers(ctx, device, weighing, xs, d.LogDensity)
}

// Quantiles returns [Family.Quantile] of each u.
func (d Distribution) Quantiles(ctx context.Context, device lanes.Runner, us []float64) ([]float64, error) {
	return d.subject().applyToNumbers(ctx, device, inverting, us, d.Quantile)
}

// Inverse is [Family.Quantile] with the parameters filled in, and so a [Function].
func (d Distribution) Inverse(b *lanes.Builder, u lanes.Value) lanes.Value {
	return d.Quantile(b, u, d.Constants(b)...)
}

// Function records a function of one number in a lane program.
type Function func(b *lanes.Builder, x lanes.Value) lanes.Value

// Apply returns the function of each x.
func (f Function) Apply(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return subject{}.applyToNumbers(ctx, device, weighing, xs, f.ofNumber)
}

func (f Function) ofNumber(b *lanes.Builder, x value, _ ...value) value { return f(b, x) }

// Transform replaces each u by its quantile, which is this function of it. A NaN is an error.
func (f Function) Transform(ctx context.Context, device lanes.Runner, us []float64) error {
	return subject{}.transform(ctx, device, us, f)
}

// InverseTransform returns a vector of n draws, each the quantile of a number that is uniform
// on (0, 1). A quantile that is NaN is an error.
func InverseTransform(ctx context.Context, device lanes.Runner, quantile Function, seed uint64, n int) (*tensor.Dense, error) {
	return subject{}.inverseTransform(ctx, device, quantile, seed, n)
}

func (s subject) inverseTransform(ctx context.Context, device lanes.Runner, quantile Function, seed uint64, n int) (*tensor.Dense, error) {
	draws, err := Distribution{uniform, []float64{0, 1}}.Sample(ctx, device, seed, n)
	if err != nil {
		return nil, err
	}
	if err := s.transform(ctx, device, draws.Float64s(), quantile); err != nil {
		return nil, err
	}
	return draws, nil
}
