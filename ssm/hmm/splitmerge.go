package hmm

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm"
)

// EM cannot move a state across the data, so many starts may agree on a maximum that spends two states on
// one regime and one state on two. Split-and-merge EM (Ueda, Nakano, Ghahramani and Hinton, 2000) climbs
// again from the best fit with two of its states merged and a third split, for as long as that gains.

const (
	// fruitlessBatches is how many batches of moves, each as large as that of the starts, may gain nothing.
	fruitlessBatches = 2
	// trialIterations is how long a move has to overtake the fit that it came from.
	trialIterations = 40
)

// hasStructure reports whether a start's states have names, or probabilities that are held at zero, which a move would lose.
func (m Model) hasStructure() bool {
	return m.States != nil || slices.Min(m.Start) == 0 || mat.Min(m.Transition) == 0
}

// splitAndMerge adds to finished attempts the moves that overtake the best of them. Starts that all agree need none.
func (f *fitter) splitAndMerge(ctx context.Context, all []*attempt) ([]*attempt, error) {
	for size, before := len(all), 0; len(all) > before; {
		best := slices.MaxFunc(all, (*attempt).compare)
		if best.Stop != ssm.Converged || !slices.ContainsFunc(all, func(a *attempt) bool { return !a.agrees(best, agreement) }) {
			break
		}
		before = len(all)
		for starts := range slices.Chunk(best.moves(fruitlessBatches*size), size) {
			moves, err := f.climb(ctx, starts, best)
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(moves, func(a *attempt) bool { return !a.overtakes(best) })...)
			if len(all) > before {
				break
			}
		}
	}
	return all, nil
}

func (a *attempt) overtakes(other *attempt) bool {
	return a.compare(other) > 0 && !a.agrees(other, agreement)
}

// moves returns at most that many starts. The cheapest merges come first, and after each the commonest states are split.
func (a *attempt) moves(most int) (starts []Model) {
	states, s := a.clusters(), a.Model.shape()
	family := Family{States: len(states), Emission: s.kind, Diagonal: !s.correlated, Names: a.Model.Names}
	slices.SortStableFunc(states, func(a, b cluster) int { return cmp.Compare(b.size, a.size) })
	for _, m := range cheapestMerges(states) {
		fewer := m.apply(states)
		for i, c := range fewer {
			// The halves differ in place and keep the variance, or else differ in spread.
			for _, halves := range [][]cluster{{c.moved(-0.6, 0.64), c.moved(0.6, 0.64)}, {c.moved(0, 0.25), c.moved(0, 2)}} {
				start := family.startAt(slices.Concat(fewer[:i], halves, fewer[i+1:]), 0.8)
				if i != m.earlier && start.Check() == nil {
					starts = append(starts, start)
				}
				if len(starts) == most {
					return starts
				}
			}
		}
	}
	return starts
}

// clusters returns what each state of a fit emits, or nothing for mixtures and symbols.
func (a *attempt) clusters() (all []cluster) {
	for state, visits := range a.visits {
		switch e := a.Model.Emission.(type) {
		case Poisson:
			rates := e.Rates[state*a.Model.Dim():][:a.Model.Dim()]
			variances := slices.Clone(rates)
			floats.AddConst(unvisited, variances)
			all = append(all, cluster{visits + unvisited, rates, variances})
		case Gaussian:
			if e.Weights == nil {
				all = append(all, cluster{visits + unvisited, e.Means.RawRowView(state), e.diagonal(state)})
			}
		}
	}
	return all
}

// moved returns the cluster shifted by some deviations, and with a factor on its variances.
func (c cluster) moved(deviations, factor float64) cluster {
	m := cluster{size: c.size}
	for d, v := range c.variances {
		m.means = append(m.means, c.means[d]+deviations*math.Sqrt(v))
		m.variances = append(m.variances, factor*v)
	}
	return m
}
