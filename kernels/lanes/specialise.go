package lanes

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/ir"
)

// This file is partial evaluation (Jones, Gomard and Sestoft, 1993). A function f(x, d) of parameters x and of a
// row d of data becomes g(x, h(d)), where h holds every instruction of f and of its derivatives that x does not
// reach, such as a density's log y! and its test that y is a count. h is computed once, for all the rows.

// Elementwise is code without loops that computes a number from some others.
type Elementwise func(b *Builder, x ...Value) Value

// Specialised is a function with less work for each row of its data.
type Specialised struct {
	Function Elementwise
	// Inputs has the place of each of the function's arguments in Columns.
	Inputs []int
	// Columns has the data that was given, and then what was computed from it.
	Columns [][]float64
}

// leastSaving is the instructions a row that are worth the loads of further columns.
const leastSaving = 4

// Specialise partially evaluates f, and reports whether that saves work. For each argument, data has a number for
// each row, or one for all, or nil if it is unknown. evaluate must return a function's value at each row of some columns.
func Specialise(f Elementwise, data [][]float64, evaluate func(f Elementwise, columns [][]float64) []float64) (Specialised, bool) {
	results := trace(f, data)
	saving := 0
	for _, e := range reachable(results...) {
		if e.static && len(e.args) > 0 {
			saving++
		}
	}
	if saving < leastSaving {
		return Specialised{}, false
	}
	s := specialiser{slices.Clone(data), evaluate, map[*expression]*expression{}}
	for i, e := range results {
		results[i] = s.residual(e)
	}
	y, partials := results[0], results[1:]
	inputs, needed := inputsOf(results...), inputsOf(y)
	function := func(b *Builder, x ...Value) Value {
		r := replayer{b, inputs, x, map[*expression]Value{}}
		result := r.value(y)
		var args []Value
		var slopes []*expression
		for _, k := range needed {
			if s.columns[k] == nil {
				args = append(args, x[slices.Index(inputs, k)])
				slopes = append(slopes, partials[k])
			}
		}
		return b.Primitive(result, args, func(i int) Value { return r.value(slopes[i]) })
	}
	return Specialised{function, inputs, s.columns}, true
}

// expression is an instruction with its arguments, or else an input.
type expression struct {
	in     ir.Instruction
	args   []*expression
	input  int  // its column, if the instruction is a load
	static bool // it depends only on data
}

func inputExpression(column int, static bool) *expression {
	return &expression{in: ir.Instruction{Op: ir.OpLoad}, input: column, static: static}
}

func constantExpression(x float64) *expression {
	return &expression{in: ir.Instruction{Op: ir.OpConst, Bits: math.Float64bits(x)}, static: true}
}

// trace returns a function's value and then its derivative by each argument, or nil if it has a loop or an effect.
func trace(f Elementwise, data [][]float64) (results []*expression) {
	b := NewBuilder(1, true)
	unknown, known := b.Read(0, 1, len(data)), b.Read(1, 1, len(data))
	y, gradient := b.Gradient(unknown, func(t *Total) {
		x := make([]Value, len(data))
		for k, column := range data {
			switch len(column) {
			case 0:
				x[k] = unknown.Get(I(k))
			case 1:
				x[k] = b.Const(column[0])
			default:
				x[k] = known.Get(I(k))
			}
		}
		defer b.PromiseFiniteBranches()()
		t.Term(f(b, x...))
	})
	b.Write(2, b.Scalar(y))
	b.Write(3, gradient)

	code, memory := ir.Code(b.Finish()), map[int]*expression{}
	values := make([]*expression, len(code))
	for i, in := range code {
		e := &expression{in: in, static: true}
		for _, arg := range in.Inputs() {
			e.args = append(e.args, values[arg])
			e.static = e.static && values[arg].static
		}
		values[i] = e
		switch {
		case in.Op == ir.OpRead:
			for k, column := range data {
				memory[in.At.Offset+k] = inputExpression(k, column != nil)
			}
		case in.Op == ir.OpLoad:
			values[i] = memory[in.At.Offset]
		case in.Op == ir.OpStore:
			memory[in.At.Offset] = e.args[0]
		case in.Op == ir.OpWrite:
			for k := range in.N {
				results = append(results, memory[in.At.Offset+k])
			}
		case in.Op == ir.OpParam || in.Op > ir.OpSelect:
			return nil
		}
	}
	return results
}

