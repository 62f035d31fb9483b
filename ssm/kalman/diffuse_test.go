package kalman

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/lists"
	"github.com/mote/mote/ssm/internal/recur"
)

// roundedSquare returns G·Gᵀ as a user would give it, and as they mean it.
func roundedSquare(r *rand.Rand, n, rank int) (*mat.Dense, covariance) {
	root, square := mat.NewDense(n, max(rank, 1), nil), new(mat.Dense)
	if rank > 0 {
		root.Apply(func(_, _ int, _ float64) float64 { return r.NormFloat64() }, root)
	}
	square.Mul(root, root.T())
	return square, squareOf(root)
}

// These models soon know their state exactly. A trace that passed for a variance would add about 37.
func TestCovariancesThatAreSingularButForRounding(t *testing.T) {
	t.Parallel()
	s := sizes{6, 5, 0}
	seeds := append(lists.Range(20), 207, 937) // in which a variance shrinks to 1e-9 before it vanishes
	var models []Model
	var series [][]float64
	var want []float64
	for _, seed := range seeds {
		r := rand.New(rand.NewPCG(uint64(seed), 3))
		m, ranks := randomModel(r, s), []int{r.IntN(3), r.IntN(s.obsDim), s.states + 1}
		if seed%2 == 0 {
			ranks[2] = r.IntN(s.states + 1)
		}
		var process, noise, start covariance
		m.ProcessNoise, process = roundedSquare(r, s.states, ranks[0])
		m.ObservationNoise, noise = roundedSquare(r, s.obsDim, ranks[1])
		m.InitialCovariance, start = roundedSquare(r, s.states, ranks[2])
		y := simulated(r, m, 0.2, 6).Values
		l, _, _, _ := oracleWith(m, start, process, noise, y, nil)
		models, series, want = append(models, m), append(series, y), append(want, l)
	}
	e, d := must(New(device, models...)), Data{Series: datasets.NewSeries(s.obsDim, series...)}
	near(t, "scores", must(e.Score(t.Context(), d)).LogLikelihoods, want, 1e-9)
	near(t, "a smoother's scores", must(e.Smooth(t.Context(), d, MeansOnly)).LogLikelihoods, want, 1e-9)
}

// airline is ARIMA(0,1,1)(0,1,1) of period 12 as statsmodels lays it out: 13 states for the differences, and 14 for the rest.
func airline() Model {
	const lags, n = 13, 27
	m := Model{
		Transition: mat.NewDense(n, n, nil), Observation: mat.NewDense(1, n, nil), ProcessNoise: mat.NewDense(n, n, nil),
		ObservationNoise: mat.NewDense(1, 1, nil), InitialCovariance: mat.NewDense(n, n, nil),
	}
	for _, at := range [][2]int{{0, 0}, {0, 12}, {0, 13}, {1, 12}, {1, 13}} {
		m.Transition.Set(at[0], at[1], 1)
	}
	m.Observation.Copy(m.Transition.RowView(0).T())
	weights := mat.NewVecDense(n, slices.Concat(make([]float64, lags), []float64{1, -0.4}, make([]float64, 10), []float64{-0.56, 0.224}))
	m.ProcessNoise.Outer(0.0013, weights, weights)
	for i := range n - 1 {
		if i >= lags {
			m.Transition.Set(i, i+1, 1)
		} else if i >= 1 && i+1 < lags {
			m.Transition.Set(i+1, i, 1)
		}
	}
	for range n - lags {
		m.InitialCovariance.Product(m.Transition.Slice(0, n, lags, n), mat.DenseCopyOf(m.InitialCovariance.Slice(lags, n, lags, n)), m.Transition.Slice(0, n, lags, n).T())
		m.InitialCovariance.Add(m.InitialCovariance, m.ProcessNoise)
	}
	// A Lyapunov solver leaves rounding in place of the zeros.
	m.InitialCovariance.Apply(func(i, j int, v float64) float64 { return v + 1e-19*math.Sin(float64(i*j)) }, m.InitialCovariance)
	m.Diffuse = append(slices.Repeat([]bool{true}, lags), make([]bool, n-lags)...)
	m.InitialCovariance = m.known()
	return m
}

// withPrior gives the first states, which are diffuse, so many squares of their units as their variances.
func (m Model) withPrior(units []float64, squares float64) Model {
	m.InitialCovariance, m.Diffuse = m.known(), nil
	for j, unit := range units {
		if unit > 0 {
			m.InitialCovariance.Set(j, j, squares*unit*unit)
		}
	}
	return m
}

// agreesWithAWidePrior compares a diffuse start with one under which nothing is taken for zero.
func agreesWithAWidePrior(t *testing.T, m Model, d Data, prior, tolerance float64) {
	t.Helper()
	units, lift := make([]float64, len(m.Diffuse)), 0.0
	for i, diffuse := range m.Diffuse {
		if diffuse {
			units[i], lift = 1, lift+math.Log(2*math.Pi*prior)/2
		}
	}
	wide := only(m.withPrior(units, prior))
	wide.runner.unknowns, wide.runner.exact = 0, false // The prior stays in P₁, and no sum is careful.
	wide.runner.share(wide.systems[0])
	got, want := must(must(New(device, m)).Smooth(t.Context(), d, MeansOnly)), must(wide.Smooth(t.Context(), d, MeansOnly))
	floats.AddConst(lift, want.LogLikelihoods)
	near(t, "log-likelihoods", got.LogLikelihoods, want.LogLikelihoods, 1e-9)
	near(t, "means", got.Means.Values, want.Means.Values, tolerance)
}

