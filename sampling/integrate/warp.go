package integrate

import (
	"math"
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
)

// warp is a Cauchy distribution cut to a range. It maps (0, 1) smoothly onto a finite or an infinite
// range, and its tails are so heavy that a poor centre or scale costs variance but loses no mass.
//
// In many dimensions those tails waste nearly every point. So a light warp takes the
// asinh of the Cauchy variable, which has the density sech(z)/π and exponential tails.
type warp struct {
	centre, scale, low, high float64
	light                    bool
}

// angles returns the angle whose tangent gives the low end, and that from there to the high end.
func (w warp) angles() (first, width float64) {
	low, high := (w.low-w.centre)/w.scale, (w.high-w.centre)/w.scale
	if w.light {
		low, high = math.Sinh(low), math.Sinh(high)
	}
	return math.Atan(low), math.Atan(high) - math.Atan(low)
}

// stretch is proportional to the mean of 1/density, under a normal distribution with that
// mean and variance. For a warp that is not light, it is so under any such distribution.
func (w warp) stretch(mean, variance float64) float64 {
	z, spread := (mean-w.centre)/w.scale, variance/w.scale/w.scale
	if w.light {
		return math.Cosh(z) * math.Exp(spread/2)
	}
	return 1 + z*z + spread
}

// weight is the mean of 1/density itself.
func (w warp) weight(mean, variance float64) float64 {
	_, width := w.angles()
	return width * w.scale * w.stretch(mean, variance)
}

// best returns the warp of the same range that has the least weight.
func (w warp) best(mean, variance float64) warp {
	best, trial, sd := w, w, math.Sqrt(variance)
	least := w.weight(mean, variance)
	// The mean and sd themselves are best for the whole line. A bound draws the centre to it.
	for shift := -4.0; shift <= 4; shift += 0.5 {
		for power := -2.0; power <= 4; power += 0.25 {
			trial.centre, trial.scale = min(max(mean+shift*sd, w.low), w.high), sd*math.Exp2(power)
			if weight := trial.weight(mean, variance); weight < least {
				best, least = trial, weight
			}
		}
	}
	return best
}

// plainWarps returns warps of that scale for an infinite range, and almost flat ones for a finite range.
func (a *axis) plainWarps(scale float64, light bool) []warp {
	w := warp{scale: scale, light: light && a.infinite()}
	w.low, w.high = a.span()
	switch {
	case !a.infinite():
		w.centre, w.scale = w.low+(w.high-w.low)/2, min(1024*(w.high-w.low), math.MaxFloat64)
	case numeric.Finite(w.low):
		w.centre = w.low
	case numeric.Finite(w.high):
		w.centre = w.high
	}
	return slices.Repeat([]warp{w}, a.size())
}

// warpTable has a row for each warp, for [applyWarp].
func (a *axis) warpTable(b *lanes.Builder) lanes.Array {
	var rows []float64
	for _, w := range a.warps {
		first, width := w.angles()
		rows = append(rows, w.centre, w.scale, first/(2*math.Pi), width/(2*math.Pi), width*w.scale)
	}
	return b.Table(len(a.warps), 5, rows)
}

// applyWarp returns the quantile of u, and the log of its derivative.
func applyWarp(b *lanes.Builder, row lanes.Array, light bool, u lanes.Value) (t, logSlope lanes.Value) {
	centre, scale, first, width, slope := columns(row)
	sin, cos := b.SinCosTurns(b.MulAdd(u, width, first))
	secant := b.Div(b.Const(1), b.Max(cos, b.Const(0x1p-54)))
	z, stretch := b.Mul(sin, secant), b.Mul(secant, secant)
	if light {
		size := b.Log(b.Add(b.Abs(z), secant))
		z, stretch = b.Select(lanes.IsLess(z, b.Const(0)), b.Neg(size), size), secant
	}
	return b.MulAdd(z, scale, centre), b.Log(b.Mul(slope, stretch))
}

// logSlopeAt returns the same log at any t, for a warp that is not light.
func logSlopeAt(b *lanes.Builder, row lanes.Array, t lanes.Value) lanes.Value {
	centre, scale, _, _, slope := columns(row)
	z := b.Div(b.Sub(t, centre), scale)
	return b.Log(b.Mul(slope, b.MulAdd(z, z, b.Const(1))))
}

func columns(row lanes.Array) (centre, scale, first, width, slope lanes.Value) {
	at := func(i int) lanes.Value { return row.Get(lanes.I(i)) }
	return at(0), at(1), at(2), at(3), at(4)
}
