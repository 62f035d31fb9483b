package formula

import (
	"slices"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// graph makes terms. After a fault it makes stand-ins, on which nothing more is computed.
type graph struct {
	*faults
	at         position // that is blamed for a fault
	stepping   bool     // the terms are for a step of a state-space model, and will be written out
	operations int
	room       int // for elements that are computed from data
	factored   map[*term]factored
}

func (g *graph) failed(format string, args ...any) *term {
	g.fail(g.at, format, args...)
	return unknown()
}

// fits reports whether there is room for n more numbers, and takes it.
func (g *graph) fits(n int) bool {
	if g.room -= n; g.room < 0 {
		g.failed("more than %d numbers are computed from data; prepare them in the data file", MaxElements)
	}
	return g.err == nil
}

// affords reports whether the formula may have n more operations, and counts them.
func (g *graph) affords(n int) bool {
	if g.operations += n; g.operations > MaxOperations {
		g.failed("the formula has more than %d operations; use vectors", MaxOperations)
	}
	return g.err == nil
}

// add finishes a term, and computes it if its args are data.
func (g *graph) add(t *term) *term {
	if !g.affords(1) {
		return unknown()
	}
	t.tail = max(t.tail, tailOf(t))
	if allData(t.args) {
		return g.evaluate(t).from(t)
	}
	t.weight++
	for _, arg := range t.args {
		t.varies = t.varies || arg.varies
		if arg.weight < heavy && t.kind != sumTerm && (arg.size() > 1 || t.size() == 1) {
			t.weight += arg.weight
		}
	}
	return t
}

// from notes that a new term was computed or expanded from another, and returns the new one.
func (t *term) from(source *term) *term {
	if source.tail != noTail {
		t.tail, t.source = source.tail, source
	}
	return t
}

// evaluate computes a term whose args are data, by the same code that a device would run.
func (g *graph) evaluate(t *term) *term {
	if !g.fits(t.size()) {
		return unknown()
	}
	b := lanes.NewBuilder(1, false)
	elements := newEmitter(b, lanes.Array{}, []*term{t}, &tables{}).elements(t)
	if t.size() == 1 {
		if known, ok := b.Known(elements(lanes.I(0))); ok {
			return &term{shape: t.shape, values: []float64{known}}
		}
	}
	// The result is the state, because a stream's row takes code for each word.
	values := make([]float64, t.size())
	b.State(1, len(values), func(int) []float64 { return values }).Fill(func(_, j lanes.Index) value { return elements(j) })
	stepper := cpu.NewStepper(b.Finish())
	stepper.Step()
	stepper.State(values)
	return &term{shape: t.shape, values: values}
}

// common returns the shape that terms have together, and the first two that do not fit.
func common(args []*term) (s shape, misfits []int) {
	largest := 0
	for i, arg := range args {
		switch other := args[largest]; {
		case other.size() == 1 && (arg.size() > 1 || len(arg.shape) > len(other.shape)):
			largest = i
		case arg.size() > 1 && !slices.Equal(arg.shape, other.shape):
			return nil, []int{largest, i}
		}
	}
	return args[largest].shape, nil
}

// apply applies a function to each element of terms that fit each other.
func (g *graph) apply(name string, op laneFunction, args ...*term) *term {
	s, _ := common(args)
	t := &term{kind: applyTerm, shape: s, args: args, op: op, name: name}
	if g.err == nil && !g.stepping && !allData(args) && slices.ContainsFunc(args, func(arg *term) bool { return len(arg.values) >= fewestSpecialised }) {
		written := *t
		written.tail = tailOf(t)
		g.specialise(t)
		t.from(&written)
	}
	return g.add(t)
}

// fewestSpecialised is the shortest vector that gains by [graph.specialise]. In a shorter one the data are constants, and fold.
const fewestSpecialised = 17

// specialise takes out of a function's loop what depends only on its data. The results become further data.
func (g *graph) specialise(t *term) {
	data := make([][]float64, len(t.args))
	for k, arg := range t.args {
		data[k] = arg.values
	}
	column := func(values []float64) *term {
		if len(values) == 1 {
			return number(values[0])
		}
		return &term{shape: t.shape, values: values}
	}
	s, ok := lanes.Specialise(t.op, data, func(f laneFunction, columns [][]float64) []float64 {
		var args []*term
		for _, values := range columns {
			args = append(args, column(values))
		}
		scratch := graph{faults: g.faults, room: MaxElements} // Most results are not kept, so they count against no limit.
		return scratch.apply("", f, args...).values
	})
	if !ok {
		return
	}
	args := slices.Clone(t.args)
	for _, values := range s.Columns[len(args):] {
		g.fits(len(values))
		args = append(args, column(values))
	}
	t.name, t.op, t.args = "", s.Function, elementsAt(args, s.Inputs)
}

// raw applies one of the named operations as it is.
func (g *graph) raw(name string, args ...*term) *term {
	return g.apply(name, operations[name].op, args...)
}

// do applies one of the named operations, in a more exact or a cheaper form if it has one.
func (g *graph) do(name string, args ...*term) *term {
	if t := g.inTails(name, args); t != nil {
		return t
	}
	if s, _ := common(args); !allData(args) && len(args) == 2 {
		x, y := args[0], args[1]
		isProduct := func(t *term) bool { return t.written().name == "*" && t.size() == s.size() }
		switch {
		case name == "/" && (s.size() > 1 && (y.size() == 1 || y.isData()) || y.isPowerOfTwo()):
			return g.do("*", x, g.do("/", number(1), y))
		case name == "+" && isProduct(y):
			return g.do("fma", y.args[0], y.args[1], x)
		case name == "+" && isProduct(x):
			return g.do("fma", x.args[0], x.args[1], y)
		}
	}
	return g.raw(name, args...)
}

// The names of the terms that [graph.choose] and [graph.join] make, and of the source of a product of all elements.
const (
	choosing    = "choose"
	joining     = "join"
	multiplying = "prod"
)

// choose returns the option that an index from 1 names, which may differ between lanes.
func (g *graph) choose(index *term, options []*term, otherwise float64) *term {
	if len(options) > MaxChoices {
		return g.failed("this chooses among %d values at each step, and the most is %d; compute the value with a formula", len(options), MaxChoices)
	}
	return g.apply(choosing, func(b *builder, x ...value) value {
		chosen := b.Const(otherwise)
		for k, option := range x[1:] {
			chosen = b.Select(lanes.IsEqual(x[0], b.Const(float64(k+1))), option, chosen)
		}
		return chosen
	}, append([]*term{index}, options...)...)
}

func (g *graph) choice(test, yes, no *term) *term {
	args := []*term{test, yes, no}
	s, _ := common(args)
	return g.add(&term{kind: choiceTerm, shape: s, args: args})
}

// pick returns some elements of a term, which must be in range.
func (g *graph) pick(from *term, s shape, indices []int) *term {
	if !g.fits(len(indices)) {
		return unknown()
	}
	switch from.kind {
	case dataTerm:
		picked := &term{shape: s, values: elementsAt(from.values, indices), levels: from.levels, groups: from.groups}
		if earlier := from.source; earlier != nil && earlier.kind == pickTerm {
			from, indices = earlier.args[0], elementsAt(earlier.indices, indices)
		}
		return picked.from(&term{kind: pickTerm, shape: s, args: []*term{from}, indices: indices, tail: from.tail})
	case pickTerm:
		from, indices = from.args[0], elementsAt(from.indices, indices)
	}
	run := true
	for i, index := range indices {
		run = run && index == indices[0]+i
	}
	return g.add(&term{kind: pickTerm, shape: s, args: []*term{from}, indices: indices, run: run})
}

func elementsAt[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

func counting[T int | float64](first, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(first + i)
	}
	return values
}

// slice returns n elements of a term as a vector.
func (g *graph) slice(from *term, first, n int) *term {
	return g.pick(from, shape{n}, counting[int](first, n))
}

func (g *graph) element(from *term, i int) *term { return g.pick(from, nil, []int{i}) }

// spread gives a term a shape, which it has already unless it is one number.
func (g *graph) spread(t *term, s shape) *term {
	if slices.Equal(t.shape, s) {
		return t
	}
	return g.pick(t, s, make([]int, s.size()))
}

// join puts the elements of terms one after another.
func (g *graph) join(s shape, parts []*term) *term {
	n := s.size()
	if !g.fits(n) {
		return unknown()
	}
	if allData(parts) {
		joined := &term{shape: s}
		for _, part := range parts {
			joined.values = append(joined.values, part.values...)
		}
		return joined
	}
	// Each element chooses its part. That folds away where the loop is written out.
	places := &term{shape: s, values: counting[float64](0, n)}
	var joined *term
	first := 0
	for _, part := range parts {
		start, size := first, part.size()
		if first += size; g.err != nil {
			return unknown()
		} else if size > 1 || joined == nil {
			indices := counting[int](-start, n)
			for i, index := range indices {
				indices[i] = min(max(index, 0), size-1)
			}
			part = g.pick(part, s, indices)
		}
		if joined != nil {
			part = g.apply(joining, func(b *builder, x ...value) value {
				return b.Select(lanes.IsLess(x[0], b.Const(float64(start))), x[1], x[2])
			}, places, joined, part)
		}
		joined = part
	}
	return joined
}

func (g *graph) sum(t *term) *term { return g.add(&term{kind: sumTerm, args: []*term{t}}) }

// product multiplies a matrix by a vector that fits it.
func (g *graph) product(matrix, vector *term) *term {
	return g.add(&term{kind: productTerm, shape: matrix.shape[:1], args: []*term{matrix, vector}, weight: heavy})
}

func (g *graph) whole(s shape, f wholeFunction, args ...*term) *term {
	return g.add(&term{kind: wholeTerm, shape: s, args: args, whole: f, weight: heavy})
}
