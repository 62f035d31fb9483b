package hmm

import (
	"fmt"

	"github.com/mote/mote/internal/memory"
)

// parameterWords returns about how many numbers a model of that shape holds.
func (s shape) parameterWords(states int) float64 {
	k, size, dim := float64(states), float64(s.size), float64(s.dim)
	switch {
	case s.kind == categoricalKind:
		return k*k + k*size
	case s.correlated:
		return k*k + size*dim*(dim+3)/2
	}
	return k*k + 2*size*dim
}

// checkFitMemory refuses a fit from that many starts that cannot fit in memory.
func (s shape) checkFitMemory(states, starts, series int) error {
	// These are measured peaks, garbage included. A start has its iterates, counts and tables, and a lane has its own counts.
	const copiesForStart, copiesForLane = 40, 5
	words := s.parameterWords(states)
	lanes := min(float64(starts*series), max(8, chunkWords/words))
	what := fmt.Sprintf("fitting %d×%.0f parameters (a model for each start)", starts, words)
	return memory.Check(what, int64(min(8*words*(copiesForStart*float64(starts)+copiesForLane*lanes), 0x1p62)))
}
