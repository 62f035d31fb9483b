// Package jit runs a lane program on a few lanes at once: as x86-64 or arm64 vector code
// that it writes at run time, or else through a plain Go interpreter.
//
// The lines of the IR go through these stages, of which only the last differs between processors:
//
//	split.go      cuts each line into nodes of one register each
//	direct.go     finds the words that can go straight between a stream and a register
//	schedule.go   list scheduling: interleaves independent chains of instructions
//	translate.go  walks the nodes, with arithmetic.go, memory.go, rows.go and loops.go for each kind
//	registers.go  gives registers as it goes, and spills the value whose next use is furthest (Belady 1966)
//	encoder.go    is what x86.go and neon.go implement
//
// internal/ir/doc.go says how to add an instruction.
//
// An interpreter over blocks of lanes would do for large batches, but one long series
// needs its state in registers.
package jit

import (
	"math"
	"sync"
	"unsafe"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// layout is where things lie in a machine's frame, in words.
type layout struct {
	Target
	width  int  // of the registers in use
	shared bool // all lanes have one model, so a parameter is a broadcast

	cursors, advances   int // of each stream, in bytes
	memory, params, end int
}

// line is the words of a cache line, and of the widest vector.
const line = 8

// mostLanes is those of two such vectors.
const mostLanes = 2 * line

// A frame begins with these.
const (
	stepsWord = iota
	tableWord
	callWord  // the number of the call that the code has stopped for, from 1
	pauseWord // the turns of long loops until the next pause

	tablesVector = (iota - 3) * mostLanes // an address for each lane
	movingVector                          // all ones in the lanes that advance at this step
	leftVector                            // the rows that each has yet to pass
	oneVector
	scratchVector
	countingVector // 0, 1, 2, …
	savedVector    // the loops' counters, during a call
	memberVector
	teamVector // the address of the team's first frame
	skipVector // the bytes of a frame, less those of a vector
	headerWords
)

func newLayout(p *lanes.Program, t Target) layout {
	l := layout{Target: t, width: t.Lanes, shared: len(p.Tables) == 1 || t.Lanes == 1 || p.Team > 0, end: headerWords}
	if t.Vector > 0 && (t.Lanes == 1 || t.Lanes > t.Vector) {
		l.width = t.Vector
	}
	l.cursors, l.advances, l.memory = l.reserve(len(p.Slots)*mostLanes), l.reserve(len(p.Slots)*mostLanes), l.reserve(p.Memory*t.Lanes+line)
	if !l.shared {
		l.params = l.reserve(len(p.Tables[0]) * t.Lanes)
	}
	return l
}

// reserve returns room at the end of the frame, which keeps vectors aligned.
func (l *layout) reserve(words int) int {
	first := l.end
	l.end += (words + l.width - 1) / l.width * l.width
	return first
}

// code is a program made ready for a target.
type code struct {
	layout
	constants func(frame []float64)
	// fills put copies of parts of the first table in a frame.
	fills      []func(frame, table []float64)
	spare      sync.Pool // of machines
	spareTeams spareTeams
	// run goes on from where it stopped, until its steps end or it comes to a scan.
	run func(m *Machine)
	// Cost is about how many instructions a step runs.
	Cost int
}

// Machine runs a program on Lanes lanes. It serves one goroutine at a time.
type Machine struct {
	*code
	// Cancelled, if set, is asked within a long step. If it gives an error, the step is cut short, and the machine is of no more use.
	Cancelled func() error

	program *lanes.Program
	frame   []float64
	words   []uintptr   // the same memory
	idle    [][]float64 // by slot: the row of lanes that have none
	models  []int
	rows    [][]float64 // keeps what the cursors point into alive
	passed  []float64   // to and from a call

	team   *Team
	scan   *ir.Instruction // that it has stopped at
	resume int             // where it goes on from
}

// New returns a machine whose lanes are all idle.
func New(p *lanes.Program, t Target) *Machine {
	c := compiled(p, t)
	if m, ok := c.spare.Get().(*Machine); ok {
		m.reload()
		return m
	}
	m := newMachine(p, c, aligned(make([]float64, c.end+line)))
	for lane := range t.Lanes {
		m.Begin(lane, 0, p.Initial[0], 0)
		m.Idle(lane)
	}
	return m
}

func aligned(raw []float64) []float64 { return raw[-address(raw)/8%line:] }

// compiled makes the code once, however many threads ask for it at the same time.
func compiled(p *lanes.Program, t Target) *code {
	once, ok := ir.Compiled(p).Load(t)
	if !ok {
		once, _ = ir.Compiled(p).LoadOrStore(t, sync.OnceValue(func() *code {
			made, native := compile(p, newLayout(p, t))
			if !native {
				made = interpreter(p, newLayout(p, t))
			}
			made.Cost = p.Cost()
			return made
		}))
	}
	return once.(func() *code)()
}

func newMachine(p *lanes.Program, c *code, frame []float64) *Machine {
	t := c.Target
	m := &Machine{
		code: c, program: p, frame: frame, models: make([]int, t.Lanes),
		idle: make([][]float64, len(p.Slots)), rows: make([][]float64, len(p.Slots)*t.Lanes),
	}
	m.words = unsafe.Slice((*uintptr)(unsafe.Pointer(&m.frame[0])), len(m.frame))
	m.constants(m.frame)
	m.words[pauseWord] = turnsBetweenPauses
	for i := range mostLanes {
		m.frame[countingVector+i] = float64(i)
		m.frame[oneVector+i] = 1
		m.frame[leftVector+i] = math.Inf(1)
		m.words[movingVector+i] = ^uintptr(0)
	}
	m.reload()
	return m
}

// reload forgets the tables, which may have changed.
func (m *Machine) reload() {
	for _, fill := range m.fills {
		fill(m.frame, m.program.Tables[0])
	}
	for lane := range m.models {
		m.models[lane] = -1
	}
}

// Release gives up a machine whose lanes are all idle.
func (m *Machine) Release() {
	m.Cancelled = nil
	m.spare.Put(m)
}

func address(values []float64) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(values))) }

