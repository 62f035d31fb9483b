package library

// The functions that solve for a user's function are those of package solve.

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/solve"
)

// callback is a user's function whose first few inputs are a solver's own. Of the rest, only the parameters need derivatives.
type callback struct {
	*trace.Routine
	own              int
	parameters, data []Scalar
	places           []int // of each input: in the solver's vector, or past its end in the data
}

func (c *Context) callback(f Value, own, results int, args ...Value) callback {
	routine, inputs := c.Compile(f.Function, args)
	if routine.Outputs != results {
		c.Rejectf("%s returns %d numbers, and must return %d", f.Function.Name, routine.Outputs, results)
	}
	b := callback{Routine: routine, own: own}
	for _, x := range inputs[own:] {
		if !x.Known() && !slices.Contains(b.parameters, x) {
			b.parameters = append(b.parameters, x)
		}
	}
	for k, x := range inputs {
		switch {
		case k < own:
			b.places = append(b.places, k)
		case x.Known():
			b.places, b.data = append(b.places, own+len(b.parameters)+len(b.data)), append(b.data, x)
		default:
			b.places = append(b.places, own+slices.Index(b.parameters, x))
		}
	}
	return b
}

// run applies a solver's kernel, which gets the function, and the parameters as the last of its arguments.
func (f callback) run(c *Context, settings any, rows, cols int, record func(b *builder, f solve.Function, x []array) array, args ...matrix) matrix {
	key := [3]any{f.Routine, fmt.Sprint(f.places), settings}
	return c.kernel(key, rows, cols, func(b *builder, x []array) array {
		data := x[len(x)-1]
		return record(b, func(x array) array { return f.Record(b, nil, f.inputs(b, x, data)) }, x[:len(x)-1])
	}, append(args, trace.Row(f.parameters...), trace.Row(f.data...))...)
}

// inputs copies each run of them from a solver's vector or from the data.
func (f callback) inputs(b *builder, x, data array) array {
	in := b.NewArray(1, f.Inputs)
	in.Define(func() {
		for k := 0; k < len(f.places); {
			from, place, n := x, f.places[k], 1
			for k+n < len(f.places) && f.places[k+n] == place+n && place+n != x.Cols {
				n++
			}
			if place >= x.Cols {
				from, place = data, place-x.Cols
			}
			copyOne := func(i lanes.Index) { in.Put(i.Plus(lanes.I(k)), from.Get(i.Plus(lanes.I(place)))) }
			if n <= few {
				b.Unrolled(func() { b.For(n, copyOne) })
			} else {
				b.For(n, copyOne)
			}
			k += n
		}
	})
	return in
}

// controls returns a solver's tolerances and limit, which are the given ones and then the defaults.
func (c *Context) controls(given []Value, defaults ...float64) []float64 {
	all := slices.Clone(defaults)
	for k, v := range given {
		if all[k] = c.Known(v.X[0]); !(all[k] > 0 && all[k] < math.Inf(1)) {
			c.Rejectf("a solver's tolerances and its limit on steps must be positive and finite, not %v", all[k])
		}
	}
	return all
}

// solved rejects if a solver has failed, which leaves its last number NaN.
func (c *Context) solved(m matrix, why string) {
	if len(m.X) > 0 {
		last := m.X[len(m.X)-1]
		c.Require(c.Equal(last, last), "%s", why)
	}
}

// odeMethod has Stan's default tolerances and limit on steps.
type odeMethod struct {
	stiff    bool
	defaults [3]float64
}

// solve takes the function, the start, its time and the times; then the controls, and the function's further arguments.
func (m odeMethod) solve(c *Context, x, given, further []Value) Value {
	start, time, times := x[1], x[2].X[0], x[3].X
	if start.Base == Int {
		start.Base = Real
	}
	if len(times) == 0 || len(start.X) == 0 {
		c.Rejectf("an ODE needs at least one state and one time")
	}
	c.Require(c.Less(time, times[0]), "the initial time %v must be before the first time %v", time, times[0])
	for k := 1; k < len(times); k++ {
		c.Require(c.AtMost(times[k-1], times[k]), "the times must be in order, and %v comes before %v", times[k-1], times[k])
	}
	n, controls := len(start.X), c.controls(given, m.defaults[:]...)
	f := c.callback(x[0], 1+n, n, append([]Value{Number(time), start}, further...)...)
	settings := solve.ODE{
		StartVaries: !trace.AllKnown(start.X), StartTimeVaries: !time.Known(), TimesVary: !trace.AllKnown(times), Stiff: m.stiff,
		RelativeTolerance: controls[0], AbsoluteTolerance: controls[1], MaxSteps: int(min(controls[2], math.MaxInt32)),
	}
	states := f.run(c, fmt.Sprint(settings.StartVaries, settings.StartTimeVaries, settings.TimesVary, m.stiff, controls), len(times), n,
		func(b *builder, f solve.Function, x []array) array {
			o := settings
			o.Derivative, o.Start, o.StartTime, o.Times, o.Parameters = f, x[0], only(x[1]), x[2], x[3]
			return o.Solve(b)
		}, inRows(start), trace.Row(time), trace.Row(times...))
	c.solved(states, "the ODE solver failed, or passed its limit on steps; check that the solution stays finite")
	return MatrixOf(states)
}

