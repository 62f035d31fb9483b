package markov

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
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
	classes, err := c.Classes()
	if err != nil {
		return LongRun{}, err
	}
	closed := slices.DeleteFunc(classes, func(class Class) bool { return !class.Closed })
	weights, err := absorption(ctx, c.Start, c.Transition, closed)
	if err != nil {
		return LongRun{}, err
	}
	run := LongRun{Average: make([]float64, len(c.Start))}
	for k, class := range closed {
		pi, err := stationaryOn(ctx, c.Transition, class.States)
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
func stationaryOn(ctx context.Context, p *mat.Dense, class []int) ([]float64, error) {
	part := mat.NewDense(len(class), len(class), nil)
	eachRow(part, func(i int, row []float64) {
		whole := p.RawRowView(class[i])
		for j, state := range class {
			row[j] = whole[state]
		}
		normalise(row)
	})
	inside, err := solve(ctx, part)
	if err != nil {
		return nil, err
	}
	pi := make([]float64, p.RawMatrix().Rows)
	for i, state := range class {
		pi[state] = inside[i]
	}
	return pi, nil
}

// absorption returns the probability of ending in each closed class. It builds a chain of
// one state for each such class, one that moves as start says, and the transient states.
// With the last of these censored, the start moves straight to where it ends.
func absorption(ctx context.Context, start []float64, p *mat.Dense, closed []Class) ([]float64, error) {
	if len(closed) == 1 {
		return []float64{1}, nil
	}
	places := slices.Repeat([]int{-1}, len(start))
	for k, class := range closed {
		for _, state := range class.States {
			places[state] = k
		}
	}
	rows := append(make([][]float64, len(closed)), start)
	for state, place := range places {
		if place < 0 {
			places[state], rows = len(rows), append(rows, p.RawRowView(state))
		}
	}
	lumped := mat.NewDense(len(rows), len(rows), nil)
	eachRow(lumped, func(i int, row []float64) {
		for j, x := range rows[i] {
			row[places[j]] += x
		}
		if rows[i] != nil {
			normalise(row)
		}
	})
	if _, err := censor(ctx, lumped, len(closed)+1); err != nil {
		return nil, err
	}
	weights := lumped.RawRowView(len(closed))[:len(closed)]
	normalise(weights)
	return weights, nil
}
