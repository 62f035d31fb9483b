package integrate

import (
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// Much of an integral often lies at an end of a coordinate: at a singularity, in a long tail, or at the start of a
// range that is far too wide. Even points then converge slowly, and their spread hides the error.

// crowd is the sigmoidal transformation of u to u⁴/(u⁴ + (1 - u)⁴), and returns the log of the slope. That bounds the terms of x^-0.75.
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
	const cancelling = 1e-7 // where x²/2 is some tens of units in the last place of 1
	zero := b.Const(0)
	moved, logWeight, near = b.NewArray(1, s.dim), zero, nearness{zero, [2]lanes.Value{zero, zero}}
	mark := func(flag *lanes.Value, gap lanes.Value, limit float64) {
		*flag = b.Select(b.Below(gap, limit), b.Const(1), *flag)
	}
	for _, a := range s.axes {
		low, high := a.support()
		for j := a.first; j < a.first+a.size(); j++ {
			t, logSlope := crowd(b, unit.Get(lanes.I(j)))
			moved.Put(lanes.I(j), t)
			logWeight = b.Add(logWeight, logSlope)
			for end, gap := range []lanes.Value{t, b.Sub(b.Const(1), t)} {
				mark(&near.blurred, gap, a.blur())
				if numeric.Finite([]float64{low, high}[end]) {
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
	size, vanished := b.Abs(term), b.Flag(b.Equals(term, 0))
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

// needsRescue reports whether the first n points of a Sobol run, which has no weights of the caller's, are ill placed.
func (r *run) needsRescue(n int) bool {
	const fewestPoints = 2048 // to fit a tail to
	const longTail = 0.3      // a Pareto k; from 1/3 the terms have no skewness, and their mean is far from normal
	return r.Method == Sobol && n >= fewestPoints && r.weights == nil && !r.proposes() &&
		(r.paretoK() > longTail && r.tailMatters() || r.doubts() != nil)
}

// rescue tries n points that crowd to the ends, and then n that are fitted to a peak.
// The run starts again with the first that leave no doubt, or else as it was.
func (r *run) rescue(ctx context.Context, n int) error {
	const mostCrowded = 3 // dimensions; in more, the weights cost more than they gain
	even, terms, glimpsed := r.space, r.terms, r.glimpsed
	doubtful := r.doubts() != nil
	blind := terms.effectiveSize() < 2 // so even points could not find a second region like the one that a rescue finds
	if even.dim <= mostCrowded {
		r.space = &space{even.axes, even.dim, true}
		r.glimpsed = glimpsed || blind
		if sound, err := r.try(ctx, n); sound || err != nil {
			return err
		}
	}
	if doubtful && !slices.ContainsFunc(r.Over, Variable.infinite) { // or else they have had their fit
		r.space = newSpace(r.Problem)
		if err := r.fitWarps(ctx, true); err != nil {
			return err
		}
		r.glimpsed = r.glimpsed || blind
		if sound, err := r.try(ctx, n); sound || err != nil {
			return err
		}
	}
	if r.space == even {
		return nil
	}
	r.space, r.terms, r.glimpsed = even, terms, glimpsed
	r.spent += r.done
	return r.scramble()
}

// try drops the points so far, takes n more, and reports whether they leave no doubt.
// A sum that leans on the blur of the ends is in doubt, or else rounding would give 1/(1 - x) an integral.
func (r *run) try(ctx context.Context, n int) (sound bool, err error) {
	const mostBlurred = 1e-3
	r.spent += r.done
	r.terms = newMonitor()
	if err = r.scramble(); err == nil {
		err = r.advance(ctx, n)
	}
	if isPointError(err) { // very near an end, even a sound integrand may round to 0/0
		return false, nil
	}
	return err == nil && r.doubts() == nil && r.ends.blurred() <= mostBlurred*r.terms.size, err
}
