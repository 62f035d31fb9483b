package library

import (
	"maps"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/trace"
)

// Function is one signature of a built-in function. The name of a distribution's function has its suffix. A statement
// with ~ calls the _lupdf or _lupmf if there is one, and else the _lpdf or _lpmf.
type Function struct {
	Signature string
	// Call gets arguments that fit the signature. An int may come for a real. The result takes its base from the signature.
	Call func(c *Context, args []Value) Value
	// Scalar, if set, does the same for arguments that are all scalars, and spares making values of them.
	Scalar func(c *Context, x []Scalar) Scalar
	// Result, if set, gives the type in place of the signature's. It may refuse the arguments.
	Result func(args []Type) (Type, bool)

	result     string
	parameters []string
}

var functions = map[string][]*Function{}

// define registers a function, or one more signature of it. Of those that fit a call, that with the fewest promotions of
// int to real is taken, and of those the first. A signature is "RESULT name(PARAMETER, …)", where a parameter is:
//
//	real, vector[], int[,]    one type; brackets make an array
//	vector|row_vector         any of some types
//	ints, reals               a scalar or an array of one dimension; reals takes a vector or a row vector too
//	vectors                   a vector, a row vector, or an array of one dimension of either
//	any, any[]                any value, and any array
//	function                  the name of a function that takes some of the other arguments; see [Callbacks]
//	...                       any further arguments
//
// The result is a type; or $1 or $2, the type of that argument; or real$1, that with real for int; or "each", the type of
// the arguments that are not scalars, with real for int. "reals" and "ints" are an array if some argument is no scalar.
func define(signature string, call func(c *Context, args []Value) Value) *Function {
	head, list, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
	result, name, _ := strings.Cut(head, " ")
	f := &Function{Signature: signature, Call: call, result: result}
	if list != "" {
		f.parameters = strings.Split(list, ", ")
	}
	functions[name] = append(functions[name], f)
	return f
}

// elementwise registers a function of scalars, such as "real pow(real, real)", and its form for each element of containers.
func elementwise(signature string, f func(c *Context, x []Scalar) Scalar) *Function {
	defined := define(signature, func(c *Context, args []Value) Value {
		if len(args) == 0 {
			return Number(f(c, nil))
		}
		return c.Each(args, func(x []Scalar) Scalar { return f(c, x) })
	})
	defined.Scalar = f
	for i, parameter := range defined.parameters {
		defined.parameters[i] = "each " + parameter
	}
	defined.result = "each " + defined.result
	return defined
}

// scalar is [elementwise] for one op.
func scalar(signature string, op *trace.Op) {
	check := argumentCheck(ranged(op).Name)
	elementwise(signature, func(c *Context, x []Scalar) Scalar {
		check(c, x)
		return c.Apply(op, x...)
	})
}

// Callbacks gives, for each function that takes another, the types that it calls that with, given those of its own arguments.
// The second result is the type that the other must return.
var Callbacks = map[string]func(args []Type) (parameters []Type, result Type){}

// Omitted has the functions of Stan that are left out, each with what to use instead, or else "".
var Omitted = map[string]string{}

// Names lists the built-in functions.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Overloads returns the signatures of a function.
func Overloads(name string) []*Function { return functions[name] }

// Resolve returns the signature that best fits some arguments and the type of its result, or nil.
func Resolve(name string, args []Type) (best *Function, result Type) {
	fewest := 0
	for _, f := range functions[name] {
		promotions, ok := f.accepts(args)
		if !ok || best != nil && promotions >= fewest {
			continue
		}
		if t, ok := f.resultOf(args); ok {
			best, result, fewest = f, t, promotions
		}
	}
	return best, result
}

func (f *Function) accepts(args []Type) (promotions int, ok bool) {
	for i, parameter := range f.parameters {
		if parameter == "..." {
			return promotions, true
		}
		if i >= len(args) {
			return 0, false
		}
		n, ok := matches(parameter, args[i])
		if !ok {
			return 0, false
		}
		promotions += n
	}
	return promotions, len(args) == len(f.parameters)
}

var classes = strings.NewReplacer(
	"ints", "int|int[]", "reals", "real|real[]|vector|row_vector", "vectors", "vector|row_vector|vector[]|row_vector[]")

func matches(parameter string, t Type) (promotions int, ok bool) {
	if element, each := strings.CutPrefix(parameter, "each "); each {
		if t.Base.Rank() > 0 {
			t.Base = Real
		}
		parameter, t.Arrays = element, 0
	}
	if parameter == "any" || parameter == "any[]" {
		return 0, t.Base != Void && t.Base != Callable && (parameter == "any" || t.Arrays > 0)
	}
	for option := range strings.SplitSeq(classes.Replace(parameter), "|") {
		if n, fits := typeNamed(option).Accepts(t); fits && (!ok || n < promotions) {
			promotions, ok = n, true
		}
	}
	return promotions, ok
}

func typeNamed(name string) Type {
	name, commas, isArray := strings.Cut(name, "[")
	base, known := BaseNamed(name)
	if !known {
		panic("library: a signature has the unknown type " + name)
	}
	if isArray {
		return Type{Base: base, Arrays: len(commas)}
	}
	return Type{Base: base}
}

func (f *Function) resultOf(args []Type) (Type, bool) {
	if f.Result != nil {
		return f.Result(args)
	}
	switch f.result {
	case "$1", "$2":
		return args[f.result[1]-'1'], true
	case "real$1", "real$2":
		return args[f.result[5]-'1'].Promoted(), true
	case "each", "each real", "each int":
		t, ok := broadcast(args)
		if f.result == "each int" {
			return Type{Base: Int, Arrays: t.Arrays}, ok && t.Base.Rank() == 0
		}
		return t, ok
	case "reals", "ints":
		t := typeNamed(strings.TrimSuffix(f.result, "s"))
		if slices.ContainsFunc(args, func(arg Type) bool { return !arg.IsScalar() }) {
			t.Arrays = 1
		}
		return t, true
	}
	return typeNamed(f.result), true
}

// broadcast returns the type of the arguments that are no scalars, in which an array of ints may go with a vector.
func broadcast(args []Type) (Type, bool) {
	t := Type{Base: Real}
	for _, arg := range args {
		switch {
		case arg.IsScalar():
		case t.IsScalar(), t.Base == Int && t.Rank() == arg.Rank():
			t = arg
		case t.Rank() != arg.Rank(), arg.Base != Int && (arg.Base != t.Base || arg.Arrays != t.Arrays):
			return t, false
		}
	}
	return t.Promoted(), true
}

// Constraint is a constrained type, such as simplex. Its functions take one vector or matrix of the given sizes.
type Constraint struct {
	// Free returns how many unconstrained numbers it has.
	Free func(dims []int) int
	// Constrain returns its elements, row by row, and the logarithm of the Jacobian.
	Constrain func(c *Context, free []Scalar, dims []int) (x []Scalar, logJacobian Scalar)
	// Unconstrain is the inverse, for known elements that have passed Check.
	Unconstrain func(c *Context, v Value) []float64
	// Check calls [Context.Require] for what the type demands. Its messages follow the variable's name: "must sum to 1, not 2".
	Check func(c *Context, v Value)
}

// Constraints has each constrained type by its keyword.
var Constraints = map[string]Constraint{}
