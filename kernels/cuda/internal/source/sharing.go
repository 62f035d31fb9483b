package source

// A few lanes of a large model would leave the card idle, so each may have several threads, up to a warp. They share
// the turns of loops that are independent, and elsewhere all do the same, each in its own registers. No sum changes its
// order, so the threads do not change a result.

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/ir"
	"github.com/mote/mote/kernels/lanes"
)

// loopPlan is a loop, or the whole step, and the best way to run it with each number of threads.
type loopPlan struct {
	turns       float64
	independent bool
	lines       float64 // of its own
	stores      float64
	inner       []*loopPlan

	// These are by the log of the threads: the time in instructions, and how many turns run side by side.
	time [logWarp + 1]float64
	ways [logWarp + 1]int
}

const logWarp = 5

// sharing has a program's loops by their first lines, and the whole step at -1.
type sharing map[int]*loopPlan

func sharingOf(p *lanes.Program) sharing {
	type key struct{}
	s, ok := ir.Compiled(p).Load(key{})
	if !ok {
		s, _ = ir.Compiled(p).LoadOrStore(key{}, planLoops(ir.Code(p)))
	}
	return s.(sharing)
}

func planLoops(code []ir.Instruction) sharing {
	s := sharing{-1: {turns: 1}}
	open := []*loopPlan{s[-1]}
	for line := range code {
		switch in, top := &code[line], open[len(open)-1]; {
		case in.Op.Opens():
			s[line] = &loopPlan{turns: usualTurns(in), independent: isIndependent(code, line, len(open)-1)}
			top.inner, open = append(top.inner, s[line]), append(open, s[line])
		case in.Op == ir.OpEnd:
			top.choose()
			open = open[:len(open)-1]
		case wordsMoved(in) > 1 && isIndexed(in):
			move := &loopPlan{turns: float64(in.N), independent: true, lines: 2}
			move.choose()
			top.inner = append(top.inner, move)
		case in.Op == ir.OpStore:
			top.stores++
		default:
			top.lines++
		}
	}
	s[-1].choose()
	return s
}

// choose prefers to leave the threads to inner loops, whose turns are neighbours in memory.
func (l *loopPlan) choose() {
	const wait, margin = 4, 0.8
	for log := range l.time {
		l.time[log] = math.Inf(1)
		for taken := 0; taken <= log && (taken == 0 || l.independent); taken++ {
			turn := 1 + l.lines + l.stores*float64(1+wait*min(log-taken, 1))
			for _, inner := range l.inner {
				turn += inner.time[log-taken]
			}
			time := l.turns * turn
			if taken > 0 {
				time = math.Ceil(l.turns/float64(int(1)<<taken))*turn + 2*wait
			}
			if time < margin*l.time[log] {
				l.time[log], l.ways[log] = time, 1<<taken
			}
		}
	}
}

// LaneWidth returns how many threads each of that many lanes should have. There are few answers, since each is a kernel to compile.
func LaneWidth(t Target, p *lanes.Program, count int) int {
	const busyWarps = 8 // of a processor, beyond which more only wait their turn
	const margin = 0.6  // Threads that share a lane's work coalesce less well.
	if p.Team > 0 {
		return 1
	}
	width, least := 1, math.Inf(1)
	for _, log := range []int{0, 3, logWarp} {
		time := sharingOf(p)[-1].time[log] * max(float64(count<<log)/float64(t.Processors*busyWarps*warpSize), 1)
		if time < margin*least {
			width, least = 1<<log, time
		}
	}
	return width
}

// isIndependent reports whether no turn of the loop at a line and a depth touches what another writes.
func isIndependent(code []ir.Instruction, line, depth int) bool {
	const mostWords = 1 << 12 // that a turn is followed to
	loop, end := &code[line], ir.End(code, line)
	if loop.Op == ir.OpWhile || depth >= ir.Strided || code[end-1].Op == ir.OpNext {
		return false
	}
	written := map[ir.Extent]*footprint{}
	for _, in := range code[line:end] {
		if in.Op == ir.OpStore {
			written[in.Of] = &footprint{Address: in.At}
		} else if in.Op > ir.OpStore && in.Op < ir.OpLoop {
			return false
		}
	}
	// The turns of an OpAcross keep clear of each other, but for the gradient of a sum over neighbouring elements,
	// which adds to the same word from two. Vectors can do that, since they keep in step, and threads cannot.
	trusted := func(in *ir.Instruction) bool {
		return loop.Op == ir.OpAcross && (in.Op == ir.OpLoad || in.At.Indirect != 0)
	}
	var turns []int // of the inner loops
	for i := line + 1; i < end; i++ {
		switch in, f := &code[i], written[code[i].Of]; {
		case in.Op.Opens():
			turns = append(turns, in.N)
		case in.Op == ir.OpEnd:
			turns = turns[:len(turns)-1]
		case f == nil || trusted(in):
		case !f.add(in.At, depth, turns, mostWords):
			return false
		}
	}
	for _, f := range written {
		if f.overlaps(f.Strides[depth], loop.N) {
			return false
		}
	}
	return true
}

// footprint is the words of an array that the first turn of a loop touches, by addresses that all move alike from there.
type footprint struct {
	ir.Address
	words []int
}

// add reports false if the address moves in another way, or there would be more than the most words.
func (f *footprint) add(at ir.Address, depth int, turns []int, most int) bool {
	if at.Indirect != 0 || !slices.Equal(at.Strides[:depth+1], f.Strides[:depth+1]) {
		return false
	}
	words := []int{at.Offset}
	for d, stride := range at.Strides[depth+1:] {
		if stride == 0 {
			continue
		}
		if len(f.words)+len(words)*turns[d] > most {
			return false
		}
		for _, word := range words {
			for i := 1; i < turns[d]; i++ {
				words = append(words, word+i*stride)
			}
		}
	}
	f.words = append(f.words, words...)
	return true
}

// overlaps reports whether one of some turns, each a stride further on, comes to a word of another.
func (f *footprint) overlaps(stride, turns int) bool {
	if stride == 0 {
		return true
	}
	stride = max(stride, -stride)
	slices.Sort(f.words)
	last := map[int]int{} // word, by its remainder
	for _, word := range slices.Compact(f.words) {
		remainder := (word%stride + stride) % stride
		if before, ok := last[remainder]; ok && word-before < turns*stride {
			return true
		}
		last[remainder] = word
	}
	return false
}
