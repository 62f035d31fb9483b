package ir

// unroll writes out the loops that were marked as short, but had to wait for the gradient. Since it only copies
// and folds what the earlier passes made, a gradient has the same bits whether or not its loops are unrolled.
func unroll(e *Emitter) *Emitter {
	f := e.replay()
	unrollLines(f)
	return f.to
}

func unrollLines(f *frame) {
	f.lines(f.source.lines, func(source *Scope) { unrollLoop(f, source) }, f.copy)
}

// unrollLoop peels turns for as long as it is known that they are taken, and keeps a loop for the rest.
func unrollLoop(f *frame, source *Scope) {
	carried, done := f.starts(source), 0
	for ; done < source.loop.N && (source.Short || source.loop.N == 1); done++ {
		turn := f.enter(source, I(done), carried...)
		taken, known := turn.taken(done)
		if !known {
			break
		}
		if !taken {
			done = source.loop.N
			break
		}
		unrollLines(turn)
		carried = turn.all(source.next)
	}
	if done < source.loop.N {
		turn := f.open(source, source.loop.N-done, carried)
		turn.counter.at.Offset += done
		unrollLines(turn)
		carried = f.to.Close(turn.all(source.next))
	}
	f.setAll(source.results, carried)
}

// taken reports whether the frame's turn, which has that number, is run, if that is known.
func (f *frame) taken(turn int) (taken, known bool) {
	loop := &f.source.loop
	if len(loop.Inputs()) == 0 {
		return true, true
	}
	bound, known := f.to.Known(f.value(loop.Args[0]))
	return choose(loop.Op == OpWhile, bound != 0, float64(turn) < bound), known
}
