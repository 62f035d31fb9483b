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
// The pairs go in order of the likelihood that a merge loses, where n is a state's expected steps:
//
//	½ Σ over dimensions of (n₁+n₂)·log variance - n₁·log variance₁ - n₂·log variance₂

const (
	// rearrangedBatches is how many batches of moves, each as large as that of the starts, may gain nothing.
	rearrangedBatches = 2
	// trialIterations is how long a move has to overtake the fit that it came from.
	trialIterations = 40
)

// regime is a state's expected steps, and the moments of what it emits.
type regime struct {
	steps            float64
	means, variances []float64
}

func (r regime) score() (sum float64) {
	for _, v := range r.variances {
		sum -= r.steps * math.Log(v) / 2
	}
	return sum
}

func (r regime) with(other regime) regime {
	both := regime{steps: r.steps + other.steps}
	share := other.steps / both.steps
	for d, mean := range r.means {
		apart := other.means[d] - mean
		both.means = append(both.means, mean+share*apart)
		both.variances = append(both.variances, (1-share)*r.variances[d]+share*other.variances[d]+share*(1-share)*apart*apart)
	}
	return both
}

// moved returns the regime shifted by some deviations, and with a factor on its variances.
func (r regime) moved(deviations, factor float64) regime {
	m := regime{steps: r.steps}
	for d, v := range r.variances {
		m.means, m.variances = append(m.means, r.means[d]+deviations*math.Sqrt(v)), append(m.variances, factor*v)
	}
	return m
}

// splits returns halves that differ in place, which keep the variance, and halves that differ in spread.
func (r regime) splits() [][]regime {
	return [][]regime{{r.moved(-0.6, 0.64), r.moved(0.6, 0.64)}, {r.moved(0, 0.25), r.moved(0, 2)}}
}

// regimes returns those of a fit and its family, or none for mixtures and symbols.
func (a *attempt) regimes() (all []regime, f Family) {
	f = Family{States: len(a.Model.Start), Emission: gaussianKind}
	for state, visits := range a.visits {
		r := regime{steps: visits + unvisited}
		switch e := a.Model.Emission.(type) {
		case Poisson:
			f.Emission = poissonKind
			r.means, r.variances = []float64{e.Rates[state]}, []float64{e.Rates[state] + unvisited}
		case Gaussian:
			if e.Weights != nil {
				return nil, f
			}
			f.Diagonal = e.Covariances == nil
			r.means = e.Means.RawRowView(state)
			for d := range r.means {
				r.variances = append(r.variances, e.variance(state, d))
			}
		default:
			return nil, f
		}
		all = append(all, r)
	}
	return all, f
}

// merge is a pair of states, and the likelihood that joining them loses.
type merge struct {
	first, second int
	loss          float64
}

// cheapestMerges returns each state's best merge with an earlier one, the cheapest first.
func cheapestMerges(regimes []regime) (merges []merge) {
	for j := 1; j < len(regimes); j++ {
		losses := make([]float64, j)
		for i, r := range regimes[:j] {
			losses[i] = r.score() + regimes[j].score() - r.with(regimes[j]).score()
		}
		merges = append(merges, merge{floats.MinIdx(losses), j, floats.Min(losses)})
	}
	slices.SortStableFunc(merges, func(a, b merge) int { return cmp.Compare(a.loss, b.loss) })
	return merges
}

// rearrangements returns at most that many starts. After each merge, the commonest states are split first.
func (a *attempt) rearrangements(most int) (starts []Model) {
	regimes, family := a.regimes()
	slices.SortStableFunc(regimes, func(a, b regime) int { return cmp.Compare(b.steps, a.steps) })
	for _, m := range cheapestMerges(regimes) {
		fewer := slices.Delete(slices.Clone(regimes), m.second, m.second+1)
		fewer[m.first] = regimes[m.first].with(regimes[m.second])
		for i, r := range fewer {
			if i == m.first {
				continue
			}
			for _, halves := range r.splits() {
				start := family.startAt(slices.Concat(fewer[:i], halves, fewer[i+1:]))
				start.Names = a.Model.Names
				if start.Check() == nil {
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

// startAt returns a model with those regimes, sorted as those of [Starts] are.
func (f Family) startAt(regimes []regime) Model {
	slices.SortStableFunc(regimes, func(a, b regime) int { return slices.Compare(a.means, b.means) })
	var centres [][]float64
	var variances []float64
	for _, r := range regimes {
		centres, variances = append(centres, r.means), append(variances, r.variances...)
	}
	return Model{stickyChain(f.States, 0.8), f.around(centres, variances)}
}

// exchangeable reports whether a start's states have no names and no probabilities that are held at zero.
func (m Model) exchangeable() bool {
	return m.States == nil && slices.Min(m.Start) > 0 && mat.Min(m.Transition) > 0
}

// rearrange adds to finished attempts the moves that overtake the best of them. Starts that all agree need none.
func (f *fitter) rearrange(ctx context.Context, all []*attempt) ([]*attempt, error) {
	width := len(all)
	for {
		best := slices.MaxFunc(all, (*attempt).compare)
		if best.Stop != ssm.Converged || !slices.ContainsFunc(all, func(a *attempt) bool { return !a.agrees(best, agreement) }) {
			return all, nil
		}
		before := len(all)
		for starts := range slices.Chunk(best.rearrangements(rearrangedBatches*width), width) {
			moves, err := f.climb(ctx, starts, best)
			if err != nil {
				return nil, err
			}
			all = append(all, slices.DeleteFunc(moves, func(a *attempt) bool { return !a.overtakes(best) })...)
			if len(all) > before {
				break
			}
		}
		if len(all) == before {
			return all, nil
		}
	}
}

func (a *attempt) overtakes(other *attempt) bool {
	return a.compare(other) > 0 && !a.agrees(other, agreement)
}
