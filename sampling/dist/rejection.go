package dist

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"gorgonia.org/tensor"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Rejection draws from a density that lies under an envelope: Bound times the density of Proposal.
// It accepts a proposed x with the probability density(x)/envelope(x) (von Neumann 1951).
// The envelope is checked on a grid, far into both tails, and then at every proposal.
type Rejection struct {
	LogDensity Function // need not be normalised; with a discrete proposal, it is of whole numbers
	Proposal   Distribution
	Bound      float64 // 0 to take one from the grid
	// Low and High, unless both are 0, say that the density is 0 outside them, whatever LogDensity gives.
	Low, High float64
	Progress  func(done, total int) // of the draws; optional
}

// Accepted is the result of rejection sampling.
type Accepted struct {
	Draws     *tensor.Dense // a vector
	Proposals int64
	LogBound  float64
	// LogMass is the logarithm of the density's integral, by the grid.
	LogMass float64
}

// Rate returns the share of proposals that were accepted.
func (a Accepted) Rate() float64 { return float64(a.Draws.Shape()[0]) / float64(a.Proposals) }

// String returns a sentence with the rate and the bound, even if that is beyond a float64.
func (a Accepted) String() string {
	proposals := humanize.Comma(a.Proposals) + " " + english.PluralWord(int(a.Proposals), "proposal", "")
	return fmt.Sprintf("The acceptance rate is %.4g, of %s, under the bound %s.", a.Rate(), proposals, expText(a.LogBound))
}

// Past these limits, [Rejection.Sample] refuses at once.
const (
	MinAcceptance = 1e-6
	MaxProposals  = 1e11
)

// ErrRange marks the errors that come of a density outside the range where it was perhaps meant.
var ErrRange = errors.New("give the density's range")

// Sample returns n draws. An envelope that is too low somewhere is an [*EnvelopeError].
func (r Rejection) Sample(ctx context.Context, device lanes.Runner, seed uint64, n int) (Accepted, error) {
	switch {
	case r.LogDensity == nil || r.Proposal.Family == nil:
		return Accepted{}, errors.New("rejection sampling needs a log-density and a proposal")
	case !nonNegative.contains(r.Bound):
		return Accepted{}, fmt.Errorf("the bound must be positive and finite, not %v", r.Bound)
	case !r.unbounded() && !(r.Low < r.High):
		return Accepted{}, fmt.Errorf("the range must run from low to high, not from %v to %v", r.Low, r.High)
	}
	if err := errors.Join(checkCount(n), r.Proposal.CheckParameters(r.Proposal.Values...)); err != nil {
		return Accepted{}, err
	}
	s, err := r.survey(ctx, device)
	if err != nil {
		return Accepted{}, err
	}
	logBound, err := s.check(n)
	if err != nil {
		return Accepted{}, err
	}
	return r.run(ctx, device, seed, n, Accepted{LogBound: logBound, LogMass: s.logMass})
}

func (r Rejection) unbounded() bool { return r.Low == 0 && r.High == 0 }

// LogDensities returns LogDensity of each x, or -∞ outside the range.
func (r Rejection) LogDensities(ctx context.Context, device lanes.Runner, xs []float64) ([]float64, error) {
	return Function(r.logDensity).Apply(ctx, device, xs)
}

func (r Rejection) logDensity(b *lanes.Builder, x value) value {
	if r.unbounded() {
		return r.LogDensity(b, x)
	}
	c := calc{Builder: b}
	return c.Select(lanes.IsEqual(c.clamp(x, r.Low, r.High), x), r.LogDensity(b, x), c.Const(-infinity))
}

// Beside each draw goes its number of proposals, or one of these.
const (
	gaveUp  = 0
	faulted = -1 // the envelope is too low there, or the density NaN
)

// propose makes one proposal a step, and moves on to the next draw when that ends this one.
func (r Rejection) propose(c calc, seed uint64, logBound, mostTries float64) {
	state := c.State(1, 2, lanes.Filled(2, 0))
	row, tries := state.Get(lanes.I(0)), c.plus(state.Get(lanes.I(1)), 1)
	random, p := c.NewRandom(seed, uint32(philox.Draws), row, tries), r.Proposal.Constants(c.Builder)
	x := r.Proposal.Draw(c.Builder, random, p...)
	log := r.logDensity(c.Builder, x)
	logChance := c.Select(c.Equals(log, -infinity), log, c.Sub(log, c.plus(r.Proposal.LogDensity(c.Builder, x, p...), logBound)))
	accepted := lanes.IsLess(random.Uniform(), c.Exp(logChance))
	outcome := c.Select(c.Below(logChance, rounding), c.Select(accepted, tries, c.Const(gaveUp)), c.Const(faulted))
	done := c.Select(c.Equals(outcome, gaveUp), c.Flag(c.Above(tries, mostTries)), c.Const(1))
	c.Write(0, c.Scalar(x))
	c.Write(1, c.Scalar(outcome))
	state.Put(lanes.I(0), c.Add(row, done))
	state.Put(lanes.I(1), c.Mul(tries, c.complement(done)))
	c.Advance(c.Equals(done, 1))
}

// run draws in batches, so that a fault ends it early.
func (r Rejection) run(ctx context.Context, device lanes.Runner, seed uint64, n int, a Accepted) (Accepted, error) {
	const proposalsAtOnce = 1 << 25
	rate := min(math.Exp(a.LogMass-a.LogBound), 1)
	mostTries, batch := math.Ceil(1000/rate), max(int(min(rate, 0.125)*proposalsAtOnce), 256)
	draws, err := memory.Result("the sample", nil, n)
	if err != nil {
		return Accepted{}, err
	}
	job := newJob(func(c calc) { r.propose(c, seed, a.LogBound, mostTries) })
	job.StepsPerItem = int(1 / rate)
	outcomes := make([]float64, min(batch, n))
	for first := 0; first < n; first += batch {
		part := draws[first:min(first+batch, n)]
		begin := func(state []float64, at int) { state[0] = float64(first + at) }
		if err := job.Each(ctx, device, len(part), begin, part, outcomes); err != nil {
			return Accepted{}, err
		}
		for i, x := range part {
			switch outcomes[i] {
			case gaveUp:
				return Accepted{}, fmt.Errorf("none of %.0f proposals in a row was accepted: choose a proposal more like the density", mostTries)
			case faulted:
				return Accepted{}, r.faultAt(ctx, device, x, a.LogBound)
			}
			a.Proposals += int64(outcomes[i])
		}
		if r.Progress != nil {
			r.Progress(first+len(part), n)
		}
	}
	a.Draws = dense(draws, n)
	return a, nil
}

func (r Rejection) faultAt(ctx context.Context, device lanes.Runner, x, logBound float64) error {
	probes, err := r.probe(ctx, device, []float64{x})
	if err != nil {
		return err
	}
	return probes[0].fault(logBound, 0)
}
