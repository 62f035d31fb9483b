package particle

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/ssm/kalman"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func device(t testing.TB, o cpu.Options) kernels.Device {
	d := must(cpu.New(o))
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func engine(t testing.TB, m *Model, o Options) *Engine {
	return must(New(device(t, cpu.Options{}), m, o))
}

func logNormal(s Step, x, mean lanes.Value, sd float64) lanes.Value {
	z := s.Mul(s.Sub(x, mean), s.Const(1/sd))
	return s.MulAdd(s.Mul(z, z), s.Const(-0.5), s.Const(-math.Log(sd*math.Sqrt(2*math.Pi))))
}

// drifting is a position and a damped velocity that an input pushes, with a sensor for each.
func drifting() *Model {
	noises, sensors := []float64{0.5, 0.4}, []float64{1, 0.8}
	means := func(s Step, previous []lanes.Value) ([]lanes.Value, []float64) {
		if previous == nil {
			return []lanes.Value{s.Const(3), s.Const(0)}, []float64{2, 1}
		}
		return []lanes.Value{s.Add(previous[0], previous[1]), s.MulAdd(previous[1], s.Const(0.8), s.Inputs[0])}, noises
	}
	draw := func(s Step, means []lanes.Value, sds []float64) []lanes.Value {
		return []lanes.Value{s.MulAdd(s.Random.Normal(), s.Const(sds[0]), means[0]), s.MulAdd(s.Random.Normal(), s.Const(sds[1]), means[1])}
	}
	density := func(s Step, x, means []lanes.Value, sds []float64) lanes.Value {
		return s.Add(logNormal(s, x[0], means[0], sds[0]), logNormal(s, x[1], means[1], sds[1]))
	}
	return &Model{
		States: []string{"position", "velocity"}, Observed: []string{"a", "b"}, Inputs: []string{"push"},
		Move: func(s Step, previous []lanes.Value) []lanes.Value {
			m, sds := means(s, previous)
			return draw(s, m, sds)
		},
		Emit: func(s Step, state []lanes.Value) []lanes.Value { return draw(s, state, sensors) },
		Weigh: func(s Step, state []lanes.Value) lanes.Value {
			sum := s.Const(0)
			for i, y := range s.Observed {
				sum = s.Add(sum, s.Select(lanes.IsNaN(y), s.Const(0), logNormal(s, y, state[i], sensors[i])))
			}
			return sum
		},
		Transition: func(s Step, previous, state []lanes.Value) lanes.Value {
			m, sds := means(s, previous)
			return density(s, state, m, sds)
		},
		Guide: func(s Step, previous []lanes.Value) ([]lanes.Value, lanes.Value) { // the best that there is
			prior, sds := means(s, previous)
			m, narrow := make([]lanes.Value, 2), make([]float64, 2)
			for i, y := range s.Observed {
				gain := sds[i] * sds[i] / (sds[i]*sds[i] + sensors[i]*sensors[i])
				m[i], narrow[i] = s.MulAdd(s.Sub(y, prior[i]), s.Const(gain), prior[i]), sds[i]*math.Sqrt(1-gain)
			}
			x := draw(s, m, narrow)
			return x, s.Sub(density(s, x, prior, sds), density(s, x, m, narrow))
		},
	}
}

// driftingData simulates series with gaps, and returns them with the exact filter and smoother.
func driftingData(t *testing.T, lengths ...int) (b Batch, filtered, smoothed kalman.Posterior) {
	r := rand.New(rand.NewPCG(1, 2))
	var pushes, earlier [][]float64 // a Kalman filter's input acts on the next step
	for _, n := range lengths {
		push := make([]float64, n+1)
		for i := range push {
			push[i] = r.NormFloat64()
		}
		pushes, earlier = append(pushes, push[:n]), append(earlier, push[1:])
	}
	b.Inputs = datasets.NewSeries(1, pushes...)
	_, observed, err := engine(t, drifting(), Options{}).Simulate(t.Context(), lengths, b.Inputs, nil)
	b.Series = must(observed, err)
	for i := range b.Values {
		if r.IntN(5) == 0 {
			b.Values[i] = math.NaN()
		}
	}
	diagonal := func(a, b float64) *mat.Dense { return mat.NewDense(2, 2, []float64{a * a, 0, 0, b * b}) }
	exact := must(kalman.New(device(t, cpu.Options{}), kalman.Model{
		Transition: mat.NewDense(2, 2, []float64{1, 1, 0, 0.8}), Control: mat.NewDense(2, 1, []float64{0, 1}), Observation: diagonal(1, 1),
		ProcessNoise: diagonal(0.5, 0.4), ObservationNoise: diagonal(1, 0.8), InitialMean: []float64{3, 0}, InitialCovariance: diagonal(2, 1),
	}))
	data := kalman.Data{Series: b.Series, Inputs: datasets.NewSeries(1, earlier...)}
	return b, must(exact.Filter(t.Context(), data, kalman.Variances)), must(exact.Smooth(t.Context(), data, kalman.Variances))
}

// distance returns the root mean square error of the means, in standard deviations, and that of the variances, as a share.
func distance(got Posterior, want kalman.Posterior) (means, variances float64) {
	n := float64(len(want.Means.Values))
	for i, v := range want.Spreads.Values {
		gap, excess := got.Means.Values[i]-want.Means.Values[i], got.Variances.Values[i]/v-1
		means, variances = means+gap*gap/v/n, variances+excess*excess/n
	}
	return math.Sqrt(means), math.Sqrt(variances)
}

// numbered is a model whose particles are their own numbers, with given log-weights at the first step.
func numbered(logs ...float64) *Model {
	calls := 0
	return &Model{
		States: []string{"number"}, Observed: []string{"y"},
		Move: func(s Step, previous []lanes.Value) []lanes.Value {
			if previous != nil {
				return previous
			}
			calls++ // with at most 32 particles, a lane has four and no loop
			return []lanes.Value{s.MulAdd(s.Member(), s.Const(together), s.Const(float64((calls-1)%together)))}
		},
		Weigh: func(s Step, state []lanes.Value) lanes.Value {
			log := s.Const(0)
			for i, l := range logs {
				log = s.Select(lanes.IsEqual(state[0], s.Const(float64(i))), s.Const(l), log)
			}
			return log
		},
	}
}
