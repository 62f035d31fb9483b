package eval

// A branch on the parameters is run by if-conversion (Allen, Kennedy, Porterfield and Warren 1983). Active is the condition
// under which the run has come to the present statement. A break, a continue or a return moves it to the place that it goes to.

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
)

type (
	scalar = trace.Scalar
	value  = library.Value
)

// Limits on a run.
const (
	MaxTurns = 100_000_000 // of one while loop, with the turns and calls inside it
	MaxCalls = 2000        // that are open at once
	// mostSpeculated is the turns, calls and choices of an index that are recorded although the parameters may not take them.
	mostSpeculated = 1 << 20
)

// Run is a program's variables, and a graph for what is computed from them. It serves one goroutine at a time.
type Run struct {
	library.Context
	// Terms are those of the log-density, less the Jacobians.
	Terms []scalar
	// Effect is 0. Whatever computes it also prints what the program does.
	Effect scalar
	// Reasons has the error of each place that may halt the run.
	Reasons map[int32]error
	// Generating says that what is recorded will be given random numbers, and will not be differentiated.
	Generating bool

	program *Program
	ctx     context.Context
	print   func(line string)

	stack   []slot
	frame   frame
	scratch []scalar // the arguments of the calls that are being made
	// broken and continued are where the innermost loop, and its turn, have been left.
	broken, continued scalar

	jumps, turns, speculated int
	routines                 map[string]compiled
	solving                  bool  // it records a solver's function
	heedless                 bool  // fatal_error does nothing
	solverHalt               int32 // the place of one in the function of the solver that is being called

	finite   scalar // 0 where a parameter is not, as at the end of a divergent trajectory
	halts    []halt
	recent   int            // the failures before the innermost turn
	journal  *journal       // of the loop that is being rolled, if any
	unrolled map[*loop]bool // could not be rolled
}

// slot is a variable.
type slot struct {
	value
	number scalar // in place of the value, for an int or a real
	born   scalar // what was active at its declaration
}

// frame is a call of a user's function.
type frame struct {
	base, depth int
	normalised  bool // an _lupdf or a ~ keeps its constant terms
	returns     int
	result      value
}

// NewRun returns a run that has no variables yet. It prints with write, which may be nil.
func (p *Program) NewRun(ctx context.Context, write func(line string)) *Run {
	r := &Run{program: p, ctx: ctx, print: write, stack: make([]slot, p.slots), routines: map[string]compiled{}}
	r.Reasons, r.unrolled = map[int32]error{}, map[*loop]bool{}
	r.Graph, _ = trace.New(0)
	r.Active, r.finite, r.Compile = trace.One, trace.One, r.compile
	return r
}

// Fork returns a run that shares the variables that this one has set.
func (r *Run) Fork() *Run {
	fork := r.program.NewRun(r.ctx, r.print)
	copy(fork.stack, r.stack)
	return fork
}

// Silence makes print do nothing.
func (r *Run) Silence() { r.print = nil }

// Restart forgets what the blocks after the data have added.
func (r *Run) Restart() {
	r.Terms, r.Jacobians, r.Failures, r.Effect = r.Terms[:0], r.Jacobians[:0], r.Failures[:0], trace.Zero
	r.Active, r.frame, r.speculated, r.halts, r.recent = trace.One, frame{}, 0, nil, 0
	r.heedless, r.solverHalt = false, 0
	r.stack, r.scratch = r.stack[:r.program.slots], r.scratch[:0]
}

// Failure is why a run ended early.
type Failure struct {
	error // with its place
	Cause error
}

// Unwrap returns both errors.
func (f Failure) Unwrap() []error { return []error{f.error, f.Cause} }

// ErrInternal is a fault of mote's own. It is an error and not a panic, so that it has a place in the program.
var ErrInternal = errors.New("mote failed to compute this")

// Try turns the panic that ends a run into a [Failure], or the context's error.
func (r *Run) Try(f func()) (err error) {
	defer func() {
		fault := recover()
		cause, ok := fault.(error)
		if _, isBug := fault.(runtime.Error); fault != nil && (!ok || isBug) {
			cause = fmt.Errorf("%w (%v); check the sizes of its arguments", ErrInternal, fault)
		}
		switch {
		case fault == nil:
		case errors.Is(cause, r.ctx.Err()):
			err = cause
		default:
			err = r.failure(r.Place(), cause)
		}
	}()
	f()
	return nil
}

func (r *Run) slot(i int) *slot { return &r.stack[r.frame.base+i] }

// tick counts a turn or a call.
func (r *Run) tick() {
	const between = 1 << 10
	r.turns++
	if r.turns%between == 0 && r.ctx.Err() != nil {
		panic(r.ctx.Err())
	}
	if !r.Active.Known() {
		r.speculate(1)
	}
}

func (r *Run) speculate(n int) {
	r.speculated += n
	if r.speculated > mostSpeculated {
		panic(library.ErrDynamic)
	}
}

// truth returns 1 or 0. It is known wherever it can be.
func (r *Run) truth(x scalar) scalar {
	x = r.Peek(x)
	if x.Known() {
		return trace.Truth(x.Float() != 0)
	}
	return r.Not(r.Not(x))
}