var (
	realType, vectorType = Type{Base: Real}, Type{Base: Vector}
	realsType, intsType  = Type{Base: Real, Arrays: 1}, Type{Base: Int, Arrays: 1}
)

func init() {
	explicit, implicit := [3]float64{1e-6, 1e-6, 1e6}, [3]float64{1e-10, 1e-10, 1e8}
	for name, m := range map[string]odeMethod{
		"rk45": {false, explicit}, "ckrk": {false, explicit}, "adams": {false, implicit}, "bdf": {true, implicit},
	} {
		for suffix, controls := range map[string]string{"": "", "_tol": "real, real, int, "} {
			from := map[string]int{"": 4, "_tol": 7}[suffix]
			define("vector[] ode_"+name+suffix+"(function, vector, real, real[], "+controls+"...)", func(c *Context, x []Value) Value {
				return m.solve(c, x, x[4:from], x[from:])
			})
			Callbacks["ode_"+name+suffix] = func(args []Type) ([]Type, Type) {
				return append([]Type{realType, vectorType}, args[from:]...), vectorType
			}
		}
		if name != "ckrk" {
			defineOldODE("integrate_ode_"+name, m)
		}
	}
	defineOldODE("integrate_ode", odeMethod{false, explicit})
	defineRoots()
	defineIntegral()
}

func defineOldODE(name string, m odeMethod) {
	for _, controls := range []string{"", ", real, real, real"} {
		define("real[,] "+name+"(function, real[], real, real[], real[], real[], int[]"+controls+")", func(c *Context, x []Value) Value {
			return m.solve(c, x, x[7:], promoted(x[4:7], Real, Real, Int))
		})
	}
	Callbacks[name] = func([]Type) ([]Type, Type) {
		return []Type{realType, realsType, realsType, realsType, intsType}, realsType
	}
}

// promoted returns some arguments with the bases that a user's function takes.
func promoted(args []Value, bases ...Base) []Value {
	args = slices.Clone(args)
	for k := range args {
		args[k].Base = bases[k]
	}
	return args
}

// root takes the function and the guess, the controls, and the function's further arguments. The first control is of no use here.
func (c *Context) root(x, given, further []Value, steps float64) Value {
	n, controls := len(x[1].X), c.controls(given, 1e-3, 1e-6, steps)
	f := c.callback(x[0], n, n, append([]Value{x[1]}, further...)...)
	root := f.run(c, fmt.Sprint("root", controls), 1, n, func(b *builder, f solve.Function, x []array) array {
		return solve.Root{Residual: f, Guess: x[0], Parameters: x[1], Tolerance: controls[1], MaxSteps: int(min(controls[2], math.MaxInt32))}.Solve(b)
	}, inRows(x[1]))
	c.solved(root, "the solver found no root within its tolerance; give it a better guess")
	return Sequence(Vector, root.X)
}

func defineRoots() {
	for _, name := range []string{"solve_newton", "solve_powell"} {
		for suffix, controls := range map[string]string{"": "", "_tol": "real, real, int, "} {
			from := map[string]int{"": 2, "_tol": 5}[suffix]
			define("vector "+name+suffix+"(function, vector, "+controls+"...)", func(c *Context, x []Value) Value {
				return c.root(x, x[2:from], x[from:], 200)
			})
			Callbacks[name+suffix] = func(args []Type) ([]Type, Type) { return append([]Type{vectorType}, args[from:]...), vectorType }
		}
	}
	for name, steps := range map[string]float64{"algebra_solver": 1000, "algebra_solver_newton": 200} {
		for _, controls := range []string{"", ", real, real, real"} {
			define("vector "+name+"(function, vector, vector, real[], int[]"+controls+")", func(c *Context, x []Value) Value {
				return c.root(x, x[5:], promoted(x[2:5], Vector, Real, Int), steps)
			})
		}
		Callbacks[name] = func([]Type) ([]Type, Type) { return []Type{vectorType, vectorType, realsType, intsType}, vectorType }
	}
}

func defineIntegral() {
	for _, control := range []string{"", ", real"} {
		define("real integrate_1d(function, real, real, real[], real[], int[]"+control+")", func(c *Context, x []Value) Value {
			low, high, tolerance := x[1].X[0], x[2].X[0], c.controls(x[6:], 0x1p-26)[0]
			c.Require(c.AtMost(low, high), "the lower limit %v must not be above the upper limit %v", low, high)
			f := c.callback(x[0], 2, 1, append([]Value{Number(low), Number(high)}, promoted(x[3:6], Real, Real, Int)...)...)
			integral := f.run(c, fmt.Sprint("integral", tolerance), 1, 1, func(b *builder, f solve.Function, x []array) array {
				return b.Scalar(solve.Integral{Integrand: f, Low: only(x[0]), High: only(x[1]), Parameters: x[2], Tolerance: tolerance}.Solve(b))
			}, trace.Row(low), trace.Row(high))
			c.solved(integral, "the integral did not converge; split it where the integrand is not smooth")
			return Number(integral.X[0])
		})
	}
	Callbacks["integrate_1d"] = func([]Type) ([]Type, Type) {
		return []Type{realType, realType, realsType, realsType, intsType}, realType
	}
}
