package source

import (
	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// LaneShape is how a program's lanes lie on a card.
type LaneShape struct {
	Width                int // the threads of a lane
	Threads, SharedBytes int // of a block; the second is only a limit, unless lanes are in teams
	// MostLanes, unless it is 0, is how many one launch may have. They wait for each other, so all must be on the card at once.
	MostLanes int

	placement
	spills
	farWords     int // of a lane
	team, values int // its lanes, and the most values of one of its scans
}

// ShapeOf returns a program's shape on a target, given its [LaneWidth].
func ShapeOf(t Target, p *lanes.Program, width int) LaneShape {
	if p.Team > 0 {
		return teamShape(t, p)
	}
	// A thread's registers hold 127 numbers. The state may have half of them, unless a long stretch of the step needs more.
	const stateWords, crowdedStateWords, stretchWords = 64, 16, 88
	// Small blocks spread a few thousand lanes over the whole card.
	s := LaneShape{Width: width, Threads: warpSize, spills: planSpills(ir.Code(p), stretchWords)}
	const leastResident = 6 // blocks on a processor, whatever their windows of rows take
	s.SharedBytes = t.SharedBytes / leastResident
	nearWords := stateWords
	if s.slots > 0 {
		nearWords = crowdedStateWords
	}
	s.placement = place(p, nearWords, 0, false)
	s.farWords = s.used.far + s.slots*width
	return s
}

// Blocks returns how many that many lanes take.
func (s LaneShape) Blocks(lanes int) int {
	if s.team > 0 {
		return lanes / s.team * s.teamBlocks()
	}
	return numeric.CeilDiv(lanes*s.Width, s.Threads)
}

// Words returns the float64s of LaneOperands.Memory for that many lanes.
func (s LaneShape) Words(lanes int) int { return s.Blocks(lanes) * s.Threads / s.Width * s.farWords }

func (s LaneShape) sizes() sizes {
	return sizes{"Width": s.Width, "NearWords": s.used.near, "FarWords": s.farWords, "SlotsAt": s.used.far}
}
