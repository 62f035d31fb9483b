package jit

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/ir"
)

// These are short cuts that only AVX-512 has the instructions or the registers for.

// permutes reports whether a table is so short that its columns each fit one or two registers.
func (l *layout) permutes(models int, lookup *ir.Instruction) bool {
	return models == 1 && l.Vector == line && l.Lanes > 1 && lookup.Bits <= 2*line
}

func (t *translator) permuteRows(in *node) {
	for part := range t.Lanes / t.width {
		t.avx512.vector(vToWords, t.width, 0, 0, register(t.inRegister(in.partOf(part))))
		for j := range in.N {
			t.permute(1, 0, in.Instruction, j)
			t.store(t.laneWord(in.At.Offset+j).plus(part*t.width), t.width, 1)
		}
	}
}

// permute looks up a column of such a table, by a register of integers.
func (t *translator) permute(r, index int, lookup *ir.Instruction, j int) {
	rows, cols := int(lookup.Bits), lookup.N
	columns, ok := t.columns[lookup]
	if !ok {
		columns = t.reserve(2 * line * cols)
		t.columns[lookup], t.fills = columns, append(t.fills, func(frame, table []float64) {
			for i := range rows {
				for j, v := range table[lookup.Slot+i*cols:][:cols] {
					frame[columns+j*2*line+i] = v
				}
			}
		})
	}
	column := frame(columns + j*2*line)
	if rows <= line {
		t.avx512.vector(vPermute, line, r, index, column)
	} else {
		t.load(r, line, column)
		t.avx512.vector(vPermuteTwo, line, r, index, column.plus(line))
	}
}

// feedsMaximum reports whether a line is a sum that only a maximum uses.
func (t *translator) feedsMaximum(line int32) bool {
	uses := t.uses.of(int(line))
	return t.code[line].Op == ir.OpAdd && len(uses) == 1 && t.code[uses[0]].Op == ir.OpMax
}

// addOnMultipliers finds a + b as a + 1·b. Sums and maxima share two of Zen's four vector
// units, and Viterbi's algebra has nothing else.
func (t *translator) addOnMultipliers(line int32, in *node) {
	const ones = 2 // a temporary
	if !t.hasOnes {
		t.move(ones, frame(oneVector))
		t.hasOnes = true
	}
	x, y := t.operands(in)
	t.multiplyAdd(ir.OpMulAdd, t.result(line, in.Inputs()), ones, register(x), y)
}

func logical(op ir.Op) bool { return op == ir.OpAnd || op == ir.OpOr || op == ir.OpXor }

// fuseLogic makes one line of two logical ones in a block, where only the second uses the first.
func fuseLogic(code []node, uses *uses) {
	block := int32(0)
	for line := range code {
		in := &code[line]
		if fences(in.Op) {
			block = int32(line)
		}
		for i := 0; i < 2 && logical(in.Op) && in.inner == 0; i++ {
			if arg := in.Args[i]; arg > block && logical(code[arg].Op) && code[arg].inner == 0 && len(uses.of(int(arg))) == 1 {
				first := &code[arg]
				in.inner, in.arity, in.Args = first.Op, 3, [4]int32{in.Args[1-i], first.Args[0], first.Args[1]}
				first.fused, first.arity = true, 0
			}
		}
	}
}

// threeWayLogic translates such a line. The instruction has a truth table, and overwrites its first argument.
func (t *translator) threeWayLogic(line int32, in *node) {
	rank := func(i int) int { // the first is best overwritten, and the last left in memory
		switch v := &t.values[in.Args[i]]; {
		case v.register == nowhere:
			return 2
		case v.register == t.values[line].pinned || t.values[line].pinned == 0 && v.last <= line:
			return 0
		}
		return 1
	}
	order := []int{0, 1, 2}
	slices.SortFunc(order, func(i, j int) int { return rank(i) - rank(j) })
	var columns [3]float64
	for place, i := range order {
		columns[i] = math.Float64frombits([]uint64{0xf0, 0xcc, 0xaa}[place])
	}
	inner, outer := ir.Instruction{Op: in.inner}, ir.Instruction{Op: in.Op}
	table := outer.Evaluate(columns[0], inner.Evaluate(columns[1], columns[2], 0, 0), 0, 0)
	first, x, y := in.Args[order[0]], t.inRegister(in.Args[order[1]]), t.anywhere(in.Args[order[2]])
	from := t.place(first)
	r := t.result(line, []int32{first})
	t.move(r, from)
	t.avx512.vector(vThreeWay, t.width, r, x, y, byte(math.Float64bits(table)))
}
