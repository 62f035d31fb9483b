package kalman

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// The exact diffuse start is by the augmented Kalman filter (de Jong 1991; D&K §5.7). The first state is
//
//	α[1] = a₁ + A·δ + N(0, P₁)
//
// where nothing is known of δ. The filters and smoothers run conditionally on δ. Their covariances do not depend on it,
// and each mean and innovation is linear in it: a matrix [A, a] that stands for A·δ + a. So each sequential innovation,
// x·δ + v with the precision w, is one row of a weighted least-squares problem for δ.
//
// That problem is solved as the rows come, by Givens rotations without square roots (Gentleman 1973). They keep a unit upper
// triangular R and a vector b such that the elements of z = R·δ + b are independent, with mean 0 and the precisions Λ.
// An element whose precision is still 0 is diffuse. With the multiples C = A·R⁻¹, a state has
//
//	the mean a - C·b,    the covariance P + C·Λ⁻¹·Cᵀ.
//
// The recursions of D&K §5.2 give the same results, but stake all on the first observations that tell the diffuse states
// apart. Those lose every digit if they do so faintly, as the first days of a yearly cycle do. Least squares waits for the rest.

const (
	// rankTolerance is the share of a column's sum of squares below which what the earlier columns leave of it is
	// only rounding: some hundreds of units in the last place, squared.
	rankTolerance = 1e-26
	// diffuseMark stands for an infinite variance in a result, until [leastSquares.markInfinite] replaces all above markedAbove.
	diffuseMark, markedAbove = 1e250, 1e150
)

// leastSquaresField holds [R, b] with zeros on its diagonal, then a row for Λ, and then one for each column's sum of squares.
const leastSquaresField = "least squares"

// leastSquares is what the data has said of δ.
type leastSquares struct {
	*program
	all                         lanes.Array
	factor, precisions, squares lanes.Array
	deviations                  lanes.Array // Λ^(-1/2), and 0 for an element that is diffuse; only in a reverse pass
}

// columns returns the width of a mean.
func (l leastSquares) columns() int { return l.shape.unknowns + 1 }

func (p *program) leastSquaresFrom(initial source) leastSquares {
	d := p.shape.unknowns
	if d == 0 {
		return leastSquares{program: p}
	}
	all := p.state(leastSquaresField, d+2, d+1, initial)
	return leastSquares{
		program: p, all: all,
		factor: rowsOf(all, 0, d), precisions: block(all, d, 0, 1, d), squares: block(all, d+1, 0, 1, d),
	}
}

func (p *program) newLeastSquares() leastSquares {
	return p.leastSquaresFrom(func(m *laneModel) []float64 { return m.leastSquares })
}

// save writes the problem at each step, so that the smoother can begin with the last.
func (l leastSquares) save() {
	if l.shape.unknowns > 0 {
		l.Write(leastSquaresSlot, l.all)
	}
}

// newBegun declares a word for [program.finalLeastSquares]. It goes among the sums, so that each piece of a series has its own.
func (p *program) newBegun() lanes.Array { return p.state("begun", 1, 1, nil) }

// finalLeastSquares gives a reverse pass the problem as the filter left it.
func (p *program) finalLeastSquares(begun lanes.Array) leastSquares {
	l := p.leastSquaresFrom(nil)
	if p.shape.unknowns > 0 {
		saved := p.Read(leastSquaresSlot, l.all.Rows, l.all.Cols)
		l.deviations = p.state("deviations", 1, p.shape.unknowns, nil)
		p.When(p.Equals(begun.Get(first), 0), func() {
			l.all.Fill(saved.At)
			variances := l.variances(0)
			l.deviations.Fill(func(_, j lanes.Index) lanes.Value { return p.Sqrt(variances.Get(j)) })
		})
		begun.Put(first, p.Const(1))
	}
	return l
}

