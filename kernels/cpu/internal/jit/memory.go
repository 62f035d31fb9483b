package jit

import (
	"math/bits"

	"github.com/mote/mote/internal/ir"
)

// wordBytes returns how far apart the words that a line may name are.
func (t *translator) wordBytes(in *node) int {
	if in.Op == ir.OpParam && t.shared {
		return 8
	}
	return 8 * t.Lanes
}

// address returns the word that a line names, in the lanes' memory or their tables, less any indirect term.
func (t *translator) address(in *node) operand {
	at, apart := t.laneWord(in.At.Offset), 1 // the words between two lanes or turns
	if in.Op == ir.OpParam {
		at = frame(t.params + in.At.Offset*t.Lanes)
		if t.shared {
			at = memory(tableRegister, 8*in.At.Offset)
		}
	}
	at.broadcast = t.wordBytes(in) == 8
	if at.broadcast {
		apart = 0
	}
	if l := t.vectorLoop(); l != nil {
		apart = in.At.Strides[l.depth]
		at.broadcast = apart != 1 || in.At.Indirect != 0
	}
	if b, moves := t.baseOf(in); moves {
		at.register = t.baseRegister(b)
	}
	return at.plus(t.firstLane(in) * apart)
}

// firstLane returns the first of the lanes, or of the turns that run together, that a line is for.
func (t *translator) firstLane(in *node) int { return int(in.part) * t.width }

// access is the words that a line names: one for each lane, or for each of the turns that run together.
type access struct {
	at        operand
	n, stride int // if they are not that one operand
}

func (t *translator) access(in *node) access {
	at, stride, turns := t.address(in), 0, 1
	if l := t.vectorLoop(); l != nil && in.varies {
		stride, turns = in.At.Strides[l.depth], min(l.turns-t.firstLane(in), t.width)
	}
	switch {
	case in.At.Indirect != 0 && turns == 1:
		t.truncate(t.place(in.Via()))
		return access{at: t.indirect(in, at)}
	case in.At.Indirect != 0:
		if t.truncated[in.part] != in.Via() {
			t.truncateAll(frame(scratchVector+t.firstLane(in)), t.place(in.Via()))
			t.truncated[in.part] = in.Via()
		}
	case stride == 0, stride == 1 && (turns == t.width || in.Op != ir.OpStore): // there is room to read too much
		return access{at: at}
	}
	t.compared[0] = comparison{} // moving single words takes the temporaries
	return access{memory(at.register, at.displacement), turns, stride}
}

// words returns each of the words of an access.
func (t *translator) words(in *node, a access) func(i int) operand {
	return func(i int) operand {
		if in.At.Indirect != 0 {
			t.index(frame(scratchVector+t.firstLane(in)), i)
			return t.indirect(in, a.at.plus(a.stride*i))
		}
		return a.at.plus(a.stride * i)
	}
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
	member, j, log := t.inRegister(in.Args[0]), t.inRegister(in.Args[1]), bits.TrailingZeros(uint(t.Lanes))
	t.shift(ir.OpShiftLeft, 2, j, log)
	t.compute(ir.OpAddWords, 2, 2, register(member))
	t.shift(ir.OpShiftLeft, 2, 2, 3)
	t.compute(ir.OpAddWords, 2, 2, frame(teamVector))
	t.shift(ir.OpShiftRight, 0, member, log)
	t.compute(ir.OpMulWords, 0, 0, frame(skipVector))
	t.compute(ir.OpAddWords, 0, 0, register(2))
	t.store(frame(scratchVector), t.width, 0)
	t.compared[0], t.hasOnes = comparison{}, false
	return func(lane int) operand {
		t.loadWord(indexRegister, frame(scratchVector+lane))
		return memory(indexRegister, t.laneWord(in.At.Offset).displacement)
	}
}

func (t *translator) read(line int32, in *node) {
	t.values[line].firstOnly = t.byElement && !in.varies && t.onlyScales(line)
	if in.lazy {
		return
	}
	if a := t.access(in); a.n > 0 {
		t.gather(t.take(line), a.n, t.words(in, a))
	} else {
		t.fetch(line, a.at)
	}
}

func (t *translator) write(r int, in *node) {
	switch a := t.access(in); {
	case a.n > 0:
		t.scatter(r, a.n, t.words(in, a))
	case a.at.broadcast:
		t.store(a.at, 1, r)
	default:
		t.store(a.at, t.width, r)
	}
}
