package source

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mote/mote/internal/ir"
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

// LaneLaunches runs a pass. A team's Step is launched once for each step, between the other two.
type LaneLaunches struct{ Begin, Step, End []Launch }

// LaneWords returns how many words of LaneOperands.Memory each lane needs.
func LaneWords(p *lanes.Program) int {
	if p.Team > 0 {
		return p.Memory + len(crossing(ir.Code(p))) + 1 // the last counts the steps
	} else if p.Memory > MostLocalWords {
		return p.Memory
	}
	return 0
}

// Lanes returns the launches that run a program with a thread for each lane. A team meets
// only between kernels, so its step is cut at each scan.
func Lanes(p *lanes.Program, reverse bool, count int, o LaneOperands) LaneLaunches {
	l, threads := lowering{}, 32 // small blocks spread a few thousand lanes over the whole card
	if p.Team > 0 {
		threads = 128
	}
	launch := func(step string, does ...string) {
		s := sizes{
			"Words": max(p.Memory, LaneWords(p), 1), "Local": LaneWords(p) == 0, "Team": p.Team,
			"StateWords": len(p.State), "TableWords": len(p.Tables[0]), "Reverse": reverse,
		}
		for _, part := range []string{"Begins", "Steps", "Counts", "Ends"} {
			s[part] = slices.Contains(does, part)
		}
		l.launch(kernel{
			function: "lanes", headers: []string{"lanes"}, blocks: ceilDiv(count, threads), threads: threads, sizes: s,
			extra: "template <class L> __forceinline__ void step(L& lane) {\n" + step + "}\n" + stateVisitor(p.State),
		}, spans(o.Facts, o.Tables), o.States, o.Memory, o.Rows)
	}
	if p.Team == 0 {
		launch(phase(p, 0, p.Len()), "Begins", "Ends")
		return LaneLaunches{Begin: l.launches}
	}
	launch("", "Begins")
	from := 0
	for line, in := range ir.Code(p) {
		if in.Op != ir.OpScan {
			continue
		}
		launch(phase(p, from, line), "Steps")
		from = line + 1
		if in.N > 0 {
			threads := min(1<<bits.Len(uint(p.Team-1)), 512)
			l.SharedBytes = 8 * threads
			l.launch(kernel{
				function: "scan", headers: []string{"scan"}, blocks: count / p.Team * in.N, threads: threads, sharedWords: 2 * threads,
				sizes: sizes{"At": in.At.Offset, "Values": in.N, "Team": p.Team, "Largest": in.Slot == 1},
			}, spans(o.Facts), o.Memory)
		}
	}
	launch(phase(p, from, p.Len()), "Steps", "Counts")
	launch("", "Ends")
	last := len(l.launches) - 1
	return LaneLaunches{l.launches[:1], l.launches[1:last], l.launches[last:]}
}

// crossing returns the values that are made before a scan and used after it.
func crossing(code []ir.Instruction) (values []ir.Value) {
	scan := ir.Value(0)
	for line, in := range code {
		if in.Op == ir.OpScan {
			scan = ir.Value(line)
		}
		for _, arg := range in.Inputs() {
			if arg < scan && code[arg].Op != ir.OpConst {
				values = append(values, arg)
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// phase returns the source of some lines, which keep in memory the values that cross a scan.
func phase(p *lanes.Program, from, to int) string {
	var head, tail strings.Builder
	for i, v := range crossing(ir.Code(p)) {
		if int(v) < from {
			fmt.Fprintf(&head, "  double v%d = lane[%d];\n", v, p.Memory+i)
		} else if int(v) < to {
			fmt.Fprintf(&tail, "  lane[%d] = v%d;\n", p.Memory+i, v)
		}
	}
	for line, depth := from, 0; line < to; line++ {
		fmt.Fprintf(&head, "  %s\n", statement(ir.Code(p), line, &depth))
	}
	return head.String() + tail.String()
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
