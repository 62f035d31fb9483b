package markov

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/simplex"
)

// Balance is the pair of states that is furthest from detailed balance.
// If no pair is off at all, it is zero.
type Balance struct {
	From, To          int
	Forward, Backward float64 // π[From] P[From][To], which is the larger, and π[To] P[To][From]
}

// Gap is the difference of the flows as a share of the larger, so that rare states count too.
func (b Balance) Gap() float64 { return (b.Forward - b.Backward) / cmp.Or(b.Forward, 1) }

// Holds reports whether every pair's flows agree to nine digits: the chain is reversible.
func (b Balance) Holds() bool { return b.Gap() <= 1e-9 }

// DetailedBalance compares the flows each way between all pairs of states, when the
// state has the distribution pi. Of pairs with the same gap it names the busiest.
func (c Chain) DetailedBalance(pi []float64) (Balance, error) {
	if err := c.Check(); err != nil {
		return Balance{}, err
	}
	if err := simplex.Check("the distribution", pi); err != nil {
		return Balance{}, err
	}
	if len(pi) != len(c.Start) {
		return Balance{}, fmt.Errorf("the distribution has length %d, not %d: give a probability for each state", len(pi), len(c.Start))
	}
	const leastFlow = 1e-300 // below it, underflow would pass for imbalance
	p, worst := normalised(c.Transition), make([]Balance, len(pi))
	eachRow(p, func(i int, row []float64) {
		for j, x := range row {
			if pi[i]*x <= leastFlow {
				continue
			}
			pair := Balance{i, j, pi[i] * x, pi[j] * p.At(j, i)}
			if pair.Forward > pair.Backward && pair.compare(worst[i]) > 0 {
				worst[i] = pair
			}
		}
	})
	return slices.MaxFunc(worst, Balance.compare), nil
}

func (b Balance) compare(other Balance) int {
	return cmp.Or(cmp.Compare(b.Gap(), other.Gap()), cmp.Compare(b.Forward, other.Forward))
}
