package forecast

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Standard errors come from two estimates of the information about ψ, which is the coordinates, the fixed weights and the log
// of the noise's variance: minus the Hessian of the log-likelihood, and the outer product of each step's score (OPG). Both are
// differences of the filter's innovations, in which the weights and the variance enter in closed form. The delta method
// then gives the variance of each estimate g(ψ) as ∇gᵀ·I⁻¹·∇g.

// Estimate is a parameter, in the units of the transformed series. A standard error is NaN if the estimate lies on its bound,
// as a variance of 0 does, or if the data does not tell the parameter from the others.
type Estimate struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	// StandardError is from the observed information, as in R's arima, and in statsmodels with cov_type="approx".
	StandardError float64 `json:"standard_error"`
	// OPGError is from the outer product of the scores, which is statsmodels' default.
	OPGError float64 `json:"standard_error_opg"`

	variance bool // a process gives the value as a multiple of the noise's variance
}

// point returns the fit's ψ.
func (f *fit) point() []float64 { return slices.Concat(f.x, f.weights, []float64{math.Log(f.noise)}) }

// estimatesAt returns g(ψ), given the fit's design.
func (f *fit) estimatesAt(psi []float64, design []regressor) []Estimate {
	s, k := f.series, len(f.x)
	all, drifting := f.process.estimates(psi[:k]), design[:s.drifting]
	for i := range all {
		e := &all[i]
		if e.variance {
			e.Value *= math.Exp(psi[len(psi)-1]) * s.scale * s.scale
		}
		if e.Name == "" {
			e.Name, e.Value = drifting[0].name+"_variance", e.Value/drifting[0].scale/drifting[0].scale
			drifting = drifting[1:]
		}
	}
	weights := make([]Estimate, len(f.weights))
	for j, x := range design[s.drifting:] {
		weights[j] = Estimate{Name: x.name, Value: psi[k+j] * s.scale / x.scale}
	}
	if f.model.hasMean() {
		weights[0].Value += s.centre
	}
	return append(weights, all...)
}

// derivatives is what one run of the filter gives at some coordinates, with the weights and the variance as they were fitted.
type derivatives struct {
	terms  []float64 // each step's log-likelihood
	scores []float64 // [step][weight, then log variance]
	total  float64
	sums   []float64 // of the scores
}

func (f *fit) derivativesOf(t tally, innovations []float64, perStep bool) (d derivatives) {
	n, last := len(f.weights), t.columns-1
	squares := t.at(last, last)
	d.sums = make([]float64, n+1)
	for i := range n { // The sum of squares is that of the rows of √D·U times (weights, -1).
		row, rest := t.diffuse+i, t.at(t.diffuse+i, last)-f.weights[i]
		for j := i + 1; j < n; j++ {
			rest -= t.at(row, t.diffuse+j) * f.weights[j]
		}
		squares += t.at(row, row) * rest * rest
		d.sums[i] += t.at(row, row) * rest / f.noise
		for j := i + 1; j < n; j++ {
			d.sums[j] += t.at(row, row) * rest * t.at(row, t.diffuse+j) / f.noise
		}
	}
	values := float64(t.freedom())
	d.total = t.logLikelihood() + (values*(math.Log(t.variance()/f.noise)+1)-squares/f.noise)/2
	d.sums[n] = (squares/f.noise - values) / 2
	for step := 0; perStep && step < f.series.span; step++ {
		if math.IsNaN(f.standardised(step)) {
			continue
		}
		row := innovations[step*(n+2):][:n+2]
		v, variance := residual(row, f.weights), f.noise*row[0]
		d.terms = append(d.terms, -(math.Log(variance)+v*v/variance)/2)
		for _, x := range row[1 : n+1] {
			d.scores = append(d.scores, v*x/variance)
		}
		d.scores = append(d.scores, (v*v/variance-1)/2)
	}
	return d
}

// stencil is a fit's runs around its maximum: at it, then a step each way along each coordinate, and then along each pair.
type stencil struct {
	steps    []float64
	runs     []derivatives
	products *mat.SymDense // of the regressors' innovations, over the noise's variance
}

