package graph

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/special"
)

// The args of a log-density are its outcome, and then the parameters of its family.

// LogDensity returns that of each element. Unless it is normalised, it may lack the terms that only counts decide.
func (g *Graph) LogDensity(f *dist.Family, normalised bool, args ...*Term) *Term {
	if t := g.uncounted(func() *Term { return g.countsInTails(f, normalised, args) }); t != nil {
		return t
	}
	return g.plainDensity(f, normalised, args)
}

func (g *Graph) plainDensity(f *dist.Family, normalised bool, args []*Term) *Term {
	switch {
	case g.Stepping:
		return g.stepDensity(f, args)
	case normalised:
		return g.Apply(withOutcome(f.LogDensity), args...)
	}
	return g.Apply(withOutcome(f.LogKernel), args...)
}

func withOutcome(f func(b *builder, x value, p ...value) value) lanes.Elementwise {
	return func(b *builder, x ...value) value { return f(b, x[0], x[1:]...) }
}

// IsCount reports whether the k-th arg of a log-density is a whole number.
func IsCount(f *dist.Family, k int) bool {
	return k == 0 && f.Discrete || k > 0 && f.IsCount(k-1)
}

// Limits returns the ends of the values that the k-th arg of a log-density may have.
func Limits(f *dist.Family, k int) (low, high float64) {
	if k == 0 {
		return f.Support()
	}
	return f.Domain(k - 1)
}

// Impossible returns the first element of an outcome that has no chance whatever the variables are, or -1.
func (g *Graph) Impossible(f *dist.Family, args ...*Term) int {
	args = slices.Clone(args)
	for k, arg := range args {
		mayBeRounded := k == len(args)-1 && arg.tail == exponentialTail // to 0 or 1
		if f.Discrete && (!arg.IsData() || mayBeRounded) {
			args[k] = Number(0.5) // It rules out no count.
		}
	}
	if !AllData(args...) {
		return -1
	}
	return slices.Index(g.Apply(withOutcome(f.LogKernel), args...).Values, math.Inf(-1))
}

// countsInTails returns the log-density of counts whose chance or rate has a tail, as in
// bernoulli(Phi(x)), from the logarithm of that. It returns nil for any other.
func (g *Graph) countsInTails(f *dist.Family, normalised bool, args []*Term) *Term {
	last := len(args) - 1
	p := args[last]
	with := func(name string, parameter *Term) *Term {
		other, _ := dist.Named(name)
		return g.plainDensity(other, normalised, append(args[:last:last], parameter))
	}
	switch {
	case p.tail != exponentialTail:
		return nil
	case f.Name == "poisson" && g.factorise(p).sign() > 0:
		return with("poisson_log", g.logOf(p))
	case f.Name != "bernoulli" && f.Name != "binomial":
		return nil
	case p.Written().Name == "inv_logit":
		return with(f.Name+"_logit", p.Written().Args[0])
	}
	yes, trials := args[0], Number(1)
	if f.Name == "binomial" {
		trials = args[1]
	}
	// A fair coin's log-density has the terms that the chance is no part of, and rules out impossible counts.
	base := g.raw("fma", trials, Number(math.Ln2), with(f.Name, Number(0.5)))
	if f.Name == "bernoulli" && p.Written().Name == "Phi" {
		side := g.raw("fma", yes, Number(2), Number(-1))
		return g.plus(base, g.raw("log_Phi", g.times(side, p.Written().Args[0])))
	}
	logYes, logNo := g.Expand(g.logOf(p), p.Shape), g.logOf(g.Call("-", Number(1), p))
	weighted := func(count, log *Term) *Term { return g.Choice(count, g.times(count, log), Number(0)) }
	invalid := g.Apply(func(b *builder, x ...value) value { return b.Flag(lanes.IsNaN(b.Add(x[0], x[1]))) }, logYes, logNo)
	return g.Choice(invalid, Number(math.Inf(-1)), g.plus(base, g.plus(weighted(yes, logYes), weighted(g.minus(trials, yes), logNo))))
}

// stepDensity is the normalised log-density, with little work for each particle.
func (g *Graph) stepDensity(f *dist.Family, args []*Term) *Term {
	if f.Name == "normal" && args[2].Varies {
		if logScale := g.cheapLog(args[2]); logScale != nil {
			return g.Apply(normalOfLogScale, args[0], args[1], logScale)
		}
	}
	counts := slices.Clone(args)
	for k := range counts {
		if !IsCount(f, k) {
			counts[k] = Number(0.5)
		}
	}
	if !f.Discrete || slices.ContainsFunc(counts, func(t *Term) bool { return t.Varies }) {
		return g.Apply(withOutcome(f.LogDensity), args...)
	}
	// What the kernel lacks is the same for any parameters, and so for all particles.
	lacking := g.Apply(func(b *builder, x ...value) value {
		whole := withOutcome(f.LogDensity)(b, x...)
		gap := b.Sub(whole, withOutcome(f.LogKernel)(b, x...))
		return b.Select(lanes.IsNaN(gap), whole, gap)
	}, counts...)
	return g.Call("+", g.Apply(withOutcome(f.LogKernel), args...), lacking)
}

