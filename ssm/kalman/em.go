package kalman

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// columns is a part of the model that weighs some of a regression's regressors.
type columns struct {
	part Part
	n    int
}

// maximise moves the free weights, and returns the errors' covariance after that.
func (f *fitter) maximise(m *Model, r *regression, parts ...columns) *mat.Dense {
	var free []bool
	for _, c := range parts {
		free = append(free, slices.Repeat([]bool{f.frees(c.part)}, c.n)...)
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
		for i := 0; f.frees(c.part) && i < len(m.numbers(c.part)); i++ {
			m.numbers(c.part)[i] += change.At(i/c.n, left+i%c.n)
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
func (f *fitter) refit(m *Model, part Part, estimate *mat.Dense) {
	c := m.covariance(part)
	if !f.frees(part) || math.IsNaN(estimate.At(0, 0)) { // the data has no such step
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

func (f *fitter) em(ctx context.Context) error {
	for next := f.Model; ; {
		x, l, err := f.expect(ctx, next)
		if err != nil {
			return err
		}
		f.Trace = append(f.Trace, l)
		if f.Stop = recur.Judge(f.Limits, f.Trace, f.Steps); f.Stop == ssm.Fell {
			return nil
		}
		f.Model, f.LogLikelihood = next, l
		if f.Progress(len(f.Trace)-1, l); f.Stop != "" {
			return nil
		}
		if recur.CheckValues("", x.move.spread) != nil {
			return errors.New("a series is too short to pin down its diffuse start, which EM needs: use the method ml")
		}
		next = next.clone()
		n := x.states
		process := f.maximise(&next, x.move.close(x.Transition), columns{Transition, n}, columns{StateOffset, 1}, columns{Control, x.inputs})
		f.refit(&next, ProcessNoise, process)
		f.refit(&next, ProcessScale, process)
		f.refit(&next, ObservationNoise, f.maximise(&next, x.observations(), columns{Observation, n}, columns{ObservationOffset, 1}))
		addTo(x.start.errors, mat.NewDense(n, n, x.start.targetSpread))
		f.refit(&next, InitialCovariance, f.maximise(&next, x.start.regression, columns{InitialMean, 1}))
	}
}