// stencils runs the filter around each fit's maximum.
func (e *Engine) stencils(ctx context.Context, fits []*fit) (map[*fit]*stencil, error) {
	// A first pass finds each coordinate's own scale, of which the second steps a small share.
	const firstStep, share, longest = 1e-4, 0.01, 0.01
	all := map[*fit]*stencil{}
	for _, f := range fits {
		all[f] = &stencil{steps: slices.Repeat([]float64{firstStep}, len(f.x))}
	}
	pass := func(final bool) error {
		return e.eachBatch(ctx, fits, final, 0, func(b *batch) {
			b.take = func(place, tag int, t tally, innovations []float64) {
				f := b.fits[place]
				d := derivatives{total: t.logLikelihood()}
				if final {
					d = f.derivativesOf(t, innovations, tag <= 2*len(f.x))
				}
				if final && tag == 0 {
					all[f].products = t.products(f.noise)
				}
				all[f].runs = append(all[f].runs[:tag], d)
			}
			for place, f := range b.fits {
				for tag, x := range all[f].points(f.x, final) {
					b.add(ctx, place, x, tag)
				}
			}
		})
	}
	if err := pass(false); err != nil {
		return nil, err
	}
	for _, s := range all {
		for i := range s.steps {
			if step := share / math.Sqrt(s.curvature(i)); step < longest {
				s.steps[i] = step
			} else {
				s.steps[i] = longest
			}
		}
	}
	return all, pass(true)
}

func (s *stencil) points(x []float64, pairs bool) [][]float64 {
	points := [][]float64{x}
	both := func(along ...int) {
		for _, sign := range []float64{1, -1} {
			moved := slices.Clone(x)
			for _, i := range along {
				moved[i] += sign * s.steps[i]
			}
			points = append(points, moved)
		}
	}
	for i := range x {
		both(i)
	}
	for i := 0; pairs && i < len(x); i++ {
		for j := range i {
			both(i, j)
		}
	}
	return points
}

// fall returns the second difference of minus the log-likelihood along the nth direction of the stencil.
func (s *stencil) fall(n int) float64 {
	return 2*s.runs[0].total - s.runs[2*n+1].total - s.runs[2*n+2].total
}

func (s *stencil) curvature(i int) float64 { return s.fall(i) / (s.steps[i] * s.steps[i]) }

// products returns Xᵀ·X over a variance, for the fixed regressors' innovations X, with room for one more row.
func (t tally) products(variance float64) *mat.SymDense {
	n := t.columns - t.diffuse
	sum := mat.NewSymDense(n, nil)
	for i := t.diffuse; i < t.columns-1; i++ {
		row := mat.NewVecDense(n, nil)
		row.SetVec(i-t.diffuse, 1)
		for j := i + 1; j < t.columns-1; j++ {
			row.SetVec(j-t.diffuse, t.at(i, j))
		}
		sum.SymRankOne(sum, t.at(i, i)/variance, row)
	}
	return sum
}

// information returns minus the Hessian by ψ, and the outer product of the scores.
func (s *stencil) information(values int) (hessian, outer *mat.SymDense) {
	k, rest, pair := len(s.steps), s.products.SymmetricDim(), len(s.steps)
	hessian, outer = mat.NewSymDense(k+rest, nil), mat.NewSymDense(k+rest, nil)
	hessian.SliceSym(k, k+rest).(*mat.SymDense).CopySym(s.products)
	hessian.SetSym(k+rest-1, k+rest-1, float64(values)/2)
	for i, h := range s.steps {
		hessian.SetSym(i, i, s.curvature(i))
		for j := range i {
			hessian.SetSym(i, j, (s.fall(pair)-s.fall(i)-s.fall(j))/(2*h*s.steps[j]))
			pair++
		}
		for j := range rest {
			hessian.SetSym(i, k+j, (s.runs[2*i+2].sums[j]-s.runs[2*i+1].sums[j])/(2*h))
		}
	}
	score := make([]float64, k+rest)
	for step := range s.runs[0].terms {
		for i, h := range s.steps {
			score[i] = (s.runs[2*i+1].terms[step] - s.runs[2*i+2].terms[step]) / (2 * h)
		}
		copy(score[k:], s.runs[0].scores[step*rest:])
		outer.SymRankOne(outer, 1, mat.NewVecDense(len(score), score))
	}
	return hessian, outer
}

