package jit

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

// A logarithm or a random number is a chain of a hundred dependent instructions, and a
// processor looks too little ahead to overlap several. So the scheduler interleaves them:
// where the next line would wait for its arguments, a later one that need not goes first.

// Times are in thirds of a cycle, in each of which an instruction starts.
var latencies = [ir.OpEnd + 1]int32{
	ir.OpLoad: 6, ir.OpAdd: 9, ir.OpSub: 9, ir.OpMul: 12, ir.OpMulAdd: 12, ir.OpMulSub: 12, ir.OpDiv: 42, ir.OpSqrt: 60,
	ir.OpMin: 6, ir.OpMax: 6, ir.OpFloor: 12, ir.OpAnd: 6, ir.OpOr: 6, ir.OpXor: 6, ir.OpAddWords: 6, ir.OpMulWords: 12,
	ir.OpShiftLeft: 6, ir.OpShiftRight: 6, ir.OpSelect: 15, ir.OpCount: 24, ir.OpGather: 90,
}

type scheduler struct {
	code, result []node
	uses         *uses
	lines        []scheduled
	ready        []int32 // lines whose arguments are placed, in order

	registers, live int
	first, end, now int32 // the block, and the time
}

type scheduled struct {
	place   int32 // in the result, from 1
	time    int32 // at which its arguments are done
	pending int32 // uses that are not placed
	waits   uint8 // arguments that are not placed
	held    bool  // in a register
}

// schedule returns the same program in a better order.
func schedule(code []node, uses *uses, registers int) []node {
	s := &scheduler{
		code: code, uses: uses, registers: registers,
		result: make([]node, 0, len(code)), lines: make([]scheduled, len(code)), ready: make([]int32, 0, len(code)),
	}
	for i := range code {
		in, pending := &code[i], int32(len(uses.of(i)))
		s.lines[i] = scheduled{waits: in.arity, pending: pending, held: pending > 0 && !in.lazy && !in.free()}
	}
	for ; int(s.first) < len(code); s.first = s.end {
		for s.end++; int(s.end) < len(code) && !fences(code[s.first].Op) && !fences(code[s.end].Op); {
			s.end++
		}
		s.block()
	}
	return s.result
}

// free reports whether a line is only an operand in memory that never changes.
func (n *node) free() bool {
	return n.Op == ir.OpConst || n.Op == ir.OpMember || n.Op == ir.OpParam && n.lazy
}

func (s *scheduler) block() {
	s.live = 0
	for line := s.first; line < s.end; line++ {
		if in := &s.code[line]; in.fused {
			s.lines[line].place = nowhere
		} else if in.free() {
			s.place(line, 0)
		} else if s.lines[line].waits == 0 {
			s.ready = append(s.ready, line)
		}
	}
	for effect := s.first; len(s.ready) > 0; {
		for effect < s.end && (s.lines[effect].place != 0 || s.code[effect].Op < ir.OpStore) {
			effect++
		}
		i := s.pick(effect)
		line := s.ready[i]
		copy(s.ready[1:], s.ready[:i]) // it is near the front of what may be a long list
		s.ready = s.ready[1:]
		if !s.code[line].lazy {
			s.live += s.growth(line)
			s.now = max(s.now+1, s.lines[line].time)
		}
		s.place(line, s.end)
	}
}

// pick returns the place among the ready lines of the one that can start first. None may
// pass the next effect on memory if it touches memory, or pass others if that would spill.
func (s *scheduler) pick(effect int32) (best int) {
	const choices, reach = 24, 600
	soonest, last := s.lines[s.ready[0]].time, s.ready[0]+reach
	for i, line := range s.ready[:min(len(s.ready), choices)] {
		if soonest <= s.now || line >= last {
			break
		}
		if time := s.lines[line].time; time < soonest {
			op := s.code[line].Op
			movable := op < ir.OpStore && (op != ir.OpLoad && op != ir.OpGather || line < effect)
			if movable && (s.live < s.registers || s.growth(line) <= 0) {
				best, soonest = i, time
			}
		}
	}
	return best
}

// growth returns how many more registers are in use after a line.
func (s *scheduler) growth(line int32) (growth int) {
	if s.lines[line].held {
		growth++
	}
	args := s.code[line].Inputs()
	for _, arg := range args {
		l := &s.lines[arg]
		l.pending--
		if l.pending == 0 && l.held && arg >= s.first {
			growth--
		}
	}
	for _, arg := range args {
		s.lines[arg].pending++
	}
	return growth
}

// place puts a line next, and makes ready those of its users that come before the end.
func (s *scheduler) place(line, end int32) {
	s.result = append(s.result, s.code[line])
	s.lines[line].place = int32(len(s.result))
	in, done := &s.result[len(s.result)-1], s.now
	for j, arg := range in.Inputs() {
		s.lines[arg].pending--
		in.Args[j] = s.lines[arg].place - 1
	}
	if !in.lazy {
		done += latencies[in.Op]
	}
	for _, user := range s.uses.of(int(line)) {
		u := &s.lines[user]
		u.waits, u.time = u.waits-1, max(u.time, done)
		if u.waits == 0 && user < end {
			at, _ := slices.BinarySearch(s.ready, user)
			s.ready = slices.Insert(s.ready, at, user)
		}
	}
}
