package hmm

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/mote/mote/ssm"
)

// An EM step is the gradient of the log-likelihood in the metric of the complete data's information,
// so its gain g measures the gradient in the problem's own scale. Near a maximum the gains shrink by a
// constant ratio r, and g/(1-r) remains to be gained (Aitken's estimate; Böhning et al., 1994).
// A start has converged when that is within the tolerance, and no probability is still growing away from zero.

const (
	// plainIterations come before any extrapolation, since EM's first steps are large and far from linear.
	plainIterations = 20
	// The limit on an extrapolation's length starts at stepFactor, and changes by it, as in SQUAREM.
	stepFactor = 4
	// Rounding may add a share noise of its size to a log-likelihood. It cannot explain the loss of a share fall.
	noise, fall = 1e-14, 1e-12
	// floorNoise is the rounding for each step of a model that is singular but for its floor.
	floorNoise = 1e-5
)

// origin is how the model to be scored was made.
type origin int

const (
	stepped origin = iota
	extrapolated
	revived
)

// attempt is the fit from one start.
type attempt struct {
	Estimate
	previous, step Model // before the estimate, and EM's step from it
	next           Model // to be scored
	origin         origin
	gains          []float64 // of the EM steps since the last other move
	visits         []float64 // the expected steps from each state, under the estimate
	longestStep    float64   // of SQUAREM
	collapsed      int       // as in statistics
	gaveUp         bool
}

// advance accepts the model that was just scored, unless it is worse, and makes the next or stops.
func (a *attempt) advance(sums *statistics, limits ssm.Limits) {
	gain := sums.logLikelihood - a.LogLikelihood
	switch {
	case a.origin != stepped && !(gain > 0):
		a.retreat()
	case a.Trace != nil && (sums.failure != nil || a.collapsed == 0 && !(gain >= -fall*a.size())):
		a.Trace = append(a.Trace, sums.logLikelihood)
		a.Stop = ssm.Fell
	default:
		a.accept(sums, gain)
		a.propose(limits.Tolerance * float64(a.Steps))
	}
	if a.Stop == "" && len(a.Trace) > limits.Iterations {
		a.Stop = ssm.Capped
	}
}

// size returns the magnitude of the log-likelihood's terms, to which its rounding is in proportion.
func (a *attempt) size() float64 {
	const sumsRounding = 50 // noise, in units of one product's rounding
	size := math.Abs(a.LogLikelihood) + float64(a.Steps)
	if p, ok := a.Model.Emission.(Poisson); ok { // count·log rate all but cancels against log count!
		for i, rate := range p.Rates {
			size += a.visits[i/a.Model.Dim()] * rate * math.Log1p(rate) / sumsRounding
		}
	}
	return size
}

// retreat goes back to EM after another move has failed.
func (a *attempt) retreat() {
	if a.origin == revived {
		a.Stop = ssm.Converged
	}
	a.Trace = append(a.Trace, a.LogLikelihood)
	a.next, a.origin = a.step, stepped
	a.gains = nil
	a.longestStep = max(a.longestStep/(stepFactor*stepFactor), stepFactor/2)
}

func (a *attempt) accept(sums *statistics, gain float64) {
	if a.origin == stepped && a.Trace != nil {
		a.gains = append(a.gains, gain)
	} else {
		a.gains = nil
	}
	a.previous, a.Model = a.Model, a.next
	a.LogLikelihood = sums.logLikelihood
	a.Trace = append(a.Trace, a.LogLikelihood)
	a.visits = a.visits[:0]
	for state := range a.Model.Start {
		a.visits = append(a.visits, floats.Sum(sums.transitions.RawRowView(state)))
	}
	a.step = sums.mStep()
	a.Warnings, a.collapsed = sums.warnings, sums.collapsed
}

func (a *attempt) propose(tolerance float64) {
	a.next, a.origin = a.step, stepped
	if a.settled(tolerance) {
		if m, growing := revive(a.Model, a.step, a.Steps); growing {
			a.next, a.origin = m, revived
		} else {
			a.Stop = ssm.Converged
		}
		return
	}
	if len(a.Trace) <= plainIterations || len(a.gains) < 2 {
		return
	}
	// Rounding the length to a power of √2 keeps the data's last bits, and so its units, from steering the fit.
	length := math.Exp2(math.Round(-2*math.Log2(1-math.Sqrt(a.ratio()))) / 2)
	if length >= a.longestStep {
		length = a.longestStep
		a.longestStep *= stepFactor
	}
	if !(length > 1) {
		return
	}
	if m := extrapolate(a.previous, a.Model, a.step, length); m.Check() == nil {
		a.next, a.origin = m, extrapolated
	} else {
		a.longestStep = max(length/2, 2)
	}
}

// ratio returns the last gain over the one before, and at most 1.
func (a *attempt) ratio() float64 {
	n := len(a.gains)
	return min(a.gains[n-1]/a.gains[n-2], 1)
}

// settled reports whether EM has no more than the tolerance left to gain.
func (a *attempt) settled(tolerance float64) bool {
	if len(a.gains) == 0 {
		return false
	}
	gain, n := a.gains[len(a.gains)-1], len(a.Trace)
	if gain <= noise*a.size() {
		return a.collapsed == 0 || gain >= -floorNoise*float64(a.Steps) // A larger fall is a floor that has moved.
	}
	// Just after an extrapolation the ratio is too hopeful, so that must have gained little too.
	return len(a.gains) >= 2 && gain <= tolerance*(1-a.ratio()) && a.LogLikelihood-a.Trace[max(n-4, 0)] <= tolerance
}

// givesUp drops a start that, at its recent pace, would never reach one that has finished.
func (a *attempt) givesUp(leader *attempt, limits ssm.Limits) bool {
	n := len(a.Trace)
	if leader.Stop == "" || leader.collapsed > a.collapsed || n <= plainIterations || a.agrees(leader, agreement) {
		return false
	}
	pace := (a.Trace[n-1] - a.Trace[n-1-plainIterations/2]) / (plainIterations / 2)
	a.gaveUp = a.LogLikelihood+pace*float64(limits.Iterations-n) < leader.LogLikelihood
	return a.gaveUp
}

func (a *attempt) agrees(best *attempt, within float64) bool {
	return a.collapsed == best.collapsed && math.Abs(a.LogLikelihood-best.LogLikelihood) <= within
}
