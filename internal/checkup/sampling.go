package checkup

import (
	"context"

	"gorgonia.org/tensor"

	"github.com/mote/mote/datasets"
	"github.com/mote/mote/internal/philox"
	"github.com/mote/mote/kernels/lanes"
	"github.com/mote/mote/sampling/dist"
	"github.com/mote/mote/sampling/formula"
	"github.com/mote/mote/sampling/integrate"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/qmc"
	"github.com/mote/mote/sampling/stan"
)

// regression returns a model with a bound and an index.
func regression() (mcmc.Model, error) {
	f, err := formula.Parse("regression", `
		param intercept[3]
		param slope
		param sigma > 0
		intercept ~ normal(0, 10)
		slope ~ normal(0, 1)
		sigma ~ exponential(1)
		y ~ normal(intercept[group] + slope * x, sigma)`)
	if err != nil {
		return nil, err
	}
	const rows = 30
	r := philox.Stream{Purpose: philox.Testing}.Rand()
	column := func(value func() float64) datasets.Variable {
		v := datasets.Variable{Shape: []int{rows}}
		for range rows {
			v.Values = append(v.Values, value())
		}
		return v
	}
	group := func() float64 { return float64(1 + r.IntN(3)) }
	return f.Bind(datasets.Variables{"x": column(r.NormFloat64), "y": column(r.NormFloat64), "group": column(group)})
}

func mcmcFamily() Family {
	family := Family{Name: "MCMC samplers"}
	for _, sampler := range []mcmc.Sampler{mcmc.NUTS, mcmc.HMC, mcmc.MALA, mcmc.Metropolis, mcmc.Gibbs} {
		options := mcmc.Options{Sampler: sampler, Chains: 35, Warmup: mcmc.NoWarmup, Step: 0.01, Draws: 5, MaxDepth: 5}
		if sampler == mcmc.NUTS {
			options.Warmup, options.Metric = 25, mcmc.Dense
		}
		family.Cases = append(family.Cases, sameBits(string(sampler), func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			model, err := regression()
			if err != nil {
				return nil, err
			}
			result, err := mcmc.Run(ctx, device, model, options)
			if err != nil {
				return nil, err
			}
			return result.Draws.Float64s(), nil
		}))
	}
	family.Cases = append(family.Cases, sameBits("a Stan program", stanDraws(stanLanguage)), sameBits("Stan's solvers and filters", stanDraws(stanLibrary)))
	for _, c := range [][2]string{{"a hidden Markov formula", hiddenMarkovFormula}, {"a linear Gaussian formula", gaussianFormula}, {"predictions", predictiveFormula}} {
		family.Cases = append(family.Cases, sameBits(c[0], formulaDraws(c[1])))
	}
	return family
}

const (
	hiddenMarkovFormula = `param simplex P[2, 2]; param ordered m[2]; m ~ normal(0, 2); state z
		z[1] ~ categorical([0.5, 0.5]); z[t] ~ categorical(P[z[t-1]]); y[t] ~ normal(m[z[t]], 1)`
	gaussianFormula = `param -1 < r < 1; param 0 < s < 2; state x
		x[1] ~ normal(0, 1); x[t] ~ normal(r * x[t-1], s); y[t] ~ normal(x[t], 1)`
	predictiveFormula = `param 0 < a < 1; h[1] = 1; h[t] = 1 + a * h[t-1] * y[t-1]^2 / 9
		y ~ normal(0, sqrt(h)) T[-3, ]; report y_rep = normal_rng(0, sqrt(h))`
)

func formulaDraws(text string) func(ctx context.Context, device lanes.Runner) ([]float64, error) {
	return func(ctx context.Context, device lanes.Runner) ([]float64, error) {
		f, err := formula.Parse("checkup", text)
		if err != nil {
			return nil, err
		}
		y := []float64{0.3, -1.2, 2, 1.5, -0.4, 0.1, 2.5, -2}
		model, err := f.Bind(datasets.Variables{"y": {Shape: []int{len(y)}, Values: y}})
		if err != nil {
			return nil, err
		}
		result, err := mcmc.Run(ctx, device, model, mcmc.Options{Chains: 35, Warmup: mcmc.NoWarmup, Step: 0.1, Draws: 3, MaxDepth: 3})
		if err != nil {
			return nil, err
		}
		return result.Draws.Float64s(), nil
	}
}

