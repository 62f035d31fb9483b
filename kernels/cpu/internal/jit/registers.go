package jit

import (
	"math"
	"math/bits"

	"github.com/mote/mote/internal/ir"
)

// The first vector registers are for use within one instruction's translation.
const temporaries, nowhere = 3, -1

// value is what the allocator knows of a line's result.
type value struct {
	next, last int32 // its next use among all uses, and the last line that needs it
	home       int32 // the word of the frame that has a copy, or 0
	register   int8
	pinned     int8 // the register that a loop keeps for it, or 0
	spilled    bool // its home is free after it
	firstOnly  bool // it is alike in all lanes, and only the first is read
}

// allocator gives values registers, and when it runs out spills the one that is needed
// last. Only a loop's carried values stay in registers across the loop's edges.
type allocator struct {
	encoder
	traits
	layout
	code   []node
	uses   uses
	values []value
	find   func(*node) operand // where a lazy line's value lies

	holders                [32]int32 // by register: the value in it
	occupied, busy, pinned uint32    // sets of registers
	freeSlots              []int32
	cursor                 int32 // the line being translated
}

// findUses treats a value that a loop takes from outside as needed until the loop's end.
func (a *allocator) findUses() {
	a.uses, a.values = usesOf(a.code), make([]value, len(a.code))
	var tops []int32
	for line := range a.code {
		v, in := &a.values[line], &a.code[line]
		v.next, v.register = a.uses.starts[line], nowhere
		for _, arg := range in.Inputs() {
			a.values[arg].last = int32(line)
		}
		switch {
		case in.Op.Opens():
			tops = append(tops, int32(line))
		case in.Op == ir.OpEnd:
			top := tops[len(tops)-1]
			tops = tops[:len(tops)-1]
			for inner := int(top); inner < line; inner++ {
				for _, arg := range a.code[inner].Inputs() {
					if arg < top {
						a.values[arg].last = int32(line)
					}
				}
			}
		}
	}
}

func (a *allocator) nextUse(of int32) int32 {
	v := &a.values[of]
	if v.last <= a.cursor {
		return math.MaxInt32
	}
	for end := a.uses.starts[of+1]; v.next < end; v.next++ {
		if line := a.uses.lines[v.next]; line > a.cursor {
			return line
		}
	}
	return v.last
}

// reusable reports whether v is in a register that it does not need after this line.
func (a *allocator) reusable(v int32) bool {
	return a.values[v].register != nowhere && a.values[v].last <= a.cursor
}

// take returns a register for v that the present instruction does not need.
func (a *allocator) take(v int32) int {
	usable := uint32(1<<a.registers-1<<temporaries) &^ a.pinned
	best := bits.TrailingZeros32(usable &^ a.occupied)
	if best == len(a.holders) {
		for set, latest := usable&^a.busy, int32(-1); set != 0; set &= set - 1 {
			r := bits.TrailingZeros32(set)
			if next := a.nextUse(a.holders[r]); next > latest {
				best, latest = r, next
			}
		}
		a.spill(best)
	}
	return a.hold(best, v)
}

func (a *allocator) hold(r int, v int32) int {
	a.vacate(r)
	a.holders[r], a.values[v].register = v, int8(r)
	a.occupied, a.busy = a.occupied|1<<r, a.busy|1<<r
	return r
}

func (a *allocator) vacate(r int) {
	if a.occupied&(1<<r) != 0 {
		a.values[a.holders[r]].register = nowhere
		a.occupied &^= 1 << r
	}
}

func (a *allocator) spill(r int) {
	if v := &a.values[a.holders[r]]; v.home == 0 && !a.code[a.holders[r]].lazy && v.last > a.cursor {
		v.spilled = true
		if len(a.freeSlots) == 0 {
			v.home = int32(a.reserve(a.width))
		} else {
			v.home, a.freeSlots = a.freeSlots[len(a.freeSlots)-1], a.freeSlots[:len(a.freeSlots)-1]
		}
		a.store(frame(int(v.home)), a.width, r)
	}
	a.vacate(r)
}

// flush empties the registers that are not pinned.
func (a *allocator) flush() {
	for set := a.occupied &^ a.pinned; set != 0; set &= set - 1 {
		a.spill(bits.TrailingZeros32(set))
	}
}

func (a *allocator) move(r int, from operand) {
	if from != register(r) {
		a.load(r, a.width, from)
	}
}

// fetch loads v into a register of its own.
func (a *allocator) fetch(v int32, from operand) int {
	r, n := a.take(v), a.width
	if a.values[v].firstOnly {
		n = 1
	}
	a.load(r, n, from)
	return r
}

// place returns where v is now.
func (a *allocator) place(v int32) operand {
	if r := a.values[v].register; r != nowhere {
		return register(int(r))
	}
	if in := &a.code[v]; in.lazy {
		return a.find(in)
	}
	return frame(int(a.values[v].home))
}

// inRegister returns the register that holds v, after loading it if need be.
func (a *allocator) inRegister(v int32) int {
	if r := a.values[v].register; r != nowhere {
		return int(r)
	}
	return a.fetch(v, a.place(v))
}

// anywhere returns v as an instruction's last operand, which may be in memory.
func (a *allocator) anywhere(v int32) operand {
	const soon = 24 // lines
	at := a.place(v)
	if at.memory && (at.broadcast && !a.broadcastOperands || a.nextUse(v)-a.cursor <= soon) {
		return register(a.fetch(v, at))
	}
	return at
}

// begin protects the registers of a line's arguments.
func (a *allocator) begin(line int32, args []int32) {
	a.cursor, a.busy = line, 0
	for _, arg := range args {
		if r := a.values[arg].register; r != nowhere {
			a.busy |= 1 << r
		}
	}
}

// release frees what the present line was the last to use.
func (a *allocator) release(args []int32) {
	for _, arg := range args {
		if v := &a.values[arg]; v.last <= a.cursor {
			if v.register != nowhere {
				a.vacate(int(v.register))
			}
			if v.spilled {
				a.freeSlots, v.spilled = append(a.freeSlots, v.home), false
			}
		}
	}
}
