package dist

// The distributions of vectors and matrices that have a Cholesky factor L of K rows. With i counted from 1:
//
//	multi_normal       -q/2 - Σ log L[i,i] - K·log √(2π),  where q = |L⁻¹·(x - μ)|²
//	multi_student_t    -(ν + K)/2·log(1 + q/ν) - Σ log L[i,i] + log Γ((ν + K)/2) - log Γ(ν/2) - K/2·log(ν·π)
//	lkj_corr           (η - 1)·log det X, less a constant (Lewandowski, Kurowicka and Joe 2009)
//	wishart            (ν - K - 1)/2·log det X - tr(S⁻¹·X)/2 - ν/2·log det 2S - log Γ_K(ν/2)
//	inv_wishart        -(ν + K + 1)/2·log det X - tr(S·X⁻¹)/2 + ν/2·log det S/2 - log Γ_K(ν/2)
//
// The density of X's factor has the Jacobian too: Σ (K - i)·log L[i,i] for a correlation, and K·log 2 + Σ (K - i + 1)·log L[i,i]
// for a covariance. All can be differentiated, and are NaN or -∞ unless the factors have positive diagonals.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/special"
)

// MultiNormalCholeskyLogDensity returns the log-density of x, given the lower Cholesky factor of the covariance.
func MultiNormalCholeskyLogDensity(b *lanes.Builder, x, mean Vector, l lanes.Array) lanes.Value {
	z := b.SolveLower(l, b.Define(x.Len, func(i lanes.Index) value { return b.Sub(x.At(i), mean.At(i)) }).T()).T()
	return b.MulSub(b.Dot(z, z), b.Const(0.5), b.Sub(b.Const(-float64(x.Len)*special.LogSqrt2Pi), linalg.LogDiagonal(b, l)))
}

// MultiStudentLogTerms returns the log-density of a standard multivariate t of k dimensions, at a point whose squares sum to q.
// Its arguments are counted as those of multi_student_t.
func MultiStudentLogTerms(b *lanes.Builder, keep Terms, k, degrees, q lanes.Value) lanes.Value {
	c := calc{b, ^keep}
	half, valid := c.times(k, 0.5), c.nanUnless(scale.keep(c, degrees, c.Const(0)))
	base := c.term(c.MulSub(half, c.Log(degrees), special.LogRising(b, c.times(degrees, 0.5), half)), p0)
	base = c.MulAdd(half, c.constant(-math.Log(math.Pi)), c.Add(base, valid))
	return c.MulSub(c.MulAdd(degrees, c.Const(0.5), half), c.log1p(c.Div(q, degrees)), base)
}

// weightedLogDiagonal returns Σ (weight - step·i)·log L[i,i], with i counted from 0.
func (c calc) weightedLogDiagonal(l lanes.Array, weight value, step float64) value {
	return c.Sum(l.Rows, func(i lanes.Index) value {
		return c.Mul(c.MulSub(c.Number(i), c.Const(step), weight), c.Log(l.At(i, i)))
	})
}

// LKJLogTerms returns the log-density of the correlation matrix whose factor is l, or with ofFactor that of l itself.
func LKJLogTerms(b *lanes.Builder, keep Terms, l lanes.Array, shape lanes.Value, ofFactor bool) lanes.Value {
	c, k := calc{b, ^keep}, float64(l.Rows)
	logConstant := c.Sum(max(l.Rows-1, 0), func(i lanes.Index) value {
		half := c.linear(c.Number(i), 0.5, 0.5)
		return c.MulSub(half, c.Const(math.Log(math.Pi)), special.LogRising(b, c.Sub(c.plus(shape, (k-1)/2), half), half))
	})
	base := c.Add(c.term(logConstant, p0), c.nanUnless(scale.keep(c, shape, c.Const(0))))
	if ofFactor {
		return c.Add(base, c.weightedLogDiagonal(l, c.linear(shape, 2, k-3), 1))
	}
	return c.Add(base, c.weightedLogDiagonal(l, c.linear(shape, 2, -2), 0))
}

