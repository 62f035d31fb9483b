package markov

import (
	"context"
	"fmt"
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
	power, err := runsOf(c.Transition).power(ctx, steps)
	if err != nil {
		return nil, err
	}
	return power.dense(), nil
}

// power is binary exponentiation.
func (r *runs) power(ctx context.Context, steps int) (*tiled, error) {
	var room workspace // which keeps the product so far
	p, err := r.tiled()
	if err != nil {
		return nil, err
	}
	for {
		switch {
		case steps%2 == 0:
		case room.kept == nil:
			room.kept = p
		default:
			if room.kept, err = room.compose(ctx, room.kept, p); err != nil {
				return nil, err
			}
		}
		if steps == 1 {
			return room.kept, ctx.Err()
		}
		if p, steps, err = room.square(ctx, p, steps); err != nil {
			return nil, err
		}
	}
}

// workspace writes each product over a matrix that is no longer needed.
type workspace struct {
	all  []*tiled
	kept *tiled
}

func (w *workspace) compose(ctx context.Context, a, b *tiled) (*tiled, error) {
	if w.all == nil {
		w.all = []*tiled{a}
	}
	i := slices.IndexFunc(w.all, func(t *tiled) bool { return t != a && t != b && t != w.kept })
	if i < 0 {
		t, err := newTiled(a.n)
		if err != nil {
			return nil, err
		}
		t.product = a.product
		i = len(w.all)
		w.all = append(w.all, t)
	}
	return w.all[i], w.all[i].compose(ctx, a, b)
}

// square returns p², and how many steps of that make n of p, less any odd one.
func (w *workspace) square(ctx context.Context, p *tiled, n int) (*tiled, int, error) {
	pp, err := w.compose(ctx, p, p)
	if err == nil && pp.settled(p) {
		return pp, 1, nil // every further power is the same
	}
	return pp, n / 2, err
}

// Distribution returns that of the state after that many steps. After none, it is Start.
func (c Chain) Distribution(ctx context.Context, steps int) ([]float64, error) {
	if err := c.checkSteps(steps); err != nil {
		return nil, err
	}
	return runsOf(c.Transition).advance(ctx, normalised(asRow(c.Start)).RawRowView(0), steps)
}

func (c Chain) checkSteps(steps int) error {
	if steps < 0 {
		return fmt.Errorf("the number of steps must be 0 or more, not %d", steps)
	}
	return c.Check()
}

// productsPerNanosecond is about how fast matrices are multiplied. It only chooses between methods, and sizes work for threads.
const productsPerNanosecond = 64

// advance returns the distribution n steps after x, which for n = 0 is x itself.
func (r *runs) advance(ctx context.Context, x []float64, n int) (_ []float64, err error) {
	var room workspace
	var p *tiled
	var step vectorProduct
	for squaring := len(x) * len(x) * (len(x)/productsPerNanosecond + 4); n > 0; {
		// A square halves the steps that are left, but may have fewer zeros to skip.
		if n%2 == 0 && n/4 > squaring/r.cost {
			if p == nil {
				if p, err = r.tiled(); err != nil {
					return nil, err
				}
			}
			if p, n, err = room.square(ctx, p, n); err != nil {
				return nil, err
			}
			r, step = runsOf(p.dense()), nil
			continue
		}
		if step == nil {
			step = r.stepper(n)
		}
		before := x
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		x = step(floats.MulTo(make([]float64, len(x)), x, r.scales))
		normalise(x)
		n--
		// No later step can change any probability by a larger share than this one has.
		if n <= 1e4 && within(min(1e-15, 1e-12/float64(n)), x, before) {
			break
		}
	}
	return x, nil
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

// normalise divides p by its sum.
func normalise(p []float64) {
	sum := floats.Sum(p)
	for i := 0; i < len(p) && sum != 1; i++ {
		p[i] /= sum
	}
}

func asRow(p []float64) *mat.Dense { return mat.NewDense(1, len(p), p) }
