package forecast

import (
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
)

// Seasonal ARIMA (Box and Jenkins 1970) is, with the lag B and the period s,
//
//	φ(B)·Φ(Bˢ)·(1 - B)ᵈ·(1 - Bˢ)ᴰ·y = θ(B)·Θ(Bˢ)·ε,    φ(B) = 1 - Σ φᵢ·Bⁱ,    θ(B) = 1 + Σ θᵢ·Bⁱ.
//
// The coordinates of φ and Φ are the inverse tanh of their partial autocorrelations, so every point is stationary.
// Those of θ and Θ are free: the likelihood is the same when a root is mirrored in the unit circle, so a maximum on that
// circle is an ordinary one, and the estimate is made invertible at the end.

const (
	mostPartial = 1 - 1e-6 // keeps the variance of the stationary start within what float64 can cancel
	maUnit      = 1.0 / 3  // of a coordinate, so that no step of a descent moves a coefficient by more than a half
)

// arimaShape is the most that a program's orders may be. A lower order is zeros in a lane's parameters.
type arimaShape struct {
	Order
	period int
}

// armaStates returns the longest lag of the ARMA part.
func (s arimaShape) armaStates() int {
	return max(s.AR+s.period*s.SeasonalAR, s.MA+s.period*s.SeasonalMA, 1)
}

func (s arimaShape) diffuse() int { return s.Differences + s.period*s.SeasonalDifferences }

func (s arimaShape) states() int { return max(s.AR+s.period*s.SeasonalAR+s.diffuse(), s.armaStates()) }

func (o Order) coefficients() int { return o.AR + o.MA + o.SeasonalAR + o.SeasonalMA }

// words counts the coefficients, and then d and D.
func (s arimaShape) words() int { return s.coefficients() + 2 }

// split returns the parts of some coefficients or coordinates that are φ, θ, Φ and Θ.
func split[T any](o Order, all []T) (parts [4][]T) {
	for i, n := range [4]int{o.AR, o.MA, o.SeasonalAR, o.SeasonalMA} {
		parts[i], all = all[:n], all[n:]
	}
	return parts
}

// arima is a model's own orders, in a program that may have room for higher ones.
type arima struct {
	arimaShape
	room Order
}

func (a arima) shape() shape { return arimaShape{a.room, a.period} }

func (a arima) coordinates() int { return a.coefficients() }

func (a arima) parameters(dst, x []float64) {
	clear(dst)
	dst[len(dst)-2], dst[len(dst)-1] = float64(a.Differences), float64(a.SeasonalDifferences)
	places := split(a.room, dst)
	for part, coordinates := range split(a.Order, x) {
		c := places[part][:len(coordinates)]
		if part%2 == 1 {
			for i, v := range coordinates {
				c[i] = maUnit * v
			}
			continue
		}
		for i, v := range coordinates {
			c[i] = mostPartial * math.Tanh(v)
		}
		fromPartial(c)
	}
}

// polynomials returns the coefficients of φ, θ, Φ and Θ.
func (a arima) polynomials(x []float64) [4][]float64 {
	a.room = a.Order
	all := make([]float64, a.words())
	a.parameters(all, x)
	return split(a.Order, all)
}

// starts begins with white noise. More are needed where an autoregression and a moving average can nearly cancel,
// or a moving average can have several roots on the unit circle.
func (a arima) starts(s *series, count int) [][]float64 {
	if count == 0 {
		count = 1
		if a.AR*a.MA+a.SeasonalAR*a.SeasonalMA > 0 || max(a.MA, a.SeasonalMA) > 1 {
			count = 4
		}
	}
	starts := [][]float64{make([]float64, a.coordinates())}
	if count == 1 || a.coordinates() == 0 {
		return starts
	}
	starts = append(starts, a.hannanRissanen(s))
	for random := (philox.Stream{}).Rand(); len(starts) < count; {
		x := make([]float64, a.coordinates())
		parts := split(a.Order, x)
		for part, c := range parts {
			for i := range c {
				c[i] = 1.8 * (random.Float64() - 0.5)
				if i == 0 { // Each lag's first coefficients take both signs in turn, and are large.
					c[i] = math.Copysign(0.5+math.Abs(c[i])/2, float64(len(starts)%2)-0.5)
				}
			}
			if part%2 == 1 {
				fromPartial(c)
			}
			for i, v := range c {
				c[i] = -v / maUnit
				if part%2 == 0 {
					c[i] = math.Atanh(v)
				}
			}
		}
		starts = append(starts, x)
	}
	return starts
}