// reachable returns some expressions and all that they are made from, each once.
func reachable(roots ...*expression) (all []*expression) {
	seen := map[*expression]bool{}
	var visit func(es []*expression)
	visit = func(es []*expression) {
		for _, e := range es {
			if !seen[e] {
				seen[e] = true
				all = append(all, e)
				visit(e.args)
			}
		}
	}
	visit(roots)
	return all
}

func inputsOf(roots ...*expression) (columns []int) {
	for _, e := range reachable(roots...) {
		if e.in.Op == ir.OpLoad && !slices.Contains(columns, e.input) {
			columns = append(columns, e.input)
		}
	}
	return columns
}

type specialiser struct {
	columns  [][]float64
	evaluate func(f Elementwise, columns [][]float64) []float64
	done     map[*expression]*expression
}

// residual returns an expression that has the same values, and computes nothing from data alone.
func (s *specialiser) residual(e *expression) *expression {
	if s.done[e] == nil {
		s.done[e] = s.reduce(e)
	}
	return s.done[e]
}

func (s *specialiser) reduce(e *expression) *expression {
	switch {
	case len(e.args) == 0:
		return e
	case e.static:
		return s.column(s.values(e))
	case e.in.Op == ir.OpSelect && e.args[0].static && e.args[1].static:
		holds := s.values(&expression{in: e.in, args: []*expression{e.args[0], e.args[1], constantExpression(1), constantExpression(0)}})
		if !slices.Contains(holds, 0) {
			return s.residual(e.args[2])
		} else if !slices.Contains(holds, 1) {
			return s.residual(e.args[3])
		}
	}
	reduced := &expression{in: e.in}
	for _, arg := range e.args {
		reduced.args = append(reduced.args, s.residual(arg))
	}
	return reduced
}

// values returns those of a static expression.
func (s *specialiser) values(e *expression) []float64 {
	inputs := inputsOf(e)
	var columns [][]float64
	for _, k := range inputs {
		columns = append(columns, s.columns[k])
	}
	return s.evaluate(func(b *Builder, x ...Value) Value { return replayer{b, inputs, x, map[*expression]Value{}}.value(e) }, columns)
}

// column returns some values as a constant, or as an input: an earlier one, if it can.
func (s *specialiser) column(values []float64) *expression {
	same := func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) } // They may be words.
	if !slices.ContainsFunc(values, func(x float64) bool { return !same(x, values[0]) }) {
		return constantExpression(values[0])
	}
	k := slices.IndexFunc(s.columns, func(column []float64) bool { return slices.EqualFunc(column, values, same) })
	if k < 0 {
		k = len(s.columns)
		s.columns = append(s.columns, values)
	}
	return inputExpression(k, true)
}

// replayer records expressions in a program, in which the inputs have the values x.
type replayer struct {
	b      *Builder
	inputs []int
	x      []Value
	done   map[*expression]Value
}

func (r replayer) value(e *expression) Value {
	if e.in.Op == ir.OpLoad {
		return r.x[slices.Index(r.inputs, e.input)]
	}
	if _, ok := r.done[e]; !ok {
		in := ir.Instruction{Op: e.in.Op, N: e.in.N, Bits: e.in.Bits}
		for k, arg := range e.args {
			in.Args[k] = r.value(arg)
		}
		r.done[e] = r.b.code.Emit(in, I(0))
	}
	return r.done[e]
}
