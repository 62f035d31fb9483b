package source

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// printer writes the functions that lanes.cuh declares.
type printer struct {
	LaneShape
	code        []ir.Instruction
	fixedParams int
	text        strings.Builder
	loops       []openLoop
	sharing     sharing
	unsettled   []*ir.Instruction // the accesses since the threads last waited
	scatters    []*ir.Instruction // that are yet to be printed
	constants   []string
}

// laneCode returns a program's source.
func laneCode(p *lanes.Program, shape LaneShape) string {
	w := &printer{LaneShape: shape, code: ir.Code(p), sharing: sharingOf(p), unsettled: anything}
	for line := range w.code {
		if isFixedParam(&w.code[line]) {
			w.fixedParams++
		}
	}
	w.print("template <class L> __forceinline__ void step(L& lane) {")
	w.print("double* const slots = lane.slots();")
	for threads := 2; threads <= w.Width; threads *= 2 {
		w.print("const Index mates%d = maskOfRun<%[1]d>();", threads)
	}
	for _, word := range w.variables {
		w.print("double m%d = 0;", word)
	}
	parts, partEnd := w.findParts(), 0
	for line := range w.code {
		if end, begins := parts[line]; begins {
			w.print("apart([=, lane = Buffers{lane.offChip, lane.table}] { lane.assumeGlobal();")
			partEnd = end
		}
		if w.statement(line); line+1 == partEnd {
			w.print("});")
		}
	}
	w.scatterBefore(&ir.Instruction{Op: ir.OpEnd})
	w.print("}")
	w.stateVisitor(p.State)
	if len(w.constants) == 0 {
		return w.text.String()
	}
	return "__constant__ unsigned long long constants[] = {" + strings.Join(w.constants, ", ") + "};\n" + w.text.String()
}

func (w *printer) print(format string, args ...any) {
	fmt.Fprintf(&w.text, format+"\n", args...)
}

func (w *printer) stateVisitor(state []int) {
	w.print("template <class L, class F> __forceinline__ void eachStateWord(L& lane, F f) {")
	for i, run := 0, 1; i < len(state); i, run = i+run, 1 {
		for i+run < len(state) && w.follows(state[i+run], state[i+run-1]) {
			run++
		}
		if w.homes[state[i]].inRegister() {
			w.print("f(%d, %s);", i, w.spellings(state[i], 0, "")[0])
			continue
		}
		var visits string
		for _, word := range w.spellings(state[i], 0, " + i") {
			visits += fmt.Sprintf("f(%d + i, %s); ", i, word)
		}
		w.print("each<%d, %d>([&](int i) { %s});", w.Width, run, visits)
	}
	w.print("rejoin<%d>();\n}", w.Width)
}

// declarations are the operations that have a macro: its name, and the arguments after the result.
var declarations = map[ir.Op][2]string{
	ir.OpAdd: {"TWO(add, ", "A, B"}, ir.OpSub: {"TWO(sub, ", "A, B"}, ir.OpMul: {"TWO(mul, ", "A, B"},
	ir.OpMulAdd: {"FMA(", "A, B, C"}, ir.OpMulSub: {"FMA(", "-A, B, C"},
}

var expressions = map[ir.Op]string{
	ir.OpDiv: "__ddiv_rn(A, B)", ir.OpSqrt: "__dsqrt_rn(A)",
	ir.OpMin: "ifLess(A, B, A, B)", ir.OpMax: "ifLess(B, A, A, B)",
	ir.OpAnd: "number(bits(A) & bits(B))", ir.OpOr: "number(bits(A) | bits(B))",
	ir.OpXor: "number(bits(A) ^ bits(B))", ir.OpAddWords: "number(bits(A) + bits(B))", ir.OpMulWords: "number(low(A) * low(B))",
	ir.OpFloor: "floor(A)", ir.OpCount: "double(iN)", ir.OpAdvance: "lane.moves = bits(A) != 0;",
	ir.OpShiftLeft: "number(bits(A) << N)", ir.OpShiftRight: "number(bits(A) >> N)",
	ir.OpCarry: "A", ir.OpNext: "A = B;", ir.OpMember: "lane.member",
}

func (w *printer) statement(line int) {
	w.scatterBefore(&w.code[line])
	for _, v := range w.reloads[line] {
		w.reload(v)
	}
	switch in := &w.code[line]; {
	case in.Op == ir.OpConst:
	case in.Op < ir.OpStore:
		w.define(line)
	case in.Op.Opens():
		w.open(line)
	case in.Op == ir.OpEnd:
		w.close()
	case in.Op == ir.OpStore:
		w.store(in)
	case in.Op == ir.OpRead || in.Op == ir.OpLookup || in.Op == ir.OpWrite:
		w.moveRow(in)
	case in.Op == ir.OpScatter:
		w.scatters = append(w.scatters, in)
	case in.Op == ir.OpScan:
		w.scan(in)
	default:
		w.print("%s", w.expand(expressions[in.Op], in))
	}
}

// mostHoistedParams is about as many as the registers could keep from step to step. More are read where they stand,
// since the compiler would spend seconds on moving them out of the loop over time.
const mostHoistedParams = 128

