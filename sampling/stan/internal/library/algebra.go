package library

// Linear algebra. What factorises a matrix is a kernel of package linalg.

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/transform"
)

type matrix = trace.Matrix

func (c *Context) product(x, y matrix) matrix {
	if x.Cols != y.Rows {
		c.Rejectf("the left side has %d columns and the right has %d rows; a product needs as many of each", x.Cols, y.Rows)
	}
	c.Room(x.Rows, y.Cols)
	return c.Product(x, y)
}

func (c *Context) square(m matrix) int {
	if m.Rows != m.Cols {
		c.Rejectf("the matrix has %d rows and %d columns, and must be square", m.Rows, m.Cols)
	}
	return m.Rows
}

// solvable rejects unless a square matrix has as many rows as the right side.
func (c *Context) solvable(a, rhs matrix) {
	if c.square(a) != rhs.Rows {
		c.Rejectf("a matrix of %d×%[1]d does not fit the size %d of the other side", a.Rows, rhs.Rows)
	}
}

// symmetric returns the symmetric matrix that has a lower triangle.
func (c *Context) symmetric(n int, lower func(i, j int) Scalar) matrix {
	m := c.matrix(n, n, func(i, j int) Scalar {
		if j > i {
			return trace.Zero
		}
		return lower(i, j)
	})
	return c.mirrored(m)
}

func (c *Context) mirrored(m matrix) matrix {
	return c.matrix(c.square(m), m.Cols, func(i, j int) Scalar { return m.Row(max(i, j))[min(i, j)] })
}

func (c *Context) lowerTriangle(m matrix) matrix {
	return c.matrix(m.Rows, m.Cols, func(i, j int) Scalar { return c.Select(trace.Truth(j <= i), m.Row(i)[j], trace.Zero) })
}

func (c *Context) requireSymmetric(m matrix) {
	if c.square(m); !slices.Equal(m.X, m.T().X) {
		c.demand("the matrix ", m, transform.Symmetric)
	}
}

// cholesky returns the factor of a matrix, which must be symmetric and positive definite.
func (c *Context) cholesky(m matrix) matrix {
	c.requireSymmetric(m)
	l := c.kernel("cholesky", m.Rows, m.Rows, func(b *builder, x []array) array { return b.Cholesky(x[0]) }, m)
	if len(l.X) > 0 { // A pivot that fails spoils all the later ones.
		c.Require(c.Less(trace.Zero, l.X[len(l.X)-1]), "the matrix must be positive definite")
	}
	return c.lowerTriangle(l)
}

// solveLower returns l⁻¹·rhs. A small one is scalar code, which runs in vectors over the rows of data that each need one.
func (c *Context) solveLower(l, rhs matrix) matrix {
	c.solvable(l, rhs)
	if l.Rows > few/2 {
		return c.kernel("solve_lower", rhs.Rows, rhs.Cols, func(b *builder, x []array) array { return b.SolveLower(x[0], x[1]) }, l, rhs)
	}
	columns := rhs.T()
	columns.X = slices.Clone(columns.X)
	for j := range columns.Rows {
		x := columns.Row(j)
		for i := range x {
			if i > 0 {
				x[i] = c.Sub(x[i], c.Dot(l.Row(i)[:i], x[:i]))
			}
			x[i] = c.Mul(x[i], c.Apply(reciprocalOp, l.Row(i)[i]))
		}
	}
	return columns.T()
}

var reciprocalOp = ranged(trace.Unary("inv", func(b *builder, x number) number { return b.Div(b.Const(1), x) }))

func (c *Context) solveCholesky(l, rhs matrix) matrix {
	c.solvable(l, rhs)
	return c.kernel("solve_cholesky", rhs.Rows, rhs.Cols, func(b *builder, x []array) array { return linalg.SolveCholesky(b, x[0], x[1]) }, l, rhs)
}

func (c *Context) solveSymmetric(a, rhs matrix) matrix { return c.solveCholesky(c.cholesky(a), rhs) }

func (c *Context) solve(a, rhs matrix) matrix {
	c.solvable(a, rhs)
	return c.kernel("solve", rhs.Rows, rhs.Cols, func(b *builder, x []array) array { return linalg.Solve(b, x[0], x[1]) }, a, rhs)
}

func (c *Context) diagonal(m matrix) []Scalar {
	return c.tabulate(Vector, c.square(m), func(i int) Scalar { return m.Row(i)[i] }).X
}

