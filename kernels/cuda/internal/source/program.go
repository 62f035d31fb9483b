package source

import (
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// Overlap is how many calls may pass while an earlier one, such as a weight gradient, still runs beside them.
// Memory that is used again sooner would make them wait for it.
const Overlap = 8

// Lower returns the launches of each call of a program, and the words of scratch memory that they need.
func Lower(t Target, calls []kernels.Call) (launches [][]Launch, scratch int, err error) {
	for _, call := range calls {
		if err := check(call); err != nil {
			return nil, 0, err
		}
	}
	l := newLowering(t)
	calls, launches = t.chooseStorage(calls), make([][]Launch, len(calls))
	for l.call < len(calls) {
		call, together := calls[l.call], siblingsAt(calls[l.call:])
		l.in, l.out, l.addend, l.stored, l.launches = call.In, call.Out, call.Addend[:], call.Weights, nil
		if len(together) > 1 {
			l.siblings(together)
		} else {
			l.lower(call.Kernel)
		}
		if l.err != nil {
			return nil, 0, fmt.Errorf("%s: %w", call.Kernel.Name(), l.err)
		}
		launches[l.call] = l.launches
		for _, done := range together {
			for _, result := range done.Out {
				l.written.set(result, true)
			}
		}
		l.call += len(together)
	}
	if len(l.weights) > 0 {
		l.launches = nil
		l.pack(l.weights...)
		launches[0] = slices.Concat(l.launches, launches[0])
	}
	return launches, l.scratch, nil
}

func check(call kernels.Call) error {
	if err := call.Check(); err != nil {
		return err
	}
	for _, s := range slices.Concat(call.In, call.Out, call.Addend[:]) {
		if s.Len > 0 && s.Offset%4 != 0 {
			return fmt.Errorf("%s: an operand is not aligned to 16 bytes", call.Kernel.Name())
		}
	}
	return nil
}

type lowering struct {
	Target
	call            int // the number of the present one, whose operands and launches follow
	in, out, addend []kernels.Span
	stored          *kernels.Stored
	launches        []Launch
	err             error

	sources map[string]string // by the text that follows the headers
	written contents[bool]    // by earlier calls
	weights []job             // of all the calls, which are packed before the first
	scratch int
	lent    []loan
}

func newLowering(t Target) *lowering {
	return &lowering{Target: t, sources: map[string]string{}, written: contents[bool]{}}
}

// loan is some scratch memory, and the last call that had it.
type loan struct {
	kernels.Span
	call int
}

// reserve returns scratch memory for the present call.
func (l *lowering) reserve(words int) kernels.Span {
	best := -1
	for i, old := range l.lent {
		if old.call+Overlap < l.call && old.Len >= words && (best < 0 || old.Len < l.lent[best].Len) {
			best = i
		}
	}
	if best < 0 {
		best, l.lent = len(l.lent), append(l.lent, loan{Span: l.keep(words)})
	}
	l.lent[best].call = l.call
	return l.lent[best].Slice(0, words)
}

// keep returns scratch memory that nothing else will have.
func (l *lowering) keep(words int) kernels.Span {
	s := kernels.Span{Offset: l.scratch, Len: words}
	l.scratch += numeric.RoundUp(words, rowBytes/4)
	return s
}

func overlap(a, b kernels.Span) bool {
	a, b = inWords(a), inWords(b)
	return max(a.Offset, b.Offset) < min(a.Offset+a.Len, b.Offset+b.Len) && a.Buffer == b.Buffer
}
