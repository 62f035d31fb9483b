package library

// The covariance functions of Gaussian processes (Rasmussen and Williams 2006, chapter 4). With r the distance over the length scale:
//
//	exp_quad  σ²·exp(-r²/2)                  matern32  σ²·(1 + s)·exp(-s),         where s = √3·r
//	exponential  σ²·exp(-r)                  matern52  σ²·(1 + s + s²/3)·exp(-s),  where s = √5·r
//	periodic  σ²·exp(-2·sin²(π·d/p)/l²)      dot_prod  σ² + x·y

import (
	"math"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/special"
)

// matern returns the op of a variance, the inverse of a length scale, and a squared distance.
func matern(name string, smoothness float64, polynomial ...float64) *trace.Op {
	return ternary(name, func(b *builder, variance, over, squared number) number {
		s := b.Mul(distanceOf(b, squared), b.Mul(over, b.Const(math.Sqrt(2*smoothness))))
		return b.Mul(b.Mul(variance, special.Polynomial(b, s, polynomial)), b.Exp(b.Neg(s)))
	})
}

// distanceOf is a square root that has a derivative where two points meet.
func distanceOf(b *builder, squared number) number { return b.Sqrt(b.Max(b.Const(1e-300), squared)) }

var stationary = []*trace.Op{
	ternary("gp_exp_quad_cov", func(b *builder, variance, over, squared number) number {
		return b.Mul(variance, b.Exp(b.Mul(squared, b.Mul(b.Mul(over, over), b.Const(-0.5)))))
	}),
	matern("gp_exponential_cov", 0.5, 1), matern("gp_matern32_cov", 1.5, 1, 1), matern("gp_matern52_cov", 2.5, 1, 1, 1.0/3),
}

var periodicOp = &trace.Op{Name: "gp_periodic_cov", Lanes: func(b *builder, x ...number) number {
	variance, over, squared, period := x[0], x[1], x[2], x[3]
	sin := b.Mul(special.Sin(b, b.Mul(distanceOf(b, squared), b.Div(b.Const(math.Pi), period))), over)
	return b.Mul(variance, b.Exp(b.Mul(b.Mul(sin, sin), b.Const(-2))))
}}

// covariances returns a function of each pair from one or two arrays of points.
func (c *Context) covariances(points []Value, f func(x, y Value) Scalar) Value {
	x, y := points[0], points[len(points)-1]
	pair := func(i, j int) Scalar { return f(x.Item(i), y.Item(j)) }
	if len(points) == 1 {
		return MatrixOf(c.symmetric(x.Dims[0], pair))
	}
	return MatrixOf(c.matrix(x.Dims[0], y.Dims[0], pair))
}

func (c *Context) requirePositive(what string, x ...Scalar) { c.requireIn(aboveZero, what, x...) }

// stationary takes n arrays of points, the magnitude, the length scale or one for each dimension, and any more of the op's arguments.
func (c *Context) stationary(op *trace.Op, x []Value, n int) Value {
	magnitude, length := x[n].X[0], x[n+1]
	c.requirePositive("the magnitude", magnitude)
	c.requirePositive("the length scale", length.X...)
	args := []Scalar{c.Mul(magnitude, magnitude), trace.One, trace.Zero}
	overs := length.Map(func(l Scalar) Scalar { return c.Div(trace.One, l) })
	if len(length.Dims) == 0 {
		args[1] = overs.X[0]
	}
	for _, period := range x[n+2:] {
		c.requirePositive("the period", period.X[0])
		args = append(args, period.X[0])
	}
	return c.covariances(x[:n], func(x, y Value) Scalar {
		gaps := c.differences(x, y)
		if len(length.Dims) > 0 {
			gaps = c.Each([]Value{x.With(gaps), overs}, func(x []Scalar) Scalar { return c.Mul(x[0], x[1]) }).X
		}
		args[2] = c.Dot(gaps, gaps)
		return c.Apply(op, args...)
	})
}

func init() {
	for _, points := range []string{"real[]", "vector[]", "row_vector[]"} {
		for more, sets := range []string{points, points + ", " + points} {
			n, lengths := 1+more, "real|real[]"
			if points == "real[]" {
				lengths = "real"
			}
			for _, op := range stationary {
				define("matrix "+op.Name+"("+sets+", real, "+lengths+")", func(c *Context, x []Value) Value { return c.stationary(op, x, n) })
			}
			define("matrix gp_periodic_cov("+sets+", real, real, real)", func(c *Context, x []Value) Value { return c.stationary(periodicOp, x, n) })
			define("matrix gp_dot_prod_cov("+sets+", real)", func(c *Context, x []Value) Value {
				variance := c.Mul(x[n].X[0], x[n].X[0])
				return c.covariances(x[:n], func(x, y Value) Scalar {
					c.SameSizes(x, y)
					return c.Add(variance, c.Dot(x.X, y.X))
				})
			})
		}
	}
}
