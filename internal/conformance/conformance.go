// Package conformance checks a device against the kernels' references, on one table of cases.
package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
)

// Bounds on the error of each output, as measured by [Error]. The second is for matrix
// products in TF32, which rounds each factor by up to 5e-4.
const (
	Tolerance     = 2e-5
	TF32Tolerance = 1e-3
)

// Addend is how a case uses the addends of a call.
type Addend int

// The ways to use an addend.
const (
	NoAddend Addend = iota
	SeparateAddend
	AddendInPlace
)

// Case is one call, on seeded normal numbers.
type Case struct {
	Kernel kernels.Kernel
	Addend Addend
	// Omit lists the outputs of a backward kernel that the call leaves out.
	Omit []int
	// Prepare, if set, edits the inputs and the outputs' first values.
	Prepare func(in, out [][]float32)
	// Note says what Prepare makes special.
	Note string
}

func (c Case) String() string {
	name := fmt.Sprintf("%s %v", c.Kernel.Name(), c.Kernel) + []string{"", " +addend", " +addend in place"}[c.Addend]
	if len(c.Omit) > 0 {
		name += fmt.Sprint(" without ", c.Omit)
	}
	if c.Note != "" {
		name += " " + c.Note
	}
	return name
}

// Error returns the norm of got - want over the norm of want. Equal infinities and
// expected NaNs agree; any other NaN gives NaN, so test with !(Error(…) <= limit).
func Error(got, want []float32) float64 {
	if len(got) != len(want) {
		return math.NaN()
	}
	var difference, size float64
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if math.IsNaN(w) && math.IsNaN(g) || math.IsInf(w, 0) && g == w {
			continue
		}
		difference += (g - w) * (g - w)
		size += w * w
	}
	if difference == 0 {
		return 0
	}
	return math.Sqrt(difference / size)
}

// guard is the number of NaNs round each operand: they poison a stray read, and
// show a stray write.
const guard = 20

// image is a buffer's contents, laid out on the host.
type image struct {
	words []float32
	spans []*kernels.Span
}

func (m *image) place(span *kernels.Span, values []float32) {
	m.pad()
	*span = kernels.Span{Offset: len(m.words), Len: len(values)}
	m.words, m.spans = append(m.words, values...), append(m.spans, span)
}

// pad leaves operands aligned to 16 bytes, which is all that a device may assume.
func (m *image) pad() {
	m.words = append(m.words, slices.Repeat([]float32{float32(math.NaN())}, guard+-len(m.words)&3)...)
}

// Check runs the case on a device, and says how the result differs from the reference.
func (c Case) Check(device kernels.Device) error {
	tolerance, tf32 := Tolerance, device.Traits().Precision == kernels.TF32 && MultipliesMatrices(c.Kernel)
	if tf32 {
		tolerance = TF32Tolerance
	}
	call, memory, want := c.setUp(tf32)
	buffer, err := device.Alloc(len(memory.words))
	if err != nil {
		return err
	}
	defer buffer.Close()
	for _, span := range memory.spans {
		span.Buffer = buffer
	}
	if c.Addend == AddendInPlace {
		copy(call.Addend[:kernels.Addends(c.Kernel)], call.Out)
	}
	got, err := run(device, *call, kernels.Whole(buffer), memory.words)
	if err != nil {
		return err
	}
	for i, span := range call.Out {
		result := got[span.Offset:][:span.Len]
		if e := Error(result, want[i]); !(e <= tolerance) {
			return fmt.Errorf("output %d is off by %.2g", i, e)
		}
		copy(result, memory.words[span.Offset:])
	}
	if !sameBits(got, memory.words) {
		return errors.New("it wrote outside its outputs")
	}
	return nil
}

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) })
}

// MultipliesMatrices reports whether TF32 would change the result of a kernel.
func MultipliesMatrices(k kernels.Kernel) bool {
	switch k := k.(type) {
	case kernels.Backward:
		return MultipliesMatrices(k.Of)
	case kernels.Conv, kernels.Linear, kernels.Attention:
		return true
	}
	return false
}

// setUp returns the call, the memory before it, and the outputs that it should give.
func (c Case) setUp(tf32 bool) (*kernels.Call, *image, [][]float32) {
	stream := philox.Stream{Purpose: philox.Testing}
	random := func(lengths []int) (tensors [][]float32) {
		for _, n := range lengths {
			tensors = append(tensors, make([]float32, n))
			stream.Item++
			stream.Normals(tensors[len(tensors)-1])
		}
		return tensors
	}
	inLengths, outLengths := c.Kernel.Operands()
	for _, i := range c.Omit {
		outLengths[i] = 0
	}
	in, out := random(inLengths), random(outLengths)
	if c.Prepare != nil {
		c.Prepare(in, out)
	}
	for _, values := range in {
		// Inputs that TF32 holds exactly keep a sharp softmax from magnifying its rounding.
		for i := 0; tf32 && i < len(values); i++ {
			values[i] = math.Float32frombits(math.Float32bits(values[i]) &^ (1<<13 - 1))
		}
	}
	call := &kernels.Call{Kernel: c.Kernel, In: make([]kernels.Span, len(in)), Out: make([]kernels.Span, len(out))}
	memory := new(image)
	for i := range in {
		memory.place(&call.In[i], in[i])
	}
	for i := range out {
		memory.place(&call.Out[i], out[i])
	}
	var addends [][]float32
	for i := range kernels.Addends(c.Kernel) {
		switch c.Addend {
		case SeparateAddend:
			addends = append(addends, random(outLengths[i:i+1])...)
			memory.place(&call.Addend[i], addends[i])
		case AddendInPlace:
			addends = append(addends, slices.Clone(out[i]))
		}
	}
	memory.pad()
	c.Kernel.Reference(in, out)
	for i, addend := range addends {
		kernels.Add{Len: len(addend)}.Reference([][]float32{out[i], addend}, out[i:])
	}
	return call, memory, out
}

func run(device kernels.Device, call kernels.Call, memory kernels.Span, before []float32) ([]float32, error) {
	program, err := device.Compile([]kernels.Call{call})
	if err != nil {
		return nil, err
	}
	defer program.Close()
	// Twice, since a kernel must depend neither on its scratch memory nor on timing.
	var after [2][]float32
	for i := range after {
		after[i] = make([]float32, len(before))
		if err := cmp.Or(memory.Write(before), program.Run(), memory.Read(after[i])); err != nil {
			return nil, err
		}
	}
	if !sameBits(after[0], after[1]) {
		return nil, errors.New("two runs gave different results")
	}
	return after[1], nil
}
