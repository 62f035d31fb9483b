package integrate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/spread"
)

// fitWarps moves the warps of infinite ranges to where the integrand's mass is, or those
// of all variables. The pilot points are then dropped, so nothing is biased.
func (r *run) fitWarps(ctx context.Context, all bool) error {
	const fewestPoints, mostPoints, mostWords, mostRounds = 64, 1 << 15, 1 << 21, 12
	const fewInfinite, goodShare = 4, 0.25
	var axes []*axis
	infinite := 0
	for _, a := range r.space.axes {
		if infinite += len(a.warps); a.warps != nil || all {
			axes = append(axes, a)
		}
	}
	n := min(max(r.planned()/32, fewestPoints), mostPoints, mostWords/r.space.dim) / pilotSteps * pilotSteps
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
		if effective = p.effectiveSize(); !p.improve(axes) {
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

const pilotSteps = 8

// pilot is some random points.
type pilot struct {
	rows    []float64 // each is a warped point, and then the log of its term's size
	squares []float64 // of the terms, over the largest
	hits    int       // terms above zero
}

// buildPilot returns a program that writes a row for each point.
func (r *run) buildPilot(from *source) *program {
	b, dim := newBuilder(from), r.space.dim
	random := b.newRandom(philox.PilotPoints)
	at := r.space.place(b, random.Uniforms(dim), random, false)
	value, logFactor, logSize := b.weighted(at)
	if !r.SelfNormalise {
		logSize = b.Add(b.Add(logSize, logFactor), b.Log(b.Abs(value)))
	}
	row := b.NewArray(1, dim+1)
	row.View(lanes.I(0), lanes.I(0), 1, dim).Fill(at.warped.At)
	row.Put(lanes.I(dim), logSize)
	b.Write(0, row)
	b.count()
	return &program{Job: spread.New(b.Finish()), place: b.place}
}

func (r *run) pilot(ctx context.Context, n int) (*pilot, error) {
	program, done := programs.Take(r.key(true), r.source(), r.buildPilot)
	defer done()
	dim := r.space.dim
	p := &pilot{rows: make([]float64, n*(dim+1)), squares: make([]float64, n)}
	err := program.Each(ctx, r.device, n, func(state []float64, first int) {
		program.place.begin(state, (r.spent+first)/pilotSteps, pilotSteps, n)
		state[program.place.within.offset] = float64((r.spent + first) % pilotSteps)
	}, p.rows)
	for i := range n {
		if p.squares[i] = p.rows[i*(dim+1)+dim]; finite(p.squares[i]) {
			p.hits++
		} else {
			p.squares[i] = math.Inf(-1) // a fault that matters is the main run's to report
		}
	}
	largest := floats.Max(p.squares)
	for i, logSize := range p.squares {
		if p.squares[i] = 0; finite(logSize) {
			gap := largest - logSize
			p.squares[i] = math.Exp(-2 * gap / (1 + gap/300)) // never 0, since far slopes still point to a peak
		}
	}
	r.spent += n
	return p, err
}

func (p *pilot) effectiveSize() float64 {
	sum := 0.0
	for _, square := range p.squares {
		sum += math.Sqrt(square)
	}
	return sum * sum / floats.Sum(p.squares)
}
