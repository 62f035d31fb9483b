package hmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Two moves go where EM would crawl. A fit keeps either only if the likelihood rises.

// domain is the values that a matrix of parameters may take.
type domain int

const (
	unbounded domain = iota
	variances
	rates
	distributions // in each row
)

// part picks one matrix of parameters from a model.
type part func(Model) *mat.Dense

// rebuilt returns m with each matrix of parameters replaced by what f makes for it.
func (m Model) rebuilt(f func(domain, part) *mat.Dense) Model {
	from := m
	replace := func(d domain, of part) *mat.Dense {
		if of(from) == nil {
			return nil
		}
		values := f(d, of)
		for i := 0; d == distributions && i < values.RawMatrix().Rows; i++ {
			floats.Scale(1/floats.Sum(values.RawRowView(i)), values.RawRowView(i))
		}
		return values
	}
	asRow := func(values []float64) *mat.Dense { return mat.NewDense(1, len(values), values) }
	m.Start = replace(distributions, func(m Model) *mat.Dense { return asRow(m.Start) }).RawRowView(0)
	m.Transition = replace(distributions, func(m Model) *mat.Dense { return m.Transition })
	switch e := m.Emission.(type) {
	case Categorical:
		e.Probabilities = replace(distributions, func(m Model) *mat.Dense { return m.Emission.(Categorical).Probabilities })
		m.Emission = e
	case Poisson:
		e.Rates = replace(rates, func(m Model) *mat.Dense { return asRow(m.Emission.(Poisson).Rates) }).RawRowView(0)
		m.Emission = e
	case Gaussian:
		e.Means = replace(unbounded, func(m Model) *mat.Dense { return m.Emission.(Gaussian).Means })
		e.Variances = replace(variances, func(m Model) *mat.Dense { return m.Emission.(Gaussian).Variances })
		e.Weights = replace(distributions, func(m Model) *mat.Dense { return m.Emission.(Gaussian).Weights })
		e.Covariances = slices.Clone(e.Covariances)
		for c := range e.Covariances {
			e.Covariances[c] = replace(unbounded, func(m Model) *mat.Dense { return m.Emission.(Gaussian).Covariances[c] })
		}
		m.Emission = e
	}
	return m
}

// extrapolate is the step of SQUAREM (Varadhan and Roland, 2008) from three iterates of EM:
//
//	θ₀ + 2α(θ₁ - θ₀) + α²(θ₂ - 2θ₁ + θ₀)
//
// If their errors shrink by ρ at each step, the length α = 1/(1-ρ) lands on the limit.
func extrapolate(m0, m1, m2 Model, length float64) Model {
	const leastKept = 0.01 // of a positive parameter, since EM could never bring it back from zero
	return m2.rebuilt(func(d domain, of part) *mat.Dense {
		before, middle := of(m0), of(m1)
		var values mat.Dense
		values.Apply(func(i, j int, after float64) float64 {
			early, late := middle.At(i, j)-before.At(i, j), after-middle.At(i, j)
			v := before.At(i, j) + length*(2*early+length*(late-early))
			if d != unbounded {
				return max(v, leastKept*after)
			}
			return v
		}, of(m2))
		return &values
	})
}

// revive raises the probabilities and rates that EM's step still multiplies by 1+δ, and reports whether there are any.
// The gradient in one is δ for each count of its row, however little a step gains while it is near zero.
// The gain from giving it c expected counts is about δc - c²/2, so it gets δ of them.
func revive(m, step Model, steps int) (revived Model, growing bool) {
	const leastGrowth = 1e-3 // which would gain 5e-7
	revived = step.rebuilt(func(d domain, of part) *mat.Dense {
		before := of(m)
		var values mat.Dense
		values.Apply(func(i, j int, v float64) float64 {
			if growth := v/before.At(i, j) - 1; d >= rates && growth > leastGrowth {
				growing = true
				return 2*v + min(growth, 1)/float64(steps)
			}
			return v
		}, of(step))
		return &values
	})
	return revived, growing
}
