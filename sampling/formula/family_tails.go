package formula

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
)

// densityInTails returns the log-density of counts whose chance or rate has a tail, as in bernoulli(Phi(x)),
// from the logarithms of that. It returns nil for any other. The args are the outcome and then the parameters.
func (c *binder) densityInTails(f *dist.Family, args []*term, how use) *term {
	last := len(args) - 1
	p := args[last]
	if p.tail != exponentialTail {
		return nil
	}
	with := func(name string, parameter *term) *term {
		other, _ := dist.Named(name)
		return c.density(other, append(args[:last:last], parameter), how)
	}
	switch {
	case f.Name == "poisson" && c.factorise(p).sign() > 0:
		return with("poisson_log", c.logOf(p))
	case f.Name != "bernoulli" && f.Name != "binomial":
		return nil
	case p.written().name == "inv_logit":
		return with(f.Name+"_logit", p.written().args[0])
	}
	yes, trials := args[0], number(1)
	if f.Name == "binomial" {
		trials = args[1]
	}
	// A fair coin's log-density has the terms that the chance is no part of, and rules out impossible counts.
	base := c.raw("fma", trials, number(math.Ln2), with(f.Name, number(0.5)))
	if f.Name == "bernoulli" && p.written().name == "Phi" {
		side := c.raw("fma", yes, number(2), number(-1))
		return c.plus(base, c.raw("log_Phi", c.times(side, p.written().args[0])))
	}
	logYes, logNo := c.spread(c.logOf(p), p.shape), c.logOf(c.do("-", number(1), p))
	weighted := func(count, log *term) *term { return c.choice(count, c.times(count, log), number(0)) }
	outside := c.apply("", func(b *builder, x ...value) value { return b.Flag(lanes.Missing(b.Add(x[0], x[1]))) }, logYes, logNo)
	return c.choice(outside, number(math.Inf(-1)), c.plus(base, c.plus(weighted(yes, logYes), weighted(c.minus(trials, yes), logNo))))
}
