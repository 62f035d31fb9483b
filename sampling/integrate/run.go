// Package integrate estimates integrals by Monte Carlo, each with a standard error and a 95% interval.
//
// Every [Method] places points in the unit cube, which is mapped onto the variables. A term is the
// integrand times its weight under that map. One lane program makes the points, evaluates the terms and
// sums them, so memory does not grow with the number of points. The sums are joined in a fixed
// order: a result depends on the seed, and not on the device or the number of threads.
package integrate

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/mote/mote/kernels/lanes"
)

// run is an integration in progress.
type run struct {
	Problem
	Options
	device lanes.Runner
	space  *space
	design design

	glimpsed bool // pilot runs found the integrand's mass by luck, or by a search of one tail
	spent    int  // evaluations of pilot runs
	budget   int  // for the rest
	batcher

	program        *program
	shelve         func() // the program
	tally          *tally
	terms, weights *watch  // weights is nil if they are of no interest
	centre         float64 // is taken from a self-normalised integrand, so that its spread is not lost
	recentrings    int
	ends           endSums
}

// Run integrates. If a function is NaN or infinite at a point of positive weight, the error is a [*PointError].
func Run(ctx context.Context, device lanes.Runner, p Problem, o Options) (*Result, error) {
	if err := Check(p, o); err != nil {
		return nil, err
	}
	logs, hasLogs := p.Integrand.(logarithmic)
	result, err := runOnce(ctx, device, p, o, hasLogs)
	if hasLogs && outOfRange(err) {
		p.Integrand = inLogs{logs}
		return runInLogs(ctx, device, p, o, err)
	}
	return result, err
}

// runOnce makes a run. If the integrand also has logs, it stops with errUnderflow as soon as those are needed.
func runOnce(ctx context.Context, device lanes.Runner, p Problem, o Options, hasLogs bool) (*Result, error) {
	began := time.Now()
	r := &run{Problem: p, Options: o.withDefaults(), device: device, space: newSpace(p), terms: newWatch(), shelve: func() {}}
	defer func() { r.shelve() }()
	r.forecast = r.N
	if p.SelfNormalise || p.LogWeight != nil || p.proposes() && !slices.ContainsFunc(p.Over, Variable.infinite) {
		r.weights = newWatch()
	}
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	var result *Result
	var history []Reading
	for stages, probed := r.stages(), false; len(stages) > 0; {
		n := stages[0]
		if err := r.advance(ctx, n); err != nil {
			return nil, err
		}
		if hasLogs && r.underflows() {
			return nil, errUnderflow
		}
		stages = stages[1:]
		if !probed && n > r.planned()/32 {
			probed = true
			if r.needsRescue(n) {
				if err := r.rescue(ctx, n); err != nil {
					return nil, err
				}
				stages, history = slices.DeleteFunc(r.stages(), func(n int) bool { return n < r.done }), nil
				continue
			}
		}
		if result = r.read(); r.done >= r.spent { // before that, a stage is mostly its pilot runs
			history = append(history, result.Reading)
		}
		if r.tolerant() && r.satisfied(result) {
			result.Stop = ToleranceMet
			break
		}
	}
	if len(history) == 0 {
		history = append(history, result.Reading)
	}
	if err := r.judge(result); err != nil {
		return nil, err
	}
	result.History, result.Elapsed = history, time.Since(began)
	return result, nil
}

// prepare makes the pilot runs and the design.
func (r *run) prepare(ctx context.Context) error {
	if err := r.fitWarps(ctx, r.Method == Importance && !r.proposes()); err != nil {
		return err
	}
	r.budget = r.N - r.spent
	switch dim := r.space.dim; r.Method {
	case Plain, Importance:
		r.design = independent{dim}
	case Antithetic:
		if r.design = (antithetic{independent{dim}}); r.tolerant() {
			r.budget &^= 1
		}
	case ControlVariates:
		r.design = newControlled(dim, len(r.Controls), r.planned())
	case Stratified:
		const most, pointsInEach = 256, 64
		d := newStratified(dim, cmp.Or(r.Strata, min(r.planned()/pointsInEach, most)))
		if r.design = d; r.Allocation == Neyman {
			return r.allocate(ctx, d)
		}
	case Sobol:
		return r.scramble()
	}
	r.restart()
	return nil
}

