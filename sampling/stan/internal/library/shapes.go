package library

// These functions measure, cut, join and repeat values.

import (
	"slices"

	"github.com/mote/mote/sampling/internal/trace"
)

// Span returns n items of an array, elements of a vector or rows of a matrix, from one that is counted from 1. It shares them.
func (c *Context) Span(v Value, from, n int) Value {
	if n < 0 || n > 0 && (from < 1 || from+n-1 > v.Dims[0]) {
		c.Rejectf("the range %d:%d lies outside the size, which is %d", from, from+n-1, v.Dims[0])
	}
	span := Value{Base: v.Base, Dims: append([]int{n}, v.Dims[1:]...)}
	for _, field := range v.Fields {
		span.Fields = append(span.Fields, c.Span(field, from, n))
	}
	if each := Count(v.Dims[1:]); v.Base != Tuple && n > 0 {
		span.X = v.X[(from-1)*each:][: n*each : n*each]
	}
	return span
}

// Stack returns an array of n items, which must have equal sizes. With none, it has those of the first.
func (c *Context) Stack(n int, item func(i int) Value) Value {
	first := item(0)
	all := Value{Base: first.Base, Dims: append([]int{n}, first.Dims...)}
	c.Room(all.Dims...)
	for k := range first.Fields {
		all.Fields = append(all.Fields, c.Stack(n, func(i int) Value { return item(i).Fields[k] }))
	}
	for i := range n {
		c.SameSizes(first, item(i))
		all.X = append(all.X, item(i).X...)
	}
	return all
}

// joined puts one value after another, along their first dimension.
func (c *Context) joined(x, y Value) Value {
	switch {
	case x.Dims[0] == 0 && x.Arrays() > 0:
		return y
	case y.Dims[0] == 0 && x.Arrays() > 0:
		return x
	case !slices.Equal(x.Dims[1:], y.Dims[1:]):
		c.Rejectf("values of the sizes %s and %s cannot be joined", Sizes(x.Dims), Sizes(y.Dims))
	}
	both := Value{Base: x.Base, Dims: append([]int{x.Dims[0] + y.Dims[0]}, x.Dims[1:]...)}
	c.Room(both.Dims...)
	both.X = slices.Concat(x.X, y.X)
	for k := range x.Fields {
		both.Fields = append(both.Fields, c.joined(x.Fields[k], y.Fields[k]))
	}
	return both
}

func (c *Context) block(m Value, row, col, rows, cols int) Value {
	part := c.Span(m, row, rows)
	block := c.New(Matrix, rows, cols)
	for i := range rows {
		copy(block.X[i*cols:], c.Span(part.Item(i), col, cols).X)
	}
	return block
}

// byColumn returns the elements of a matrix column by column, and those of any other value as they lie.
func byColumn(v Value) []Scalar {
	if v.Base == Matrix {
		return v.Matrix().T().X
	}
	return v.X
}

func init() {
	defineSizes()
	defineCuts()
	defineJoins()
	defineConversions()
	sum := func(c *Context, x []Value) Value { return Number(c.Sum(x[0].X)) }
	define("int sum(int[])", sum)
	define("real sum(real[]|vector|row_vector|matrix)", sum)
}

func defineSizes() {
	define("int size(any)", func(_ *Context, x []Value) Value {
		if x[0].Arrays() > 0 {
			return Whole(x[0].Dims[0])
		}
		return Whole(Count(x[0].Dims))
	})
	define("int num_elements(any)", func(_ *Context, x []Value) Value { return Whole(Count(x[0].Dims)) })
	define("int rows(vector|row_vector|matrix)", func(_ *Context, x []Value) Value { return Whole(x[0].Matrix().Rows) })
	define("int cols(vector|row_vector|matrix)", func(_ *Context, x []Value) Value { return Whole(x[0].Matrix().Cols) })
	define("int[] dims(any)", func(_ *Context, x []Value) Value {
		dims := slices.Clone(x[0].Dims)
		switch x[0].Base {
		case Vector:
			dims = append(dims, 1)
		case RowVector:
			dims = slices.Insert(dims, len(dims)-1, 1)
		}
		var all []Scalar
		for _, d := range dims {
			all = append(all, trace.Const(float64(d)))
		}
		return Sequence(Int, all)
	})
}