func (m *Machine) word(word, lane int) *float64 { return &m.frame[m.memory+word*m.Lanes+lane] }

// Begin gives a lane a model, a state and a number of rows. The caller then aims it at its streams.
func (m *Machine) Begin(lane, model int, state []float64, rows int) {
	table := m.program.Tables[model]
	if m.models[lane] != model {
		m.models[lane], m.words[tablesVector+lane], m.words[tableWord] = model, address(table), address(table)
		for i := 0; i < len(table) && !m.shared; i++ {
			m.frame[m.params+i*m.Lanes+lane] = table[i]
		}
	}
	for i, word := range m.program.State {
		*m.word(word, lane) = state[i]
	}
	m.frame[leftVector+lane] = float64(rows)
}

// UseTable has a lone lane that has begun read other memory as its table. The caller keeps it alive, and in bounds.
func (m *Machine) UseTable(table []float64) {
	m.models[0] = -1
	m.words[tablesVector], m.words[tableWord] = address(table), address(table)
}

// Idle parts a lane from its streams.
func (m *Machine) Idle(lane int) {
	for slot := range m.program.Slots {
		m.Discard(lane, slot)
	}
	m.frame[leftVector+lane] = math.Inf(1)
}

// Discard parts a lane from one stream.
func (m *Machine) Discard(lane, slot int) {
	if m.idle[slot] == nil {
		m.idle[slot] = make([]float64, m.program.Slots[slot].Dim)
	}
	m.Aim(lane, slot, m.idle[slot], 0)
}

// Running reports whether a lane has begun, and has not been made idle since.
func (m *Machine) Running(lane int) bool { return !math.IsInf(m.frame[leftVector+lane], 1) }

// Aim makes a lane's next row of a stream the start of row, from where it moves that
// many words each time it advances. The caller must keep it in bounds.
func (m *Machine) Aim(lane, slot int, row []float64, advance int) {
	m.rows[slot*m.Lanes+lane] = row
	m.words[m.cursors+slot*mostLanes+lane], m.words[m.advances+slot*mostLanes+lane] = address(row), uintptr(8*advance)
}

// Left returns how many rows a running lane has yet to pass.
func (m *Machine) Left(lane int) int { return int(m.frame[leftVector+lane]) }

// State copies a lane's state.
func (m *Machine) State(lane int, dst []float64) {
	for i, word := range m.program.State {
		dst[i] = *m.word(word, lane)
	}
}

// Run takes some steps, at least one; a paced program stops when a lane has no rows left.
// Machine code cannot be preempted, so keep it short.
func (m *Machine) Run(steps int) {
	m.words[stepsWord] = uintptr(steps)
	m.run(m)
	for lane := 0; lane < m.Lanes && !m.program.Paced; lane++ {
		m.frame[leftVector+lane] -= float64(steps)
	}
}

// callGo makes a call for each lane that is running.
func (m *Machine) callGo(in *ir.Instruction) {
	all := in.N + int(in.Bits)
	if len(m.passed) < all {
		m.passed = make([]float64, all)
	}
	for lane := range m.Lanes {
		if !m.Running(lane) {
			continue
		}
		for i := range in.N {
			m.passed[i] = *m.word(in.At.Offset+i, lane)
		}
		clear(m.passed[in.N:all])
		m.program.Calls[in.Slot](m.passed[:in.N:in.N], m.passed[in.N:all:all])
		for i := in.N; i < all; i++ {
			*m.word(in.At.Offset+i, lane) = m.passed[i]
		}
	}
}
