package dist

import (
	"math"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/linalg"
	"github.com/mote/mote/sampling/special"
)

// Separable is a distribution of a vector x, with a vector p of parameters, whose log-density is
//
//	Σ Term(x[k], p[k]) + Whole(Σ x, Σ p)
//
// Both can be differentiated by everything but counts. They are NaN for invalid parameters, and -∞ outside the support.
type Separable struct {
	Name     string
	Discrete bool

	support, domain domain
	term, whole     func(c calc, x, p value) value
	draw            func(c calc, r *lanes.Random, p lanes.Array, total value) lanes.Array
}

// Term returns the part of the log-density that one element gives.
func (s *Separable) Term(b *lanes.Builder, keep Terms, x, p lanes.Value) lanes.Value {
	defer b.PromiseFiniteBranches()()
	c := calc{b, ^keep}
	y := s.term(c, s.support.safe(c, x), s.domain.safe(c, p))
	return s.support.keep(c, x, c.Add(y, c.nanUnless(s.domain.keep(c, p, c.Const(0)))))
}

// Whole returns the rest.
func (s *Separable) Whole(b *lanes.Builder, keep Terms, sumX, sumP lanes.Value) lanes.Value {
	return s.whole(calc{b, ^keep}, sumX, sumP)
}

// LogDensity adds those up.
func (s *Separable) LogDensity(b *lanes.Builder, keep Terms, x, p Vector) lanes.Value {
	terms := b.Sum(x.Len, func(k lanes.Index) value { return s.Term(b, keep, x.At(k), p.At(k)) })
	return b.Add(terms, s.Whole(b, keep, b.Sum(x.Len, x.At), b.Sum(p.Len, p.At)))
}

// Draw returns a random vector, for valid parameters. Counts add up to the total.
func (s *Separable) Draw(b *lanes.Builder, r *lanes.Random, p lanes.Array, total lanes.Value) lanes.Array {
	return s.draw(calc{Builder: b}, r, p, total)
}

// The separable distributions. MultinomialLog takes the logarithms of the chances, and does not check their sum.
var (
	Dirichlet = &Separable{
		Name: "dirichlet", support: probability, domain: scale,
		term: func(c calc, x, p value) value {
			return c.Sub(c.weightedLog(c.plus(p, -1), x, c.Log(x)), c.term(c.lgamma(p), p0))
		},
		whole: func(c calc, x, p value) value { return c.ifWhole(x, -infinity, c.term(c.lgamma(p), p0)) },
		draw:  func(c calc, r *lanes.Random, p lanes.Array, _ value) lanes.Array { return c.drawDirichlet(r, p) },
	}

	Multinomial = &Separable{
		Name: "multinomial", Discrete: true, support: count, domain: probability,
		term:  func(c calc, x, p value) value { return c.Sub(c.weightedLog(x, p, c.Log(p)), c.logFactorial(x)) },
		whole: func(c calc, x, p value) value { return c.ifWhole(p, math.NaN(), c.logFactorial(x)) },
		draw:  calc.drawMultinomial,
	}

	MultinomialLog = &Separable{
		Name: "multinomial_log", Discrete: true, support: count, domain: anyNumber,
		term: func(c calc, x, p value) value {
			return c.Sub(c.Mul(x, c.unless(c.Equals(x, 0), 0, p)), c.logFactorial(x))
		},
		whole: func(c calc, x, _ value) value { return c.logFactorial(x) },
		draw: func(c calc, r *lanes.Random, p lanes.Array, total value) lanes.Array {
			chances, _ := linalg.Softmax(c.Builder, p)
			return c.drawMultinomial(r, chances, total)
		},
	}

	DirichletMultinomial = &Separable{
		Name: "dirichlet_multinomial", Discrete: true, support: count, domain: scale,
		term:  func(c calc, x, p value) value { return c.logMultisets(x, p) },
		whole: func(c calc, x, p value) value { return c.Neg(c.logMultisets(x, p)) },
		draw: func(c calc, r *lanes.Random, p lanes.Array, total value) lanes.Array {
			return c.drawMultinomial(r, c.drawDirichlet(r, p), total)
		},
	}
)

func (c calc) logFactorial(x value) value { return c.term(c.lgamma(c.plus(x, 1)), 0) }

func (c calc) logMultisets(x, p value) value {
	log := c.Sub(special.LogRising(c.Builder, p, x), c.lgamma(c.plus(x, 1)))
	return c.Add(log, c.dropped(c.Log(c.Max(x, c.Const(1))), 0))
}

// ifWhole returns y if some shares sum to 1, and else another number.
func (c calc) ifWhole(sum value, otherwise float64, y value) value {
	return c.Select(c.Below(c.Abs(c.plus(sum, -1)), SumTolerance), y, c.Const(otherwise))
}

func (c calc) drawDirichlet(r *lanes.Random, shapes lanes.Array) lanes.Array {
	logs := c.NewArray(1, shapes.Cols)
	c.Rolled(shapes.Cols, nil, func(k lanes.Index, _ []value) { logs.Put(k, c.drawLogGamma(r, shapes.Get(k))) })
	shares, _ := linalg.Softmax(c.Builder, logs)
	return shares
}

