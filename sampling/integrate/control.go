package integrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// controlled is random points whose terms are regressed on controls of mean zero.
// With the controls h, the estimate is the intercept of the least-squares fit f ≈ μ + βᵀh, and
// its variance is s²·(1/n + h̄ᵀ(Σhhᵀ)⁻¹h̄), of the centred h. A tally's vectors end with the controls.
type controlled struct {
	independent
	count int
	// Automatic controls are the Legendre polynomials of the point in the unit cube, up to a degree.
	// They are bounded, whatever the variables are. In many dimensions each is summed over a band of coordinates.
	degree, bands int
}

// newControlled uses the given controls, or else as many automatic ones as n points can fit well.
func newControlled(dim, given, n int) controlled {
	const most, highestDegree, pointsForEach = 24, 4, 128
	if given > 0 {
		return controlled{independent: independent{dim}, count: given}
	}
	room := min(max(n/pointsForEach, 1), most)
	degree := min(max(room/dim, 2), highestDegree, room)
	bands := min(room/degree, dim)
	return controlled{independent{dim}, degree * bands, degree, bands}
}

// automatic returns the polynomials at a point.
func (d controlled) automatic(b *lanes.Builder, u lanes.Array) (controls []lanes.Value) {
	for band := range d.bands {
		first, end := band*d.dim/d.bands, (band+1)*d.dim/d.bands
		zeros := slices.Repeat([]lanes.Value{b.Const(0)}, d.degree)
		controls = append(controls, b.Reduce(end-first, zeros, func(j lanes.Index, sums []lanes.Value) {
			x := b.MulAdd(u.Get(j.Plus(lanes.I(first))), b.Const(2), b.Const(-1))
			previous, p := b.Const(1), x
			for k := range sums {
				n := float64(k + 1)
				sums[k] = b.Add(sums[k], p)
				// Bonnet's recursion: (n + 1)·Pₙ₊₁ = (2n + 1)·x·Pₙ - n·Pₙ₋₁
				previous, p = p, b.MulSub(previous, b.Const(n/(n+1)), b.Mul(b.Mul(x, p), b.Const((2*n+1)/(n+1))))
			}
		})...)
	}
	return controls
}

func (d controlled) estimate(t *tally, a combination) estimate {
	e, _ := d.regress(t, a)
	return e
}

// regress returns the least-squares intercept and coefficients. A control
// that is constant, or a sum of others, takes nothing from the fit.
func (d controlled) regress(t *tally, a combination) (estimate, []float64) {
	// Rounding leaves about this much of a sum of squares that the controls explain wholly.
	const rounding = 1e-13
	const collinear = 1e-10 // a singular value of the correlations, beside the largest
	m, k := t.groups[0], d.count
	first := len(m.mean) - k
	scales, correlations, sides := make([]float64, k), mat.NewDense(k, k, nil), mat.NewDense(k, 2, nil)
	for i := range k {
		if squares := m.product(first+i, first+i); squares > 0 && numeric.Finite(squares) {
			scales[i] = 1 / math.Sqrt(squares)
		}
	}
	for i, scale := range scales {
		for j := 0; j < k && scale > 0; j++ {
			if scales[j] > 0 {
				correlations.Set(i, j, scale*scales[j]*m.product(first+i, first+j))
			}
		}
		if scale > 0 {
			sides.SetRow(i, []float64{scale * a.of(m.products[triangle(first+i, 0):]), scale * (t.origin[first+i] + m.mean[first+i])})
		}
	}
	var svd mat.SVD
	coefficients := make([]float64, k)
	if !svd.Factorize(correlations, mat.SVDThin) || svd.Rank(collinear) == 0 {
		return m.estimate(a), coefficients
	}
	var solved mat.Dense
	svd.SolveTo(&solved, sides, svd.Rank(collinear))
	dot := func(i, j int) float64 { return mat.Dot(solved.ColView(i), sides.ColView(j)) }
	for i, scale := range scales {
		coefficients[i] = scale * solved.At(i, 0)
	}
	residual := max(m.squares(a)-dot(0, 0), rounding*m.squares(a))
	freedom := m.n - 1 - float64(svd.Rank(collinear))
	return estimate{a.of(m.mean) - dot(0, 1), residual / freedom * (1/m.n + dot(1, 1)), freedom}, coefficients
}

// contradicted returns the given controls, from 1, whose points deny the integral that the caller gave.
func (d controlled) contradicted(t *tally) (numbers []int) {
	const mostErrors, enough = 6, 100
	m := t.groups[0]
	for i := 0; i < d.count && d.bands == 0 && m.n >= enough; i++ {
		at := len(m.mean) - d.count + i
		standardError := math.Sqrt(m.product(at, at)) / m.n
		if standardError > 0 && math.Abs(t.origin[at]+m.mean[at]) > mostErrors*standardError {
			numbers = append(numbers, i+1)
		}
	}
	return numbers
}