func normalOfLogScale(b *builder, x ...value) value {
	gap, precision := b.Sub(x[0], x[1]), b.Exp(b.Mul(x[2], b.Const(-2)))
	return b.MulSub(b.Mul(b.Mul(gap, gap), b.Const(0.5)), precision, b.Sub(b.Const(-special.LogSqrt2Pi), x[2]))
}

// cheapLog returns the log of a term that is surely positive, if no particle need take a log for it. Else it returns nil.
func (g *Graph) cheapLog(t *Term) *Term {
	hasLowerBound := t.IsParameter && t.Name == "+" && t.Args[0].IsData()
	switch {
	case t.Name == "exp":
		return t.Args[0]
	case t.IsData() && slices.Min(t.Values) > 0, hasLowerBound && slices.Min(t.Args[0].Values) >= 0:
		return g.Call("log", t)
	case t.Name == "sqrt":
		if log := g.cheapLog(t.Args[0]); log != nil {
			return g.Call("*", log, Number(0.5))
		}
	case t.Name == "*" && t.Args[0].Varies != t.Args[1].Varies:
		if x, y := g.cheapLog(t.Args[0]), g.cheapLog(t.Args[1]); x != nil && y != nil {
			return g.Call("+", x, y)
		}
	}
	return nil
}

// Categorical returns the log-probability of outcomes that differ between lanes.
func (g *Graph) Categorical(outcome, chances *Term) *Term {
	return g.whole(outcome.Shape, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		return func(i lanes.Index) value { return dist.CategoricalLogDensity(b, x[0].At(i), x[1]) }
	}, outcome, chances)
}

// LogChances returns the log of each chance, or -∞ if they are no distribution.
func (g *Graph) LogChances(chances *Term) *Term {
	if chances.tail == exponentialTail && !chances.IsData() {
		return g.LogIfChances(chances, g.Sum(chances), g.Fold("fmin", chances))
	}
	return g.whole(chances.Shape, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		return dist.CategoricalLogDensities(b, x[0]).Get
	}, chances)
}

// LogIfChances returns log p where some chances with that total and that least element are a distribution, and else -∞.
func (g *Graph) LogIfChances(p, total, least *Term) *Term {
	sums := g.Call("<", g.Call("abs", g.Call("-", total, Number(1))), Number(dist.SumTolerance))
	return g.Choice(g.Call("&&", sums, g.Call(">=", least, Number(0))), g.Call("log", p), Number(math.Inf(-1)))
}

// Normalised divides constant chances, or each row that a step may choose, by their sum, since they may have been rounded.
func (g *Graph) Normalised(chances *Term) *Term {
	switch {
	case chances.IsData():
		return g.raw("/", chances, g.Sum(chances))
	case chances.Name == Switching:
		rows := chances.Args[1:]
		return g.Switch(chances.Args[0], len(rows), func(k int) *Term { return g.Normalised(rows[k]) }, math.NaN())
	}
	return chances
}

// MaxCovariance is the most rows of a covariance that depends on parameters, whose factorisation is written out.
const MaxCovariance = 64

// MultiNormal returns the log-density of a vector, or of each row of a matrix. The shapes must fit.
func (g *Graph) MultiNormal(x, mean, covariance *Term) *Term {
	rows, n := x.Shape[:len(x.Shape)-1], x.Shape[len(x.Shape)-1]
	if !covariance.IsData() {
		g.Affords(n * n * n / MaxCovariance)
		return g.whole(rows, func(b *builder, x []dist.Vector) func(lanes.Index) value {
			element := func(j, k int) value { return x[2].At(lanes.I(j*n + k)) }
			return func(i lanes.Index) value {
				return dist.MultiNormalLogDensity(b, rowOf(x[0], n, i), rowOf(x[1], n, i), element)
			}
		}, x, mean, covariance)
	}
	d, err := dist.NewMultiNormal(nil, mat.NewDense(n, n, covariance.Values))
	if err != nil {
		return g.Failf("%v", err)
	}
	return g.whole(rows, func(b *builder, x []dist.Vector) func(lanes.Index) value {
		logDensity := d.LogDensity(b)
		return func(i lanes.Index) value {
			outcome, mean := rowOf(x[0], n, i), rowOf(x[1], n, i)
			return logDensity(dist.Vector{Len: n, At: func(j lanes.Index) value { return b.Sub(outcome.At(j), mean.At(j)) }})
		}
	}, x, mean)
}

// MarginalMultiNormal returns the log-density of those elements of a vector that are not missing.
// A missing element becomes an independent standard normal one at its mean, whose density is then taken off.
func (g *Graph) MarginalMultiNormal(x, mean, covariance *Term) *Term {
	n := x.Size()
	missing := g.IfMissing(x, Number(1), Number(0))
	inRow := g.gatherOrZero(missing, Shape{n, n}, func(i int) int { return i / n })
	covariance = g.Choice(g.Call("||", inRow, g.Transpose(inRow)), g.Diagonal(g.Expand(Number(1), Shape{n})), covariance)
	if g.Err != nil {
		return Unknown()
	}
	return g.Call("fma", g.Sum(missing), Number(special.LogSqrt2Pi), g.MultiNormal(g.IfMissing(x, mean, x), mean, covariance))
}
