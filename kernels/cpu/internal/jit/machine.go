// Package jit runs a lane program on a few lanes at once: as x86-64 vector code that it
// writes at run time, or else through a plain Go interpreter.
//
// An interpreter over blocks of lanes would do for large batches, but one long series
// needs its state in registers.
package jit

import (
	"math"
	"unsafe"

	"github.com/mote/mote/kernels/lanes"
)

// Target is an instruction set, and how many lanes to run at once.
type Target struct {
	Vector int // the most lanes in a register: 8 for AVX-512, 4 for AVX2, 0 for plain Go
	Lanes  int // 2, 4 or 8
}

// layout is where things lie in a machine's frame, in vectors.
type layout struct {
	Target
	shared bool // all lanes have one model, so a parameter is a broadcast

	cursors, advances, tables, rows    int // addresses, for each lane
	memory, params, firstConstant, end int
}

// The first vector of a frame holds these words.
const (
	stepsWord = iota
	tableWord
)

func newLayout(p *lanes.Program, t Target) layout {
	l := layout{Target: t, shared: len(p.Tables) == 1, cursors: 1}
	l.advances = l.cursors + len(p.Slots)
	l.tables = l.advances + len(p.Slots)
	l.rows = l.tables + 1
	l.memory = l.rows + 1
	l.params = l.memory + p.Memory
	if l.end = l.params; !l.shared {
		l.end += len(p.Tables[0])
	}
	return l
}

// code is a program made ready for a target.
type code struct {
	layout
	constants []float64
	run       func(m *Machine)
	// Cost is about how many instructions a step runs.
	Cost int
}

// Machine runs a program on Lanes lanes. It serves one goroutine at a time.
type Machine struct {
	*code
	program *lanes.Program
	frame   []float64 // [vector][lane]
	words   []uintptr // the same memory
	idle    []float64 // the rows of lanes that have none
	models  []int
	rows    [][]float64 // keeps what the cursors point into alive
}

// New returns a machine whose lanes are all idle.
func New(p *lanes.Program, t Target) *Machine {
	c, ok := p.Compiled.Load(t)
	if !ok {
		made, native := compile(p, newLayout(p, t))
		if !native {
			made = interpreter(p, newLayout(p, t))
		}
		made.Cost = cost(p)
		c, _ = p.Compiled.LoadOrStore(t, made)
	}
	m := &Machine{code: c.(*code), program: p, models: make([]int, t.Lanes), rows: make([][]float64, len(p.Slots)*t.Lanes)}
	const lineWords = 8
	raw := make([]float64, m.end*t.Lanes+lineWords)
	m.frame = raw[-uintptr(unsafe.Pointer(&raw[0]))/8%lineWords:][:m.end*t.Lanes]
	m.words = unsafe.Slice((*uintptr)(unsafe.Pointer(&m.frame[0])), len(m.frame))
	for i := range len(m.constants) * t.Lanes {
		m.frame[m.firstConstant*t.Lanes+i] = m.constants[i/t.Lanes]
	}
	for _, s := range p.Slots {
		m.idle = append(m.idle, make([]float64, s.Dim)...)
	}
	m.words[tableWord] = address(p.Tables[0])
	for lane := range t.Lanes {
		m.models[lane] = -1
		m.Begin(lane, 0, p.Initial[0])
	}
	return m
}

func address(values []float64) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }

// Begin gives a lane a model and a state, and leaves it idle.
func (m *Machine) Begin(lane, model int, state []float64) {
	if table := m.program.Tables[model]; m.models[lane] != model {
		m.models[lane], m.words[m.tables*m.Lanes+lane] = model, address(table)
		for i := 0; i < len(table) && !m.shared; i++ {
			m.frame[(m.params+i)*m.Lanes+lane] = table[i]
		}
	}
	for i, word := range m.program.State {
		m.frame[(m.memory+word)*m.Lanes+lane] = state[i]
	}
	m.Idle(lane)
}

// Idle parts a lane from its streams.
func (m *Machine) Idle(lane int) {
	rest := m.idle
	for slot, s := range m.program.Slots {
		m.Aim(lane, slot, rest, 0)
		rest = rest[s.Dim:]
	}
}

// Aim makes a lane's next row of a stream the start of row, from where it moves that
// many words each step. The caller must keep it in bounds.
func (m *Machine) Aim(lane, slot int, row []float64, advance int) {
	m.rows[slot*m.Lanes+lane] = row
	m.words[(m.cursors+slot)*m.Lanes+lane], m.words[(m.advances+slot)*m.Lanes+lane] = address(row), uintptr(8*advance)
}

// State copies a lane's state.
func (m *Machine) State(lane int, dst []float64) {
	for i, word := range m.program.State {
		dst[i] = m.frame[(m.memory+word)*m.Lanes+lane]
	}
}

// Run takes some steps, at least one. Machine code cannot be preempted, so keep it short.
func (m *Machine) Run(steps int) {
	m.words[stepsWord] = uintptr(steps)
	m.run(m)
}

func cost(p *lanes.Program) int {
	cost, repeats := 1, []int{1}
	for _, in := range p.Code {
		switch times := repeats[len(repeats)-1]; in.Op {
		case lanes.OpLoop:
			repeats = append(repeats, times*in.N)
		case lanes.OpEnd:
			repeats = repeats[:len(repeats)-1]
		case lanes.OpRead, lanes.OpWrite, lanes.OpLookup:
			cost += 4 * in.N
		default:
			cost = min(cost+times, math.MaxInt32)
		}
	}
	return cost
}
