package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

const (
	// TeamThreads is how many members of teams a processor holds, with 128 registers each.
	TeamThreads = 512
	// mostScanned is how many values one meeting takes.
	mostScanned = 16
	// boardHead keeps the count that blocks wait on in a cache line of its own.
	boardHead = 16
)

// teamShape makes a team one block if it can, since its members then meet in shared memory.
func teamShape(t Target, p *lanes.Program) LaneShape {
	const nearWords, reservedBytes = 24, 1 << 10 // The driver takes the second from each block's shared memory.
	s := LaneShape{Width: 1, Threads: numeric.RoundUp(p.Team, warpSize), team: p.Team, values: 1}
	if p.Team > TeamThreads {
		s.Threads = TeamThreads
		s.MostLanes = t.Processors * s.resident() / s.teamBlocks() * p.Team
	}
	for _, in := range ir.Code(p) {
		if in.Op == ir.OpScan {
			s.values = max(s.values, min(in.N, mostScanned))
		}
	}
	scanWords := s.values * (2*s.Threads/warpSize + 1)
	room := (t.SharedBytes/s.resident()-reservedBytes)/8 - scanWords
	s.placement = place(p, nearWords, room/s.Threads, s.teamBlocks() > 1)
	s.SharedBytes = 8 * (s.used.fast*s.Threads + scanWords)
	s.farWords = s.used.far
	if s.teamBlocks() > 1 {
		s.farWords += numeric.CeilDiv(boardHead+2*s.values*s.teamBlocks(), s.Threads)
	}
	return s
}

func (s LaneShape) teamBlocks() int { return numeric.CeilDiv(s.team, s.Threads) }
func (s LaneShape) resident() int   { return TeamThreads / s.Threads }

// forTeams turns the kernel of plain lanes into that of teams. Those of several blocks first have their boards cleared.
func (l *lowering) forTeams(k kernel, s LaneShape, memory kernels.Span) kernel {
	k.function, k.headers = "team", append(k.headers, "team")
	k.resident, k.sharedWords = s.resident(), s.SharedBytes/4
	board := sizes{"Blocks": s.teamBlocks(), "FarWords": s.farWords, "BoardAt": s.used.far}
	if s.teamBlocks() > 1 {
		l.launch(kernel{function: "clearBoard", headers: k.headers, blocks: k.blocks / s.teamBlocks(), threads: s.Threads, sizes: board}, nil, memory)
	}
	k.sizes = k.sizes.with(board).with(sizes{"FastWords": s.used.fast, "MostValues": s.values, "BoardHead": boardHead})
	return k
}

// mate spells the word of a team-mate that a gather or a scatter names. A word with two homes is far for all but its owner.
func (w *printer) mate(in *ir.Instruction) string {
	memory, first := "far", w.homes[in.Of.First].far
	if first == absent {
		memory, first = "fast", w.homes[in.Of.First].fast
	}
	return fmt.Sprintf(w.expand("lane.%sOf(bits(A), %d + bits(B))", in), memory, first+in.At.Offset-in.Of.First)
}

// scatterBefore prints the scatters so far, unless they can wait beyond an instruction. The compiler would move no load above one.
// What goes past the end of its array is left out, since nothing reads it.
func (w *printer) scatterBefore(next *ir.Instruction) {
	touches := func(in *ir.Instruction) bool { return in.Of == next.Of && next.Op != ir.OpScatter }
	if next.Op <= ir.OpScatter && !slices.ContainsFunc(w.scatters, touches) {
		return
	}
	for _, in := range w.scatters {
		w.print(w.expand("if (lane.present && low(B) < %d) %s = C;", in), in.Of.First+in.Of.Len-in.At.Offset, w.mate(in))
	}
	w.scatters = nil
}

func (w *printer) scan(in *ir.Instruction) {
	if in.N == 0 {
		w.print("lane.meet();")
	}
	for first := 0; first < in.N; first += mostScanned {
		var values, results []string
		for i := range min(in.N-first, mostScanned) {
			own, all := w.word(in, first+i, "")[0], w.word(in, in.N+first+i, "")[0]
			values = append(values, own)
			results = append(results, fmt.Sprintf("%s = values[%d], %s = all[%[2]d];", own, i, all))
		}
		w.print("{ double values[] = {%s}, all[%d];", strings.Join(values, ", "), len(values))
		w.print("lane.template scan<%d>(values, all);", min(max(in.Slot-first, 0), len(values)))
		w.print("%s }", strings.Join(results, " "))
	}
}
