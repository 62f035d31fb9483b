package eval

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// function is a user's. Its parameters have the first slots of its frame.
type function struct {
	*syntax.Function
	result     library.Type
	parameters []library.Type
	slots      int
	body       action
}

func (c *checker) checkFunctions(list []*syntax.Function) {
	var all []*function
	for _, written := range list {
		f := &function{Function: written, result: typeOf(written.Result)}
		for _, parameter := range written.Parameters {
			f.parameters = append(f.parameters, typeOf(parameter.Type))
		}
		i := slices.IndexFunc(c.functions[f.Name], func(other *function) bool { return library.List(other.parameters) == library.List(f.parameters) })
		switch {
		case i < 0:
			c.functions[f.Name], all = append(c.functions[f.Name], f), append(all, f)
		case c.functions[f.Name][i].Body == nil:
			*c.functions[f.Name][i] = *f
		case f.Body != nil:
			f.Failf("%s is defined already for these arguments; remove or rename one", f.Name)
		}
	}
	for _, f := range all {
		c.checkFunction(f)
	}
	c.function = nil
}

func (c *checker) checkFunction(f *function) {
	switch {
	case f.Body == nil:
		f.Failf("%s is declared but never defined; write its body in Stan, since C++ cannot be linked", f.Name)
	case f.result.Base != library.Void && !ends(f.Body):
		f.Failf("%s may end without a result; finish each of its branches with return", f.Name)
	case hasSuffix(f.Name, "_lpdf", "_lpmf") && (!f.result.Is(library.Real) || len(f.parameters) == 0):
		f.Failf("a density takes its outcome first, and returns a real")
	}
	defer c.scope()()
	c.function, c.slots = f, &f.slots
	for i, parameter := range f.Parameters {
		if f.parameters[i].Base == library.Void {
			parameter.Failf("an argument cannot be void; give it a type")
		}
		c.bind(parameter.Place, parameter.Name, f.parameters[i]).readOnly = anArgument
	}
	f.body = c.statement(f.Body)
}

