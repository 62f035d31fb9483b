package dist

import "github.com/mote/mote/kernels/lanes"

// Terms chooses the terms of a log-density by what they depend on. Stan's ~ keeps those that depend on an argument that varies.
type Terms uint8

// The arguments, which are the outcome and then the parameters in order; and what every term depends on.
const (
	outcome Terms = 1 << iota
	p0
	p1
	p2
	constants Terms = 1 << 7
)

// AllTerms keeps the whole log-density.
const AllTerms = ^Terms(0)

// Varying keeps the terms that depend on an argument for which it is given true. The outcome comes first.
func Varying(varies ...bool) (keep Terms) {
	for k, v := range varies {
		if v {
			keep |= outcome << k
		}
	}
	return keep
}

// Keeps reports whether a term is kept that depends on those arguments, of which the outcome is the 0th.
func (t Terms) Keeps(args ...int) bool {
	uses := constants
	for _, k := range args {
		uses |= outcome << k
	}
	return t&uses != 0
}

// term returns a term that depends on those arguments, or 0 if it is dropped.
func (c calc) term(v value, uses Terms) value {
	if (uses|constants)&^c.fixed == 0 {
		return c.Const(0)
	}
	return v
}

func (c calc) constant(k float64) value { return c.term(c.Const(k), 0) }

// dropped returns the term only if it is dropped. That takes it out of a formula that is more exact with it.
func (c calc) dropped(v value, uses Terms) value {
	if (uses|constants)&^c.fixed == 0 {
		return v
	}
	return c.Const(0)
}

// with returns a family of two parameters under other ones. Each of the old depends on some of the new.
func (f *Family) with(name string, parameters []string, domains []domain, uses [2]Terms, old func(c calc, p []value) []value) *Family {
	g := &Family{Name: name, Parameters: parameters, domains: domains, support: f.support}
	g.kernel = func(c calc, x value, p []value, base value) value {
		inner := calc{c.Builder, c.fixed & (outcome | constants)}
		for k, u := range uses {
			if u&^c.fixed == 0 {
				inner.fixed |= p0 << k
			}
		}
		return f.kernel(inner, x, old(c, p), base)
	}
	g.draw = func(c calc, r *lanes.Random, p []value) value { return f.draw(c, r, old(c, p)) }
	g.quantile = func(c calc, u value, p []value) value { return f.quantile(c, u, old(c, p)) }
	g.tails = func(c calc, x value, p []value) (lower, upper value) { return f.tails(c, x, old(c, p)) }
	if f.exact != nil {
		g.exact = func(c calc, x value, p []value, kernel value) value { return f.exact(c, x, old(c, p), kernel) }
	}
	return g
}

// less takes from a family's kernel the parts of its terms that Stan drops apart from them.
func (f *Family) less(part func(c calc, x value, p []value) value) *Family {
	kernel := f.kernel
	f.kernel = func(c calc, x value, p []value, base value) value { return c.Sub(kernel(c, x, p, base), part(c, x, p)) }
	return f
}
