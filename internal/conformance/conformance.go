// Package conformance checks a device against the kernels' references, on one table of cases.
package conformance

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels"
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
	// Unrounded gives a matrix product factors that it must round itself.
	Unrounded bool
	// Transient passes the operands through copies that only the program reads, which a device may store in bf16.
	Transient bool
	// Stored, if set, gives the weights as a file holds them.
	Stored *Storage
}

func (c Case) String() string {
	name := fmt.Sprintf("%s %v", c.Kernel.Name(), c.Kernel) + []string{"", " +addend", " +addend in place"}[c.Addend]
	if len(c.Omit) > 0 {
		name += fmt.Sprint(" without ", c.Omit)
	}
	if c.Transient {
		name += " transient"
	}
	if c.Stored != nil {
		name += " " + c.Stored.String()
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
	precision := device.Traits().Precision
	o := c.operands(precision)
	want := o.reference()
	got, err := o.run(device, 2) // Twice, since a kernel must depend neither on its scratch memory nor on timing.
	if err != nil {
		return err
	}
	return compare(got, want, c.tolerance(precision))
}

// CheckBeside is [Case.Check] for a case too large for the reference. A device that has passed the table takes its place.
func (c Case) CheckBeside(device, trusted kernels.Device) error {
	precision := device.Traits().Precision
	o := c.operands(precision)
	got, err := o.run(device, 2)
	if err != nil {
		return err
	}
	want, err := o.run(trusted, 1)
	if err != nil {
		return fmt.Errorf("on %v: %w", trusted, err)
	}
	return compare(got, want, max(c.tolerance(precision), longSumTolerance))
}

func compare(got, want [][]float32, tolerance float64) error {
	for i := range got {
		if e := Error(got[i], want[i]); !(e <= tolerance) {
			return Mismatchf("output %d is off by %.2g, and may be by %.2g", i, e, tolerance)
		}
	}
	return nil
}

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) })
}

// operands is a case's numbers before the call.
type operands struct {
	Case
	in, out, addends [][]float32
	weights          *kernels.Stored
}

func (c Case) operands(precision kernels.Precision) operands {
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
	o := operands{Case: c, in: random(inLengths), out: random(outLengths)}
	if c.Prepare != nil {
		c.Prepare(o.in, o.out)
	}
	if c.Transient || MultipliesMatrices(c.Kernel) && !c.Unrounded {
		for _, values := range o.in {
			shorten(values, precision)
		}
	}
	if c.Stored != nil {
		o.store()
	}
	switch n := kernels.Addends(c.Kernel); c.Addend {
	case SeparateAddend:
		o.addends = random(outLengths[:n])
	case AddendInPlace:
		o.addends = o.out[:n]
	}
	return o
}

func (o operands) reference() (want [][]float32) {
	for _, values := range o.out {
		want = append(want, slices.Clone(values))
	}
	o.Kernel.Reference(o.in, want)
	for i, addend := range o.addends {
		kernels.Add{Len: len(addend)}.Reference([][]float32{want[i], addend}, want[i:])
	}
	return want
}

// layOut returns the call, whose spans have no buffer yet, and the memory before it.
func (o operands) layOut() (*kernels.Call, *image) {
	call := &kernels.Call{Kernel: o.Kernel, In: make([]kernels.Span, len(o.in)), Out: make([]kernels.Span, len(o.out))}
	memory := new(image)
	for i, values := range o.in {
		if w, _ := kernels.StoredInputOf(o.Kernel); o.weights != nil && i == w.Input {
			call.Weights = o.weights
			continue
		}
		memory.place(&call.In[i], values)
	}
	for i, values := range o.out {
		memory.place(&call.Out[i], values)
	}
	for i, values := range o.addends {
		if o.Addend == SeparateAddend {
			memory.place(&call.Addend[i], values)
		} else {
			call.Addend[i], memory.spans = call.Out[i], append(memory.spans, &call.Addend[i])
		}
	}
	memory.pad()
	return call, memory
}

// run returns the outputs of a device, which must be the same each time, and all that it changes.
func (o operands) run(device kernels.Device, times int) (outputs [][]float32, err error) {
	call, memory := o.layOut()
	buffer, err := device.Alloc(len(memory.words))
	if err != nil {
		return nil, err
	}
	defer buffer.Close()
	for _, span := range memory.spans {
		span.Buffer = buffer
	}
	calls := []kernels.Call{*call}
	if o.Transient {
		copies, err := device.Alloc(len(memory.words))
		if err != nil {
			return nil, err
		}
		defer copies.Close()
		calls = throughCopies(*call, copies)
	}
	program, err := device.Compile(calls)
	if err != nil {
		return nil, err
	}
	defer program.Close()
	after := make([]float32, len(memory.words))
	for time := range times {
		if err := cmp.Or(buffer.Write(0, memory.words), program.Run(), buffer.Read(0, after)); err != nil {
			return nil, err
		}
		for i, span := range call.Out {
			result := after[span.Offset:][:span.Len]
			if time == 0 {
				outputs = append(outputs, slices.Clone(result))
			} else if !sameBits(result, outputs[i]) {
				return nil, Mismatch("two runs gave different results")
			}
			copy(result, memory.words[span.Offset:])
		}
		if !sameBits(after, memory.words) {
			return nil, Mismatch("it wrote outside its outputs")
		}
	}
	return outputs, nil
}
