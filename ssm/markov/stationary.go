package markov

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Equilibrium is where a chain can settle: a closed class and its stationary distribution.
type Equilibrium struct {
	Class
	Distribution []float64 // over all the chain's states, and zero outside the class
	Weight       float64   // the probability of ending in the class, from Start
}

// LongRun is what becomes of a chain after many steps.
type LongRun struct {
	// Equilibria has an entry for each closed class, in the order of [Chain.Classes].
	// The stationary distributions are exactly their mixtures.
	Equilibria []Equilibrium
	// Average is the expected share of time in each state, from Start.
	// Unless Periodic is set, it is also the limit of [Chain.Distribution].
	Average []float64
	// Periodic says that Start leads to a closed class of period above 1,
	// so that the distribution may cycle for ever.
	Periodic bool
}

// Stationary finds the stationary distributions, and the one that Start leads to.
// Small probabilities are as accurate as large ones, even in nearly uncoupled chains.
func (c Chain) Stationary(ctx context.Context) (LongRun, error) {
	if err := c.Check(); err != nil {
		return LongRun{}, err
	}
	p := runsOf(c.Transition)
	closed := slices.DeleteFunc(p.classes(), func(class Class) bool { return !class.Closed })
	weights, err := absorption(ctx, c.Start, p, closed)
	if err != nil {
		return LongRun{}, err
	}
	run := LongRun{Average: make([]float64, len(c.Start))}
	for k, class := range closed {
		pi, err := stationaryOn(ctx, p, class.States)
		if err != nil {
			return LongRun{}, err
		}
		run.Equilibria = append(run.Equilibria, Equilibrium{class, pi, weights[k]})
		floats.AddScaled(run.Average, weights[k], pi)
		run.Periodic = run.Periodic || class.Period > 1 && weights[k] > 0
	}
	return run, nil
}

// stationaryOn returns the stationary distribution that lives on a closed class.
func stationaryOn(ctx context.Context, p *runs, class []int) ([]float64, error) {
	places := make([]int, len(p.rows))
	for i, state := range class {
		places[state] = i
	}
	part, err := tiledFrom(len(class), func(i int) []run {
		if len(class) == len(p.rows) {
			return p.rows[i]
		}
		return lump(p.rows[class[i]], places, len(class))
	})
	if err != nil {
		return nil, err
	}
	inside, err := solve(ctx, part)
	if err != nil {
		return nil, err
	}
	pi := make([]float64, len(p.rows))
	for i, state := range class {
		pi[state] = inside[i]
	}
	return pi, nil
}

// lump returns a row of n, in which each state's probability is added to its place.
func lump(row []run, places []int, n int) []run {
	lumped := make([]float64, n)
	for _, run := range row {
		for j, x := range run.values {
			lumped[places[run.first+j]] += x
		}
	}
	return runsIn(lumped)
}

// absorption returns the probability of ending in each closed class. It builds a chain of
// one state for each such class, one that moves as start says, and the transient states.
// With the last of these censored, the start moves straight to where it ends.
func absorption(ctx context.Context, start []float64, p *runs, closed []Class) ([]float64, error) {
	if len(closed) == 1 {
		return []float64{1}, nil
	}
	places := slices.Repeat([]int{-1}, len(start))
	for k, class := range closed {
		for _, state := range class.States {
			places[state] = k
		}
	}
	rows := append(make([][]run, len(closed)), runsIn(start))
	for state, place := range places {
		if place < 0 {
			places[state] = len(rows)
			rows = append(rows, p.rows[state])
		}
	}
	lumped, err := tiledFrom(len(rows), func(i int) []run { return lump(rows[i], places, len(rows)) })
	if err != nil {
		return nil, err
	}
	if _, err := censor(ctx, lumped, len(closed)+1); err != nil {
		return nil, err
	}
	weights := make([]float64, len(closed))
	lumped.copyRow(weights, len(closed))
	normalise(weights)
	return weights, nil
}
