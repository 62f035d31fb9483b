package formula

import (
	"slices"

	"github.com/mote/mote/internal/numeric"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula/internal/syntax"
	"github.com/mote/mote/sampling/internal/graph"
)

// The target is the log-density, to which ~ and target += add.

func (m *modeller) bindSampling(s syntax.Sampling) {
	f, _ := familyNamed(s.Family.Text)
	args := m.arguments(append([]*node{s.Outcome}, s.Family.Args...), f.takesText)
	if m.Err == nil {
		m.warnOfJacobian(args)
	}
	if m.Err == nil && s.Limits == nil {
		m.warnOfTruncation(f.scalar, args)
	}
	m.addDensity(f, s.Family, args, use{stated: true})
	if s.Limits != nil {
		if t := m.truncationOf(f, s, args); m.Err == nil {
			m.truncate(t, s.Family, args)
		}
	}
}

func (m *modeller) bindIncrement(value *node) {
	calls := addedDensities(value)
	if calls == nil {
		m.addSummand(m.summed(value))
	}
	for _, call := range calls {
		f, _ := familyOfDensity(call.Text)
		m.addDensity(f, call, m.arguments(call.Args, f.takesText), use{normalised: true, stated: true})
	}
}

func (m *modeller) addDensity(f family, call *node, args []argument, how use) {
	if m.Err != nil {
		return
	}
	if f.scalar != nil {
		m.model.demands = append(m.model.demands, graph.Demands(f.scalar, terms(args)...)...)
	}
	m.At = call.At
	m.addSummand(m.argument(f.logDensity(m.binder, call, args, how), call))
}

func (m *modeller) addSummand(a argument) {
	if i := slices.IndexFunc(a.Values, numeric.NotFinite); i >= 0 {
		m.refuse(a, "this adds %v to the log-density%s, whatever the parameters are; check the data", a.Values[i], atElement(a.Shape, i))
	}
	m.Affords(1)
	t := a.term
	if t.IsData() {
		t = m.Sum(t)
	} else if t.Kind == graph.SumTerm { // Its loop can then find the gradient too.
		t = t.Args[0]
	}
	m.model.stated = append(m.model.stated, t)
	m.model.summands = append(m.model.summands, t)
}

// densityFacts follows vectors of log-densities. Stan sums them, and here they stay a vector. The two differ when
// a single number is added, which Stan counts once. So target += takes Stan's meaning where no other is
// likely, and else asks: a prior is wanted once, but the constant of a truncation for each element.
type densityFacts struct {
	densities   bool  // the elements are log-densities, perhaps scaled or shifted
	likelihoods bool  // they are those of a vector of data
	repeated    *node // a single number that was added to each
}

// addedDensities returns the calls of an expression that only adds log-densities, and else nil.
func addedDensities(n *node) []*node {
	if isDensity(n) {
		return []*node{n}
	} else if n.Kind != syntax.Call || n.Text != "+" {
		return nil
	}
	left, right := addedDensities(n.Args[0]), addedDensities(n.Args[1])
	if left == nil || right == nil {
		return nil
	}
	return append(left, right...)
}

func isDensity(n *node) bool {
	_, ok := familyOfDensity(n.Text)
	return ok && n.Kind == syntax.Call
}

// summed binds an expression whose elements are to be added up.
func (m *modeller) summed(value *node) argument {
	a := m.numeric(value)
	if a.repeated != nil {
		m.Fail(a.repeated.At, "this one number is added to a vector of %d log-densities; to count it once, write sum(…) round them, "+
			"and to count it for each, write rep_vector(…, %[1]d)", a.Size())
	}
	return a
}

// traceDensities passes the facts of a call's arguments on to its result.
func traceDensities(result argument, args []argument) {
	name := result.from.Text
	if result.Size() == 1 || result.IsData() {
		return
	} else if isDensity(result.from) {
		result.densities, result.likelihoods = true, args[0].observed && args[0].IsData()
	}
	if !slices.Contains([]string{"+", "-", "*", "/", syntax.Negation}, name) {
		return
	}
	isMixture := false
	for _, a := range args {
		result.densities = result.densities || a.densities
		result.likelihoods = result.likelihoods || a.likelihoods
		isMixture = isMixture || a.Size() > 1 && a.from.Kind == syntax.Call && (a.from.Text == "log_mix" || a.from.Text == "log_sum_exp")
		if a.repeated != nil {
			result.repeated = a.repeated
		}
	}
	for _, a := range args {
		if (name == "+" || name == "-") && a.Size() == 1 && !a.IsData() && (result.densities || isMixture && isDensity(a.from)) {
			result.repeated = a.from
		}
	}
}

// warnOfJacobian warns if the outcome of a ~, which is the first of args, is a nonlinear function of parameters.
// As in Stan, ~ adds no Jacobian, so log(s) ~ normal(0, 1) does not make log(s) normal.
func (m *modeller) warnOfJacobian(args []argument) {
	x := args[0]
	observed := func(t *term) bool { return m.about(t).observed }
	if x.IsData() || m.linear.IsShifted(x.term, observed) {
		return
	}
	name := x.from.Label()
	if isNamedCall(x.from) {
		name = x.from.Text + "(…)"
	} else if slices.ContainsFunc(terms(args[1:]), observed) {
		return // The two sides may only have changed places, as in a * b ~ normal(y, 1).
	}
	mend := "to give the result this distribution, make it the parameter and define the other from it"
	w := x.Written()
	divides := w.Name == "/" || w.Name == "*" && x.from.Text != "*" // A quotient may have become a product.
	if divides && observed(w.Args[0]) && !w.Args[1].IsData() && !observed(w.Args[1]) {
		mend = "put the data alone on the left, and the scale in the distribution"
	}
	m.Warn(NoJacobian, x.from.At, "~ adds no Jacobian for %s; %s", name, mend)
}

// warnOfTruncation looks for a prior that a bound cuts by an amount that depends on other parameters. As in Stan it is not
// normalised again, which is right for a constraint but not for a truncated distribution.
func (m *modeller) warnOfTruncation(f *dist.Family, args []argument) {
	x := args[0]
	if f == nil || f.Name == "uniform" || m.hasIncrement || !x.IsParameter || graph.AllData(terms(args[1:])...) {
		return
	}
	p := m.model.parameters[slices.IndexFunc(m.model.parameters, func(p *parameter) bool { return p.Value == x.term })]
	low, high := f.Support()
	cuts := slices.DeleteFunc([]*term{p.Lower, p.Upper}, func(bound *term) bool {
		return bound == nil || !slices.ContainsFunc(bound.Values, func(x float64) bool { return low < x && x < high })
	})
	// A symmetric distribution that is cut at its centre always loses a half.
	centre := slices.IndexFunc(f.Parameters, func(name string) bool { return name == "mean" || name == "location" })
	if len(cuts) == 0 || len(cuts) == 1 && centre >= 0 && cuts[0].Constant() == args[1+centre].Constant() {
		return
	}
	m.Warn(Truncated, x.from.At, "the bounds of %s cut off a part of this prior that depends on parameters, and it is not normalised again; "+
		"for a truncated distribution, write its limits after it, as in T[0, ]",
		x.from.Label())
}
