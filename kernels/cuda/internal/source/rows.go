package source

import (
	"fmt"
	"math/bits"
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
	held, words := s.windows(p, o.Temporary)
	k := kernel{
		function: "lanes", headers: []string{"lanes", "rows"}, blocks: s.Blocks(count), threads: s.Threads, sharedWords: 2 * words,
		sizes: laneSizes(p, reverse, o).with(s.sizes()).with(sizes{"Windows": words > 0}),
		extra: rowCode(p, o.Temporary, held) + laneCode(p, s),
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

// rowWindow is the rows of a stream that each lane of a warp holds in shared memory, and the word where they start.
type rowWindow struct{ rows, at int }

// windows returns them by slot, and their words in all. Written streams come first, since a cache gathers what is read.
func (s LaneShape) windows(p *lanes.Program, temporary []int) (held map[int]rowWindow, words int) {
	const lineWords = 16
	const negligible = 1 << 10 // A step with that many instructions for each word of a row hardly waits for it.
	held = map[int]rowWindow{}
	if p.Team > 0 || p.Paced || s.Width > 1 {
		return held, 0
	}
	for _, written := range []bool{true, false} {
		for i, slot := range p.Slots {
			if slot.Written != written || slot.Dim*negligible < p.Cost() || slices.Contains(temporary, i) {
				continue
			}
			rows := 1 << bits.Len(uint(lineWords/2/slot.Dim))
			if more := warpSize * (rows*slot.Dim | 1); 8*(words+more) <= s.SharedBytes {
				held[i] = rowWindow{rows, words}
				words += more
			}
		}
	}
	return held, words
}

// rowCode returns the functions that rows.cuh declares.
func rowCode(p *lanes.Program, temporary []int, held map[int]rowWindow) string {
	const longestPrefetched = 64 // A longer row has enough loads in flight.
	var columns, temporaries, rows, starts, fetches, flushes strings.Builder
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
			fmt.Fprintf(&fetches, "  lane.template prefetch<%d, %d>();\n", i, slot.Dim)
		}
		window, has := held[i]
		if !has {
			continue
		}
		fmt.Fprintf(&rows, "slot == %d ? %d : ", i, window.rows)
		fmt.Fprintf(&starts, "slot == %d ? %d : ", i, window.at)
		if slot.Read {
			fmt.Fprintf(&fetches, "  lane.template exchange<%d, %d, false>(times);\n", i, slot.Dim)
		}
		if slot.Written {
			fmt.Fprintf(&flushes, "  lane.template exchange<%d, %d, true>(times);\n", i, slot.Dim)
		}
	}
	return fmt.Sprintf(`constexpr int columnOf(int slot) { return %s0; }
constexpr bool isTemporary(int slot) { return %sfalse; }
constexpr Index rowsHeld(int slot) { return %s0; }
constexpr Index heldAt(int slot) { return %s0; }
template <class L> __forceinline__ void fetchRows(L& lane, Times times) {
%s}
template <class L> __forceinline__ void flushRows(L& lane, Times times) {
%s}
`, &columns, &temporaries, &rows, &starts, &fetches, &flushes)
}
