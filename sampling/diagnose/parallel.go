package diagnose

import (
	"sync/atomic"

	"github.com/mote/mote/internal/parallel"
)

// each calls do for every item, from workers that are numbered from 0.
func each(workers, items int, do func(worker, item int)) {
	var next atomic.Int64
	parallel.Each(min(max(workers, 1), items), func(worker int) {
		for item := int(next.Add(1)) - 1; item < items; item = int(next.Add(1)) - 1 {
			do(worker, item)
		}
	})
}

// team shares out the work on one name. The parts depend on the size of the work alone, so sums do too.
type team struct{ workers, parts int }

func newTeam(workers, values int) team { return team{workers, max(1, min(32, values>>16))} }

// share calls do with each part's range of the items.
func (t team) share(items int, do func(part, first, end int)) {
	each(t.workers, t.parts, func(_, part int) {
		if first, end := part*items/t.parts, (part+1)*items/t.parts; first < end {
			do(part, first, end)
		}
	})
}

// total adds up the n sums that each part makes of its range of the items.
func (t team) total(items, n int, add func(sums []float64, first, end int)) []float64 {
	parts := make([][]float64, t.parts)
	t.share(items, func(part, first, end int) {
		parts[part] = make([]float64, n)
		add(parts[part], first, end)
	})
	if t.parts == 1 {
		return parts[0]
	}
	sums := make([]float64, n)
	for _, part := range parts {
		for i, sum := range part {
			sums[i] += sum
		}
	}
	return sums
}
