package source

import (
	"fmt"
	"strings"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/lanes"
)

// MostLocalWords is the most memory of a lane that lies in registers and the thread's
// own stack. More than that is in a buffer, with the lanes interleaved.
const MostLocalWords = 2048

// LaneOperands is the memory of one pass; see lanes.cuh.
type LaneOperands struct {
	Facts, Tables, States, Memory, Rows kernels.Span
}

// Lanes returns the launch that runs a program with a thread for each lane.
func Lanes(p *lanes.Program, reverse bool, count int, o LaneOperands) Launch {
	const threads = 32 // small blocks spread a few thousand lanes over the whole card
	var step strings.Builder
	depth := 0
	for line := range p.Code {
		fmt.Fprintf(&step, "  %s\n", statement(p.Code, line, &depth))
	}
	var state strings.Builder
	for i := 0; i < len(p.State); {
		run := 1
		for i+run < len(p.State) && p.State[i+run] == p.State[i]+run {
			run++
		}
		fmt.Fprintf(&state, "  lane.template visit<%d, %d, %d>(f);\n", i, p.State[i], run)
		i += run
	}
	l := lowering{}
	l.launch(kernel{
		function: "lanes", headers: []string{"lanes"}, blocks: ceilDiv(count, threads), threads: threads,
		sizes: sizes{
			"Words": max(p.Memory, 1), "Local": p.Memory <= MostLocalWords,
			"StateWords": len(p.State), "TableWords": len(p.Tables[0]), "Reverse": reverse,
		},
		extra: "template <class L> __forceinline__ void step(L& lane) {\n" + step.String() + "}\n" +
			"template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f) {\n" + state.String() + "}\n",
	}, spans(o.Facts, o.Tables), o.States, o.Memory, o.Rows)
	return l.launches[0]
}

// The intrinsics are never fused, so each operation rounds as it does on the CPU.
var expressions = map[lanes.Op]string{
	lanes.OpAdd: "__dadd_rn(A, B)", lanes.OpSub: "__dsub_rn(A, B)", lanes.OpMul: "__dmul_rn(A, B)", lanes.OpDiv: "__ddiv_rn(A, B)",
	lanes.OpMulAdd: "__fma_rn(A, B, C)", lanes.OpMulSub: "__fma_rn(-A, B, C)", lanes.OpSqrt: "__dsqrt_rn(A)",
	lanes.OpMin: "A < B ? A : B", lanes.OpMax: "A > B ? A : B", lanes.OpSelect: "A TEST B ? C : D",
	lanes.OpAnd: "number(bits(A) & bits(B))", lanes.OpOr: "number(bits(A) | bits(B))",
	lanes.OpXor: "number(bits(A) ^ bits(B))", lanes.OpAddWords: "number(bits(A) + bits(B))", lanes.OpMulWords: "number(low(A) * low(B))",
	lanes.OpFloor: "floor(A)", lanes.OpCount: "double(iN)", lanes.OpAdvance: "lane.moves = bits(A) != 0;",
	lanes.OpShiftLeft: "number(bits(A) << N)", lanes.OpShiftRight: "number(bits(A) >> N)",
	lanes.OpParam: "lane.table[WHERE]", lanes.OpLoad: "lane[WHERE]", lanes.OpCarry: "A",
	lanes.OpStore: "lane[WHERE] = A;", lanes.OpNext: "A = B;", lanes.OpEnd: "}",
	lanes.OpRead:   "lane.template read<WHERE, N>(lane.row(SLOT, N));",
	lanes.OpLookup: "lane.template read<WHERE, N>(lane.table + SLOT + int(A) * N);",
	lanes.OpWrite:  "lane.template write<WHERE, N>(lane.row(SLOT, N));",
}

func statement(code []lanes.Instruction, line int, depth *int) string {
	in := code[line]
	switch in.Op {
	case lanes.OpConst:
		return ""
	case lanes.OpWhile:
		*depth++
		return fmt.Sprintf("for (int i%d = 0; i%[1]d < %d && v%d != 0; i%[1]d++) {", *depth-1, in.N, in.Args[0])
	case lanes.OpLoop, lanes.OpAcross:
		*depth++
		return fmt.Sprintf("for (int i%d = 0; i%[1]d < %d; i%[1]d++) {", *depth-1, in.N)
	case lanes.OpEnd:
		*depth--
	}
	where := fmt.Sprint(in.At.Offset)
	for d, stride := range in.At.Strides {
		if stride != 0 {
			where += fmt.Sprintf(" + %d * i%d", stride, d)
		}
	}
	if in.At.Indirect != 0 {
		where += fmt.Sprintf(" + %d * int(v%d)", in.At.Indirect, in.Via())
	}
	names := []string{"WHERE", where, "SLOT", fmt.Sprint(in.Slot), "TEST", []string{"<", "==", "!="}[in.N%3], "N", fmt.Sprint(in.N)}
	for i, arg := range in.Inputs() {
		name := fmt.Sprint("v", arg)
		if code[arg].Op == lanes.OpConst {
			name = fmt.Sprintf("number(%#xull)", code[arg].Bits)
		}
		names = append(names, "ABCD"[i:i+1], name)
	}
	text := strings.NewReplacer(names...).Replace(expressions[in.Op])
	if in.Op < lanes.OpStore {
		return fmt.Sprintf("double v%d = %s;", line, text)
	}
	return text
}
