package stan

// Where the parameters decide a size, or a loop that cannot be rolled, no one graph serves all points.
// The lane program then calls Go, which runs the blocks again at each point.

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/eval"
	"github.com/mote/mote/sampling/stan/internal/library"
)

type interpreter struct {
	runs  sync.Pool
	fatal atomic.Pointer[error]
}

func newInterpreter(data *eval.Run, seed uint64) *interpreter {
	return &interpreter{runs: sync.Pool{New: func() any {
		r := data.Fork()
		r.Stream = &trace.Stream{Seed: seed, Purpose: uint32(philox.Interpreted)}
		return r
	}}}
}

// Err returns what has stopped the interpreter, such as a loop that never ends. Since then it has rejected every point.
func (in *interpreter) Err() error {
	if err := in.fatal.Load(); err != nil {
		return *err
	}
	return nil
}

// try returns what ends a run early. It keeps an error that is neither a rejection nor a fatal_error.
func (in *interpreter) try(f func(r *eval.Run)) error {
	if err := in.Err(); err != nil {
		return err
	}
	r := in.runs.Get().(*eval.Run)
	defer in.runs.Put(r)
	r.Restart()
	err := r.Try(func() { f(r) })
	if _, rejected := errors.AsType[library.Rejection](err); err != nil && !rejected && !isFatal(err) {
		in.fatal.Store(&err)
	}
	return err
}

func (in *interpreter) interpretDensity(t *lanes.Total, x lanes.Array, jacobian bool) {
	both := t.Call(x, 1+x.Cols, func(point, out []float64) {
		out[0] = math.Inf(-1)
		// An error leaves the point impossible, and [Model.Halt] then looks at it.
		_ = in.try(func(r *eval.Run) { out[0] = r.Gradient(out[1:], summands(r, r.Follow(point), jacobian)) })
	})
	t.Term(t.Detach(both.Get(lanes.I(0))))
	// These terms are 0, and have the slopes that Go found.
	t.For(x.Cols, func(i lanes.Index) {
		t.Term(t.Mul(t.Detach(both.Get(i.Plus(lanes.I(1)))), t.Sub(x.Get(i), t.Detach(x.Get(i)))))
	})
}

// interpret returns a function of x, or NaNs if it is rejected. With random, each lane takes a stream of its own from it,
// and the last output is 1 once the run must halt.
func (in *interpreter) interpret(
	b *lanes.Builder, random *lanes.Random, x lanes.Array, outputs int, f func(r *eval.Run, x []trace.Scalar) []trace.Scalar,
) lanes.Array {
	const streams, steps = 1 << 32, 1 << 31
	args := b.NewArray(1, 2+x.Cols)
	args.View(lanes.I(0), lanes.I(2), 1, x.Cols).Fill(x.At)
	for k, count := range []float64{streams, steps} {
		args.Put(lanes.I(k), b.Const(0))
		if random != nil {
			args.Put(lanes.I(k), b.Floor(b.Mul(random.Uniform(), b.Const(count))))
		}
	}
	return b.Call(args, outputs, func(args, out []float64) {
		err := in.try(func(r *eval.Run) {
			r.Reset(0)
			r.Stream.Item, r.Stream.Step = int(args[0]), int(args[1])
			copy(out, trace.Floats(f(r, trace.Consts(args[2:]))))
		})
		for i := 0; i < len(out) && err != nil; i++ {
			out[i] = math.NaN()
		}
		if isFatal(err) {
			in.fatal.CompareAndSwap(nil, &err)
		}
		if random != nil && in.Err() != nil {
			out[outputs-1] = 1
		}
	})
}
