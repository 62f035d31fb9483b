package ir

import "math"

// Op is the kind of an instruction.
type Op uint8

// The instructions. a, b, c and d are the arguments.
const (
	OpConst Op = iota
	OpParam    // the model's table at At
	OpLoad     // the lane's memory at At; with a Slot, it does not change within the loop at depth Bits, and is hoisted

	// Arithmetic lies between OpAdd and OpSelect, and [Instruction.Evaluate] defines it.
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMulAdd // a·b + c, rounded once
	OpMulSub // c - a·b, rounded once
	OpSqrt
	OpMin // a if a < b, else b
	OpMax // a if a > b, else b
	OpFloor
	OpAnd // these seven act on the bits
	OpOr
	OpXor
	OpAddWords
	OpMulWords  // of the low 32 bits of each
	OpShiftLeft // by N
	OpShiftRight
	OpSelect // c if a compares to b as Compare(N) says, else d

	OpCount  // the counter of the loop at depth N, from 0
	OpMember // the lane's number in its team
	OpGather // the word b after At in the memory of the team-mate a; both are integers
	OpCarry  // a at first, and then what OpNext gives it; it comes just before its loop

	// These have effects and no value.
	OpStore   // a to memory at At
	OpRead    // N words from the row of the stream Slot to memory at At
	OpWrite   // N words from memory at At to the row of the stream Slot
	OpLookup  // N words from row a of the table of Bits rows that starts at Slot to memory at At
	OpScatter // c to the word that OpGather would read
	OpCall    // Calls[Slot], from the N words at At to the Bits words that follow them
	OpScan    // see [Instruction.Scan]
	OpAdvance // a is all ones where the lane moves on to its next row, and zero elsewhere
	OpLoop    // N times, to the matching OpEnd
	OpAcross  // a loop whose turns may run together
	OpWhile   // a loop that may end before any turn at which a is zero, since such turns change nothing
	OpUpTo    // a loop of a turns, which is the same in all lanes and at most N
	OpNext    // gives the carry a the value b; all of a loop's come just before its end
	OpEnd

	// The passes lower the rest, so no device sees them.
	OpResult     // the last value of a carry of the loop before it
	OpTile       // At/Together, rounded down
	OpDetach     // a, with no derivative
	OpSlope      // a, whose derivative by b is greater by c
	OpSum        // a running sum that starts at a, and whose terms may be added in any order
	OpAccumulate // adds b·c to the sum a
	OpTotal      // the sum a, after its last term
	OpAddTo      // adds a·b to memory at At, at some time before an OpSettle that lies N loops deep
	OpSettle     // completes each OpAddTo to the array Of
	OpWatch      // begins the code that finds the sum a from the array Of
	OpDerive     // ends that code, and puts the sum's gradient in the array Of
	Ops          // how many there are
)

var ops = [Ops]struct {
	name  string
	arity int
}{
	OpConst: {"const", 0}, OpParam: {"param", 0}, OpLoad: {"load", 0},
	OpAdd: {"add", 2}, OpSub: {"sub", 2}, OpMul: {"mul", 2}, OpDiv: {"div", 2}, OpMulAdd: {"muladd", 3}, OpMulSub: {"mulsub", 3},
	OpSqrt: {"sqrt", 1}, OpMin: {"min", 2}, OpMax: {"max", 2}, OpFloor: {"floor", 1},
	OpAnd: {"and", 2}, OpOr: {"or", 2}, OpXor: {"xor", 2}, OpAddWords: {"addwords", 2}, OpMulWords: {"mulwords", 2},
	OpShiftLeft: {"shiftleft", 1}, OpShiftRight: {"shiftright", 1}, OpSelect: {"select", 4},
	OpCount: {"count", 0}, OpMember: {"member", 0}, OpGather: {"gather", 2}, OpCarry: {"carry", 1},
	OpStore: {"store", 1}, OpRead: {"read", 0}, OpWrite: {"write", 0}, OpLookup: {"lookup", 1}, OpScatter: {"scatter", 3},
	OpCall: {"call", 0}, OpScan: {"scan", 0}, OpAdvance: {"advance", 1},
	OpLoop: {"loop", 0}, OpAcross: {"across", 0}, OpWhile: {"while", 1}, OpUpTo: {"upto", 1}, OpNext: {"next", 2}, OpEnd: {"end", 0},
	OpResult: {"result", 0}, OpTile: {"tile", 0}, OpDetach: {"detach", 1}, OpSlope: {"slope", 3},
	OpSum: {"sum", 1}, OpAccumulate: {"accumulate", 3}, OpTotal: {"total", 1}, OpAddTo: {"addto", 2}, OpSettle: {"settle", 0},
	OpWatch: {"watch", 1}, OpDerive: {"derive", 0},
}

