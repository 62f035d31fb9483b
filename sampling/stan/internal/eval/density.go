package eval

import (
	"math"
	"slices"
	"strings"

	"github.com/mote/mote/sampling/internal/source"
	"github.com/mote/mote/sampling/internal/trace"
	"github.com/mote/mote/sampling/stan/internal/library"
	"github.com/mote/mote/sampling/stan/internal/syntax"
)

// Impossible is the log-density of a point that is rejected.
var Impossible = trace.Const(math.Inf(-1))

func (r *Run) addTerm(x scalar) { r.Terms = append(r.Terms, r.Select(r.Active, x, trace.Zero)) }

// increment checks target += or jacobian +=.
func (c *checker) increment(e *syntax.Expression, jacobian bool) action {
	add := (*Run).addTerm
	if jacobian {
		add = (*Run).Jacobian
		if c.block != syntax.TransformedParameters && !c.inFunction("_jacobian") {
			e.Failf("jacobian += belongs in transformed parameters, or in a function whose name ends in _jacobian; move it there")
		}
	} else {
		c.needTarget(e.Place, "target +=")
	}
	if e.Kind == syntax.Call && !jacobian && hasSuffix(e.Text, "_lpdf", "_lpmf", "_lupdf", "_lupmf", "log_mix") {
		c.summed = e.Place
	}
	terms := c.expression(e)
	if terms.Base == library.Tuple {
		e.Failf("a tuple cannot be added to the log-density; add its parts")
	}
	return c.addEach(e.Place, terms, add)
}

func (c *checker) addEach(at syntax.Place, terms expression, add func(r *Run, x scalar)) action {
	place := c.place(at)
	if terms.IsScalar() {
		return func(r *Run) {
			x := terms.scalar(r)
			r.At(place)
			add(r, x)
		}
	}
	return func(r *Run) {
		all := terms.value(r).X
		r.At(place)
		for _, x := range all {
			add(r, x)
		}
	}
}

// densityName returns the function that a distribution's name stands for after ~.
func (c *checker) densityName(e *syntax.Expression) string {
	for _, suffix := range []string{"_lupdf", "_lupmf"} {
		name := unnormalised.Replace(e.Text + suffix)
		if _, omitted := library.Omitted[name]; c.knows(name) || omitted {
			return e.Text + suffix
		}
	}
	if c.functions[e.Text+"_log"] != nil {
		return e.Text + "_log"
	}
	var known []string
	for _, name := range library.Names() {
		if hasSuffix(name, "_lpdf", "_lpmf") {
			known = append(known, name[:len(name)-len("_lpdf")])
		}
	}
	if stem := e.Text[:max(strings.LastIndex(e.Text, "_"), 0)]; slices.Contains(known, stem) && c.knows(e.Text) {
		e.Failf("after ~ a distribution has no suffix; write %s", stem)
	}
	e.Failf("%.60s is no distribution that mote has; %s", e.Text, source.Suggest(e.Text, known, "define its _lpdf in the functions block"))
	return ""
}

// densityArgs checks the arguments of a log-density that drops its constant terms. Stan keeps those of any real that is not
// data, whatever it holds. That shifts the density by more than a constant where the parameters decide which statements run.
func (c *checker) densityArgs(list []*syntax.Expression) []expression {
	args := c.expressions(list)
	for i, arg := range args {
		switch {
		case arg.Base == library.Int || arg.Base == library.Tuple || !c.readsVarying(list[i]):
		case arg.IsScalar():
			args[i] = ofScalar(arg.Type, func(r *Run) scalar { return r.varying(arg.scalar(r)) })
		default:
			args[i] = ofValue(arg.Type, func(r *Run) value {
				if r.Active.Known() && !r.Follows() {
					return arg.value(r)
				}
				return arg.value(r).Map(r.varying)
			})
		}
	}
	return args
}

// readsVarying reports whether an expression has a real variable that is neither data nor a function's argument.
func (c *checker) readsVarying(e *syntax.Expression) bool {
	if e == nil {
		return false
	}
	if b := c.names[e.Text]; e.Kind == syntax.Name && b != nil {
		return b.Base != library.Int && b.block != syntax.Data && b.block != syntax.TransformedData && b.readOnly != anArgument
	}
	return slices.ContainsFunc(e.Args, c.readsVarying)
}

