package hmm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// scatter is the statistics of Gaussian components. Sums are taken about the present
// means, so that they do not cancel, and apart for each pattern of missing elements.
type scatter struct {
	Gaussian
	patterns  []*pattern
	byPattern map[string]*pattern
}

type pattern struct {
	missing              []bool
	weights, sums, outer []float64 // by component; outer is only the diagonal for variances
}

func (s *scatter) pattern(y []float64, key []byte) *pattern {
	for d, v := range y {
		if key[d] = 0; math.IsNaN(v) {
			key[d] = 1
		}
	}
	p := s.byPattern[string(key)]
	if p == nil {
		n, dim := s.Means.Dims()
		p = &pattern{weights: make([]float64, n), sums: make([]float64, n*dim), outer: make([]float64, n*dim*s.outerRows())}
		for _, gone := range key {
			p.missing = append(p.missing, gone == 1)
		}
		s.patterns, s.byPattern[string(key)] = append(s.patterns, p), p
	}
	return p
}

func (s *scatter) outerRows() int {
	if s.Covariances == nil {
		return 1
	}
	return s.Means.RawMatrix().Cols
}

func (s *scatter) add(series, weights []float64) {
	n, dim := s.Means.Dims()
	means, key, errors := recur.Flat(s.Means), make([]byte, dim), make([]float64, dim)
	complete := s.pattern(errors, key)
	for t := range len(series) / dim {
		y, p := series[t*dim:][:dim], complete
		if floats.HasNaN(y) {
			p = s.pattern(y, key)
		}
		for c, w := range weights[t*n:][:n] {
			if w < 1e-30 {
				continue
			}
			p.weights[c] += w
			for d, v := range y {
				e := v - means[c*dim+d]
				if p.missing[d] {
					e = 0
				}
				errors[d] = e
				if p.sums[c*dim+d] += w * e; s.Covariances == nil {
					p.outer[c*dim+d] += w * e * e
					continue
				}
				for j, other := range errors[:d+1] {
					p.outer[(c*dim+d)*dim+j] += w * e * other
				}
			}
		}
	}
}

// expected returns a component's weight, and its mean error and mean square error, with
// what is missing replaced by its conditional distribution.
func (s *scatter) expected(c int) (weight float64, mean *mat.VecDense, square *mat.Dense) {
	dim := s.Means.RawMatrix().Cols
	mean, square = mat.NewVecDense(dim, nil), mat.NewDense(dim, dim, nil)
	for _, p := range s.patterns {
		if !slices.Contains(p.missing, false) || p.weights[c] == 0 {
			continue
		}
		var outer mat.Matrix = mat.NewDiagDense(dim, p.outer[c*dim:][:dim])
		if s.Covariances != nil { // only the lower triangle was summed
			outer = mat.NewSymDense(dim, recur.Flat(mat.NewDense(dim, dim, p.outer[c*dim*dim:][:dim*dim]).T()))
		}
		fill, rest := recur.Fill(s.covariance(c), p.missing)
		var sum mat.VecDense
		var spread mat.Dense
		sum.MulVec(fill, mat.NewVecDense(dim, p.sums[c*dim:][:dim]))
		spread.Product(fill, outer, fill.T())
		rest.Scale(p.weights[c], rest)
		weight += p.weights[c]
		mean.AddVec(mean, &sum)
		square.Add(square, &spread)
		square.Add(square, rest)
	}
	mean.ScaleVec(1/weight, mean)
	square.Scale(1/weight, square)
	return weight, mean, square
}

func (s *scatter) maximise(all *statistics, floors []float64) Emission {
	n, dim := s.Means.Dims()
	g, weights := Gaussian{Means: mat.DenseCopyOf(s.Means)}, make([]float64, n)
	variances := mat.NewDense(n, dim, nil)
	for c := range n {
		weight, shift, covariance := s.expected(c)
		if weights[c] = weight; weight > unvisited {
			floats.Add(g.Means.RawRowView(c), shift.RawVector().Data)
			covariance.RankOne(covariance, -1, shift, shift)
			if s.bound(covariance, floors) {
				all.collapsed = true
				all.warnings = append(all.warnings, fmt.Sprintf("a variance of state %s collapsed, and is held at a millionth of the data's", all.model.Name(c/s.perState())))
			}
		} else if covariance = s.covariance(c); s.Weights == nil {
			all.kept(c, neverSeen)
		}
		g.Covariances = append(g.Covariances, covariance)
		for d := range dim {
			variances.Set(c, d, covariance.At(d, d))
		}
	}
	if s.Covariances == nil {
		g.Variances, g.Covariances = variances, nil
	}
	if s.Weights != nil {
		g.Weights = all.normalise(mat.NewDense(n/s.perState(), s.perState(), weights), s.Weights, neverSeen)
	}
	return g
}

// bound raises the variance in each direction to the floor, and reports whether it had to.
func (s *scatter) bound(covariance *mat.Dense, floors []float64) bool {
	recur.Symmetrise(covariance)
	dim, unit := len(floors), func(i, j int) float64 { return math.Sqrt(floors[i]) * math.Sqrt(floors[j]) }
	relative := mat.NewSymDense(dim, nil)
	for i := range dim * dim {
		if i, j := i/dim, i%dim; i == j || s.Covariances != nil {
			relative.SetSym(i, j, covariance.At(i, j)/unit(i, j))
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(relative, true) || eigen.Values(nil)[0] >= 1 {
		return false
	}
	values, vectors := eigen.Values(nil), new(mat.Dense)
	for i := range values {
		values[i] = max(values[i], 1)
	}
	eigen.VectorsTo(vectors)
	covariance.Product(vectors, mat.NewDiagDense(dim, values), vectors.T())
	covariance.Apply(func(i, j int, v float64) float64 { return v * unit(i, j) }, covariance)
	recur.Symmetrise(covariance)
	return true
}
