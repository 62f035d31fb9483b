package markov

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

var errUnderflow = errors.New("some states are linked only by paths of probability below 1e-308, which float64 cannot hold: make the smallest probabilities zero, or larger")

// censor removes the states from the last down to keep, and leaves in p's corner the chain
// that is seen on the rest (Grassmann, Taksar and Heyman, 1985). exits[k] is the chance of
// moving from k to a lower state, when k was removed. It is a sum and not 1 − p[k][k]:
// with no subtraction, every result has a small relative error.
func censor(ctx context.Context, p *mat.Dense, keep int) (exits []float64, err error) {
	exits = make([]float64, p.RawMatrix().Rows)
	n := len(exits)
	for n > 2*tile && n > keep && err == nil {
		first := max((n-1)/tile*tile, keep)
		err, n = censorBlock(ctx, view(p, 0, n, 0, n), exits[first:n]), first
	}
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	for k := n - 1; k >= keep; k-- {
		onward := p.RawRowView(k)[:k]
		if exits[k] = normalise(onward); exits[k] < 0x1p-1022 {
			return nil, errUnderflow
		}
		for i := range k {
			if row := p.RawRowView(i); row[k] > 0 {
				floats.AddScaled(row[:k], row[k], onward)
			}
		}
	}
	return exits, nil
}

// censorBlock removes the last few states at once, by products of matrices. It first censors
// them from a small chain, where each has a twin: a way in from the rest, and its own way out.
func censorBlock(ctx context.Context, p *mat.Dense, exits []float64) error {
	n, b := p.RawMatrix().Rows, len(exits)
	rest, small := n-b, mat.NewDense(2*b, 2*b, nil)
	in, inside, out := view(p, 0, rest, rest, n), view(p, rest, n, rest, n), view(p, rest, n, 0, rest)
	view(small, b, 2*b, b, 2*b).Copy(inside)
	eachRow(out, func(i int, row []float64) {
		if small.Set(i, b+i, 1); slices.ContainsFunc(row, positive) {
			small.Set(b+i, i, normalise(row))
		}
	})
	found, err := censor(ctx, small, b)
	if err != nil {
		return err
	}
	copy(exits, found[b:])
	inside.Copy(view(small, b, 2*b, b, 2*b))
	addProduct(view(p, 0, rest, 0, rest), in, product(view(small, 0, b, 0, b), out))
	in.Copy(product(in, view(small, 0, b, b, 2*b)))
	return nil
}

// solve returns the stationary distribution of the irreducible chain p, which it overwrites.
func solve(ctx context.Context, p *mat.Dense) ([]float64, error) {
	exits, err := censor(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	// The weights need a wide exponent: in an urn of 2,000 balls they span 600 powers of ten.
	weights, total := make([]wide, len(exits)), wide{}
	weights[0], exits[0] = newWide(1, 0), 1
	for i := range weights {
		weight := weights[i].over(newWide(exits[i], 0))
		for k, x := range p.RawRowView(i)[i+1:] {
			if x > 0 {
				weights[i+1+k].add(x, weight)
			}
		}
		weights[i] = weight
		total.add(1, weight)
	}
	pi := make([]float64, len(weights))
	for k := range pi {
		share := weights[k].over(total)
		pi[k] = math.Ldexp(share.fraction, share.exponent)
	}
	return pi, nil
}