// Gaps leave some states diffuse for years, beside others that are known exactly.
func TestSeasonalARIMAWithGaps(t *testing.T) {
	t.Parallel()
	source := airline().withPrior(slices.Repeat([]float64{1}, 13), 1)
	d := simulated(rand.New(rand.NewPCG(1, 1)), source, 0.25, slices.Repeat([]int{120}, 48)...)
	agreesWithAWidePrior(t, airline(), d, 1e12, 1e-9)
}

// Gaps put off the step that tells the last two states apart.
func TestCollinearStatesWithGaps(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	m := regressed(identity(6), mat.NewDense(12, 6, nil))
	for row := range slices.Chunk(m.Observation.RawMatrix().Data, 6) {
		for j := range row {
			row[j] = r.NormFloat64()
		}
		row[5] = row[4] + 2e-4*row[5]
	}
	agreesWithAWidePrior(t, m, simulated(r, m, 0.6, slices.Repeat([]int{12}, 200)...), 1e18, 1e-6)
}

// regressed is a model without process noise, whose first state least squares gives.
func regressed(transition, observation *mat.Dense) Model {
	seen, n := observation.Dims()
	return Model{
		Transition: transition, Observation: observation, ProcessNoise: mat.NewDense(n, n, nil),
		ObservationNoise: identity(seen), Diffuse: slices.Repeat([]bool{true}, n),
	}
}

func TestDiffuseRegressions(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	yearly := regressed(identity(11), mat.NewDense(1, 11, []float64{1, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0}))
	for k := 1; k <= 5; k++ {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / 365.25)
		yearly.Transition.Slice(2*k-1, 2*k+1, 2*k-1, 2*k+1).(*mat.Dense).Copy(mat.NewDense(2, 2, []float64{cos, sin, -sin, cos}))
	}
	scaled := regressed(identity(6), mat.NewDense(12, 6, nil))
	scaled.Observation.Apply(func(_, j int, _ float64) float64 { return r.NormFloat64() * math.Pow10(2*j-4) }, scaled.Observation)
	for _, c := range []struct {
		name string
		Model
		steps     int
		tolerance float64 // of the means
	}{{"the harmonics of a year, by the day", yearly, 400, 1e-9}, {"units from 1e-4 to 1e6", scaled, 3, 1e-9}} {
		n, seen, _ := c.Dims()
		d, design, rows := simulated(r, c.Model, 0, c.steps), []float64(nil), mat.DenseCopyOf(c.Observation)
		for range c.steps {
			design = append(design, recur.Flat(rows)...)
			rows.Mul(rows, c.Transition)
		}
		var qr mat.QR
		var first, errors mat.VecDense
		var upper mat.Dense
		x, y := mat.NewDense(c.steps*seen, n, design), mat.NewVecDense(c.steps*seen, d.Values)
		qr.Factorize(x)
		if err := qr.SolveVecTo(&first, false, y); err != nil {
			t.Fatal(err)
		}
		errors.MulVec(x, &first)
		errors.SubVec(y, &errors)
		l := -(float64(y.Len()-n)*math.Log(2*math.Pi) + mat.Dot(&errors, &errors)) / 2
		qr.RTo(&upper)
		for i := range n {
			l -= math.Log(math.Abs(upper.At(i, i)))
		}
		p, tracker := must(must(New(device, c.Model)).Smooth(t.Context(), d, MeansOnly)), must(NewTracker(c.Model))
		for row := range slices.Chunk(d.Values, seen) {
			if err := tracker.Step(row, nil); err != nil {
				t.Fatal(err)
			}
		}
		near(t, c.name+": log-likelihoods", []float64{p.Total(), tracker.LogLikelihood()}, []float64{l, l}, 1e-9)
		near(t, c.name+": the first state", p.Means.Values[:n], first.RawVector().Data, c.tolerance)
	}
}

// Whole numbers in the matrices make for states that are never seen, or that exact sensors fix at once.
func TestDiffuseStartsWithSingularNoises(t *testing.T) {
	t.Parallel()
	for _, seed := range append(lists.Range(15), 241) {
		r := rand.New(rand.NewPCG(uint64(seed), 77))
		s := sizes{1 + r.IntN(5), 1 + r.IntN(3), 0}
		m := randomModel(r, s)
		if seed%3 > 0 {
			m.ObservationNoise = randomCovariance(r, s.obsDim, r.IntN(s.obsDim+1))
		}
		if seed%2 > 0 {
			m.ProcessNoise = randomCovariance(r, s.states, r.IntN(s.states+1))
		}
		if seed%5 < 2 {
			m.Transition.Apply(func(_, _ int, _ float64) float64 { return []float64{0, 0, 0, 1, 1, -1}[r.IntN(6)] }, m.Transition)
			m.Observation.Apply(func(_, _ int, _ float64) float64 { return float64(r.IntN(2)) }, m.Observation)
		}
		for range s.states {
			m.Diffuse = append(m.Diffuse, r.IntN(4) > 0)
		}
		agreesWithOracle(t, m, simulated(r, m, 0.3, 1+r.IntN(7)))
	}
}
