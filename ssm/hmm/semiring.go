package hmm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// semiring is the arithmetic that a recursion runs in. Each recursion is written once, over all three.
type semiring int

const (
	scaled      semiring = iota // probabilities, rescaled at each step (section V.A), which is fastest
	logarithmic                 // their logs, with log-sum-exp
	maxPlus                     // their logs, where a sum keeps only its largest term
)

// Scaled numbers that are not exactly zero are held at least at faint, so that no product of three underflows. That is
// harmless while every predicted probability is zero or above trusted. A series in which one is not runs again in logarithms.
const faint, trusted = 1e-100, 1e-80

var impossible = math.Inf(-1)

func (s semiring) encode(p float64) float64 {
	if s != scaled {
		return math.Log(p)
	}
	if p > 0 {
		return max(p, faint)
	}
	return 0
}

// encodeRows also makes each row of that many probabilities sum to exactly 1.
func (s semiring) encodeRows(rows []float64, n int) []float64 {
	encoded := make([]float64, 0, len(rows))
	for ; len(rows) > 0; rows = rows[n:] {
		sum := floats.Sum(rows[:n])
		for _, p := range rows[:n] {
			encoded = append(encoded, s.encode(p/sum))
		}
	}
	return encoded
}

func (p *program) zero() lanes.Value { return p.Const(p.encode(0)) }
func (p *program) one() lanes.Value  { return p.Const(p.encode(1)) }

func (p *program) times(x, y lanes.Value) lanes.Value {
	if p.semiring == scaled {
		return p.Mul(x, y)
	}
	return p.Add(x, y)
}

func (p *program) timesEach(x, y lanes.Array) lanes.Array {
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.times(x.Get(j), y.Get(j)) })
}

func (p *program) scaledBy(x lanes.Array, factor lanes.Value) lanes.Array {
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.times(x.Get(j), factor) })
}

// inverse is finite, even of zero.
func (p *program) inverse(x lanes.Value) lanes.Value {
	if p.semiring == scaled {
		return p.Div(p.one(), p.Max(x, p.Const(faint*faint*faint)))
	}
	return p.Neg(p.finite(x))
}

func (p *program) probabilities(x lanes.Array) lanes.Array {
	if p.semiring == scaled {
		return x
	}
	return p.Vector(x.Cols, func(j lanes.Index) lanes.Value { return p.Exp(x.Get(j)) })
}

// dots returns, for each j below n, the sum over k below depth of the product of two factors.
func (p *program) dots(n, depth int, factors func(j, k lanes.Index) (x, y lanes.Value)) lanes.Array {
	if p.semiring != scaled {
		return p.logSums(n, depth, p.semiring == maxPlus, func(j, k lanes.Index) lanes.Value { return p.Add(factors(j, k)) })
	}
	sums := p.NewArray(1, n)
	p.Contract(sums, depth, lanes.Sum, func(_, j, k lanes.Index, sum lanes.Value) lanes.Value {
		x, y := factors(j, k)
		return p.MulAdd(x, y, sum)
	})
	return sums
}

func (p *program) total(x lanes.Array) lanes.Value {
	return p.dots(1, x.Cols, func(_, k lanes.Index) (_, _ lanes.Value) { return x.Get(k), p.one() }).Get(first)
}

// logSums returns, for each j, the log of the sum over k of e^term, or else the largest term.
func (p *program) logSums(n, depth int, largestOnly bool, term func(j, k lanes.Index) lanes.Value) lanes.Array {
	largest, sums := p.NewArray(1, n), p.NewArray(1, n)
	p.Contract(largest, depth, lanes.Largest, func(_, j, k lanes.Index, most lanes.Value) lanes.Value {
		return p.Max(most, term(j, k))
	})
	if largestOnly || depth == 1 {
		return largest
	}
	shifts := p.Vector(n, func(j lanes.Index) lanes.Value { return p.finite(largest.Get(j)) })
	p.Contract(sums, depth, lanes.Sum, func(_, j, k lanes.Index, sum lanes.Value) lanes.Value {
		return p.Add(sum, p.Exp(p.Sub(term(j, k), shifts.Get(j))))
	})
	return p.Vector(n, func(j lanes.Index) lanes.Value { return p.Add(shifts.Get(j), p.Log(sums.Get(j))) })
}

// finite keeps -∞ from being taken from itself.
func (p *program) finite(x lanes.Value) lanes.Value { return p.Max(x, p.Const(-math.MaxFloat64)) }

// fromLogs returns log-likelihoods as an [Emission] must.
func (p *program) fromLogs(logs lanes.Array) (lanes.Array, lanes.Value) {
	shift := p.finite(p.Over(logs.Cols, lanes.Largest, logs.Get))
	return p.Vector(logs.Cols, func(j lanes.Index) lanes.Value {
		relative := p.Sub(logs.Get(j), shift)
		if p.semiring != scaled {
			return relative
		}
		return p.Select(p.Equals(logs.Get(j), impossible), p.zero(), p.Max(p.Exp(relative), p.Const(faint)))
	}), shift
}