// varying hides that a number is known, wherever the parameters may have led the run to it.
func (r *Run) varying(x scalar) scalar {
	switch {
	case !x.Known():
		return x
	case r.Follows():
		return r.Hide(x)
	}
	return r.Select(r.Active, x, notANumber)
}

func (c *checker) tilde(s *syntax.Statement) action {
	c.needTarget(s.Place, "a statement with ~")
	e := s.Args[1]
	name, args := c.densityName(e), c.densityArgs(append([]*syntax.Expression{s.Args[0]}, e.Args...))
	c.summed = e.Place
	if len(s.Args) == 2 || s.Args[2] == nil && s.Args[3] == nil {
		return c.addEach(e.Place, c.apply(e.Place, name, args), (*Run).addTerm)
	}
	var actions []action
	for i, arg := range args {
		held := &binding{Type: arg.Type, slot: c.newSlot()}
		actions, args[i] = append(actions, held.hold(arg)), held.read()
	}
	density := c.addEach(e.Place, c.apply(e.Place, name, args), (*Run).addTerm)
	c.summed = syntax.Place{}
	return sequence(append(actions, density, c.truncation(s, args, hasSuffix(name, "_lupmf"))))
}

// truncation divides a density by the probability between its bounds, and makes it 0 outside them.
func (c *checker) truncation(s *syntax.Statement, args []expression, discrete bool) action {
	e, boundType := s.Args[1], realType
	if discrete {
		boundType = intType
	}
	// The distribution function is applied to each element of a vectorised statement.
	turn := &binding{Type: intType, slot: c.newSlot()}
	parameters, vector := slices.Clone(args[1:]), 0 // the place among the args of one that is a container
	for i, p := range parameters {
		if p.Rank() == 1 && c.functions[e.Text+"_lcdf"] == nil && c.functions[e.Text+"_lccdf"] == nil {
			element := library.Type{Base: min(p.Base, library.Real)}
			parameters[i] = ofScalar(element, func(r *Run) scalar { return p.value(r).X[int(r.slot(turn.slot).number.Float())] })
			vector = i + 1
		}
	}
	vectorised := vector > 0
	ends := [2]expression{constant(realType, math.Inf(-1)), constant(realType, math.Inf(1))}
	for k, end := range s.Args[2:] {
		if end != nil {
			ends[k] = c.typed(end, boundType, "this end of a truncation")
		}
	}
	logMass, place := c.logMass(s, ends, parameters, discrete), c.place(s.Place)
	return func(r *Run) {
		bounds := library.Unbounded
		bounds.Lower, bounds.Upper = ends[0].scalar(r), ends[1].scalar(r)
		values := r.values(args)
		count := len(values[0].X)
		if vectorised {
			count = len(values[vector].X)
		}
		r.At(place)
		for _, y := range values[0].X {
			r.addTerm(r.Select(bounds.Hold(&r.Context, y), trace.Zero, Impossible))
		}
		turns, weight := 1, -float64(count)
		if vectorised {
			turns, weight = count, -1
		}
		for i := range turns {
			r.slot(turn.slot).number = trace.Const(float64(i))
			mass := logMass.scalar(r)
			r.At(place)
			r.addTerm(r.Mul(trace.Const(weight), mass))
		}
	}
}

func (c *checker) logMass(s *syntax.Statement, ends [2]expression, parameters []expression, discrete bool) expression {
	e := s.Args[1]
	if discrete && s.Args[2] != nil {
		ends[0] = c.operation(s.Place, "-", ends[0], constant(intType, 1))
	}
	at := func(suffix string, end expression) expression {
		return c.apply(e.Place, e.Text+suffix, append([]expression{end}, parameters...))
	}
	switch {
	case s.Args[3] == nil:
		return at("_lccdf", ends[0])
	case s.Args[2] == nil:
		return at("_lcdf", ends[1])
	}
	return c.apply(e.Place, "log_diff_exp", []expression{at("_lcdf", ends[1]), at("_lcdf", ends[0])})
}
