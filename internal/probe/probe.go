// Package probe lays out the points of central differences, so that a caller can evaluate them all as lanes of one job.
package probe

import "gonum.org/v1/gonum/mat"

// Append appends the points a step above and below x, along each coordinate in turn.
func Append(points, x, steps []float64) []float64 {
	for j, h := range steps {
		for _, side := range []float64{h, -h} {
			points = append(points, x...)
			points[len(points)-len(x)+j] += side
		}
	}
	return points
}

// Hessian returns the derivative of a gradient, made symmetric, from its values at the points that [Append] gave.
func Hessian(dim int, points, gradients []float64) *mat.SymDense {
	slope := func(i, j int) float64 {
		above, below := 2*j*dim, (2*j+1)*dim
		return (gradients[above+i] - gradients[below+i]) / (points[above+j] - points[below+j])
	}
	h := mat.NewSymDense(dim, nil)
	for j := range dim {
		for i := range j + 1 {
			h.SetSym(i, j, (slope(i, j)+slope(j, i))/2)
		}
	}
	return h
}
