package eval

import (
	"math"
	"strconv"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

var (
	intType    = library.Type{Base: library.Int}
	realType   = library.Type{Base: library.Real}
	notANumber = trace.Const(math.NaN())
)

// expression is one that has been checked. Its value may share its elements with a variable.
type expression struct {
	library.Type
	value  func(r *Run) value
	scalar func(r *Run) scalar // of an int or a real
}

func ofScalar(t library.Type, f func(r *Run) scalar) expression {
	return expression{t, func(r *Run) value { return value{Base: t.Base, X: []scalar{f(r)}} }, f}
}

func ofValue(t library.Type, f func(r *Run) value) expression {
	if t.IsScalar() {
		return ofScalar(t, func(r *Run) scalar { return f(r).X[0] })
	}
	return expression{Type: t, value: func(r *Run) value {
		v := f(r)
		v.Base = t.Base
		return v
	}}
}

func constant(t library.Type, x float64) expression {
	known := trace.Const(x)
	return ofScalar(t, func(*Run) scalar { return known })
}

func (b *binding) read() expression {
	i := b.slot
	if b.Is(library.Int) { // A counter stays known in a loop that the parameters may have left.
		return ofScalar(b.Type, func(r *Run) scalar { return r.Given(r.Active, r.slot(i).number) })
	}
	if b.IsScalar() {
		return ofScalar(b.Type, func(r *Run) scalar { return r.slot(i).number })
	}
	return expression{Type: b.Type, value: func(r *Run) value { return r.slot(i).value }}
}

// hold returns what puts an expression's value in a slot, without copying it.
func (b *binding) hold(e expression) action {
	i := b.slot
	if b.IsScalar() {
		return func(r *Run) {
			x := e.scalar(r)
			r.slot(i).number = x
		}
	}
	return func(r *Run) {
		v := e.value(r)
		r.slot(i).value = v
	}
}

func (c *checker) expression(e *syntax.Expression) expression {
	switch e.Kind {
	case syntax.Name:
		return c.lookUp(e).read()
	case syntax.Int, syntax.Real:
		return literal(e)
	case syntax.Call:
		result := c.call(e)
		if result.Base == library.Void {
			e.Failf("%s returns nothing; call it as a statement", e.Text)
		}
		return result
	case syntax.Operator:
		return c.operator(e)
	case syntax.Index:
		return c.indexed(e)
	case syntax.Field:
		tuple := c.expression(e.Args[0])
		k := fieldNumber(e, tuple.Type)
		return ofValue(tuple.Fields[k], func(r *Run) value { return tuple.value(r).Fields[k] })
	case syntax.Array, syntax.Row:
		return c.collection(e)
	case syntax.Tuple:
		parts := c.expressions(e.Args)
		return ofValue(library.Type{Base: library.Tuple, Fields: typesOf(parts)}, func(r *Run) value { return library.TupleOf(r.values(parts)...) })
	}
	e.Failf("a string may stand only in print, reject or fatal_error")
	return expression{}
}

func (c *checker) expressions(list []*syntax.Expression) []expression {
	all := make([]expression, len(list))
	for i, e := range list {
		all[i] = c.expression(e)
	}
	return all
}

func typesOf(list []expression) []library.Type {
	types := make([]library.Type, len(list))
	for i, e := range list {
		types[i] = e.Type
	}
	return types
}

func (r *Run) values(list []expression) []value {
	all := make([]value, len(list))
	for i, e := range list {
		all[i] = e.value(r)
	}
	return all
}

// typed checks an expression that must have some type.
func (c *checker) typed(e *syntax.Expression, want library.Type, what string) expression {
	checked := c.expression(e)
	if _, ok := want.Accepts(checked.Type); !ok {
		e.Failf("%s must be %v, and this is %v%s", what, want, checked.Type, conversion(want, checked.Type))
	}
	return checked
}

// conversion says how to get one type from another.
func conversion(want, got library.Type) string {
	switch {
	case want.Base == library.Int && got.Base == library.Real && want.Arrays == got.Arrays:
		return "; use to_int, or declare it as real"
	case want.Arrays == 0 && want.Base.Rank() > 0 && got.Rank() == want.Rank():
		return "; use to_" + want.String()
	case want.Arrays == 0 && want.Base.Rank() > 0 && got.IsScalar():
		return "; use rep_" + want.String()
	case want.Base == library.Real && want.Arrays > 0 && got.Rank() == want.Rank():
		return "; use to_array_" + strconv.Itoa(want.Arrays) + "d"
	}
	return ""
}

func literal(e *syntax.Expression) expression {
	x, _ := strconv.ParseFloat(e.Text, 64) // One that is too large is infinite.
	if e.Kind == syntax.Real {
		return constant(realType, x)
	}
	if x > math.MaxInt32+1 {
		e.Failf("%.30s is too large for an int; write it as a real, with a point", e.Text)
	}
	return constant(intType, x)
}

func fieldNumber(e *syntax.Expression, t library.Type) int {
	k, _ := strconv.Atoi(e.Text)
	if !t.Is(library.Tuple) || k < 1 || k > len(t.Fields) {
		e.Failf("%v has no part .%.20s; the parts of a tuple count from 1", t, e.Text)
	}
	return k - 1
}

// collection checks an array {…}, a row vector […], or a matrix of such rows.
func (c *checker) collection(e *syntax.Expression) expression {
	items, place := c.expressions(e.Args), c.place(e.Place)
	if len(items) == 0 {
		return ofValue(library.Type{Base: library.RowVector}, func(*Run) value { return library.Sequence(library.RowVector, nil) })
	}
	t := items[0].Type
	for i, item := range items {
		joined, ok := t.Join(item.Type)
		if !ok {
			e.Args[i].Failf("this is %v, and those before it are %v; give them all one type", item.Type, t)
		}
		t = joined
	}
	switch {
	case e.Kind == syntax.Array:
		t.Arrays++
	case t.IsScalar():
		t.Base = library.RowVector
	case t.Is(library.RowVector):
		t.Base = library.Matrix
	default:
		e.Failf("[…] holds reals or row vectors, not %v; transpose a vector with ', or make an array with {…}", t)
	}
	return ofValue(t, func(r *Run) value {
		values := r.values(items)
		r.At(place)
		return r.Stack(len(values), func(i int) value { return values[i] })
	})
}

// The functions that the operators stand for.
var (
	unaryNames  = map[string]string{"-": "minus", "+": "plus", "!": "logical_negation", "'": "transpose"}
	binaryNames = map[string]string{
		"+": "add", "-": "subtract", "*": "multiply", "/": "divide", ".*": "elt_multiply", "./": "elt_divide",
		"%": "modulus", "%/%": "int_divide", `\`: "mdivide_left", "^": "pow", ".^": "pow",
		"<": "logical_lt", "<=": "logical_lte", ">": "logical_gt", ">=": "logical_gte", "==": "logical_eq", "!=": "logical_neq",
	}
)

func (c *checker) operator(e *syntax.Expression) expression {
	truth := func(k int) expression { return c.truth(e.Args[k]) }
	switch e.Text {
	case "?":
		return c.conditional(e, truth(0), c.expression(e.Args[1]), c.expression(e.Args[2]))
	case "&&":
		return c.conditional(e, truth(0), truth(1), constant(intType, 0))
	case "||":
		return c.conditional(e, truth(0), constant(intType, 1), truth(1))
	}
	return c.operation(e.Place, e.Text, c.expressions(e.Args)...)
}

// truth checks a condition, whose value is then 1 or 0.
func (c *checker) truth(e *syntax.Expression) expression {
	test, place := c.typed(e, realType, "a condition"), c.place(e.Place)
	return ofScalar(intType, func(r *Run) scalar {
		x := test.scalar(r)
		r.At(place)
		return r.truth(x)
	})
}

func (c *checker) operation(at syntax.Place, symbol string, args ...expression) expression {
	name, types := unaryNames[symbol], typesOf(args)
	if len(args) == 2 {
		name = binaryNames[symbol]
	}
	if symbol == "/" && args[1].Is(library.Matrix) && !args[0].IsScalar() {
		name = "mdivide_right"
	}
	f, result := library.Resolve(name, types)
	if f == nil {
		mend := ""
		if len(args) == 2 && (symbol == "*" || symbol == "/") {
			mend = "; use ." + symbol + " for each element, or transpose one with '"
		}
		at.Failf("%s does not take %s%s", symbol, library.List(types), mend)
	}
	return c.builtIn(at, f, result, args)
}

func (c *checker) conditional(e *syntax.Expression, test, yes, no expression) expression {
	t, ok := yes.Join(no.Type)
	if !ok {
		e.Failf("the two sides of ? : are %v and %v; give them one type", yes.Type, no.Type)
	}
	place := c.place(e.Place)
	both := func(r *Run, holds scalar) value {
		var x, y value
		r.branch(holds, func(r *Run) { x = yes.value(r) }, func(r *Run) { y = no.value(r) })
		r.At(place)
		if x.Base == library.Void && y.Base == library.Void {
			r.Rejectf("both sides of this fail")
		}
		return r.choose(holds, x, y)
	}
	if t.IsScalar() {
		return ofScalar(t, func(r *Run) scalar {
			switch holds := test.scalar(r); holds {
			case trace.One:
				return yes.scalar(r)
			case trace.Zero:
				return no.scalar(r)
			default:
				return both(r, holds).X[0]
			}
		})
	}
	return ofValue(t, func(r *Run) value {
		switch holds := test.scalar(r); holds {
		case trace.One:
			return yes.value(r)
		case trace.Zero:
			return no.value(r)
		default:
			return both(r, holds)
		}
	})
}
