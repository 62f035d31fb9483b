// Package markov analyses, simulates and fits Markov chains on finitely many states.
//
// States are numbered from 0, in results and in errors. A sequence is a
// [datasets.Series] of such numbers, with NaN for a missing one. The start distribution
// is that of a sequence's first state. Methods check their chain, and never change it.
package markov

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/simplex"
	"github.com/mote/mote/ssm"
)

// Chain is a Markov chain in discrete time.
type Chain struct {
	States     []string   // names, optional
	Start      []float64  // the distribution of the first state
	Transition *mat.Dense // row i is the distribution of the state that follows i
	ssm.Names
}

// Name returns the name of a state, or its number if it has none.
func (c Chain) Name(state int) string {
	if len(c.States) == 0 {
		return strconv.Itoa(state)
	}
	return c.States[state]
}

// Check says what is wrong with the chain, if anything.
func (c Chain) Check() error {
	if c.Transition == nil || c.Transition.IsEmpty() {
		return errors.New("transition is missing: give a row of probabilities for each state")
	}
	n, columns := c.Transition.Dims()
	switch {
	case columns != n:
		return fmt.Errorf("transition is %d×%d: it must be square, with a row and a column for each state", n, columns)
	case len(c.Start) != n:
		return fmt.Errorf("start has length %d but transition is %d×%d: give a probability for each state", len(c.Start), n, n)
	case len(c.States) != 0 && len(c.States) != n:
		return fmt.Errorf("states has length %d but transition is %d×%d: give a name for each state", len(c.States), n, n)
	}
	seen := make(map[string]bool, len(c.States))
	for _, name := range c.States {
		if seen[name] {
			return fmt.Errorf("states has %q twice: give each state its own name", name)
		}
		seen[name] = true
	}
	wrong := make([]bool, n)
	eachRow(c.Transition, func(i int, row []float64) { wrong[i] = simplex.Check("", row) != nil })
	if i := slices.Index(wrong, true); i >= 0 {
		return simplex.Check(c.rowName(i), c.Transition.RawRowView(i))
	}
	return simplex.Check("start", c.Start)
}

func (c Chain) rowName(i int) string {
	if len(c.States) == 0 {
		return fmt.Sprintf("transition[%d]", i)
	}
	return fmt.Sprintf("transition[%d] (from %q)", i, c.States[i])
}
