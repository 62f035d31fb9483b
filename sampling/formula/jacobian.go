package formula

import (
	"slices"
)

// As in Stan, ~ adds a log-density and no Jacobian. So log(s) ~ normal(0, 1) does not make log(s) normal,
// unless the formula adds the Jacobian itself. This file finds such lines, and refuses those that can mean nothing else.

// transformed is an outcome of ~ that is a nonlinear function of parameters.
type transformed struct {
	argument
	family   string
	observes bool // the distribution's arguments have data, so the two sides may only have changed places
}

// isLinear reports whether a term is linear in the parameters.
func isLinear(t *term, known map[*term]bool) bool {
	if t.isData() || t.declared {
		return true
	}
	if linear, ok := known[t]; ok {
		return linear
	}
	w, linear := t.written(), false
	switch {
	case w.name == "*", w.name == "fma", w.kind == productTerm:
		linear = w.args[0].isData() || w.args[1].isData()
	case w.name == "/":
		linear = w.args[1].isData()
	case w.selects():
		linear = w.args[0].isData()
	default:
		linear = w.kind == pickTerm || w.kind == sumTerm || w.name == "+" || w.name == "-" || w.name == negation
	}
	known[t] = linear && !slices.ContainsFunc(w.args, func(arg *term) bool { return !isLinear(arg, known) })
	return known[t]
}

// isShifted reports whether a term is data or a parameter, plus anything, as y - f(b) is. Its Jacobian is then constant.
func isShifted(t *term, linear, seen map[*term]bool) bool {
	if isLinear(t, linear) {
		return t.observed || !t.isData()
	} else if seen[t] {
		return false
	}
	seen[t] = true
	shifted := func(t *term) bool { return isShifted(t, linear, seen) }
	scaled := func(x, y *term) bool { return x.isData() && shifted(y) || y.isData() && shifted(x) }
	switch t = t.written(); {
	case t.name == "+", t.name == "-", t.name == negation, t.kind == pickTerm:
		return slices.ContainsFunc(t.args, shifted)
	case t.name == "*", t.name == "/" && t.args[1].isData():
		return scaled(t.args[0], t.args[1])
	case t.name == "fma":
		return shifted(t.args[2]) || scaled(t.args[0], t.args[1])
	}
	return false
}

// parametersOf returns the parameters that a term is written with.
func parametersOf(t *term) (all []*term) {
	seen := map[*term]bool{}
	var visit func(t *term)
	visit = func(t *term) {
		if seen[t] {
			return
		}
		if seen[t] = true; t.declared {
			all = append(all, t)
			return
		}
		for _, arg := range t.args {
			visit(arg)
		}
	}
	visit(t)
	return all
}

// noteOutcome records what a ~ gives a distribution to. args has the outcome first.
func (m *modeller) noteOutcome(family string, args []argument) {
	if x := args[0]; isShifted(x.term, m.linear, map[*term]bool{}) || x.isData() {
		for _, p := range parametersOf(x.term) {
			m.hasPrior[p] = true
		}
	} else {
		m.transformed = append(m.transformed, transformed{x, family, slices.ContainsFunc(args[1:], func(a argument) bool { return a.observed })})
	}
}

// checkJacobians refuses or warns of each transformed outcome.
func (m *modeller) checkJacobians() {
	for _, x := range m.transformed {
		f, _ := familyNamed(x.family)
		asIs := "to add the density with no Jacobian, write target += " + f.densityName() + "(x | …)"
		name, isCall := x.from.label(), x.from.kind == callNode && !operations[x.from.text].isOperator
		if isCall {
			name = x.from.text + "(…)"
		}
		switch {
		case x.observes && !isCall:
			continue
		case m.hasIncrement || x.observes:
		case x.rescalesData():
			m.refuse(x.argument, "~ adds no Jacobian for a scale that depends on parameters; put the data alone on the left, and the scale in the distribution; %s", asIs)
		case m.changesVariable(x.term):
			m.refuse(x.argument, "~ adds no Jacobian, so %s would not have this distribution; make it the parameter, and define the other from it; %s", name, asIs)
		}
		m.warn(x.from.at, "~ adds no Jacobian for %s; to give the result this distribution, make it the parameter and define the other from it", name)
	}
}

// rescalesData reports whether an outcome is like (y - mu) / s.
func (x transformed) rescalesData() bool {
	t := x.written()
	return (t.name == "*" || t.name == "/") && t.args[0].observed && !t.args[1].isData() && !t.args[1].observed && x.from.text != "*"
}

// changesVariable reports whether a term stands in for a parameter that has no prior of its own, as log(s) and 1 / s^2 do for a positive s.
func (m *modeller) changesVariable(t *term) bool {
	from := parametersOf(t)
	if len(from) != 1 || m.hasPrior[from[0]] || from[0].size() != t.size() {
		return false
	}
	bounded := from[0].kind != variableTerm
	return bounded || slices.Contains([]string{"exp", "inv_logit", "Phi", "tanh", "log", "logit"}, t.written().name)
}
