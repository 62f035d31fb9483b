package source

import (
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// inBF16 stands for the buffer of a span whose elements are stored in bf16, from its start on.
type inBF16 struct{ kernels.Buffer }

func narrow(s kernels.Span) kernels.Span {
	s.Buffer = inBF16{s.Buffer}
	return s
}

func isNarrow(s kernels.Span) bool {
	_, is := s.Buffer.(inBF16)
	return is
}

// inWords returns the plain span of the memory that a tensor takes.
func inWords(s kernels.Span) kernels.Span {
	if b, ok := s.Buffer.(inBF16); ok {
		return kernels.Span{Buffer: b.Buffer, Offset: s.Offset, Len: numeric.CeilDiv(s.Len, 2)}
	}
	return s
}

func elementType(s kernels.Span) string {
	if f, frozen := s.Buffer.(*Frozen); frozen {
		return f.element
	}
	if isNarrow(s) {
		return "BF16"
	}
	return "float"
}

func elementBytes(s kernels.Span) int {
	if isNarrow(s) {
		return 2
	}
	return 4
}

// alike gives absent operands the type of the others, which a kernel takes as one type.
func alike(operands ...kernels.Span) []kernels.Span {
	typed := slices.Clone(operands)
	for i, s := range operands {
		if s.Len == 0 && slices.ContainsFunc(operands, isNarrow) {
			typed[i] = narrow(s)
		}
	}
	return typed
}

// activations returns which inputs and outputs of a kernel may be in bf16. Parameters, their gradients,
// losses and the states of samplers may not. If joins, the first two inputs are one tensor in two parts.
func activations(k kernels.Kernel) (in, out []int, joins bool) {
	switch k := k.(type) {
	case kernels.Conv, kernels.LayerNorm, kernels.GEGLU, kernels.Dropout, kernels.Resize, kernels.Affine, kernels.SiLU, kernels.Unfold, kernels.View:
		return []int{0}, []int{0}, false
	case kernels.Map:
		if k.Function <= kernels.ReLU { // The other functions serve losses.
			return []int{0}, []int{0}, false
		}
	case kernels.Multiply:
		if k.Rows == 1 {
			return []int{0, 1}, []int{0}, false
		}
		return []int{0}, []int{0}, false
	case kernels.Add:
		return []int{0, 1}, []int{0}, false
	case kernels.Linear:
		return []int{0, 1}, []int{0}, true
	case kernels.GroupNorm:
		return []int{0, 1, 4}, []int{0}, true
	case kernels.Attention:
		return []int{0, 1, 2}, []int{0}, false
	case kernels.Backward:
		out, in, joins = activations(k.Of)
		for _, i := range out {
			in = append(in, i+1)
		}
		return in, out, joins
	}
	return nil, nil, false
}

// tensor is what one output holds, until it is overwritten.
type tensor struct {
	span  kernels.Span
	wide  bool
	uses  []*kernels.Span
	alike []*tensor
}

func (t *tensor) widen() {
	if !t.wide {
		t.wide = true
		for _, other := range t.alike {
			other.widen()
		}
	}
}

// tie makes tensors, of which some may be absent, share one type.
func tie(a, b *tensor) {
	if a == nil || b == nil {
		return
	}
	a.alike, b.alike = append(a.alike, b), append(b.alike, a)
	if a.wide || b.wide {
		a.widen()
		b.widen()
	}
}

// tensors follows the contents of memory through a program.
type tensors struct {
	made   []*tensor
	memory contents[*tensor]
}

func (all *tensors) read(operand *kernels.Span, mayBeNarrow bool) *tensor {
	if operand.Len == 0 {
		return nil
	}
	parts := all.memory.within(*operand)
	if t := parts[0].value; mayBeNarrow && len(parts) == 1 && t != nil && t.span == *operand {
		t.uses = append(t.uses, operand)
		return t
	}
	for _, part := range parts {
		if part.value != nil {
			part.value.widen()
		}
	}
	return &tensor{wide: true}
}

func (all *tensors) write(operand *kernels.Span, mayBeNarrow bool) *tensor {
	if operand.Len == 0 {
		return nil
	}
	t := &tensor{span: *operand, wide: !mayBeNarrow, uses: []*kernels.Span{operand}}
	all.made = append(all.made, t)
	all.memory.set(*operand, t)
	return t
}

func (all *tensors) follow(call *kernels.Call) {
	narrowIn, narrowOut, joins := activations(call.Kernel)
	var in, addends, out []*tensor
	for i := range call.In {
		in = append(in, all.read(&call.In[i], slices.Contains(narrowIn, i)))
	}
	for i := range call.Addend {
		addends = append(addends, all.read(&call.Addend[i], true))
	}
	switch call.Kernel.(type) {
	case kernels.Accumulate, kernels.AdamW, kernels.Record: // They update their outputs.
		for i := range call.Out {
			all.read(&call.Out[i], false)
		}
	}
	for i := range call.Out {
		out = append(out, all.write(&call.Out[i], slices.Contains(narrowOut, i) && slices.Contains(call.Transient, i)))
	}
	for i := range kernels.Addends(call.Kernel) {
		tie(out[i], addends[i])
	}
	switch call.Kernel.(type) {
	case kernels.View, kernels.Multiply:
		// These serve losses and samplers as well as layers, so they only keep to bf16 what is in it already.
		if in[0].wide {
			out[0].widen()
		}
	}
	if _, backward := call.Kernel.(kernels.Backward); joins && backward {
		tie(in[1], in[2])
		tie(out[0], out[1])
	} else if joins {
		tie(in[0], in[1])
	}
}

// chooseStorage returns the calls with each tensor that only passes between layers in bf16, if products are.
func (t Target) chooseStorage(calls []kernels.Call) []kernels.Call {
	if t.Precision != kernels.BF16 {
		return calls
	}
	calls = slices.Clone(calls)
	all := tensors{memory: contents[*tensor]{}}
	for i, call := range calls {
		calls[i].In, calls[i].Out = slices.Clone(call.In), slices.Clone(call.Out)
		all.follow(&calls[i])
	}
	for _, held := range all.made {
		for _, operand := range held.uses {
			if !held.wide {
				*operand = narrow(*operand)
			}
		}
	}
	return calls
}
