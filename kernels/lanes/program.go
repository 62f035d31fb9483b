package lanes

import (
	"math"
	"sync"
)

// Op is the kind of an instruction.
type Op uint8

// The instructions. a, b, c and d are the arguments.
const (
	OpConst Op = iota
	OpParam    // the model's table at At
	OpLoad     // the lane's memory at At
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
	OpCount  // the counter of the loop at depth N
	OpMember // the lane's number in its team
	OpPeek   // the word b after At in the memory of the team-mate a; both are integers
	OpCarry  // a at first, and then what OpNext gives it; it comes just before its loop

	// The rest have effects and no value.
	OpStore   // a to memory at At
	OpRead    // N words from the row of the stream Slot to memory at At
	OpWrite   // N words from memory at At to the row of the stream Slot
	OpLookup  // N words from row a of the table of Bits rows that starts at Slot to memory at At
	OpPoke    // c to the word that OpPeek would read
	OpCall    // Calls[Slot], from the N words at At to the Bits words that follow them
	OpScan    // turns N words at At into the sum (or if Slot is 1, the largest) of those of earlier team-mates, and the next N into that of all
	OpAdvance // a is all ones where the lane moves on to its next row, and zero elsewhere
	OpLoop    // N times, to the matching OpEnd
	OpAcross  // a loop whose turns may run together
	OpWhile   // a loop that may end before any turn at which a is zero, since such turns change nothing
	OpNext    // gives the carry a the value b; all of a loop's come just before its end
	OpEnd
)

// Opens reports whether the instruction begins a loop.
func (op Op) Opens() bool { return op == OpLoop || op == OpAcross || op == OpWhile }

// Compare is a comparison. All but Unequal are false for NaN.
type Compare int

// The comparisons.
const (
	Less Compare = iota
	Equal
	Unequal
)

// MaxDepth is how deep loops may nest.
const MaxDepth = 6

// Index is Offset, plus each enclosing loop's counter times its stride, plus Indirect
// times a number from a table.
type Index struct {
	Offset   int
	Strides  [MaxDepth]int
	Indirect int
	via      Value
}

// twoIndirect is the via of an index with two indirect terms, which is an error once it is used.
const twoIndirect Value = -1

// I returns a constant index.
func I(i int) Index { return Index{Offset: i} }

// Plus returns i + j.
func (i Index) Plus(j Index) Index {
	i.add(&j, 1)
	return i
}

// add adds j·n.
func (i *Index) add(j *Index, n int) {
	if i.Offset += j.Offset * n; j.Indirect*n != 0 {
		i.via = choose(i.Indirect != 0 && i.via != j.via, twoIndirect, j.via)
		i.Indirect += j.Indirect * n
	}
	for d, s := range &j.Strides {
		i.Strides[d] += s * n
	}
}

// Times returns i·n.
func (i Index) Times(n int) Index {
	i.Offset, i.Indirect = i.Offset*n, i.Indirect*n
	for d := range i.Strides {
		i.Strides[d] *= n
	}
	return i
}

// Fixed reports whether the index is a constant.
func (i Index) Fixed() bool {
	varying := i.Indirect
	for _, stride := range &i.Strides {
		varying |= stride
	}
	return varying == 0
}

// Instruction is a line of a program. Its arguments are earlier lines.
type Instruction struct {
	Op      Op
	Args    [4]int32
	At      Index
	N, Slot int
	Bits    uint64 // of a constant
}

var arities = [OpEnd + 1]int{
	OpAdd: 2, OpSub: 2, OpMul: 2, OpDiv: 2, OpMulAdd: 3, OpMulSub: 3, OpSqrt: 1, OpMin: 2, OpMax: 2, OpAnd: 2, OpOr: 2,
	OpShiftLeft: 1, OpShiftRight: 1, OpSelect: 4, OpCarry: 1, OpStore: 1, OpLookup: 1, OpNext: 2,
	OpFloor: 1, OpXor: 2, OpAddWords: 2, OpMulWords: 2, OpAdvance: 1, OpWhile: 1, OpPeek: 2, OpPoke: 3,
}

// Inputs returns the arguments that the instruction has.
func (in *Instruction) Inputs() []int32 {
	return in.Args[:arities[in.Op]+choose(in.At.Indirect == 0, 0, 1)]
}

// Via returns the last argument, which At.Indirect multiplies. It is the same in all lanes.
func (in *Instruction) Via() int32 { return in.Args[arities[in.Op]] }

// Evaluate defines the instructions that compute a value from their arguments.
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

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

// Slot is how a program uses a stream.
type Slot struct {
	Dim           int
	Read, Written bool
}

// Program is a finished step, with its models. It is safe for concurrent use.
type Program struct {
	Code   []Instruction
	Slots  []Slot
	Memory int // words for each lane
	// State lists the words of memory that last from step to step.
	State []int
	// Tables holds each model's parameters, and Initial each model's first state.
	Tables, Initial [][]float64
	// Calls holds the Go functions that it calls.
	Calls []func(in, out []float64)
	// Wide says that the vectors should run along OpAcross loops, and Paced that there is an OpAdvance.
	Wide, Paced bool
	// Team is the lanes of a team, or 0.
	Team int

	err     error
	cost    int
	loaders []func(model int) // of the tables and first states
	folded  map[int]float64   // by word of the table

	// Compiled is where a device keeps what it makes of the program.
	Compiled sync.Map
}

// Reload asks again for every parameter and first state, which spares compiling a program
// for each new model. It reports false if a number that was folded into the code has
// changed; the program is then of no use. No job may be running it.
func (p *Program) Reload() bool {
	for model, table := range p.Tables {
		for _, load := range p.loaders {
			load(model)
		}
		for word, c := range p.folded {
			if table[word] != c {
				return false
			}
		}
	}
	return true
}

// Cost returns about how many instructions a step runs, at most.
func (p *Program) Cost() int { return p.cost }

func costOf(code []Instruction) int {
	const ofCall = 1 << 10
	cost, repeats := 1.0, []float64{1}
	for i := range code {
		switch in, times := &code[i], repeats[len(repeats)-1]; in.Op {
		case OpLoop, OpAcross, OpWhile:
			repeats = append(repeats, times*float64(in.N))
		case OpEnd:
			repeats = repeats[:len(repeats)-1]
		case OpRead, OpWrite, OpLookup:
			cost += 4 * float64(in.N)
		case OpCall:
			cost += ofCall
		default:
			cost += times
		}
	}
	return int(min(cost, math.MaxInt32))
}
