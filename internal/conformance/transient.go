package conformance

import "github.com/mote/mote/kernels"

// throughCopies returns calls that do the work of one, which then has its operands at the same places in another buffer.
func throughCopies(call kernels.Call, copies kernels.Buffer) (calls []kernels.Call) {
	copying := func(to, from kernels.Span, transient ...int) kernels.Call {
		return kernels.Call{Kernel: kernels.Affine{Len: to.Len, Scale: 1}, In: []kernels.Span{from}, Out: []kernels.Span{to}, Transient: transient}
	}
	moved := func(s kernels.Span) kernels.Span { return kernels.Whole(copies).Slice(s.Offset, s.Len) }
	fetched := func(s kernels.Span) kernels.Span {
		if s.Len > 0 {
			calls = append(calls, copying(moved(s), s, 0))
		}
		return moved(s)
	}
	inner := kernels.Call{Kernel: call.Kernel, Weights: call.Weights}
	for _, s := range call.In {
		inner.In = append(inner.In, fetched(s))
	}
	for i, s := range call.Addend {
		inner.Addend[i] = fetched(s)
	}
	for i, s := range call.Out {
		inner.Out, inner.Transient = append(inner.Out, moved(s)), append(inner.Transient, i)
	}
	calls = append(calls, inner)
	for _, s := range call.Out {
		if s.Len > 0 {
			calls = append(calls, copying(s, moved(s)))
		}
	}
	return calls
}