// scramble makes each scramble a whole net, since even one point more or fewer can cost orders of magnitude.
// It is their number that fits the budget: rounded up, unless the budget is a limit.
func (r *run) scramble() error {
	r.budget = r.N - r.spent
	length := max(1<<bits.Len(uint(r.N/scrambles))/2, 1)
	count := (r.budget + length - 1) / length
	if r.tolerant() {
		count = r.budget / length
	}
	d, err := newScrambled(r.space.dim, count, length, r.Seed)
	if err != nil {
		return err
	}
	r.design, r.budget = d, count*length
	r.restart()
	return nil
}

// allocate makes Neyman's pilot run. Its points are dropped, since they choose the allocation.
func (r *run) allocate(ctx context.Context, d *stratified) error {
	const enough = 16
	n := d.groups() * min(max(r.planned()/32/d.groups(), enough), max(r.budget/4/d.groups(), leastInStratum))
	r.restart()
	if err := r.advance(ctx, n); err != nil {
		return err
	}
	a, _ := r.linearised()
	d.allocate(r.tally, a)
	r.spent, r.budget, r.firstItem = r.spent+n, r.budget-n, r.item
	r.restart()
	return nil
}

// stages returns the counts of evaluations at which the run takes stock.
func (r *run) stages() []int {
	ratio := 4
	if r.tolerant() {
		ratio = 2
	}
	stages := []int{r.budget}
	for n := r.budget / ratio; n >= max(8*r.design.groups(), 4*len(r.tally.lane.mean), 192); n /= ratio {
		stages = append(stages, n)
	}
	slices.Reverse(stages)
	return stages
}

// restart drops the sums, so that the same points are evaluated again.
func (r *run) restart() {
	r.shelve()
	r.program, r.shelve = programs.Take(r.key(false), r.source(), r.build)
	r.item, r.done, r.ends, r.waiting = r.firstItem, 0, endSums{}, r.waiting[:0]
	for _, w := range r.watches() {
		w.restart()
	}
	r.tally = newTally(r.design.groups(), r.program.sums.totals.Cols)
	r.tally.extents = slices.Repeat([]extent{{math.Inf(1), math.Inf(-1)}}, r.design.groups()*r.outputs())
}

// advance evaluates up to n points, and starts again whenever the sums show that they were badly scaled.
// That is nearly always in the first stage, which is short.
func (r *run) advance(ctx context.Context, n int) error {
	for {
		if err := r.extend(ctx, n); err != nil {
			return err
		}
		rescaled := false
		for _, w := range r.watches() {
			rescaled = w.rescale() || rescaled
		}
		if !rescaled && !r.recentre() {
			return nil
		}
		r.restart()
	}
}

// recentre moves the centre to the weighted mean, if that is so far away that the variance about it has lost its digits.
func (r *run) recentre() bool {
	const mostTimes = 3
	if _, logged := r.Integrand.(inLogs); logged || !r.SelfNormalise || r.recentrings == mostTimes {
		return false
	}
	all := r.tally.pooled()
	a, _ := r.linearised()
	next := r.centre + r.unscaled(-a[1])
	if lost := all.squares(a) < 1e-6*all.squares(mix{1}); !lost || next == r.centre || !finite(next) {
		return false
	}
	r.centre, r.terms = next, &watch{logScale: r.weights.logScale, logPeak: math.Inf(-1)}
	r.recentrings++
	return true
}

func (r *run) watches() []*watch {
	if r.weights == nil {
		return []*watch{r.terms}
	}
	return []*watch{r.terms, r.weights}
}

// outputs is how many of a step's values are to be averaged.
func (r *run) outputs() int {
	if r.SelfNormalise {
		return 2
	}
	return 1
}
