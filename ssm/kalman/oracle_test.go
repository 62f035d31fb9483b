package kalman

import (
	"math"
	"math/big"

	"gonum.org/v1/gonum/mat"
)

// The oracle conditions the joint Gaussian of all states and observations on one
// observation after another, in 1,500-bit arithmetic. It needs no care about rounding,
// and takes a diffuse variance to be 2⁵⁰⁰.

type number = *big.Float

func exact(x float64) number       { return new(big.Float).SetPrec(1500).SetFloat64(x) }
func plus(a, b number) number      { return new(big.Float).Add(a, b) }
func times(a, b number) number     { return new(big.Float).Mul(a, b) }
func rounded(a number) (x float64) { x, _ = a.Float64(); return x }

// covariance gives the elements of one, which need not fit a float64.
type covariance func(i, k int) number

func asGiven(m *mat.Dense) covariance { return func(i, k int) number { return exact(m.At(i, k)) } }

// squareOf is root·rootᵀ, unrounded.
func squareOf(root *mat.Dense) covariance {
	return func(i, k int) number {
		sum := exact(0)
		for j, v := range root.RawRowView(i) {
			sum = plus(sum, times(exact(v), exact(root.At(k, j))))
		}
		return sum
	}
}

// joint is a Gaussian vector.
type joint struct {
	mean []number
	cov  [][]number
}

// extend appends offset + weights·(the variables from `from` on) + noise.
func (j *joint) extend(offset []float64, from, count int, weight func(i, k int) float64, noise covariance) {
	first := len(j.mean)
	for i := range offset {
		mean, row := exact(offset[i]), []number{}
		for k := range count {
			mean = plus(mean, times(exact(weight(i, k)), j.mean[from+k]))
		}
		j.mean, j.cov = append(j.mean, mean), append(j.cov, nil)
		for other := range j.cov {
			c := exact(0)
			if other >= first {
				c = noise(i, other-first)
			}
			for k := range count {
				switch w := weight(i, k); {
				case w == 0:
				case other == len(j.cov)-1:
					c = plus(c, times(big.NewFloat(w), row[from+k]))
				default:
					c = plus(c, times(big.NewFloat(w), j.cov[from+k][other]))
				}
			}
			row = append(row, c)
		}
		for other, c := range row[:len(row)-1] {
			j.cov[other] = append(j.cov[other], c)
		}
		j.cov[len(j.cov)-1] = row
	}
}

// observe returns the log-density of a variable's value, as KFAS counts it.
func (j *joint) observe(v int, y float64) float64 {
	variance, column := j.cov[v][v], append([]number(nil), j.cov[v]...)
	if rounded(variance) < 1e-200 {
		return 0
	}
	e := plus(exact(y), times(exact(-1), j.mean[v]))
	precision := new(big.Float).Quo(exact(1), variance)
	for a := range j.mean {
		if column[a].Sign() == 0 {
			continue
		}
		gain := times(column[a], precision)
		j.mean[a] = plus(j.mean[a], times(gain, e))
		gain.Neg(gain)
		for b := range a + 1 {
			j.cov[a][b] = plus(j.cov[a][b], times(gain, column[b]))
			j.cov[b][a] = j.cov[a][b]
		}
	}
	if f := rounded(variance); f < 1e100 {
		return -(math.Log(2*math.Pi*f) + rounded(e)*rounded(e)/f) / 2
	}
	return -math.Log(rounded(variance)/0x1p500) / 2
}

type moments struct{ means, covariances []float64 }

func (m *moments) add(j *joint, from, n int) {
	for a := from; a < from+n; a++ {
		m.means = append(m.means, rounded(j.mean[a]))
		for _, c := range j.cov[a][from : from+n] {
			m.covariances = append(m.covariances, rounded(c))
		}
	}
	for i, v := range m.covariances {
		if math.Abs(v) > 1e110 {
			m.covariances[i] = math.Copysign(math.Inf(1), v)
		}
	}
}

// determined lists every variance, and the means and covariances of the states whose variance
// is finite. Those of the others depend on how the prior is taken to infinity.
func (m moments) determined(n int) (values []float64) {
	finite := func(i int) bool { return !math.IsInf(m.covariances[i*n+i%n], 1) }
	for i, mean := range m.means {
		if finite(i) {
			values = append(values, mean)
		}
		for k := range n {
			if k == i%n || finite(i) && finite(i-i%n+k) {
				values = append(values, m.covariances[i*n+k])
			}
		}
	}
	return values
}

func oracle(m Model, y, inputs []float64) (logLikelihood float64, filtered, smoothed, seen moments) {
	return varyingOracle([]Model{m}, y, inputs)
}

// varyingOracle takes a model for each step, or one for all.
func varyingOracle(models []Model, y, inputs []float64) (logLikelihood float64, filtered, smoothed, seen moments) {
	start := models[0].known()
	for i, diffuse := range models[0].Diffuse {
		if diffuse {
			start.Set(i, i, 0x1p500)
		}
	}
	return jointOracle(asGiven(start), y, inputs, func(t int) (Model, covariance, covariance) {
		m := models[t%len(models)]
		return m, asGiven(m.ProcessNoise), asGiven(m.ObservationNoise)
	})
}

func oracleWith(m Model, start, process, noise covariance, y, inputs []float64) (logLikelihood float64, filtered, smoothed, seen moments) {
	return jointOracle(start, y, inputs, func(int) (Model, covariance, covariance) { return m, process, noise })
}

func jointOracle(start covariance, y, inputs []float64, at func(t int) (m Model, process, noise covariance)) (logLikelihood float64, filtered, smoothed, seen moments) {
	m, process, _ := at(0)
	s, j := m.sizes(), new(joint)
	n, stride := s.states, s.states+s.obsDim
	for t := range len(y) / s.obsDim {
		if push := append([]float64(nil), orZeros(m.StateOffset, n)...); t == 0 {
			j.extend(orZeros(m.InitialMean, n), 0, 0, nil, start)
		} else {
			if s.inputs > 0 {
				addProduct(push, m.Control, inputs[(t-1)*s.inputs:])
			}
			j.extend(push, (t-1)*stride, n, m.Transition.At, process)
		}
		var noise covariance
		m, process, noise = at(t)
		j.extend(orZeros(m.ObservationOffset, s.obsDim), t*stride, n, m.Observation.At, noise)
		seen.add(j, t*stride+n, s.obsDim)
		for i, v := range y[t*s.obsDim:][:s.obsDim] {
			if !math.IsNaN(v) {
				logLikelihood += j.observe(t*stride+n+i, v)
			}
		}
		filtered.add(j, t*stride, n)
	}
	for t := range len(y) / s.obsDim {
		smoothed.add(j, t*stride, n)
	}
	return logLikelihood, filtered, smoothed, seen
}