// ends reports whether a statement may be taken to end its function.
func ends(s *syntax.Statement) bool {
	switch s.Kind {
	case syntax.Jump:
		return s.Name == "return"
	case syntax.Do:
		return s.Args[0].Text == "reject" || s.Args[0].Text == "fatal_error"
	case syntax.If:
		return len(s.Body) == 2 && ends(s.Body[0]) && ends(s.Body[1])
	case syntax.While:
		return true
	}
	return slices.ContainsFunc(s.Body, ends)
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// enter begins a call, and returns the frame's first slot.
func (r *Run) enter(f *function) int {
	r.tick()
	const speculativeCalls = 64
	if r.frame.depth > speculativeCalls && !r.Active.Known() {
		panic(library.ErrDynamic)
	}
	if r.frame.depth >= MaxCalls {
		panic(fmt.Errorf("more than %d calls are open at once; see that the recursion of %s ends, or use a loop", MaxCalls, f.Name))
	}
	base := len(r.stack)
	r.stack = slices.Grow(r.stack, f.slots)[:base+f.slots]
	return base
}

// finish runs a function whose arguments are in their slots.
func (r *Run) finish(f *function, base int, normalised bool) value {
	outer, active, jumps := r.frame, r.Active, r.jumps
	r.frame = frame{base: base, depth: outer.depth + 1, normalised: normalised || outer.normalised}
	f.body(r)
	result := r.frame.result
	r.frame, r.Active, r.jumps, r.stack = outer, active, jumps, r.stack[:base]
	if result.Base == library.Void && f.result.Base != library.Void {
		r.Rejectf("%s ended without a result", f.Name)
	}
	return result
}

func (r *Run) invoke(f *function, args []value, normalised bool) value {
	base := r.enter(f)
	for i, arg := range args {
		arg.Base = f.parameters[i].Base
		r.stack[base+i].value = arg
		if f.parameters[i].IsScalar() {
			r.stack[base+i].number = arg.X[0]
		}
	}
	return r.finish(f, base, normalised)
}

var unnormalised = strings.NewReplacer("_lupdf", "_lpdf", "_lupmf", "_lpmf")

// userFunction returns the one of a name that best fits some arguments, or nil.
func (c *checker) userFunction(name string, args []library.Type) (best *function) {
	fewest := 0
	for _, f := range c.functions[unnormalised.Replace(name)] {
		promotions, ok := library.Type{Fields: f.parameters}.Accepts(library.Type{Fields: args})
		if ok && (best == nil || promotions < fewest) {
			best, fewest = f, promotions
		}
	}
	return best
}

func (c *checker) call(e *syntax.Expression) expression {
	name := c.modern(e.Text)
	if name == "target" && len(e.Args) == 0 {
		c.needTarget(e.Place, "target()")
		return ofScalar(realType, func(r *Run) scalar {
			if r.journal != nil { // A turn knows only its own terms.
				panic(library.ErrDynamic)
			}
			return r.Sum(slices.Concat(r.Terms, r.Jacobians))
		})
	}
	if name == "if_else" && len(e.Args) == 3 && c.functions[name] == nil {
		return c.conditional(e, c.truth(e.Args[0]), c.expression(e.Args[1]), c.expression(e.Args[2]))
	}
	if !c.knows(name) {
		c.misfit(e.Place, unnormalised.Replace(name), nil)
	}
	if library.Callbacks[name] != nil && len(e.Args) > 0 && c.functions[name] == nil {
		return c.apply(e.Place, name, c.withCallback(e, name))
	}
	if hasSuffix(name, "_lupdf", "_lupmf", "_lp") {
		return c.apply(e.Place, name, c.densityArgs(e.Args))
	}
	if padding, ok := neutral[name]; ok && len(e.Args) == 1 && e.Args[0].Kind == syntax.Index && c.functions[name] == nil {
		return c.apply(e.Place, name, []expression{c.padded(e.Args[0], trace.Const(padding))})
	}
	return c.apply(e.Place, name, c.expressions(e.Args))
}

var oldNames = map[string]string{
	"get_lp": "target", "fabs": "abs", "cov_exp_quad": "gp_exp_quad_cov", "multiply_log": "lmultiply", "binomial_coefficient_log": "lchoose",
}

func (c *checker) knows(name string) bool {
	return c.functions[unnormalised.Replace(name)] != nil || library.Overloads(name) != nil
}

// modern returns the name that has replaced one of before Stan 2.33.
func (c *checker) modern(name string) string {
	if c.knows(name) {
		return name
	}
	if oldNames[name] != "" {
		return oldNames[name]
	}
	for _, change := range [][2]string{{"_ccdf_log", "_lccdf"}, {"_cdf_log", "_lcdf"}, {"_log", "_lpdf"}, {"_log", "_lpmf"}} {
		if stem, ok := strings.CutSuffix(name, change[0]); ok && c.knows(stem+change[1]) {
			return stem + change[1]
		}
	}
	return name
}

// withCallback checks the arguments of a function whose first is another.
func (c *checker) withCallback(e *syntax.Expression, name string) []expression {
	args := append([]expression{{Type: library.Type{Base: library.Callable}}}, c.expressions(e.Args[1:])...)
	if f, _ := library.Resolve(name, typesOf(args)); f == nil {
		c.misfit(e.Place, name, typesOf(args))
	}
	parameters, result := library.Callbacks[name](typesOf(args))
	given := e.Args[0].Text
	f := c.userFunction(given, parameters)
	if e.Args[0].Kind != syntax.Name || f == nil || f.result.String() != result.String() {
		e.Args[0].Failf("%s needs the name of a function that takes (%s) and returns %v; define one", name, library.List(parameters), result)
	}
	normalised := hasSuffix(given, "_lpdf", "_lpmf")
	args[0].value = func(r *Run) value {
		call := func(args ...value) value { return r.invoke(f, args, normalised) }
		return value{Base: library.Callable, Function: &library.UserFunction{Name: f.Name, Definition: f, Call: call}}
	}
	return args
}

// apply checks a call by name.
func (c *checker) apply(at syntax.Place, name string, args []expression) expression {
	c.checkEffects(at, name)
	if f := c.userFunction(name, typesOf(args)); f != nil {
		return c.userCall(at, f, args, hasSuffix(name, "_lpdf", "_lpmf"))
	}
	whole := unnormalised.Replace(name)
	f, result := library.Resolve(whole, typesOf(args))
	if f == nil {
		c.misfit(at, whole, typesOf(args))
	}
	call := c.builtIn(at, f, result, args)
	kernel, _ := library.Resolve(name, typesOf(args))
	if whole == name || kernel == nil {
		return call
	}
	proportional := c.builtIn(at, kernel, result, args)
	return ofScalar(result, func(r *Run) scalar {
		if r.frame.normalised {
			return call.scalar(r)
		}
		return proportional.scalar(r)
	})
}

func (c *checker) inFunction(suffixes ...string) bool {
	return c.function != nil && hasSuffix(c.function.Name, suffixes...)
}

func (c *checker) needTarget(at syntax.Place, what string) {
	if c.block != syntax.Model && !c.inFunction("_lp") {
		at.Failf("%s belongs in the model block, or in a function whose name ends in _lp; move it there", what)
	}
}

func (c *checker) checkEffects(at syntax.Place, name string) {
	switch {
	case !c.knows(name):
	case hasSuffix(name, "_rng") && (c.dataOnly || c.block != syntax.TransformedData && c.block != syntax.GeneratedQuantities && !c.inFunction("_rng")):
		at.Failf("%s belongs in a statement of transformed data or generated quantities, or in a function whose name ends in _rng", name)
	case hasSuffix(name, "_lp") && c.block != syntax.TransformedParameters:
		c.needTarget(at, name)
	}
}

var complexNames = regexp.MustCompile(`complex|^(get_real|get_imag|conj|polar|proj|arg|norm|(inv_)?fft2?|eigen(values|vectors|decompose))$`)

// misfit says why a call fits no function.
func (c *checker) misfit(at syntax.Place, name string, args []library.Type) {
	var signatures []string
	for _, f := range c.functions[name] {
		signatures = append(signatures, name+"("+library.List(f.parameters)+")")
	}
	for _, f := range library.Overloads(name) {
		_, signature, _ := strings.Cut(f.Signature, " ")
		signatures = append(signatures, signature)
	}
	const listed = 4
	switch instead, omitted := library.Omitted[name]; {
	case signatures != nil:
		at.Failf("%s does not take (%s); call it as %s", name, library.List(args), strings.Join(signatures[:min(len(signatures), listed)], " or "))
	case omitted:
		at.Failf("%s", strings.TrimSuffix(name+" is not supported; "+instead, "; "))
	case complexNames.MatchString(name):
		at.Failf("%.60s is not supported, since complex numbers are not", name)
	}
	known := slices.AppendSeq(library.Names(), maps.Keys(c.functions))
	at.Failf("%.60s is no function that mote has; %s", name, source.Suggest(name, known, "define it in the functions block"))
}

func (c *checker) builtIn(at syntax.Place, f *library.Function, result library.Type, args []expression) expression {
	place, summed := c.place(at), at == c.summed
	enter := func(r *Run) {
		r.At(place)
		r.Summed = summed && !r.program.fatal // A fatal_error must know whether a rejection came first.
	}
	if f.Scalar == nil || !result.IsScalar() || slices.ContainsFunc(args, func(e expression) bool { return !e.IsScalar() }) {
		return ofValue(result, func(r *Run) value {
			values := r.values(args)
			enter(r)
			if r.ctx.Err() != nil {
				panic(r.ctx.Err())
			}
			return r.callBuiltIn(f, values)
		})
	}
	return ofScalar(result, func(r *Run) scalar {
		first := len(r.scratch)
		for i := range args {
			x := args[i].scalar(r)
			r.scratch = append(r.scratch, x)
		}
		enter(r)
		y := f.Scalar(&r.Context, r.scratch[first:])
		r.scratch = r.scratch[:first]
		return y
	})
}

func (c *checker) userCall(at syntax.Place, f *function, args []expression, normalised bool) expression {
	place := c.place(at)
	return ofValue(f.result, func(r *Run) value {
		r.At(place)
		base := r.enter(f)
		for i, arg := range args {
			if arg.IsScalar() {
				x := arg.scalar(r)
				r.stack[base+i].number = x
			} else {
				v := arg.value(r)
				v.Base = f.parameters[i].Base
				r.stack[base+i].value = v
			}
		}
		return r.finish(f, base, normalised)
	})
}

// leave ends a function where the run is active.
func (r *Run) leave(result value) {
	r.frame.result = r.choose(r.Active, result, r.frame.result)
	r.frame.returns++
	r.jumps++
	r.Active = trace.Zero
}
