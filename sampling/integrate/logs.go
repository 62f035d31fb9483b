package integrate

import (
	"context"
	"errors"
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// logarithmic is a [Function] that can also give the log of its size, and its sign, where it or a part of it is out of range.
type logarithmic interface {
	EvalLog(b *lanes.Builder, x lanes.Array) (logSize, sign lanes.Value)
}

// errUnderflow ends a run that would be better made in logs.
var errUnderflow = errors.New("the integrand underflows")

// underflows reports whether the integrand is so small, where it matters, that much of it may have rounded to zero.
func (r *run) underflows() bool {
	const leastLog = -650 // which leaves 25 digits above the least float64
	logSize := r.terms.logPeak
	if r.weights != nil {
		logSize -= r.weights.logPeak
	}
	_, hasLogs := r.Integrand.(logarithmic)
	return hasLogs && !r.inLogs && logSize < leastLog && r.centre == 0
}

// runInRange makes a run, and makes it again in logs if the integrand was too small, too large, or NaN as ∞·0 is.
func runInRange(ctx context.Context, device lanes.Runner, p Problem, o Options) (*Result, error) {
	result, err := newRun(device, p, o, false).finish(ctx)
	if errors.Is(err, errUnderflow) {
		return newRun(device, p, o, true).finish(ctx)
	}
	_, hasLogs := p.Integrand.(logarithmic)
	cause, ok := errors.AsType[*PointError](err)
	if !hasLogs || !ok || cause.Function != integrandName {
		return result, err
	}
	// An integrand that grows far out in an infinite range may have no integral, so the error stands unless no doubt is left.
	result, err = newRun(device, p, o, true).finish(ctx)
	overflows := math.IsInf(cause.Value, 0)
	if overflows && isPointError(err) || err == nil && cause.Far && result.doubtful && (overflows || result.OutOfRange()) {
		return nil, cause
	}
	return result, err
}
