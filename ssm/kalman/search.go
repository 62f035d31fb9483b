package kalman

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/internal/parallel"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm"
	"github.com/mote/mote/ssm/internal/bfgs"
	"github.com/mote/mote/ssm/internal/recur"
)

const (
	// Beyond manyParameters a start costs so much that EM makes only one more.
	manyParameters = 100
	// Beyond mostForBFGS its matrices and probes take too much memory, and EM must finish alone.
	mostForBFGS = 2000

	// A round has this many further starts. There is another while only one start has reached the best maximum.
	startsInRound, mostRounds = 4, 3
)

// search maximises problems of one shape, from several starts each. All the starts of a round climb together.
type search struct {
	likelihoods
	options     FitOptions
	minimizer   bfgs.Minimizer
	method      Method
	coordinates []coordinate
	noises      int // coordinates that are deviations
	runs        []bfgs.Run
}

// newSearch is given the first problems that it will solve.
func (f *fitter) newSearch(problems []*problem) *search {
	like := problems[0]
	s := &search{options: f.FitOptions, method: like.method, coordinates: like.coordinates}
	s.runner = newRunner(f.device, like.shape)
	s.usualLanes = len(problems) * like.lanes() * startsInRound
	if like.order > 0 { // A preset's fit of a series must not depend on the rest of its batch.
		s.usualLanes = lanes.Many
	}
	s.batch.varying, s.batch.exact = f.data.varying(), like.shape.exact || f.data.varyingExact(*like.system)
	s.minimizer = bfgs.Minimizer{Cost: s.costs}
	if partSet(f.Free).has(InitialMean, Observation, ObservationOffset) && !like.start.diffuse() {
		s.minimizer.Unbounded = func(r *bfgs.Run) bool { return s.problems[r.Problem].model(r.X).pinsFirstStep() }
	}
	if f.pooled {
		s.minimizer.Progress = s.progress
	}
	for _, c := range like.coordinates {
		s.minimizer.Logarithmic = append(s.minimizer.Logarithmic, c.part.isCovariance())
		if c.isDeviation() {
			s.noises++
		}
	}
	return s
}

// solve leaves each problem with its best run.
func (s *search) solve(ctx context.Context, data Data, problems []*problem) error {
	own, err := gather(data, problems)
	if err != nil {
		return err
	}
	defer recur.Keep(s.device, own.Series)()
	defer recur.Keep(s.device, own.Inputs)()
	s.problems, s.batch.data = problems, own
	dim, pending := len(s.coordinates), lists.Range(len(problems))
	starts := make([]float64, len(problems)*dim)
	parallel.Each(len(problems), func(i int) { problems[i].locate(starts[i*dim:][:dim], problems[i].start) })
	if err := s.climb(ctx, pending, starts, 1); err != nil {
		return err
	}
	for round := 0; round < s.rounds() && len(pending) > 0; round++ {
		n := s.startsInRound()
		if starts, err = s.furtherStarts(ctx, pending, n, round); err != nil {
			return err
		}
		if err := s.climb(ctx, pending, starts, n); err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(i int) bool { return problems[i].settled() })
	}
	return nil
}

func (s *search) rounds() int {
	switch dim := len(s.coordinates); {
	case s.options.Starts == 1 || dim == 0:
		return 0
	case s.options.Starts > 1 || s.method == EM && dim > manyParameters:
		return 1
	}
	return mostRounds
}

func (s *search) startsInRound() int {
	switch {
	case s.options.Starts > 1:
		return s.options.Starts - 1
	case s.method == EM && len(s.coordinates) > manyParameters:
		return 1
	case s.noises > 2 && partSet(s.options.Free).has(Control, StateOffset):
		// The best weights differ from one maximum to another, so candidates that share them are a poorer guide.
		return max(s.problems[0].rungs, 2*startsInRound)
	}
	return max(s.problems[0].rungs, startsInRound)
}

