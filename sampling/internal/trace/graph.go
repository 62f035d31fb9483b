package trace

import (
	"errors"
	"fmt"
	"slices"
)

// MaxWords bounds a graph's nodes and their arguments together.
const MaxWords = 1 << 27

// ErrTooLarge is what a graph panics with when it passes [MaxWords].
var ErrTooLarge = errors.New("one evaluation has over 30 million operations, which is the most; use fewer rows, or see that each loop ends")

// short is the most terms of a sum that is written out.
const short = 16

// Graph records arithmetic on scalars. What is known is computed at once, and leaves no trace.
// It serves one goroutine at a time.
type Graph struct {
	// Stream gives the draws that are made at once. With none, each draw is a node.
	Stream *Stream

	place, arrival int32 // see [Graph.At], and the count of nodes then

	nodes  []node
	args   []Scalar
	inputs int
	values []float64 // of the nodes so far, if the graph follows a point
	peeked []Scalar
	ranges []Interval // of the first nodes

	kinds    []kind // by code
	codes    map[any]code
	numbered map[uint64]int32 // the costly nodes, by a hash of what they compute
	machines map[machineKey]*machine
	memos    map[memoKey]memo

	bodies    map[string]*body // of the loops
	bodyWords int
}

type node struct {
	code         code
	site         int32 // its place times depths, plus how many nodes of the same visit lead up to it
	first, count int32 // of its args
}

// kind is an op, or a kernel with the shapes of its arguments.
type kind struct {
	op     *Op
	kernel *Kernel
	shapes [][2]int
}

func (k kind) impure() bool {
	return k.op != nil && k.op.Draw != nil || k.kernel != nil && k.kernel.Impure
}

// New returns a graph, and its inputs.
func New(inputs int) (*Graph, []Scalar) {
	g := &Graph{codes: map[any]code{}, numbered: map[uint64]int32{}, machines: map[machineKey]*machine{}, bodies: map[string]*body{}}
	for _, op := range fixedOps {
		g.kinds = append(g.kinds, kind{op: op})
	}
	return g, g.Reset(inputs)
}

// Reset forgets all the nodes, and returns new inputs.
func (g *Graph) Reset(inputs int) []Scalar {
	g.nodes, g.args, g.inputs, g.values = g.nodes[:0], g.args[:0], inputs, nil
	clear(g.numbered)
	g.memos, g.ranges = nil, g.ranges[:0]
	g.At(0)
	x := make([]Scalar, inputs)
	for i := range x {
		x[i] = g.add(inputCode)
	}
	return x
}

func (g *Graph) argsOf(id int32) []Scalar {
	n := &g.nodes[id]
	return g.args[n.first:][:n.count]
}

// At names the place in the source that is run next, by a small number. The nodes of one place are rolled into loops together.
func (g *Graph) At(place int32) { g.place, g.arrival = place, int32(len(g.nodes)) }

// Place returns the latest place.
func (g *Graph) Place() int32 { return g.place }

// depths is how many steps of one visit to a place are told apart.
const depths = 32

func (g *Graph) add(c code, args ...Scalar) Scalar {
	depth := int32(0)
	for _, arg := range args {
		if !arg.Known() && arg.node() >= g.arrival && c != listCode {
			depth = max(depth, g.nodes[arg.node()].site%depths+1)
		}
	}
	return g.put(g.place*depths+min(depth, depths-1), c, args...)
}

func (g *Graph) put(site int32, c code, args ...Scalar) Scalar {
	if 2*len(g.nodes)+len(g.args)+len(args) > MaxWords {
		panic(ErrTooLarge)
	}
	g.nodes = append(doubled(g.nodes, 1), node{c, site, int32(len(g.args)), int32(len(args))})
	g.args = append(doubled(g.args, len(args)), args...)
	return ofNode(int32(len(g.nodes) - 1))
}

// doubled makes room for n more. append would copy a long slice five times over.
func doubled[T any](s []T, n int) []T {
	if len(s)+n > cap(s) {
		return slices.Grow(s, len(s)+n)
	}
	return s
}

// shared is [Graph.add], unless an equal node is at hand. Cheap arithmetic is never shared: rows that happen
// to have equal data would then fetch its result, which takes longer than computing it.
func (g *Graph) shared(c code, args ...Scalar) Scalar {
	hash := hashOf(uint64(c), args)
	if id, ok := g.numbered[hash]; ok && g.nodes[id].code == c && slices.Equal(g.argsOf(id), args) {
		return ofNode(id)
	}
	s := g.add(c, args...)
	g.numbered[hash] = s.node()
	return s
}

func mix(hash, x uint64) uint64 {
	hash = (hash ^ x ^ x>>32) * 0x9E3779B97F4A7C15
	return hash ^ hash>>29
}

func hashOf(hash uint64, scalars []Scalar) uint64 {
	for _, s := range scalars {
		hash = mix(hash+1, uint64(s))
	}
	return hash
}

func (g *Graph) codeOf(key any, k kind) code {
	c, ok := g.codes[key]
	if !ok {
		c = code(len(g.kinds))
		g.codes[key], g.kinds = c, append(g.kinds, k)
	}
	return c
}

