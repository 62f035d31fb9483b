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
	threads := w.width
	for _, l := range w.loops {
		threads /= l.ways
	}
	return threads
}

// rejoin has those threads wait for each other, as they must round a loop that they share, and before they store to common memory.
func (w *printer) rejoin() {
	if threads := w.together(); threads > 1 {
		w.print("rejoin<%d>();", threads)
	}
}

// open begins a loop. The program has written out what is worth it, so the compiler may do only enough to overlap loads.
func (w *printer) open(line int) {
	const mostCopies = 8
	in, body, threads := &w.code[line], w.code[line+1:ir.End(w.code, line)], w.together()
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
	copies := 1
	if in.Op != ir.OpWhile && !slices.ContainsFunc(body, func(in ir.Instruction) bool { return in.Op.Opens() }) {
		for copies < mostCopies && 2*copies*len(body) <= tune("UNROLL", 200) {
			copies *= 2
		}
	}
	w.print("#pragma unroll %d", copies)
	w.print("for (int %s = %s; %s; %[1]s += %[4]d) {", counter, first, going, loop.ways)
	w.loops = append(w.loops, loop)
}

func (w *printer) close() {
	loop := w.loops[len(w.loops)-1]
	w.loops = w.loops[:len(w.loops)-1]
	w.print("}")
	if loop.ways > 1 {
		w.rejoin()
	}
}
