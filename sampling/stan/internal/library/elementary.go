package library

// The functions of scalars, which apply to each element of a container too.

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/special"
)

// The types of lane code.
type (
	builder = lanes.Builder
	number  = lanes.Value
	array   = lanes.Array
)

var unaryFunctions = map[string]func(b *builder, x number) number{
	"floor": (*builder).Floor, "round": special.Round, "trunc": special.Trunc, "cbrt": special.Cbrt,
	"ceil":       func(b *builder, x number) number { return b.Sub(b.Const(0), b.Floor(b.Neg(x))) },
	"step":       func(b *builder, x number) number { return b.Select(b.Below(x, 0), b.Const(0), b.Const(1)) },
	"inv_sqrt":   func(b *builder, x number) number { return b.Div(b.Const(1), b.Sqrt(x)) },
	"inv_square": func(b *builder, x number) number { return b.Div(b.Const(1), b.Mul(x, x)) },

	"exp2": special.Exp2, "expm1": special.Expm1, "log1p": special.Log1p, "log1p_exp": special.Log1pExp, "log1m_exp": special.Log1mExp,
	"log2":  func(b *builder, x number) number { return special.ToBase(b, b.Log(x), 2) },
	"log10": func(b *builder, x number) number { return special.ToBase(b, b.Log(x), 10) },
	"log1m": func(b *builder, x number) number { return special.Log1p(b, b.Neg(x)) },

	"sin": special.Sin, "cos": special.Cos, "tan": special.Tan, "asin": special.Asin, "acos": special.Acos, "atan": special.Atan,
	"sinh": special.Sinh, "cosh": special.Cosh, "tanh": special.Tanh, "asinh": special.Asinh, "acosh": special.Acosh, "atanh": special.Atanh,

	"logit": special.Logit, "inv_logit": special.InvLogit, "log_inv_logit": special.LogInvLogit,
	"log1m_inv_logit": func(b *builder, x number) number { return b.Neg(special.Log1pExp(b, x)) },
	"inv_cloglog":     func(b *builder, x number) number { return b.Neg(special.Expm1(b, b.Neg(b.Exp(x)))) },

	"erf": special.Erf, "erfc": special.Erfc, "Phi": special.Phi, "inv_Phi": special.InvPhi,
	"std_normal_qf": special.InvPhi, "std_normal_log_qf": special.InvLogPhi,
	"inv_erfc": func(b *builder, x number) number {
		return b.Mul(special.InvPhi(b, b.Mul(x, b.Const(0.5))), b.Const(-1/math.Sqrt2))
	},
	"Phi_approx": func(b *builder, x number) number {
		return special.InvLogit(b, b.Mul(x, b.MulAdd(b.Mul(x, x), b.Const(0.07056), b.Const(1.5976))))
	},

	"lgamma": special.Lgamma, "tgamma": special.Gamma, "digamma": special.Digamma, "trigamma": special.Trigamma,
	"lambert_w0": special.LambertW0, "lambert_wm1": special.LambertWm1,
}

var binaryFunctions = map[string]func(b *builder, x, y number) number{
	"fmod": special.Mod, "hypot": special.Hypot, "atan2": special.Atan2, "owens_t": special.OwensT,
	"fmin": func(b *builder, x, y number) number { return b.Select(lanes.IsNaN(y), x, b.Min(x, y)) },
	"fmax": func(b *builder, x, y number) number { return b.Select(lanes.IsNaN(y), x, b.Max(x, y)) },
	"fdim": func(b *builder, x, y number) number { return b.Max(b.Const(0), b.Sub(x, y)) },

	"log_diff_exp": special.LogDiffExp,
	"lmultiply": func(b *builder, x, y number) number {
		return b.Mul(x, b.Log(b.Select(b.Equals(b.Add(b.Abs(x), b.Abs(y)), 0), b.Const(1), y)))
	},
	"log_inv_logit_diff": func(b *builder, x, y number) number {
		return b.Add(b.Sub(special.LogInvLogit(b, x), special.Log1pExp(b, y)), special.Log1mExp(b, b.Sub(y, x)))
	},

	"lbeta": special.LogBeta, "lchoose": special.LogChoose, "log_modified_bessel_first_kind": special.LogBesselI,
	"beta":                  func(b *builder, x, y number) number { return b.Exp(special.LogBeta(b, x, y)) },
	"log_rising_factorial":  logGammaRatio,
	"log_falling_factorial": func(b *builder, x, n number) number { return b.Neg(logGammaRatio(b, b.Add(x, b.Const(1)), b.Neg(n))) },
	"gamma_p":               func(b *builder, a, x number) number { return family("gamma").CDF(b, x, a, b.Const(1)) },
	"gamma_q":               func(b *builder, a, x number) number { return b.Exp(family("gamma").LogCCDF(b, x, a, b.Const(1))) },
	"hypergeometric_1F0":    func(b *builder, a, z number) number { return special.Pow(b, b.Sub(b.Const(1), z), b.Neg(a)) },
}