// LKJDraw returns the Cholesky factor of a random correlation matrix, whose partial correlations are beta numbers on (-1, 1).
func LKJDraw(b *lanes.Builder, r *lanes.Random, k int, shape lanes.Value) lanes.Array {
	c := calc{Builder: b}
	l := c.Map(k, k, func(_, _ lanes.Index) value { return c.Const(0) })
	c.Rolled(k, nil, func(i lanes.Index, _ []value) {
		l.Set(i, i, c.UpTo(i, k-1, []value{c.Const(1)}, func(j lanes.Index, length []value) {
			a := c.Add(shape, c.linear(c.Number(j), -0.5, float64(k-2)/2))
			y := c.times(c.drawLogOdds(r, a, a), 0.5)
			l.Set(i, j, c.Mul(special.Tanh(b, y), length[0]))
			length[0] = c.Div(length[0], special.Cosh(b, y))
		})[0])
	})
	return l
}

// Wishart is the Wishart distribution or its inverse, of a covariance matrix or of that matrix's Cholesky factor.
type Wishart struct{ Inverse, OfFactor bool }

// LogTerms takes the lower Cholesky factors of the outcome and of the scale.
func (w Wishart) LogTerms(b *lanes.Builder, keep Terms, x lanes.Array, degrees lanes.Value, scale lanes.Array) lanes.Value {
	c, k := calc{b, ^keep}, float64(x.Rows)
	half, signed, divisor, dividend := c.times(degrees, 0.5), degrees, scale, x
	if w.Inverse {
		signed, divisor, dividend = c.Neg(degrees), x, scale
	}
	twos, gamma := c.times(half, -k*math.Ln2), c.term(special.LogMultiGamma(b, x.Rows, half), p0)
	ofScale, trace := c.Mul(signed, linalg.LogDiagonal(b, scale)), linalg.Squares(b, c.SolveLower(divisor, dividend))
	ofOutcome := c.weightedLogDiagonal(x, c.plus(signed, -k-1), 0)
	switch {
	case w.OfFactor:
		twos, ofOutcome = c.term(c.plus(twos, k*math.Ln2), p0), c.weightedLogDiagonal(x, c.plus(signed, -1), 1)
	case w.Inverse:
		twos, ofScale, trace = c.term(twos, p0|p1), c.term(ofScale, p0|p1), c.term(trace, outcome|p1)
	default:
		twos, ofScale, trace = c.term(twos, p0), c.term(ofScale, p0|p1), c.term(trace, outcome|p1)
		ofOutcome = c.term(ofOutcome, outcome|p0)
	}
	y := c.Add(c.Sub(twos, gamma), c.Sub(ofOutcome, ofScale))
	return c.Select(c.Above(degrees, k-1), c.MulSub(trace, c.Const(0.5), y), c.Const(math.NaN()))
}

// Draw returns the lower Cholesky factor of a random matrix, by Bartlett's decomposition. With its rows and
// columns reversed, that gives a Wishart matrix as Aᵀ·A for a lower triangular A, and so the inverse's factor as A⁻¹.
func (w Wishart) Draw(b *lanes.Builder, r *lanes.Random, degrees lanes.Value, scale lanes.Array) lanes.Array {
	c, k := calc{Builder: b}, scale.Rows
	a := c.Map(k, k, func(_, _ lanes.Index) value { return c.Const(0) })
	c.Rolled(k, nil, func(i lanes.Index, _ []value) {
		c.UpTo(i, k-1, nil, func(j lanes.Index, _ []value) { a.Set(i, j, r.Normal()) })
		lost := i
		if w.Inverse {
			lost = lanes.I(k - 1).Plus(i.Times(-1))
		}
		a.Set(i, i, c.Sqrt(chiSquare.Draw(b, r, c.Sub(degrees, c.Number(lost)))))
	})
	if w.Inverse {
		return c.SolveUpper(a.T(), scale.T()).T()
	}
	return c.Product(scale, a)
}
