package mcmc

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// errStranded stops a warm-up whose chains are at very different heights.
var errStranded = errors.New("some chains are stranded")

// launch finds where the chains should start, and warms them up. It notes in the result what exploring found.
func (r *run) launch(ctx context.Context, result *Result) error {
	r.prepare(ctx)
	if len(r.Start) > 0 {
		starts, err := r.givenStarts(ctx)
		if err != nil {
			return err
		}
		return r.warmUpFrom(ctx, origin{starts: starts})
	}
	starts, centre, err := r.randomStarts(ctx)
	if err != nil {
		return err
	}
	if r.Warmup == 0 {
		return r.warmUpFrom(ctx, origin{starts: starts})
	}
	e := &explorer{run: r, centre: centre, random: r.startRandom(scoutItem, 0)}
	if err := e.look(ctx); err != nil {
		return err
	}
	o, err := e.choose(ctx, starts, e.settledPeaks() > 1, result)
	if err != nil {
		return err
	}
	r.watching = o.homes == nil
	if err := r.warmUpFrom(ctx, o); !errors.Is(err, errStranded) {
		return err
	}
	// The chains have found what the scouts missed. They join those, and warm-up starts again from what all have seen.
	result.Stranded, r.watching = r.stranded(), false
	r.retire()
	if err := e.enlist(ctx); err != nil {
		return err
	}
	if o, err = e.choose(ctx, starts, true, result); err != nil {
		return err
	}
	return r.warmUpFrom(ctx, o)
}

func (r *run) warmUpFrom(ctx context.Context, o origin) error {
	if err := r.place(o, 0); err != nil {
		return err
	}
	var points [][]float64
	for _, s := range o.starts {
		points = append(points, s.point)
	}
	if err := r.adapt(ctx, points, len(r.windows()) == 1); err != nil {
		return err
	}
	return r.warmUp(ctx)
}

// hopeless is a gap in log-density that two draws of one mode never show.
func (r *run) hopeless() float64 { return 30 + 10*float64(r.dim) }

// stranded counts the chains that are hopelessly far below the highest.
func (r *run) stranded() int {
	densities := r.column(densityWord)
	floor := floats.Max(densities) - r.hopeless()
	return floats.Count(func(density float64) bool { return density < floor }, densities)
}

// enlist makes scouts of the highest and the lowest chain, and some between.
func (e *explorer) enlist(ctx context.Context) error {
	order := make([]int, e.Chains)
	floats.ArgsortStable(e.column(densityWord), order)
	points := make([][]float64, min(e.Chains, e.mostScouts(), firstScouts))
	for i := range points {
		points[i] = e.unwhitened(e.point(order[i*(e.Chains-1)/(len(points)-1)]))
	}
	sites, err := e.assess(ctx, points)
	if err != nil {
		return err
	}
	return e.survey(ctx, newScouts(sites))
}

// choose returns the chains' origin. They keep their usual starts if those lead to the only peak that matters.
func (e *explorer) choose(ctx context.Context, usual []site, rugged bool, result *Result) (origin, error) {
	if len(e.peaks) == 0 || len(e.peaks) == 1 && e.peaks[0].usual && !rugged && e.gradients > 0 {
		return origin{starts: usual}, nil
	}
	if rugged {
		if err := e.deepen(ctx); err != nil {
			return origin{}, err
		}
	}
	hills, err := e.hills(ctx)
	if err != nil || len(hills) == 0 {
		return origin{starts: usual}, err
	}
	rugged = rugged || e.plateau > impossible // A chain might stray there too.
	switch {
	case len(hills) == 1 && e.Likelihood != nil:
		result.Warnings = e.doubts(hills[0], nil)
		return e.approach(ctx, usual, hills[0], rugged)
	case len(hills) == 1 && e.gradients > 0 && hills[0].usual && !rugged:
		return origin{starts: usual}, nil
	}
	modes, err := e.weigh(ctx, hills, usual[0])
	if err != nil || len(modes) == 0 {
		return origin{starts: usual}, err
	}
	result.Warnings = e.doubts(hills[0], slices.Concat(modes...))
	if len(modes) == 1 && !rugged && e.plateau == impossible && slices.ContainsFunc(modes[0], func(g *region) bool { return g.usual }) {
		if e.gradients > 0 {
			return origin{starts: usual}, nil
		}
		return origin{starts: usual, metric: &modes[0][0].metric}, nil // A random walk is slow to learn scales.
	}
	o, err := e.startInModes(ctx, modes)
	if err != nil || len(modes) == 1 {
		return o, err
	}
	if result.Modes, err = e.summarise(ctx, o.homes); err != nil {
		return origin{}, err
	}
	result.Warnings = append(result.Warnings, modesWarning(result.Modes, result.Names))
	return o, nil
}

// approach draws the usual starts in toward the only hill of an estimated likelihood, which is too costly for
// needless pilots. Among other peaks they must come well within it.
func (e *explorer) approach(ctx context.Context, usual []site, h hill, rugged bool) (origin, error) {
	const halvings = 60
	top, err := e.assess(ctx, [][]float64{h.point}) // The scout's own estimate was the luckiest of many.
	if err != nil {
		return origin{}, err
	}
	starts, floor := slices.Clone(usual), top[0].density-e.hopeless()
	if rugged {
		floor = top[0].density - 2*float64(e.dim) // two standard deviations in every coordinate
	}
	low := func(s site) bool { return s.density < floor }
	err = e.replace(ctx, starts, halvings, low, func(chain, try int) []float64 {
		return along(h.point, usual[chain].point, math.Ldexp(1, -1-try))
	})
	return origin{starts: starts, metric: &h.widths}, err
}
