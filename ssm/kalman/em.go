package kalman

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// This is the EM algorithm (Shumway and Stoffer 1982; D&K §7.3.4). Each of the model's three equations is a regression,
// target = W·w + e, whose error has the covariance Σ. With expectations summed over its count of steps, the M-step is
//
//	W += E[e·wᵀ]·E[w·wᵀ]⁻¹        Σ = (E[e·eᵀ] - E[e·wᵀ]·E[w·wᵀ]⁻¹·E[w·eᵀ]) / count
//
// The E-step is the score, since by Fisher's identity
//
//	E[e·wᵀ] = Σ·(the gradient by W)        E[e·eᵀ] = count·Σ + 2·Σ·(the gradient by Σ)·Σ
//
// Missing values, and the state after the last, count among what is hidden.

// expectations is an E-step: gradients and moments, summed over the series.
type expectations struct {
	sums          [partIDs][]float64
	logLikelihood float64
	steps, series int // series that are not empty
}

// regression is one of the equations. Its regressors are among [α, 1, the input].
type regression struct {
	weights []weights
	noise   partID
	count   int
	moments *mat.Dense // E[w·wᵀ] for all the regressors
}

// weights is a part of W, which multiplies the regressors from that one on.
type weights struct {
	id    partID
	first int
}

// maximise moves the free parts of a regression in m. They are those that have sums.
func (x *expectations) maximise(m Model, free partSet, r regression) {
	noise := m.Part(partNames[r.noise])
	r.weights = slices.DeleteFunc(r.weights, func(w weights) bool { return x.sums[w.id] == nil })
	if r.weights == nil && x.sums[r.noise] == nil || noise == nil {
		return
	}
	n, _ := noise.Dims()
	explained := mat.NewDense(n, n, nil)
	if len(r.weights) > 0 {
		var regressors []int
		var gradient []float64 // transposed
		for _, w := range r.weights {
			_, cols := m.sizes().dims(w.id)
			for j := range cols {
				regressors = append(regressors, w.first+j)
			}
			gradient = append(gradient, recur.Flat(mat.NewDense(n, cols, x.sums[w.id]).T())...)
		}
		var cross, change mat.Dense
		cross.Mul(noise, mat.NewDense(len(regressors), n, gradient).T())
		change.Mul(&cross, recur.Inverse(submatrix(r.moments, regressors, regressors)))
		explained.Mul(&change, cross.T())
		left := 0
		for _, w := range r.weights {
			_, cols := m.sizes().dims(w.id)
			floats.Add(m.Part(partNames[w.id]).RawMatrix().Data, recur.Flat(change.Slice(0, n, left, left+cols)))
			left += cols
		}
	}
	if x.sums[r.noise] == nil {
		return
	}
	var estimate mat.Dense
	estimate.Product(noise, mat.NewDense(n, n, x.sums[r.noise]), noise)
	estimate.Apply(func(i, j int, v float64) float64 { return noise.At(i, j) + (2*v-explained.At(i, j))/float64(r.count) }, &estimate)
	recur.Symmetrise(&estimate)
	refit(noise, &estimate, r.noise == partQ && free.has(ProcessScale))
}

// refit replaces a covariance by the estimate, within the structure that it has; or only changes its scale.
func refit(c, estimate *mat.Dense, scaleOnly bool) {
	// In coordinates where the old covariance is white, its null space is easy to keep.
	root, labels := recur.Root(c), linksIn(c)
	whitener, variances := recur.Whitener(c)
	var white mat.Dense
	white.Product(whitener, estimate, whitener.T())
	if scaleOnly {
		c.Scale(max(mat.Trace(&white), 0)/float64(max(floats.Count(positive, variances), 1)), c)
		return
	}
	white.Apply(func(i, j int, v float64) float64 { return v * indicator(labels[i] == labels[j]) }, &white)
	root.Mul(root, recur.Root(&white))
	c.Mul(root, root.T())
	recur.Symmetrise(c)
}

// mStep returns the model whose free parts maximise the expected log-likelihood.
func (x *expectations) mStep(m Model, free partSet) Model {
	m = m.Clone()
	n := m.sizes().states
	var moments *mat.Dense
	if x.sums[partMoments] != nil {
		size, _ := m.sizes().dims(partMoments)
		moments = mat.NewDense(size, size, x.sums[partMoments])
	}
	x.maximise(m, free, regression{[]weights{{partT, 0}, {partC, n}, {partB, n + 1}}, partQ, x.steps, moments})
	x.maximise(m, free, regression{[]weights{{partZ, 0}, {partD, n}}, partH, x.steps, moments})
	x.maximise(m, free, regression{[]weights{{partA1, 0}}, partP1, x.series, mat.NewDense(1, 1, []float64{float64(x.series)})})
	return m
}

// eStep runs a model on the series of a problem.
func (l *likelihoods) eStep(ctx context.Context, p *problem, m Model) (*expectations, error) {
	const mostWords = 1 << 22 // of the gradients that are held at once
	b, s, x := &l.batch, m.system(), new(expectations)
	b.task, b.wanted = gradientTask, p.wanted()
	b.wanted[partMoments] = b.wanted[partT] || b.wanted[partZ] || b.wanted[partB] || b.wanted[partC] || b.wanted[partD]
	b.model = func(_ int, m *laneModel) { m.system = *s }
	for some := range slices.Chunk(lists.Range(p.lanes()), max(mostWords/(s.words(partMoments)+s.words(partH)), 1)) {
		b.series = b.series[:0]
		for _, k := range some {
			b.series = append(b.series, p.first+k)
			x.steps += b.data.Len(p.first + k)
			x.series += min(b.data.Len(p.first+k), 1)
		}
		if err := l.run(ctx, b); err != nil {
			return nil, err
		}
		x.logLikelihood += b.Total()
		for id, gradients := range b.gradients {
			for lane := 0; lane < len(some) && b.wanted[id]; lane++ {
				x.sums[id] = orZeros(x.sums[id], gradients.Dim)
				floats.Add(x.sums[id], gradients.At(lane))
			}
		}
	}
	return x, nil
}

// em iterates from a model, and returns the best one with the log-likelihood of each iteration.
func (l *likelihoods) em(ctx context.Context, p *problem, next Model, free partSet, limits ssm.Limits) (Model, []float64, ssm.Stop, error) {
	var best Model
	var trace []float64
	for next.inRange() {
		x, err := l.eStep(ctx, p, next)
		if err != nil || math.IsInf(x.logLikelihood, 0) {
			return best, trace, ssm.Stalled, err
		}
		stop := recur.Judge(limits, append(trace, x.logLikelihood), p.steps)
		if stop == ssm.Fell {
			return best, trace, stop, nil
		}
		best, trace = next, append(trace, x.logLikelihood)
		limits.Progress(len(trace)-1, x.logLikelihood)
		if stop != "" {
			return best, trace, stop, nil
		}
		next = x.mStep(next, free)
	}
	return best, trace, ssm.Stalled, nil
}
