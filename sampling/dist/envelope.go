package dist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/kernels/lanes"
)

// EnvelopeError is a point at which a density is above its envelope.
type EnvelopeError struct {
	X, LogDensity, LogEnvelope float64
	// Enough is a bound that covers the whole grid, or 0 if none that is of use is known.
	Enough float64
}

func (e *EnvelopeError) Error() string {
	text := fmt.Sprintf("the envelope is too low at x = %v, where the density is %s and the envelope %s: ",
		e.X, expText(e.LogDensity), expText(e.LogEnvelope))
	switch {
	case e.Enough > 0:
		return text + fmt.Sprintf("raise the bound to %v", e.Enough)
	case errors.Is(e, ErrRange):
		return text + "choose a proposal that reaches there, or " + ErrRange.Error()
	}
	return text + "raise the bound, or choose a proposal with more weight there"
}

// Is matches [ErrRange] if the proposal never gives X.
func (e *EnvelopeError) Is(target error) bool {
	return target == ErrRange && math.IsInf(e.LogEnvelope, -1)
}

func expText(log float64) string {
	if math.Abs(log) > 700 && !math.IsInf(log, 0) {
		return fmt.Sprintf("exp(%.7g)", log)
	}
	return fmt.Sprintf("%.7g", math.Exp(log))
}

// rounding is how far a log-density may pass an envelope that touches it.
const rounding = 1e-9

// probe is the two log-densities at a point.
type probe struct {
	x, log, logProposal float64
	// needs is the log of the least bound that leaves no mass to speak of uncovered round the point.
	needs float64
}

func (p probe) fault(logBound, enough float64) error {
	switch {
	case math.IsNaN(p.log):
		return fmt.Errorf("the density is negative or NaN at x = %v: mend it, or %w", p.x, ErrRange)
	case math.IsInf(p.logProposal, 1):
		return fmt.Errorf("the proposal gives x = %v, where its density is infinite: choose one with a larger shape", p.x)
	case math.IsInf(p.log, 1):
		return fmt.Errorf("the density is infinite at x = %v: if it overflows there, give its logarithm", p.x)
	}
	return &EnvelopeError{p.x, p.log, p.logProposal + logBound, enough}
}

func (r Rejection) probe(ctx context.Context, device lanes.Runner, xs []float64) ([]probe, error) {
	logs, err := r.LogDensities(ctx, device, xs)
	if err != nil {
		return nil, err
	}
	proposed, err := r.Proposal.LogDensities(ctx, device, xs)
	if err != nil {
		return nil, err
	}
	probes := make([]probe, len(xs))
	for i, x := range xs {
		probes[i] = probe{x, logs[i], proposed[i], -infinity}
	}
	return probes, nil
}

// survey is what a grid shows of a density and its envelope.
type survey struct {
	Rejection
	probes          []probe
	median, logMass float64
}

func (r Rejection) survey(ctx context.Context, device lanes.Runner) (*survey, error) {
	const cells = 1 << 14
	us := append(floats.Span(make([]float64, cells), 0.5/cells, 1-0.5/cells), 0, 1)
	xs, err := r.Proposal.Quantiles(ctx, device, us)
	if err != nil {
		return nil, err
	}
	likely, err := r.probe(ctx, device, xs[:cells])
	if err != nil {
		return nil, err
	}
	if bad := slices.IndexFunc(likely, func(p probe) bool { return !(p.log < infinity) }); bad >= 0 {
		return nil, likely[bad].fault(0, 0)
	}
	s := &survey{Rejection: r, median: xs[cells/2]}
	xs = widen(xs, s.median, 0, xs[cells], xs[cells+1], r.Low, r.High)
	// Each round looks more closely where the density is highest above the proposal.
	for range 3 {
		if err := s.add(ctx, device, xs); err != nil {
			return nil, err
		}
		worst := max(slices.Index(s.probes, s.worst()), 1)
		xs = floats.Span(make([]float64, 512), s.probes[worst-1].x, s.probes[worst+1].x)
	}
	return s, nil
}

// add probes more points, and then weighs them all.
func (s *survey) add(ctx context.Context, device lanes.Runner, xs []float64) error {
	xs = slices.DeleteFunc(xs, func(x float64) bool { return !anyNumber.contains(x) })
	for i := 0; i < len(xs) && s.Proposal.Discrete; i++ {
		xs[i] = math.Floor(xs[i])
	}
	slices.Sort(xs)
	more, err := s.probe(ctx, device, slices.Compact(xs))
	if err != nil {
		return err
	}
	// A formula may be NaN or ∞ at a lone point, or where its parts overflow.
	for i, p := range more {
		if !anyNumber.contains(p.log) {
			more[i].log = -infinity
		}
	}
	s.probes = slices.Concat(more, s.probes)
	slices.SortStableFunc(s.probes, func(p, q probe) int { return cmp.Compare(p.x, q.x) })
	s.probes = slices.CompactFunc(s.probes, func(p, q probe) bool { return p.x == q.x })
	s.weigh()
	return nil
}

