package integrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// This is adaptive importance sampling with a separable proposal, as in VEGAS (Lepage, 1978). Each round draws pilot points,
// and then gives each coordinate the density q that minimises the terms' mean square with the others held:
//
//	E[(f/q)²] = ∫ f²/q dx
//
// VEGAS takes a histogram for q. Here it is a [warp], which is smooth, as Sobol points need, and reaches an infinite range.

// fitWarps moves the warps of infinite ranges to where the integrand's mass is, or those
// of all variables. The pilot points are then dropped, so nothing is biased.
func (r *run) fitWarps(ctx context.Context, all bool) error {
	const fewestPoints, mostPoints, mostWords, mostRounds = 64, 1 << 15, 1 << 21, 12
	// With many infinite coordinates, light warps are tried too, unless the heavy ones leave a good share of the points effective.
	const fewInfinite, goodShare = 4, 0.25
	var axes []*axis
	infinite := 0
	for _, a := range r.space.axes {
		infinite += len(a.warps)
		if a.warps != nil || all {
			axes = append(axes, a)
		}
	}
	n := min(max(r.planned()/pilotShare, fewestPoints), mostPoints, mostWords/r.space.dim) / pilotSteps * pilotSteps
	if infinite > fewInfinite {
		n = max(n/2/pilotSteps*pilotSteps, fewestPoints) // there may be two fits
	}
	rounds := min(r.planned()/4/n, mostRounds)
	if infinite <= fewInfinite || rounds < 2 {
		_, err := r.fit(ctx, axes, n, rounds, false)
		return err
	}
	heavy, err := r.fit(ctx, axes, n, rounds/3, false)
	if err != nil || heavy > goodShare*float64(n) {
		return err
	}
	var kept [][]warp
	for _, a := range axes {
		kept = append(kept, a.warps)
	}
	light, err := r.fit(ctx, axes, n, rounds-rounds/3, true)
	for i := 0; i < len(axes) && heavy > 2*max(light, 4); i++ {
		axes[i].warps = kept[i]
	}
	return err
}

// fit improves plain warps over some rounds of n points, and returns the effective size of the last.
func (r *run) fit(ctx context.Context, axes []*axis, n, rounds int, light bool) (effective float64, err error) {
	for round := 0; len(axes) > 0; round++ {
		for i := 0; i < len(axes) && effective == 0; i++ {
			axes[i].search(round%max(rounds, 1), light) // a search that finds nothing ends where it began
		}
		if round == rounds {
			break
		}
		p, err := r.pilot(ctx, n)
		if err != nil {
			return 0, err
		}
		if p.hits == 0 {
			continue
		}
		if effective == 0 {
			r.glimpsed = slices.ContainsFunc(axes, func(a *axis) bool { return a.glimpsed(p.hits) })
		}
		effective = p.effectiveSize()
		if !p.improve(axes) {
			break
		}
	}
	return effective, nil
}

// search sets the warps for a round after some that met only zeros. An infinite
// range is searched ever wider and ever closer by turns, and a distribution in each tail.
func (a *axis) search(round int, light bool) {
	const rare = 1e-8 // events far rarer than this are too near 1 for a float64 to resolve
	switch {
	case a.infinite():
		a.warps = a.plainWarps(math.Pow(32, float64((round+1)/2*(round%2*2-1))), light)
	case a.Distribution != nil && round%3 > 0:
		a.warps = slices.Repeat([]warp{{centre: float64(round % 3 % 2), scale: rare, high: 1}}, a.size())
	default:
		a.warps = nil
	}
}

// glimpsed reports whether a search that met only that many terms above zero may have passed a region as large.
func (a *axis) glimpsed(hits int) bool {
	const few = 8
	if a.infinite() {
		return hits < few && a.warps[0].scale >= 1 // close to the centre there is no room for another
	}
	return hits == 1 || a.warps != nil // with more hits, the defended points will find such a region
}

// pilotSteps is the points of a lane.
const pilotSteps = 8

// pilot is some random points.
type pilot struct {
	rows    []float64 // each is a warped point, and then the log of its term's size
	squares []float64 // of the terms, over the largest
	hits    int       // terms above zero
}

// recordPilot writes a point's row.
func (r *run) recordPilot(b *builder) {
	dim := r.space.dim
	at := r.space.place(b, b.random.Uniforms(dim), false)
	value, logFactor, logSize := r.weighted(b.Builder, at)
	if !r.SelfNormalise {
		logSize = b.Add(b.Add(logSize, logFactor), b.Log(b.Abs(value)))
	}
	row := b.NewArray(1, dim+1)
	row.View(lanes.I(0), lanes.I(0), 1, dim).Fill(at.warped.At)
	row.Put(lanes.I(dim), logSize)
	b.Write(0, row)
}

