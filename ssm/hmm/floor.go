package hmm

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/ssm/internal/recur"
)

// A Gaussian that shrinks onto one value, or onto a line, has a likelihood without bound. A floor under
// its variance stops that. The floor comes from the data where the Gaussian lies, so that a narrow
// regime may be any distance from a broad one.

const (
	// leastShare of the squared gap to the next value is the variance of a Gaussian that has
	// that little of its weight on all other values together.
	leastShare = 1e-6
	// Values that agree to tiedBelow of their size differ only by rounding, as differences of prices do,
	// unless there are more than mostTied of them on a side.
	tiedBelow, mostTied = 1e-9, 8
)

// column is the values of one dimension of the data.
type column struct {
	mean, variance float64          // the variance is positive, even of a constant
	span           float64          // no two values are further apart
	distinct       func() []float64 // sorted at first use, since most fits never come near a floor
}

func columnsOf(data datasets.Series, order []int) []column {
	columns := make([]column, data.Dim)
	parallel.Each(data.Dim, func(d int) {
		values := make([]float64, 0, data.Steps())
		for _, series := range order {
			values = appendFinite(values, slices.Chunk(data.At(series), data.Dim), d)
		}
		var mean, variance float64
		if len(values) > 0 {
			mean, variance = stat.PopMeanVariance(values, nil)
		}
		distinct := sync.OnceValue(func() []float64 { return slices.Compact(slices.Sorted(slices.Values(values))) })
		columns[d] = column{mean, cmp.Or(variance, mean*mean, 1), 2 * math.Sqrt(variance*float64(len(values))), distinct}
	})
	return columns
}

// appendFinite appends element d of each point that has it.
func appendFinite(values []float64, points iter.Seq[[]float64], d int) []float64 {
	for point := range points {
		if numeric.Finite(point[d]) {
			values = append(values, point[d])
		}
	}
	return values
}

// floor returns the least variance for a Gaussian of that mean, whose errors had that mean square.
func (c column) floor(mean, square, variance float64) float64 {
	// Sums of squares hold about 14 digits, so 1e-7 to 1e-11 of one is the least that is sure to be real.
	// Moving in wide steps keeps the floor still from one iteration to the next, and the same for like states.
	floor := 1e-10 * c.variance * math.Pow(1e4, math.Ceil((math.Log10(square/c.variance)-1)/4))
	if c.span == 0 || variance < leastShare*c.span*c.span {
		gap := c.gapAt(mean)
		floor = max(floor, leastShare*gap*gap)
	}
	return floor
}

// gapAt returns the distance from the value nearest to x to the next that is not tied with it.
func (c column) gapAt(x float64) float64 {
	values, deviation := c.distinct(), math.Sqrt(c.variance)
	at, _ := slices.BinarySearch(values, x)
	if at == len(values) || at > 0 && x-values[at-1] < values[at]-x {
		at--
	}
	gap, tie := math.Inf(1), tiedBelow*min(math.Abs(x), deviation)
	for _, side := range []int{-1, 1} {
		for i, n := at+side, 0; i >= 0 && i < len(values); i, n = i+side, n+1 {
			if distance := math.Abs(values[i] - values[at]); distance > tie || n == mostTied {
				gap = min(gap, distance)
				break
			}
		}
	}
	if math.IsInf(gap, 1) {
		return deviation
	}
	return gap
}

// raise lifts the variance in each direction to the floor, and returns in how many it had to.
func raise(covariance *mat.Dense, floors []float64) (raised int) {
	dim := len(floors)
	unit := func(i, j int) float64 { return math.Sqrt(floors[i]) * math.Sqrt(floors[j]) }
	excess := mat.NewSymDense(dim, nil) // over the floor, in units of it
	for i := range dim {
		for j := range i {
			excess.SetSym(i, j, covariance.At(i, j)/unit(i, j))
		}
		excess.SetSym(i, i, covariance.At(i, i)/floors[i]-1)
	}
	var eigen mat.EigenSym
	if new(mat.Cholesky).Factorize(excess) || !eigen.Factorize(excess, true) {
		return 0
	}
	values, vectors := eigen.Values(nil), new(mat.Dense)
	for i, v := range values {
		if v <= 0 {
			raised++
		}
		values[i] = max(v, 0) + 1
	}
	eigen.VectorsTo(vectors)
	covariance.Product(vectors, mat.NewDiagDense(dim, values), vectors.T())
	covariance.Apply(func(i, j int, v float64) float64 { return v * unit(i, j) }, covariance)
	recur.Symmetrise(covariance)
	return raised
}