// include rotates a sequential innovation into the problem. It returns the weighted square of what δ cannot explain of it,
// and the share of its precision that the uncertainty of δ leaves. For an innovation that pins down a diffuse element
// that share is 2π over the element's new precision, which makes the likelihood the diffuse one of D&K §7.2.2.
func (l leastSquares) include(innovation lanes.Array, precision lanes.Value) (square, share lanes.Value) {
	d, one := l.shape.unknowns, l.Const(1)
	row := l.copyOf(innovation)
	if d > 0 {
		l.squares.Fill(func(_, j lanes.Index) lanes.Value {
			return l.MulAdd(l.Mul(precision, row.Get(j)), row.Get(j), l.squares.Get(j))
		})
	}
	share = one
	for j := range d {
		at := lanes.I(j)
		x, before := row.Get(at), l.precisions.Get(at)
		after := l.MulAdd(l.Mul(precision, x), x, before)
		counts := lanes.IsLess(l.MulAdd(l.squares.Get(at), l.Const(rankTolerance), l.Const(leastVariance)), after)
		x, after = l.Select(counts, x, l.Const(0)), l.Select(counts, after, before)
		inverse := l.Select(counts, l.Div(one, after), l.Const(0))
		unchanged := lanes.IsEqual(after, before)
		cos := l.Select(unchanged, one, l.Mul(before, inverse))
		sin := l.Mul(l.Mul(precision, x), inverse)
		l.Each(d-j, func(k lanes.Index) {
			k = k.Plus(lanes.I(j + 1))
			v, r := row.Get(k), l.factor.At(at, k)
			row.Put(k, l.MulSub(x, r, v))
			l.factor.Set(at, k, l.MulAdd(sin, v, l.Mul(cos, r)))
		})
		l.precisions.Put(at, after)
		precision = l.Mul(precision, cos)
		share = l.Mul(share, l.Select(l.Equals(cos, 0), l.Mul(inverse, l.Const(2*math.Pi)), cos))
	}
	residual := row.Get(lanes.I(d))
	return l.Mul(l.Mul(precision, residual), residual), share
}

// corrected returns mean + correction. It takes a weight on δ to be zero where an exact observation has cancelled it,
// and where it has faded so far that it would soon be subnormal, and slow.
func (p *program) corrected(mean, correction lanes.Array) lanes.Array {
	const faded = 1e-100
	sum := p.matrixOf(mean.Rows, mean.Cols, func(i, j lanes.Index) lanes.Value { return p.Add(mean.At(i, j), correction.At(i, j)) })
	columnsOf(sum, 0, p.shape.unknowns).Fill(func(i, j lanes.Index) lanes.Value {
		least := p.MulAdd(p.Abs(mean.At(i, j)), p.Const(lastPlaces), p.Const(faded))
		return p.unless(lanes.IsLess(p.Abs(sum.At(i, j)), least), sum.At(i, j))
	})
	return sum
}

// applyToMean returns o·[A, a]. Exact observations make weights on δ cancel, and a trace of one would pass for a diffuse variance.
func (p *program) applyToMean(o operator, mean lanes.Array) lanes.Array {
	d := p.shape.unknowns
	if !p.exact || d == 0 {
		return p.apply(o, mean)
	}
	result := p.newMatrix(o.rows, d+1)
	algebra{p.Builder, true}.setApplied(columnsOf(result, 0, d), o, columnsOf(mean, 0, d), plain)
	p.setApplied(lastColumn(result), o, lastColumn(mean), plain)
	return result
}

// inTermsOfZ takes variables [A, a], and returns the columns of C as rows, with the variables' means as the last row.
func (l leastSquares) inTermsOfZ(variables lanes.Array) lanes.Array {
	rows := l.copyOf(variables.T())
	l.solveLower(l.factor.T(), rows)
	return rows
}

// variances returns Λ⁻¹, with a value of the caller's for each element that is diffuse.
func (l leastSquares) variances(diffuse float64) lanes.Array {
	return l.Vector(l.shape.unknowns, func(j lanes.Index) lanes.Value {
		precision := l.precisions.Get(j)
		return l.Select(l.Equals(precision, 0), l.Const(diffuse), l.Div(l.Const(1), precision))
	})
}

