package nn

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels"
)

// Graph is a network under construction.
type Graph struct {
	expr      *gorgonia.ExprGraph
	err       error
	serial    uint32
	params    []Param
	byName    map[string]Value // parameters
	carries   []carry
	constants map[*gorgonia.Node][]float32
	dropouts  int // layers so far

	// For the backward pass.
	learns    map[*gorgonia.Node]bool           // depends on a parameter
	frozen    map[string]bool                   // parameters
	varies    map[*gorgonia.Node]bool           // depends on what the gradient is taken for
	terms     map[*gorgonia.Node]gorgonia.Nodes // the parts of each node's gradient
	one       *gorgonia.Node                    // the loss's own gradient
	loss      *gorgonia.Node
	gradients map[string]*gorgonia.Node
}

type carry struct{ input, next Value }

// Value is a tensor in a graph. The zero Value is an operand that is absent.
type Value struct {
	graph *Graph
	node  *gorgonia.Node // always a vector, so that Gorgonia's shape rules stay out of the way
	shape []int
}

// Shape returns the dimensions of v.
func (v Value) Shape() []int { return slices.Clone(v.shape) }

// Len returns the number of elements of v.
func (v Value) Len() int {
	if v.node == nil {
		return 0
	}
	return numeric.Product(v.shape)
}

// channels returns the last dimension.
func (v Value) channels() int {
	if v.node == nil {
		return 0
	}
	return v.shape[len(v.shape)-1]
}

// withChannels returns the shape of v with another last dimension.
func (v Value) withChannels(n int) []int {
	return append(slices.Clone(v.shape[:len(v.shape)-1]), n)
}

// NewGraph returns an empty graph.
func NewGraph() *Graph {
	return &Graph{
		expr:      gorgonia.NewGraph(),
		byName:    map[string]Value{},
		constants: map[*gorgonia.Node][]float32{},
		frozen:    map[string]bool{},
		learns:    map[*gorgonia.Node]bool{},
		terms:     map[*gorgonia.Node]gorgonia.Nodes{},
	}
}

// Err returns the first mistake made in building the graph.
func (g *Graph) Err() error { return g.err }

// Params returns the parameters that the layers have declared, in order.
func (g *Graph) Params() []Param { return slices.Clone(g.params) }

// Input declares a tensor that [Plan.Set] fills. It keeps its value between runs.
func (g *Graph) Input(name string, shape ...int) Value {
	if len(shape) == 0 {
		return g.fail(name, errors.New("an input needs a shape"))
	}
	if err := kernels.CheckShape(shape...); err != nil || g.err != nil {
		return g.fail(name, err)
	}
	// Gorgonia merges inputs of equal names.
	unique := fmt.Sprintf("%s#%d", name, g.nextSerial())
	node := gorgonia.NewVector(g.expr, gorgonia.Float32, gorgonia.WithName(unique), gorgonia.WithShape(numeric.Product(shape)))
	return Value{g, node, slices.Clone(shape)}
}

// Constant declares a tensor that always holds a copy of these values.
func (g *Graph) Constant(values []float32, shape ...int) Value {
	v := g.Input("constant", shape...)
	if g.err == nil && len(values) != v.Len() {
		return g.fail("constant", fmt.Errorf("%d values do not fill the shape %v", len(values), shape))
	}
	g.constants[v.node] = slices.Clone(values)
	return v
}

// Parameter declares a learnt tensor, which starts as normal numbers. Using a name again shares it.
func (g *Graph) Parameter(name string, mean, deviation float64, shape ...int) Value {
	return g.param(Param{Name: name, Shape: slices.Clone(shape), start: normal(mean, deviation)})
}

// Carry makes an input take the value of next at the end of each run.
func (g *Graph) Carry(input, next Value) {
	if !g.usable("carry", input, next) {
		return
	}
	if input.node.Op() != nil || g.learns[input.node] || next.node.Op() == nil || input.Len() != next.Len() {
		g.fail("carry", errors.New("it takes an input, and a computed value of the same size"))
		return
	}
	g.carries = append(g.carries, carry{input, next})
}

// param declares a parameter, or shares the one of the same name.
func (g *Graph) param(p Param) Value {
	if v, ok := g.byName[p.Name]; ok {
		if !slices.Equal(v.shape, p.Shape) {
			return g.fail(p.Name, fmt.Errorf("it is used with the shapes %v and %v", v.shape, p.Shape))
		}
		return v
	}
	v := g.Input(p.Name, p.Shape...)
	if g.err == nil {
		g.params = append(g.params, p)
		g.byName[p.Name], g.learns[v.node] = v, true
	}
	return v
}

// Apply adds a call to any kernel of one output, which gets the given shape.
// name is for error messages.
func (g *Graph) Apply(name string, k kernels.Kernel, shape []int, inputs ...Value) Value {
	if g.err != nil {
		return Value{}
	}
	if err := k.Check(); err != nil {
		return g.fail(name, err)
	}
	in, out := k.Operands()
	var lengths []int
	var children gorgonia.Nodes
	for _, v := range inputs {
		lengths = append(lengths, v.Len())
		if v.node != nil && g.usable(name, v) {
			children = append(children, v.node)
		}
	}
	if len(shape) == 0 || !slices.Equal(lengths, in) || !slices.Equal(out, []int{numeric.Product(shape)}) {
		return g.fail(name, fmt.Errorf("it maps tensors of sizes %v to %v, not %v to the shape %v", in, out, lengths, shape))
	}
	node, err := g.call(k, children)
	if err != nil || g.err != nil {
		return g.fail(name, err)
	}
	return Value{g, node, slices.Clone(shape)}
}

// Reshape returns the same elements under another shape.
func (g *Graph) Reshape(x Value, shape ...int) Value {
	if !g.usable("reshape", x) {
		return Value{}
	}
	if len(shape) == 0 || kernels.CheckShape(shape...) != nil || numeric.Product(shape) != x.Len() {
		return g.fail("reshape", fmt.Errorf("%v cannot become %v", x.shape, shape))
	}
	return Value{g, x.node, slices.Clone(shape)}
}

// usable reports whether building can go on with these values.
func (g *Graph) usable(name string, values ...Value) bool {
	for _, v := range values {
		if v.graph != g {
			g.fail(name, errors.New("an operand is missing, or belongs to another graph"))
		}
	}
	return g.err == nil
}

// fail keeps the first mistake.
func (g *Graph) fail(name string, err error) Value {
	if g.err == nil {
		g.err = fmt.Errorf("%s: %w", name, err)
	}
	return Value{}
}

func (g *Graph) nextSerial() uint32 {
	g.serial++
	return g.serial
}

func (g *Graph) children(n *gorgonia.Node) (nodes gorgonia.Nodes) {
	for it := g.expr.From(n.ID()); it.Next(); {
		nodes = append(nodes, it.Node().(*gorgonia.Node))
	}
	return nodes
}
