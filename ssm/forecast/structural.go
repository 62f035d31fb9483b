package forecast

import (
	"math"
	"slices"

	"github.com/mote/mote/kernels/lanes"
)

// A structural model is a sum of components, each with a noise of its own (Harvey 1989):
//
//	y = level + seasons + cycle + Σ weight·regressor + irregular
//
//	level ← level + slope + noise            slope ← damping·slope + noise
//	a dummy season ← noise - the sum of its last period - 1 values
//	a harmonic, or the cycle, is a pair that turns by its frequency, with a noise on each; the cycle is damped too
//	a drifting weight ← weight + noise
//
// A damped slope and the cycle start from their stationary distributions, and all else is diffuse.
//
// The variances sum to 1, since their scale drops out of the search. Each coordinate is an angle whose squared sine is a
// variance's share of what the earlier ones leave, so any can be exactly 0. The irregular takes the rest.

const (
	angleUnit = 0.25 // of a coordinate, so that a step of a descent is short
	// The slope's damping has the bounds that are usual in exponential smoothing, outside which the data can seldom tell it.
	leastDamping, mostDamping = 0.8, 0.98
	mostCycleDamping          = 0.999
)

// structure is a structural model's components. Its parameters are the variances of the slope, the seasons, the cycle, the
// drifting weights, the level and the irregular; then the slope's damping, the cycle's damping, and its frequency in turns.
type structure struct {
	kind              Kind
	seasons           [mostSeasons]Season
	periods, drifting int
	cycle             bool
}

