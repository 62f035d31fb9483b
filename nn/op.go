package nn

import (
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/mote/mote/kernels"
)

var vectorType = gorgonia.TensorType{Dims: 1, Of: gorgonia.Float32}

// baseOp is what all our Gorgonia ops share: vectors in, one new vector out.
type baseOp struct {
	// Gorgonia merges nodes of equal hashes without comparing their children.
	serial        uint32
	arity, length int
}

func (o baseOp) Arity() int            { return o.arity }
func (baseOp) ReturnsPtr() bool        { return false }
func (baseOp) CallsExtern() bool       { return false }
func (baseOp) OverwritesInput() int    { return -1 }
func (o baseOp) Hashcode() uint32      { return o.serial }
func (o baseOp) WriteHash(h hash.Hash) { h.Write(binary.LittleEndian.AppendUint32(nil, o.serial)) }

func (o baseOp) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{vectorType}, o.arity+1)...)
}

func (o baseOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape{o.length}, nil
}

// kernelOp calls a kernel. Its children are the kernel's inputs, less the absent ones.
// An op has one value, so several outputs are packed end to end for partOp to select.
type kernelOp struct {
	baseOp
	graph    *Graph
	kernel   kernels.Kernel
	children gorgonia.Nodes
}

func (g *Graph) call(k kernels.Kernel, children gorgonia.Nodes) (*gorgonia.Node, error) {
	_, out := k.Operands()
	op := &kernelOp{baseOp: baseOp{g.nextSerial(), len(children), sum(out)}, graph: g, kernel: k, children: children}
	node, err := gorgonia.ApplyOp(op, children...)
	g.learns[node] = slices.ContainsFunc(children, func(child *gorgonia.Node) bool { return g.learns[child] })
	return node, err
}

func (o *kernelOp) String() string { return o.kernel.Name() }

// present returns which of the kernel's inputs each child is.
func (o *kernelOp) present() (indices []int) {
	in, _ := o.kernel.Operands()
	for i, n := range in {
		if n > 0 {
			indices = append(indices, i)
		}
	}
	return indices
}

// Do runs the kernel's reference, which makes Gorgonia's TapeMachine an oracle for a plan.
func (o *kernelOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	inLengths, outLengths := o.kernel.Operands()
	in := make([][]float32, len(inLengths))
	for child, i := range o.present() {
		in[i] = values[child].(*tensor.Dense).Float32s()
	}
	packed := make([]float32, o.length)
	var out [][]float32
	for i, n := range outLengths {
		out = append(out, packed[sum(outLengths[:i]):][:n])
	}
	o.kernel.Reference(in, out)
	return vector(packed), nil
}

func (o *kernelOp) DiffWRT(int) (varies []bool) {
	for _, child := range o.children {
		varies = append(varies, o.graph.varies[child])
	}
	return varies
}

func (o *kernelOp) SymDiff(inputs gorgonia.Nodes, output, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	g := o.graph
	if err := g.checkSum(output, grad); err != nil {
		return nil, err
	}
	terms, err := o.gradientTerms(inputs, grad)
	for child, term := range terms {
		g.terms[inputs[child]] = append(g.terms[inputs[child]], term)
	}
	return terms, err
}

func (o *kernelOp) gradientTerms(inputs gorgonia.Nodes, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	switch k := o.kernel.(type) {
	case kernels.Add:
		return gorgonia.Nodes{grad, grad}, nil
	case kernels.Dropout: // its own backward pass, which need not keep x
		term, err := o.graph.call(k, gorgonia.Nodes{grad, inputs[1]})
		return gorgonia.Nodes{term, nil}, err
	case kernels.Transposable:
		term, err := o.graph.call(k.Transpose(), gorgonia.Nodes{grad})
		return gorgonia.Nodes{term}, err
	}
	k, ok := o.kernel.(kernels.Differentiable)
	if !ok {
		return nil, fmt.Errorf("the kernel %s has no backward pass", o)
	}
	packed, err := o.graph.call(kernels.Backward{Of: k}, append(gorgonia.Nodes{grad}, inputs...))
	if err != nil {
		return nil, err
	}
	lengths, _ := k.Operands()
	terms := make(gorgonia.Nodes, len(inputs))
	for child, i := range o.present() {
		if !o.graph.varies[inputs[child]] {
			continue
		}
		part := &partOp{baseOp{o.graph.nextSerial(), 1, lengths[i]}, i, sum(lengths[:i])}
		if terms[child], err = gorgonia.ApplyOp(part, packed); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

// partOp selects one output of a backward kernel.
type partOp struct {
	baseOp
	output, offset int
}

func (o *partOp) String() string { return fmt.Sprint("part ", o.output) }

func (o *partOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	return vector(slices.Clone(values[0].(*tensor.Dense).Float32s()[o.offset:][:o.length])), nil
}

// stopOp is its operand, as a constant. It takes no memory and no time.
type stopOp struct{ baseOp }

func (*stopOp) String() string     { return "stop gradient" }
func (*stopOp) DiffWRT(int) []bool { return []bool{false} }

func (*stopOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	return vector(slices.Clone(values[0].(*tensor.Dense).Float32s())), nil
}

func (*stopOp) SymDiff(gorgonia.Nodes, *gorgonia.Node, *gorgonia.Node) (gorgonia.Nodes, error) {
	return gorgonia.Nodes{nil}, nil
}

// costOp presents a value as the scalar that gorgonia.Grad asks for, and starts the backward pass from a seed.
type costOp struct {
	baseOp
	graph *Graph
	seed  *gorgonia.Node
}

func (*costOp) String() string { return "cost" }
func (*costOp) Type() hm.Type  { return hm.NewFnType(vectorType, gorgonia.Float32) }
func (*costOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.ScalarShape(), nil
}
func (*costOp) DiffWRT(int) []bool { return []bool{true} }

func (*costOp) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	return gorgonia.NewF32(values[0].(*tensor.Dense).Float32s()[0]), nil
}

func (o *costOp) SymDiff(inputs gorgonia.Nodes, _, _ *gorgonia.Node) (gorgonia.Nodes, error) {
	o.graph.terms[inputs[0]] = gorgonia.Nodes{o.seed}
	return gorgonia.Nodes{o.seed}, nil
}

func vector(values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(len(values)), tensor.WithBacking(values))
}

func sum(lengths []int) (total int) {
	for _, n := range lengths {
		total += n
	}
	return total
}
