package kalman

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
)

// A few long series are cut into pieces that run side by side: see [recur.RunInPieces].
// This file says when two states of a pass are the same but for rounding.

// agreement is the share of a deviation by which two pieces of a series may differ where they meet.
const agreement = 1e-12

// execute runs the passes of a variant on a job's streams.
func (r *runner) execute(ctx context.Context, job lanes.Job, v variant, passes []pass) error {
	const shortestLarge = 1 << 14 // Each piece of a large model would spend much of its time settling.
	for _, p := range passes {
		job.Passes = append(job.Passes, p.Pass)
	}
	if recur.WorthCutting(job.Lengths, false) && (r.states+r.obsDim <= smallModel || slices.Max(job.Lengths) >= shortestLarge) {
		cut := job
		cut.Passes = slices.Clone(job.Passes)
		for i, p := range r.compile(v, lanes.Many) {
			cut.Passes[i].Program = p.Program
		}
		joints := []recur.Joint{forwardJoint(passes[0].layout), reverseJoint(passes[0].layout, passes[len(passes)-1].layout)}
		if done, err := recur.RunInPieces(ctx, r.device, cut, joints...); done || err != nil {
			return err
		}
	}
	return lanes.Run(ctx, r.device, job)
}

// forwardJoint asks that the state has forgotten δ by the first cut. So the first piece has all that the data says of δ.
func forwardJoint(l *layout) recur.Joint {
	joint := recur.Joint{
		Sums: l.sums,
		Add: func(total, part []float64) {
			recur.JoinTallies(total, part)
			floats.Add(total[recur.TallyWords:], part[recur.TallyWords:])
		},
		Agree: func(ended, began, _ []float64) bool {
			deviations := l.deviations(ended)
			return l.covariancesAgree(covarianceField, ended, began) && l.meansAgree(meanField, ended, began, deviations) &&
				l.hasForgottenStart(ended, deviations) && l.hasForgottenStart(began, deviations)
		},
	}
	if f := l.find(leastSquaresField); f != nil {
		joint.Kept = f.rows * rowStride(f.cols)
	}
	return joint
}

func reverseJoint(forward, l *layout) recur.Joint {
	return recur.Joint{Sums: l.sums, Add: floats.Add, Agree: func(ended, began, filter []float64) bool {
		if l.find(rField) == nil { // The RTS smoother's means are those of z.
			f := forward.find(udField)
			return l.covariancesAgree(nField, ended, began) && l.meansAgree(meanField, ended, began, roots(f.row(filter, f.cols)))
		}
		scales := forward.deviations(filter)
		for i, deviation := range scales {
			scales[i] = 1 / deviation
		}
		return l.covariancesAgree(nField, ended, began) && l.meansAgree(rField, ended, began, scales)
	}}
}

// matrix returns a view of the field, in a lane's state.
func (f *field) matrix(state []float64) *mat.Dense {
	stride := rowStride(f.cols)
	return mat.NewDense(f.rows, stride, state[f.at:][:f.rows*stride]).Slice(0, f.rows, 0, f.cols).(*mat.Dense)
}

func roots(variances []float64) []float64 {
	all := make([]float64, len(variances))
	for i, v := range variances {
		all[i] = math.Sqrt(v)
	}
	return all
}

// deviations returns those of the variables whose covariance a state holds, in either form.
func (l *layout) deviations(state []float64) []float64 {
	f := l.find(udField)
	if f == nil {
		return roots(diagonalOf(l.find(covarianceField).matrix(state)))
	}
	variances := make([]float64, f.cols)
	for i := range variances {
		for j, factor := range f.row(state, i) {
			variances[i] += factor * factor * f.row(state, f.cols)[j]
		}
	}
	return roots(variances)
}

func agree(a, b, scale float64) bool { return math.Abs(a-b) <= agreement*scale }

// covariancesAgree compares the named matrix, or else the UD factors, so that z stands for the same in both. A pass may have neither.
func (l *layout) covariancesAgree(name string, a, b []float64) bool {
	if f := l.find(name); f != nil {
		deviations := roots(diagonalOf(f.matrix(a)))
		return f.agreeBelowDiagonal(a, b, func(i, j int) float64 { return deviations[i] * deviations[j] })
	}
	f := l.find(udField)
	if f == nil {
		return true
	}
	deviations, variances := l.deviations(a), f.row(a, f.cols)
	return f.agreeBelowDiagonal(a, b, func(i, j int) float64 {
		if i == f.cols {
			return variances[j]
		}
		return deviations[i] / math.Sqrt(max(variances[j], leastVariance))
	})
}

func (f *field) agreeBelowDiagonal(a, b []float64, scale func(i, j int) float64) bool {
	for i := range f.rows {
		for j := range min(i+1, f.cols) {
			if !agree(f.row(a, i)[j], f.row(b, i)[j], scale(i, j)) {
				return false
			}
		}
	}
	return true
}

// meansAgree compares the last columns of the named matrix. The rounding of a mean that is many deviations
// from zero passes to the others. A huge deviation excuses nothing, since later data may shrink it.
func (l *layout) meansAgree(name string, ended, began, deviations []float64) bool {
	const lastDigits, mostPassed = 1e-15 / agreement, 1e-9 / agreement
	f := l.find(name)
	a, b := mat.Col(nil, f.cols-1, f.matrix(ended)), mat.Col(nil, f.cols-1, f.matrix(began))
	largest, passed := floats.Norm(a, math.Inf(1)), 1.0
	for i, deviation := range deviations {
		if deviation > 0 {
			passed = max(passed, min(lastDigits*math.Abs(a[i])/deviation, mostPassed))
		}
	}
	for i, deviation := range deviations {
		if !agree(a[i], b[i], passed*min(deviation, largest)+lastDigits*math.Abs(a[i])) {
			return false
		}
	}
	return true
}

// hasForgottenStart reports whether a deviation of δ no longer moves the filter's mean.
func (l *layout) hasForgottenStart(state, deviations []float64) bool {
	precisions, _ := l.solution(state).rows()
	for i, deviation := range deviations {
		for j, precision := range precisions {
			if !agree(l.find(meanField).row(state, i)[j], 0, deviation*math.Sqrt(precision)) {
				return false
			}
		}
	}
	return true
}