// logGammaRatio returns lgamma(x + n) - lgamma(x), for an n of either sign.
func logGammaRatio(b *builder, x, n number) number {
	falls := b.Below(n, 0)
	y := special.LogRising(b, b.Select(falls, b.Add(x, n), x), b.Select(falls, b.Neg(n), n))
	return b.Select(falls, b.Neg(y), y)
}

func family(name string) *dist.Family {
	f, _ := dist.Named(name)
	return f
}

func ternary(name string, f func(b *builder, x, y, z number) number) *trace.Op {
	return &trace.Op{Name: name, Lanes: func(b *builder, x ...number) number { return f(b, x[0], x[1], x[2]) }}
}

// The ops that other functions use too.
var (
	absOp       = ranged(trace.Unary("abs", (*builder).Abs))
	lgammaOp    = ranged(trace.Unary("lgamma", special.Lgamma))
	logSumExpOp = trace.Binary("log_sum_exp", special.LogSumExp)
	powOp       = ranged(trace.Binary("pow", special.Pow))
)

func init() {
	for name, f := range unaryFunctions {
		scalar("real "+name+"(real)", trace.Unary(name, f))
	}
	for name, f := range binaryFunctions {
		scalar("real "+name+"(real, real)", trace.Binary(name, f))
	}
	for name, x := range map[string]float64{
		"pi": math.Pi, "e": math.E, "sqrt2": math.Sqrt2, "log2": math.Ln2, "log10": math.Ln10, "machine_precision": 0x1p-52,
		"not_a_number": math.NaN(), "positive_infinity": math.Inf(1), "negative_infinity": math.Inf(-1),
	} {
		elementwise("real "+name+"()", func(*Context, []Scalar) Scalar { return trace.Const(x) })
	}
	defineArithmetic()
	defineOfInts()
	defineIncompleteBeta()
}

func defineArithmetic() {
	elementwise("real sqrt(real)", func(c *Context, x []Scalar) Scalar { return c.Sqrt(x[0]) })
	elementwise("real exp(real)", func(c *Context, x []Scalar) Scalar { return c.Exp(x[0]) })
	elementwise("real log(real)", func(c *Context, x []Scalar) Scalar { return c.Log(x[0]) })
	elementwise("real square(real)", func(c *Context, x []Scalar) Scalar { return c.Mul(x[0], x[0]) })
	elementwise("real inv(real)", func(c *Context, x []Scalar) Scalar { return c.Div(trace.One, x[0]) })
	elementwise("real fma(real, real, real)", func(c *Context, x []Scalar) Scalar { return c.Add(c.Mul(x[0], x[1]), x[2]) })
	elementwise("int abs(int)", func(c *Context, x []Scalar) Scalar { return c.abs(x[0]) })
	elementwise("real abs(real)", func(c *Context, x []Scalar) Scalar { return c.abs(x[0]) })
	elementwise("real pow(real, real)", func(c *Context, x []Scalar) Scalar {
		if trace.AllKnown(x) {
			return trace.Const(math.Pow(x[0].Float(), x[1].Float()))
		}
		return c.Apply(powOp, x...)
	})
	scalar("real log_sum_exp(real, real)", logSumExpOp)
	scalar("real log_mix(real, real, real)", ternary("log_mix", special.LogMix))
}