// drawMultinomial draws each count as a binomial share of what is left. It goes from the last, whose rest is a plain running sum.
func (c calc) drawMultinomial(r *lanes.Random, chances lanes.Array, total value) lanes.Array {
	n := chances.Cols
	counts, before := c.NewArray(1, n), c.NewArray(1, n)
	c.Reduce(n, []value{c.Const(0)}, func(k lanes.Index, sum []value) {
		before.Put(k, sum[0])
		sum[0] = c.Add(sum[0], chances.Get(k))
	})
	c.Rolled(n, []value{total}, func(back lanes.Index, left []value) {
		k := lanes.I(n - 1).Plus(back.Times(-1))
		logit := c.unless(c.Equals(chances.Get(k), 0), -infinity, c.Log(c.Div(chances.Get(k), before.Get(k))))
		counts.Put(k, c.drawBinomial(r, left[0], c.chanceOfLogit(c.clamp(logit, -1e3, 1e3))))
		left[0] = c.Sub(left[0], counts.Get(k))
	})
	return counts
}

// Ordinal is the distribution of the category, counted from 1, between whose cutpoints a location plus some noise falls.
type Ordinal struct {
	Name string
	// Noise is symmetric, and takes a location and a scale.
	Noise *Family
}

// The ordinal distributions.
var (
	OrderedLogistic = &Ordinal{"ordered_logistic", logistic}
	OrderedProbit   = &Ordinal{"ordered_probit", normal}
)

// LogChance returns the log-probability of the category x of that many, given the cutpoints below and above it.
// Where there is none, any finite number will do. It can be differentiated, and is NaN unless the cutpoints rise.
func (o *Ordinal) LogChance(b *lanes.Builder, x, categories, location, below, above lanes.Value) lanes.Value {
	defer b.PromiseFiniteBranches()()
	c := calc{Builder: b}
	logCDF := func(z value) value {
		lower, _ := o.Noise.tails(c, z, []value{c.Const(0), c.Const(1)})
		return lower
	}
	// The interval is mirrored into the lower tail, where the difference keeps its digits.
	low, high := c.Sub(below, location), c.Sub(above, location)
	inner := c.Above(c.Mul(c.plus(x, -1), c.Sub(categories, x)), 0)
	mirror := c.Above(c.Select(inner, c.Add(low, high), c.plus(x, -1)), 0)
	near, far := logCDF(c.Select(mirror, c.Neg(low), high)), logCDF(c.Select(mirror, c.Neg(high), low))
	return c.Add(near, c.log1mExp(c.Select(inner, c.Sub(far, near), c.Const(-infinity))))
}

// WienerLogDensity returns the log-density of the time x at which a diffusion first reaches its upper boundary. It starts after
// a delay, at the share bias of the way there from the lower one, with a drift that is normal with that mean and sd.
// It sums the short-time or the long-time series of Navarro and Fuss (2009), and is NaN for invalid parameters.
func WienerLogDensity(b *lanes.Builder, x, boundary, delay, bias, drift, driftSD lanes.Value) lanes.Value {
	defer b.DoubtBranches()()
	c := calc{Builder: b}
	t, w := c.Sub(x, delay), c.complement(bias)
	u := c.Div(t, c.Mul(boundary, boundary))
	short, long := w, c.Const(0)
	for _, k := range []float64{-4, 4, -3, 3, -2, 2, -1, 1} {
		short = c.MulAdd(c.plus(w, 2*k), c.Exp(c.Div(c.linear(w, -2*k, -2*k*k), u)), short)
	}
	for k := 4.0; k > 0; k-- {
		long = c.MulAdd(c.times(special.Sin(b, c.times(w, k*math.Pi)), k), c.Exp(c.times(u, (1-k*k)*math.Pi*math.Pi/2)), long)
	}
	short = c.Sub(c.Log(short), c.Add(c.linear(c.Log(u), 1.5, special.LogSqrt2Pi), c.Div(c.times(c.Mul(w, w), 0.5), u)))
	long = c.Add(c.Log(long), c.linear(u, -math.Pi*math.Pi/2, math.Log(math.Pi)))

	distance, variance := c.Mul(boundary, w), c.Mul(driftSD, driftSD)
	spread := c.MulAdd(variance, t, c.Const(1))
	pull := c.MulAdd(drift, c.MulSub(drift, t, c.times(distance, 2)), c.Mul(variance, c.Mul(distance, distance)))
	y := c.Sub(c.times(c.Sub(c.Div(pull, spread), c.Log(spread)), 0.5), c.times(c.Log(boundary), 2))
	y = c.Add(y, c.Select(c.Below(u, 0.5), short, long))
	penalty := scale.keep(c, t, scale.keep(c, boundary, probability.keep(c, bias, nonNegative.keep(c, c.Min(delay, driftSD), c.Const(0)))))
	return c.Add(y, c.nanUnless(penalty))
}
