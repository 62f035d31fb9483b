package main

import "math"

// exp2 returns 2^x, with x clamped to ±100 so that no result is subnormal.
func (g gen) exp2(x Vec) Vec {
	return g.exp2Within(g.Do(Min, g.Const(100), g.Do(Max, g.Const(-100), x)))
}

// exp2Within is exp2 for an x that needs no clamp. It overwrites x.
func (g gen) exp2Within(x Vec) Vec {
	whole := g.Round(x)
	g.Update(Sub, x, whole)
	// This is the minimax polynomial on ±½ that is exact at 0. It is right to 1 part in 10⁷.
	y := g.Copy(g.Const(0.0013264731))
	for _, c := range []float64{0.00967151276, 0.0555073373, 0.240222421, 0.693146978, 1} {
		y = g.MulAdd(y, x, g.Const(c))
	}
	g.Update(Ldexp, y, whole)
	return y
}

// inverseSigmoid returns 1 + e^-x.
func (g gen) inverseSigmoid(x Vec) Vec {
	return g.Do(Add, g.exp2(g.Do(Mul, x, g.Const(-math.Log2E))), g.Const(1))
}

func (g gen) silu(x Vec) Vec { return g.Do(Div, x, g.inverseSigmoid(x)) }

// siluSlope returns s·(1 + x·(1 - s)), where s is the sigmoid of x.
func (g gen) siluSlope(x Vec) Vec {
	s := g.Do(Div, g.Const(1), g.inverseSigmoid(x))
	slope := g.Do(Sub, g.Const(1), s)
	slope = g.MulAdd(slope, x, g.Const(1))
	return g.Do(Mul, slope, s)
}

// gelu is x·Φ(x). The tail of the normal
// distribution is formula 26.2.17 of Abramowitz and Stegun, which is right to 7.5e-8.
func (g gen) gelu(x Vec) (value, slope func() Vec) {
	size := g.Do(Max, g.Do(Sub, g.Const(0), x), x)
	t := g.Copy(g.Const(0.2316419))
	t = g.MulAdd(t, size, g.Const(1))
	t = g.Do(Div, g.Const(1), t)
	// The floor keeps later products clear of subnormals.
	exponent := g.Do(Mul, g.Do(Mul, x, x), g.Const(-math.Log2E/2))
	density := g.Do(Mul, g.exp2(g.Do(Max, g.Const(-40), exponent)), g.Const(1/math.Sqrt(2*math.Pi)))
	ratio := g.Copy(g.Const(1.330274429)) // of the tail to the density
	for _, c := range []float64{-1.821255978, 1.781477937, -0.356563782, 0.319381530} {
		ratio = g.MulAdd(ratio, t, g.Const(c))
	}
	g.Update(Mul, ratio, t)
	value = func() Vec { return g.Do(Sub, g.Do(Max, g.Const(0), x), g.Do(Mul, g.Do(Mul, size, ratio), density)) }
	return value, func() Vec {
		// The slope less ½ is odd, and x and its size differ only in the sign bit.
		above := g.Do(Sub, size, ratio)
		above = g.MulAdd(above, density, g.Const(0.5))
		return g.Do(Add, g.Do(WordXor, above, g.Do(WordXor, x, size)), g.Const(0.5))
	}
}

// tanhGELU is x·sigmoid(x·(a + b·x²)). The ceiling on the exponent keeps later products clear of subnormals.
func (g gen) tanhGELU(x Vec) (value, slope func() Vec) {
	const a = 2 * math.Sqrt2 / math.SqrtPi
	const b = 0.044715 * a
	square := g.Do(Mul, x, x)
	exponent := g.MulAdd(g.Copy(square), g.Const(-b*math.Log2E), g.Const(-a*math.Log2E))
	inverse := g.Do(Add, g.exp2(g.Do(Min, g.Const(40), g.Do(Mul, exponent, x))), g.Const(1))
	return func() Vec { return g.Do(Div, x, inverse) }, func() Vec {
		s := g.Do(Div, g.Const(1), inverse)
		steepness := g.Do(Mul, g.MulAdd(square, g.Const(3*b), g.Const(a)), x)
		return g.Do(Mul, g.MulAdd(steepness, g.Do(Sub, g.Const(1), s), g.Const(1)), s)
	}
}

// relu's slope is a steep ramp, since the machines have no comparison. It reaches 1 at the least normal number.
func (g gen) relu(x Vec) (value, slope func() Vec) {
	y := g.Do(Max, g.Const(0), x)
	return func() Vec { return y }, func() Vec { return g.Do(Min, g.Const(1), g.Do(Mul, y, g.Const(0x1p126))) }
}
