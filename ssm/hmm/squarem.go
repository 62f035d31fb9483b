package hmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/ssm/internal/recur"
)

// Two moves go where EM would crawl. A fit keeps either only if the likelihood rises.

// extrapolate is the step of SQUAREM (Varadhan and Roland, 2008) from three iterates of EM:
//
//	θ₀ + 2α(θ₁ - θ₀) + α²(θ₂ - 2θ₁ + θ₀)
//
// If their errors shrink by ρ at each step, the step length α = 1/(1-ρ) lands on the limit.
func extrapolate(m0, m1, m2 Model, length float64) Model {
	const leastKept = 0.01 // of a positive parameter, since EM could never bring it back from zero
	theta0, theta1 := m0.parameters(), m1.parameters()
	return m2.mapParameters(func(d domain, i int, theta2 float64) float64 {
		early, late := theta1[i]-theta0[i], theta2-theta1[i]
		theta := theta0[i] + length*(2*early+length*(late-early))
		if d >= variances {
			return max(theta, leastKept*theta2)
		}
		return theta
	})
}

// revive raises the probabilities and rates that EM's step still multiplies by 1+δ, and reports whether there are any.
// The gradient in one is δ for each count of its row, however little a step gains while it is near zero.
// The gain from giving it c expected counts is about δc - c²/2, so it gets δ of them.
func revive(m, stepped Model, steps int) (revived Model, growing bool) {
	const leastGrowth = 1e-3 // which would gain 5e-7
	before := m.parameters()
	revived = stepped.mapParameters(func(d domain, i int, theta float64) float64 {
		if growth := theta/before[i] - 1; d >= rates && growth > leastGrowth {
			growing = true
			return 2*theta + min(growth, 1)/float64(steps)
		}
		return theta
	})
	return revived, growing
}

// domain is what a matrix of parameters holds. From variances on, none is negative.
type domain int

const (
	means domain = iota
	covariances
	variances
	rates
	distributions // in each row
)

// mapMatrices returns m with each matrix of its parameters replaced by what f makes of it.
func (m Model) mapMatrices(f func(domain, *mat.Dense) *mat.Dense) Model {
	m.Start = f(distributions, mat.NewDense(1, len(m.Start), m.Start)).RawRowView(0)
	m.Transition = f(distributions, m.Transition)
	switch e := m.Emission.(type) {
	case Categorical:
		m.Emission = Categorical{e.Symbols, f(distributions, e.Probabilities)}
	case Poisson:
		m.Emission = Poisson{f(rates, mat.NewDense(1, len(e.Rates), e.Rates)).RawRowView(0)}
	case Gaussian:
		g := Gaussian{Means: f(means, e.Means)}
		if e.Variances != nil {
			g.Variances = f(variances, e.Variances)
		}
		for _, c := range e.Covariances {
			g.Covariances = append(g.Covariances, f(covariances, c))
		}
		if e.Weights != nil {
			g.Weights = f(distributions, e.Weights)
		}
		m.Emission = g
	}
	return m
}

// parameters returns them all, as one vector.
func (m Model) parameters() (theta []float64) {
	m.mapMatrices(func(_ domain, values *mat.Dense) *mat.Dense {
		theta = append(theta, recur.Flat(values)...)
		return values
	})
	return theta
}

// mapParameters replaces each element of that vector, and rescales the distributions.
func (m Model) mapParameters(f func(d domain, i int, theta float64) float64) Model {
	i := 0
	return m.mapMatrices(func(d domain, old *mat.Dense) *mat.Dense {
		values := mat.DenseCopyOf(old)
		for row := range slices.Chunk(values.RawMatrix().Data, values.RawMatrix().Cols) {
			for j, theta := range row {
				row[j] = f(d, i, theta)
				i++
			}
			if d == distributions {
				floats.Scale(1/floats.Sum(row), row)
			}
		}
		return values
	})
}
