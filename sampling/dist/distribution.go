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
	if err := checkCount(n); err != nil {
		return nil, err
	}
	const perStep = 4 // the normal numbers of one random block
	values, spoilt, err := sample(ctx, device, seed, (n+perStep-1)/perStep, perStep, func(b *lanes.Builder, r *lanes.Random) lanes.Array {
		row := b.NewArray(1, perStep)
		for i := range perStep {
			row.Put(lanes.I(i), d.Draw(b, r, d.Constants(b)...))
		}
		return row
	})
	if err != nil {
		return nil, err
	}
	if spoilt {
		return nil, fmt.Errorf("the draws of %v overflow: rescale it, so that its parameters are from 1e-150 to 1e150", d)
	}
	return dense(values[:n], n), nil
}

// LogDensities returns [Family.LogDensity] of each x.
func (d Distribution) LogDensities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	logDensity := func(b *lanes.Builder, x value) value { return d.LogDensity(b, x, d.Constants(b)...) }
	return Function(logDensity).Apply(ctx, device, xs)
}

// Quantiles returns [Family.Quantile] of each u.
func (d Distribution) Quantiles(ctx context.Context, device lanes.Runner, us []float64) ([]float64, error) {
	return Function(d.Inverse).Apply(ctx, device, us)
}

// Inverse is [Family.Quantile] with the parameters filled in, and so a [Function].
func (d Distribution) Inverse(b *lanes.Builder, u lanes.Value) lanes.Value {
	return d.Quantile(b, u, d.Constants(b)...)
}
