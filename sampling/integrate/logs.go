package integrate

import (
	"context"
	"errors"
	"math"

	"github.com/mote/mote/kernels/lanes"
)

// logarithmic is a [Function] that can also give the log of its size, and its sign, where its value is past the range of a float64.
type logarithmic interface {
	Function
	EvalLog(b *lanes.Builder, x lanes.Array) (logSize, sign lanes.Value)
}

// inLogs is an integrand that is to be evaluated so.
type inLogs struct{ logarithmic }

var errUnderflow = errors.New("the integrand underflows")

// underflows reports whether the integrand is so small, where it matters, that much of it may have rounded to zero.
func (r *run) underflows() bool {
	const leastLog = -650 // which leaves 25 digits above the least float64
	logSize := r.terms.logPeak
	if r.weights != nil {
		logSize -= r.weights.logPeak
	}
	return logSize < leastLog && r.centre == 0
}

// outOfRange reports whether a run ended because its integrand was too small, too large, or NaN as ∞·0 is.
func outOfRange(err error) bool {
	e, ok := errors.AsType[*PointError](err)
	return errors.Is(err, errUnderflow) || ok && e.Function == integrandName
}

// runInLogs runs again after such an error. An integrand that grows far out in an infinite
// range may have no integral, so that error stands unless the new run leaves no doubt.
func runInLogs(ctx context.Context, device lanes.Runner, p Problem, o Options, cause error) (*Result, error) {
	result, err := runOnce(ctx, device, p, o, false)
	if e, ok := errors.AsType[*PointError](cause); ok {
		overflows := math.IsInf(e.Value, 0)
		if overflows && isPointError(err) || err == nil && e.Far && result.doubtful && (overflows || result.OutOfRange()) {
			return nil, cause
		}
	}
	return result, err
}

// integrand returns its value at a point, as value·exp(logFactor).
func (b *builder) integrand(x lanes.Array) (value, logFactor lanes.Value) {
	f, logged := b.source.functions[theIntegrand].(inLogs)
	if !logged {
		return b.eval(theIntegrand, x), b.Const(0)
	}
	logSize, sign := f.EvalLog(b.Builder, x)
	return b.Select(b.Below(logSize, math.Inf(1)), sign, b.Mul(sign, logSize)), logSize // so that a fault shows in the value
}
