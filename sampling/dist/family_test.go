package dist

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/mote/mote/internal/ir"
	_ "github.com/mote/mote/internal/seeded"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/kernels/lanes"
)

var inf, nan = math.Inf(1), math.NaN()

// usual has a member or two of every family.
var usual = []Distribution{
	of("uniform", -2, 5), of("normal", 1, 2), of("lognormal", 0.3, 0.7), of("exponential", 2), of("gamma", 0.4, 2), of("gamma", 900, 3),
	of("inv_gamma", 3, 2), of("inv_gamma", 900, 2), of("beta", 0.6, 3), of("beta", 700, 800), of("student_t", 3.5, 1, 2), of("cauchy", 1, 2),
	of("laplace", 1, 2), of("logistic", 1, 2), of("bernoulli", 0.3), of("bernoulli_logit", 0.8), of("binomial", 12, 0.3), of("binomial", 200, 0.8),
	of("binomial_logit", 12, 0), of("binomial_logit", 90, -0.7), of("poisson", 3.5), of("poisson", 14), of("poisson_log", 4),
	of("neg_binomial", 0.6, 0.1), of("neg_binomial_2", 30, 4), of("neg_binomial_2_log", 2, 1.5),
	of("std_normal"), of("chi_square", 3), of("inv_chi_square", 2.5), of("scaled_inv_chi_square", 4, 1.5), of("beta_proportion", 0.3, 7),
	of("gumbel", 1, 2), of("weibull", 1.5, 2), of("frechet", 2.5, 2), of("rayleigh", 2), of("pareto", 0.5, 3), of("pareto_type_2", -1, 2, 3),
	of("loglogistic", 2, 3), of("skew_normal", 1, 2, -3), of("exp_mod_normal", 1, 2, 0.7), of("skew_double_exponential", 1, 2, 0.3),
	of("von_mises", 1, 0.4), of("von_mises", -2, 40), of("beta_binomial", 15, 0.7, 2), of("beta_neg_binomial", 3.5, 9, 2),
	of("hypergeometric", 9, 12, 7), of("discrete_range", -2, 4), of("yule_simon", 2.5),
}

type logForm = func(b *lanes.Builder, x value, p ...value) value

func withGradient(d Distribution, form logForm) func(x ...float64) []float64 {
	return differentiated(1+len(d.Values), func(b *lanes.Builder, in lanes.Array) value { return form(b, elements(in)[0], elements(in)[1:]...) })
}

func TestAgreesWithGonum(t *testing.T) {
	for _, c := range []struct {
		Distribution
		peer distuv.LogProber
	}{
		{of("normal", 1, 2), distuv.Normal{Mu: 1, Sigma: 2}}, {of("lognormal", 1, 2), distuv.LogNormal{Mu: 1, Sigma: 2}},
		{of("gamma", 2, 3), distuv.Gamma{Alpha: 2, Beta: 3}}, {of("inv_gamma", 2, 3), distuv.InverseGamma{Alpha: 2, Beta: 3}},
		{of("beta", 2, 0.3), distuv.Beta{Alpha: 2, Beta: 0.3}}, {of("student_t", 4, 1, 2), distuv.StudentsT{Nu: 4, Mu: 1, Sigma: 2}},
		{of("laplace", 1, 2), distuv.Laplace{Mu: 1, Scale: 2}}, {of("exponential", 3), distuv.Exponential{Rate: 3}},
		{of("poisson", 7), distuv.Poisson{Lambda: 7}}, {of("binomial", 9, 0.2), distuv.Binomial{N: 9, P: 0.2}},
	} {
		xs := []float64{-3, 0.01, 0.5, 0.99, 2, 9, 10, 250}
		for i, got := range must(c.LogDensities(t.Context(), host, xs)) {
			if want := c.peer.LogProb(xs[i]); !near(got, want, 1e-14, 10) {
				t.Errorf("%v at %v: got %v, want %v", c.Distribution, xs[i], got, want)
			}
		}
	}
}

func TestGradientsAndKernels(t *testing.T) {
	for _, d := range usual {
		density, kernel := withGradient(d, d.LogDensity), withGradient(d, d.LogKernel)
		fixed := func(i int) bool { return d.Discrete && i == 0 || i > 0 && d.domains[i-1].whole }
		for _, x := range must(d.Quantiles(t.Context(), host, []float64{0.02, 0.4, 0.97})) {
			at := append([]float64{x}, d.Values...)
			checkGradient(t, d, density, at, fixed)
			checkGradient(t, d, kernel, at, fixed)
			left := 0.0
			if d.counts != nil {
				left = withGradient(d, func(b *lanes.Builder, x value, p ...value) value { return d.counts(calc{Builder: b}, x, p) })(at...)[0]
			}
			if got, want := kernel(at...)[0]+left, density(at...)[0]; !near(got, want, 1e-11, 1) {
				t.Errorf("%v at %v: the kernel and the counts give %v, want %v", d, x, got, want)
			}
		}
	}
}