func (r *run) pilot(ctx context.Context, n int) (*pilot, error) {
	job, dim := r.compile(philox.PilotPoints, r.recordPilot), r.space.dim
	for first := 0; first < n; first += pilotSteps {
		job.Add(pilotSteps)[0] = float64((r.spent + first) / pilotSteps)
	}
	p := &pilot{rows: make([]float64, n*(dim+1)), squares: make([]float64, n)}
	if err := job.Run(ctx, r.device, p.rows); err != nil {
		return nil, err
	}
	for i := range n {
		p.squares[i] = math.Inf(-1) // A fault that matters is the main run's to report.
		if logSize := p.rows[i*(dim+1)+dim]; numeric.Finite(logSize) {
			p.squares[i] = logSize
			p.hits++
		}
	}
	largest := floats.Max(p.squares)
	for i, logSize := range p.squares {
		p.squares[i] = 0
		if numeric.Finite(logSize) {
			gap := largest - logSize
			p.squares[i] = math.Exp(-2 * gap / (1 + gap/300)) // never 0, since far slopes still point to a peak
		}
	}
	r.spent += n
	return p, nil
}

func (p *pilot) effectiveSize() float64 {
	sum := 0.0
	for _, square := range p.squares {
		sum += math.Sqrt(square)
	}
	return sum * sum / floats.Sum(p.squares)
}

// mass is where a coordinate lies under f², as an effective number of points tell.
type mass struct{ mean, variance, effective float64 }

// improve replaces each warp by one that gives the terms less variance, if the gain is more than
// noise. It reports whether another round is worth its cost.
func (p *pilot) improve(axes []*axis) (again bool) {
	const noise = 6 // over the effective points: about what a gain reaches by chance
	const largeGain = 1.2
	logGain := 0.0
	for _, a := range axes {
		warps := a.warps
		if warps == nil {
			warps = a.plainWarps(1, false)
		}
		var last, next warp
		masses := pool(p.masses(a.first, warps))
		for j, m := range masses {
			if j == 0 || warps[j] != last || m != masses[j-1] { // pooled elements share one search
				last, next = warps[j], warps[j].best(m.mean, m.variance)
			}
			if gain := warps[j].weight(m.mean, m.variance) / next.weight(m.mean, m.variance); gain > 1+noise/m.effective {
				warps[j] = next
				a.warps = warps
				logGain += math.Log(gain)
			}
			again = again || m.effective < fewPoints
		}
	}
	return again || logGain > math.Log(largeGain)
}

// fewPoints is the effective points below which a variance means nothing.
const fewPoints = 4

// masses returns that of each coordinate from the first.
func (p *pilot) masses(first int, warps []warp) (masses []mass) {
	n := len(p.squares)
	dim, squares := len(p.rows)/n-1, p.squares
	t, weights := make([]float64, n), make([]float64, n)
	if warps[0].light {
		// Other coordinates decide which terms are largest, so clipping afterwards would wipe out this one's density.
		squares = clip(slices.Clone(squares))
	}
	for j, w := range warps {
		for i, square := range squares {
			t[i] = p.rows[i*(dim+1)+first+j]
			weights[i] = square / w.stretch(t[i], 0)
		}
		if !w.light {
			clip(weights)
		}
		m := mass{effective: math.Pow(floats.Sum(weights), 2) / floats.Dot(weights, weights)}
		m.mean, m.variance = stat.PopMeanVariance(t, weights)
		if m.effective < fewPoints {
			// So few points say only that the mass is nearer to them than to the others.
			gap := w.weight(m.mean, 0) * math.Pow(float64(n), -1/float64(dim))
			m.variance = max(m.variance, gap*gap)
		}
		masses = append(masses, m)
	}
	return masses
}

// pool gives the elements of a vector one mass, except those that clearly differ. In many
// dimensions the noise of separate fits would compound, and cost more than they gain.
func pool(masses []mass) []mass {
	const clearly = 4 // standard errors
	var all mass
	for _, m := range masses {
		n := float64(len(masses))
		all = mass{all.mean + m.mean/n, all.variance + m.variance/n, all.effective + m.effective}
	}
	for j, m := range masses {
		gap, ratio := m.mean-all.mean, math.Log(m.variance/all.variance)
		if m.effective*max(gap*gap/m.variance, ratio*ratio/3) < clearly*clearly {
			masses[j] = all
		}
	}
	return masses
}

// clip cuts the largest few dozen weights down to one level, which it makes
// 1, so that a lone point cannot shrink a warp onto itself.
func clip(weights []float64) []float64 {
	var peaks []float64
	for block := range slices.Chunk(weights, max(len(weights)/32, 4)) {
		if peak := floats.Max(block); peak > 0 {
			peaks = append(peaks, peak)
		}
	}
	slices.Sort(peaks)
	for i, w := range weights {
		if w > 0 {
			weights[i] = min(w/peaks[(len(peaks)-1)/2], 1)
		}
	}
	return weights
}