// furtherStarts returns n for each of the problems, as [problem][start][coordinate].
func (s *search) furtherStarts(ctx context.Context, problems []int, n, round int) ([]float64, error) {
	dim := len(s.coordinates)
	starts, shared := make([]float64, len(problems)*n*dim), s.problems[0].rungs > 0
	scattered := 0
	if s.noises == 0 {
		scattered = n
	} else if partSet(s.options.Free).has(Transition, Observation, ObservationOffset) {
		scattered = n - n/2
	}
	if scattered < n && !shared {
		if err := s.screen(ctx, starts, problems, n, round); err != nil {
			return nil, err
		}
	}
	for i, problem := range problems {
		for j := range n {
			x := starts[(i*n+j)*dim:][:dim]
			if j >= n-scattered {
				s.problems[problem].scattered(x, j, round)
			} else if shared {
				s.problems[problem].ladder(x, j, n-scattered, round)
			}
		}
	}
	return starts, nil
}

// climb runs n starts for each of the problems.
func (s *search) climb(ctx context.Context, problems []int, starts []float64, n int) error {
	dim := len(s.coordinates)
	s.runs = lists.Resized(s.runs, len(problems)*n)
	for i := range s.runs {
		p := s.problems[problems[i/n]]
		s.runs[i] = bfgs.Run{Problem: problems[i/n], X: starts[i*dim:][:dim], Trace: s.runs[i].Trace[:0],
			Iterations: s.options.Iterations, Tolerance: s.options.Tolerance * float64(p.steps), Rounding: p.rounding}
		if p.best.Stop == ssm.Converged {
			s.runs[i].Known = &p.best.Cost
		}
	}
	for i := 0; i < len(s.runs) && s.method == EM && dim > 0; i++ {
		if err := s.approach(ctx, &s.runs[i]); err != nil {
			return err
		}
	}
	// Runs that EM has ended go last, and BFGS takes the others.
	going := s.runs
	if s.method == EM {
		slices.SortStableFunc(s.runs, func(a, b bfgs.Run) int { return cmp.Compare(a.Stop, b.Stop) })
		if ended := slices.IndexFunc(s.runs, func(r bfgs.Run) bool { return r.Stop != "" }); ended >= 0 {
			going = s.runs[:ended]
		}
	}
	if err := s.minimizer.Minimize(ctx, going); err != nil {
		return err
	}
	for _, r := range s.runs {
		s.problems[r.Problem].record(r)
	}
	return nil
}

// approach moves a start by EM. EM crawls near a maximum, above all where a variance is 0, and its
// gain says little of what is left. So unless the model is too large, it leaves the end to BFGS.
func (s *search) approach(ctx context.Context, r *bfgs.Run) error {
	p, dim, limits := s.problems[r.Problem], len(s.coordinates), s.options.Limits
	if dim <= mostForBFGS {
		limits.Iterations = max(min(limits.Iterations/2, 10+2*dim), 1) // BFGS needs about as many
	}
	if s.minimizer.Progress == nil {
		limits.Progress = func(int, float64) {}
	}
	model, trace, stop, err := s.em(ctx, p, p.model(r.X), s.options.Free, limits)
	if err != nil || len(trace) == 0 {
		return err
	}
	p.locate(r.X, model)
	for _, logLikelihood := range trace {
		r.Trace = append(r.Trace, -logLikelihood)
	}
	last := len(trace) - 1
	if dim > mostForBFGS {
		r.Cost, r.Stop = r.Trace[last], stop
	} else {
		r.Trace = r.Trace[:last] // BFGS records its start
	}
	return nil
}

// progress reports the most iterations of any run, and the best log-likelihood of the problems so far.
func (s *search) progress() {
	iterations, costs := 0, make([]float64, len(s.problems))
	for i, p := range s.problems {
		costs[i] = p.best.Cost
	}
	for _, r := range s.runs {
		iterations, costs[r.Problem] = max(iterations, len(r.Trace)-1), math.Min(costs[r.Problem], r.Cost)
	}
	total := 0.0
	for _, cost := range costs {
		total -= cost
	}
	s.options.Progress(iterations, total)
}

// pinsFirstStep reports whether the model leaves the first observation, in some direction, a ten-thousandth
// of the next one's variance. A fit that can also move its mean onto the data then gains without end.
func (m Model) pinsFirstStep() bool {
	pivots := func(state mat.Matrix) []float64 {
		var seen mat.Dense
		seen.Product(m.Observation, state, m.Observation.T())
		seen.Add(&seen, m.ObservationNoise)
		_, variances := recur.LDL(&seen)
		return variances
	}
	var next mat.Dense
	next.Add(m.known(), m.ProcessNoise)
	later := pivots(&next)
	for i, variance := range pivots(m.known()) {
		if variance < 1e-4*later[i] {
			return true
		}
	}
	return false
}
