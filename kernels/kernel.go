package kernels

import (
	"errors"
	"fmt"
	"slices"
)

// Kernel describes a computation. Each kernel's doc lists its operands in order.
type Kernel interface {
	// Name is the kind of kernel, as profiles show it.
	Name() string
	// Check says why the shapes cannot work, if they cannot.
	Check() error
	// Operands returns the length of each input and output; 0 means absent.
	Operands() (in, out []int)
	// Reference computes the outputs plainly. It is the oracle for every device.
	Reference(in, out [][]float32)
}

// Differentiable is a kernel of one output that has a backward pass.
type Differentiable interface {
	Kernel
	// AddGradients adds each input's gradient to grads, given the output's, dy.
	AddGradients(dy []float32, in [][]float32, grads [][]float64)
}

// Transposable is a kernel that is linear in its one input. Its backward pass is its transpose, which needs no input kept.
type Transposable interface {
	Kernel
	Transpose() Kernel
}

// Backward is the backward pass of a kernel. Its inputs are the gradient of that
// kernel's output and then that kernel's inputs. Its outputs are their gradients.
// A call leaves out those that it does not want.
type Backward struct{ Of Differentiable }

// Name implements [Kernel].
func (k Backward) Name() string { return k.Of.Name() + " backward" }

// Check implements [Kernel].
func (k Backward) Check() error { return k.Of.Check() }

// Operands implements [Kernel].
func (k Backward) Operands() (in, out []int) {
	in, out = k.Of.Operands()
	return append(out, in...), in
}

// Reference implements [Kernel].
func (k Backward) Reference(in, out [][]float32) {
	grads := make([][]float64, len(out))
	for i := range grads {
		grads[i] = make([]float64, len(in[i+1]))
	}
	k.Of.AddGradients(in[0], in[1:], grads)
	for i := range out {
		narrow(out[i], grads[i])
	}
}

// MaxAddends is the most outputs of one kernel that can take an addend.
const MaxAddends = 2

// Addends returns how many leading outputs of k can be added to another tensor as
// they are stored. That is how residual connections and sums of gradients are fused.
func Addends(k Kernel) int {
	switch k := k.(type) {
	case Conv, Linear, Multiply, View:
		return 1
	case Backward:
		switch k.Of.(type) {
		case Conv, LayerNorm, Multiply:
			return 1
		case Linear, GroupNorm:
			return 2
		}
	}
	return 0
}

// Call is a kernel with its operands.
type Call struct {
	Kernel  Kernel
	In, Out []Span
	// Addend[i], where present, is added to output i. See [Addends].
	Addend [MaxAddends]Span
	// Transient lists the outputs that only later calls of the same program read. A device may store them in its own form.
	Transient []int
	// ForNext says that only the next call reads the first output. A device may then make the two calls as one, and never store it.
	ForNext bool
	// Weights, if set, takes the place of the input that [StoredInputOf] names, whose span is then absent.
	Weights *Stored
}

// Check says why a device must not make the call, if it must not.
func (c Call) Check() error {
	if err := c.check(); err != nil {
		return fmt.Errorf("%s: %w", c.Kernel.Name(), err)
	}
	return nil
}

func (c Call) check() error {
	if err := c.Kernel.Check(); err != nil {
		return err
	}
	in, out := c.Kernel.Operands()
	if c.Weights != nil {
		w, ok := StoredInputOf(c.Kernel)
		if !ok || c.Weights.Check() != nil || c.Weights.Len() != in[w.Input] {
			return errors.New("it cannot take these stored weights")
		}
		in[w.Input] = 0
	}
	_, optional := c.Kernel.(Backward)
	if !slices.EqualFunc(c.In, in, func(s Span, n int) bool { return s.Len == n }) ||
		!slices.EqualFunc(c.Out, out, func(s Span, n int) bool { return s.Len == n || optional && s.Len == 0 }) {
		return fmt.Errorf("it takes operands of lengths %v and %v", in, out)
	}
	for i, s := range c.Addend {
		if s.Len > 0 && (i >= Addends(c.Kernel) || s.Len != c.Out[i].Len) {
			return fmt.Errorf("output %d cannot take this addend", i)
		}
	}
	for _, s := range slices.Concat(c.In, c.Out, c.Addend[:]) {
		if s.Len > 0 && (s.Buffer == nil || s.Offset < 0 || s.Offset+s.Len > s.Buffer.Len()) {
			return ErrOutside
		}
	}
	return nil
}

// MaxLen is the most elements in one operand, so that devices may index with 32 bits.
const MaxLen = 1<<31 - 1

// ErrTooLarge says that an operand would pass [MaxLen].
var ErrTooLarge = errors.New("a tensor would have more than 2^31 elements")

// CheckShape says why no tensor can have these dimensions, if none can.
func CheckShape(dims ...int) error {
	n := 1
	for _, d := range dims {
		if d < 1 {
			return fmt.Errorf("the sizes %v must all be positive", dims)
		}
		if d > MaxLen/n {
			return ErrTooLarge
		}
		n *= d
	}
	return nil
}

func narrow(dst []float32, src []float64) {
	for i := range dst {
		dst[i] = float32(src[i])
	}
}
