package markov

import (
	"context"
	"errors"
	"math/big"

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
	for k := len(exits) - 1; k >= keep; k-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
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

// solve returns the stationary distribution of the irreducible chain p, which it overwrites.
func solve(ctx context.Context, p *mat.Dense) ([]float64, error) {
	exits, err := censor(ctx, p, 1)
	if err != nil {
		return nil, err
	}
	// The weights need a wide exponent: in an urn of 2,000 balls they span 600 powers of ten.
	weights := make([]big.Float, len(exits))
	total := new(big.Float).Set(weights[0].SetInt64(1))
	var factor, flow big.Float
	for k := 1; k < len(weights); k++ {
		weight := &weights[k]
		for i := range k {
			if x := p.At(i, k); x > 0 {
				weight.Add(weight, flow.Mul(&weights[i], factor.SetFloat64(x)))
			}
		}
		total.Add(total, weight.Quo(weight, factor.SetFloat64(exits[k])))
	}
	pi := make([]float64, len(weights))
	for k := range pi {
		pi[k], _ = flow.Quo(&weights[k], total).Float64()
	}
	return pi, nil
}