// guarded runs code that the parameters may not come to. A rejection in it is then a failure only where they do.
func (r *Run) guarded(f func(r *Run)) {
	outer, stack, scratch, broken, continued := r.frame, len(r.stack), len(r.scratch), r.broken, r.continued
	defer func() {
		fault := recover()
		if _, rejected := fault.(library.Rejection); rejected {
			r.Failures, r.Active = append(r.Failures, r.Active), trace.Zero
			r.stack, r.scratch, r.solverHalt = r.stack[:stack], r.scratch[:scratch], 0
			if r.frame.depth != outer.depth {
				r.frame, r.broken, r.continued = outer, broken, continued
			}
		} else if fault != nil {
			panic(fault)
		}
	}()
	f(r)
}

// branch runs both sides of a test that is not known.
func (r *Run) branch(test scalar, yes, no func(r *Run)) {
	before, jumps := r.Active, r.jumps
	otherwise := r.And(before, r.Not(test))
	r.Active = r.And(before, test)
	r.guarded(yes)
	after := r.Active
	r.Active = otherwise
	r.guarded(no)
	if r.jumps == jumps {
		r.Active = before
	} else {
		r.Active = r.Or(after, r.Active)
	}
}

// assign gives a number to a cell, where the run is active.
func (r *Run) assign(slot int, element *scalar, base library.Base, x scalar) {
	c := cell{r.frame.base + slot, element, base != library.Int}
	if r.Active != r.stack[c.slot].born {
		x = r.Select(r.Active, x, *r.pointer(c))
	}
	r.write(c, x)
}

// zip returns a value with a function of the elements of two that have equal sizes.
func zip(x, y value, f func(x, y scalar) scalar) value {
	if !slices.Equal(x.Dims, y.Dims) {
		panic(library.ErrDynamic)
	}
	both := x.With(make([]scalar, len(x.X)))
	for i := range x.X {
		both.X[i] = f(x.X[i], y.X[i])
	}
	for k := range x.Fields {
		both.Fields = append(both.Fields, zip(x.Fields[k], y.Fields[k], f))
	}
	return both
}

// choose is Select for values, of which one that was never made is of no account.
func (r *Run) choose(test scalar, yes, no value) value {
	switch {
	case no.Base == library.Void:
		return yes
	case yes.Base == library.Void:
		return no
	}
	return zip(yes, no, func(x, y scalar) scalar { return r.Select(test, x, y) })
}

// elements visits those of a value and its fields, with their base.
func elements(v value, visit func(base library.Base, x *scalar)) {
	for i := range v.X {
		visit(v.Base, &v.X[i])
	}
	for _, field := range v.Fields {
		elements(field, visit)
	}
}

func clone(v value) value { return zip(v, v, func(x, _ scalar) scalar { return x }) }

// compile implements [library.Context.Compile].
func (r *Run) compile(f *library.UserFunction, args []value) (*trace.Routine, []scalar) {
	if r.journal != nil && !r.Generating { // Jacobians do not nest.
		panic(library.ErrDynamic)
	}
	var inputs []scalar
	key := fmt.Appendf(nil, "%p %v", f.Definition, r.heedless)
	for _, arg := range args {
		key = fmt.Append(key, arg.Dims)
		elements(arg, func(base library.Base, x *scalar) {
			if base == library.Int {
				key = fmt.Append(key, r.Known(*x), ",")
			} else {
				inputs = append(inputs, *x)
			}
		})
	}
	if r.routines[string(key)].Routine == nil {
		r.routines[string(key)] = r.routine(f.Definition.(*function), args, len(inputs))
	}
	r.solverHalt = r.routines[string(key)].halt
	return r.routines[string(key)].Routine, inputs
}

// compiled is a solver's function, with the place of its first fatal_error or 0.
type compiled struct {
	*trace.Routine
	halt int32
}

func (r *Run) routine(f *function, args []value, inputs int) compiled {
	inner := r.program.NewRun(r.ctx, r.print)
	inner.frame.depth, inner.solving, inner.heedless, inner.Reasons = r.frame.depth, true, r.heedless, r.Reasons
	x, args := inner.Reset(inputs), slices.Clone(args)
	for k := range args {
		args[k] = clone(args[k])
		elements(args[k], func(base library.Base, element *scalar) {
			if base == library.Int {
				*element = r.Peek(*element)
			} else {
				*element, x = x[0], x[1:]
			}
		})
	}
	var result value
	err := inner.Try(func() { result = inner.invoke(f, args, false) })
	if failure, ok := errors.AsType[Failure](err); ok {
		r.At(inner.Place())
		err = failure.Cause
	}
	if errors.Is(err, library.ErrDynamic) {
		err = fmt.Errorf("%s is given to a solver, so its sizes and while loops must not depend on its real arguments; use a for loop", f.Name)
	}
	if err != nil {
		panic(err)
	}
	failed := inner.Add(inner.Sum(inner.Failures), inner.Effect)
	c := compiled{Routine: inner.Vector(result.Map(func(x scalar) scalar { return inner.Select(failed, notANumber, x) }).X)}
	if len(inner.halts) > 0 {
		c.halt = int32(inner.halts[0].place.Float())
	}
	return c
}
