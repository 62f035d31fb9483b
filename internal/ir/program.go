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
	Slots  []Slot
	Memory int   // words for each lane
	State  []int // the words of memory that last from step to step
	// Tables holds each model's parameters, and Initial each model's first state.
	Tables, Initial [][]float64
	Calls           []func(in, out []float64)
	Paced           bool // there is an OpAdvance

	code     []Instruction
	compiled sync.Map
	err      error
	cost     int
	folded   map[int]float64 // the words of the tables that became constants
}

// NewProgram returns an empty program for some models.
func NewProgram(models int, layout Layout) *Program {
	return &Program{Layout: layout, Tables: make([][]float64, models), Initial: make([][]float64, models), folded: map[int]float64{}}
}

// Holder is a Program, or a lanes.Program, which embeds one. Only through the functions below does it show its insides.
type Holder interface{ held() *Program }

func (p *Program) held() *Program { return p }

// Code returns a program's lines, whose arguments are earlier lines.
func Code(h Holder) []Instruction { return h.held().code }

// Compiled returns where a device keeps what it makes of a program.
func Compiled(h Holder) *sync.Map { return &h.held().compiled }

// Len returns how many lines the code has.
func (p *Program) Len() int { return len(p.code) }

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
	for i := range p.code {
		switch in, times := &p.code[i], repeats[len(repeats)-1]; {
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
