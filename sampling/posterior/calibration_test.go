package posterior

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/datasets"
	"github.com/mote/mote/kernels/cpu"
	"github.com/mote/mote/sampling/diagnose"
	"github.com/mote/mote/sampling/mcmc"
	"github.com/mote/mote/sampling/stan"
	"github.com/mote/mote/session"
)

var long = flag.Bool("long", false, "run the checks of whole posteriors, which take minutes")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestStanProgramsHaveTheirReferencePosteriors(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("MOTE_DATA"), "stan", "*", "expected.json.gz"))
	if !*long || len(files) == 0 {
		t.Skip("it needs -long, and MOTE_DATA to name a folder with stan/")
	}
	for _, name := range files {
		var reference struct {
			Posterior map[string]struct{ Mean, SD float64 }
		}
		file := must(os.Open(name))
		must(0, json.NewDecoder(must(gzip.NewReader(file))).Decode(&reference))
		must(0, file.Close())
		if reference.Posterior == nil {
			continue
		}
		folder := filepath.Dir(name)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			job := Job{
				Session: session.On(must(cpu.New(cpu.Options{}))), Output: Output{Model: filepath.Join(folder, "model.stan")},
				Data: Data{Files: []string{filepath.Join(folder, "data.json.gz")}},
			}
			fit := must(job.Run(t.Context()))
			// This one's K_m has a tail with no variance, up a ridge that narrows. Steps of the usual size stop short in it, and a warning says so.
			heavy := filepath.Base(folder) == "one_comp_mm_elim_abs"
			if heavy != slices.ContainsFunc(fit.Warnings, func(w advice.Warning) bool { return w.Kind == diagnose.HardTail }) {
				t.Errorf("the warnings are %v", fit.Warnings)
			}
			if heavy {
				job.Options.Acceptance = 0.99
				fit = must(job.Run(t.Context()))
			}
			worst := 0.0
			for name, want := range reference.Posterior {
				got := fit.Parameters[slices.Index(fit.Names, name)]
				errors := math.Abs(got.Mean-want.Mean) / math.Hypot(got.MCSE, want.SD/100) // The reference has 10,000 draws.
				worst = max(worst, errors)
				if !(errors < 4 && (heavy || math.Abs(got.SD/want.SD-1) < 0.15) && got.Rhat < 1.02) {
					t.Errorf("got %+v, want %+v", got, want)
				}
			}
			t.Logf("the worst mean is %.1f standard errors off", worst)
		})
	}
}

// A calibration has a program, and a simulation of its prior and its data that is written apart from it.
var calibrations = map[string]struct {
	program  string
	simulate func(r *rand.Rand) (truth, y []float64)
}{
	"hierarchy": {`
		data { vector[24] y; }
		parameters { real mu; real<lower=0> tau; vector<offset=mu, multiplier=tau>[6] theta; real<lower=0> sigma; }
		model {
		  mu ~ normal(0, 2); tau ~ normal(0, 1); theta ~ normal(mu, tau); sigma ~ lognormal(0.5, 0.3);
		  for (n in 1:24) y[n] ~ normal(theta[(n - 1) % 6 + 1], sigma);
		}`,
		func(r *rand.Rand) (truth, y []float64) {
			mu, tau, sigma := 2*r.NormFloat64(), math.Abs(r.NormFloat64()), math.Exp(0.5+0.3*r.NormFloat64())
			var theta []float64
			for n := range 24 {
				if n < 6 {
					theta = append(theta, mu+tau*r.NormFloat64())
				}
				y = append(y, theta[n%6]+sigma*r.NormFloat64())
			}
			return slices.Concat([]float64{mu, tau}, theta, []float64{sigma}), y
		},
	},
	"mixture": {`
		data { vector[40] y; }
		parameters { ordered[2] mu; real<lower=0, upper=1> w; real<lower=0> sigma; }
		model {
		  mu ~ normal(0, 2); w ~ beta(3, 3); sigma ~ lognormal(0, 0.3);
		  for (n in 1:40) target += log_mix(w, normal_lpdf(y[n] | mu[1], sigma), normal_lpdf(y[n] | mu[2], sigma));
		}`,
		func(r *rand.Rand) (truth, y []float64) {
			a, b := 2*r.NormFloat64(), 2*r.NormFloat64()
			truth = []float64{min(a, b), max(a, b), distuv.Beta{Alpha: 3, Beta: 3, Src: r}.Rand(), math.Exp(0.3 * r.NormFloat64())}
			for range 40 {
				mean := truth[1]
				if r.Float64() < truth[2] {
					mean = truth[0]
				}
				y = append(y, mean+truth[3]*r.NormFloat64())
			}
			return truth, y
		},
	},
	"recurrence": {`
		data { vector[80] y; }
		parameters { real mu; real<lower=0> omega; real<lower=0, upper=1> alpha; real<lower=0, upper=1 - alpha> beta; }
		model {
		  real h = 1;
		  mu ~ normal(0, 1); omega ~ lognormal(-1, 0.5); // alpha and beta are uniform on their triangle.
		  for (t in 1:80) {
		    y[t] ~ normal(mu, sqrt(h));
		    h = omega + alpha * square(y[t] - mu) + beta * h;
		  }
		}`,
		func(r *rand.Rand) (truth, y []float64) {
			mu, omega, u, v := r.NormFloat64(), math.Exp(-1+0.5*r.NormFloat64()), r.Float64(), r.Float64()
			alpha, beta := min(u, v), math.Abs(u-v)
			for t, h := 0, 1.0; t < 80; t++ {
				shock := math.Sqrt(h) * r.NormFloat64()
				y, h = append(y, mu+shock), omega+alpha*shock*shock+beta*h
			}
			return []float64{mu, omega, alpha, beta}, y
		},
	},
}

// If the draws are from the posterior, the rank of the true value among them is uniform (Talts et al., 2018).
func TestSimulationBasedCalibration(t *testing.T) {
	if !*long {
		t.Skip("it needs -long")
	}
	const fits, bins, chains, draws = 300, 7, 4, 12 // so that there are 49 ranks
	device := must(cpu.New(cpu.Options{}))
	for name, c := range calibrations {
		t.Run(name, func(t *testing.T) {
			program, counts := must(stan.Parse(name, c.program)), map[string][]float64{}
			for seed := range uint64(fits) {
				truth, y := c.simulate(rand.New(rand.NewPCG(seed, 1)))
				model := must(program.Bind(t.Context(), datasets.Variables{"y": {Shape: []int{len(y)}, Values: y}}, stan.Options{}))
				result := must(mcmc.Run(t.Context(), device, model, mcmc.Options{Chains: chains, Warmup: 200, Draws: draws, Thin: 15, Seed: seed}))
				for k, name := range result.Names {
					rank := 0
					for row := range slices.Chunk(result.Draws.Float64s(), len(truth)) {
						if row[k] < truth[k] {
							rank++
						}
					}
					if counts[name] == nil {
						counts[name] = make([]float64, bins)
					}
					counts[name][rank*bins/(chains*draws+1)]++
				}
			}
			for name, seen := range counts {
				p := distuv.ChiSquared{K: bins - 1}.Survival(stat.ChiSquare(seen, slices.Repeat([]float64{float64(fits) / bins}, bins)))
				t.Logf("the ranks of %s are %v, and p = %.3f", name, seen, p)
				if !(p > 0.001) {
					t.Errorf("the ranks of %s are not uniform", name)
				}
			}
		})
	}
}
