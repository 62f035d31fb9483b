package ir

import (
	"math"
	"sync"
)

// MaxWords bounds a lane's memory, and an eighth of a table, so that addresses fit 32 bits.
const MaxWords = 1 << 24

// Slot is how a program uses a stream.
type Slot struct {
	Dim           int
	Read, Written bool
}

// Layout is how a program's lanes and loops are run.
type Layout struct {
	// Unroll is the most turns of a loop that is written out. That lets constants fold and values stay in registers.
	Unroll int
	// Wide suits a few lanes with long loops: a CPU runs one lane at a time, with its vectors
	// along the OpAcross loops. Sums are then taken in another order.
	Wide bool
	// Team, unless it is 0, makes each run of that many lanes a team.
	Team int
}

// Program is a step with its models, as a device gets it.
type Program struct {
	Layout
	Code   []Instruction // whose arguments are earlier lines
	Slots  []Slot
	Memory int   // words for each lane
	State  []int // the words of memory that last from step to step
	// Tables holds each model's parameters, and Initial each model's first state.
	Tables, Initial [][]float64
	Calls           []func(in, out []float64)
	Paced           bool // there is an OpAdvance
	// Compiled is where a device keeps what it makes of the program.
	Compiled sync.Map

	err    error
	cost   int
	folded map[int]float64 // the words of the tables that became constants
}

// Err returns the first mistake in the program.
func (p *Program) Err() error { return p.err }

// FoldsHold reports whether a model's table still has the numbers that were folded into the code.
func (p *Program) FoldsHold(model int) bool {
	for word, c := range p.folded {
		if p.Tables[model][word] != c {
			return false
		}
	}
	return true
}

// Cost returns about how many instructions a step runs, at most.
func (p *Program) Cost() int { return p.cost }

func (p *Program) findCost() {
	const rowWord = 4
	all := p.Weigh(func(loop *Instruction) float64 { return float64(loop.N) }, rowWord)
	p.cost = int(min(1+all, math.MaxInt32))
}

// Weigh adds up the lines of a program, each times the turns of the loops round it, and the words of its rows.
func (p *Program) Weigh(turns func(loop *Instruction) float64, rowWord float64) (total float64) {
	const call = 1 << 10 // about the instructions that a call to Go takes
	repeats := []float64{1}
	for i := range p.Code {
		switch in, times := &p.Code[i], repeats[len(repeats)-1]; {
		case in.Op.Opens():
			repeats = append(repeats, times*turns(in))
		case in.Op == OpEnd:
			repeats = repeats[:len(repeats)-1]
		case in.Op == OpRead || in.Op == OpWrite || in.Op == OpLookup:
			total += times * rowWord * float64(in.N)
		case in.Op == OpCall:
			total += times * call
		default:
			total += times
		}
	}
	return total
}
