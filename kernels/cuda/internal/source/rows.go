package source

import (
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// LaneOperands is the memory of one pass; see rows.cuh.
type LaneOperands struct {
	Facts, Tables, States, Memory, Rows kernels.Span
}

// LaneLaunches runs a pass. A team's Step is launched once for each step, between the other two.
type LaneLaunches struct{ Begin, Step, End []Launch }

// LaneWords returns how many words of LaneOperands.Memory each lane needs.
func LaneWords(p *lanes.Program) int {
	if p.Team > 0 {
		return memberWords(p)
	} else if p.Memory > MostLocalWords {
		return p.Memory
	}
	return 0
}

// Lanes returns the launches that run a program with a thread for each lane.
func Lanes(p *lanes.Program, reverse bool, count int, o LaneOperands) LaneLaunches {
	if p.Team > 0 {
		return teams(p, reverse, count, o)
	}
	l, threads := lowering{}, 32 // small blocks spread a few thousand lanes over the whole card
	l.launch(kernel{
		function: "lanes", headers: []string{"lanes", "rows"}, blocks: ceilDiv(count, threads), threads: threads,
		sizes: laneSizes(p, reverse), extra: laneCode(p, statements(p, 0, p.Len())),
	}, spans(o.Facts, o.Tables), o.States, o.Memory, o.Rows)
	return LaneLaunches{Begin: l.launches}
}

func laneSizes(p *lanes.Program, reverse bool) sizes {
	return sizes{
		"Words": max(p.Memory, LaneWords(p), 1), "Local": LaneWords(p) == 0,
		"StateWords": len(p.State), "TableWords": len(p.Tables[0]), "Reverse": reverse,
	}
}
