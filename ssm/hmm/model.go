// Package hmm runs hidden Markov models over batches of series: likelihoods, filtering and smoothing by the
// forward-backward algorithm, Viterbi decoding, path draws, simulation, and fitting by Baum-Welch.
//
// Start reading at forwardbackward.go. The sections that the files cite are those of Rabiner, "A tutorial on hidden
// Markov models and selected applications in speech recognition" (1989), whose π, A and B are Start, Transition and Emission.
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
	// likelihoods returns bⱼ(y) for each state j, in the program's semiring, and the
	// log of a factor that was taken out. A missing observation has likelihood 1.
	likelihoods(p *program, y lanes.Array) (lanes.Array, lanes.Value)
	// explain says why no state can emit y, if the fault lies in y alone.
	explain(y []float64) string
	sampler() (func(r *rand.Rand, state int, y []float64), error)

	// statistics returns the size of the sufficient statistics that a lane adds up, and eStep adds a step's to them.
	statistics(states int) (rows, cols int)
	eStep(p *program, sums, posterior lanes.Array)
	// mStep returns the likeliest emission, given those of all the series.
	mStep(s *statistics) Emission
}

type shape struct {
	kind              string
	dim, size         int // of an observation; and the symbols or the Gaussians
	mixed, correlated bool
}

func (m Model) shape() shape { return m.Emission.shape(len(m.Start)) }

// Dim returns the number of values observed at each step.
func (m Model) Dim() int { return m.shape().dim }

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
	draw, err := m.Emission.sampler()
	if err != nil {
		return states, observations, err
	}
	if observations, err = recur.NewSeries(lengths, m.Dim()); err != nil {
		return states, observations, err
	}
	states, err = m.Chain.Simulate(seed, lengths)
	parallel.Spans(states.Count(), 32*len(observations.Values)/max(len(lengths), 1), func(from, to int) {
		for i := from; i < to; i++ {
			r := philox.Stream{Seed: seed, Purpose: philox.Emissions, Item: uint32(i)}.Rand()
			for t, state := range states.At(i) {
				draw(r, int(state), observations.At(i)[t*observations.Dim:][:observations.Dim])
			}
		}
	})
	return states, observations, err
}
