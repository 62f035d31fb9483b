package source

import (
	"fmt"
	"strings"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// MostLocalWords is the most memory of a lane that lies in registers and the thread's
// own stack. More than that is in a buffer, with the lanes interleaved.
const MostLocalWords = 2048

// laneCode returns the functions that lanes.cuh declares, given the body of the step.
func laneCode(p *lanes.Program, step string) string {
	return "template <class L> __forceinline__ void step(L& lane) {\n" + step + "}\n" + stateVisitor(p.State)
}

// statements returns the source of some lines of a program.
func statements(p *lanes.Program, from, to int) string {
	var text strings.Builder
	for line, depth := from, 0; line < to; line++ {
		fmt.Fprintf(&text, "  %s\n", statement(ir.Code(p), line, &depth))
	}
	return text.String()
}

func stateVisitor(state []int) string {
	var text strings.Builder
	for i := 0; i < len(state); {
		run := 1
		for i+run < len(state) && state[i+run] == state[i]+run {
			run++
		}
		fmt.Fprintf(&text, "  lane.template visit<%d, %d, %d>(f);\n", i, state[i], run)
		i += run
	}
	return "template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f) {\n" + text.String() + "}\n"
}

// The intrinsics are never fused, so each operation rounds as it does on the CPU.
var expressions = map[ir.Op]string{
	ir.OpAdd: "__dadd_rn(A, B)", ir.OpSub: "__dsub_rn(A, B)", ir.OpMul: "__dmul_rn(A, B)", ir.OpDiv: "__ddiv_rn(A, B)",
	ir.OpMulAdd: "__fma_rn(A, B, C)", ir.OpMulSub: "__fma_rn(-A, B, C)", ir.OpSqrt: "__dsqrt_rn(A)",
	ir.OpMin: "A < B ? A : B", ir.OpMax: "A > B ? A : B", ir.OpSelect: "A TEST B ? C : D",
	ir.OpAnd: "number(bits(A) & bits(B))", ir.OpOr: "number(bits(A) | bits(B))",
	ir.OpXor: "number(bits(A) ^ bits(B))", ir.OpAddWords: "number(bits(A) + bits(B))", ir.OpMulWords: "number(low(A) * low(B))",
	ir.OpFloor: "floor(A)", ir.OpCount: "double(iN)", ir.OpAdvance: "lane.moves = bits(A) != 0;",
	ir.OpShiftLeft: "number(bits(A) << N)", ir.OpShiftRight: "number(bits(A) >> N)",
	ir.OpParam: "lane.table[WHERE]", ir.OpLoad: "lane[WHERE]", ir.OpCarry: "A",
	ir.OpStore: "lane[WHERE] = A;", ir.OpNext: "A = B;", ir.OpEnd: "}",
	ir.OpMember: "lane.member", ir.OpGather: "lane.mate(bits(A), WHERE + bits(B))", ir.OpScatter: "lane.mate(bits(A), WHERE + bits(B)) = C;",
	ir.OpRead:   "lane.template read<WHERE, N>(lane.row(SLOT, N));",
	ir.OpLookup: "lane.template read<WHERE, N>(lane.table + SLOT + int(A) * N);",
	ir.OpWrite:  "lane.template write<WHERE, N>(lane.row(SLOT, N));",
}

func statement(code []ir.Instruction, line int, depth *int) string {
	in := code[line]
	switch in.Op {
	case ir.OpConst:
		return ""
	case ir.OpShiftLeft, ir.OpShiftRight:
		if in.N >= 64 { // which C++ leaves undefined
			return fmt.Sprintf("double v%d = 0;", line)
		}
	case ir.OpWhile:
		*depth++
		return fmt.Sprintf("for (int i%d = 0; i%[1]d < %d && %s != 0; i%[1]d++) {", *depth-1, in.N, operand(code, in.Args[0]))
	case ir.OpUpTo:
		*depth++
		return fmt.Sprintf("for (int i%d = 0; i%[1]d < %s; i%[1]d++) {", *depth-1, operand(code, in.Args[0]))
	case ir.OpLoop, ir.OpAcross:
		*depth++
		return fmt.Sprintf("for (int i%d = 0; i%[1]d < %d; i%[1]d++) {", *depth-1, in.N)
	case ir.OpEnd:
		*depth--
	}
	names := []string{"WHERE", in.Where(), "SLOT", fmt.Sprint(in.Slot), "TEST", []string{"<", "==", "!="}[in.N%3], "N", fmt.Sprint(in.N)}
	for i, arg := range in.Inputs() {
		names = append(names, "ABCD"[i:i+1], operand(code, arg))
	}
	text := strings.NewReplacer(names...).Replace(expressions[in.Op])
	if in.Op < ir.OpStore {
		return fmt.Sprintf("double v%d = %s;", line, text)
	}
	return text
}

func operand(code []ir.Instruction, v ir.Value) string {
	if code[v].Op == ir.OpConst {
		return fmt.Sprintf("number(%#xull)", code[v].Bits)
	}
	return fmt.Sprint("v", v)
}
