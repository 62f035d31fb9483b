package source

import (
	"slices"

	"github.com/mote/mote/kernels"
)

// Linear layers of one shape on one input, such as attention's q, k and v, are one product if their calls follow each other.

const mostSiblings = 3

// siblingsAt returns the first call, with those after it that can share its product.
func siblingsAt(calls []kernels.Call) []kernels.Call {
	n := 1
	for n < min(len(calls), mostSiblings) && !slices.ContainsFunc(calls[:n], func(c kernels.Call) bool { return !areSiblings(c, calls[n]) }) {
		n++
	}
	return calls[:n]
}

func areSiblings(a, b kernels.Call) bool {
	if _, linear := a.Kernel.(kernels.Linear); !linear || a.Kernel != b.Kernel || a.Addend[0].Len > 0 || b.Addend[0].Len > 0 {
		return false
	}
	sameStorage := a.Weights == b.Weights || a.Weights != nil && b.Weights != nil && a.Weights.Type == b.Weights.Type
	return sameStorage && isNarrow(a.Out[0]) == isNarrow(b.Out[0]) && slices.Equal(a.In[:2], b.In[:2]) && !changesOperand(a, b) && !changesOperand(b, a)
}

func changesOperand(writer, other kernels.Call) bool {
	return slices.ContainsFunc(slices.Concat(other.In, other.Out), func(s kernels.Span) bool { return overlap(s, writer.Out[0]) })
}

func (l *lowering) siblings(calls []kernels.Call) {
	k := calls[0].Kernel.(kernels.Linear)
	w := pointwise(k.Rows)
	reads, channels := l.readable(k.Rows, k.In, [2]kernels.Span(calls[0].In))
	var weights kernels.Span
	var results []kernels.Span
	for i := range mostSiblings {
		call := calls[min(i, len(calls)-1)] // The last fills any spare arguments.
		c := linearLayer(k, call.In, call.Weights)
		if i < len(calls) {
			weights = l.forwardWeights(c)
		}
		reads, results = append(reads, weights, c.bias), append(results, call.Out[0])
	}
	l.launch(l.gatherKernel("siblings", w, channels, kernels.Joined{k.Out}, len(calls), weights, results[0]), reads, results...)
}
