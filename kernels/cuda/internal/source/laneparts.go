package source

// NVRTC's time grows almost as the cube of the loops in one function: 40 s for the 750 of a Kalman filter with 48 states.
// So a step with many loops is cut into functions. They take values, and give results only through the lane's buffer.

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

const mostLoopsInAStep, leastLoopsApart, mostLoopsApart = 100, 2, 32

// findParts returns the runs of lines that become functions, as the end of each by its first line.
func (w *printer) findParts() map[int]int {
	if w.team > 0 || len(w.sharing) <= mostLoopsInAStep {
		return nil
	}
	lastUse := make([]int, len(w.code))
	for line := range w.code {
		for _, v := range w.code[line].Inputs() {
			if w.code[v].Op != ir.OpConst {
				lastUse[v] = line
			}
		}
	}
	parts := map[int]int{}
	for first := 0; first < len(w.code); first++ {
		if end := w.longestPart(first, lastUse); end > first {
			parts[first], first = end, end-1
		}
	}
	return parts
}

// longestPart returns the end of the longest run of whole statements from a line on, whose values are all used within it.
func (w *printer) longestPart(first int, lastUse []int) (end int) {
	const mostLines = 2000
	depth, loops, needed := 0, 0, 0
	for line := first; line < min(len(w.code), first+mostLines) && w.mayLeave(line, first); line++ {
		switch op := w.code[line].Op; {
		case op.Opens():
			depth, loops = depth+1, loops+1
		case op == ir.OpEnd:
			depth--
		}
		if depth < 0 || loops > mostLoopsApart {
			break
		}
		if needed = max(needed, lastUse[line]); depth == 0 && needed <= line && loops >= leastLoopsApart {
			end = line + 1
		}
	}
	return end
}

// mayLeave reports whether a line changes no variable from before the first, and needs of the lane only its buffer and table.
func (w *printer) mayLeave(line, first int) bool {
	isOlder := func(v ir.Value) bool { return int(v) < first }
	if slices.ContainsFunc(w.reloads[line], isOlder) {
		return false
	}
	switch in := &w.code[line]; in.Op {
	case ir.OpLoad, ir.OpStore:
		return isIndexed(in) || !w.homes[in.At.Offset].inRegister()
	case ir.OpNext:
		return !isOlder(in.Args[0])
	case ir.OpMember:
		return false
	default:
		return in.Op < ir.OpStore || in.Op.Opens() || in.Op == ir.OpEnd
	}
}