// marginalise takes moments that are conditional on δ, and returns those that are not. The mean comes back as a row.
func (l leastSquares) marginalise(mean, spread lanes.Array) (_, _ lanes.Array) {
	d := l.shape.unknowns
	if d == 0 {
		return mean.T(), spread
	}
	rows := l.inTermsOfZ(mean)
	if l.spread != MeansOnly {
		multiples := rowsOf(rows, 0, d)
		l.dropTraces(multiples)
		weighted := l.scaleRows(l.variances(diffuseMark), multiples)
		if l.spread == Variances {
			added := l.NewArray(1, spread.Cols)
			l.Contract(added, d, lanes.Sum, func(_, j, k lanes.Index, sum lanes.Value) lanes.Value {
				return l.MulAdd(weighted.At(k, j), multiples.At(k, j), sum)
			})
			l.addTo(added, spread)
			spread = added
		} else {
			spread = l.spreadOf(Covariances, weighted.T(), multiples.T(), l.plus(spread))
		}
	}
	return rowsOf(rows, d, 1), spread
}

// dropTraces zeroes the multiples of a diffuse or all but diffuse element that are only rounding, which its variance would magnify.
func (l leastSquares) dropTraces(multiples lanes.Array) {
	const (
		vague = 1e-16 // of its column's sum of squares; with more precision than that, a trace adds nothing to a variance
		trace = 1e-9  // of its terms; the covariance form may have lost five digits of those
		least = 1e-40 // Any larger multiple of a diffuse element gives a variance above markedAbove.
	)
	d := l.shape.unknowns
	isVague := l.Vector(d, func(j lanes.Index) lanes.Value {
		return l.unless(lanes.IsLess(l.Mul(l.squares.Get(j), l.Const(vague)), l.precisions.Get(j)), l.Const(1))
	})
	l.When(l.Above(l.Over(d, lanes.Largest, isVague.Get), 0), func() {
		sizes := l.product(l.magnitudes(columnsOf(l.factor, 0, d)).T(), l.magnitudes(multiples))
		multiples.Fill(func(k, j lanes.Index) lanes.Value {
			size := l.Max(sizes.At(k, j), l.Const(least/trace))
			return l.clean(multiples.At(k, j), l.Mul(size, isVague.Get(k)), trace)
		})
	})
}

// markInfinite replaces what stands for infinity in a spread that has been marginalised.
func (l leastSquares) markInfinite(spread lanes.Array) lanes.Array {
	if l.shape.unknowns == 0 {
		return spread
	}
	diffuse := l.Over(l.shape.unknowns, lanes.Largest, func(j lanes.Index) lanes.Value {
		return l.Flag(l.Equals(l.precisions.Get(j), 0))
	})
	limit := l.Select(l.Above(diffuse, 0), l.Const(markedAbove), l.Const(math.Inf(1)))
	return l.Map(spread.Rows, spread.Cols, func(i, j lanes.Index) lanes.Value {
		v := spread.At(i, j)
		return l.Select(lanes.IsLess(limit, l.Abs(v)), l.Mul(v, l.Const(math.MaxFloat64)), v)
	})
}

// standardise rewrites variables [A, a] as [C·Λ^(-1/2), their mean]. Then the expected product of two variables is the dot
// product of their rows. An element that is still diffuse is left out, since the likelihood does not depend on it.
func (l leastSquares) standardise(variables lanes.Array) lanes.Array {
	d := l.shape.unknowns
	if d == 0 {
		return variables
	}
	result := l.copyOf(l.inTermsOfZ(variables).T())
	columnsOf(result, 0, d).Fill(func(i, j lanes.Index) lanes.Value { return l.Mul(result.At(i, j), l.deviations.Get(j)) })
	return result
}
