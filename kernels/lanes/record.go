package lanes

import (
	"math/bits"
	"slices"
	"sync"
)

// record is the instructions that a builder has made. Building is the fixed cost of every
// small job, and fresh memory would be most of it, so a finished builder passes its record on.
type record struct {
	code  []Instruction
	notes []note // by value
	// pure is a hash table of the values that have no effect, each plus 1. It is at most half full.
	pure []Value
}

// note is what the builder knows of an instruction.
type note struct {
	scope   *scope
	home    *scope // that asked for it, which is deeper if it was hoisted
	touches extent // of memory
	active  bool   // it depends on what is being differentiated by
	finite  bool   // it was made under PromiseFiniteBranches
}

type extent struct{ first, len int }

var spareRecords = sync.Pool{New: func() any { return &record{} }}

func (r *record) release() {
	clear(r.notes)
	r.code, r.notes, r.pure = r.code[:0], r.notes[:0], r.pure[:0]
	spareRecords.Put(r)
}

// draft returns the blank instruction that the next value will have, if it is kept.
func (r *record) draft(op Op) *Instruction {
	size := len(r.code)
	if size == cap(r.code) { // append would grow a long program too slowly
		r.code, r.notes = slices.Grow(r.code, max(2*size, 256)), slices.Grow(r.notes, max(2*size, 256))
	}
	in := &r.code[:size+1][size]
	*in = Instruction{}
	in.Op = op
	return in
}

// place returns where the table has an equal instruction, or else room for this one.
func (r *record) place(in *Instruction) *Value {
	if 2*len(r.code) >= len(r.pure) {
		r.rehash()
	}
	const odd = 0x9E3779B97F4A7C15
	hash := uint64(in.Op) + uint64(in.N)<<8 + uint64(in.At.Offset)<<16 + bits.RotateLeft64(in.Bits, 32)
	for _, arg := range &in.Args {
		hash = hash*odd + uint64(arg)
	}
	for i := hash * odd >> bits.LeadingZeros64(uint64(len(r.pure)-1)); ; i = (i + 1) & uint64(len(r.pure)-1) {
		if v := r.pure[i]; v == 0 || r.code[v-1].equals(in) {
			return &r.pure[i]
		}
	}
}

func (r *record) rehash() {
	old, size := slices.Clone(r.pure), max(4*len(r.pure), 1024)
	for size <= 2*len(r.code) {
		size *= 2
	}
	r.pure = slices.Grow(r.pure[:0], size)[:size]
	clear(r.pure)
	for _, v := range old {
		if v != 0 {
			*r.place(&r.code[v-1]) = v
		}
	}
}

func (in *Instruction) equals(other *Instruction) bool {
	return in.Args == other.Args && in.Op == other.Op && in.N == other.N && in.Bits == other.Bits &&
		(in.Op != OpParam && in.Op != OpLoad || in.At == other.At && in.Slot == other.Slot)
}