func newStructure(m Model, drifting int) structure {
	s := structure{kind: m.Kind, drifting: drifting, cycle: m.Cycle}
	s.periods = copy(s.seasons[:], m.Seasons)
	return s
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

func (s structure) shape() shape { return s }

func (s structure) variances() int {
	return count(s.kind != Level) + s.periods + count(s.cycle) + s.drifting + 2
}

func (s structure) words() int { return s.variances() + count(s.kind == Damped) + 2*count(s.cycle) }

func (s structure) coordinates() int { return s.words() - 1 }

func (s structure) diffuse() int {
	n := 1 + count(s.kind == Trend) + s.drifting
	for _, season := range s.seasons[:s.periods] {
		n += season.states()
	}
	return n
}

func (s structure) parameters(dst, x []float64) {
	n, rest := s.variances()-1, 1.0
	for i, angle := range x[:n] {
		sin, cos := math.Sincos(angleUnit * angle)
		dst[i], rest = rest*sin*sin, rest*cos*cos
	}
	dst[n] = rest
	between := func(low, high float64) {
		n++
		dst[n] = low + (high-low)*(1+math.Sin(angleUnit*x[n-1]))/2
	}
	if s.kind == Damped {
		between(leastDamping, mostDamping)
	}
	if s.cycle {
		between(0, mostCycleDamping)
		between(0, 0.5)
	}
}

// starts vary the shares of the level and of the smaller noises, and the cycle's period.
func (s structure) starts(_ *series, n int) (starts [][]float64) {
	angles := [][2]float64{{0.5, 0.05}, {0.1, 0.005}, {1.2, 0.4}, {0.15, 0.3}, {1.3, 0.02}}
	if n == 0 {
		n = min(s.variances(), len(angles)) + 10*count(s.cycle)
	}
	for i := range n {
		x, level := make([]float64, s.coordinates()), s.variances()-2
		for j := range level {
			x[j] = angles[i%len(angles)][1] / float64(1+i/len(angles)) / angleUnit
		}
		x[level] = angles[i%len(angles)][0] / angleUnit
		if s.cycle {
			period := 3 * math.Pow(40, (float64(i)+0.5)/float64(n))
			x[level-s.drifting-1] = 0.6 / angleUnit
			x[len(x)-2], x[len(x)-1] = 1/angleUnit, math.Asin(4/period-1)/angleUnit
		}
		starts = append(starts, x)
	}
	return starts
}

func (structure) settle([]float64) {}

func (s structure) bounds(x []float64) (coordinates, estimates []int) {
	const near = 1e-5 // of an angle
	last := s.variances() - 1
	for i, v := range x {
		sin, cos := math.Sincos(angleUnit * v)
		switch {
		case i < last && math.Abs(sin) < near:
			coordinates, estimates = append(coordinates, i), append(estimates, i)
		case math.Abs(cos) < 100*near:
			coordinates, estimates = append(coordinates, i), append(estimates, i+1)
		}
	}
	return coordinates, estimates
}

// estimates leaves the variances of the drifting weights without names.
func (s structure) estimates(x []float64) []Estimate {
	var names []string
	if s.kind != Level {
		names = append(names, "slope_variance")
	}
	for _, season := range s.seasons[:s.periods] {
		names = append(names, season.name()+"_variance")
	}
	if s.cycle {
		names = append(names, "cycle_variance")
	}
	names = append(append(names, make([]string, s.drifting)...), "level_variance", "irregular_variance")
	if s.kind == Damped {
		names = append(names, "slope_damping")
	}
	values := make([]float64, s.words())
	s.parameters(values, x)
	if s.cycle {
		names = append(names, "cycle_damping", "cycle_period")
		values[len(values)-1] = 1 / values[len(values)-1]
	}
	all := make([]Estimate, len(names))
	for i, name := range names {
		all[i] = Estimate{Name: name, Value: values[i], variance: i < s.variances()}
	}
	return all
}

// component is a block of the state.
type component struct {
	name               string
	loading, variances []lanes.Value
	first              map[int]lanes.Value // the variances of the states that are not diffuse
	transition         func(x []lanes.Value) []lanes.Value
}

func (s structure) components(b *lanes.Builder, parameters, drifting []lanes.Value) []component {
	variances, others := parameters[:s.variances()], parameters[s.variances():]
	next := func(from *[]lanes.Value) (v lanes.Value) {
		v, *from = (*from)[0], (*from)[1:]
		return v
	}
	one, zero := b.Const(1), b.Const(0)
	stationary := func(variance, damping lanes.Value) lanes.Value {
		return b.Div(variance, b.MulSub(damping, damping, one))
	}

	trend := component{name: trendName, loading: polynomial{one}, variances: polynomial{variances[len(variances)-2]}, transition: slices.Clone[[]lanes.Value]}
	if s.kind != Level {
		variance, damping := next(&variances), one
		if s.kind == Damped {
			damping = next(&others)
			trend.first = map[int]lanes.Value{1: stationary(variance, damping)}
		}
		trend.loading, trend.variances = append(trend.loading, zero), append(trend.variances, variance)
		trend.transition = func(x []lanes.Value) []lanes.Value { return polynomial{b.Add(x[0], x[1]), b.Mul(damping, x[1])} }
	}
	all := []component{trend}
	for _, season := range s.seasons[:s.periods] {
		all = append(all, season.components(b, next(&variances))...)
	}
	if s.cycle {
		variance, damping := next(&variances), next(&others)
		sin, cos := b.SinCosTurns(next(&others))
		cycle, first := rotation(b, "cycle", b.Mul(damping, sin), b.Mul(damping, cos), variance), stationary(variance, damping)
		cycle.first = map[int]lanes.Value{0: first, 1: first}
		all = append(all, cycle)
	}
	if s.drifting > 0 {
		all = append(all, component{name: regressionName, loading: drifting, variances: variances[:s.drifting], transition: slices.Clone[[]lanes.Value]})
	}
	return all
}

func (s Season) name() string { return "season_" + Season{Period: s.Period}.String() }

func (s Season) components(b *lanes.Builder, variance lanes.Value) (all []component) {
	dummy := func(n int) component {
		return component{
			name: s.name(), loading: polynomial{b.Const(1)}.padded(b, n-1), variances: polynomial{variance}.padded(b, n-1),
			transition: func(x []lanes.Value) []lanes.Value {
				sum := b.Const(0)
				for _, v := range x {
					sum = b.Sub(sum, v)
				}
				return append([]lanes.Value{sum}, x[:n-1]...)
			},
		}
	}
	if s.Harmonics == 0 {
		return []component{dummy(s.states())}
	}
	for j := 1.0; j <= float64(s.Harmonics); j++ {
		if 2*j == s.Period {
			return append(all, dummy(1))
		}
		sin, cos := math.Sincos(2 * math.Pi * j / s.Period)
		all = append(all, rotation(b, s.name(), b.Const(sin), b.Const(cos), variance))
	}
	return all
}

func rotation(b *lanes.Builder, name string, sin, cos, variance lanes.Value) component {
	return component{
		name: name, loading: polynomial{b.Const(1), b.Const(0)}, variances: polynomial{variance, variance},
		transition: func(x []lanes.Value) []lanes.Value {
			return polynomial{b.MulAdd(sin, x[1], b.Mul(cos, x[0])), b.MulSub(sin, x[0], b.Mul(cos, x[1]))}
		},
	}
}

func (s structure) system(b *lanes.Builder, _ lanes.Test, parameters, drifting []lanes.Value) system {
	components := s.components(b, parameters, drifting)
	whole := system{irregular: parameters[s.variances()-1]}
	for _, c := range components {
		whole.loading, whole.variances = append(whole.loading, c.loading...), append(whole.variances, c.variances...)
	}
	whole.transition = func(x []lanes.Value) (next []lanes.Value) {
		for _, c := range components {
			next = append(next, c.transition(x[len(next):][:len(c.loading)])...)
		}
		return next
	}
	whole.start = func(covariance, directions lanes.Array) {
		state, direction := 0, 0
		for _, c := range components {
			for i := range c.loading {
				variance, proper := c.first[i]
				if !proper { // A diffuse state may have any variance as well, and one keeps F positive.
					variance = b.Const(1)
					directions.Set(lanes.I(direction), lanes.I(state), b.Const(1))
					direction++
				}
				covariance.Set(lanes.I(state), lanes.I(state), variance)
				state++
			}
		}
	}
	return whole
}

// lags gives differences for dummy seasons that all divide the longest. Those of harmonics would cancel too many digits,
// and a model without seasons is too small to gain.
func (s structure) lags() (lags []int, ok bool) {
	longest, seasons := 0.0, s.seasons[:s.periods]
	for _, season := range seasons {
		longest = max(longest, season.Period)
	}
	unsuited := func(season Season) bool { return season.Harmonics > 0 || math.Mod(longest, season.Period) != 0 }
	if len(seasons) == 0 || s.drifting > 0 || slices.ContainsFunc(seasons, unsuited) {
		return nil, false
	} else if s.kind == Trend {
		return []int{int(longest), 1}, true
	}
	return []int{int(longest)}, true
}

// differenced is the reduced form (Harvey 1989, §2.5). With the longest period P, and S = 1 + B + … + Bᴾ⁻¹, it multiplies y by
// 1 - Bᴾ = (1 - B)·S and by the polynomials of the slope and the cycle. Each noise gets all the factors but its own.
func (s structure) differenced(b *lanes.Builder, parameters []lanes.Value) arma {
	lags, _ := s.lags()
	one, longest := b.Const(1), lags[0]
	variances, others := parameters[:s.variances()], parameters[s.variances():]
	sum := func(lag int) polynomial { // of its multiples below P
		return lagPolynomial(b, slices.Repeat(polynomial{one}, longest/lag-1), lag, 1)
	}
	change := func(lag int) polynomial { return lagPolynomial(b, polynomial{one}, lag, -1) }

	p, slope, cycle := arma{ar: polynomial{one}}, polynomial{one}, polynomial{one}
	add := func(variance lanes.Value, factors ...polynomial) {
		p.noises = append(p.noises, noise{variance, factors})
	}
	switch s.kind {
	case Trend:
		slope = change(1)
	case Damped:
		slope = lagPolynomial(b, others[:1], 1, -1)
		p.ar, others = slope, others[1:]
	}
	if s.cycle {
		sin, cos := b.SinCosTurns(others[1])
		sin, cos = b.Mul(others[0], sin), b.Mul(others[0], cos)
		cycle = polynomial{one, b.Mul(b.Const(-2), cos), b.Mul(others[0], others[0])}
		p.ar = p.ar.times(b, cycle)
		variance := variances[len(variances)-3]
		add(variance, change(longest), slope, polynomial{one, b.Neg(cos)})
		add(variance, change(longest), slope, polynomial{sin})
	}
	add(variances[len(variances)-1], change(longest), slope, cycle)
	add(variances[len(variances)-2], sum(1), slope, cycle)
	if s.kind != Level {
		add(variances[0], sum(1), cycle)
		variances = variances[1:]
	}
	for i, season := range s.seasons[:s.periods] {
		add(variances[i], sum(int(season.Period)), change(1), slope, cycle)
	}
	return p
}
