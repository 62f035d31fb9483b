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
	if steps == 0 {
		return mat.DenseCopyOf(mat.NewDiagDense(len(c.Start), slices.Repeat([]float64{1}, len(c.Start)))), nil
	}
	var power *mat.Dense
	for p := normalised(c.Transition); ; p, steps = square(p, steps) {
		if steps%2 == 1 && power == nil {
			power = p
		} else if steps%2 == 1 {
			power = compose(power, p)
		}
		if err := ctx.Err(); err != nil || steps == 1 {
			return power, err
		}
	}
}

// Distribution returns that of the state after that many steps. After none, it is Start.
func (c Chain) Distribution(ctx context.Context, steps int) ([]float64, error) {
	if err := c.checkSteps(steps); err != nil {
		return nil, err
	}
	p := normalised(c.Transition)
	return advance(ctx, normalised(asRow(c.Start)).RawRowView(0), p, runsOf(p), steps)
}

func (c Chain) checkSteps(steps int) error {
	if steps < 0 {
		return fmt.Errorf("the number of steps must be 0 or more, not %d", steps)
	}
	return c.Check()
}

// advance returns the distribution n steps after x, which for n = 0 is x itself.
func advance(ctx context.Context, x []float64, p *mat.Dense, step *runs, n int) ([]float64, error) {
	const perNanosecond = 32 // multiplications, in a product of matrices
	for squaring := len(x) * len(x) * (len(x)/perNanosecond + 4); n > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// A square halves the steps that are left, but may have fewer zeros to skip.
		if n%2 == 1 || n/4 <= squaring/step.cost {
			x, n = step.after(x), n-1
		} else {
			p, n = square(p, n)
			step = runsOf(p)
		}
	}
	return x, nil
}

// square returns p², and how many steps of that make n of p, less any odd one.
func square(p *mat.Dense, n int) (*mat.Dense, int) {
	pp := compose(p, p)
	if slices.EqualFunc(pp.RawMatrix().Data, p.RawMatrix().Data, withinRounding) {
		return pp, 1 // every further power is the same
	}
	return pp, n / 2
}

// withinRounding is relative, so that a tiny probability that still grows counts as a change.
func withinRounding(a, b float64) bool { return math.Abs(a-b) <= 1e-14*a }

// compose renormalises, since each squaring would double the error in the rows' sums.
func compose(a, b *mat.Dense) *mat.Dense {
	ab := product(a, b)
	eachRow(ab, func(_ int, row []float64) { normalise(row) })
	return ab
}

// normalised returns a copy without the slack that Check allows in the rows' sums.
func normalised(p *mat.Dense) *mat.Dense {
	q := mat.NewDense(p.RawMatrix().Rows, p.RawMatrix().Cols, nil)
	eachRow(q, func(i int, row []float64) {
		copy(row, p.RawRowView(i))
		normalise(row)
	})
	return q
}

// normalise divides p by its sum, and returns the sum.
func normalise(p []float64) float64 {
	sum := floats.Sum(p)
	if sum == 1 {
		return sum
	}
	for i := range p {
		p[i] /= sum
	}
	return sum
}

func asRow(p []float64) *mat.Dense { return mat.NewDense(1, len(p), p) }
