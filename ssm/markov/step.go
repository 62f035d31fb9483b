package markov

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Power returns the matrix of transitions over that many steps.
func (c Chain) Power(ctx context.Context, steps int) (*mat.Dense, error) {
	if err := c.checkSteps(steps); err != nil {
		return nil, err
	}
	identity := mat.NewDense(len(c.Start), len(c.Start), nil)
	for i := range c.Start {
		identity.Set(i, i, 1)
	}
	return advance(ctx, identity, normalised(c.Transition), steps)
}

// Distribution returns that of the state after that many steps. After none, it is Start.
func (c Chain) Distribution(ctx context.Context, steps int) ([]float64, error) {
	if err := c.checkSteps(steps); err != nil {
		return nil, err
	}
	after, err := advance(ctx, normalised(asRow(c.Start)), normalised(c.Transition), steps)
	if err != nil {
		return nil, err
	}
	return after.RawRowView(0), nil
}

func (c Chain) checkSteps(steps int) error {
	if steps < 0 {
		return fmt.Errorf("the number of steps must be 0 or more, not %d", steps)
	}
	return c.Check()
}

// advance returns from × pⁿ, which for n = 0 is from itself.
func advance(ctx context.Context, from, p *mat.Dense, n int) (*mat.Dense, error) {
	rows, states := from.Dims()
	for n > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// Squaring halves the steps that are left, at the price of states/rows steps.
		if n%2 == 1 || n/2 <= states/rows {
			from, n = product(from, p), n-1
			continue
		}
		square := product(p, p)
		if n /= 2; slices.EqualFunc(square.RawMatrix().Data, p.RawMatrix().Data, withinRounding) {
			n = 1 // every further power is the same
		}
		p = square
	}
	return from, nil
}

// withinRounding is relative, so that a tiny probability that still grows counts as a change.
func withinRounding(a, b float64) bool { return math.Abs(a-b) <= 1e-14*a }

// product renormalises, since each squaring would double the error in the rows' sums.
func product(a, b *mat.Dense) *mat.Dense {
	var ab mat.Dense
	ab.Mul(a, b)
	normaliseRows(&ab)
	return &ab
}

// normalised returns a copy without the slack that Check allows in the rows' sums.
func normalised(p *mat.Dense) *mat.Dense {
	p = mat.DenseCopyOf(p)
	normaliseRows(p)
	return p
}

func normaliseRows(p *mat.Dense) {
	for i := range p.RawMatrix().Rows {
		normalise(p.RawRowView(i))
	}
}

// normalise divides p by its sum, and returns the sum.
func normalise(p []float64) float64 {
	sum := floats.Sum(p)
	for i := range p {
		p[i] /= sum
	}
	return sum
}

func asRow(p []float64) *mat.Dense { return mat.NewDense(1, len(p), p) }
