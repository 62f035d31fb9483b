package mle

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/probe"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
)

// The covariance of a point is the inverse of the observed information, the cost's Hessian H, which central differences of
// the gradient give. That of the parameters is J·H⁻¹·Jᵀ, with J their Jacobian: the delta method.

// addErrors gives each result its parameters, with their standard errors.
func (s Search) addErrors(ctx context.Context, cost bfgs.Cost, runs []bfgs.Run, results []Result) error {
	const firstStep, share, longest, rounds = 1e-4, 0.003, 1e-3, 3 // The share is of a standard error.
	dim := len(s.Logarithmic)
	steps := slices.Repeat([]float64{firstStep}, len(runs)*dim)
	hessians := make([]*mat.SymDense, len(runs))
	for round, suited := 0, dim == 0; round < rounds && !suited; round++ {
		var problems []int
		var points []float64
		for i, r := range runs {
			problems, points = append(problems, slices.Repeat([]int{r.Problem}, 2*dim)...), probe.Append(points, r.X, steps[i*dim:][:dim])
		}
		gradients := make([]float64, len(points))
		if err := cost(ctx, problems, points, make([]float64, len(problems)), gradients); err != nil {
			return err
		}
		suited = true
		for i, r := range runs {
			if hessians[i] != nil {
				continue // It has been found, and must not depend on the other problems.
			}
			first := 2 * i * dim * dim
			h, own, fits := probe.Hessian(dim, points[first:], gradients[first:]), steps[i*dim:][:dim], true
			for j, step := range own {
				own[j] = min(share/math.Sqrt(math.Abs(h.At(j, j))), longest*(1+math.Abs(r.X[j])))
				if !numeric.Finite(h.At(j, j)) {
					own[j] = step / 100
				}
				fits = fits && step < 3*own[j] && step > own[j]/1000
			}
			if fits || round == rounds-1 {
				hessians[i] = h
			}
			suited = suited && fits
		}
	}
	for i := range results {
		results[i].Estimates = s.parameters(i, results[i].X, steps[i*dim:][:dim], hessians[i])
	}
	return nil
}

// parameters leaves a standard error NaN if its parameter lies on a bound, or moves along a ridge of the likelihood.
func (s Search) parameters(problem int, x, steps []float64, hessian *mat.SymDense) []ssm.Parameter {
	const flat = 1e-6 // an eigenvalue of H, once that has a unit diagonal
	dim, values := len(x), s.Values(problem, x)
	parameters := make([]ssm.Parameter, len(values))
	for i, v := range values {
		parameters[i] = ssm.Parameter{Name: s.Names[i], Value: v, StandardError: math.NaN()}
	}
	if dim == 0 || !numeric.Finite(mat.Sum(hessian)) {
		return parameters
	}
	scales, scaled := make([]float64, dim), mat.NewSymDense(dim, nil)
	for j := range x {
		scales[j] = min(1/math.Sqrt(math.Abs(hessian.At(j, j))), 1e8*(1+math.Abs(x[j])))
		for k := range j + 1 {
			scaled.SetSym(j, k, hessian.At(j, k)*scales[j]*scales[k])
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(scaled, true) {
		return parameters
	}
	// On a bound, a parameter's change over a standard error of the point is nearly all bend, and no slope.
	jacobian, bends, probes := mat.NewDense(len(values), dim, nil), make([]float64, len(values)), probe.Append(nil, x, steps)
	for j, h := range steps {
		up, down, reach := s.Values(problem, probes[2*j*dim:][:dim]), s.Values(problem, probes[(2*j+1)*dim:][:dim]), scales[j]/h
		for i, v := range values {
			jacobian.Set(i, j, (up[i]-down[i])/2*reach)
			bends[i] = max(bends[i], math.Abs(up[i]+down[i]-2*v)/2*reach*reach)
		}
	}
	var axes, along mat.Dense
	eigen.VectorsTo(&axes)
	along.Mul(jacobian, &axes)
	curvatures := eigen.Values(nil)
	for i := range parameters {
		variance, unknown, size := 0.0, 0.0, mat.Norm(jacobian.RowView(i), 2)
		for k, slope := range along.RawRowView(i) {
			if curvatures[k] > flat {
				variance += slope * slope / curvatures[k]
			} else {
				unknown += slope * slope
			}
		}
		if math.Sqrt(unknown) <= 1e-2*size && bends[i] < 10*math.Sqrt(variance) {
			parameters[i].StandardError = math.Sqrt(variance)
		}
	}
	return parameters
}
