package integrate

import (
	"math"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/special"
)

// space maps the unit cube onto a problem's variables.
type space struct {
	axes    []*axis
	dim     int
	crowded bool // to the ends of each coordinate
}

// axis is a variable, and how its elements are placed.
type axis struct {
	Variable
	first int    // of its coordinates
	warps []warp // one for each element, or none
}

func newSpace(p Problem) *space {
	s := &space{}
	for _, v := range p.Over {
		a := &axis{Variable: v, first: s.dim}
		if v.infinite() && v.Proposal == nil {
			a.warps = a.plainWarps(1, false)
		}
		s.axes = append(s.axes, a)
		s.dim += v.size()
	}
	return s
}

// volume returns the product of the widths of the finite ranges that have no proposal, and its log.
func (s *space) volume() (volume, log float64) {
	volume = 1
	for _, a := range s.axes {
		if a.Distribution == nil && a.Proposal == nil && !a.infinite() {
			width, n := a.High-a.Low, float64(a.size())
			volume, log = volume*math.Pow(width, n), log+n*math.Log(width)
		}
	}
	if !numeric.Finite(math.Log(volume)) { // the factors may be out of range when the product is not
		volume = math.Exp(log)
	}
	return volume, log
}

// point is a point in each lane.
type point struct {
	x         lanes.Array
	warped    lanes.Array // x, but with a distribution's variable as its probability
	logWeight lanes.Value // less the log of the volume
	ends      nearness    // if the space is crowded
}

// defended is the share of points that ignore the warps of finite ranges and distributions. It bounds the
// weights, so that a fitted proposal cannot hide a region that plain points would find (Hesterberg, 1995).
const defended = 0.2

// place maps a point of the unit cube. With draw, it draws from distributions, which is faster than finding quantiles.
func (s *space) place(in *builder, unit lanes.Array, draw bool) point {
	b := in.Builder
	p := point{x: b.NewArray(1, s.dim), warped: b.NewArray(1, s.dim), logWeight: b.Const(0)}
	if s.crowded {
		unit, p.logWeight, p.ends = s.crowd(b, unit)
	}
	defend, fitted := b.Below(in.random.Uniform(), defended), b.Const(0)
	for _, a := range s.axes {
		warps := a.warpTable(b)
		sample := func(d *dist.Distribution, u lanes.Value) lanes.Value {
			if draw && a.warps == nil {
				return d.Draw(b, in.random, d.Constants(b)...)
			}
			return d.Inverse(b, u)
		}
		logWeight := b.Reduce(a.size(), []lanes.Value{b.Const(0)}, func(j lanes.Index, sum []lanes.Value) {
			at := j.Plus(lanes.I(a.first))
			t, logWeight := a.stretch(b, warps.Row(j), unit.Get(at), defend)
			x := t
			if a.Proposal != nil {
				x, logWeight = a.weigh(b, sample(a.Proposal, unit.Get(at)))
			} else if a.Distribution != nil {
				x = sample(a.Distribution, t)
			}
			p.x.Put(at, x)
			p.warped.Put(at, t)
			sum[0] = b.Add(sum[0], logWeight)
		})[0]
		if a.Proposal != nil || a.infinite() {
			p.logWeight = b.Add(p.logWeight, logWeight)
		} else if a.warps != nil {
			fitted = b.Add(fitted, logWeight)
		}
	}
	if !b.Is(fitted, 0) {
		p.logWeight = b.Sub(p.logWeight, special.LogMix(b, b.Const(defended), b.Const(0), b.Neg(fitted)))
	}
	return p
}

// stretch maps u onto the span, and returns the log of the weight that a warp alone would give the result.
// For a finite span that is beside the weight of plain points.
func (a *axis) stretch(b *lanes.Builder, warp lanes.Array, u lanes.Value, defend lanes.Test) (t, logWeight lanes.Value) {
	if a.infinite() && a.warps != nil {
		t, logWeight = applyWarp(b, warp, a.warps[0].light, u)
		return a.inside(b, t), logWeight
	}
	low, high := a.span()
	t = b.MulAdd(u, b.Const(high-low), b.Const(low))
	if a.warps == nil {
		return a.inside(b, t), b.Const(0)
	}
	warped, _ := applyWarp(b, warp, false, u)
	t = a.inside(b, b.Select(defend, t, warped))
	return t, b.Sub(logSlopeAt(b, warp, t), b.Const(math.Log(high-low)))
}

// span returns the range that a warp acts on.
func (a *axis) span() (low, high float64) {
	if a.Distribution != nil {
		return 0, 1
	}
	return a.Low, a.High
}

// inside keeps rounding from putting x on a bound, where an integrand may be infinite.
func (a *axis) inside(b *lanes.Builder, x lanes.Value) lanes.Value {
	low, high := a.span()
	return b.Min(b.Const(math.Nextafter(high, low)), b.Max(b.Const(math.Nextafter(low, high)), x))
}

// weigh returns a proposed x, moved into the range for a Go function's sake, and its log-weight.
func (a *axis) weigh(b *lanes.Builder, x lanes.Value) (within, logWeight lanes.Value) {
	never := b.Const(math.Inf(-1))
	if a.Distribution != nil {
		within, logWeight = x, a.Distribution.LogDensity(b, x, a.Distribution.Constants(b)...)
	} else {
		within = a.inside(b, x)
		logWeight = b.Select(lanes.IsEqual(within, x), b.Const(0), never)
	}
	ratio := b.Sub(logWeight, a.Proposal.LogDensity(b, x, a.Proposal.Constants(b)...))
	return within, b.Select(isNever(b, logWeight), never, ratio)
}

func isNever(b *lanes.Builder, logWeight lanes.Value) lanes.Test {
	return lanes.IsEqual(logWeight, b.Const(math.Inf(-1)))
}
