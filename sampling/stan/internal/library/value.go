package library

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
)

// Scalar is an element, whether an int or a real.
type Scalar = trace.Scalar

// Base is a type that is no array.
type Base uint8

// The bases.
const (
	Void Base = iota
	Int
	Real
	Vector
	RowVector
	Matrix
	Tuple
	Callable
)

var baseNames = [...]string{"void", "int", "real", "vector", "row_vector", "matrix", "tuple", "function"}

// BaseNamed returns a base by its keyword.
func BaseNamed(name string) (Base, bool) {
	i := slices.Index(baseNames[:], name)
	return Base(max(i, 0)), i >= 0
}

// Rank returns how many sizes a base has.
func (b Base) Rank() int { return [len(baseNames)]int{Vector: 1, RowVector: 1, Matrix: 2}[b] }

// Type is a type without its sizes.
type Type struct {
	Base   Base
	Arrays int    // dimensions
	Fields []Type // of a tuple
}

// Rank returns how many indices reach an element.
func (t Type) Rank() int { return t.Arrays + t.Base.Rank() }

// Is reports whether the type is a base, and no array of it.
func (t Type) Is(b Base) bool { return t.Base == b && t.Arrays == 0 }

// IsScalar reports whether the type is int or real.
func (t Type) IsScalar() bool { return t.Is(Int) || t.Is(Real) }

// Promoted returns the type with real in the place of int.
func (t Type) Promoted() Type {
	if t.Base == Int {
		t.Base = Real
	}
	return t
}

// Accepts reports whether a value of another type may be assigned to this one, and how many ints become reals.
func (t Type) Accepts(from Type) (promotions int, ok bool) {
	if t.Arrays != from.Arrays || len(t.Fields) != len(from.Fields) {
		return 0, false
	}
	if t.Base == Real && from.Base == Int {
		return 1, true
	}
	for i, field := range t.Fields {
		n, ok := field.Accepts(from.Fields[i])
		if !ok {
			return 0, false
		}
		promotions += n
	}
	return promotions, t.Base == from.Base
}

// Join returns the type that accepts values of two, if there is one.
func (t Type) Join(other Type) (Type, bool) {
	if t.Base == Tuple && other.Base == Tuple && len(t.Fields) == len(other.Fields) {
		t.Fields = slices.Clone(t.Fields)
		for k, field := range t.Fields {
			t.Fields[k], _ = field.Join(other.Fields[k])
		}
	}
	if other.Base == Real {
		t = t.Promoted()
	}
	_, ok := t.Accepts(other)
	return t, ok
}

func (t Type) String() string {
	name := baseNames[t.Base]
	if t.Base == Tuple {
		name += "(" + List(t.Fields) + ")"
	}
	if t.Arrays > 0 {
		name = "array[" + strings.Repeat(",", t.Arrays-1) + "] " + name
	}
	return name
}

// List writes types with commas between them.
func List(types []Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, ", ")
}

// Value is any of Stan's values. The last index runs fastest through X, so a matrix lies row by row.
type Value struct {
	Base Base
	Dims []int // those of the array, and then those of the base
	X    []Scalar
	// Fields are a tuple's parts. In an array of tuples, each is an array with those Dims first.
	Fields []Value
	// Function is a user's function that is passed as an argument.
	Function *UserFunction
}

// Number returns a real. Whoever calls a function knows from its signature whether the result is an int.
func Number(x Scalar) Value { return Value{Base: Real, X: []Scalar{x}} }

// Whole returns a known int.
func Whole(n int) Value { return Value{Base: Int, X: []Scalar{trace.Const(float64(n))}} }

// Sequence returns a vector, a row vector, or an array of ints or reals.
func Sequence(b Base, x []Scalar) Value { return Value{Base: b, Dims: []int{len(x)}, X: x} }

// MatrixOf returns a matrix.
func MatrixOf(m trace.Matrix) Value { return Value{Base: Matrix, Dims: []int{m.Rows, m.Cols}, X: m.X} }

// TupleOf returns a tuple.
func TupleOf(fields ...Value) Value { return Value{Base: Tuple, Fields: fields} }

// With returns a value of the same type and sizes, with other elements.
func (v Value) With(x []Scalar) Value { return Value{Base: v.Base, Dims: v.Dims, X: x} }

// Map returns a value of the same sizes, with a function of each element.
func (v Value) Map(f func(Scalar) Scalar) Value {
	x := make([]Scalar, len(v.X))
	for i, s := range v.X {
		x[i] = f(s)
	}
	return v.With(x)
}

// Arrays returns how many dimensions the value has as an array.
func (v Value) Arrays() int { return len(v.Dims) - v.Base.Rank() }

// At returns an element, counted from 0. A scalar is the same at every place.
func (v Value) At(i int) Scalar {
	if len(v.Dims) == 0 {
		return v.X[0]
	}
	return v.X[i]
}

// Item returns an item of an array, or a row of a matrix, counted from 0. It shares the elements.
func (v Value) Item(i int) Value {
	item := Value{Base: v.Base, Dims: v.Dims[1:]}
	if v.Arrays() == 0 {
		item.Base = [...]Base{Vector: Real, RowVector: Real, Matrix: RowVector}[v.Base]
	}
	for _, field := range v.Fields {
		item.Fields = append(item.Fields, field.Item(i))
	}
	if n := Count(item.Dims); v.Base != Tuple {
		item.X = v.X[i*n:][:n:n]
	}
	return item
}

// Matrix returns a vector as a column, a row vector or a scalar as a row, and a matrix as it is.
// An array of one dimension is a row, and one of two or of vectors has a row for each item.
func (v Value) Matrix() trace.Matrix {
	switch {
	case len(v.Dims) == 2:
		return trace.Matrix{Rows: v.Dims[0], Cols: v.Dims[1], X: v.X}
	case v.Base == Vector:
		return trace.Row(v.X...).T()
	}
	return trace.Row(v.X...)
}

// Count returns how many elements some sizes hold.
func Count(dims []int) int {
	n := 1
	for _, d := range dims {
		n *= d
	}
	return n
}

// Sizes writes sizes as a declaration does.
func Sizes(dims []int) string { return strings.ReplaceAll(fmt.Sprint(dims), " ", ", ") }