// logDiagonal returns half the log-determinant of a factor's product.
func (c *Context) logDiagonal(l matrix) Scalar {
	diagonal := c.diagonal(l)
	return c.Once("log_diagonal", diagonal, func() Scalar { return c.Sum(mapped(diagonal, c.Log)) })
}

// gram returns x·xᵀ.
func (c *Context) gram(x matrix) matrix { return c.mirrored(c.product(x, x.T())) }

// scaled returns diag(left)·m·diag(right), of which either may be nil.
func (c *Context) scaled(left *Value, m matrix, right *Value) matrix {
	if left != nil && len(left.X) != m.Rows || right != nil && len(right.X) != m.Cols {
		c.Rejectf("the vector is not as long as that side of the %d×%d matrix", m.Rows, m.Cols)
	}
	return c.matrix(m.Rows, m.Cols, func(i, j int) Scalar {
		switch x := m.Row(i)[j]; {
		case x == trace.Zero: // It stays known, so that products skip it.
			return x
		case right == nil:
			return c.Mul(left.X[i], x)
		case left == nil:
			return c.Mul(x, right.X[j])
		default:
			return c.Mul(c.Mul(left.X[i], right.X[j]), x)
		}
	})
}

func (c *Context) quadraticForm(a, b matrix) matrix {
	c.square(a)
	return c.product(b.T(), c.product(a, b))
}

// traceOfProduct returns that of x·y.
func (c *Context) traceOfProduct(x, y matrix) Scalar {
	c.SameSizes(MatrixOf(x), MatrixOf(y.T()))
	return c.Dot(x.X, y.T().X)
}

func (c *Context) exponential(a matrix) matrix {
	return c.kernel("matrix_exp", c.square(a), a.Cols, func(b *builder, x []array) array { return linalg.Exp(b, x[0]) }, a)
}

func (c *Context) power(a matrix, n int) matrix {
	switch {
	case n == 0:
		return c.identity(c.square(a))
	case n == 1:
		return a
	case n%2 == 1:
		return c.product(c.power(a, n-1), a)
	}
	return c.power(c.product(a, a), n/2)
}

// pseudoInverse needs a matrix of full rank, unless it is known. Only there is the result continuous.
func (c *Context) pseudoInverse(a matrix) matrix {
	switch {
	case trace.AllKnown(a.X):
		parts := c.svd([]Value{MatrixOf(a)}).Fields
		overs := parts[1].Map(func(value Scalar) Scalar {
			negligible := c.Mul(parts[1].X[0], trace.Const(0x1p-52*float64(max(a.Rows, a.Cols))))
			return c.Select(c.Less(negligible, value), c.Div(trace.One, value), trace.Zero)
		})
		return c.product(c.scaled(nil, parts[2].Matrix(), &overs), parts[0].Matrix().T())
	case a.Rows == a.Cols:
		return c.solve(a, c.identity(a.Rows))
	case a.Rows < a.Cols:
		return c.pseudoInverse(a.T()).T()
	}
	return c.solveSymmetric(c.gram(a.T()), a.T())
}

// ofMatrices registers a function that gives a matrix, or as a vector or a number its only row or column.
func ofMatrices(signature string, f func(c *Context, x []matrix) matrix) {
	var defined *Function
	defined = define(signature, func(c *Context, args []Value) Value {
		x := make([]matrix, len(args))
		for k, arg := range args {
			x[k] = arg.Matrix()
		}
		m := f(c, x)
		return Value{Dims: [][]int{nil, {len(m.X)}, {m.Rows, m.Cols}}[typeNamed(defined.result).Rank()], X: m.X}
	})
}

