package main

import "math"

// exp2 returns 2^x, with x clamped to ±100 so that no result is subnormal.
func (g gen) exp2(x Vec) Vec {
	x = g.Do(Min, g.Const(100), g.Do(Max, g.Const(-100), x))
	whole := g.Round(x)
	g.Update(Sub, x, whole)
	// On ±½, the Taylor series of this degree is right to 2 parts in 10⁷.
	const degree = 6
	coefficient := func(n float64) Vec { return g.Const(math.Pow(math.Ln2, n) / math.Gamma(n+1)) }
	y := g.Copy(coefficient(degree))
	for n := degree - 1.0; n >= 0; n-- {
		g.MulAdd(y, x, coefficient(n))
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
	g.MulAdd(slope, x, g.Const(1))
	return g.Do(Mul, slope, s)
}
