package dist

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/kernels/lanes"
)

// shifted returns a distribution's log-density plus a constant.
func shifted(d Distribution, by float64) Function {
	return func(b *lanes.Builder, x value) value {
		return calc{Builder: b}.plus(d.LogDensity(b, x, d.Constants(b)...), by)
	}
}

func TestRejection(t *testing.T) {
	const n = 50_000
	for _, c := range []struct {
		target, proposal   Distribution
		shift, bound, rate float64
	}{
		{of("beta", 2, 2), of("uniform", 0, 1), 0, 1.5, 1 / 1.5}, // it touches
		{of("normal", 0, 1), of("cauchy", 0, 1), 0, 20, 0.05},
		{of("normal", 0, 1), of("laplace", 0, 1), -2000, 0, math.Sqrt(math.Pi / 2 / math.E)},
		{of("gamma", 0.5, 2), of("gamma", 0.5, 1), 2000, 0, math.Sqrt(0.5)},
		{of("poisson", 1), of("poisson", 2), 0, math.E, 1 / math.E},
	} {
		r := Rejection{LogDensity: shifted(c.target, c.shift), Proposal: c.proposal, Bound: c.bound}
		a := must(r.Sample(t.Context(), host, 1, n))
		checkFit(t, c.target, a.Draws.Float64s(), c.target)
		if !near(a.Rate(), c.rate, 0.025, 0) || !near(a.LogMass, c.shift, 1e-3/max(math.Abs(c.shift), 1), 1) {
			t.Errorf("%v: got the rate %v and the log-mass %v, want %v and %v", c.target, a.Rate(), a.LogMass, c.rate, c.shift)
		}
		if !slices.Equal(must(r.Sample(t.Context(), host, 1, 77)).Draws.Float64s(), a.Draws.Float64s()[:77]) {
			t.Errorf("%v: the first draws depend on how many there are", c.target)
		}
	}
}

func TestRejectionInARange(t *testing.T) {
	r := Rejection{LogDensity: func(b *lanes.Builder, x value) value { return b.Log(x) }, Proposal: of("normal", 0.5, 1)}
	_, err := r.Sample(t.Context(), host, 1, 10)
	if wantError(t, err, "negative or NaN at x = -"); !errors.Is(err, ErrRange) {
		t.Errorf("%v is not an ErrRange", err)
	}
	r.Low, r.High = 0, 1
	checkFit(t, "x on (0, 1)", must(r.Sample(t.Context(), host, 1, 50_000)).Draws.Float64s(), of("beta", 2, 1))
}

// The peak is narrower than the first grid's cells.
func TestRejectionFindsANarrowPeak(t *testing.T) {
	target := of("normal", 0.3, 1e-5)
	a := must(Rejection{LogDensity: shifted(target, 0), Proposal: of("uniform", 0, 1)}.Sample(t.Context(), host, 1, 300))
	if !near(a.LogBound, -math.Log(1e-5*math.Sqrt(2*math.Pi)), 0.002, 1) || !near(a.Rate(), 2.5e-5, 0.25, 0) {
		t.Errorf("got %q", a)
	}
}

func TestLowEnvelopesNameThePoint(t *testing.T) {
	// No point of the grid falls in this spike.
	spike := func(b *lanes.Builder, x value) value {
		c := calc{Builder: b}
		return c.Select(c.Below(c.Abs(c.plus(x, -0.300002)), 1e-5), c.Const(1), c.Const(0))
	}
	for _, c := range []struct {
		Rejection
		n         int
		low, high float64 // of |x|
		mend      string
	}{
		{Rejection{LogDensity: shifted(of("beta", 2, 2), 0), Proposal: of("uniform", 0, 1), Bound: 1.499}, 1, 0.48, 0.52, "raise the bound to 1.52"},
		{Rejection{LogDensity: shifted(of("cauchy", 0, 1), 0), Proposal: of("normal", 0, 1), Bound: 1e5}, 1, 5, 6, "more weight there"},
		{Rejection{LogDensity: shifted(of("normal", 0, 1), 0), Proposal: of("uniform", -3, 3), Bound: 10}, 1, 3, 3.01, "reaches there"},
		{Rejection{LogDensity: shifted(of("normal", 0, 1), 0), Proposal: of("uniform", -3, 3)}, 1, 3, 3.01, "reaches there"},
		{Rejection{LogDensity: shifted(of("beta", 0.5, 1), 0), Proposal: of("uniform", 0, 1), Bound: 1e4}, 1, 0, 1e-8, "more weight there"},
		{Rejection{LogDensity: spike, Proposal: of("uniform", 0, 1), Bound: 2, High: 1}, 500_000, 0.2999, 0.3001, "raise the bound, or"},
	} {
		_, err := c.Sample(t.Context(), host, 1, c.n)
		low, ok := errors.AsType[*EnvelopeError](err)
		if !ok || math.Abs(low.X) < c.low || math.Abs(low.X) > c.high || low.LogDensity <= low.LogEnvelope {
			t.Errorf("under %v got %v, want a point of size %v to %v", c.Proposal, err, c.low, c.high)
		}
		wantError(t, err, c.mend)
	}
}

func TestHopelessRejection(t *testing.T) {
	standard := shifted(of("normal", 0, 1), 0)
	for mend, r := range map[string]Rejection{
		"lower the bound to 1.5":  {LogDensity: standard, Proposal: of("cauchy", 0, 1), Bound: 1e12},
		"more like the density":   {LogDensity: standard, Proposal: of("normal", 30, 2)},
		"next to no proposal":     {LogDensity: shifted(of("cauchy", 0, 1), 0), Proposal: of("normal", 0, 1)},
		"density is infinite":     {LogDensity: shifted(of("normal", 0, 1), inf), Proposal: of("normal", 0, 1)},
		"weight near x = 20":      {LogDensity: standard, Proposal: of("normal", 0, 1), Low: 20, High: 21},
		"the density is 0 at all": {LogDensity: shifted(of("normal", 0, 1), -inf), Proposal: of("normal", 0, 1)},
		"from low to high":        {LogDensity: standard, Proposal: of("normal", 0, 1), Low: 1},
		"must be positive":        {LogDensity: standard, Proposal: of("normal", 0, 1), Bound: -1},
	} {
		_, err := r.Sample(t.Context(), host, 1, 10)
		wantError(t, err, mend)
	}
}