func init() {
	for suffix, solve := range map[string]func(c *Context, a, rhs matrix) matrix{
		"": (*Context).solve, "_spd": (*Context).solveSymmetric, "_tri_low": (*Context).solveLower,
	} {
		for _, side := range []string{"vector", "matrix"} {
			ofMatrices(side+" mdivide_left"+suffix+"(matrix, "+side+")", func(c *Context, x []matrix) matrix { return solve(c, x[0], x[1]) })
		}
		for _, side := range []string{"row_vector", "matrix"} {
			ofMatrices(side+" mdivide_right"+suffix+"("+side+", matrix)", func(c *Context, x []matrix) matrix {
				if suffix == "_tri_low" { // With its rows and columns reversed, the transpose is lower triangular again.
					return reversed(solve(c, reversed(x[1].T()), reversed(x[0].T()))).T()
				}
				return solve(c, x[1].T(), x[0].T()).T()
			})
		}
	}
	for name, f := range map[string]func(c *Context, a matrix) matrix{
		"cholesky_decompose": (*Context).cholesky, "matrix_exp": (*Context).exponential, "generalized_inverse": (*Context).pseudoInverse,
		"tcrossprod": (*Context).gram, "symmetrize_from_lower_tri": (*Context).mirrored,
		"crossprod":                         func(c *Context, a matrix) matrix { return c.gram(a.T()) },
		"multiply_lower_tri_self_transpose": func(c *Context, a matrix) matrix { return c.gram(c.lowerTriangle(a)) },
		"inverse":                           func(c *Context, a matrix) matrix { return c.solve(a, c.identity(a.Rows)) },
		"inverse_spd":                       func(c *Context, a matrix) matrix { return c.mirrored(c.solveSymmetric(a, c.identity(a.Rows))) },
		"chol2inv":                          func(c *Context, l matrix) matrix { return c.mirrored(c.solveCholesky(l, c.identity(l.Rows))) },
	} {
		ofMatrices("matrix "+name+"(matrix)", func(c *Context, x []matrix) matrix { return f(c, x[0]) })
	}
	ofMatrices("matrix matrix_power(matrix, int)", func(c *Context, x []matrix) matrix { return c.power(x[0], c.count(x[1].X[0])) })
	ofMatrices("matrix matrix_exp_multiply(matrix, matrix)", func(c *Context, x []matrix) matrix { return c.product(c.exponential(x[0]), x[1]) })
	ofMatrices("matrix scale_matrix_exp_multiply(real, matrix, matrix)", func(c *Context, x []matrix) matrix {
		x[1].X = mapped(x[1].X, func(s Scalar) Scalar { return c.Mul(x[0].X[0], s) })
		return c.product(c.exponential(x[1]), x[2])
	})
	defineForms()
	defineDiagonals()
	defineDecompositions()
}

// reversed returns a matrix with its rows and its columns in the other order.
func reversed(m matrix) matrix {
	m.X = slices.Clone(m.X)
	slices.Reverse(m.X)
	return m
}

func defineForms() {
	ofScalar := func(signature string, f func(c *Context, x []matrix) Scalar) {
		ofMatrices("real "+signature, func(c *Context, x []matrix) matrix { return trace.Row(f(c, x)) })
	}
	for result, side := range map[string]string{"real": "vector", "matrix": "matrix"} {
		ofMatrices(result+" quad_form(matrix, "+side+")", func(c *Context, x []matrix) matrix { return c.quadraticForm(x[0], x[1]) })
		ofMatrices(result+" quad_form_sym(matrix, "+side+")", func(c *Context, x []matrix) matrix {
			c.requireSymmetric(x[0])
			form := c.quadraticForm(x[0], x[1])
			return c.symmetric(form.Rows, func(i, j int) Scalar { return c.Mul(c.Add(form.Row(i)[j], form.Row(j)[i]), trace.Const(0.5)) })
		})
	}
	ofScalar("trace(matrix)", func(c *Context, x []matrix) Scalar { return c.Sum(c.diagonal(x[0])) })
	ofScalar("trace_dot(matrix, matrix)", func(c *Context, x []matrix) Scalar { return c.traceOfProduct(x[0], x[1]) })
	ofScalar("trace_quad_form(matrix, vector|matrix)", func(c *Context, x []matrix) Scalar { return c.traceOfProduct(x[1].T(), c.product(x[0], x[1])) })
	ofScalar("trace_gen_quad_form(matrix, matrix, matrix)", func(c *Context, x []matrix) Scalar {
		return c.traceOfProduct(x[0], c.quadraticForm(x[1], x[2]))
	})
	ofScalar("log_determinant_spd(matrix)", func(c *Context, x []matrix) Scalar { return c.Mul(c.logDiagonal(c.cholesky(x[0])), trace.Const(2)) })
	for k, name := range []string{"determinant", "log_determinant"} {
		ofScalar(name+"(matrix)", func(c *Context, x []matrix) Scalar {
			c.square(x[0])
			return c.scalarKernel(name, func(b *builder, x []array) number {
				determinant, log := linalg.Determinant(b, x[0])
				return []number{determinant, log}[k]
			}, x[0])
		})
	}
}