func defineCuts() {
	for _, sequence := range []string{"vector|row_vector", "any[]"} {
		define("$1 head("+sequence+", int)", func(c *Context, x []Value) Value { return c.Span(x[0], 1, c.Int(x[1])) })
		define("$1 tail("+sequence+", int)", func(c *Context, x []Value) Value {
			return c.Span(x[0], x[0].Dims[0]-c.Int(x[1])+1, c.Int(x[1]))
		})
		define("$1 segment("+sequence+", int, int)", func(c *Context, x []Value) Value { return c.Span(x[0], c.Int(x[1]), c.Int(x[2])) })
		define("$1 reverse("+sequence+")", func(c *Context, x []Value) Value {
			n := x[0].Dims[0]
			if n == 0 {
				return x[0]
			}
			return c.Stack(n, func(i int) Value { return x[0].Item(n - 1 - i) })
		})
	}
	define("matrix block(matrix, int, int, int, int)", func(c *Context, x []Value) Value {
		return c.block(x[0], c.Int(x[1]), c.Int(x[2]), c.Int(x[3]), c.Int(x[4]))
	})
	define("vector sub_col(matrix, int, int, int)", func(c *Context, x []Value) Value {
		return Sequence(Vector, c.block(x[0], c.Int(x[1]), c.Int(x[2]), c.Int(x[3]), 1).X)
	})
	define("row_vector sub_row(matrix, int, int, int)", func(c *Context, x []Value) Value {
		return Sequence(RowVector, c.block(x[0], c.Int(x[1]), c.Int(x[2]), 1, c.Int(x[3])).X)
	})
	define("vector col(matrix, int)", func(c *Context, x []Value) Value {
		return Sequence(Vector, c.block(x[0], 1, c.Int(x[1]), x[0].Dims[0], 1).X)
	})
	define("row_vector row(matrix, int)", func(c *Context, x []Value) Value { return c.Span(x[0], c.Int(x[1]), 1).Item(0) })
	define("vector diagonal(matrix)", func(c *Context, x []Value) Value {
		diagonal := c.New(Vector, slices.Min(x[0].Dims))
		for i := range diagonal.X {
			diagonal.X[i] = x[0].X[i*x[0].Dims[1]+i]
		}
		return diagonal
	})
}

func defineJoins() {
	inLine := func(c *Context, x []Value) Value { return c.joined(Sequence(Vector, x[0].X), Sequence(Vector, x[1].X)) }
	define("vector append_row(vector|real, vector)", inLine)
	define("vector append_row(vector, real)", inLine)
	define("row_vector append_col(row_vector|real, row_vector)", inLine)
	define("row_vector append_col(row_vector, real)", inLine)
	define("matrix append_row(matrix|row_vector, matrix|row_vector)", func(c *Context, x []Value) Value {
		return c.joined(MatrixOf(x[0].Matrix()), MatrixOf(x[1].Matrix()))
	})
	define("matrix append_col(matrix|vector, matrix|vector)", func(c *Context, x []Value) Value {
		return MatrixOf(c.joined(MatrixOf(x[0].Matrix().T()), MatrixOf(x[1].Matrix().T())).Matrix().T())
	})
	appendArray := define("$1 append_array(any[], any[])", func(c *Context, x []Value) Value { return c.joined(x[0], x[1]) })
	appendArray.Result = func(args []Type) (Type, bool) { return args[0].Join(args[1]) }

	repeat := func(c *Context, x []Value) Value {
		v := x[0]
		for _, n := range slices.Backward(x[1:]) {
			item := v
			v = c.Stack(c.Int(n), func(int) Value { return item })
		}
		return v
	}
	for _, sizes := range []string{"int", "int, int", "int, int, int"} {
		define("$1 rep_array(any, "+sizes+")", repeat).Result = func(args []Type) (Type, bool) {
			t := args[0]
			t.Arrays += len(args) - 1
			return t, true
		}
	}
	define("vector rep_vector(real, int)", repeat)
	define("row_vector rep_row_vector(real, int)", repeat)
	define("matrix rep_matrix(real, int, int)", repeat)
	define("matrix rep_matrix(row_vector, int)", repeat)
	define("matrix rep_matrix(vector, int)", func(c *Context, x []Value) Value { return MatrixOf(repeat(c, x).Matrix().T()) })
}

func defineConversions() {
	const flat = "real[]|vector|row_vector|matrix"
	inLine := func(_ *Context, x []Value) Value { return Sequence(Real, byColumn(x[0])) }
	define("vector to_vector("+flat+")", inLine)
	define("row_vector to_row_vector("+flat+")", inLine)
	define("real[] to_array_1d(vector|row_vector|matrix)", inLine)
	define("real[] to_array_1d(any[])", inLine).Result = func(args []Type) (Type, bool) {
		return Type{Base: args[0].Base, Arrays: 1}, args[0].Base == Int || args[0].Base == Real
	}
	define("real[,] to_array_2d(matrix)", func(_ *Context, x []Value) Value { return x[0] })
	define("matrix to_matrix(vector|row_vector|matrix|real[,]|row_vector[])", func(_ *Context, x []Value) Value {
		return MatrixOf(x[0].Matrix())
	})
	reshape := func(c *Context, x []Value) Value {
		rows, cols := c.Int(x[1]), c.Int(x[2])
		if c.Room(rows, cols) != len(x[0].X) {
			c.Rejectf("%d elements do not make %d rows of %d", len(x[0].X), rows, cols)
		}
		if len(x) > 3 && c.Int(x[3]) == 0 {
			return MatrixOf(trace.Matrix{Rows: rows, Cols: cols, X: byColumn(x[0])})
		}
		return MatrixOf(trace.Matrix{Rows: cols, Cols: rows, X: byColumn(x[0])}.T())
	}
	define("matrix to_matrix("+flat+", int, int)", reshape)
	define("matrix to_matrix("+flat+", int, int, int)", reshape)
}
