package nn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

var errStored = errors.New("stored weights cannot change: copy them into those of NewWeights")

// StoredWeights returns weights that stay where and as they are stored, such as float16 in a mapped file.
// Any number of plans share them, and none trains them. find gives each parameter, in PyTorch's layout;
// dimensions of 1 may differ, so a 1×1 convolution's weight serves a linear layer.
func StoredWeights(params []Param, find func(Param) (kernels.Stored, error)) (*Weights, error) {
	l, err := newLayout(params)
	if err != nil {
		return nil, err
	}
	w := &Weights{layout: l, stored: make([]kernels.Stored, len(params))}
	for i, p := range params {
		s, err := find(p)
		if err != nil {
			return nil, err
		}
		if !slices.Equal(numeric.Squeezed(s.Shape), numeric.Squeezed(p.Shape)) {
			return nil, fmt.Errorf("the tensor %s has the shape %v here, and %v in the model", p.Name, s.Shape, p.Shape)
		}
		if err := s.Check(); err != nil {
			return nil, fmt.Errorf("the tensor %s: %w", p.Name, err)
		}
		w.stored[i] = s
	}
	return w, nil
}

// useStored lets kernels read the stored parameters that they can. The others become constants.
func (d *draft) useStored(indices map[*slot]int) {
	needed := map[*slot]bool{}
	for _, s := range d.steps {
		input, can := kernels.StoredInputOf(s.kernel)
		for at, operand := range slices.Concat(s.in, s.addend[:]) {
			i, isParam := indices[operand]
			if isParam && can && at == input.Input && d.weights.params[i].isStoredAs(input) {
				s.in[at], s.weights = nil, &d.weights.stored[i]
			} else {
				needed[operand] = true
			}
		}
	}
	for _, node := range d.inputs {
		s := d.slots[node]
		i, isParam := indices[s]
		switch {
		case !isParam:
		case needed[s] || s.kept:
			d.constants[node] = d.weights.held(i)
		default:
			delete(d.slots, node)
		}
	}
}

// isStoredAs reports whether a kernel that reads PyTorch's layout in this way gets the parameter's values.
func (p Param) isStoredAs(input kernels.StoredInput) bool {
	if !p.outputsLast {
		return input.Out == 1 && input.Taps == 1
	}
	return p.Shape[0] == input.Out && p.Shape[1] == input.In
}

// held returns a parameter in the layout that kernels use.
func (w *Weights) held(i int) []float32 {
	if w.stored == nil {
		return w.of(i)
	}
	values := make([]float32, w.stored[i].Len())
	w.params[i].reorder(values, w.stored[i].Floats(), true)
	return values
}
