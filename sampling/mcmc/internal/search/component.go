package search

// A component's mass Z is the integral of the density p over it. With a Gaussian q that resembles it and w = p/q,
// optimal bridge sampling (Meng and Wong, 1996) solves
//
//	mean over draws of q of w/(w + Z) = mean over draws of the component of Z/(w + Z).
//
// Every term is at most 1, so a draw of q that lands in another mode does little harm.

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/sampling/mcmc/internal/metric"
)

// A spike is this many times as narrow as a component, which is far beyond the error of a pilot's quantiles.
const spike = 8

// gaussian is given by its mean and a square root of its covariance.
type gaussian struct {
	mean  []float64
	scale metric.Metric
}

func (g gaussian) whiten(x []float64) []float64 {
	z := minus(x, g.mean)
	g.scale.Whiten(z)
	return z
}

// logDensity leaves out a constant of the dimension.
func (g gaussian) logDensity(x []float64) float64 {
	z := g.whiten(x)
	return -floats.Dot(z, z)/2 - g.scale.LogDet()
}

// logWeights returns log w at some points.
func (g gaussian) logWeights(points []Point) []float64 {
	logs := make([]float64, len(points))
	for i, p := range points {
		logs[i] = p.LogDensity - g.logDensity(p.X)
	}
	return logs
}

// sample evaluates the target at n draws of a Gaussian.
func (s *Search) sample(g gaussian, n int) []Point {
	xs := make([][]float64, n)
	for i := range xs {
		xs[i] = mapped(g.mean, func(float64) float64 { return s.random.NormFloat64() })
		g.scale.Unwhiten(xs[i])
		floats.Add(xs[i], g.mean)
	}
	return s.evaluate(xs...)
}

// component is a part of the posterior, as some draws show it.
type component struct {
	gaussian
	draws     []Point
	low, high []float64 // the 5% and 95% quantiles of each coordinate
	logMass   float64
	fromInit  bool // its pilot started as a chain does
}

func newComponent(draws []Point, scale metric.Metric) *component {
	c := &component{gaussian: gaussian{scale: scale}, draws: draws}
	column := make([]float64, len(draws))
	for j := range scale.Scales {
		for i, draw := range draws {
			column[i] = draw.X[j]
		}
		slices.Sort(column)
		c.mean = append(c.mean, stat.Mean(column, nil))
		c.low = append(c.low, column[len(draws)/20])
		c.high = append(c.high, column[len(draws)-1-len(draws)/20])
	}
	return c
}

// pilot returns the component that a short chain draws from, or nil if that shows nothing.
func (s *Search) pilot(p Plan, candidates []*optimum) *component {
	if s.err != nil {
		return nil
	}
	const alone = 4 // A lone chain leaves the other lanes and cores idle.
	xs, learnt, evaluations, err := s.Pilot(p)
	s.err, s.piloted = err, s.piloted+alone*evaluations
	draws := slices.DeleteFunc(s.evaluate(xs...), func(p Point) bool { return !p.Possible() })
	if len(draws) == 0 {
		return nil
	}
	c := newComponent(draws, learnt)
	for _, o := range candidates {
		c = c.withoutSpike(o)
	}
	if floats.Min(c.spread().Scales) == 0 || len(c.draws) < len(draws)/3 { // The pilot was stuck, or mostly in a spike.
		return nil
	}
	if !learnt.Dense() {
		c.scale = c.spread()
	}
	c.logMass = bridge(c.logWeights(c.draws), c.logWeights(s.sample(c.gaussian, len(c.draws))))
	return c
}

// bridge returns log Z, given log w at draws of the component and at as many of q.
func bridge(own, proposed []float64) float64 {
	// The left side falls as Z grows, and the right side rises. Where the two sets of draws do not overlap, as when
	// a pilot was still drifting, the root may be far too high. The greatest w under q, whose mean is Z, bounds it.
	const span, precision = 1e3, 1e-3
	logMass := floats.Max(proposed) - span/2
	for change := span / 4; change > precision; change /= 2 {
		excess := 0.0
		for i := range own {
			excess += 1/(1+math.Exp(logMass-proposed[i])) - 1/(1+math.Exp(own[i]-logMass))
		}
		if excess > 0 {
			logMass += change
		} else {
			logMass -= change
		}
	}
	return logMass
}