// In a loop, part of a log-density and of its gradient is hoisted, and the rest may run across vectors.
func TestGradientsOverRows(t *testing.T) {
	const rows = 43
	for _, d := range usual {
		xs := must(d.Sample(t.Context(), host, 1, rows)).Float64s()
		for _, form := range []logForm{d.LogDensity, d.LogKernel} {
			one, want := withGradient(d, form), make([]float64, 1+len(d.Values))
			for _, x := range xs {
				floats.Add(want, slices.Delete(one(append([]float64{x}, d.Values...)...), 1, 2))
			}
			for _, wide := range []bool{false, true} {
				b := lanes.NewBuilderIn(1, lanes.Layout{Wide: wide})
				p, data := b.Read(0, 1, len(d.Values)), calc{Builder: b}.Table(1, rows, xs)
				y, gradient := b.Gradient(p, func(t *lanes.Total) {
					t.Terms(rows, func(i lanes.Index) value { return form(b, data.Get(i), elements(p)...) })
				})
				b.Write(1, b.Scalar(y))
				b.Write(2, gradient)
				s := cpu.NewStepper(b.Finish())
				copy(s.Rows[0], d.Values)
				s.Step()
				for i, got := range slices.Concat(s.Rows[1:]...) {
					if !near(got, want[i], 1e-11, 1) {
						t.Errorf("%v, wide %v: got %v, want %v", d, wide, s.Rows[1:], want)
					}
				}
			}
		}
	}
}

func TestEdges(t *testing.T) {
	for _, c := range []struct {
		name     string
		at, want []float64 // x and the parameters; the log-density and some of its gradient
	}{
		{"gamma", []float64{0, 1, 2}, []float64{math.Ln2, -2}},
		{"gamma", []float64{0, 0.5, 2}, []float64{inf}},
		{"gamma", []float64{0, 2, 2}, []float64{-inf}},
		{"gamma", []float64{inf, 2, 2}, []float64{-inf}},
		{"beta", []float64{1, 2, 1}, []float64{math.Ln2, 1}},
		{"lognormal", []float64{-1, 0, 1}, []float64{-inf, 0, 0, 0}},
		{"uniform", []float64{2, 0, 2}, []float64{-math.Ln2, 0, 0.5, -0.5}},
		{"uniform", []float64{3, 0, 2}, []float64{-inf}},
		{"uniform", []float64{1, 1, 1}, []float64{-inf}},
		{"uniform", []float64{1, 2, 0}, []float64{-inf}},
		{"normal", []float64{inf, 0, 1}, []float64{-inf}},
		{"cauchy", []float64{1e200, 0, 1}, []float64{-math.Log(math.Pi) - 400*math.Ln10, -2e-200}},
		{"logistic", []float64{-2000, 0, 1}, []float64{-2000, 1}},
		{"logistic", []float64{0, 0, 1}, []float64{-2 * math.Ln2, 0}},
		{"poisson", []float64{0, 0}, []float64{0}},
		{"poisson", []float64{1, 0}, []float64{-inf}},
		{"poisson", []float64{1.5, 1}, []float64{-inf}},
		{"poisson", []float64{1e15, 1e15}, []float64{-math.Log(2*math.Pi*1e15) / 2}},
		{"poisson", []float64{1e16 + 1e8, 1e16}, []float64{-math.Log(2*math.Pi*1e16)/2 - 0.5 - 1e-8/3}},
		{"poisson_log", []float64{1, -800}, []float64{-800}},
		{"poisson_log", []float64{0, -inf}, []float64{0}},
		{"bernoulli", []float64{0, 0}, []float64{0}},
		{"bernoulli", []float64{2, 0.5}, []float64{-inf}},
		{"bernoulli_logit", []float64{0, 900}, []float64{-900}},
		{"bernoulli_logit", []float64{1, 40}, []float64{-math.Exp(-40)}},
		{"binomial", []float64{5, 5, 1}, []float64{0}},
		{"binomial", []float64{6, 5, 0.5}, []float64{-inf}},
		{"binomial", []float64{0, 0, 0.5}, []float64{0}},
		{"binomial", []float64{5e14, 1e15, 0.5}, []float64{-math.Log(math.Pi*5e14) / 2}},
		{"binomial_logit", []float64{1, 2, -900}, []float64{math.Ln2 - 900}},
		{"neg_binomial_2", []float64{2, 3, 1e18}, []float64{math.Log(4.5) - 3}},
		{"gamma", []float64{1e18, 1e18, 1}, []float64{-math.Log(2*math.Pi*1e18) / 2}},
		{"student_t", []float64{1, 1e20, 0, 1}, []float64{-math.Log(2*math.Pi)/2 - 0.5, -1}},
	} {
		f, _ := Named(c.name)
		wantAll(t, c, withGradient(Distribution{f, c.at[1:]}, f.LogDensity)(c.at...), c.want, 1e-13)
	}
	// At the end of its range, a rate or a chance still has a finite derivative.
	wantAll(t, "poisson", withGradient(of("poisson", 0), poisson.LogKernel)(0, 0)[2:], []float64{-1}, 0)
	wantAll(t, "binomial", withGradient(of("binomial", 5, 1), binomial.LogKernel)(5, 5, 1)[3:], []float64{5}, 0)
}

