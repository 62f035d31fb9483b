package recur

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// cancelled is the share of a variable's deviation below which what the others leave of it is rounding.
const cancelled = 1e-11

// LDL factors a covariance as L·diag(d)·Lᵀ with L unit lower triangular. One that is
// singular but for rounding, as G·Gᵀ is when G is narrow, gets exact zeros in d.
func LDL(m mat.Matrix) (l *mat.Dense, d []float64) {
	rows, variances := Sources(m)
	n := len(variances)
	l, d = mat.NewDense(n, n, nil), make([]float64, n)
	duals := mat.NewDense(n, n, nil) // a product with one gives the factor on that row's innovation
	for i := range n {
		row, factors, dual := rows.RawRowView(i), l.RawRowView(i), duals.RawRowView(i)
		for range 2 { // Gram-Schmidt, and again on what rounding leaves
			for j := range i {
				factor := floats.Dot(row, duals.RawRowView(j))
				floats.AddScaled(row, -factor, rows.RawRowView(j))
				factors[j] += factor
			}
		}
		factors[i] = 1
		if d[i] = floats.Dot(row, floats.MulTo(dual, row, variances)); d[i] <= max(cancelled*cancelled*m.At(i, i), 0) {
			d[i] = 0
			clear(dual)
			continue
		}
		for k := range dual {
			dual[k] /= d[i]
		}
	}
	return l, d
}

// Sources writes each variable as a row of factors on as few independent sources as rounding
// allows. It always eliminates the least explained variable next: in any other order, a small
// pivot magnifies rounding until it passes for a variance.
func Sources(m mat.Matrix) (rows *mat.Dense, variances []float64) {
	n, _ := m.Dims()
	rest, rounding := mat.DenseCopyOf(m), 2e-15*float64(n+3)
	rows, variances = mat.NewDense(n, n, nil), make([]float64, n)
	for range n {
		p, most := -1, rounding
		for i := range n {
			if share := rest.At(i, i) / m.At(i, i); m.At(i, i) > 0 && share > most {
				p, most = i, share
			}
		}
		if p < 0 {
			break
		}
		pivot := rest.RawRowView(p)
		variances[p] = pivot[p]
		for i, c := range pivot {
			rows.Set(i, p, c/variances[p])
			if i != p {
				floats.AddScaled(rest.RawRowView(i), -rows.At(i, p), pivot)
				rest.Set(i, p, 0)
			}
		}
		clear(pivot)
	}
	return rows, variances
}
