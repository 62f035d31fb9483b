package jit

import "github.com/mote/mote/internal/ir"

// uses lists the lines that use each line's value, in order.
type uses struct{ starts, lines []int32 }

func usesOf(code []node) uses {
	starts := make([]int32, len(code)+2) // two places on while they are counted, and one while they are filled
	for line := range code {
		for _, arg := range code[line].Inputs() {
			starts[arg+2]++
		}
	}
	for i := range len(starts) - 1 {
		starts[i+1] += starts[i]
	}
	lines := make([]int32, starts[len(starts)-1])
	for line := range code {
		for _, arg := range code[line].Inputs() {
			lines[starts[arg+1]] = int32(line)
			starts[arg+1]++
		}
	}
	return uses{starts, lines}
}

func (u *uses) of(line int) []int32 { return u.lines[u.starts[line]:u.starts[line+1]] }

// fences reports whether no line may be moved past an instruction.
func fences(op ir.Op) bool { return op == ir.OpCarry || op >= ir.OpCall }

// leaveInMemory marks the reads that can wait for their uses, since the words will not have
// changed. Those need no register until then, and no spill.
func leaveInMemory(code []node, uses *uses) {
	const far = 24 // lines, as from a sum's term to its derivative
	// These are the next lines that end the block, that may change any word, and that change some.
	fence, anyWord, someWord := int32(len(code)), int32(len(code)), int32(len(code))
	var byWord [256]int32 // by the low bits of a fixed offset; 0 for none
	for line := len(code) - 1; line >= 0; line-- {
		in := &code[line]
		switch at := int32(line); {
		case fences(in.Op):
			fence, anyWord, someWord = at, at, at
		case in.Op == ir.OpStore && in.At.Fixed():
			byWord[uint8(in.At.Offset)], someWord = at, at
		case in.Op >= ir.OpStore && in.Op != ir.OpWrite:
			anyWord, someWord = at, at
		case in.lazy && len(uses.of(line)) > 0:
			all := uses.of(line)
			switch last, changed := all[len(all)-1], byWord[uint8(in.At.Offset)]; {
			case in.Op == ir.OpParam:
				in.lazy = in.At.Fixed() || last < fence || last-all[0] > far
			case in.At.Fixed():
				in.lazy = last < fence && last <= anyWord && (changed == 0 || last <= changed)
			default:
				in.lazy = last < fence && last <= someWord
			}
		}
	}
}
