package analysis_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/session"
	"github.com/mote/mote/ssm/analysis"
	"github.com/mote/mote/ssm/hmm"
	"github.com/mote/mote/ssm/kalman"
	"github.com/mote/mote/ssm/markov"
)

// BenchmarkCalls times what a Python call does, from Go: a table in memory goes in, and new arrays come out.
// The sizes are those of the first rows of `make bench`.
func BenchmarkCalls(b *testing.B) {
	const count, steps, states = 1024, 1000, 16
	device, err := cpu.New(cpu.Options{})
	if err != nil {
		b.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	data := func(dim int, draw func() float64) analysis.Data {
		s := datasets.NewSeries(dim, slices.Repeat([][]float64{make([]float64, steps*dim)}, count)...)
		for i := range s.Values {
			s.Values[i] = draw()
		}
		return analysis.Data{Table: &datasets.Table{Series: s}}
	}
	banded := func(rows, columns int, diagonal, beside, others float64) *mat.Dense {
		m := mat.NewDense(rows, columns, nil)
		m.Apply(func(i, j int, _ float64) float64 { return others + map[int]float64{0: diagonal, 2: beside}[j-i] }, m)
		return m
	}
	sticky := banded(states, states, 0.5, 0, 0.5/states)
	h := analysis.HMM{Session: session.On(device), Data: data(1, func() float64 { return float64(random.IntN(states)) })}
	h.Model.List = []hmm.Model{{Chain: markov.Chain{Start: sticky.RawRowView(0), Transition: sticky}, Emission: hmm.Categorical{Probabilities: sticky}}}
	k := analysis.Kalman{Session: session.On(device), Data: data(2, random.NormFloat64)}
	k.Model.List = []kalman.Model{{
		Transition: banded(4, 4, 1, 0.1, 0), Observation: banded(2, 4, 1, 0, 0), ProcessNoise: banded(4, 4, 0.01, 0, 0),
		ObservationNoise: banded(2, 2, 0.5, 0, 0), InitialMean: make([]float64, 4), InitialCovariance: banded(4, 4, 1, 0, 0),
	}}
	run := func(name string, call func() (*analysis.Result, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := call(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	run("hmm_smooth", func() (*analysis.Result, error) { return h.Smooth(b.Context()) })
	run("hmm_viterbi", func() (*analysis.Result, error) { return h.Decode(b.Context(), analysis.Decoding{Unscored: true}) })
	run("kalman", func() (*analysis.Result, error) { return k.Filter(b.Context(), kalman.MeansOnly) })
}
