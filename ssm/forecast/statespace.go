package forecast

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/kalman"
)

// constants runs a model's lane code on numbers, which a builder folds as it records.
type constants struct{ *lanes.Builder }

func (c constants) of(numbers ...float64) (values []lanes.Value) {
	for _, x := range numbers {
		values = append(values, c.Const(x))
	}
	return values
}

func (c constants) numbers(values ...lanes.Value) (numbers []float64) {
	for _, v := range values {
		x, known := c.Known(v)
		if !known {
			x = math.NaN() // Package kalman refuses it.
		}
		numbers = append(numbers, x)
	}
	return numbers
}

// stateSpace returns the model of a fit's series less its fixed regression, in the units of the rows. Each state has the name
// of its component. Those of drifting weights come last, and their loadings are 1 in place of the regressors.
func (f *fit) stateSpace() (m kalman.Model) {
	b, parameters := constants{lanes.NewBuilder(1, true)}, make([]float64, f.process.shape().words())
	f.process.parameters(parameters, f.x)
	if a, ok := f.process.(arima); ok {
		m = a.stateSpace(b, f.x)
	} else {
		m = f.process.(structure).stateSpace(b, parameters)
	}
	for _, covariance := range []*mat.Dense{m.ProcessNoise, m.ObservationNoise, m.InitialCovariance} {
		covariance.Scale(f.noise, covariance)
	}
	return m
}

func emptyModel(n int) kalman.Model {
	return kalman.Model{
		Transition: mat.NewDense(n, n, nil), ProcessNoise: mat.NewDense(n, n, nil), InitialCovariance: mat.NewDense(n, n, nil),
		Observation: mat.NewDense(1, n, nil), ObservationNoise: mat.NewDense(1, 1, nil), InitialMean: make([]float64, n), Diffuse: make([]bool, n),
	}
}

func (s structure) stateSpace(b constants, parameters []float64) kalman.Model {
	m := emptyModel(s.diffuse() + count(s.kind == Damped) + 2*count(s.cycle))
	m.ObservationNoise.Set(0, 0, parameters[s.variances()-1])
	for _, c := range s.components(b.Builder, b.of(parameters...), b.of(slices.Repeat([]float64{1}, s.drifting)...)) {
		first := len(m.States)
		for i := range c.loading {
			unit, state := zeros(b.Builder, len(c.loading)), first+i
			unit[i] = b.Const(1)
			for j, x := range b.numbers(c.transition(unit)...) {
				m.Transition.Set(first+j, state, x)
			}
			m.Observation.Set(0, state, b.numbers(c.loading[i])[0])
			m.ProcessNoise.Set(state, state, b.numbers(c.variances[i])[0])
			variance, proper := c.first[i]
			if proper {
				m.InitialCovariance.Set(state, state, b.numbers(variance)[0])
			}
			m.States, m.Diffuse[state] = append(m.States, c.name), !proper
		}
	}
	return m
}

// stateSpace is the ARMA part in Harvey's form, and then the earlier values that the differences take.
func (a arima) stateSpace(b constants, x []float64) kalman.Model {
	polynomials := a.polynomials(x)
	ar, ma := a.arma(b.Builder, b.of(slices.Concat(polynomials[:]...)...))
	differences := polynomial(b.of(1))
	lags, _ := a.lags()
	for _, lag := range lags {
		differences = differences.times(b.Builder, lagPolynomial(b.Builder, b.of(1), lag, -1))
	}
	r := max(len(ar)-1, len(ma))
	n := r + a.diffuse()
	m := emptyModel(n)
	m.States = slices.Repeat([]string{string(ARIMA)}, n)
	for i, c := range b.numbers(ar.padded(b.Builder, r)[1:]...) {
		m.Transition.Set(i, 0, -c)
		if i > 0 {
			m.Transition.Set(i-1, i, 1)
		}
	}
	noise := mat.NewVecDense(n, b.numbers(ma.padded(b.Builder, n-1)...))
	m.ProcessNoise.Outer(1, noise, noise)
	m.InitialCovariance = stationaryCovariance(m.Transition, m.ProcessNoise)
	m.Observation.Set(0, 0, 1)
	for i, c := range b.numbers(differences[1:]...) {
		m.Observation.Set(0, r+i, -c)
		m.Transition.Set(r+i, r+i-1, 1)
		m.Diffuse[r+i] = true
	}
	if n > r {
		m.Transition.SetRow(r, m.Observation.RawRowView(0))
	}
	return m
}

// stationaryCovariance sums Tᵏ·Q·Tᵏᵀ over all k, by doubling.
func stationaryCovariance(transition, noise *mat.Dense) *mat.Dense {
	const mostDoublings = 40
	power, sum := mat.DenseCopyOf(transition), mat.DenseCopyOf(noise)
	var term mat.Dense
	for i := 0; i < mostDoublings && mat.Norm(power, 1) > 1e-9; i++ {
		term.Product(power, sum, power.T())
		sum.Add(sum, &term)
		power.Mul(power, power)
	}
	term.Add(sum, sum.T())
	term.Scale(0.5, &term)
	return &term
}
