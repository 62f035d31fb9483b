// Package hidden has the steps of the forward-backward algorithm (Rabiner 1989), as lane code. Package hmm runs them
// along streams, and package marginal inside a log-density. From the predicted probabilities p, and the likelihoods b:
//
//	c = Σⱼ p(j)·b(j)        α(j) = p(j)·b(j)/c        next p(j) = Σᵢ α(i)·Aᵢⱼ
package hidden

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// Semiring is a way to hold probabilities.
type Semiring int

// The semirings.
const (
	Scaled      Semiring = iota // probabilities, rescaled at each step (section V.A), which is fastest
	Logarithmic                 // their logs, with log-sum-exp
	MaxPlus                     // their logs, where a sum keeps only its largest term
)

// Faint is the least that a scaled number is encoded as, unless it is exactly zero. No product of three then underflows.
const Faint = 1e-100

// Arithmetic records in a semiring.
type Arithmetic struct {
	*lanes.Builder
	Semiring
}

// Update is a forward step. Its vectors are not yet scaled, so that the processor does not wait for the division.
type Update struct {
	Joint, Next     lanes.Array // α·c, and the next p·c
	Evidence, Scale lanes.Value // c, and 1/c
}

// Forward takes a step. predict must multiply a vector by the transition matrix.
func (p Arithmetic) Forward(predicted, likelihoods lanes.Array, predict func(lanes.Array) lanes.Array) Update {
	joint := p.TimesEach(predicted, likelihoods)
	c, next := p.Marginal(joint), predict(joint)
	return Update{joint, next, c, p.Inverse(c)}
}

// Encode returns a probability in the semiring.
func (s Semiring) Encode(p float64) float64 {
	if s != Scaled {
		return math.Log(p)
	}
	if p > 0 {
		return max(p, Faint)
	}
	return 0
}

// EncodeRows also makes each row of that many probabilities sum to exactly 1.
func (s Semiring) EncodeRows(rows []float64, n int) []float64 {
	encoded := make([]float64, 0, len(rows))
	for ; len(rows) > 0; rows = rows[n:] {
		sum := floats.Sum(rows[:n])
		for _, p := range rows[:n] {
			encoded = append(encoded, s.Encode(p/sum))
		}
	}
	return encoded
}

// Zero is the probability 0.
func (p Arithmetic) Zero() lanes.Value { return p.Const(p.Encode(0)) }

// One is the probability 1.
func (p Arithmetic) One() lanes.Value { return p.Const(p.Encode(1)) }

// Times multiplies two probabilities.
func (p Arithmetic) Times(x, y lanes.Value) lanes.Value {
	if p.Semiring == Scaled {
		return p.Mul(x, y)
	}
	return p.Add(x, y)
}

// TimesEach multiplies two vectors, element by element.
func (p Arithmetic) TimesEach(x, y lanes.Array) lanes.Array {
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.Times(x.Get(j), y.Get(j)) })
}

// ScaledBy multiplies a vector by a number.
func (p Arithmetic) ScaledBy(x lanes.Array, factor lanes.Value) lanes.Array {
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.Times(x.Get(j), factor) })
}

// Inverse is finite, even of zero.
func (p Arithmetic) Inverse(x lanes.Value) lanes.Value {
	if p.Semiring == Scaled {
		return p.Div(p.One(), p.Max(x, p.Const(Faint*Faint*Faint)))
	}
	return p.Neg(p.Finite(x))
}

// Probabilities decodes a vector.
func (p Arithmetic) Probabilities(x lanes.Array) lanes.Array {
	if p.Semiring == Scaled {
		return x
	}
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.Exp(x.Get(j)) })
}

// Products returns, for each j below n, the sum over k below depth of the product of two factors.
func (p Arithmetic) Products(n, depth int, factors func(j, k lanes.Index) (x, y lanes.Value)) lanes.Array {
	if p.Semiring != Scaled {
		return p.LogSums(n, depth, p.Semiring == MaxPlus, func(j, k lanes.Index) lanes.Value { return p.Add(factors(j, k)) })
	}
	sums := p.NewArray(1, n)
	p.Contract(sums, depth, lanes.Sum, func(_, j, k lanes.Index, sum lanes.Value) lanes.Value {
		x, y := factors(j, k)
		return p.MulAdd(x, y, sum)
	})
	return sums
}

// Marginal adds up a vector.
func (p Arithmetic) Marginal(x lanes.Array) lanes.Value {
	return p.Products(1, x.Cols, func(_, k lanes.Index) (_, _ lanes.Value) { return x.Get(k), p.One() }).Get(lanes.I(0))
}

// LogSums returns, for each j, the log of the sum over k of e^term, or else the largest term.
func (p Arithmetic) LogSums(n, depth int, largestOnly bool, term func(j, k lanes.Index) lanes.Value) lanes.Array {
	largest, sums := p.NewArray(1, n), p.NewArray(1, n)
	p.Contract(largest, depth, lanes.Largest, func(_, j, k lanes.Index, most lanes.Value) lanes.Value {
		return p.Max(most, term(j, k))
	})
	if largestOnly || depth == 1 {
		return largest
	}
	shifts := p.Vector(n, func(j lanes.Index) lanes.Value { return p.Finite(largest.Get(j)) })
	p.Contract(sums, depth, lanes.Sum, func(_, j, k lanes.Index, sum lanes.Value) lanes.Value {
		return p.Add(sum, p.Exp(p.Sub(term(j, k), shifts.Get(j))))
	})
	return p.Vector(n, func(j lanes.Index) lanes.Value { return p.Add(shifts.Get(j), p.Log(sums.Get(j))) })
}

// Finite keeps -∞ from being taken from itself.
func (p Arithmetic) Finite(x lanes.Value) lanes.Value { return p.Max(x, p.Const(-math.MaxFloat64)) }
