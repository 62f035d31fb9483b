package dist

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/tensor"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/special"
)

// MultiNormal is a multivariate normal distribution with a fixed mean μ and covariance L·Lᵀ.
// A draw is μ + L·z, for standard normal z, and the log-density is -|L⁻¹·(x - μ)|²/2 - log det L - n·log √(2π).
type MultiNormal struct {
	mean             []float64
	factor, whitener *mat.TriDense // the lower Cholesky factor, and its inverse
	logPeak          float64
}

// NewMultiNormal needs a covariance that is symmetric and positive definite. A nil mean is zero.
func NewMultiNormal(mean []float64, covariance mat.Matrix) (*MultiNormal, error) {
	n, cols := covariance.Dims()
	if mean == nil {
		mean = make([]float64, n)
	}
	if n != cols || n != len(mean) {
		return nil, fmt.Errorf("multi_normal has a mean of %d numbers, so its covariance must be %[1]d×%[1]d, not %d×%d", len(mean), n, cols)
	}
	symmetric := mat.NewSymDense(n, nil)
	for i := range n {
		for j := range i + 1 {
			lower, upper := covariance.At(i, j), covariance.At(j, i)
			if !anyNumber.contains(mean[i]) || !anyNumber.contains(lower+upper) {
				return nil, fmt.Errorf("row %d of multi_normal's mean and covariance must be finite", i+1)
			}
			if math.Abs(lower-upper) > 1e-8*math.Sqrt(covariance.At(i, i))*math.Sqrt(covariance.At(j, j)) {
				return nil, fmt.Errorf("the covariance of multi_normal must be symmetric, and has %v at [%d,%d] but %v at [%[3]d,%[2]d]",
					lower, i+1, j+1, upper)
			}
			symmetric.SetSym(i, j, (lower+upper)/2)
		}
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(symmetric) {
		return nil, errors.New("the covariance of multi_normal must be positive definite")
	}
	d := &MultiNormal{slices.Clone(mean), new(mat.TriDense), new(mat.TriDense), -cholesky.LogDet()/2 - float64(n)*special.LogSqrt2Pi}
	cholesky.LTo(d.factor)
	cholesky.LTo(d.whitener)
	lapack64.Trtri(d.whitener.RawTriangular()) // InverseTri would take unlike scales for a singular matrix
	return d, nil
}

// Dim returns the length of a draw.
func (d *MultiNormal) Dim() int { return len(d.mean) }

func (d *MultiNormal) tables(c calc, m *mat.TriDense) (mean, matrix lanes.Array) {
	return c.Table(1, d.Dim(), d.mean), c.Table(d.Dim(), d.Dim(), m.RawTriangular().Data)
}

// LogDensity puts the distribution in a program, and returns its log-density there, which can be
// differentiated. For a mean that the program computes, leave it zero here and subtract it from x.
func (d *MultiNormal) LogDensity(b *lanes.Builder) func(x Vector) lanes.Value {
	c := calc{Builder: b}
	mean, whitener := d.tables(c, d.whitener)
	return func(x Vector) value {
		return c.linear(c.Sum(d.Dim(), func(i lanes.Index) value {
			z := c.Sum(d.Dim(), func(j lanes.Index) value { return c.Mul(whitener.At(i, j), c.Sub(x.At(j), mean.Get(j))) })
			return c.Mul(z, z)
		}), -0.5, d.logPeak)
	}
}

// Draw returns a random vector.
func (d *MultiNormal) Draw(b *lanes.Builder, r *lanes.Random) lanes.Array {
	mean, factor := d.tables(calc{Builder: b}, d.factor)
	spread := b.Product(r.Normals(d.Dim()), factor.T())
	return b.Vector(d.Dim(), func(i lanes.Index) value { return b.Add(mean.Get(i), spread.Get(i)) })
}

// Sample returns n draws, as [n, Dim].
func (d *MultiNormal) Sample(ctx context.Context, device lanes.Runner, seed uint64, n int) (*tensor.Dense, error) {
	values, _, err := sample(ctx, device, seed, n, d.Dim(), d.Draw)
	if err != nil {
		return nil, err
	}
	return dense(values, n, d.Dim()), nil
}

// LogDensities returns the log-density of each of some points, given one after another.
func (d *MultiNormal) LogDensities(ctx context.Context, device lanes.Runner, points []float64) ([]float64, error) {
	if len(points)%d.Dim() != 0 {
		return nil, fmt.Errorf("%d numbers are not whole points of %d dimensions", len(points), d.Dim())
	}
	return apply(ctx, device, points, d.Dim(), func(c calc, x lanes.Array) value { return d.LogDensity(c.Builder)(VectorOf(x)) })
}

// laneFactor is the Cholesky factor of a covariance that a program computes.
type laneFactor struct {
	below        [][]value // each row, left of the diagonal
	pivots, over []value   // the diagonal's squares, which are not all positive if there is no factor; and its inverses
}

// factorise reads the lower triangle, and writes out n³/6 instructions. Unlike [lanes.Builder.Cholesky] it uses no memory,
// so a loop over rows hoists it and still runs in vectors, which is several times as fast.
func (c calc) factorise(n int, covariance func(i, j int) value) laneFactor {
	f := laneFactor{make([][]value, n), make([]value, n), make([]value, n)}
	for i := range n {
		for j := range i {
			f.below[i] = append(f.below[i], c.Mul(c.lessDot(covariance(i, j), f.below[i], f.below[j]), f.over[j]))
		}
		f.pivots[i] = c.lessDot(covariance(i, i), f.below[i], f.below[i])
		f.over[i] = c.inverse(c.Sqrt(scale.safe(c, f.pivots[i])))
	}
	return f
}

func (c calc) lessDot(start value, x, y []value) value {
	for k := range x {
		start = c.MulSub(x[k], y[k], start)
	}
	return start
}

// MultiNormalLogDensity is for a covariance that the program computes, of which it reads the lower
// triangle. It can be differentiated by everything, and is -∞ unless that is positive definite.
// It writes out a Cholesky factorisation, of Len³/6 instructions.
func MultiNormalLogDensity(b *lanes.Builder, x, mean Vector, covariance func(i, j int) lanes.Value) lanes.Value {
	c := calc{Builder: b}
	f, z := c.factorise(x.Len, covariance), make([]value, x.Len)
	logPeak, squares := c.Const(-float64(x.Len)*special.LogSqrt2Pi), c.Const(0)
	for i, pivot := range f.pivots {
		logPeak = c.Add(logPeak, scale.keep(c, pivot, c.times(c.Log(scale.safe(c, pivot)), -0.5)))
		z[i] = c.Mul(c.lessDot(c.Sub(x.At(lanes.I(i)), mean.At(lanes.I(i))), f.below[i], z), f.over[i])
		squares = c.MulAdd(z[i], z[i], squares)
	}
	return c.MulSub(squares, c.Const(0.5), logPeak)
}

// MultiNormalDraw is for such a covariance too. The draw has a NaN unless that is positive definite.
func MultiNormalDraw(b *lanes.Builder, r *lanes.Random, mean []lanes.Value, covariance func(i, j int) lanes.Value) []lanes.Value {
	c, x := calc{Builder: b}, slices.Clone(mean)
	f := c.factorise(len(x), covariance)
	for j, pivot := range f.pivots {
		z := c.Select(lanes.IsLess(c.Const(0), pivot), r.Normal(), c.Const(math.NaN()))
		x[j] = c.MulAdd(c.Mul(pivot, f.over[j]), z, x[j])
		for i := j + 1; i < len(x); i++ {
			x[i] = c.MulAdd(f.below[i][j], z, x[i])
		}
	}
	return x
}