func TestInvalidParameters(t *testing.T) {
	for _, d := range usual {
		run := stepper(1+len(d.Values), func(b *lanes.Builder, in lanes.Array) {
			x, p := elements(in)[0], elements(in)[1:]
			for i, v := range []value{d.LogDensity(b, x, p...), d.LogKernel(b, x, p...), d.Quantile(b, x, p...), d.Draw(b, b.NewRandom(1, 0, b.Const(0), b.Const(0)), p...)} {
				b.Write(1+i, b.Scalar(v))
			}
		})
		wantAll(t, d, slices.Concat(run(append([]float64{nan}, d.Values...)...)...), []float64{nan, nan, nan}, 0)
		for i := range d.Values {
			for bad, log := range map[float64]float64{-1: -inf, inf: -inf, nan: nan} {
				at := append([]float64{1}, d.Values...)
				if d.Family == betaProportion { // Its density may be infinite at 1.
					at[0] = 0.5
				}
				if at[1+i] = bad; d.domains[i].low < 0 && !math.IsNaN(bad) {
					continue
				}
				wantAll(t, []any{d, at}, slices.Concat(run(at...)...), []float64{log, log, nan, nan}, 0)
				if _, err := New(d.Name, at[1:]...); err == nil || !strings.Contains(err.Error(), d.Parameters[i]) {
					t.Errorf("%s%v: got the error %v", d.Name, at[1:], err)
				}
			}
		}
	}
}

func TestQuantilesAtTheEnds(t *testing.T) {
	for _, c := range []struct {
		Distribution
		low, middle, high float64
	}{
		{of("uniform", -1, 3), -1, 1, 3}, {of("normal", 1, 2), -inf, 1, inf}, {of("student_t", 2, 1, 2), -inf, 1, inf}, {of("cauchy", 1, 2), -inf, 1, inf},
		{of("laplace", 1, 2), -inf, 1, inf}, {of("gamma", 1, 1), 0, math.Ln2, inf}, {of("gamma", 1e40, 1), 0, 1e40, inf}, {of("inv_gamma", 1, 1), 0, 1 / math.Ln2, inf},
		{of("beta", 3, 3), 0, 0.5, 1}, {of("binomial", 5, 0.5), 0, 2, 5}, {of("binomial", 5, 0), 0, 0, 0}, {of("binomial", 5, 1), 5, 5, 5}, {of("binomial", 0, 0.5), 0, 0, 0},
		{of("bernoulli", 0.5), 0, 0, 1}, {of("poisson", 0), 0, 0, 0}, {of("poisson", 1e13), 0, 1e13, inf}, {of("poisson", 1e300), 0, 1e300, inf},
		{of("neg_binomial", 1, 1e-9), 0, 693147180, inf},
	} {
		wantAll(t, c.Distribution, must(c.Quantiles(t.Context(), host, []float64{0, 0.5, 1, -0.1, 1.1})), []float64{c.low, c.middle, c.high, nan, nan}, 1e-14)
	}
}

