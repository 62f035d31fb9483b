package integrate

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

func (r *run) mean(a mix) float64 { return a.of(r.tally.origin) + r.design.estimate(r.tally, a).mean }

// linearised returns the mix whose error, over the divisor, is the estimate's. For a ratio that is the delta method.
func (r *run) linearised() (a mix, divisor float64) {
	if !r.SelfNormalise {
		return mix{1}, 1
	}
	divisor = r.mean(mix{0, 1})
	return mix{1, -r.mean(mix{1}) / divisor}, divisor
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
	if volume, _ := r.space.volume(); !r.needsLogs() {
		return x * volume
	}
	return timesExp(x, r.logUnit())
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
		mean = r.mean(mix{1}) / divisor
	} else if r.terms.constant() { // whose weighted mean would be rounded
		mean, se = r.terms.least, 0
	}
	result := &Result{
		Reading: Reading{r.unscaled(mean), r.unscaled(se), r.spent + r.done}, Method: r.Method, Allocation: r.Allocation, Stop: Counted,
		LogEstimate: math.Log(math.Abs(mean)) + r.logUnit(), LogNormaliser: math.NaN(),
	}
	if r.centre != 0 {
		result.Estimate += r.centre
		if result.LogEstimate = math.Log(math.Abs(result.Estimate)); se > 0 {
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
	result.freedom, result.RelativeError = e.freedom, math.Exp(math.Log(se)+r.logUnit()-result.LogEstimate)
	result.logSpread = math.Log(max(math.Sqrt(e.variance+r.jumpVariance(a, e)), r.leastError())/math.Abs(divisor)) + r.logUnit()
	return result
}

// studentQuantile is the reach of a 95% interval, in standard errors.
func studentQuantile(freedom float64) float64 {
	const z, many = 1.959963984540054, 200
	if !finite(freedom) {
		return z
	}
	if x, s := 1/freedom, z*z; freedom >= many { // Fisher's expansion, which is good to 1e-11 there
		return z * (1 + x*((s+1)/4+x*(((5*s+16)*s+3)/96+x*((((3*s+19)*s+17)*s-15)/384+x*((((79*s+776)*s+1482)*s-1920)*s-945)/92160))))
	}
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975)
}
