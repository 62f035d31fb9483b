package mcmc

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

// box is a normal density of each coordinate, cut off five standard deviations from its mean.
type box struct{ means, sds []float64 }

func (b box) function() Model {
	z := func(x []float64, j int) float64 { return (x[j] - b.means[j]) / b.sds[j] }
	density := func(x []float64) (log float64) {
		for j := range x {
			if math.Abs(z(x, j)) > 5 {
				return math.Inf(-1)
			}
			log -= z(x, j) * z(x, j) / 2
		}
		return log
	}
	return Func(names(len(b.means)), density, func(dst, x []float64) {
		for j := range x {
			dst[j] = -z(x, j) / b.sds[j]
		}
	})
}

func (b box) z(t *lanes.Total, x lanes.Array, j int) lanes.Value {
	return t.Mul(t.Sub(x.Get(lanes.I(j)), t.Const(b.means[j])), t.Const(1/b.sds[j]))
}

func (b box) program() Program {
	return Program{names(len(b.means)), func(t *lanes.Total, x lanes.Array) {
		for j := range b.means {
			z := b.z(t, x, j)
			t.Term(t.Select(t.Above(t.Abs(z), 5), t.Const(math.Inf(-1)), halfSquare(t.Builder, z)))
		}
	}}
}

// guided is a box that says how far a point is outside it.
type guided struct {
	Program
	box
}

func (g guided) Outside(t *lanes.Total, x lanes.Array) {
	for j, sd := range g.sds {
		excess := t.Mul(t.Max(t.Sub(t.Abs(g.z(t, x, j)), t.Const(5)), t.Const(0)), t.Const(sd))
		t.Term(t.Neg(t.Mul(excess, excess)))
	}
}

func (b box) check(t *testing.T, m Model, sampler Sampler) {
	t.Helper()
	r := sample(t, m, Options{Sampler: sampler, Draws: 400})
	for j, s := range r.Parameters {
		if !(math.Abs(s.Mean-b.means[j]) < 0.2*b.sds[j] && math.Abs(s.SD/b.sds[j]-1) < 0.15) || r.Modes != nil {
			t.Errorf("%s: got %+v, want %v ± %v", sampler, s, b.means[j], b.sds[j])
		}
	}
}

func TestChainsStartInsideASupportOfAnyScale(t *testing.T) {
	for power := -6; power <= 6; power++ {
		scale := math.Pow10(power) * float64(1-2*(power&1))
		b, sampler := box{[]float64{1.5 * scale}, []float64{0.01 * math.Abs(scale)}}, samplers[(power+6)%len(samplers)]
		b.check(t, b.function(), sampler)
		b.check(t, b.program(), sampler)
	}
}

func TestChainsStartInsideTheSupportOfSeveralParameters(t *testing.T) {
	for _, b := range []box{
		{[]float64{3e5, -2e-5}, []float64{2e4, 1e-6}},
		{slices.Repeat([]float64{150}, 12), slices.Repeat([]float64{10}, 12)},
	} {
		b.check(t, b.function(), NUTS)
		b.check(t, b.program(), Metropolis)
	}
}

func TestConstraintsLeadToASupportThatNoSearchWouldHit(t *testing.T) {
	b := box{[]float64{1e6, -4e-6, 731, -52_000, 0.3}, []float64{0.01, 1e-7, 1e-4, 30, 1e-6}}
	for _, sampler := range []Sampler{NUTS, Gibbs} {
		b.check(t, guided{b.program(), b}, sampler)
	}
	_, err := Run(t.Context(), device(t, cpu.Options{}), b.function(), Options{Warmup: 100})
	if _, ok := errors.AsType[*StartError](err); !ok {
		t.Errorf("without them, got %v", err)
	}
}

func TestAFormulaStartsInsideItsSupport(t *testing.T) {
	data := datasets.Variables{"y": vector(30, func(i int) float64 { return 70_000 + 0.5*math.Sin(float64(i)) })}
	low, high := slices.Min(data["y"].Values), slices.Max(data["y"].Values)
	for _, c := range []struct {
		text  string
		means []float64
	}{
		{"param mu; mu ~ uniform(300, 500); 420 ~ normal(mu, 4)", []float64{420}},
		{"param a; param b; param c; a ~ uniform(2e-6, 3e-6); b ~ uniform(-1e6, -999999); c ~ uniform(1e6, 3e6)", []float64{2.5e-6, -999_999.5, 2e6}},
		{"param mu; y ~ uniform(mu - 0.6, mu + 0.6)", []float64{(low + high) / 2}},
		{"param a; param b; a + b ~ uniform(5000, 5001); a - b ~ uniform(-31, -30)", []float64{2485, 2515.5}},
		{"param x[4]; target += log(x - 9000) + log(9000.01 - x)", []float64{9000.005, 9000.005}},
		{"param a; param b; target += (a > 800 && a < 800.2) ? 0 : -inf; target += (b < -2e5 || b > -199999) ? -inf : 0", []float64{800.1, -199_999.5}},
	} {
		for _, sampler := range []Sampler{NUTS, Metropolis} {
			checkMeans(t, sample(t, written(c.text, data), Options{Sampler: sampler, Draws: 300}).Parameters, c.means...)
		}
	}
}
