package formula

import "slices"

// Stan sums the log-densities of a vector, and here they stay a vector. The two differ when a single
// number is added, which Stan counts once. So target += takes Stan's meaning where no other is
// likely, and else asks: a prior is wanted once, but the constant of a truncation for each element.

func (i increment) bind(m *modeller) {
	if calls := addedDensities(i.value); calls != nil {
		for _, call := range calls {
			f, _ := familyOfDensity(call.text)
			m.addDensity(f, call, call.args, use{normalised: true, stated: true})
		}
		return
	}
	m.addSummand(m.summed(i.value))
}

// stepIncrement returns the total that target += adds in a step.
func (m *modeller) stepIncrement(value *node) (total *term) {
	parts := addedDensities(value)
	if parts == nil {
		parts = []*node{value}
	}
	for _, part := range parts {
		total = m.plus(total, m.sum(m.summed(part).term))
	}
	return total
}

// summed binds an expression whose elements are to be added up.
func (m *modeller) summed(value *node) argument {
	a := m.numeric(value)
	if a.repeated != nil {
		m.fail(a.repeated.at, "this one number is added to a vector of %d log-densities; to count it once, write sum(…) round them, and to count it for each, write rep_vector(…, %[1]d)", a.size())
	}
	return a
}

// addedDensities returns the calls of an expression that only adds log-densities, and else nil.
func addedDensities(n *node) []*node {
	if n.kind != callNode {
		return nil
	} else if _, ok := familyOfDensity(n.text); ok {
		return []*node{n}
	} else if n.text != "+" {
		return nil
	}
	left, right := addedDensities(n.args[0]), addedDensities(n.args[1])
	if left == nil || right == nil {
		return nil
	}
	return append(left, right...)
}

// isMixture reports whether one of some terms of a sum is a mixture's log-densities.
func isMixture(args []argument) bool {
	return slices.ContainsFunc(args, func(a argument) bool {
		return a.size() > 1 && a.from.kind == callNode && (a.from.text == "log_mix" || a.from.text == "log_sum_exp")
	})
}

// traceDensities follows vectors of log-densities through arithmetic.
func traceDensities(t *term, call *node, args []argument) {
	if t.size() == 1 || t.isData() {
		return
	}
	if _, ok := familyOfDensity(call.text); ok {
		t.densities, t.likelihoods = true, args[0].observed && args[0].isData()
	}
	if !slices.Contains([]string{"+", "-", "*", "/", negation}, call.text) {
		return
	}
	for _, a := range args {
		t.densities, t.likelihoods = t.densities || a.densities, t.likelihoods || a.likelihoods
		if a.repeated != nil {
			t.repeated = a.repeated
		}
	}
	for _, a := range args {
		_, isPrior := familyOfDensity(a.from.text)
		if (t.densities || isPrior && isMixture(args)) && a.size() == 1 && !a.isData() && (call.text == "+" || call.text == "-") {
			t.repeated = a.from
		}
	}
}
