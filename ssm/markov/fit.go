package markov

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/ssm"
)

// MaxStates is the most that [Fit] takes. Data that asks for more is unlikely to hold states.
const MaxStates = 1 << 14

// FitOptions are the choices of [Fit]. The zero value counts and no more.
type FitOptions struct {
	States      []string  // names; without them, the states run from 0 to the largest in the data
	PseudoCount float64   // added to the count of every start and every transition
	Names       ssm.Names // of the data, which the chain keeps
}

// Estimate is a fitted chain, and the evidence for it. Its JSON is the chain's model file.
type Estimate struct {
	Chain
	Counts *mat.Dense // of the transitions in the data, without the pseudo-count
	// NeverLeft lists the states from which no transition was seen. Their rows are not
	// estimates: they are absorbing, or uniform if there is a pseudo-count.
	NeverLeft []int
	Gaps      int // runs of missing values between two states, across which nothing was counted
}

// Fit estimates a chain by counting the transitions between neighbouring steps, and the
// first known state of each sequence. With no pseudo-count and no missing values, that is
// the maximum-likelihood estimate.
func Fit(data datasets.Series, options FitOptions) (Estimate, error) {
	if err := advice.CheckRange("the pseudo-count", options.PseudoCount, 0, 1e100); err != nil {
		return Estimate{}, err
	}
	n, err := countStates(data, cmp.Or(len(options.States), MaxStates))
	if err != nil {
		return Estimate{}, err
	}
	if n == 0 {
		return Estimate{}, errors.New("every value is missing: there is nothing to fit")
	}
	n = max(n, len(options.States))
	if n > MaxStates {
		return Estimate{}, fmt.Errorf("there are %d states, and at most %d can be fitted", n, MaxStates)
	}
	const bytesForPair = 40 // the measured peak of counting, scoring and saving
	if err := memory.Check(fmt.Sprintf("a chain of %d states", n), bytesForPair*int64(n)*int64(n)); err != nil {
		return Estimate{}, err
	}
	chain := Chain{Names: options.Names, States: slices.Clone(options.States), Start: make([]float64, n)}
	e := Estimate{Chain: chain, Counts: mat.NewDense(n, n, nil)}
	for i := range data.Count() {
		e.count(data.At(i))
	}
	floats.AddConst(options.PseudoCount, e.Start)
	normalise(e.Start)
	e.Transition = mat.DenseCopyOf(e.Counts)
	for i := range n {
		row := e.Transition.RawRowView(i)
		if floats.Sum(row) == 0 {
			e.NeverLeft = append(e.NeverLeft, i)
			if options.PseudoCount == 0 {
				row[i] = 1
			}
		}
		floats.AddConst(options.PseudoCount, row)
		normalise(row)
	}
	return e, e.Check()
}

func (e *Estimate) count(sequence []float64) {
	n, counts := len(e.Start), e.Counts.RawMatrix().Data
	last, previous := -1, 0 // the last known state's step, and the state
	for t, x := range sequence {
		switch {
		case math.IsNaN(x):
			continue
		case last < 0:
			e.Start[int(x)]++
		case last < t-1:
			e.Gaps++
		default:
			counts[previous*n+int(x)]++
		}
		last, previous = t, int(x)
	}
}
