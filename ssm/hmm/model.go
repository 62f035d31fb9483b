// Package hmm runs hidden Markov models over batches of series: likelihoods, filtering,
// smoothing, decoding, path draws, simulation and fitting.
//
// The recursions work on rescaled probabilities, which is fast. They notice when that
// could lose a state that matters later, and then do that series again in logarithms.
package hmm

import (
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/internal/recur"
	"github.com/mote/mote/ssm/markov"
)

// MaxStates is the most states that a model may have.
const MaxStates = 4096

// Model is a hidden chain, and what each of its states emits.
type Model struct {
	markov.Chain
	Emission Emission
}

// Emission is [Categorical], [Poisson], [Gaussian] or [Supplied].
type Emission interface {
	check(states int) error
	// shape is what the models of one batch must share.
	shape(states int) shape
	// weigh returns each state's likelihood of the observation y, in a space, and the
	// log of a factor that was taken out. A missing observation has likelihood 1.
	weigh(p *program, y lanes.Array) (lanes.Array, lanes.Value)
	// sums returns how many numbers a fit adds up in the lanes, and add adds a step's to them.
	sums(states int) (rows, cols int)
	add(p *program, sums, posterior lanes.Array)
	// maximise returns the likeliest emission, given what a fit has added up.
	maximise(s *statistics, columns []column) Emission
	// explain says why no state can emit y, if the fault lies in y alone.
	explain(y []float64) string
	drawer() (func(r *rand.Rand, state int, y []float64), error)
}

type shape struct {
	kind              string
	dim, size         int
	mixed, correlated bool
}

// Dim returns the number of values observed at each step.
func (m Model) Dim() int { return m.Emission.shape(len(m.Start)).dim }

// Check says what is wrong with the model, if anything.
func (m Model) Check() error {
	switch err := m.Chain.Check(); {
	case err != nil:
		return err
	case len(m.Start) > MaxStates:
		return fmt.Errorf("the model has %d states, and the most is %d", len(m.Start), MaxStates)
	case m.Emission == nil:
		return errors.New("emission is missing")
	}
	if err := m.Emission.check(len(m.Start)); err != nil {
		return err
	}
	return m.CheckSizes(m.Dim(), 0)
}

// Simulate draws states and observations. Series i depends only on the seed and i.
func (m Model) Simulate(seed uint64, lengths []int) (states, observations datasets.Series, err error) {
	if err := m.Check(); err != nil {
		return states, observations, err
	}
	draw, err := m.Emission.drawer()
	if err != nil {
		return states, observations, err
	}
	if observations, err = recur.NewSeries(lengths, m.Dim()); err != nil {
		return states, observations, err
	}
	states, err = m.Chain.Simulate(seed, lengths)
	parallel.Spans(states.Count(), 32*len(observations.Values)/max(len(lengths), 1), func(from, to int) {
		for i := from; i < to; i++ {
			r, dim := philox.Stream{Seed: seed, Purpose: philox.Emissions, Item: uint32(i)}.Rand(), observations.Dim
			for t, state := range states.At(i) {
				draw(r, int(state), observations.At(i)[t*dim:][:dim])
			}
		}
	})
	return states, observations, err
}
