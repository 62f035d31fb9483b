package integrate

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

func (r *run) mean(a combination) float64 {
	return a.of(r.tally.origin) + r.design.estimate(r.tally, a).mean
}

// linearised returns the combination whose error, over the divisor, is the estimate's. For a ratio that is the delta method.
func (r *run) linearised() (a combination, divisor float64) {
	if !r.SelfNormalise {
		return combination{1}, 1
	}
	divisor = r.mean(combination{0, 1})
	return combination{1, -r.mean(combination{1}) / divisor}, divisor
}

// logUnit is the log of what a scaled mean is in units of.
func (r *run) logUnit() float64 {
	if r.SelfNormalise {
		return r.terms.logScale - r.weights.logScale
	}
	_, logVolume := r.space.volume()
	return r.terms.logScale + logVolume
}

// needsLogs reports whether the unit is known only by its log, which costs digits.
func (r *run) needsLogs() bool {
	_, logVolume := r.space.volume()
	return r.SelfNormalise || r.terms.logScale != 0 || math.Abs(logVolume) > 700
}

// unscaled returns a scaled mean in the caller's units.
func (r *run) unscaled(x float64) float64 {
	if r.needsLogs() {
		return timesExp(x, r.logUnit())
	}
	volume, _ := r.space.volume()
	return x * volume
}

func (r *run) perVolume(x float64) float64 {
	_, logVolume := r.space.volume()
	return timesExp(x, -logVolume)
}

func timesExp(x, log float64) float64 {
	if math.Abs(log) < 700 {
		return x * math.Exp(log)
	}
	return math.Copysign(math.Exp(math.Log(math.Abs(x))+log), x)
}

// read returns the estimate so far.
func (r *run) read() *Result {
	a, divisor := r.linearised()
	e := r.design.estimate(r.tally, a)
	mean, se := r.tally.origin[0]+e.mean, r.standardError(a, e)/math.Abs(divisor)
	if r.SelfNormalise {
		mean = r.mean(combination{1}) / divisor
	} else if r.terms.constant() { // whose weighted mean would be rounded
		mean, se = r.terms.extent().least, 0
	}
	result := &Result{
		Reading: Reading{r.unscaled(mean), r.unscaled(se), r.spent + r.done}, Method: r.Method, Allocation: r.Allocation, Stop: Counted,
		LogEstimate: math.Log(math.Abs(mean)) + r.logUnit(), LogNormaliser: math.NaN(),
	}
	if r.centre != 0 {
		result.Estimate += r.centre
		result.LogEstimate = math.Log(math.Abs(result.Estimate))
		if se > 0 {
			result.StandardError = max(result.StandardError, 0x1p-53*math.Abs(result.Estimate))
		}
	}
	if r.SelfNormalise {
		_, logVolume := r.space.volume()
		result.LogNormaliser = math.Log(divisor) + r.weights.logScale + logVolume
	}
	if r.tolerant() {
		result.Stop = LimitReached
	}
	result.freedom = e.freedom
	result.RelativeError = math.Exp(math.Log(se) + r.logUnit() - result.LogEstimate)
	result.logSpread = math.Log(max(math.Sqrt(e.variance+r.jumpVariance(a, e)), r.leastError())/math.Abs(divisor)) + r.logUnit()
	return result
}

// studentQuantile is the reach of a 95% interval, in standard errors.
func studentQuantile(freedom float64) float64 {
	const normal = 1e5 // degrees of freedom, beyond which the quantile changes by 1e-5 at most
	if !(freedom < normal) {
		return distuv.UnitNormal.Quantile(0.975)
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}