func (op Op) String() string { return ops[op].name }

// Arity returns how many arguments the instruction has, besides any of its address.
func (op Op) Arity() int { return ops[op].arity }

// Opens reports whether the instruction begins a loop.
func (op Op) Opens() bool { return OpLoop <= op && op <= OpUpTo }

// IsArithmetic reports whether the instruction computes a value from its arguments alone.
func (op Op) IsArithmetic() bool { return OpAdd <= op && op <= OpSelect }

func (op Op) reads() bool {
	return op == OpLoad || op == OpWrite || op == OpCall || op == OpGather || op == OpScan || op == OpAddTo
}

func (op Op) writes() bool {
	return OpStore <= op && op <= OpScan && op != OpWrite || op == OpAddTo || op == OpSettle
}

// Compare is a comparison. All but Unequal are false for NaN.
type Compare int

// The comparisons.
const (
	Less Compare = iota
	Equal
	Unequal
)

// Value names an instruction, and the number that it gives each lane.
type Value int32

// Extent is some words of a lane's memory.
type Extent struct{ First, Len int }

// Instruction is a line of a program.
type Instruction struct {
	Op      Op
	Args    [4]Value
	N, Slot int
	Bits    uint64 // of a constant
	At      Address
	Of      Extent // the array that At lies in
}

// WrittenOnce is the N of a load or a store of an array, each of whose words is stored once and only then loaded.
const WrittenOnce = 1

// Inputs returns the arguments that the instruction has.
func (in *Instruction) Inputs() []Value {
	return in.Args[:ops[in.Op].arity+choose(in.At.Indirect == 0, 0, 1)]
}

// Via returns the last argument, which At.Indirect multiplies. It is the same in all lanes.
func (in *Instruction) Via() Value { return in.Args[ops[in.Op].arity] }

// Evaluate defines a constant, and the arithmetic instructions.
func (in *Instruction) Evaluate(a, b, c, d float64) float64 {
	switch bits := math.Float64bits; in.Op {
	case OpAdd:
		return a + b
	case OpSub:
		return a - b
	case OpMul:
		return a * b
	case OpDiv:
		return a / b
	case OpMulAdd:
		return math.FMA(a, b, c)
	case OpMulSub:
		return math.FMA(-a, b, c)
	case OpSqrt:
		return math.Sqrt(a)
	case OpMin:
		return choose(a < b, a, b)
	case OpMax:
		return choose(a > b, a, b)
	case OpAnd:
		return math.Float64frombits(bits(a) & bits(b))
	case OpOr:
		return math.Float64frombits(bits(a) | bits(b))
	case OpXor:
		return math.Float64frombits(bits(a) ^ bits(b))
	case OpAddWords:
		return math.Float64frombits(bits(a) + bits(b))
	case OpMulWords:
		return math.Float64frombits(uint64(uint32(bits(a))) * uint64(uint32(bits(b))))
	case OpFloor:
		return math.Floor(a)
	case OpShiftLeft:
		return math.Float64frombits(bits(a) << in.N)
	case OpShiftRight:
		return math.Float64frombits(bits(a) >> in.N)
	case OpSelect:
		return choose([...]bool{Less: a < b, Equal: a == b, Unequal: a != b}[in.N], c, d)
	}
	return math.Float64frombits(in.Bits)
}

// Scan defines OpScan: exclusive prefix maxima over a team of the first Slot of N words, and prefix sums of the rest. They get
// that of the earlier lanes, and the next N that of all. groups has those 2·N words as [word][lane] for each group of the team's lanes.
func (in *Instruction) Scan(groups [][]float64) {
	if in.N == 0 {
		return
	}
	half := len(groups[0]) / 2
	for at, width := 0, half/in.N; at < half; at += width {
		largest := at < in.Slot*width
		all := choose(largest, minusInfinity, 0)
		for _, group := range groups {
			if largest {
				all = largestBefore(group[at:at+width], all)
			} else {
				all = sumBefore(group[at:at+width], all)
			}
		}
		for _, group := range groups {
			totals := group[half+at:][:width]
			for lane := range totals {
				totals[lane] = all
			}
		}
	}
}

func sumBefore(values []float64, all float64) float64 {
	for lane, v := range values {
		values[lane], all = all, all+v
	}
	return all
}

func largestBefore(values []float64, all float64) float64 {
	for lane, v := range values {
		values[lane] = all
		if v > all {
			all = v
		}
	}
	return all
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}
