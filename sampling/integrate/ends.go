package integrate

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// Much of an integral often lies at an end of a coordinate: at a singularity, in a long tail, or at the start of a
// range that is far too wide. Even points then converge slowly, and their spread hides the error.

// crowd maps u to u⁴/(u⁴ + (1 - u)⁴), and returns the log of the slope. That bounds the terms of x^-0.75.
func crowd(b *lanes.Builder, u lanes.Value) (t, logSlope lanes.Value) {
	square := func(x lanes.Value) lanes.Value { return b.Mul(x, x) }
	v := b.Sub(b.Const(1), u)
	rising, both := square(square(u)), b.Mul(u, v)
	over := b.Div(b.Const(1), b.Add(rising, square(square(v))))
	slope := b.Mul(b.Mul(both, b.Const(4)), square(b.Mul(both, over)))
	return b.Min(b.Mul(rising, over), b.Const(1-0x1p-53)), b.Log(slope)
}

// nearness is 1 or 0, for whether a point is in the blur of an end, and so near a
// finite bound, lower or upper, that a difference such as 1 - cos(x) may cancel to 0.
type nearness struct {
	blurred    lanes.Value
	cancelling [2]lanes.Value
}

// crowd moves each coordinate of a point.
func (s *space) crowd(b *lanes.Builder, unit lanes.Array) (moved lanes.Array, logWeight lanes.Value, near nearness) {
	const cancelling = 1e-7
	moved, logWeight, near = b.NewArray(1, s.dim), b.Const(0), nearness{b.Const(0), [2]lanes.Value{b.Const(0), b.Const(0)}}
	mark := func(flag *lanes.Value, gap lanes.Value, limit float64) {
		*flag = b.Select(lanes.IsLess(gap, b.Const(limit)), b.Const(1), *flag)
	}
	for _, a := range s.axes {
		low, high := a.Low, a.High
		if a.Distribution != nil {
			low, high = support(a.Distribution)
		}
		for j := a.first; j < a.first+a.size(); j++ {
			t, logSlope := crowd(b, unit.Get(lanes.I(j)))
			moved.Put(lanes.I(j), t)
			logWeight = b.Add(logWeight, logSlope)
			for end, gap := range []lanes.Value{t, b.Sub(b.Const(1), t)} {
				if mark(&near.blurred, gap, a.blur()); finite([]float64{low, high}[end]) {
					mark(&near.cancelling[end], gap, cancelling)
				}
			}
		}
	}
	return moved, logWeight, near
}

// endSums has the size of the blurred terms. Then for each bound it has that of the cancelling ones, and how many were 0.
type endSums [5]float64

func (near nearness) add(b *builder, sums field, term lanes.Value) {
	size, vanished := b.Abs(term), b.Select(lanes.IsEqual(term, b.Const(0)), b.Const(1), b.Const(0))
	sums.put(0, b.MulAdd(size, near.blurred, sums.get(0)))
	for end, cancelling := range near.cancelling {
		sums.put(1+2*end, b.MulAdd(size, cancelling, sums.get(1+2*end)))
		sums.put(2+2*end, b.MulAdd(vanished, cancelling, sums.get(2+2*end)))
	}
}

// blurred returns the size of the terms that rounding may have spoilt.
func (s endSums) blurred() float64 { return s[0] + s[1]*min(s[2], 1) + s[3]*min(s[4], 1) }

// blur returns how near to an end of the unit interval rounding moves a point by a noticeable part of its distance.
func (a *axis) blur() float64 {
	low, high := a.span()
	coarseness := 1.0
	if !a.infinite() {
		coarseness = max(coarseness, max(-low, high)/(high-low))
	}
	for _, w := range a.warps {
		coarseness = max(coarseness, math.Abs(w.centre)/w.scale)
	}
	return 0x1p-48 * coarseness
}
