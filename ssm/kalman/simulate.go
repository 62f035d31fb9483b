package kalman

import (
	"errors"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/recur"
)

// Simulate draws states and observations. Series i depends only on the seed and i. inputs
// may be empty, for zeros. Diffuse states start at their initial mean.
// A series that overflows is NaN from there on. The others are whole, and the error is an [*ssm.SeriesError] for the first.
func (m Model) Simulate(seed uint64, lengths []int, inputs datasets.Series) (states, observations datasets.Series, err error) {
	if err := m.Check(); err != nil {
		return states, observations, err
	}
	if m.Unfitted != "" {
		return states, observations, errors.New(m.Unfitted)
	}
	s := m.sizes()
	if states, err = recur.NewSeries(lengths, s.states); err != nil {
		return states, observations, err
	}
	if inputs, err = s.inputsFor(inputs, lengths, true); err != nil {
		return states, observations, err
	}
	if observations, err = recur.NewSeries(lengths, s.obsDim); err != nil {
		return states, observations, err
	}
	start, process, noise := recur.Root(m.known()), recur.Root(m.ProcessNoise), recur.Root(m.ObservationNoise)
	const cost = 20 // of a value
	parallel.Spans(len(lengths), cost*len(states.Values)/max(len(lengths), 1), func(from, to int) {
		normals := make([]float64, max(s.states, s.obsDim), s.states+s.obsDim+16) // with a cache line of its own
		for i := from; i < to; i++ {
			r, xs, ys := philox.Stream{Seed: seed, Purpose: philox.Emissions, Item: uint32(i)}.Rand(), states.At(i), observations.At(i)
			for t := range lengths[i] {
				x, y := xs[t*s.states:][:s.states], ys[t*s.obsDim:][:s.obsDim]
				if t == 0 {
					addNoise(r, x, m.InitialMean, start, normals)
				} else {
					addNoise(r, x, m.StateOffset, process, normals)
					addProduct(x, m.Transition, xs[(t-1)*s.states:])
					if s.inputs > 0 {
						addProduct(x, m.Control, inputs.At(i)[(t-1)*s.inputs:])
					}
				}
				addNoise(r, y, m.ObservationOffset, noise, normals)
				addProduct(y, m.Observation, x)
			}
		}
	})
	return states, observations, ssm.Scores{Failures: ssm.Overflows(states, observations)}.Err()
}

// addNoise sets a vector of zeros to a mean, which may be nil, plus noise.
func addNoise(r *rand.Rand, dst, mean []float64, root *mat.Dense, normals []float64) {
	copy(dst, mean)
	for i := range dst {
		normals[i] = r.NormFloat64()
	}
	addProduct(dst, root, normals)
}