// profile returns the information about the first k parameters, with the others unknown: a Schur complement.
func profile(information *mat.SymDense, k int) *mat.SymDense {
	a := mat.NewSymDense(information.SymmetricDim(), nil)
	a.CopySym(information)
	for n := a.SymmetricDim() - 1; n >= k; n-- {
		if pivot := a.At(n, n); pivot > leastPivot {
			a.SymRankOne(a, -1/pivot, mat.NewVecDense(a.SymmetricDim(), mat.Row(nil, n, a)))
		}
	}
	return a.SliceSym(0, k).(*mat.SymDense)
}

// informations returns each fit's Hessian and OPG. Those of a pool take in what its other series tell of the coordinates.
func informations(stencils map[*fit]*stencil) map[*fit][2]*mat.SymDense {
	all := map[*fit][2]*mat.SymDense{}
	for f, s := range stencils {
		hessian, outer := s.information(f.values)
		all[f] = [2]*mat.SymDense{hessian, outer}
	}
	for f := range stencils {
		k := len(f.x)
		if len(f.pool) == 1 || k == 0 {
			continue
		}
		pool := f.pool
		if pool[slices.IndexFunc(pool, func(g *fit) bool { return stencils[g] != nil })] != f {
			continue
		}
		pool = slices.DeleteFunc(slices.Clone(pool), func(g *fit) bool { return stencils[g] == nil })
		for kind := range 2 {
			sum := mat.NewSymDense(k, nil)
			for _, g := range pool {
				sum.AddSym(sum, profile(all[g][kind], k))
			}
			for _, g := range pool {
				whole, own := all[g][kind], profile(all[g][kind], k)
				for i := range k {
					for j := range i + 1 {
						whole.SetSym(i, j, whole.At(i, j)+sum.At(i, j)-own.At(i, j))
					}
				}
			}
		}
	}
	return all
}

// estimates returns the fit's, with their standard errors.
func (f *fit) estimates(hessian, outer *mat.SymDense) []Estimate {
	psi, design := f.point(), f.series.design(f.model, 0)
	all := f.estimatesAt(psi, design)

	// A coordinate that is on a bound or has no curvature is held where it is.
	const leastCurvature, step = 1e-5, 1e-6
	held, bounded := f.process.bounds(f.x)
	var free []int
	var slopes []float64 // [free][estimate]
	for i, centre := range psi {
		flat := i < len(f.x) && !(hessian.At(i, i) > leastCurvature)
		if flat || slices.Contains(held, i) || slices.Contains(f.unidentified, i-len(f.x)) {
			continue
		}
		psi[i] = centre + step
		up := f.estimatesAt(psi, design)
		psi[i] = centre - step
		down := f.estimatesAt(psi, design)
		psi[i] = centre
		free = append(free, i)
		for e := range all {
			slopes = append(slopes, (up[e].Value-down[e].Value)/(2*step))
		}
	}
	gradients := mat.NewDense(len(free), len(all), slopes)
	byHessian, byScores := deviations(hessian, free, gradients), deviations(outer, free, gradients)
	for e := range all {
		all[e].StandardError, all[e].OPGError = byHessian[e], byScores[e]
		if slices.Contains(bounded, e-len(f.weights)) {
			all[e].StandardError, all[e].OPGError = math.NaN(), math.NaN()
		}
	}
	return all
}

// deviations returns √(∇gᵀ·I⁻¹·∇g) for each column of gradients, by the free part of the information I.
func deviations(information *mat.SymDense, free []int, gradients *mat.Dense) []float64 {
	var part mat.SymDense
	part.SubsetSym(information, free)
	_, n := gradients.Dims()
	all := slices.Repeat([]float64{math.NaN()}, n)
	var factor mat.Cholesky
	if !factor.Factorize(&part) {
		return all
	}
	var solved mat.Dense
	_ = factor.SolveTo(&solved, gradients) // The only error is a poor condition, which unlike units are enough to give.
	for e := range all {
		if variance := mat.Dot(gradients.ColView(e), solved.ColView(e)); variance > 0 {
			all[e] = math.Sqrt(variance)
		}
	}
	return all
}
