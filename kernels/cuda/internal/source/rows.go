package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// LaneOperands is the memory of one pass; see rows.cuh.
type LaneOperands struct {
	Facts, Tables, States, Memory, Rows, Progress kernels.Span
	// Temporary lists the slots of the streams that never leave the card.
	Temporary []int
	// Unaligned says that some stream begins at an odd word.
	Unaligned bool
}

// Interleaved returns how many lanes lie word by word in a temporary stream, so that a warp's accesses coalesce.
func Interleaved(p *lanes.Program) int {
	switch {
	case p.Team > 0:
		return p.Team
	case p.Wide:
		return 1
	}
	return warpSize
}

// Lanes returns the launches that run a program in a shape.
func Lanes(p *lanes.Program, s LaneShape, reverse bool, count int, o LaneOperands) []Launch {
	l := newLowering(Target{SharedBytes: s.SharedBytes})
	k := kernel{
		function: "lanes", headers: []string{"lanes", "rows"}, blocks: s.Blocks(count), threads: s.Threads,
		sizes: laneSizes(p, reverse, o).with(s.sizes()), extra: rowCode(p, o.Temporary) + laneCode(p, s),
	}
	if p.Team > 0 {
		k = l.forTeams(k, s, o.Memory)
	}
	l.launch(k, spans(o.Facts, o.Tables), o.States, o.Memory, o.Rows, o.Progress)
	l.launches[len(l.launches)-1].Cooperative = s.MostLanes > 0
	return l.launches
}

func laneSizes(p *lanes.Program, reverse bool, o LaneOperands) sizes {
	return sizes{
		"StateWords": len(p.State), "TableWords": len(p.Tables[0]), "Reverse": reverse,
		"Team": p.Team, "Paced": p.Paced, "Interleaved": Interleaved(p), "Aligned": !o.Unaligned,
	}
}

// rowCode returns the functions that rows.cuh declares.
func rowCode(p *lanes.Program, temporary []int) string {
	const longestPrefetched = 64 // A longer row has enough loads in flight.
	var columns, temporaries, prefetches strings.Builder
	column := 2
	for i, slot := range p.Slots {
		if slot.Dim == 0 {
			continue
		}
		fmt.Fprintf(&columns, "slot == %d ? %d : ", i, column)
		column += 1 + min(p.Team, 1)
		if slices.Contains(temporary, i) {
			fmt.Fprintf(&temporaries, "slot == %d || ", i)
		}
		if slot.Read && slot.Dim <= longestPrefetched {
			fmt.Fprintf(&prefetches, "  lane.prefetch(%d, %d);\n", i, slot.Dim)
		}
	}
	return fmt.Sprintf("constexpr int columnOf(int slot) { return %s0; }\nconstexpr bool isTemporary(int slot) { return %sfalse; }\n"+
		"template <class L> __forceinline__ void prefetchRows(L& lane) {\n%s}\n", &columns, &temporaries, &prefetches)
}
