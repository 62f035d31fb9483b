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

// agreement is the share of a deviation by which two pieces of a series may differ where they meet.
const agreement = 1e-12

// execute runs a job whose passes are the variant's, in pieces if it has a few long series.
// The sources of reflections are in no order, so two of their states cannot be compared.
func (e *Engine) execute(ctx context.Context, job lanes.Job, v variant) error {
	const shortestLarge = 1 << 14 // each piece of a large model would spend much of its time settling
	if v.form != reflections && v.covariances && recur.WorthCutting(job.Lengths, false) && (e.small() || slices.Max(job.Lengths) >= shortestLarge) {
		cut, joints := job, e.factorJoints(v)
		if cut.Passes = e.passes(v, recur.FewLanes); v.form == textbook {
			joints = e.textbookJoints(v)
		}
		for i, whole := range job.Passes {
			cut.Passes[i].Initial, cut.Passes[i].Final = whole.Initial, whole.Final
		}
		if done, err := recur.RunInPieces(ctx, e.device, cut, joints...); done || err != nil {
			return err
		}
	}
	return lanes.Run(ctx, e.device, job)
}

func joinForward(total, part []float64) {
	recur.JoinTallies(total, part)
	total[doubtWord] += part[doubtWord]
}

func (e *Engine) factorJoints(v variant) []recur.Joint {
	forward := func(ended, began, _ []float64) bool {
		a, b := e.factored(ended, factors), e.factored(began, factors)
		return a.agrees(b) && meansAgree(ended, began, a.deviations())
	}
	reverse := func(ended, began, forward []float64) bool {
		if v.spread != MeansOnly {
			var a, b factored
			a.root, a.variances = triangle(ended, e.states)
			if b.root, b.variances = triangle(began, e.states); !a.agrees(b) {
				return false
			}
		}
		return meansAgree(ended, began, roots(e.factored(forward, factors).variances))
	}
	return []recur.Joint{{Sums: doubtWord + 1, Add: joinForward, Agree: forward}, {Add: floats.Add, Agree: reverse}}
}

// textbookJoints adds up the doubts, which come before the matrices in both passes.
func (e *Engine) textbookJoints(v variant) []recur.Joint {
	n := e.states
	covariance := func(forward []float64) *mat.Dense { return unpadded(forward[doubtWord+1:], n) }
	forward := recur.Joint{
		Sums: doubtWord + 1,
		Add:  joinForward,
		Agree: func(ended, began, _ []float64) bool {
			return squaresAgree(covariance(ended), covariance(began)) && meansAgree(ended, began, roots(diagonalOf(covariance(ended))))
		},
	}
	reverse := recur.Joint{Add: floats.Add, Agree: func(ended, began, forward []float64) bool {
		scales := slices.Repeat([]float64{1}, n)
		floats.Div(scales, roots(diagonalOf(covariance(forward))))
		return meansAgree(ended, began, scales) && (v.spread == MeansOnly || squaresAgree(unpadded(ended[1+n:], n), unpadded(began[1+n:], n)))
	}}
	if v.spread != MeansOnly {
		reverse.Sums = 1
	}
	return []recur.Joint{forward, reverse}
}

func agree(a, b, scale float64) bool { return math.Abs(a-b) <= agreement*scale }

// meansAgree compares the last words of two states. The rounding of a mean that is many deviations
// from zero passes to the others. A huge deviation excuses nothing, since later data may shrink it.
func meansAgree(a, b, deviations []float64) bool {
	const lastDigits, mostPassed = 1e-15 / agreement, 1e-9 / agreement
	a, b = a[len(a)-len(deviations):], b[len(b)-len(deviations):]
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

func squaresAgree(a, b *mat.Dense) bool {
	deviations := roots(diagonalOf(a))
	for i := range deviations {
		for j := range i + 1 {
			if !agree(a.At(i, j), b.At(i, j), deviations[i]*deviations[j]) {
				return false
			}
		}
	}
	return true
}

// agrees compares two triangular roots and their variances, so that z stands for the same in both.
func (f factored) agrees(other factored) bool {
	ofZ := roots(f.variances)
	for i, deviation := range f.deviations() {
		for j := range i {
			if !agree(f.root.At(i, j)*ofZ[j], other.root.At(i, j)*ofZ[j], deviation) {
				return false
			}
		}
		if !agree(f.variances[i], other.variances[i], f.variances[i]) {
			return false
		}
	}
	return true
}
