package eval

// A failure rejects the point. One that is a halt, such as a fatal_error, must end the whole run too, unless another came before it.

import (
	"slices"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
)

// Fatal is the message of a fatal_error.
type Fatal string

func (f Fatal) Error() string { return "fatal_error: " + string(f) }

// halt is a failure by its number, and the place that it halts at, or 0 where it only rejects.
type halt struct {
	failure int
	place   scalar
}

// HasFatalError reports whether the program has that statement.
func (p *Program) HasFatalError() bool { return p.fatal }

// halt makes the next failure one.
func (r *Run) halt(place scalar) {
	if place != trace.Zero {
		r.halts = append(r.halts, halt{len(r.Failures), place})
	}
}

func (r *Run) failure(place int32, cause error) error {
	return Failure{r.program.places[place].Errorf("%v", cause), cause}
}

func (r *Run) fatalError(place int32, text string) {
	if r.heedless {
		return
	} else if r.Active.Known() {
		panic(Fatal(text))
	}
	if r.Reasons[place] == nil {
		r.Reasons[place] = r.failure(place, Fatal(text))
	}
	r.halt(trace.Const(float64(place)))
	panic(library.Rejection(text))
}

// Halting returns the place of the first failure if that is a halt, and else 0. [Run.Reasons] has its error.
func (r *Run) Halting() trace.Scalar {
	place := trace.Zero
	for k, h := range slices.Backward(r.halts) {
		earlier := 0
		if k > 0 {
			earlier = r.halts[k-1].failure + 1
		}
		place = r.Select(r.Failures[h.failure], h.place, place)
		place = r.Select(r.Sum(r.Failures[earlier:h.failure]), trace.Zero, place)
	}
	return r.Select(r.finite, place, trace.Zero)
}

// callBuiltIn makes the call. A fatal_error in a solver's function makes the solver fail, as other things do.
// So that is taken for the cause where the same call succeeds without it.
func (r *Run) callBuiltIn(f *library.Function, args []value) value {
	first := len(r.Failures)
	result := f.Call(&r.Context, args)
	place := r.solverHalt
	if place == 0 {
		return result
	}
	failures := slices.Clone(r.Failures[first:])
	r.Failures, r.heedless = r.Failures[:first], true
	f.Call(&r.Context, args)
	failsAnyway := r.anyOf(r.Failures[first:])
	r.Failures, r.heedless, r.solverHalt = r.Failures[:first], false, 0
	r.halt(trace.Const(float64(place)))
	r.Failures = append(append(r.Failures, r.And(r.anyOf(failures), r.Not(failsAnyway))), failures...)
	return result
}
