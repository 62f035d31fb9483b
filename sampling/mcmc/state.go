package mcmc

import "github.com/mote/mote/internal/parallel"

// word is the place of a number in a chain's state. After these words come its whitened position and
// gradient, and then its kernel's own memory, which the host never reads.
type word int

const (
	chainWord word = iota // the chain's number, which keys its random numbers
	evaluationsWord
	iterationWord
	logDensityWord
	stepSizeWord
	maxStepsWord  // in an iteration
	leastTimeWord // of a span that NUTS checks for a U-turn
	thinWord      // iterations for each row of output
	waitWord      // iterations until the next row
	warmingWord   // 1 or 0
	beatWord      // see [nuts.beat]

	// Dual averaging: see adapt_step.go.
	mWord
	hBarWord
	muWord
	inverseGammaWord
	logStepBarWord

	// ChEES: see adapt_chees.go.
	trajectoryLengthWord
	cheesGradientWord
	cheesWeightWord

	// Totals since warm-up: see info.go.
	countWord
	sumAcceptanceWord
	divergentWord
	saturatedWord
	lastEnergyWord
	meanEnergyWord
	energySquaresWord
	energyJumpsWord

	stateWords = iota
)

func (c *chains) state(chain int) []float64 { return c.states[chain*c.words:][:c.words] }

// each visits the chains on all cores, since a GPU moves very many of them faster than one core can look them over.
func (c *chains) each(visit func(chain int, state []float64)) {
	parallel.Spans(c.count, c.words+stateWords, func(from, to int) {
		for chain := from; chain < to; chain++ {
			visit(chain, c.state(chain))
		}
	})
}

// whitened returns a chain's position and gradient, in its state.
func (c *chains) whitened(chain int) []float64 {
	return c.state(chain)[stateWords:][:c.dim+c.gradientDim]
}

// position returns a chain's in the model's coordinates.
func (c *chains) position(chain int) []float64 { return c.unwhitened(c.whitened(chain)) }

// column returns a word of every chain.
func (c *chains) column(w word) []float64 {
	values := make([]float64, c.count)
	c.each(func(chain int, state []float64) { values[chain] = state[w] })
	return values
}

func (c *chains) setAll(w word, value float64) {
	c.each(func(_ int, state []float64) { state[w] = value })
}
