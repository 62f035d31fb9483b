package mcmc

import (
	"compress/gzip"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// garch is posteriordb's garch11: σ²[t] = α₀ + α₁·(y[t-1] - μ)² + β₁·σ²[t-1], with flat priors and α₁ + β₁ < 1.
type garch struct{ Program }

func newGARCH(y []float64, sigma1 float64) garch {
	return garch{Program{[]string{"mu", "alpha0", "alpha1", "beta1"}, func(t *lanes.Total, x lanes.Array) {
		mu, alpha0, alpha1, beta1 := garchParameters(t.Builder, x)
		rest := t.Sub(t.Const(1), t.Add(alpha1, beta1))
		t.Term(t.Log(t.Mul(t.Mul(alpha0, alpha1), t.Mul(beta1, rest)))) // the Jacobian
		series := t.Table(1, len(y), y)
		t.Reduce(len(y), []lanes.Value{t.Const(sigma1 * sigma1)}, func(i lanes.Index, variance []lanes.Value) {
			shock := t.Sub(series.Get(i), mu)
			square := t.Mul(shock, shock)
			t.Term(t.Mul(t.Add(t.Log(variance[0]), t.Div(square, variance[0])), t.Const(-0.5)))
			variance[0] = t.MulAdd(beta1, variance[0], t.MulAdd(alpha1, square, alpha0))
		})
	}}}
}

func garchParameters(b *lanes.Builder, x lanes.Array) (mu, alpha0, alpha1, beta1 lanes.Value) {
	share := func(j int) lanes.Value { return b.Div(b.Const(1), b.Add(b.Const(1), b.Exp(b.Neg(x.Get(lanes.I(j)))))) }
	return x.Get(first), b.Exp(x.Get(lanes.I(1))), share(2), b.Mul(b.Sub(b.Const(1), share(2)), share(3))
}

func (garch) Report(b *lanes.Builder, x lanes.Array) lanes.Array {
	return b.List(garchParameters(b, x))
}

var trueGARCH = []float64{0.5, 0.2, 0.3, 0.5}

func simulatedGARCH(steps int) garch {
	random, y, variance := rand.New(rand.NewPCG(1, 2)), make([]float64, steps), 1.0
	for i := range y {
		shock := math.Sqrt(variance) * random.NormFloat64()
		y[i] = trueGARCH[0] + shock
		variance = trueGARCH[1] + trueGARCH[2]*shock*shock + trueGARCH[3]*variance
	}
	return newGARCH(y, 1)
}

func TestALongRecurrenceIsSampledByCodeThatDoesNotGrow(t *testing.T) {
	long := simulatedGARCH(100_000)
	lines := func(m Model) int {
		r := must(newRun(t.Context(), device(t, cpu.Options{}), m, Options{}.WithDefaults(m)))
		r.metric.Scales = []float64{2, 2, 2, 2}
		return r.kernelProgram().Len()
	}
	if got, want := lines(long), lines(simulatedGARCH(1000)); got != want {
		t.Errorf("the kernel has %d lines, and %d for a hundredth of the steps", got, want)
	}
	r := sample(t, long, Options{Warmup: 60, Draws: 40, Start: [][]float64{{0, 0, 0, 0}}})
	for j, s := range r.Parameters {
		if !(math.Abs(s.Mean-trueGARCH[j]) < 3*s.SD && s.SD < 0.01 && s.Rhat < 1.1) || r.Sampler != NUTS {
			t.Errorf("got %+v, want %v", s, trueGARCH[j])
		}
	}
}

func TestPosteriordbGARCH(t *testing.T) {
	if os.Getenv("MOTE_DATA") == "" {
		t.Skip("MOTE_DATA names no folder")
	}
	var given struct {
		Y         []float64
		Sigma1    float64
		Posterior map[string]struct{ Mean, SD float64 }
	}
	for _, name := range []string{"data.json.gz", "expected.json.gz"} {
		file := must(os.Open(filepath.Join(os.Getenv("MOTE_DATA"), "stan", "garch11", name)))
		t.Cleanup(func() { _ = file.Close() })
		if err := json.NewDecoder(must(gzip.NewReader(file))).Decode(&given); err != nil {
			t.Fatal(err)
		}
	}
	r := sample(t, newGARCH(given.Y, given.Sigma1), Options{})
	for _, got := range r.Parameters {
		want := given.Posterior[got.Name]
		meanError := math.Hypot(got.MCSE, want.SD/100) // The reference has one too.
		if !(math.Abs(got.Mean-want.Mean) < 4*meanError && math.Abs(got.SD/want.SD-1) < 0.1) || len(r.Warnings) > 0 {
			t.Errorf("got %+v and %q, want %+v", got, r.Warnings, want)
		}
	}
}

func BenchmarkGARCH(b *testing.B) {
	m, d, effective := simulatedGARCH(100_000), device(b, cpu.Options{}), 0.0
	for b.Loop() {
		least := math.Inf(1)
		for _, s := range must(Run(b.Context(), d, m, Options{})).Parameters {
			least = min(least, s.ESSBulk)
		}
		effective += least
	}
	b.ReportMetric(effective/b.Elapsed().Seconds(), "ESS/s")
}
