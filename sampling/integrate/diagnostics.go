package integrate

import (
	"errors"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/mote/mote/advice"
)

// satisfied reports whether a run to a tolerance may stop, and forecasts when it will.
//
// A variance that is low by chance must not end the run. So the run has a least length, which is far
// greater while the points give cause for doubt, and it stops only at stages that double its length.
func (r *run) satisfied(result *Result) bool {
	const fewest, fewestInDoubt = 12_000, 12_000_000
	reach := studentQuantile(result.freedom)
	over := math.Inf(1) // how many times too wide the interval is
	for _, ratio := range []float64{result.StandardError / r.Tolerance, result.RelativeError / r.RelativeTolerance} {
		if reach*ratio < over {
			over = reach * ratio
		}
	}
	needed := float64(fewest)
	switch {
	case r.terms.constant() && r.program.constant:
		return true
	case r.terms.size == 0 && r.centre == 0:
		r.forecast = r.N // nothing says how large the integrand may be elsewhere
		return false
	case over <= 1 && len(r.doubts()) > 0:
		needed = fewestInDoubt
	}
	r.forecast = int(min(max(2*over*over*float64(r.done), 2*needed), float64(r.N)))
	return over <= 1 && (float64(r.done) >= needed || r.done >= r.budget)
}

// tailed returns the values whose tails the error depends on.
func (r *run) tailed() []*monitor { return r.monitors()[:r.outputs()] }

func (r *run) paretoK() float64 {
	k := math.NaN()
	for _, w := range r.tailed() {
		// A stratum's largest terms lie together, so the lanes' largest are not the tail.
		if shape := w.tail().k; r.Method != Stratified && (shape > k || math.IsNaN(k)) {
			k = shape
		}
	}
	return k
}

// tailMatters reports whether one value of a tail moves a mean by a noticeable part of its error.
func (r *run) tailMatters() bool {
	const noticeable = 0.05
	for i, w := range r.tailed() {
		a := make(combination, i+1)
		a[i] = 1
		if w.tailReach() > noticeable*math.Sqrt(r.design.estimate(r.tally, a).variance) {
			return true
		}
	}
	return false
}

// doubts says what in the points shows that the error bar may be wrong.
func (r *run) doubts() []advice.Warning {
	const (
		nearlyHeavy = 0.45 // the estimate of a shape of 0.5 is below it half the time
		mend        = "Use more points, or importance sampling with a proposal that covers where the integrand is large."
		dominate    = "A few points dominate the sum, so the true error may be much larger than the standard error. " + mend
		zero        = "The integrand was zero at every point. " +
			"If it is not zero everywhere, the points missed it, and the estimate and its error are wrong. " + mend
	)
	var doubt advice.Warning
	switch k, isZero := r.paretoK(), r.terms.size == 0 && r.centre == 0; {
	case r.terms.constant() && r.program.constant:
		return nil
	case isZero && r.inLogs:
		doubt = advice.Warnf(Constant, zero)
	case isZero:
		doubt = advice.Warnf(Constant, zero+" If it only underflows, give its log as the log-weight.")
	case r.terms.constant():
		doubt = advice.Warnf(Constant, "The weighted integrand was the same at every point. "+
			"If it differs anywhere, the points missed that, and the error is wrong.")
	case k >= nearlyHeavy && r.tailMatters():
		doubt = advice.Warnf(Dominated, "The terms have a heavy tail "+
			"(Pareto k = %.2f; from 0.5 their variance is infinite, and near 1 the integral may diverge). "+dominate, k)
	case r.terms.dominated() || r.SelfNormalise && r.weights.dominated():
		doubt = advice.Warnf(Dominated, dominate)
	default:
		return nil
	}
	return []advice.Warning{doubt}
}

// failure reports a tail that is clearly heavier than any practical number of points can sum.
func (r *run) failure() *TailError {
	const heaviest = 0.7 // the limit of Pareto-smoothed importance sampling (Vehtari et al., 2024)
	var tails []pareto
	if d, ok := r.design.(*stratified); ok && r.terms.dominated() {
		tails = append(tails, d.tail(r.tally))
	} else if !ok {
		for _, w := range r.tailed() {
			tails = append(tails, w.tail())
		}
	}
	for _, tail := range tails {
		if standardError := (1 + tail.k) / math.Sqrt(tail.n); tail.k-standardError > heaviest && r.tailMatters() {
			return &TailError{tail.k}
		}
	}
	return nil
}

// diagnose completes the last reading.
func (r *run) diagnose(result *Result) error {
	if r.SelfNormalise && r.weights.size == 0 {
		return errors.New("the weight was zero at every point, so there is no average: draw the variables where the log-weight is finite")
	}
	if result.Failure = r.failure(); result.Failure != nil {
		result.StandardError, result.RelativeError = math.Inf(1), math.Inf(1)
	}
	monitors, reach := r.monitors(), studentQuantile(result.freedom)*result.StandardError
	result.Low, result.High = result.Estimate-reach, result.Estimate+reach
	result.EffectiveSampleSize, result.EffectiveTerms = monitors[len(monitors)-1].effectiveSize(), r.terms.effectiveSize()
	result.ParetoK, result.Warnings = r.paretoK(), r.doubts()
	result.doubtful = result.Warnings != nil || result.Failure != nil
	warn := func(kind advice.Kind, format string, args ...any) {
		result.Warnings = append(result.Warnings, advice.Warnf(kind, format, args...))
	}
	if d, ok := r.design.(controlled); ok && len(r.Controls) > 0 {
		for _, number := range d.contradicted(r.tally) {
			warn(Contradicted, "The points contradict the integral given for control %d. If that is wrong, so is the estimate.", number)
		}
		if !r.SelfNormalise {
			_, coefficients := d.regress(r.tally, combination{1})
			for _, c := range coefficients {
				result.Coefficients = append(result.Coefficients, timesExp(c, r.terms.logScale))
			}
		}
	}
	if r.glimpsed {
		warn(Glimpsed, "The points were drawn to one small region that a search found. "+
			"If the integrand is large in another like it, that is missing from the estimate.")
	}
	if result.OutOfRange() {
		warn(OutOfRange, "The estimate is past the range of a float64. The log of its size is %.12g.", result.LogEstimate)
	}
	if result.Stop == LimitReached {
		warn(Unmet, "The tolerance was not met within the limit of %s evaluations.", humanize.Comma(int64(r.N)))
	}
	return nil
}
