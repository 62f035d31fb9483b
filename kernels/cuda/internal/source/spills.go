package source

// A long stretch without loops, such as a dense Kalman filter's step, has more values alive than a thread has registers.
// NVIDIA's compiler is then slow, and spills three times what it must. So the value that is needed last is set aside here,
// which takes the fewest loads (Belady 1966). One from the model's table is only read again.

import (
	"maps"
	"slices"

	"github.com/mote/mote/internal/ir"
)

// spills says which values leave the registers.
type spills struct {
	slots    int
	slotOf   map[ir.Value]int
	reloads  map[int][]ir.Value // before a line
	outlives map[ir.Value]bool  // its stretch, in its slot
}

// planSpills keeps at most that many values of each stretch in registers.
func planSpills(code []ir.Instruction, registers int) spills {
	s := spills{slotOf: map[ir.Value]int{}, reloads: map[int][]ir.Value{}, outlives: map[ir.Value]bool{}}
	uses := make([][]int, len(code))
	for line := range code {
		for _, v := range code[line].Inputs() {
			uses[v] = append(uses[v], line)
		}
	}
	from := 0
	for line := 0; line <= len(code); line++ {
		if line == len(code) || code[line].Op.Opens() || code[line].Op == ir.OpEnd {
			s.planStretch(code, uses, from, line, registers)
			from = line + 1
		}
	}
	s.shareSlots(uses)
	return s
}

func (s *spills) planStretch(code []ir.Instruction, uses [][]int, from, to, registers int) {
	var held []ir.Value
	evicted, taken := map[ir.Value]bool{}, map[ir.Value]int{}
	for line := from; line < to; line++ {
		in := &code[line]
		for _, v := range in.Inputs() {
			taken[v]++
			if evicted[v] {
				delete(evicted, v)
				s.reloads[line], held = append(s.reloads[line], v), append(held, v)
			}
		}
		if in.Op != ir.OpConst && in.Op < ir.OpCarry {
			held = append(held, ir.Value(line))
		}
		held = slices.DeleteFunc(held, func(v ir.Value) bool { return taken[v] == len(uses[v]) })
		for len(held) > registers {
			last := slices.MaxFunc(held, func(a, b ir.Value) int { return uses[a][taken[a]] - uses[b][taken[b]] })
			held = slices.DeleteFunc(held, func(v ir.Value) bool { return v == last })
			evicted[last] = true
			if !isFixedParam(&code[last]) {
				s.slotOf[last] = 0
			}
		}
	}
	for _, v := range slices.Sorted(maps.Keys(evicted)) {
		s.outlives[v] = true
		for _, line := range uses[v][taken[v]:] {
			s.reloads[line] = append(s.reloads[line], v)
		}
	}
}

func isFixedParam(in *ir.Instruction) bool { return in.Op == ir.OpParam && in.At.Fixed() }

// shareSlots gives a value the slot of one that is dead. A value that outlives its stretch keeps its own, since a loop may read it.
func (s *spills) shareSlots(uses [][]int) {
	var busyUntil []int // by slot
	for v := range ir.Value(len(uses)) {
		if _, spilled := s.slotOf[v]; !spilled {
			continue
		}
		slot := slices.IndexFunc(busyUntil, func(line int) bool { return line < int(v) })
		if slot < 0 {
			slot, busyUntil = len(busyUntil), append(busyUntil, 0)
		}
		s.slotOf[v], busyUntil[slot] = slot, slices.Max(uses[v])
		if s.outlives[v] {
			busyUntil[slot] = len(uses)
		}
	}
	s.slots = len(busyUntil)
}