func (a arima) settle(x []float64) {
	polynomials, coordinates := a.polynomials(x), split(a.Order, x)
	for part := 1; part < len(polynomials); part += 2 {
		makeInvertible(polynomials[part])
		for i, c := range polynomials[part] {
			coordinates[part][i] = c / maUnit
		}
	}
}

func (arima) bounds([]float64) (coordinates, estimates []int) { return nil, nil }

func (a arima) estimates(x []float64) (all []Estimate) {
	for part, c := range a.polynomials(x) {
		for i, value := range c {
			all = append(all, Estimate{Name: fmt.Sprint([]string{"ar", "ma", "sar", "sma"}[part], i+1), Value: value})
		}
	}
	return append(all, Estimate{Name: "variance", Value: 1, variance: true})
}

// arma returns φ(B)·Φ(Bˢ) and θ(B)·Θ(Bˢ).
func (s arimaShape) arma(b *lanes.Builder, parameters []lanes.Value) (ar, ma polynomial) {
	c := split(s.Order, parameters)
	ar = lagPolynomial(b, c[0], 1, -1).times(b, lagPolynomial(b, c[2], s.period, -1))
	ma = lagPolynomial(b, c[1], 1, 1).times(b, lagPolynomial(b, c[3], s.period, 1))
	return ar, ma
}

func (s arimaShape) differenced(b *lanes.Builder, parameters []lanes.Value) arma {
	ar, ma := s.arma(b, parameters)
	return arma{ar, []noise{{b.Const(1), []polynomial{ma}}}}
}

func (a arima) lags() (lags []int, ok bool) {
	return slices.Concat(slices.Repeat([]int{1}, a.Differences), slices.Repeat([]int{a.period}, a.SeasonalDifferences)), true
}

// system is the observer form of the whole autoregressive side 1 - Σ aᵢ·Bⁱ, differences and all. The filter needs only second
// moments, so it takes the ARMA part from its variance γ₀ and its first Kalman gain k, and needs no stationary covariance.
// With g = a - φ·Φ,
//
//	(T·α)ᵢ = aᵢ·α₁ + αᵢ₊₁,    H = γ₀,    S = γ₀·g + k,    Q = g·Sᵀ + k·gᵀ,    P₁ = 0.
//
// P is then the true covariance less that of the start. The diffuse directions are Bʲ·φ(B)·Φ(Bˢ), which the differences
// annihilate; they give the likelihood of the differenced series.
func (s arimaShape) system(b *lanes.Builder, first lanes.Test, parameters, _ []lanes.Value) system {
	m, r := s.states(), s.armaStates()
	process := s.differenced(b, parameters)
	ar, moments := process.ar, newState(b, 1, r+1)
	b.When(first, func() {
		variance, gain := process.firstGain(b)
		moments.PutAll(append(gain, variance))
	})
	variance, k := moments.Values()[r], polynomial(moments.Values()[:r]).padded(b, m-1)

	whole, d, seasonalD := ar, parameters[s.coefficients()], parameters[s.coefficients()+1]
	for i := range s.Differences {
		whole = whole.times(b, lagPolynomial(b, []lanes.Value{b.Flag(b.Above(d, float64(i)))}, 1, -1))
	}
	for i := range s.SeasonalDifferences {
		whole = whole.times(b, lagPolynomial(b, []lanes.Value{b.Flag(b.Above(seasonalD, float64(i)))}, s.period, -1))
	}
	whole = whole.padded(b, m)
	g, cross := zeros(b, m), zeros(b, m)
	for i, c := range ar.padded(b, m)[1:] {
		g[i] = b.Sub(c, whole[i+1])
		cross[i] = b.MulAdd(variance, g[i], k[i])
	}
	return system{
		loading:   polynomial{b.Const(1)}.padded(b, m-1),
		irregular: variance,
		cross:     cross,
		noises:    [][2][]lanes.Value{{g, cross}, {k, g}},
		transition: func(x []lanes.Value) []lanes.Value {
			next := append(slices.Clone(x[1:]), b.Const(0))
			for i := range next {
				next[i] = b.MulSub(whole[i+1], x[0], next[i])
			}
			return next
		},
		start: func(_, directions lanes.Array) {
			count := b.MulAdd(seasonalD, b.Const(float64(s.period)), d)
			b.Loop(s.diffuse(), false, func(j lanes.Index) {
				used := b.Flag(lanes.IsLess(b.Number(j), count))
				for i, c := range ar {
					directions.Set(j, j.Plus(lanes.I(i)), b.Mul(c, used))
				}
			})
		},
	}
}
