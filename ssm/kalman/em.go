package kalman

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// This is the M-step of EM (Shumway and Stoffer 1982). Each of the model's equations is a regression,
// target = weights·regressors + error, whose moments the E-step has given. With the present errors e and regressors z,
//
//	weights += E[e·zᵀ]·E[z·zᵀ]⁻¹,  noise = (E[e·eᵀ] - E[e·zᵀ]·E[z·zᵀ]⁻¹·E[z·eᵀ]) / count

// columns is a part of the model that weighs some of a regression's regressors.
type columns struct {
	part Part
	n    int
}

// maximise moves the free weights, and returns the errors' covariance after that.
func (s partSet) maximise(m Model, r *regression, parts ...columns) *mat.Dense {
	var free []bool
	for _, c := range parts {
		free = append(free, slices.Repeat([]bool{s.has(c.part)}, c.n)...)
	}
	r.given.Apply(func(i, j int, v float64) float64 {
		if free[i] && free[j] {
			return v
		}
		return 0
	}, r.given)
	var change, covariance mat.Dense
	change.Mul(r.cross, recur.Inverse(r.given))
	left := 0
	for _, c := range parts {
		if s.has(c.part) {
			numbers := m.Part(c.part).RawMatrix().Data
			for i := range numbers {
				numbers[i] += change.At(i/c.n, left+i%c.n)
			}
		}
		left += c.n
	}
	covariance.Mul(&change, r.cross.T())
	covariance.Sub(r.errors, &covariance)
	covariance.Scale(1/r.count, &covariance)
	recur.Symmetrise(&covariance)
	return &covariance
}

// refit replaces a free covariance by the estimate, within the structure that it has.
func (s partSet) refit(m Model, part Part, estimate *mat.Dense) {
	c := m.Part(part)
	if !s.has(part) || math.IsNaN(estimate.At(0, 0)) { // the data has no such step
		return
	}
	// In coordinates where the old covariance is white, its null space is easy to keep.
	root, labels := recur.Root(c), blocks(c)
	whitener, variances := recur.Whitener(c)
	var white mat.Dense
	white.Product(whitener, estimate, whitener.T())
	if part == ProcessScale {
		c.Scale(max(mat.Trace(&white), 0)/float64(max(floats.Count(func(v float64) bool { return v > 0 }, variances), 1)), c)
		return
	}
	white.Apply(func(i, j int, v float64) float64 {
		if labels[i] != labels[j] {
			return 0
		}
		return v
	}, &white)
	root.Mul(root, recur.Root(&white))
	c.Mul(root, root.T())
	recur.Symmetrise(c)
}

// em iterates from a model, and returns the best one with the log-likelihood of each. If the first
// has none, or leaves a diffuse state unknown, that is as far as it goes.
func (l *engineLikelihoods) em(ctx context.Context, p *problem, next Model, free partSet, limits ssm.Limits) (m Model, trace []float64, stop ssm.Stop, err error) {
	series := make([]int, len(p.series))
	for i := range series {
		series[i] = p.first + i
	}
	for next.inRange() {
		x, logLikelihood, err := l.expect(ctx, next, series)
		if err != nil || math.IsInf(logLikelihood, 0) {
			return m, trace, ssm.Stalled, err
		}
		if stop = recur.Judge(limits, append(trace, logLikelihood), p.steps); stop == ssm.Fell {
			return m, trace, stop, nil
		}
		m, trace = next, append(trace, logLikelihood)
		limits.Progress(len(trace)-1, logLikelihood)
		if stop != "" {
			return m, trace, stop, nil
		}
		if recur.CheckValues("", x.move.spread) != nil {
			break
		}
		next = free.mStep(next.clone(), x)
	}
	return m, trace, ssm.Stalled, nil
}

// mStep changes the free parts of m to those that maximise the expected log-likelihood.
func (s partSet) mStep(m Model, x *expectations) Model {
	n := x.states
	process := s.maximise(m, x.move.close(x.Transition), columns{Transition, n}, columns{StateOffset, 1}, columns{Control, x.inputs})
	s.refit(m, ProcessNoise, process)
	s.refit(m, ProcessScale, process)
	s.refit(m, ObservationNoise, s.maximise(m, x.observations(), columns{Observation, n}, columns{ObservationOffset, 1}))
	addTo(x.start.errors, mat.NewDense(n, n, x.start.targetSpread))
	s.refit(m, InitialCovariance, s.maximise(m, x.start.regression, columns{InitialMean, 1}))
	return m
}
