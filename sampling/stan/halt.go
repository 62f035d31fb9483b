package stan

import (
	"errors"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/eval"
)

// MayHalt implements [mcmc.Halter]. A run halts at a fatal_error, and at a loop that passes its limit.
func (m *Model) MayHalt() bool { return m.density == nil || m.halting != nil }

// Halt implements [mcmc.Halter].
func (m *Model) Halt(b *lanes.Builder, x lanes.Array) lanes.Value {
	if m.density != nil {
		return m.halting.Record(b, nil, x).Get(lanes.I(0))
	}
	return b.Call(x, 1, func(point, code []float64) {
		if m.Err() != nil || m.program.checked.HasFatalError() && isFatal(m.Explain(point)) {
			code[0] = 1
		}
	}).Get(lanes.I(0))
}

func isFatal(err error) bool {
	_, fatal := errors.AsType[eval.Fatal](err)
	return fatal
}

// Halted implements [mcmc.Halter].
func (m *Model) Halted(code float64, x []float64) error {
	return m.reason(code, m.density == nil, func(int) error { return m.Explain(x) })
}

// HaltedDraw implements [mcmc.Halter].
func (m *Model) HaltedDraw(code float64, parameters []float64) error {
	return m.reason(code, m.quantities == nil, func(attempt int) error { return m.generateAgain(parameters, attempt) })
}

// reason returns the error of a code. A fatal_error is run again for the numbers in its message, which rare draws may not reach.
func (m *Model) reason(code float64, interpreted bool, again func(attempt int) error) error {
	const attempts = 16
	if err := m.Err(); err != nil {
		return err
	}
	if interpreted {
		return again(0)
	}
	reason := m.reasons[int32(code)]
	place, _ := errors.AsType[*Error](reason)
	for attempt := 0; attempt < attempts && isFatal(reason); attempt++ {
		err := again(attempt)
		if at, _ := errors.AsType[*Error](err); isFatal(err) && at.Line == place.Line && at.Column == place.Column {
			return err
		}
	}
	return reason
}

// haltingOf returns the routine of [Model.Halt], or nil if the run cannot halt.
func haltingOf(r *eval.Run) *trace.Routine {
	if place := r.Halting(); place != trace.Zero {
		return r.Vector([]trace.Scalar{place})
	}
	return nil
}
