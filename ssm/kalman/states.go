package kalman

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// factored is a Gaussian that is its mean + root·z, where the elements of z are independent.
type factored struct {
	tally, variances, mean []float64
	root                   *mat.Dense
	doubtful               bool
}

// factored reads the state of a forward pass with factors or reflections.
func (e *Engine) factored(state []float64, of form) factored {
	n, rest := e.states, state[doubtWord+1:]
	f := factored{tally: state[:recur.TallyWords], mean: state[len(state)-n:], doubtful: state[doubtWord] != 0}
	if k := e.room.sources; of == reflections {
		f.root, f.variances = mat.NewDense(n, k, rest[:n*k]), slices.Repeat([]float64{1}, k)
	} else {
		f.root, f.variances = triangle(rest, n)
	}
	return f
}

// triangle reads a unit lower triangular root, and the variances that follow it.
func triangle(words []float64, n int) (root *mat.Dense, variances []float64) {
	return mat.NewDense(n, n, words[:n*n]), words[n*n:][:n]
}

// unpadded reads a square state.
func unpadded(words []float64, n int) *mat.Dense {
	return mat.NewDense(n, recur.Padded(n), words[:n*recur.Padded(n)]).Slice(0, n, 0, n).(*mat.Dense)
}

// deviations returns those of the variables.
func (f factored) deviations() []float64 {
	all := make([]float64, f.root.RawMatrix().Rows)
	for i := range all {
		for j, factor := range f.root.RawRowView(i) {
			all[i] += factor * factor * f.variances[j]
		}
	}
	return roots(all)
}

func roots(variances []float64) []float64 {
	all := make([]float64, len(variances))
	for i, v := range variances {
		all[i] = math.Sqrt(v)
	}
	return all
}

// largest returns the largest variance of a variable.
func (f factored) largest() float64 { return math.Pow(slices.Max(f.deviations()), 2) }