func (w *printer) define(line int) {
	in := &w.code[line]
	switch macro, ok := declarations[in.Op]; {
	case ok:
		w.print("%sv%d, %s);", macro[0], line, w.expand(macro[1], in))
	case isFixedParam(in) && w.fixedParams > mostHoistedParams:
		w.print("double v%d; RELOAD(v%[1]d, lane.table, %d);", line, in.At.Offset)
	default:
		w.print("double v%d = %s;", line, w.value(in))
	}
	if slot, spilled := w.slotOf[ir.Value(line)]; spilled {
		w.print("SPILL(v%d, slots, %d);", line, slot*w.Threads)
	}
}

func (w *printer) reload(v ir.Value) {
	if slot, spilled := w.slotOf[v]; spilled {
		w.print("RELOAD(v%d, slots, %d);", v, slot*w.Threads)
	} else {
		w.print("RELOAD(v%d, lane.table, %d);", v, w.code[v].At.Offset)
	}
}

func (w *printer) value(in *ir.Instruction) string {
	switch in.Op {
	case ir.OpParam:
		return "lane.table[" + in.Where() + "]"
	case ir.OpLoad:
		w.access(in)
		return w.word(in, 0, "")[0]
	case ir.OpGather:
		return w.mate(in)
	case ir.OpSelect:
		return w.expand(w.selection(in), in)
	case ir.OpShiftLeft, ir.OpShiftRight:
		if in.N >= 64 { // which C++ leaves undefined
			return "0"
		}
	}
	return w.expand(expressions[in.Op], in)
}

// expand puts an instruction's arguments in the place of A to D, and its N.
func (w *printer) expand(expression string, in *ir.Instruction) string {
	var text strings.Builder
	for _, c := range expression {
		switch c {
		case 'A', 'B', 'C', 'D':
			text.WriteString(w.operand(in.Args[c-'A'], in.Op))
		case 'N':
			fmt.Fprint(&text, in.N)
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

// operand spells a value. Arithmetic can hold only the high half of a constant, and takes a longer one from constant memory.
func (w *printer) operand(v ir.Value, user ir.Op) string {
	const mostConstants = 1 << 10
	in := &w.code[v]
	if in.Op != ir.OpConst {
		return fmt.Sprint("v", v)
	}
	value, short, bits := math.Float64frombits(in.Bits), uint32(in.Bits) == 0, fmt.Sprintf("%#xull", in.Bits)
	if short && numeric.Finite(value) {
		return fmt.Sprintf("(%x)", value)
	}
	if _, arithmetic := declarations[user]; short || !arithmetic || len(w.constants) == mostConstants {
		return "number(" + bits + ")"
	}
	if !slices.Contains(w.constants, bits) {
		w.constants = append(w.constants, bits)
	}
	return fmt.Sprintf("number(constants[%d])", slices.Index(w.constants, bits))
}

func (w *printer) selection(in *ir.Instruction) string {
	isConstant := func(v ir.Value) bool { return w.code[v].Op == ir.OpConst }
	isFlag := func(in *ir.Instruction) bool {
		return in.Op == ir.OpSelect && isConstant(in.Args[2]) && isConstant(in.Args[3])
	}
	a, b := in.Args[0], in.Args[1]
	guards := func(l openLoop) bool { return l.Op == ir.OpWhile && l.Args[0] == a }
	switch compare := ir.Compare(in.N); {
	case compare == ir.Equal && isConstant(b) && w.code[b].Bits == 0 && slices.ContainsFunc(w.loops, guards):
		return "D" // A thread that is idle in a loop does not enter it.
	case compare == ir.Equal:
		return "A == B ? C : D"
	case compare == ir.Unequal:
		return "A != B ? C : D"
	case isFlag(in) || isFlag(&w.code[a]) || isFlag(&w.code[b]): // The compiler can then keep the test and drop the flag.
		return "A < B ? C : D"
	}
	return "ifLess(A, B, C, D)"
}

// word spells the word that lies some way after an instruction's address, in each of its homes.
func (w *printer) word(in *ir.Instruction, after int, terms string) []string {
	if !isIndexed(in) {
		return w.spellings(in.At.Offset+after, 0, terms)
	}
	return w.spellings(in.Of.First, in.At.Offset+after-in.Of.First, in.Terms()+terms)
}

func (w *printer) store(in *ir.Instruction) {
	w.access(in)
	w.print("%s = %s;", strings.Join(w.word(in, 0, ""), " = "), w.operand(in.Args[0], in.Op))
}

// moveRow copies a row of a stream or of a table.
func (w *printer) moveRow(in *ir.Instruction) {
	copyWord := func(word []string, i any) string {
		if in.Op == ir.OpWrite {
			return fmt.Sprintf("row[%v] = %s;", i, word[0])
		}
		return fmt.Sprintf("%s = row[%v];", strings.Join(word, " = "), i)
	}
	w.unsettled = anything
	w.rejoin()
	switch in.Op {
	case ir.OpLookup:
		w.print("{ auto row = lane.table + %d + int(%s) * %d;", in.Slot, w.operand(in.Args[0], in.Op), in.N)
	case ir.OpRead:
		w.print("{ auto row = lane.row(%d, %d);", in.Slot, in.N)
	default:
		w.print("if (lane.owns(%d)) { auto row = lane.row(%[1]d, %d);", in.Slot, in.N)
	}
	if isIndexed(in) {
		w.print("each<%d, %d>([&](int i) { %s });", w.together(), in.N, copyWord(w.word(in, 0, " + i"), "i"))
	} else {
		for i := range in.N {
			w.print("%s", copyWord(w.word(in, i, ""), i))
		}
	}
	w.print("}")
	w.unsettled = anything
}
