package integrate

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// run is an integration in progress.
type run struct {
	Problem
	Options
	device lanes.Runner
	space  *space
	design design

	inLogs bool // the integrand is evaluated so

	glimpsed        bool // pilot runs found the integrand's mass by luck, or by a search of one tail
	spent           int  // evaluations of pilot runs
	budget, done    int  // for the rest
	forecast        int  // of all the evaluations
	item, firstItem int  // the next lane's number, and the first since the pilot runs
	stepsAtOnce     int

	program        *program
	tally          *tally
	terms, weights *monitor // weights is nil if they are of no interest
	centre         float64  // is taken from a self-normalised integrand, so that its spread is not lost
	recentrings    int
	ends           endSums
}

// Run integrates. If a function is NaN or infinite at a point of positive weight, the error is a [*PointError].
func Run(ctx context.Context, device lanes.Runner, p Problem, o Options) (*Result, error) {
	if err := o.check(p); err != nil {
		return nil, advice.Usage(err)
	}
	return runInRange(ctx, device, p, o)
}

func newRun(device lanes.Runner, p Problem, o Options, inLogs bool) *run {
	r := &run{Problem: p, Options: o.withDefaults(), device: device, inLogs: inLogs, space: newSpace(p), terms: newMonitor()}
	r.forecast = r.N
	if p.SelfNormalise || p.LogWeight != nil || p.proposes() && !slices.ContainsFunc(p.Over, Variable.infinite) {
		r.weights = newMonitor()
	}
	return r
}

// finish takes the run through its stages.
func (r *run) finish(ctx context.Context) (*Result, error) {
	began := time.Now()
	if err := r.prepare(ctx); err != nil {
		return nil, err
	}
	var result *Result
	var history []Reading
	for stages, probed := r.stages(), false; len(stages) > 0; {
		n := stages[0]
		stages = stages[1:]
		if err := r.advance(ctx, n); err != nil {
			return nil, err
		}
		if r.underflows() {
			return nil, errUnderflow
		}
		probes := !probed && n > r.planned()/pilotShare
		probed = probed || probes
		if probes && r.needsRescue(n) {
			if err := r.rescue(ctx, n); err != nil {
				return nil, err
			}
			stages, history = slices.DeleteFunc(r.stages(), func(n int) bool { return n < r.done }), nil
			continue
		}
		result = r.read()
		if r.done >= r.spent { // Before that, a stage is mostly its pilot runs.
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
	if err := r.diagnose(result); err != nil {
		return nil, err
	}
	result.History, result.Elapsed = history, time.Since(began)
	return result, nil
}

// pilotShare is how many times a pilot run is shorter than the run, so that dropping its points costs 3%.
const pilotShare = 32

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
		r.design = antithetic{independent{dim}}
		if r.tolerant() {
			r.budget &^= 1
		}
	case ControlVariates:
		r.design = newControlled(dim, len(r.Controls), r.planned())
	case Stratified:
		const most, pointsInEach = 256, 64
		d := newStratified(dim, cmp.Or(r.Strata, min(r.planned()/pointsInEach, most)))
		r.design = d
		if r.Allocation == Neyman {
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
	const enough = 16 // points for a standard deviation that is right to a fifth
	n := d.groups() * min(max(r.planned()/pilotShare/d.groups(), enough), max(r.budget/4/d.groups(), leastInStratum))
	r.restart()
	if err := r.advance(ctx, n); err != nil {
		return err
	}
	a, _ := r.linearised()
	d.allocate(r.tally, a)
	r.spent, r.budget = r.spent+n, r.budget-n
	r.firstItem = r.item
	r.restart()
	return nil
}

// stages returns the counts of evaluations at which the run takes stock.
func (r *run) stages() []int {
	ratio := 4
	if r.tolerant() {
		ratio = 2
	}
	// The first has a variance for each group and control, and is the first point of a plot.
	stages := []int{r.budget}
	for n := r.budget / ratio; n >= max(8*r.design.groups(), 4*len(r.tally.lane.mean), 192); n /= ratio {
		stages = append(stages, n)
	}
	slices.Reverse(stages)
	return stages
}

// restart drops the sums, so that the same points are evaluated again.
func (r *run) restart() {
	p := &program{}
	p.Job = r.compile(philox.Points, func(b *builder) { r.record(b, p) })
	r.program = p
	r.item, r.done = r.firstItem, 0
	r.ends = endSums{}
	for _, w := range r.monitors() {
		w.restart()
	}
	r.tally = newTally(r.design.groups(), p.sums.totals.Cols, r.outputs())
}

// advance evaluates up to n points, and starts again whenever the sums show that they were badly scaled.
// That is nearly always in the first stage, which is short.
func (r *run) advance(ctx context.Context, n int) error {
	for {
		if err := r.extend(ctx, n); err != nil {
			return err
		}
		rescaled := false
		for _, w := range r.monitors() {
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
	if r.inLogs || !r.SelfNormalise || r.recentrings == mostTimes {
		return false
	}
	all := r.tally.pooled()
	a, _ := r.linearised()
	next := r.centre + r.unscaled(-a[1])
	if lost := all.squares(a) < 1e-6*all.squares(combination{1}); !lost || next == r.centre || !numeric.Finite(next) {
		return false
	}
	r.centre = next
	r.terms = &monitor{logScale: r.weights.logScale, logPeak: math.Inf(-1)}
	r.recentrings++
	return true
}

func (r *run) monitors() []*monitor {
	if r.weights == nil {
		return []*monitor{r.terms}
	}
	return []*monitor{r.terms, r.weights}
}

// outputs is how many of a step's values are to be averaged.
func (r *run) outputs() int {
	if r.SelfNormalise {
		return 2
	}
	return 1
}
