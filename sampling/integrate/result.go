package integrate

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/nulljson"
	"github.com/mote/mote/internal/numeric"
)

// Reading is an estimate after some evaluations.
type Reading struct {
	Estimate, StandardError float64
	Evaluations             int
}

// Stop is why a run ended.
type Stop string

// The reasons.
const (
	Counted      Stop = "n"         // no tolerance was asked for
	ToleranceMet Stop = "tolerance" // the interval is as narrow as was asked
	LimitReached Stop = "limit"     // the evaluations ran out first
)

// The kinds of warning.
const (
	Constant     advice.Kind = "constant"     // the terms were zero, or the same, at every point
	Dominated    advice.Kind = "dominated"    // a few terms hold much of the variance, perhaps because of a heavy tail
	Contradicted advice.Kind = "contradicted" // the points deny the integral that was given for a control
	Glimpsed     advice.Kind = "glimpsed"     // the points were drawn to one small region that a search found
	OutOfRange   advice.Kind = "out of range" // only the log of the estimate is right
	Unmet        advice.Kind = "unmet"        // the tolerance
)

// Result is what a run found.
type Result struct {
	Reading
	Method     Method
	Allocation Allocation
	Stop       Stop
	Low, High  float64 // the 95% interval
	// LogEstimate is log |Estimate|, and RelativeError is StandardError/|Estimate|.
	// They are right even when the estimate is past the range of a float64.
	LogEstimate, RelativeError float64
	// LogNormaliser is the log of the integral of the weight, if the problem is self-normalised.
	LogNormaliser float64
	// EffectiveSampleSize is (Σw)²/Σw² of the weights from the problem's proposals and LogWeight. EffectiveTerms
	// is the same of the terms' sizes, and stands in if there are no such weights, or their integral is infinite.
	EffectiveSampleSize, EffectiveTerms float64
	// ParetoK is the shape of the terms' tail: from 0.5 their variance is infinite, and from 1
	// their mean. It is NaN for [Stratified], and if there are too few distinct terms.
	ParetoK float64
	// Coefficients are those of the problem's controls, unless it is self-normalised.
	Coefficients []float64
	// Failure, unless it is nil, says why no error can be given. The standard error and the interval are then infinite.
	Failure *TailError
	// Warnings say in plain words why the result should not be trusted.
	Warnings []advice.Warning
	History  []Reading // at each stage
	Elapsed  time.Duration

	doubtful  bool    // the points show that the error may be wrong
	freedom   float64 // of the standard error
	logSpread float64 // the log of the standard error, without its allowance for skew
}

// MarshalJSON writes null for a number that is not finite.
func (r Result) MarshalJSON() ([]byte, error) { return nulljson.Struct(r) }

// Name names the method, and its allocation unless that is the default.
func (r *Result) Name() string {
	if r.Allocation == Neyman {
		return "stratified (Neyman)"
	}
	return string(r.Method)
}

// OutOfRange reports whether the estimate is too large or too small for a float64, so that only its log is right.
func (r *Result) OutOfRange() bool {
	return numeric.Finite(r.LogEstimate) && (!numeric.Finite(r.Estimate) || math.Abs(r.Estimate) < 0x1p-1022)
}

// TailError reports terms whose tail is so heavy that most of the integral may lie where no point fell.
type TailError struct{ ParetoK float64 }

func (e *TailError) Error() string {
	return fmt.Sprintf("the terms have so heavy a tail (Pareto k = %.2f) that no error covers the estimate: "+
		"check that the integral exists; then split the range at a singularity or peak, change variables, "+
		"or use a proposal that covers where the integrand is large", e.ParetoK)
}

// PointError reports a function that is NaN or infinite at a point.
type PointError struct {
	Function string // such as "the integrand"
	Value    float64
	Names    []string // of the coordinates
	Point    []float64
	Far      bool // the point is far out in an infinite range
}

const integrandName = "the integrand"

func isPointError(err error) bool { return errors.As(err, new(*PointError)) }

func (e *PointError) Error() string {
	const mostShown = 20
	var parts []string
	for i, x := range e.Point[:min(len(e.Point), mostShown)] {
		parts = append(parts, fmt.Sprintf("%s = %v", e.Names[i], x))
	}
	if more := len(e.Point) - mostShown; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	mend := "define it there, or leave such points out of the range"
	if e.Far {
		mend = "check that the integral exists, and if only a part overflows so far out, work in logs or narrow the range"
	}
	return fmt.Sprintf("%s is %v at %s: %s", e.Function, e.Value, strings.Join(parts, ", "), mend)
}
