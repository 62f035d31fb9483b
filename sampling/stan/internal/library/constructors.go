package library

// These functions make regular containers, and sparse matrices.

import (
	"github.com/mote/mote/sampling/internal/trace"
)

// tabulate returns a sequence.
func (c *Context) tabulate(b Base, n int, element func(i int) Scalar) Value {
	v := c.New(b, n)
	for i := range v.X {
		v.X[i] = element(i)
	}
	return v
}

// matrix returns the matrix of some elements.
func (c *Context) matrix(rows, cols int, element func(i, j int) Scalar) trace.Matrix {
	m := trace.Matrix{Rows: rows, Cols: cols, X: make([]Scalar, c.Room(rows, cols))}
	for k := range m.X {
		m.X[k] = element(k/cols, k%cols)
	}
	return m
}

func (c *Context) identity(n int) trace.Matrix {
	return c.matrix(n, n, func(i, j int) Scalar { return trace.Truth(i == j) })
}

func init() {
	for suffix, result := range map[string]string{"array": "real[]", "int_array": "int[]", "vector": "vector", "row_vector": "row_vector"} {
		for name, x := range map[string]Scalar{"zeros": trace.Zero, "ones": trace.One} {
			define(result+" "+name+"_"+suffix+"(int)", func(c *Context, n []Value) Value {
				return c.tabulate(Real, c.Int(n[0]), func(int) Scalar { return x })
			})
		}
		define(result+" one_hot_"+suffix+"(int, int)", func(c *Context, x []Value) Value {
			c.requireIndex(x[1].X[0], c.Int(x[0]), "the place of the 1")
			return c.tabulate(Real, c.Int(x[0]), func(i int) Scalar { return c.Equal(x[1].X[0], trace.Const(float64(i+1))) })
		})
		if suffix != "int_array" {
			define(result+" linspaced_"+suffix+"(int, real, real)", (*Context).linspaced)
		}
	}
	define("int[] linspaced_int_array(int, int, int)", (*Context).linspacedInts)
	define("vector uniform_simplex(int)", func(c *Context, x []Value) Value {
		return c.tabulate(Vector, c.Int(x[0]), func(int) Scalar { return c.Div(trace.One, x[0].X[0]) })
	})
	define("matrix identity_matrix(int)", func(c *Context, x []Value) Value { return MatrixOf(c.identity(c.Int(x[0]))) })
	define("matrix diag_matrix(vector)", func(c *Context, x []Value) Value {
		return MatrixOf(c.matrix(len(x[0].X), len(x[0].X), func(i, j int) Scalar { return c.Select(trace.Truth(i == j), x[0].X[i], trace.Zero) }))
	})
	defineSparse()
}

func (c *Context) linspaced(x []Value) Value {
	n, low, high := c.Int(x[0]), x[1].X[0], x[2].X[0]
	c.Require(c.AtMost(low, high), "the lower end %v must not be above the upper end %v", low, high)
	step := c.Div(c.Sub(high, low), trace.Const(float64(n-1)))
	return c.tabulate(Real, n, func(i int) Scalar {
		if i == n-1 {
			return high
		}
		return c.Add(low, c.Mul(trace.Const(float64(i)), step))
	})
}

// linspacedInts takes the longest whole step that fits, or else repeats each int as few times as it can.
func (c *Context) linspacedInts(x []Value) Value {
	n, low, high := c.Int(x[0]), c.Int(x[1]), c.Int(x[2])
	c.Require(trace.Truth(low <= high), "the lower end %v must not be above the upper end %v", low, high)
	return c.tabulate(Int, n, func(i int) Scalar {
		switch width := high - low; {
		case n == 1:
			return x[2].X[0]
		case width+1 < n:
			return trace.Const(float64(low + i/((n+width)/(width+1))))
		default:
			return trace.Const(float64(low + i*(width/(n-1))))
		}
	})
}

// sparseRows visits the values and the columns, from 0, of each row of a matrix in compressed sparse row form.
func (c *Context) sparseRows(x []Value, visit func(i int, values []Scalar, columns []int)) {
	rows, cols, w, v, u := c.Int(x[0]), c.Int(x[1]), x[2].X, x[3].X, x[4].X
	if len(u) != rows+1 || len(v) != len(w) {
		c.Rejectf("a sparse matrix of %d rows and %d values needs %d row starts and %[2]d columns, not %[4]d and %d", rows, len(w), rows+1, len(u), len(v))
	}
	for i := range rows {
		from, to := int(c.Known(u[i]))-1, int(c.Known(u[i+1]))-1
		if from < 0 || to < from || to > len(w) {
			c.Rejectf("row %d of a sparse matrix runs from value %d to %d, and there are %d", i+1, from+1, to, len(w))
		}
		columns := make([]int, to-from)
		for k, column := range v[from:to] {
			c.requireIndex(column, cols, "a column of a sparse matrix")
			columns[k] = int(c.Known(column)) - 1
		}
		visit(i, w[from:to], columns)
	}
}

func (c *Context) extractSparse(x []Value) Value {
	m := x[0].Matrix()
	var w, v []Scalar
	u := []Scalar{trace.One}
	for i := range m.Rows {
		for j, s := range m.Row(i) {
			if c.Known(c.Not(s)) == 0 {
				w, v = append(w, s), append(v, trace.Const(float64(j+1)))
			}
		}
		u = append(u, trace.Const(float64(len(w)+1)))
	}
	return TupleOf(Sequence(Vector, w), Sequence(Int, v), Sequence(Int, u))
}

// tuple registers a function of a matrix that returns a tuple, and one for each of its parts that has a name.
func tuple(name string, f func(c *Context, x []Value) Value, parts ...[2]string) {
	result := Type{Base: Tuple}
	for k, part := range parts {
		result.Fields = append(result.Fields, typeNamed(part[0]))
		define(part[0]+" "+part[1]+"(matrix)", func(c *Context, x []Value) Value { return f(c, x).Fields[k] })
	}
	define("tuple "+name+"(matrix)", f).Result = func([]Type) (Type, bool) { return result, true }
}

func defineSparse() {
	tuple("csr_extract", (*Context).extractSparse,
		[2]string{"vector", "csr_extract_w"}, [2]string{"int[]", "csr_extract_v"}, [2]string{"int[]", "csr_extract_u"})
	define("matrix csr_to_dense_matrix(int, int, vector, int[], int[])", func(c *Context, x []Value) Value {
		dense := c.New(Matrix, c.Int(x[0]), c.Int(x[1]))
		c.sparseRows(x, func(i int, values []Scalar, columns []int) {
			for k, j := range columns {
				dense.Item(i).X[j] = values[k]
			}
		})
		return dense
	})
	define("vector csr_matrix_times_vector(int, int, vector, int[], int[], vector)", func(c *Context, x []Value) Value {
		if len(x[5].X) != c.Int(x[1]) {
			c.Rejectf("a sparse matrix of %d columns cannot multiply a vector of %d", c.Int(x[1]), len(x[5].X))
		}
		product := c.New(Vector, c.Int(x[0]))
		c.sparseRows(x, func(i int, values []Scalar, columns []int) {
			product.X[i] = c.Dot(values, c.tabulate(Vector, len(columns), func(k int) Scalar { return x[5].X[columns[k]] }).X)
		})
		return product
	})
}
