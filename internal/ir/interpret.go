package ir

import (
	"math"
	"slices"
)

// Lane is the reference interpreter, which defines what a program means before and after each pass. It runs one lane,
// an instruction at a time. Only OpDerive is beyond it, and leaves the gradient as it was.
type Lane struct {
	Table, Memory []float64
	Streams       [][]float64 // by slot, from the lane's first row
	Advance       int         // 1 if the last step moved on to the next row, and otherwise 0

	program      *Program
	values       []float64
	team         []*Lane
	member, time int
}

// NewLane returns a lane whose memory is NaN, but for its state.
func (p *Program) NewLane(model int, state []float64, streams [][]float64) *Lane {
	l := &Lane{Table: p.Tables[model], Streams: streams, Advance: 1, program: p, values: make([]float64, len(p.code))}
	l.Memory = slices.Repeat([]float64{math.NaN()}, p.Memory)
	for i, word := range p.State {
		l.Memory[word] = state[i]
	}
	return l
}

// Step takes a team, or one lane, through the step at a row.
func Step(team []*Lane, row int) {
	code := team[0].program.code
	for line := 0; ; line++ {
		from := line
		for member, l := range team {
			l.team, l.member, l.time = team, member, row
			line = l.block(from, make([]int, 0, Strided))
		}
		if line == len(code) {
			return
		}
		var words [][]float64
		for _, l := range team {
			words = append(words, l.Memory[code[line].At.Offset:][:2*code[line].N])
		}
		code[line].Scan(words)
	}
}

// block runs from a line to the end of its loop or a scan, and returns that line.
func (l *Lane) block(line int, counters []int) int {
	code := l.program.code
	for ; line < len(code) && code[line].Op != OpEnd && code[line].Op != OpScan; line++ {
		in := &code[line]
		if !in.Op.Opens() {
			l.execute(in, &l.values[line], counters)
			continue
		}
		for i := 0; i < in.N && (in.Op != OpUpTo || float64(i) < l.values[in.Args[0]]); i++ {
			l.block(line+1, append(counters, i)) // An OpWhile takes every turn, since those that a device skips change nothing.
		}
		line = End(code, line)
	}
	return line
}

// End returns the line that ends the loop at a line.
func End(code []Instruction, line int) int {
	for line++; code[line].Op != OpEnd; line++ {
		if code[line].Op.Opens() {
			line = End(code, line)
		}
	}
	return line
}

func (l *Lane) execute(in *Instruction, result *float64, counters []int) {
	v, at := l.values, in.At.Offset
	for depth, i := range counters[:min(len(counters), Strided)] {
		at += i * in.At.Strides[depth]
	}
	if in.At.Indirect != 0 {
		at += in.At.Indirect * int(v[in.Via()])
	}
	switch a, b, c := v[in.Args[0]], v[in.Args[1]], v[in.Args[2]]; in.Op {
	case OpParam:
		*result = l.Table[at]
	case OpLoad:
		*result = l.Memory[at]
	case OpCarry, OpSum, OpTotal, OpDetach, OpSlope:
		*result = a
	case OpCount:
		*result = float64(counters[in.N])
	case OpTile:
		*result = float64(at / Together)
	case OpMember:
		*result = float64(l.member)
	case OpGather:
		*result = l.team[math.Float64bits(a)].Memory[at+int(math.Float64bits(b))]
	case OpScatter:
		l.team[math.Float64bits(a)].Memory[at+int(math.Float64bits(b))] = c
	case OpNext:
		v[in.Args[0]] = b
	case OpAccumulate:
		v[in.Args[0]] = math.FMA(b, c, a)
	case OpStore:
		l.Memory[at] = a
	case OpAddTo:
		l.Memory[at] = math.FMA(a, b, l.Memory[at])
	case OpRead:
		copy(l.Memory[at:at+in.N], l.Streams[in.Slot][l.time*in.N:])
	case OpWrite:
		copy(l.Streams[in.Slot][l.time*in.N:], l.Memory[at:at+in.N])
	case OpLookup:
		copy(l.Memory[at:at+in.N], l.Table[in.Slot+int(a)*in.N:])
	case OpCall:
		l.program.Calls[in.Slot](l.Memory[at:at+in.N], l.Memory[at+in.N:][:in.Bits])
	case OpAdvance:
		l.Advance = int(math.Float64bits(a) & 1)
	default:
		*result = in.Evaluate(a, b, c, v[in.Args[3]])
	}
}