// importanceSample returns the component of an optimum's Laplace approximation. Z is the mean of w.
func (s *Search) importanceSample(o *optimum) *component {
	q := gaussian{o.X, o.scale}
	// A draw that is well above the optimum has landed in another mode, and one such would outweigh all the rest.
	elsewhere := func(p Point) bool { return !p.Possible() || p.LogDensity > o.LogDensity+1 && !s.Noisy }
	draws := slices.DeleteFunc(s.sample(q, s.PilotDraws), elsewhere)
	if len(draws) == 0 {
		return nil
	}
	c := newComponent(draws, o.scale)
	c.logMass = floats.LogSumExp(q.logWeights(draws)) - math.Log(float64(s.PilotDraws))
	return c
}

// withoutSpike drops the draws in a spike, which the pilot may have gone in and out of. That is weighed by itself.
func (c *component) withoutSpike(o *optimum) *component {
	const reach = 4 // standard deviations
	ratios := c.spread().Scales
	floats.Div(ratios, o.scale.Scales)
	if floats.Max(ratios) < spike || c.covers(o) {
		return c
	}
	rest := slices.DeleteFunc(slices.Clone(c.draws), func(p Point) bool {
		return floats.Norm(gaussian{o.X, o.scale}.whiten(p.X), math.Inf(1)) < reach
	})
	if len(rest) == 0 || len(rest) == len(c.draws) {
		return c
	}
	return newComponent(rest, c.scale)
}

func (c *component) width(j int) float64 { return c.high[j] - c.low[j] }

// spread returns the scales of a Gaussian with the component's quantiles.
func (c *component) spread() metric.Metric {
	const deviations = 2 * 1.645 // between the 5% and 95% quantiles
	return metric.Metric{Scales: mapped(minus(c.high, c.low), func(width float64) float64 { return width / deviations })}
}

// covers reports whether an optimum is within about three standard deviations of a component, and no higher than
// its low draws lead one to expect. A Gaussian's draws are below its peak by half a chi-squared variable.
func (c *component) covers(o *optimum) bool {
	for j, x := range o.X {
		if math.Abs(x-c.mean[j]) > c.width(j) {
			return false
		}
	}
	const slack = 2 // for a density that is not Gaussian
	low := slices.SortedFunc(slices.Values(c.draws), byDensity)[len(c.draws)/20]
	return o.LogDensity < low.LogDensity+distuv.ChiSquared{K: float64(len(o.X))}.Quantile(0.95)/2+slack
}

func anyCovers(components []*component, o *optimum) bool {
	return slices.ContainsFunc(components, func(c *component) bool { return c.covers(o) })
}

// apart reports whether, in some coordinate, two components do not overlap or one is a mere spike within the other.
func (c *component) apart(other *component) bool {
	for j := range c.mean {
		if ratio := c.width(j) / other.width(j); c.high[j] < other.low[j] || other.high[j] < c.low[j] || max(ratio, 1/ratio) > spike {
			return true
		}
	}
	return false
}

// neckOf reports whether a component is only a depth of another's funnel: it has no converged
// optimum of its own, and where it is far narrower than the other it lies within that.
func (c *component) neckOf(other *component, candidates []*optimum) bool {
	narrower := false
	for j, mean := range c.mean {
		switch ratio := c.width(j) / other.width(j); {
		case ratio > spike, ratio < 1.0/spike && math.Abs(mean-other.mean[j]) > other.width(j):
			return false
		case ratio < 1.0/spike:
			narrower = true
		}
	}
	return narrower && !slices.ContainsFunc(candidates, func(o *optimum) bool { return o.converged && c.covers(o) })
}