// Apply applies an op.
func (g *Graph) Apply(op *Op, x ...Scalar) Scalar {
	c := g.codeOf(op, kind{op: op})
	switch {
	case AllKnown(x) && (op.Draw == nil || g.Stream != nil):
		return Const(g.evaluate(c, x)[0])
	case len(x) == 1 && op.Draw == nil:
		return g.shared(c, x...)
	}
	return g.add(c, x...)
}

// Run applies a kernel, and returns the elements of its result, row by row.
func (g *Graph) Run(k Kernel, args ...Matrix) []Scalar {
	if k.Outputs == 0 {
		return nil
	}
	var shapes [][2]int
	var all []Scalar
	for _, arg := range args {
		shapes = append(shapes, [2]int{arg.Rows, arg.Cols})
		all = append(all, arg.X...)
	}
	c := g.codeOf([2]any{k.Key, fmt.Sprint(k.Outputs, shapes)}, kind{kernel: &k, shapes: shapes})
	if AllKnown(all) && (!k.Impure || g.Stream != nil) {
		return Consts(g.evaluate(c, all))
	}
	lists := make([]Scalar, len(args))
	for i, arg := range args {
		lists[i] = g.shared(listCode, arg.X...)
	}
	record := g.shared
	if k.Impure {
		record = g.add
	}
	call, outputs := record(c, lists...), make([]Scalar, k.Outputs)
	for i := range outputs {
		id := call.node() + 1 + int32(i)
		if int(id) == len(g.nodes) {
			g.add(outputCode, call)
		}
		outputs[i] = ofNode(id)
	}
	return outputs
}

// Sum adds up some numbers.
func (g *Graph) Sum(x []Scalar) Scalar {
	switch {
	case len(x) == 0:
		return Zero
	case len(x) > short && !AllKnown(x):
		return g.Dot(slices.Repeat([]Scalar{One}, len(x)), x)
	}
	sum := x[0]
	for _, term := range x[1:] {
		sum = g.Add(sum, term)
	}
	return sum
}

// Dot returns the product of two vectors of one length.
func (g *Graph) Dot(x, y []Scalar) Scalar {
	switch {
	case len(x) == 0:
		return Zero
	case len(x) > short && (!AllKnown(x) || !AllKnown(y)):
		return g.add(dotCode, g.shared(listCode, x...), g.shared(listCode, y...))
	}
	if !AllKnown(x) && !AllKnown(y) { // The last zeros of a row or a column are those of a triangle.
		for len(x) > 1 && (x[len(x)-1] == Zero || y[len(x)-1] == Zero) {
			x = x[:len(x)-1]
		}
	}
	sum := g.Mul(x[0], y[0])
	for i := 1; i < len(x); i++ {
		sum = g.Add(sum, g.Mul(x[i], y[i]))
	}
	return sum
}

// T returns the transpose.
func (m Matrix) T() Matrix {
	if m.Rows == 1 || m.Cols == 1 {
		return Matrix{m.Cols, m.Rows, m.X}
	}
	t := Matrix{m.Cols, m.Rows, make([]Scalar, len(m.X))}
	for i := range m.Rows {
		for j, x := range m.Row(i) {
			t.X[j*m.Rows+i] = x
		}
	}
	return t
}

// Row returns a row, counted from 0.
func (m Matrix) Row(i int) []Scalar { return m.X[i*m.Cols:][:m.Cols:m.Cols] }

// Product returns the matrix product. The sizes must fit.
func (g *Graph) Product(x, y Matrix) Matrix {
	y = y.T()
	product := Matrix{x.Rows, y.Rows, make([]Scalar, x.Rows*y.Rows)}
	dot := func(i, j int) Scalar { return g.Dot(x.Row(i), y.Row(j)) }
	// A list for each row of a tall matrix of data takes less memory than its products would, however short it is.
	const tall = 256
	xKnown, yKnown := AllKnown(x.X), AllKnown(y.X)
	if (!xKnown || !yKnown) && x.Cols > short || xKnown && !yKnown && x.Rows > tall && x.Cols > 1 {
		rows, cols := g.lists(x), g.lists(y)
		dot = func(i, j int) Scalar { return g.add(dotCode, rows[i], cols[j]) }
	}
	for j := range y.Rows {
		for i := range x.Rows {
			product.X[i*y.Rows+j] = dot(i, j)
		}
	}
	return product
}

func (g *Graph) lists(m Matrix) []Scalar {
	rows := make([]Scalar, m.Rows)
	for i := range rows {
		rows[i] = g.add(listCode, m.Row(i)...)
	}
	return rows
}

// Pick returns the element of a list that an index from 1 names, or the last if it names none.
func (g *Graph) Pick(list []Scalar, index Scalar) Scalar {
	picked := list[len(list)-1]
	if i := int(index.Float()); index.Known() && 1 <= i && i <= len(list) {
		return list[i-1]
	}
	for i := len(list) - 1; i >= 1 && !index.Known(); i-- {
		picked = g.Select(g.Equal(index, Const(float64(i))), list[i-1], picked)
	}
	return picked
}