// weigh finds the density's mass, and the bound that each probe needs.
func (s *survey) weigh() {
	inner := s.probes[1 : len(s.probes)-1]
	logWidths, logMasses := make([]float64, len(inner)), append(make([]float64, 0, len(s.probes)), -infinity)
	for i, p := range inner {
		if math.IsInf(p.log, -1) {
			continue
		}
		logWidths[i] = math.Log(s.probes[i+2].x/2 - s.probes[i].x/2)
		if !math.IsInf(p.logProposal, 0) {
			logMasses = append(logMasses, p.log+logWidths[i])
		}
	}
	s.logMass = floats.LogSumExp(logMasses)
	// Formulas give noise at points so extreme that next to no mass lies there.
	logNegligible := s.logMass + math.Log(1e-15)
	for i, p := range inner {
		inner[i].needs = -infinity
		if spare := logNegligible - logWidths[i]; p.log > spare {
			inner[i].needs = p.log + math.Log(1-math.Exp(spare-p.log)) - p.logProposal
		}
	}
}

func (s *survey) worst() probe {
	return slices.MaxFunc(s.probes, func(p, q probe) int { return cmp.Compare(p.needs, q.needs) })
}

// widen adds points at every distance from each of some places.
func widen(xs []float64, places ...float64) []float64 {
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		// Steps of 4%, and longer where no usual scale lies.
		for power := -1000.0; power < 1000 && !math.IsInf(place, 0); power += max(math.Abs(power)/64-1, 1.0/16) {
			xs = append(xs, place-math.Exp2(power), place, place+math.Exp2(power))
		}
	}
	return xs
}

// check returns the logarithm of the bound to draw n numbers with.
func (s *survey) check(n int) (float64, error) {
	worst := s.worst()
	if math.IsInf(worst.needs, -1) {
		return 0, fmt.Errorf("the density is 0 at all %d points tried: choose a proposal that lies where the density does", len(s.probes))
	}
	const room = 0.01 // for other peaks, between two points
	enough, logBound := worst.needs+room, math.Log(s.Bound)
	if s.Bound == 0 {
		logBound = enough
	}
	if math.IsInf(logBound, 1) {
		return 0, s.nearestAbove(math.MaxFloat64).fault(0, 0)
	}
	if excess := worst.needs - logBound; excess > rounding {
		if s.logMass-enough < math.Log(MinAcceptance) || math.Abs(enough) > 700 {
			return 0, s.nearestAbove(logBound+min(excess/2, math.Ln2)).fault(logBound, 0)
		}
		return 0, worst.fault(logBound, roundUp(math.Exp(enough)))
	}
	rate := math.Exp(s.logMass - logBound)
	if rate >= MinAcceptance && float64(n)/rate <= MaxProposals {
		return logBound, nil
	}
	starved := s.nearestAbove(min(worst.needs, s.logMass-math.Log(MinAcceptance)))
	mend := fmt.Sprintf("choose a proposal more like the density, with more weight near x = %.4g", starved.x)
	switch {
	case logBound > enough+math.Ln2 && s.logMass-enough > math.Log(MinAcceptance):
		mend = fmt.Sprint("lower the bound to ", roundUp(math.Exp(enough)))
	case rate >= MinAcceptance:
		mend = "ask for fewer draws, or " + mend
	}
	if rate == 0 {
		return 0, errors.New("next to no proposal would be accepted: " + mend)
	}
	return 0, fmt.Errorf("only about %.2g of the proposals would be accepted: %s", rate, mend)
}

// nearestAbove returns the probe nearest the proposal's median, of those that need at least that log-bound.
func (s *survey) nearestAbove(needs float64) probe {
	short := slices.DeleteFunc(slices.Clone(s.probes), func(p probe) bool { return p.needs < needs })
	return slices.MinFunc(short, func(p, q probe) int { return cmp.Compare(math.Abs(p.x-s.median), math.Abs(q.x-s.median)) })
}

// roundUp rounds to three digits.
func roundUp(x float64) (rounded float64) {
	_, _ = fmt.Sscan(fmt.Sprintf("%.3g", x*1.005), &rounded) // it reads what it wrote
	return rounded
}
