package cpu

import (
	"slices"

	"github.com/mote/mote/kernels"
)

// footprint is the memory that a phase uses. Phases whose footprints do not clash need
// no barrier between them.
type footprint struct{ reads, writes []region }

func (c *compiler) footprint(call kernels.Call) footprint {
	regions := func(spans []kernels.Span) (all []region) {
		for i, start := range c.addresses(spans) {
			all = append(all, region{start, spans[i].Len})
		}
		return all
	}
	return footprint{append(regions(call.In), regions(call.Addend[:])...), regions(call.Out)}
}

func (r region) overlaps(other region) bool {
	return max(r.start, other.start) < min(r.start.Plus(r.words), other.start.Plus(other.words))
}

func overlap(some, others []region) bool {
	return slices.ContainsFunc(some, func(r region) bool { return slices.ContainsFunc(others, r.overlaps) })
}

func (f footprint) clashes(other footprint) bool {
	return overlap(f.writes, other.writes) || overlap(f.writes, other.reads) || overlap(f.reads, other.writes)
}

// needs returns how many of the earlier phases must be finished before f's starts.
func (f footprint) needs(earlier []footprint) int {
	const mostAtOnce = 8 // more would gain nothing, and take quadratic time to find
	n := len(earlier)
	for n > max(len(earlier)-mostAtOnce, 0) && !f.clashes(earlier[n-1]) {
		n--
	}
	return n
}
