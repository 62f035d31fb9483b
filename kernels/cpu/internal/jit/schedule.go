package jit

import (
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// A logarithm or a random number is a chain of a hundred dependent instructions, and a
// processor looks too little ahead to overlap several. So the scheduler interleaves them:
// where the next line would wait for its arguments, a later one that need not goes first.

// Times are in thirds of a cycle, in each of which an instruction starts.
var latencies = [lanes.OpEnd + 1]int{
	lanes.OpLoad: 6, lanes.OpAdd: 9, lanes.OpSub: 9, lanes.OpMul: 12, lanes.OpMulAdd: 12, lanes.OpMulSub: 12, lanes.OpDiv: 42, lanes.OpSqrt: 60,
	lanes.OpMin: 6, lanes.OpMax: 6, lanes.OpFloor: 12, lanes.OpAnd: 6, lanes.OpOr: 6, lanes.OpXor: 6, lanes.OpAddWords: 6, lanes.OpMulWords: 12,
	lanes.OpShiftLeft: 6, lanes.OpShiftRight: 6, lanes.OpSelect: 15, lanes.OpCount: 24, lanes.OpPeek: 90,
}

type scheduler struct {
	code      []node
	registers int
	order     []int32
	lines     []scheduled
	users     [][]int32

	first, now, live int
	ready            []int32 // lines whose arguments are placed, in order
}

type scheduled struct {
	placed         bool
	waits, pending int // arguments that are not placed, and uses
	time           int // at which its arguments are done
}

// schedule returns the same program in a better order.
func schedule(code []node, registers int) []node {
	s := &scheduler{code: code, registers: registers, lines: make([]scheduled, len(code)), users: usesOf(code)}
	for i := range code {
		s.lines[i] = scheduled{waits: len(code[i].Inputs()), pending: len(s.users[i])}
	}
	for from := 0; from < len(code); {
		to := from
		for to < len(code) && !fences(code[to].Op) {
			to++
		}
		to = max(to, from+1)
		s.block(from, to)
		from = to
	}
	moved, result := make([]int32, len(code)), make([]node, len(code))
	for to, from := range s.order {
		moved[from], result[to] = int32(to), code[from]
		for j, arg := range result[to].Inputs() {
			result[to].Args[j] = moved[arg]
		}
	}
	return result
}

func fences(op lanes.Op) bool { return op == lanes.OpCarry || op >= lanes.OpCall }

// usesOf returns the lines that use each line's value, in order.
func usesOf(code []node) [][]int32 {
	const usual = 3
	uses, room := make([][]int32, len(code)), make([]int32, usual*len(code))
	for line := range code {
		uses[line] = room[usual*line:][:0:usual]
		for _, arg := range code[line].Inputs() {
			uses[arg] = append(uses[arg], int32(line))
		}
	}
	return uses
}

// free reports whether a line is only an operand in memory.
func (s *scheduler) free(line int32) bool {
	in := &s.code[line]
	return in.Op == lanes.OpConst || in.Op == lanes.OpMember || staysInMemory(in, s.users[line])
}

// staysInMemory reports whether a parameter is better read at each use than held between
// them, as a row of data would be from a sum's term to its derivative.
func staysInMemory(in *node, uses []int32) bool {
	const far = 24 // lines
	return in.Op == lanes.OpParam && (in.At.Fixed() || in.At.Indirect == 0 && len(uses) > 1 && uses[len(uses)-1]-uses[0] > far)
}

func (s *scheduler) block(from, to int) {
	s.first, s.live, s.ready = from, 0, s.ready[:0]
	for line := int32(from); int(line) < to; line++ {
		if s.free(line) {
			s.place(line, 0)
		} else if s.lines[line].waits == 0 {
			s.ready = append(s.ready, line)
		}
	}
	for effect := from; len(s.ready) > 0; {
		for effect < to && (s.lines[effect].placed || s.code[effect].Op < lanes.OpStore) {
			effect++
		}
		i := s.pick(int32(effect))
		line := s.ready[i]
		s.ready = slices.Delete(s.ready, i, i+1)
		s.live += s.growth(line)
		s.now = max(s.now+1, s.lines[line].time)
		s.place(line, to)
	}
}

// pick returns the place among the ready lines of the one that can start first. None may
// pass the next effect on memory if it touches memory, or pass others if that would spill.
func (s *scheduler) pick(effect int32) (best int) {
	const choices, reach = 24, 600
	for i := 1; i < min(len(s.ready), choices) && s.lines[s.ready[best]].time > s.now && s.ready[i] < s.ready[0]+reach; i++ {
		line := s.ready[i]
		if op := s.code[line].Op; s.lines[line].time < s.lines[s.ready[best]].time && op < lanes.OpStore &&
			(op != lanes.OpLoad && op != lanes.OpPeek || line < effect) && (s.live < s.registers || s.growth(line) <= 0) {
			best = i
		}
	}
	return best
}

// growth returns how many more registers are in use after a line.
func (s *scheduler) growth(line int32) int {
	growth, args := min(s.lines[line].pending, 1), s.code[line].Inputs()
	for i, arg := range args {
		uses := 0
		for _, other := range args {
			if other == arg {
				uses++
			}
		}
		if int(arg) >= s.first && !s.free(arg) && s.lines[arg].pending == uses && slices.Index(args, arg) == i {
			growth--
		}
	}
	return growth
}

// place puts a line next, and makes ready those of its users that come before the end.
func (s *scheduler) place(line int32, end int) {
	s.order, s.lines[line].placed = append(s.order, line), true
	for _, arg := range s.code[line].Inputs() {
		s.lines[arg].pending--
	}
	for _, user := range s.users[line] {
		u := &s.lines[user]
		if u.waits, u.time = u.waits-1, max(u.time, s.now+latencies[s.code[line].Op]); u.waits == 0 && int(user) < end {
			at, _ := slices.BinarySearch(s.ready, user)
			s.ready = slices.Insert(s.ready, at, user)
		}
	}
}