// Beta quantiles with one shape 1 have a closed form, and all must rise, whatever the shapes.
func TestQuantilesOfExtremeShapes(t *testing.T) {
	quantile := stepper(3, func(b *lanes.Builder, in lanes.Array) {
		b.Write(1, b.Scalar(beta.Quantile(b, elements(in)[0], elements(in)[1:]...)))
	})
	size := rapid.Map(rapid.IntRange(-120, 400), func(i int) float64 { return math.Pow(10, float64(i)/20) })
	us := slices.Concat([]float64{1e-300, 1e-40, 1e-9}, floats.Span(make([]float64, 9), 0.02, 0.98), []float64{1 - 1e-9, 1 - 0x1p-53})
	rapid.Check(t, func(t *rapid.T) {
		a, b, last := size.Draw(t, "a"), size.Draw(t, "b"), 0.0
		for _, u := range us {
			x := quantile(u, a, b)[0][0]
			if !(x >= last*(1-1e-15) && x <= 1) {
				t.Fatalf("the quantile of %v is %v, after %v", u, x, last)
			}
			last = x
			if got, want := quantile(u, 1, b)[0][0], -math.Expm1(math.Log1p(-u)/b); !near(got, want, 1e-12+1e-14/b, 1e-300) {
				t.Fatalf("with a = 1, the quantile of %v is %v, want %v", u, got, want)
			}
		}
	})
}

// For parameters from 1e-150 to 1e150 in size, nothing is NaN, and draws and quantiles are in the support or round to its ends.
func TestAnyValidParameters(t *testing.T) {
	size := rapid.Custom(func(t *rapid.T) float64 {
		return rapid.SampledFrom([]float64{1, 1, 1, -1, 0}).Draw(t, "sign") * math.Pow(10, float64(rapid.IntRange(-600, 600).Draw(t, "power"))/4)
	})
	for _, f := range families {
		run := stepper(2+len(f.Parameters), func(b *lanes.Builder, in lanes.Array) {
			v, p := elements(in), elements(in)[2:]
			x := f.Draw(b, b.NewRandom(1, 0, v[0], b.Const(0)), p...)
			for i, y := range []value{x, f.Quantile(b, v[1], p...), f.LogDensity(b, x, p...), f.LogKernel(b, x, p...)} {
				b.Write(1+i, b.Scalar(y))
			}
		})
		t.Run(f.Name, rapid.MakeCheck(func(t *rapid.T) {
			at := []float64{float64(rapid.Uint16().Draw(t, "item")), rapid.SampledFrom([]float64{1e-300, 0.01, 0.5, 0.9, 1 - 0x1p-53}).Draw(t, "u")}
			for _, d := range f.domains {
				v := size.Draw(t, "parameter")
				if d.whole {
					v = math.Floor(v)
				}
				if d == scale {
					v = max(math.Abs(v), 1e-150)
				}
				at = append(at, min(max(v, d.low), d.high))
			}
			summed := f == betaBinomial || f == hypergeometric // and so NaN beyond mostSummed
			if f.CheckParameters(at[2:]...) != nil || summed && at[2] > 1000 || f == betaNegBinomial {
				return
			}
			got := slices.Concat(run(at...)...)
			outside := func(x float64) bool { return x != 0 && !math.IsInf(x, 0) && f.CheckValue(x) != nil }
			if slices.ContainsFunc(got, math.IsNaN) || slices.ContainsFunc(got[:2], outside) {
				t.Fatalf("%v gives the draw, quantile, log-density and kernel %v", at, got)
			}
		}))
	}
}

// A row of data must not pay for what the parameters decide.
func TestRowsAreCheap(t *testing.T) {
	for name, most := range map[string]int{"normal": 5, "laplace": 5, "exponential": 10, "poisson": 15, "poisson_log": 15, "bernoulli": 20, "binomial": 20, "binomial_logit": 20} {
		f, _ := Named(name)
		b := lanes.NewBuilder(1, false)
		p, rows := elements(b.Read(0, 1, len(f.Parameters))), b.Read(1, 1, 100)
		b.Write(2, b.Scalar(b.Sum(100, func(i lanes.Index) value { return f.LogKernel(b, rows.Get(i), p...) })))
		code := ir.Code(b.Finish())
		is := func(op ir.Op) func(ir.Instruction) bool {
			return func(in ir.Instruction) bool { return in.Op == op }
		}
		body := code[slices.IndexFunc(code, is(ir.OpLoop))+1 : slices.IndexFunc(code, is(ir.OpNext))]
		if len(body) > most || slices.ContainsFunc(body, is(ir.OpDiv)) {
			t.Errorf("a row of %s takes %d instructions, want at most %d and no division", name, len(body), most)
		}
	}
}
