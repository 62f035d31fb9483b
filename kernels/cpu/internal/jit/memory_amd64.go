//go:build unix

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

var baseRegisters = []int{cx, dx, bx, r12, r13}

// wordBytes returns how far apart the words that a line may name are.
func (t *translator) wordBytes(in *lanes.Instruction) int {
	if in.Op == lanes.OpParam && t.shared {
		return 8
	}
	return 8 * t.Lanes
}

// address returns the word that a line names, in the lanes' memory or their tables, less any indirect term.
func (t *translator) address(in *lanes.Instruction) operand {
	at := t.laneWord(in.At.Offset)
	if in.Op == lanes.OpParam {
		if at = t.frame(t.params + in.At.Offset*t.Lanes); t.shared {
			at = memory(si, 8*in.At.Offset)
		}
	}
	at.broadcast = t.wordBytes(in) == 8
	want := base{from: at.register, strides: in.At.Times(t.wordBytes(in)).Strides}
	if want.strides == [lanes.MaxDepth]int{} {
		return at
	}
	i := slices.IndexFunc(t.bases, func(b base) bool { return b.from == want.from && b.strides == want.strides })
	if i >= 0 {
		want = t.bases[i]
		t.bases, at.register = append(slices.Delete(t.bases, i, i+1), want), want.register
		return at
	}
	if len(t.bases) < len(baseRegisters) {
		want.register = baseRegisters[len(t.bases)]
	} else {
		want.register, t.bases = t.bases[0].register, t.bases[1:]
	}
	t.general(gLoad, want.register, register(want.from))
	for depth, stride := range want.strides {
		if stride != 0 {
			t.general(gTimes, ax, register(counters[depth]), stride)
			t.general(gAdd, want.register, register(ax))
		}
	}
	t.bases, at.register = append(t.bases, want), want.register
	return at
}

// access is the words that a line names: one for each lane, or for each of the turns that run together.
type access struct {
	whole operand             // if they are one operand
	word  func(i int) operand // if they are not
	n     int
}

func (t *translator) access(in *lanes.Instruction) access {
	at, stride, turns := t.address(in), 0, 1
	if l := t.vectorLoop(); l != nil {
		stride, turns = in.At.Strides[l.depth], l.turns
	}
	indirect := func(to operand) operand { // by the number in AX
		if words := in.At.Indirect * t.wordBytes(in) / 8; words != 1 {
			t.general(gTimes, ax, register(ax), words)
		}
		to.indexed = true
		return to
	}
	switch {
	case in.At.Indirect != 0 && turns == 1:
		t.truncate(ax, t.place(int(in.Via())))
		return access{whole: indirect(at)}
	case in.At.Indirect != 0:
		t.load(0, t.place(int(in.Via())))
		t.vector(vToHalfWords, t.width, 0, 0, register(0))
		t.vector(vStore, t.width/2, 0, 0, t.frame(scratchVector))
	case stride == 0:
		return access{whole: at}
	case stride == 1 && (turns == t.width || in.Op != lanes.OpStore): // there is room to read too much
		at.broadcast = false
		return access{whole: at}
	}
	t.compared[0] = nowhere // moving single words takes the temporaries
	return access{n: turns, word: func(i int) operand {
		word := memory(at.register, at.displacement+8*stride*i)
		if in.At.Indirect != 0 {
			t.general(gLoadHalf, ax, memory(di, 8*scratchVector+4*i))
			return indirect(word)
		}
		return word
	}}
}

// teamWords returns the word that each lane names of a team-mate.
func (t *translator) teamWords(in *lanes.Instruction) func(lane int) operand {
	member, j, log := t.inRegister(int(in.Args[0])), t.inRegister(int(in.Args[1])), bits.TrailingZeros(uint(t.Lanes))
	t.vector(vShift, t.width, leftwards, 2, register(j), byte(log))
	t.vector(vAddWords, t.width, 2, 2, register(member))
	t.vector(vShift, t.width, leftwards, 2, register(2), 3)
	t.vector(vAddWords, t.width, 2, 2, t.frame(teamVector))
	t.vector(vShift, t.width, rightwards, 0, register(member), byte(log))
	t.vector(vMulWords, t.width, 0, 0, t.frame(skipVector))
	t.vector(vAddWords, t.width, 0, 0, register(2))
	t.vector(vStore, t.width, 0, 0, t.frame(scratchVector))
	t.compared[0], t.hasOnes = nowhere, false
	return func(lane int) operand {
		t.general(gLoad, ax, t.frame(scratchVector+lane))
		return memory(ax, t.laneWord(in.At.Offset).displacement)
	}
}

// read leaves a parameter where it is, if it can be an operand.
func (t *translator) read(line int, in *lanes.Instruction) {
	switch a := t.access(in); {
	case a.word != nil:
		t.gatherOne(t.take(line), a.n, a.word)
	case staysInMemory(in, t.values[line].uses):
		t.values[line].find = func() operand {
			at := t.address(in)
			at.broadcast = a.whole.broadcast
			return at
		}
	default:
		t.load(t.take(line), a.whole)
	}
}

func (t *translator) write(r int, in *lanes.Instruction) {
	switch a := t.access(in); {
	case a.word != nil:
		t.scatterOne(r, a.n, a.word)
	case a.whole.broadcast:
		a.whole.broadcast = false
		t.vector(vStoreLow, 2, r, 0, a.whole)
	default:
		t.vector(vStore, t.width, r, 0, a.whole)
	}
}
