package library

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/memory"
	"github.com/mote/mote/sampling/internal/trace"
)

// MaxElements bounds one value.
const MaxElements = 1 << 27

// Context is one run of a program. Its methods end the run by a panic, which the evaluator turns into an error with a place.
type Context struct {
	*trace.Graph
	// Active is 1 where the run has come this way, and 0 in a branch that the parameters decide against.
	Active Scalar
	// Failures are each 1 where the parameters make the run fail, and else 0.
	Failures []Scalar
	// Summed says that the call in hand is a term of the log-density. Its NaN or -∞ then rejects the point, with no check of its arguments.
	Summed bool
	// Jacobians are the terms that the changes of variables add to the log-density.
	Jacobians []Scalar
	// Compile returns a function's code for arguments of these sizes and with these ints. It returns the same routine
	// each time. The routine's inputs are the elements of the other arguments in order, which it returns too.
	// Its outputs are the elements of the result, and are NaN where the function rejects.
	Compile func(f *UserFunction, args []Value) (r *trace.Routine, inputs []Scalar)
}

// UserFunction is one that the program defines.
type UserFunction struct {
	Name       string
	Definition any // for [Context.Compile]
	Call       func(args ...Value) Value
}

// Rejection is a failure of one evaluation, as by a reject statement.
type Rejection string

func (r Rejection) Error() string { return string(r) }

// ErrDynamic says that a run cannot go on without knowing a number. The program is then interpreted at each point.
var ErrDynamic = errors.New("the parameters or a draw decide a size, or a loop that cannot be compiled")

// Jacobian adds the logarithm of a Jacobian.
func (c *Context) Jacobian(term Scalar) {
	c.Jacobians = append(c.Jacobians, c.Select(c.Active, term, trace.Zero))
}

// Rejectf ends the evaluation.
func (c *Context) Rejectf(format string, args ...any) { panic(Rejection(fmt.Sprintf(format, args...))) }

// Require rejects unless ok is true, at once or when the parameters are known. A Scalar among the args is written as its number.
func (c *Context) Require(ok Scalar, format string, args ...any) {
	switch ok = c.Peek(ok); {
	case !ok.Known():
		c.Failures = append(c.Failures, c.And(c.Active, c.Not(ok)))
	case ok.Float() == 0:
		for i, arg := range args {
			if s, ok := arg.(Scalar); ok {
				args[i] = c.Peek(s).Float()
			}
		}
		c.Rejectf(format, args...)
	}
}

// Known returns a number that decides a size or the shape of the work.
func (c *Context) Known(x Scalar) float64 {
	if x = c.Peek(x); !x.Known() {
		panic(ErrDynamic)
	}
	return x.Float()
}

// Int is [Context.Known] for an argument that is an int.
func (c *Context) Int(v Value) int { return int(c.Known(v.X[0])) }

// New returns a value of zeros.
func (c *Context) New(b Base, dims ...int) Value {
	return Value{Base: b, Dims: dims, X: make([]Scalar, c.Room(dims...))}
}

// Room returns how many elements some sizes hold. It rejects a size that is negative or vast.
func (c *Context) Room(dims ...int) int {
	count := 1.0
	for _, d := range dims {
		count *= math.Max(float64(d), 1)
		if d < 0 {
			c.Rejectf("a size is %d, and must not be negative", d)
		}
	}
	if count > MaxElements {
		c.Rejectf("the sizes %s hold more than %d numbers, which is the most for one value", Sizes(dims), MaxElements)
	}
	const worthAsking, bytes = 1 << 22, 8
	if count > worthAsking {
		if err := memory.Check("a value of the sizes "+Sizes(dims), bytes*int64(count)); err != nil {
			panic(err)
		}
	}
	return Count(dims)
}

// SameSizes rejects unless two values have them.
func (c *Context) SameSizes(x, y Value) {
	if !slices.Equal(x.Dims, y.Dims) {
		c.Rejectf("the sizes %s and %s must be equal", Sizes(x.Dims), Sizes(y.Dims))
	}
}

// Each applies a function to the elements of some values, of which a scalar is the same at each place. The rest must have
// equal sizes. The result has the shape of the first of those, or else is a scalar.
func (c *Context) Each(args []Value, f func(x []Scalar) Scalar) Value {
	shape := args[0]
	for _, arg := range args {
		if len(shape.Dims) == 0 {
			shape = arg
		} else if len(arg.Dims) > 0 {
			c.SameSizes(shape, arg)
		}
	}
	result, x := make([]Scalar, len(shape.X)), make([]Scalar, len(args))
	i := 0
	defer func() {
		fault := recover()
		if rejection, ok := fault.(Rejection); ok && len(shape.Dims) == 1 {
			panic(rejection + Rejection(fmt.Sprintf(", at element %d", i+1)))
		} else if fault != nil {
			panic(fault)
		}
	}()
	for ; i < len(result); i++ {
		for k := range args {
			x[k] = args[k].At(i)
		}
		result[i] = f(x)
	}
	return shape.With(result)
}