func (c *Context) abs(x Scalar) Scalar {
	if x.Known() {
		return trace.Const(math.Abs(x.Float()))
	}
	return c.Apply(absOp, x)
}

// defineOfInts has the functions that take or give an int.
func defineOfInts() {
	elementwise("int int_step(real)", func(c *Context, x []Scalar) Scalar { return c.Less(trace.Zero, x[0]) })
	elementwise("int is_nan(real)", func(c *Context, x []Scalar) Scalar { return c.Not(c.Equal(x[0], x[0])) })
	elementwise("int is_inf(real)", func(c *Context, x []Scalar) Scalar { return c.Equal(c.abs(x[0]), trace.Const(math.Inf(1))) })
	elementwise("int min(int, int)", func(c *Context, x []Scalar) Scalar { return c.Min(x[0], x[1]) })
	elementwise("int max(int, int)", func(c *Context, x []Scalar) Scalar { return c.Max(x[0], x[1]) })
	scalar("int choose(int, int)", trace.Binary("choose", func(b *builder, n, k number) number {
		return b.Select(lanes.IsLess(n, k), b.Const(0), special.Round(b, b.Exp(special.LogChoose(b, n, k))))
	}))
	scalar("real ldexp(real, int)", trace.Binary("ldexp", func(b *builder, x, n number) number { return b.Mul(x, special.Exp2(b, n)) }))
	scalar("real binary_log_loss(int, real)", trace.Binary("binary_log_loss", func(b *builder, y, p number) number {
		defer b.DoubtBranches()()
		return b.Neg(b.Select(b.Equals(y, 0), special.Log1p(b, b.Neg(p)), b.Log(p)))
	}))
	scalar("real modified_bessel_second_kind(int, real)", trace.Binary("modified_bessel_second_kind", special.BesselK))
	scalar("real modified_bessel_first_kind(int, real)", trace.Binary("modified_bessel_first_kind", func(b *builder, n, x number) number {
		y := b.Exp(special.LogBesselI(b, b.Abs(n), b.Abs(x)))
		return b.Select(b.Below(b.Mul(special.Mod(b, b.Abs(n), b.Const(2)), x), 0), b.Neg(y), y)
	}))
	elementwise("real lmgamma(int, real)", func(c *Context, x []Scalar) Scalar {
		n := c.count(x[0])
		sum := trace.Const(float64(n*(n-1)) / 4 * math.Log(math.Pi))
		for j := range n {
			sum = c.Add(sum, c.Apply(lgammaOp, c.Sub(x[1], trace.Const(float64(j)/2))))
		}
		return sum
	})
	for name, step := range map[string]float64{"rising_factorial": 1, "falling_factorial": -1} {
		factorial := func(c *Context, x []Scalar) Scalar {
			product := trace.One
			for j := range c.count(x[1]) {
				product = c.Mul(product, c.Add(x[0], trace.Const(step*float64(j))))
			}
			return product
		}
		elementwise("int "+name+"(int, int)", factorial)
		elementwise("real "+name+"(real, int)", factorial)
	}
}

// count returns a known int that is neither negative nor vast.
func (c *Context) count(x Scalar) int { return c.Room(int(c.Known(x))) }

func defineIncompleteBeta() {
	beta := family("beta")
	scalar("real inc_beta(real, real, real)", ternary("inc_beta", func(b *builder, p, q, x number) number {
		defer b.DoubtBranches()() // A shape of 0 puts all the mass at one end.
		return b.Select(b.Equals(p, 0), b.Const(1), b.Select(b.Equals(q, 0), b.Const(0), beta.CDF(b, x, p, q)))
	}))
	scalar("real inv_inc_beta(real, real, real)", ternary("inv_inc_beta", func(b *builder, p, q, u number) number {
		// The root of u - F(x) = 0 moves as that does, over the density.
		x := b.Detach(beta.Quantile(b, u, p, q))
		return b.Primitive(x, []number{b.Sub(u, beta.CDF(b, x, p, q))}, func(int) number { return b.Exp(b.Neg(beta.LogKernel(b, x, p, q))) })
	}))
}
