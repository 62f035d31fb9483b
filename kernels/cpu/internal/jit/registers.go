package jit

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// The first vector registers are for use within one instruction's translation.
const temporaries, nowhere = 3, -1

// value is what the allocator knows of an instruction's result.
type value struct {
	uses      []int32 // the lines yet to come
	register  int
	home      operand        // if it is in memory
	find      func() operand // in place of a home, for a parameter whose address moves
	slot      int            // of a spilled value, in the frame
	pinned    bool
	firstOnly bool // it is alike in all lanes, and only the first is read
}

// allocator gives values registers, and when it runs out spills the one that is needed
// last. Only a loop's carried values stay in registers across the loop's edges.
type allocator struct {
	encoder
	traits
	layout
	values    []value
	holders   []int // by register: the value in it
	busy      uint32
	freeSlots []int
	cursor    int // the line being translated
}

// findUses treats a value that a loop takes from outside as used at the loop's end too.
func (a *allocator) findUses(code []node) {
	a.values = make([]value, len(code))
	for line, uses := range usesOf(code) {
		a.values[line] = value{uses: uses, register: nowhere, slot: nowhere}
	}
	var tops []int
	for line := range code {
		in := &code[line]
		switch {
		case in.Op.Opens():
			tops = append(tops, line)
		case in.Op == lanes.OpEnd:
			top := tops[len(tops)-1]
			tops = tops[:len(tops)-1]
			for inner := top; inner < line; inner++ {
				for _, arg := range code[inner].Inputs() {
					if v := &a.values[arg]; int(arg) < top && int(v.uses[len(v.uses)-1]) < line {
						v.uses = append(v.uses, int32(line))
					}
				}
			}
		}
	}
}

func (a *allocator) nextUse(v int) int {
	uses := &a.values[v].uses
	for len(*uses) > 0 && int((*uses)[0]) <= a.cursor {
		*uses = (*uses)[1:]
	}
	if len(*uses) == 0 {
		return math.MaxInt
	}
	return int((*uses)[0])
}

func (a *allocator) diesHere(v int) bool { return a.nextUse(v) == math.MaxInt }

// take returns a register for v that the present instruction does not need.
func (a *allocator) take(v int) int {
	best, latest := nowhere, -1
	for r := temporaries; r < len(a.holders); r++ {
		holder := a.holders[r]
		if holder == nowhere {
			best = r
			break
		}
		if next := a.nextUse(holder); a.busy&(1<<r) == 0 && !a.values[holder].pinned && next > latest {
			best, latest = r, next
		}
	}
	a.spill(best)
	a.hold(best, v)
	return best
}

func (a *allocator) hold(r, v int) {
	if old := a.holders[r]; old != nowhere {
		a.values[old].register = nowhere
	}
	a.holders[r], a.values[v].register = v, r
	a.busy |= 1 << r
}

func (a *allocator) spill(r int) {
	if a.holders[r] == nowhere {
		return
	}
	v := &a.values[a.holders[r]]
	if !v.home.memory && v.find == nil {
		if len(a.freeSlots) == 0 {
			v.slot = a.reserve(a.width)
		} else {
			v.slot, a.freeSlots = a.freeSlots[len(a.freeSlots)-1], a.freeSlots[:len(a.freeSlots)-1]
		}
		v.home = frame(v.slot)
		a.store(v.home, a.width, r)
	}
	v.register, a.holders[r] = nowhere, nowhere
}

// flush empties the registers that are not pinned.
func (a *allocator) flush() {
	for r, holder := range a.holders {
		if holder != nowhere && !a.values[holder].pinned {
			a.spill(r)
		}
	}
}

func (a *allocator) move(r int, from operand) {
	if from != register(r) {
		a.load(r, a.width, from)
	}
}

// fetch loads v into a register of its own.
func (a *allocator) fetch(v int, from operand) {
	if r := a.take(v); a.values[v].firstOnly {
		a.load(r, 1, from)
	} else {
		a.load(r, a.width, from)
	}
}

// place returns where v is now.
func (a *allocator) place(v int) operand {
	if r := a.values[v].register; r != nowhere {
		return register(r)
	}
	if find := a.values[v].find; find != nil {
		return find()
	}
	return a.values[v].home
}

// inRegister returns the register that holds v, after loading it if need be.
func (a *allocator) inRegister(v int) int {
	if from := a.place(v); from.memory {
		a.fetch(v, from)
	}
	return a.values[v].register
}

// anywhere returns v as an instruction's last operand, which may be in memory.
func (a *allocator) anywhere(v int) operand {
	const soon = 24 // lines
	if at := a.place(v); at.memory && (a.broadcastOperands || !at.broadcast) && a.nextUse(v)-a.cursor > soon {
		return at
	}
	return register(a.inRegister(v))
}

// begin protects the registers of a line's arguments.
func (a *allocator) begin(line int, args []int32) {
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
		if v := &a.values[arg]; a.diesHere(int(arg)) {
			if v.register != nowhere {
				a.holders[v.register], v.register = nowhere, nowhere
			}
			if v.slot != nowhere {
				a.freeSlots, v.slot = append(a.freeSlots, v.slot), nowhere
			}
		}
	}
}
