package formula

import "slices"

// As in Stan, ~ adds a log-density and no Jacobian. So log(s) ~ normal(0, 1) does not make log(s) normal,
// unless the formula adds the Jacobian itself. This file finds such lines, to warn of them.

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

// warnOfJacobian warns if the outcome of a ~, which is the first of args, is a nonlinear function of parameters.
func (m *modeller) warnOfJacobian(args []argument) {
	x := args[0]
	if x.isData() || isShifted(x.term, m.linear, map[*term]bool{}) {
		return
	}
	name := x.from.label()
	if x.from.kind == callNode && !operations[x.from.text].isOperator {
		name = x.from.text + "(…)"
	} else if slices.ContainsFunc(args[1:], func(a argument) bool { return a.observed }) {
		return // The two sides may only have changed places, as in a * b ~ normal(y, 1).
	}
	advice := "to give the result this distribution, make it the parameter and define the other from it"
	if x.rescalesData() {
		advice = "put the data alone on the left, and the scale in the distribution"
	}
	m.warn(x.from.at, "~ adds no Jacobian for %s; %s", name, advice)
}

// rescalesData reports whether an outcome is like (y - mu) / s.
func (x argument) rescalesData() bool {
	t := x.written()
	return (t.name == "*" || t.name == "/") && t.args[0].observed && !t.args[1].isData() && !t.args[1].observed && x.from.text != "*"
}
