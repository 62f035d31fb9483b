// Package mle maximises the likelihoods of many problems at once, each from several starts, and gives standard errors.
// It knows no model: a [Search] has a function that scores a batch of points, which are usually the lanes of one job.
package mle

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/probe"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
	"github.com/mote/mote/ssm/internal/recur"
)

// Search is some problems whose points have one length.
type Search struct {
	// Cost is minus the log-likelihood. Given no room for gradients, it finds only the costs.
	Cost bfgs.Cost
	// Numerical says that Cost has no gradients, so that central differences must give them.
	Numerical   bool
	Logarithmic []bool // see [bfgs.Minimizer]
	// Names and Values are those of the parameters that a point stands for.
	Names  []string
	Values func(problem int, x []float64) []float64
	// Spurious, if set, reports whether a maximum is an artefact, as when a variance has collapsed. Any other is preferred.
	Spurious func(problem int, x []float64) bool
	// Starts is how many of a problem's candidates are climbed from: the first, and the likeliest of the others.
	Starts int
	ssm.Limits
}

// Problem is a likelihood to maximise.
type Problem struct {
	Candidates [][]float64
	Steps      int // of the data, with something observed
}

// Result is a maximum. If no candidate has a likelihood, its Stop is [ssm.Failed] and X is the first of them.
type Result struct {
	X []float64
	ssm.Estimate
}

// Maximise returns the best maximum of each problem.
func (s Search) Maximise(ctx context.Context, problems []Problem) ([]Result, error) {
	s.Limits = recur.WithDefaults(s.Limits)
	runs, err := s.screen(ctx, problems)
	if err != nil {
		return nil, err
	}
	owners := make([]int, len(runs))
	for i := range runs {
		owners[i], runs[i].Problem = runs[i].Problem, i
	}
	cost := s.costOfRuns(owners)
	minimizer := bfgs.Minimizer{Cost: cost, Logarithmic: s.Logarithmic}
	if len(problems) == 1 {
		minimizer.Progress = func() {
			best := slices.MinFunc(runs, func(a, b bfgs.Run) int { return cmp.Compare(a.Cost, b.Cost) })
			s.Progress(max(len(best.Trace)-1, 0), -best.Cost)
		}
	}
	if s.Spurious != nil {
		minimizer.Unbounded = func(r *bfgs.Run) bool { return s.Spurious(owners[r.Problem], r.X) }
	}
	if err := minimizer.Minimize(ctx, runs); err != nil {
		return nil, err
	}
	results, winners := make([]Result, len(problems)), make([]bfgs.Run, len(problems))
	for i, p := range problems {
		from, _ := slices.BinarySearch(owners, i)
		to, _ := slices.BinarySearch(owners, i+1)
		winners[i], results[i] = s.conclude(i, runs[from:to])
		results[i].Steps = p.Steps
	}
	return results, s.addErrors(ctx, cost, winners, results)
}

// screen returns the runs of each problem in turn.
func (s Search) screen(ctx context.Context, problems []Problem) (runs []bfgs.Run, err error) {
	var owners []int
	var points []float64
	for i, p := range problems {
		for _, x := range p.Candidates {
			owners, points = append(owners, i), append(points, x...)
		}
	}
	costs := make([]float64, len(owners))
	if err := s.Cost(ctx, owners, points, costs, nil); err != nil {
		return nil, err
	}
	for i, p := range problems {
		own, order := costs[:len(p.Candidates)], lists.Range(len(p.Candidates))
		costs = costs[len(own):]
		order = slices.DeleteFunc(order, func(k int) bool { return k > 0 && !numeric.Finite(own[k]) })
		slices.SortStableFunc(order[1:], func(a, b int) int { return cmp.Compare(own[a], own[b]) })
		if len(order) > 1 && !numeric.Finite(own[0]) {
			order = order[1:]
		}
		for _, k := range order[:min(len(order), s.Starts)] {
			steps := float64(max(p.Steps, 1))
			runs = append(runs, bfgs.Run{Problem: i, X: slices.Clone(p.Candidates[k]), Iterations: s.Iterations,
				Tolerance: s.Tolerance * steps, Rounding: 1e-13 * steps})
		}
	}
	return runs, nil
}

// conclude chooses among a problem's runs. Of those that reach one maximum it keeps the first that converged,
// so that parameters which the data cannot tell apart stay near the first start.
func (s Search) conclude(problem int, runs []bfgs.Run) (best bfgs.Run, r Result) {
	const sameMaximum = 10 * bfgs.Negligible
	for i, run := range runs {
		if s.Spurious != nil && numeric.Finite(run.Cost) && s.Spurious(problem, run.X) {
			runs[i].Stop = ssm.Unbounded
		}
	}
	best = runs[0]
	for _, run := range runs[1:] {
		margin := 100 * run.Tolerance
		if converged := run.Stop == ssm.Converged; converged != (best.Stop == ssm.Converged) {
			margin = map[bool]float64{true: -bfgs.Negligible, false: bfgs.Negligible}[converged]
		}
		if spurious := run.Stop == ssm.Unbounded; spurious != (best.Stop == ssm.Unbounded) {
			margin = map[bool]float64{true: math.Inf(1), false: math.Inf(-1)}[spurious]
		}
		if run.Cost < best.Cost-margin {
			best = run
		}
	}
	r.X = best.X
	r.Report = ssm.Report{LogLikelihood: -best.Cost, Stop: best.Stop, Parameters: len(best.X), Starts: len(runs)}
	for _, cost := range best.Trace {
		r.Trace = append(r.Trace, -cost)
	}
	for _, run := range runs {
		if math.Abs(run.Cost-best.Cost) <= sameMaximum {
			r.Agreed++
		}
	}
	if !numeric.Finite(best.Cost) {
		r.Stop = ssm.Failed
	}
	return best, r
}

// costOfRuns returns a cost with gradients, whose problems are runs.
func (s Search) costOfRuns(owners []int) bfgs.Cost {
	if !s.Numerical {
		return func(ctx context.Context, runs []int, points, costs, gradients []float64) error {
			return s.Cost(ctx, lists.Pick(owners, runs), points, costs, gradients)
		}
	}
	// Each run keeps its steps at about a thousandth of a standard error, so the units of a coordinate do not matter.
	const firstStep, share = 1e-6, 1e-3
	dim := len(s.Logarithmic)
	steps := slices.Repeat([]float64{firstStep}, len(owners)*dim)
	return func(ctx context.Context, runs []int, points, costs, gradients []float64) error {
		var problems []int
		var moved []float64
		for i, run := range runs {
			x := points[i*dim:][:dim]
			problems = append(problems, slices.Repeat(owners[run:run+1], 2*dim+1)...)
			moved = append(probe.Append(moved, x, steps[run*dim:][:dim]), x...)
		}
		found := make([]float64, len(problems))
		if err := s.Cost(ctx, problems, moved, found, nil); err != nil {
			return err
		}
		next := slices.Clone(steps)
		for i, run := range runs {
			own := found[i*(2*dim+1):]
			costs[i] = own[2*dim]
			for j, x := range points[i*dim:][:dim] {
				up, down, h := own[2*j], own[2*j+1], steps[run*dim+j]
				gradients[i*dim+j] = (up - down) / ((x + h) - (x - h))
				if bend := math.Abs(up + down - 2*costs[i]); numeric.Finite(bend) {
					next[run*dim+j] = max(min(h*share/math.Sqrt(bend), share*(1+math.Abs(x))), h/10, 1e-12*math.Abs(x))
				}
			}
		}
		steps = next
		return nil
	}
}
