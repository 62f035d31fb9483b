package jit

import (
	"math/bits"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// base is the part of an address that depends on the counters.
type base struct {
	from     int
	strides  [lanes.MaxDepth]int
	register int
}

// wordBytes returns how far apart the words that a line may name are.
func (t *translator) wordBytes(in *node) int {
	if in.Op == lanes.OpParam && t.shared {
		return 8
	}
	return 8 * t.Lanes
}

// address returns the word that a line names, in the lanes' memory or their tables, less any indirect term.
func (t *translator) address(in *node) operand {
	at, apart := t.laneWord(in.At.Offset), 1 // the words between two lanes or turns
	if in.Op == lanes.OpParam {
		if at = frame(t.params + in.At.Offset*t.Lanes); t.shared {
			at = memory(tableRegister, 8*in.At.Offset)
		}
	}
	if l := t.vectorLoop(); l != nil {
		apart = in.At.Strides[l.depth]
	}
	at = at.plus(t.firstLane(in) * apart)
	if at.broadcast = t.wordBytes(in) == 8; in.At.Strides != [lanes.MaxDepth]int{} {
		at.register = t.baseRegister(base{from: at.register, strides: in.At.Times(t.wordBytes(in)).Strides})
	}
	return at
}

// firstLane returns the first of the lanes, or of the turns that run together, that a line is for.
func (t *translator) firstLane(in *node) int { return int(in.part) * t.width }

// baseRegister returns a register that holds a base.
func (t *translator) baseRegister(want base) int {
	if i := slices.IndexFunc(t.held, func(b base) bool { return b.from == want.from && b.strides == want.strides }); i >= 0 {
		want = t.held[i]
		t.held = append(slices.Delete(t.held, i, i+1), want)
		return want.register
	}
	if len(t.held) < len(t.bases) {
		want.register = t.bases[len(t.held)]
	} else {
		want.register = t.held[0].register
		t.held = slices.Delete(t.held, 0, 1)
	}
	from := want.from
	for depth, stride := range want.strides {
		if stride != 0 {
			t.addProduct(want.register, from, counters[depth], stride)
			from = want.register
		}
	}
	t.held = append(t.held, want)
	return want.register
}

// access is the words that a line names: one for each lane, or for each of the turns that run together.
type access struct {
	whole operand             // if they are one operand
	word  func(i int) operand // if they are not
	n     int
}

func (t *translator) access(in *node) access {
	at, stride, turns := t.address(in), 0, 1
	if l := t.vectorLoop(); l != nil && in.varies {
		stride, turns = in.At.Strides[l.depth], min(l.turns-t.firstLane(in), t.width)
	}
	switch {
	case in.At.Indirect != 0 && turns == 1:
		t.truncate(t.place(int(in.Via())))
		return access{whole: t.indirect(in, at)}
	case in.At.Indirect != 0:
		t.truncateAll(t.place(int(in.Via())))
	case stride == 0:
		return access{whole: at}
	case stride == 1 && (turns == t.width || in.Op != lanes.OpStore): // there is room to read too much
		at.broadcast = false
		return access{whole: at}
	}
	t.compared[0] = comparison{} // moving single words takes the temporaries
	first := memory(at.register, at.displacement)
	apart := stride
	return access{n: turns, word: func(i int) operand {
		if in.At.Indirect != 0 {
			t.index(i)
			return t.indirect(in, first.plus(apart*i))
		}
		return first.plus(apart * i)
	}}
}

// indirect adds a line's indirect term, whose number is in the index register.
func (t *translator) indirect(in *node, to operand) operand {
	if words := in.At.Indirect * t.wordBytes(in) / 8; words != 1 {
		t.scaleIndex(words)
	}
	to.indexed = true
	return to
}

// teamWords returns the word that each lane names of a team-mate.
func (t *translator) teamWords(in *node) func(lane int) operand {
	member, j, log := t.inRegister(int(in.Args[0])), t.inRegister(int(in.Args[1])), bits.TrailingZeros(uint(t.Lanes))
	t.shift(lanes.OpShiftLeft, 2, j, log)
	t.compute(lanes.OpAddWords, 2, 2, register(member))
	t.shift(lanes.OpShiftLeft, 2, 2, 3)
	t.compute(lanes.OpAddWords, 2, 2, frame(teamVector))
	t.shift(lanes.OpShiftRight, 0, member, log)
	t.compute(lanes.OpMulWords, 0, 0, frame(skipVector))
	t.compute(lanes.OpAddWords, 0, 0, register(2))
	t.store(frame(scratchVector), t.width, 0)
	t.compared[0], t.hasOnes = comparison{}, false
	return func(lane int) operand {
		t.loadWord(indexRegister, frame(scratchVector+lane))
		return memory(indexRegister, t.laneWord(in.At.Offset).displacement)
	}
}

// read leaves a parameter where it is, if it can be an operand.
func (t *translator) read(line int, in *node) {
	v := &t.values[line]
	v.firstOnly = t.byElement && !in.varies && t.onlyMultiplies(line)
	switch a := t.access(in); {
	case a.word != nil:
		t.gather(t.take(line), a.n, a.word)
	case !staysInMemory(in, v.uses):
		t.fetch(line, a.whole)
	case in.At.Fixed():
		v.home = a.whole
	default:
		v.find = func() operand {
			at := t.address(in)
			at.broadcast = a.whole.broadcast
			return at
		}
	}
}

func (t *translator) write(r int, in *node) {
	switch a := t.access(in); {
	case a.word != nil:
		t.scatter(r, a.n, a.word)
	case a.whole.broadcast:
		t.store(a.whole, 1, r)
	default:
		t.store(a.whole, t.width, r)
	}
}