// stanLanguage has a table of indices, a recurrence, a branch and a loop that the parameters decide, and a rejection sampler.
const stanLanguage = `
	transformed data {
	  array[30] int group;
	  vector[30] y;
	  for (n in 1:30) { group[n] = n * n % 3 + 1; y[n] = n * 7 % 11 / 5.0; }
	}
	parameters { vector[3] level; real<lower=-1, upper=1> phi; real<lower=0> sigma; }
	model {
	  real error = 0;
	  for (n in 1:30) {
	    error = y[n] - level[group[n]] - phi * error;
	    error ~ normal(0, error > 0 ? sigma : 2 * sigma);
	  }
	  level ~ normal(0, 3);
	  real term = inv_logit(phi);
	  while (term > 1e-3) { target += -term; term *= inv_logit(phi); }
	}
	generated quantities {
	  real next = normal_rng(level[1], sigma);
	  while (next < level[1]) next = normal_rng(level[1], sigma);
	}`

// stanLibrary has a constrained type, an ODE, both filters, a pivoted solve and an incomplete gamma function.
const stanLibrary = `
	functions { vector decay(real t, vector y, real k) { return -k * y; } }
	parameters { simplex[2] p; real<lower=0> k; }
	model {
	  matrix[2, 2] P = [p', [0.3, 0.7]];
	  ode_bdf_tol(decay, [1]', 0, {0.5}, 1e-3, 1e-3, 99, k)[1] ~ normal(0.5, 1);
	  target += hmm_marginal([[0, -1, k], [-2, 0, 1]], P, p) + log_determinant(P + 1) + gamma_lccdf(2 | k + 1, 1);
	  [[1, 0.5, 2]] ~ gaussian_dlm_obs([[1]], [[p[1]]], [k]', [[1]], [0]', [[1]]);
	}`

func stanDraws(text string) func(context.Context, lanes.Runner) ([]float64, error) {
	return func(ctx context.Context, device lanes.Runner) ([]float64, error) {
		program, err := stan.Parse("checkup", text)
		if err != nil {
			return nil, err
		}
		model, err := program.Bind(ctx, nil, stan.Options{})
		if err != nil {
			return nil, err
		}
		result, err := mcmc.Run(ctx, device, model, mcmc.Options{Chains: 35, Warmup: mcmc.NoWarmup, Step: 0.01, Draws: 5, MaxDepth: 4})
		if err != nil {
			return nil, err
		}
		return result.Draws.Float64s(), nil
	}
}

func numbers(t *tensor.Dense, err error) ([]float64, error) {
	if err != nil {
		return nil, err
	}
	return t.Float64s(), nil
}

func drawFamily() Family {
	const n = 3000
	from := func(name string, parameters ...float64) Case {
		return sameBits(name, func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			d, err := dist.New(name, parameters...)
			if err != nil {
				return nil, err
			}
			return numbers(d.Sample(ctx, device, 1, n))
		})
	}
	sobol := sameBits("Sobol points", func(ctx context.Context, device lanes.Runner) ([]float64, error) {
		return numbers(qmc.Sobol{Dim: 5}.Points(ctx, device, 3, n))
	})
	return Family{"draws", []Case{from("gamma", 0.7, 3), from("normal", 0, 1), sobol}}
}

func integralFamily() Family {
	problem := integrate.Problem{
		Integrand: integrate.LaneFunc(func(b *lanes.Builder, x lanes.Array) lanes.Value {
			return b.Exp(b.Mul(x.Get(lanes.I(0)), x.Get(lanes.I(1))))
		}),
		Over: []integrate.Variable{{Name: "x", Len: 2, High: 1}},
	}
	family := Family{Name: "integrals"}
	for _, method := range []integrate.Method{integrate.Sobol, integrate.Plain, integrate.Stratified} {
		family.Cases = append(family.Cases, sameBits(string(method), func(ctx context.Context, device lanes.Runner) ([]float64, error) {
			r, err := integrate.Run(ctx, device, problem, integrate.Options{Method: method, N: 1 << 13})
			if err != nil {
				return nil, err
			}
			return []float64{r.Estimate, r.StandardError}, nil
		}))
	}
	return family
}
