package recur

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/numeric"
)

// Flat returns a matrix row by row.
func Flat(m mat.Matrix) []float64 { return mat.DenseCopyOf(m).RawMatrix().Data }

// CheckValues says that some number is not finite, if one is not.
func CheckValues(name string, values []float64) error {
	if i := slices.IndexFunc(values, numeric.NotFinite); i >= 0 {
		return fmt.Errorf("%s holds %v", name, values[i])
	}
	return nil
}

// CheckMatrix says why m is not a finite matrix of that size, if it is not.
func CheckMatrix(name string, m *mat.Dense, rows, cols int) error {
	if m == nil {
		return fmt.Errorf("%s is missing", name)
	}
	if r, c := m.Dims(); r != rows || c != cols {
		return fmt.Errorf("%s is %d×%d, and must be %d×%d", name, r, c, rows, cols)
	}
	return CheckValues(name, Flat(m))
}

// CheckCovariance says why m is not an n×n covariance matrix, if it is not. It is judged
// as correlations, so that the units of the variables do not matter.
func CheckCovariance(name string, m *mat.Dense, n int) error {
	if err := CheckMatrix(name, m, n, n); err != nil {
		return err
	}
	const slack = 1e-10
	correlations := mat.NewSymDense(n, nil)
	for i := range n {
		if m.At(i, i) < 0 {
			return fmt.Errorf("%s[%d][%[2]d] is a variance, and is negative", name, i)
		}
		for j := range i + 1 {
			scale := math.Sqrt(m.At(i, i)) * math.Sqrt(m.At(j, j))
			if math.Abs(m.At(i, j)-m.At(j, i)) > slack*scale {
				return fmt.Errorf("%s is not symmetric: [%d][%d] differs from [%[3]d][%[2]d]", name, i, j)
			}
			if m.At(i, j) != 0 {
				correlations.SetSym(i, j, max(-2, min(m.At(i, j)/scale, 2)))
			}
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(correlations, false) || eigen.Values(nil)[0] < -slack {
		return fmt.Errorf("%s is not a covariance: its correlations are too strong to be possible", name)
	}
	return nil
}

// Root returns a lower triangular R with R·Rᵀ the covariance.
func Root(m mat.Matrix) *mat.Dense {
	l, d := LDL(m)
	l.Apply(func(_, j int, v float64) float64 { return v * math.Sqrt(d[j]) }, l)
	return l
}

// Inverse returns a generalised inverse of a covariance, which may be singular.
func Inverse(m mat.Matrix) *mat.Dense {
	whitener, _ := Whitener(m)
	var inverse mat.Dense
	inverse.Mul(whitener.T(), whitener)
	return &inverse
}

// Whitener returns a lower triangular W that gives variables of that covariance unit
// variance or none, and the pivots of [LDL].
func Whitener(m mat.Matrix) (w *mat.Dense, d []float64) {
	l, d := LDL(m)
	var inverse mat.TriDense
	_ = inverse.InverseTri(mat.NewTriDense(len(d), mat.Lower, l.RawMatrix().Data)) // it only warns of mixed units
	w = mat.DenseCopyOf(&inverse)
	w.Apply(func(i, _ int, v float64) float64 {
		if d[i] == 0 {
			return 0
		}
		return v / math.Sqrt(d[i])
	}, w)
	return w, d
}

// Symmetrise replaces a square matrix by the mean of it and its transpose.
func Symmetrise(m *mat.Dense) {
	transposed := mat.DenseCopyOf(m.T())
	m.Apply(func(i, j int, v float64) float64 { return (v + transposed.At(i, j)) / 2 }, m)
}
