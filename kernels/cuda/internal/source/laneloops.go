package source

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/mote/mote/internal/ir"
)

type openLoop struct {
	*ir.Instruction
	ways int // how many turns run side by side
}

// together returns how many of the lane's threads are at the same turn of every loop.
func (w *printer) together() int {
	threads := w.Width
	for _, l := range w.loops {
		threads /= l.ways
	}
	return threads
}

// rejoin has those threads wait for each other, as they must round a loop that they share.
func (w *printer) rejoin() {
	if threads := w.together(); threads > 1 && len(w.unsettled) > 0 {
		w.print("__syncwarp(mates%d);", threads)
	}
	w.unsettled = nil
}

// anything stands for the accesses that may have been made before the edge of a loop.
var anything = []*ir.Instruction{nil}

// access notes a load or a store. Threads that are together store the same, but one must not do so while another
// has yet to make an earlier access to that word.
func (w *printer) access(in *ir.Instruction) {
	if w.together() == 1 || !isIndexed(in) && w.homes[in.At.Offset].inRegister() {
		return
	}
	mayOverlap := func(earlier *ir.Instruction) bool {
		return earlier == nil || earlier.Of == in.Of && (earlier.At.Offset == in.At.Offset || earlier.Terms() != in.Terms())
	}
	if in.Op == ir.OpStore && slices.ContainsFunc(w.unsettled, mayOverlap) {
		w.rejoin()
	}
	w.unsettled = append(w.unsettled, in)
}

// copies returns how many turns of the loop at a line the compiler may write out. The program has done that where it is
// worth much, so this is only to overlap the loads of short, innermost loops. They share some lines by the time that they take.
func (w *printer) copies(line int) int {
	const mostCopies, mostLines, allLines = 8, 200, 2000
	loop := w.sharing[line]
	if w.code[line].Op == ir.OpWhile || len(loop.inner) > 0 {
		return 1
	}
	share := loop.time[0] / w.sharing[-1].time[0]
	for _, outer := range w.loops {
		share *= usualTurns(outer.Instruction)
	}
	copies := 1
	for copies < mostCopies && float64(2*copies)*(loop.lines+loop.stores) <= min(share*allLines, mostLines) {
		copies *= 2
	}
	return copies
}

func (w *printer) open(line int) {
	in, threads := &w.code[line], w.together()
	loop := openLoop{in, w.sharing[line].ways[bits.Len(uint(threads))-1]}
	counter, first := fmt.Sprint("i", len(w.loops)), "0"
	if loop.ways > 1 {
		w.rejoin()
		first = fmt.Sprintf("threadIdx.x %% %d / %d", threads, threads/loop.ways)
	}
	going := fmt.Sprintf("%s < %d", counter, in.N)
	switch in.Op {
	case ir.OpWhile:
		going += w.expand(" && A != 0", in)
	case ir.OpUpTo:
		going = counter + w.expand(" < int(A)", in)
	}
	if in.N <= loop.ways { // See STRIDE in common.cuh.
		w.print("if (const int %s = %s; %s) {", counter, first, going)
	} else {
		w.print("#pragma unroll %d", w.copies(line))
		w.print("for (int %s = %s; %s; %[1]s += %[4]d) {", counter, first, going, loop.ways)
	}
	w.loops, w.unsettled = append(w.loops, loop), anything
}

func (w *printer) close() {
	loop := w.loops[len(w.loops)-1]
	w.loops, w.unsettled = w.loops[:len(w.loops)-1], anything
	w.print("}")
	if loop.ways > 1 {
		w.rejoin()
	}
}
