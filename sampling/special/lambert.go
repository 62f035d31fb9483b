package special

// Lambert's W solves w·eʷ = x. A guess is refined by the fourth-order step of Fritsch, Shafer and Crowley (1973):
//
//	w ← w·(1 + z/(1 + w)·(q - z)/(q - 2z)),  where z = log(x/w) - w and q = 2·(1 + w)·(1 + w + 2z/3)

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// LambertW0 is the branch above -1, for x from -1/e on.
func LambertW0(b *lanes.Builder, x lanes.Value) lanes.Value {
	log := Log1p(b, x)
	guess := b.MulSub(log, b.Div(Log1p(b, log), b.Add(log, b.Const(2))), log)
	w := lambert(b, x, guess, 1)
	w = b.Select(b.Equals(x, 0), x, b.Select(b.Equals(x, math.Inf(1)), x, w))
	return withLambertSlope(b, w, x)
}

// LambertWm1 is the branch below -1, for x from -1/e to 0.
func LambertWm1(b *lanes.Builder, x lanes.Value) lanes.Value {
	log := b.Log(b.Neg(x))
	logLog := b.Log(b.Neg(log))
	w := lambert(b, x, b.Add(b.Sub(log, logLog), b.Div(logLog, log)), -1)
	return withLambertSlope(b, b.Select(b.Equals(x, 0), log, w), x)
}

func withLambertSlope(b *lanes.Builder, w, x lanes.Value) lanes.Value {
	return withSlope(b, w, x, func() lanes.Value { return reciprocal(b, b.Add(x, b.Exp(w))) })
}

// lambert refines a guess. Near the branch point it starts from the series in √(2·(e·x + 1)), on the given side.
func lambert(b *lanes.Builder, x, guess lanes.Value, side float64) lanes.Value {
	one := b.Const(1)
	p := b.Sqrt(b.Mul(b.Add(x, b.Const(1/math.E)), b.Const(2*math.E)))
	series := Polynomial(b, b.Mul(p, b.Const(side)), []float64{-1, 1, -1.0 / 3, 11.0 / 72, -43.0 / 540})
	w := b.Select(b.Below(x, -0.25), series, guess)
	for range 3 {
		z, more := b.Sub(b.Log(b.Div(x, w)), w), b.Add(w, one)
		q := b.Mul(b.Add(more, more), b.MulAdd(z, b.Const(2.0/3), more))
		w = b.MulAdd(w, b.Div(b.Mul(z, b.Sub(q, z)), b.Mul(more, b.MulSub(z, b.Const(2), q))), w)
	}
	return b.Select(b.Below(p, 1e-3), series, w)
}
