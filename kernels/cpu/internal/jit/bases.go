package jit

import (
	"slices"

	"github.com/mote/mote/internal/ir"
)

// base is the part of an address that depends on the counters.
type base struct {
	from    int
	strides [ir.Strided]int // in bytes
}

type heldBase struct {
	base
	register int
}

// passing is how many base registers a loop leaves for those that it does not keep.
const passing = 2

// baseOf reports false for a line whose address does not depend on the counters.
func (t *translator) baseOf(in *node) (b base, moves bool) {
	b.from = frameRegister
	if in.Op == ir.OpParam && t.shared {
		b.from = tableRegister
	}
	for depth, stride := range &in.At.Strides {
		if stride != 0 {
			b.strides[depth], moves = stride*t.wordBytes(in), true
		}
	}
	return b, moves
}

func indexOf(held []heldBase, b base) int {
	return slices.IndexFunc(held, func(h heldBase) bool { return h.base == b })
}

// keepBases sets up the bases of an innermost loop, which then only adds to them. It has the counters of deeper loops to spare.
func (t *translator) keepBases(body []node, depth int) {
	spare := slices.Concat(t.bases[passing:], counters[depth+1:])
	keep := func(in *node) {
		if b, moves := t.baseOf(in); moves && len(t.kept) < len(spare) && indexOf(t.kept, b) < 0 {
			t.kept = append(t.kept, t.setBase(spare[len(t.kept)], b, depth))
		}
	}
	for i := range body {
		if in := &body[i]; in.Op == ir.OpParam || in.Op == ir.OpLoad || in.Op == ir.OpStore {
			keep(in)
		}
	}
}

// setBase adds the terms of the loops down to a depth.
func (t *translator) setBase(g int, b base, depth int) heldBase {
	from := b.from
	for d, stride := range b.strides[:depth] {
		if stride != 0 {
			t.addProduct(g, from, counters[d], stride)
			from = g
		}
	}
	if from != g {
		t.addNumber(g, from, 0)
	}
	return heldBase{b, g}
}

// baseRegister returns a register that holds a base.
func (t *translator) baseRegister(b base) int {
	if i := indexOf(t.kept, b); i >= 0 {
		return t.kept[i].register
	}
	i := indexOf(t.held, b)
	switch full := len(t.held) == len(t.bases) || len(t.held) == passing && len(t.kept) > 0; {
	case i >= 0:
	case full:
		i, t.held[0] = 0, t.setBase(t.held[0].register, b, ir.Strided)
	default:
		i, t.held = len(t.held), append(t.held, t.setBase(t.bases[len(t.held)], b, ir.Strided))
	}
	found := t.held[i]
	t.held = append(slices.Delete(t.held, i, i+1), found)
	return found.register
}
