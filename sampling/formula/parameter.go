package formula

import (
	"math"
	"slices"
)

// parameter is a declared value, which is a function of its part of the unconstrained point.
type parameter struct {
	argument
	interval
	free   *term // that part
	proper bool  // without a prior: it has two bounds, or a step depends on it
	// Between two bounds, the logit of its place is logitSlope·free + logitOffset.
	logitSlope, logitOffset float64
}

func (d declaration) bind(m *modeller) {
	free := &term{kind: variableTerm, offset: m.model.dim, weight: 1}
	if d.size != nil {
		free.shape = shape{m.wholeNumber(m.numeric(d.size), "the size of "+d.name.text, 1, MaxColumns)}
	}
	self := argument{free, d.name}
	m.show(self)
	declared := interval{m.bound(d.lower, self, -1), m.bound(d.upper, self, 1)}
	p := &parameter{argument: self, interval: m.narrowed(self, declared), free: free, logitSlope: 1}
	lower, upper := p.lower, p.upper
	m.at, p.proper = d.name.at, lower != nil && upper != nil
	var jacobian *term
	switch {
	case p.proper:
		width := m.do("-", upper, lower)
		if i := slices.IndexFunc(width.values, func(w float64) bool { return w <= 0 || math.IsInf(w, 0) }); i >= 0 {
			m.failed("%s cannot be between %v and %v; give a lower bound below the upper", free.shape.element(d.name.text, i), lower.value(i), upper.value(i))
		}
		logit := free
		if p.interval != declared {
			p.logitSlope, p.logitOffset = p.centring()
			logit = m.do("fma", number(p.logitSlope), free, number(p.logitOffset))
		}
		p.term = m.do("fma", width, m.do("inv_logit", logit), lower)
		// log(s·(1 - s)), where s is inv_logit(u), is u - 2·log(1 + eᵘ).
		jacobian = m.do("+", m.do("log", m.scaledBy(p.logitSlope, width)), m.do("fma", number(-2), m.do("log1p_exp", logit), logit))
	case lower != nil:
		p.term, jacobian = m.raw("+", lower, m.do("exp", free)), free
	case upper != nil:
		p.term, jacobian = m.raw("-", upper, m.do("exp", free)), free
	}
	if jacobian != nil {
		m.model.summands = append(m.model.summands, jacobian)
	}
	p.declared, p.tail = true, noTail // A step is given its value, so rewriting must not look into it.
	m.model.dim += free.size()
	m.parameters = append(m.parameters, p)
	m.define(d.name, p.term)
}

// bound returns a bound on one side, or nil if there is none or it is infinite.
func (m *modeller) bound(n *node, of argument, side int) *term {
	if n == nil {
		return nil
	}
	if m.hasData(of.from.text) && n.kind == nameNode && m.values[n.text] == nil && !m.hasData(n.text) && constants[n.text] == 0 {
		return m.refuse(of, "this declares %s, which is data, with the bound %s; to declare %[2]s, write it first", of.from.text, n.text)
	}
	a := m.numeric(n)
	if a.size() > 1 && !slices.Equal(a.shape, of.shape) {
		return m.refuse(a, "%s is %v, but its bound is %v; give one number, or one for each element", of.from.text, of.shape, a.shape)
	}
	if a.isData() && !slices.ContainsFunc(a.values, func(x float64) bool { return !math.IsInf(x, side) }) {
		return nil
	}
	if i := slices.IndexFunc(a.values, func(x float64) bool { return math.IsInf(x, 0) }); i >= 0 {
		return m.refuse(a, "%s; make the bound finite in every element, or leave it out", a.describe(i))
	}
	if a.size() == 1 {
		return m.element(a.term, 0)
	}
	return a.term
}