func defineDiagonals() {
	const either = "vector|row_vector"
	define("matrix diag_pre_multiply("+either+", matrix)", func(c *Context, x []Value) Value { return MatrixOf(c.scaled(&x[0], x[1].Matrix(), nil)) })
	define("matrix diag_post_multiply(matrix, "+either+")", func(c *Context, x []Value) Value { return MatrixOf(c.scaled(nil, x[0].Matrix(), &x[1])) })
	define("matrix quad_form_diag(matrix, "+either+")", func(c *Context, x []Value) Value {
		m := x[0].Matrix()
		form := c.scaled(&x[1], m, &x[1])
		if slices.Equal(m.X, m.T().X) {
			form = c.mirrored(form)
		}
		return MatrixOf(form)
	})
	define("matrix add_diag(matrix, real|"+either+")", func(c *Context, x []Value) Value {
		sum, n := x[0].With(slices.Clone(x[0].X)), slices.Min(x[0].Dims)
		if len(x[1].Dims) > 0 && len(x[1].X) != n {
			c.Rejectf("the diagonal has %d elements, and the vector %d", n, len(x[1].X))
		}
		for i := range n {
			sum.Item(i).X[i] = c.Add(sum.Item(i).X[i], x[1].At(i))
		}
		return sum
	})
}

// decompose applies a kernel that gives matrices and vectors of those sizes.
func (c *Context) decompose(key any, a matrix, f func(b *builder, a array) []array, sizes ...[]int) Value {
	n := 0
	for _, dims := range sizes {
		n += c.Room(dims...)
	}
	all := c.kernel(key, 1, n, func(b *builder, x []array) array { return linalg.Flat(b, f(b, x[0])...) }, a).X
	var parts []Value
	for _, dims := range sizes {
		n := Count(dims)
		parts, all = append(parts, Value{Base: []Base{Vector, Matrix}[len(dims)-1], Dims: dims, X: all[:n:n]}), all[n:]
	}
	return TupleOf(parts...)
}

func defineDecompositions() {
	for _, name := range []string{"qr", "qr_thin"} {
		tuple(name, func(c *Context, x []Value) Value {
			a := x[0].Matrix()
			k := map[string]int{"qr": a.Rows, "qr_thin": min(a.Rows, a.Cols)}[name]
			return c.decompose(name, a, func(b *builder, a array) []array {
				q, r := linalg.QR(b, a, k)
				return []array{q, r}
			}, []int{a.Rows, k}, []int{k, a.Cols})
		}, [2]string{"matrix", name + "_Q"}, [2]string{"matrix", name + "_R"})
	}
	tuple("eigendecompose_sym", func(c *Context, x []Value) Value {
		a := x[0].Matrix()
		c.requireSymmetric(a)
		if a.Rows > 4*few && trace.AllKnown(a.X) {
			return c.largeEigen(a)
		}
		return c.decompose("eigen", a, func(b *builder, a array) []array {
			values, vectors := linalg.SymmetricEigen(b, a)
			return []array{vectors, values}
		}, x[0].Dims, []int{a.Rows})
	}, [2]string{"matrix", "eigenvectors_sym"}, [2]string{"vector", "eigenvalues_sym"})
	tuple("svd", (*Context).svd, [2]string{"matrix", "svd_U"}, [2]string{"vector", "singular_values"}, [2]string{"matrix", "svd_V"})
}

func (c *Context) svd(x []Value) Value {
	a, k := x[0].Matrix(), slices.Min(x[0].Dims)
	return c.decompose("svd", a, func(b *builder, a array) []array {
		u, values, v := linalg.SVD(b, a)
		return []array{u, values, v}
	}, []int{a.Rows, k}, []int{k}, []int{a.Cols, k})
}

// largeEigen is for data such as a map's neighbours, whose size would make Jacobi's method too slow.
func (c *Context) largeEigen(a matrix) Value {
	var eigen mat.EigenSym
	var vectors mat.Dense
	if !eigen.Factorize(mat.NewSymDense(a.Rows, trace.Floats(a.X)), true) {
		c.Rejectf("the matrix has no eigenvalues; check that its elements are finite")
	}
	eigen.VectorsTo(&vectors)
	columns := c.matrix(a.Rows, a.Cols, func(i, j int) Scalar { return trace.Const(vectors.At(i, j)) })
	return TupleOf(MatrixOf(columns), Sequence(Vector, trace.Consts(eigen.Values(nil))))
}
