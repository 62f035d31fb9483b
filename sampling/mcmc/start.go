package mcmc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/sampling/mcmc/internal/metric"
	"github.com/mote/mote/sampling/mcmc/internal/search"
)

// StartError says that no point was found for a chain to start at. Options.Start can give one.
type StartError struct {
	Points   int       // that were tried
	Gradient bool      // had to be finite too
	Chain    int       // from 1, if it is a given start that is impossible
	Point    []float64 // that start, or else the origin
}

func (e *StartError) Error() string {
	if e.Chain > 0 {
		return fmt.Sprintf("chain %d cannot start: %s is not finite at the point given", e.Chain, needed(e.Gradient))
	}
	return fmt.Sprintf("the chains cannot start: %s is not finite at any of %d points, of sizes from %g to %g; "+
		"check the data and the bounds of the parameters", needed(e.Gradient), e.Points, search.SmallestScale, search.LargestScale)
}

func needed(gradient bool) string {
	if gradient {
		return "the log-density, or its gradient,"
	}
	return "the log-density"
}

// start returns the run's chains, warmed up, and how many were stranded at the first try.
func (r *run) start(ctx context.Context) (c *chains, stranded int, err error) {
	s := search.New(r.target(ctx), r.Seed)
	starts, err := r.starts(ctx, s)
	if err != nil {
		return nil, 0, err
	}
	plan, searches := search.Plan{Starts: starts}, len(r.Start) == 0 && r.Warmup > 0
	if searches {
		plan, err = s.Plan(starts)
		if err != nil {
			return nil, 0, err
		}
	}
	c, err = r.warmChains(ctx, plan, searches && plan.Modes == nil)
	if !errors.Is(err, errStranded) {
		return c, 0, err
	}

	// The chains have found what the search missed, so it goes on from where they are.
	c.retire()
	order, positions := make([]int, c.count), make([][]float64, c.count)
	floats.ArgsortStable(c.column(logDensityWord), order)
	for i, chain := range order {
		positions[i] = c.position(chain)
	}
	plan, err = s.Replan(starts, positions)
	if err != nil {
		return nil, 0, err
	}
	stranded = c.stranded()
	c, err = r.warmChains(ctx, plan, false)
	return c, stranded, err
}

// starts returns those of Options.Start, or else random ones.
func (r *run) starts(ctx context.Context, s *search.Search) ([]search.Point, error) {
	if len(r.Start) == 0 {
		starts, err := s.RandomStarts(r.Chains)
		if errors.Is(err, search.ErrNoSupport) {
			err = &StartError{Points: int(r.evaluations), Gradient: r.gradientDim > 0, Point: make([]float64, r.dim)}
		}
		return starts, err
	}
	var starts []search.Point
	var err error
	if slices.ContainsFunc(r.Start, floats.HasNaN) {
		starts, err = s.Complete(slices.Repeat(r.Start, r.Chains/len(r.Start)))
	} else {
		starts, err = r.evaluate(ctx, r.Start)
	}
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(starts, func(p search.Point) bool { return !p.Possible() }); i >= 0 {
		return nil, &StartError{Gradient: r.gradientDim > 0, Chain: i + 1, Point: starts[i].X}
	}
	return slices.Repeat(starts, r.Chains/len(starts)), nil
}

func (r *run) warmChains(ctx context.Context, plan search.Plan, watch bool) (*chains, error) {
	c, err := r.newChains(plan, 0, r.Warmup)
	if err != nil {
		return nil, err
	}
	if err := r.adaptEstimator(ctx, positionsOf(plan.Starts), len(c.windows()) == 1); err != nil {
		return nil, err
	}
	return c, c.warmUp(ctx, watch)
}

// target describes the run's density to the search.
func (r *run) target(ctx context.Context) search.Target {
	// Instructions that take a few tenths of a second, and that making a point costs beside evaluating it.
	const cheap, overhead = 2e9, 4000
	t := search.Target{
		Dim: r.dim, HasGradient: r.gradientDim > 0, Noisy: r.Likelihood != nil,
		WarmupCost: DefaultChains * max(r.Warmup, 1) * r.EvaluationsEach(r.dim),
		PilotDraws: max(min(r.Warmup/4, 250, search.MaxBatch(r.dim)), 20), // 250 give a mode's mass within about 5%.
	}
	if halterOf(r.model) != nil { // Far out, a loop that the parameters end can cost a thousand times what it does for a chain.
		t.WarmupCost /= 16
	}
	t.Evaluate = func(xs [][]float64) ([]search.Point, error) { return r.evaluate(ctx, xs) }
	t.Pilot = func(p search.Plan) ([][]float64, metric.Metric, int, error) {
		before := r.evaluations
		xs, err := r.runPilot(ctx, p, t.PilotDraws)
		return xs, r.metric, int(r.evaluations - before), err
	}
	if len(r.density.Calls) == 0 { // The cost of a Go function is not known.
		t.CheapCost = int(cheap / (r.cost + overhead))
	}
	if len(r.density.Calls) == 0 && r.gradientDim > 0 {
		t.Budget = 1 + int(8*cheap*max(float64(r.Warmup)/DefaultWarmup, 1)/(r.density.UsualCost()+overhead))
	}
	if m, ok := r.model.(Constrained); ok {
		t.Violation = func(xs [][]float64) ([]search.Point, error) {
			return r.points(ctx, r.densityProgram("violation", Program{Density: m.Outside}, true), xs)
		}
	}
	return t
}

// runPilot warms up one chain for a quarter of the run's warm-up, and returns what it draws in as long again.
func (r *run) runPilot(ctx context.Context, plan search.Plan, draws int) (xs [][]float64, err error) {
	if r.pilots == 0 { // The first starts at the heaviest optimum.
		if err := r.adaptEstimator(ctx, positionsOf(plan.Starts), false); err != nil {
			return nil, err
		}
	}
	r.pilots++
	c, err := r.newChains(plan, MaxChains-r.pilots, max(r.Warmup/4, draws))
	if err != nil {
		return nil, err
	}
	defer c.retire()
	c.pilot = true
	if err := c.warmUp(ctx, false); err != nil {
		return nil, err
	}
	c.startAveraging(noAveraging)
	thin := c.warmup / draws
	err = c.advance(ctx, warmupSlot, draws*thin, thin, draws, func(b Block) error {
		xs = append(xs, c.positions(b.Values, b.Width)...)
		return nil
	})
	return xs, err
}

// stranded counts the chains that are hopelessly far below the highest.
func (c *chains) stranded() int {
	densities := c.column(logDensityWord)
	floor := floats.Max(densities) - search.HopelessGap(c.dim)
	return floats.Count(func(density float64) bool { return density < floor }, densities)
}

// returnToModes takes a chain that warm-up has thrown out of its mode back to its start, so that no mode loses its chains.
func (c *chains) returnToModes() {
	for chain, mode := range c.plan.ModeOf {
		if c.plan.Nearest(c.position(chain)) != mode {
			c.put(chain, c.plan.Starts[chain])
		}
	}
}
