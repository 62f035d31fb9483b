package lanes

import "slices"

// A value is active if it depends on what is being differentiated by. An active value that has no
// rule is an error once an adjoint reaches it, and an inactive one is passed over. So a gradient is
// right only if no active value is missed, and memory and loops are where one could be.

// store is a write to an array while a gradient is being taken.
type store struct {
	to     extent
	active bool
}

// activity follows active values through memory.
type activity struct {
	tainted  map[extent]bool  // the arrays that may hold an active value
	lastLoad map[extent]Value // by array
	versions map[extent]int   // how often each array has been written
	stores   []store
}

// noteLoad marks v, which was read from an array, as active if the array may hold such a value.
func (b *Builder) noteLoad(from extent, v Value) {
	if s := b.survey; s != nil && from.first < s.memory {
		s.loads = append(s.loads, from)
	}
	if d := b.derivation; d != nil {
		d.lastLoad[from] = v
		b.notes[v].active = d.tainted[from]
	}
}

// noteStore records that an array is given the value v.
func (b *Builder) noteStore(to extent, v Value) {
	if s := b.survey; s != nil && to.first < s.memory {
		s.stores = append(s.stores, to)
	}
	d := b.derivation
	if d == nil {
		return
	}
	if d.sources[to] != nil {
		b.refuse("it writes to the point, or to a vector from Define; write to a copy")
	}
	d.versions[to]++
	d.stores = append(d.stores, store{to, b.notes[v].active})
	if b.notes[v].active {
		d.taint(to)
	}
}

// taint marks an array as holding an active value.
func (d *derivation) taint(array extent) {
	if d.tainted[array] {
		return
	}
	d.tainted[array] = true
	// A sum's loop may already have differentiated this term, with what it read there taken for a constant.
	load, loaded := d.lastLoad[array]
	for _, s := range d.scopes {
		if loaded && s.ofSum && array.first < s.memory && load >= s.first {
			d.refuse("one term of a sum passes a value to the next through an array; " + adviceOnLoops)
		}
	}
}

// spreadActivity finishes a loop that has just closed. Its body was recorded before it was known what
// later turns would read, so if anything that one turn leaves for the next is active, all of it may be.
func (d *derivation) spreadActivity(s *scope, next []Value) {
	active := slices.ContainsFunc(next, func(v Value) bool { return d.notes[v].active })
	if stores := d.stores[s.stores:]; !s.ofSum && s.loop.N > 1 {
		active = active || slices.ContainsFunc(stores, func(w store) bool { return w.active })
		for i := 0; active && i < len(stores); i++ {
			d.taint(stores[i].to)
		}
	}
	for _, v := range s.carries {
		d.notes[v].active = d.notes[v].active || active
	}
}

const adviceOnLoops = "write a recursion as a Go loop over Values, and a sum or a vector with Terms, Sum or Define"

// whyNoRule explains an active value that cannot pass its adjoint back.
func whyNoRule(op Op) string {
	switch op {
	case OpCarry:
		return "it uses the result of a Reduce, a While or another loop that carries values; " + adviceOnLoops
	case OpLoad:
		return "it reads an array that a loop, a When, a Call or a team has filled or passed on; " + adviceOnLoops + ", a branch with Select, or give the result a Primitive"
	case OpPeek:
		return "it reads a team-mate's value; give the result a Primitive"
	}
	return "it computes a value from the bits of another; give the result a Primitive"
}
