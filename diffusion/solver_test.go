package diffusion

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/mote/mote/internal/seeded"
)

func cosineSchedule() Schedule {
	s := DefaultSchedule()
	s.Betas = CosineBetas
	return s
}

// tabulated is the same schedule, and quicker to read many times.
func tabulated(s Schedule) Schedule {
	s.TrainedBetas = s.betas()
	return s
}

var spacings = []Spacing{Spanning, Quadratic, LogSNR, Karras, Trailing, Leading, Linspace}

func TestEveryStepCountGivesAGrid(t *testing.T) {
	offset := DefaultSchedule()
	offset.StepsOffset = 1
	for _, schedule := range []Schedule{offset, tabulated(cosineSchedule())} {
		for _, spacing := range spacings {
			for steps := 1; steps <= schedule.Timesteps; steps++ {
				if steps > 100 && steps < 990 && steps%50 != 0 && (spacing == LogSNR || spacing == Karras) {
					continue // these take a search for each step
				}
				grid := must(schedule.Grid(spacing, steps))
				slices.Reverse(grid)
				if grid[0] < 0 || grid[steps-1] >= schedule.Timesteps || !slices.IsSorted(grid) || len(slices.Compact(grid)) != steps {
					t.Fatalf("%s, %q, %d steps: %v", schedule.Betas, spacing, steps, grid)
				}
			}
		}
	}
}

func TestTheDefaultGridSpansTheSchedule(t *testing.T) {
	for _, steps := range []int{1, 7, 600} {
		if grid := must(DefaultSchedule().Grid(Spanning, steps)); grid[0] != 999 || grid[steps-1] > 1000/steps {
			t.Errorf("%d linear steps go from %d to %d", steps, grid[0], grid[steps-1])
		}
		// ᾱ(995) = 3.9e-5 and ᾱ(996) = 2.2e-5 lie either side of e^-10.2.
		if grid := must(cosineSchedule().Grid(Spanning, steps)); grid[0] != 995 {
			t.Errorf("%d cosine steps start at %d", steps, grid[0])
		}
	}
}

// finalVariance follows the variance of x through a solver, for data N(0, variance),
// whose exact noise prediction is linear in x.
func finalVariance(schedule Schedule, s Solver, variance float64) float64 {
	alphaBars, updates := schedule.AlphaBars(), must(s.updates(schedule, 1))
	marginal := func(t int) float64 { return alphaBars[t]*variance + 1 - alphaBars[t] }
	v := marginal(int(updates[0].level.Timestep))
	for _, u := range updates {
		noise := math.Sqrt(1-alphaBars[int(u.level.Timestep)]) / marginal(int(u.level.Timestep))
		factor := u.keepX + u.keepImages[0]*implied(u.level, 1, noise)
		v = factor*factor*v + u.addNoise*u.addNoise
	}
	return v
}

func TestAncestralSolversConvergeAtFirstOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		variance := rapid.Float64Range(0.25, 2).Draw(t, "variance")
		schedule := rapid.SampledFrom([]Schedule{DefaultSchedule(), cosineSchedule()}).Draw(t, "schedule")
		s := rapid.SampledFrom([]Solver{{Method: DDIM}, {Eta: 0.5}, {Method: DDPM}}).Draw(t, "solver")
		errorAt := func(steps int) float64 {
			s.Steps = steps
			return math.Abs(finalVariance(schedule, s, variance)/variance - 1)
		}
		if order := math.Log2(errorAt(100) / errorAt(200)); !(order > 0.85 && order < 1.15) || !(errorAt(1000) < 0.02) {
			t.Errorf("the order is %.2f, and the error at 1000 steps %.2g", order, errorAt(1000))
		}
	})
}

func TestFewStepsNeverTakeTheLargeVariance(t *testing.T) {
	large, s := DefaultSchedule(), Solver{Method: DDPM, Steps: 10}
	large.Variance = LargeVariance
	if !slices.Equal(must(s.updates(large, 1)), must(s.updates(DefaultSchedule(), 1))) {
		t.Error("fixed_large changed a run of 10 steps")
	}
}

func TestWhatTheZeroFieldsMean(t *testing.T) {
	for given, want := range map[Solver]Solver{
		{}:                  {Method: UniPC, Steps: 15, Spacing: Quadratic, Order: 2},
		{Method: DDIM}:      {Method: DDIM, Steps: 20, Spacing: Spanning},
		{Method: DDPM}:      {Method: DDPM, Steps: 1000, Spacing: Spanning},
		{Eta: 1}:            {Method: DDIM, Steps: 20, Spacing: Spanning, Eta: 1},
		{Spacing: Trailing}: {Method: DDIM, Steps: 20, Spacing: Trailing},
	} {
		if got := must(given.Resolve(DefaultSchedule())); got != want {
			t.Errorf("%+v means %+v, want %+v", given, got, want)
		}
	}
}

func TestSchedulerConfigs(t *testing.T) {
	solver := `{"_class_name": "DPMSolverMultistepScheduler", "lambda_min_clipped": -Infinity, "variance_type": null, "beta_end": 0.012}`
	if s := must(ParseSchedule([]byte(solver))); s.BetaEnd != 0.012 {
		t.Errorf("got %+v", s)
	}
	must(ParseSchedule([]byte(`{"_class_name": "EulerDiscreteScheduler", "timestep_type": "discrete", "sigma_min": null, "predict_epsilon": true}`)))
	for text, want := range map[string]string{
		`{"predict_epsilon": false}`:              "predict_epsilon",
		`{"timestep_type": "continuous"}`:         "timestep_type",
		`{"beta_schedule": "laplace"}`:            "laplace",
		`{"variance_type": "learned"}`:            "learned",
		`{"prediction_type": "flow_prediction"}`:  "flow_prediction",
		`{"thresholding": true}`:                  "thresholding",
		`{"rescale_betas_zero_snr": true}`:        "rescale_betas_zero_snr",
		`{"_class_name": "ScoreSdeVeScheduler"}`:  "ScoreSdeVeScheduler",
		`{"trained_betas": [0.1, 0.2]}`:           "trained_betas has 2",
		`{"beta_end": 1.5}`:                       "beta_end",
		`{"num_train_timesteps": 10000000000000}`: "num_train_timesteps",
	} {
		_, err := ParseSchedule([]byte(text))
		wantError(t, err, want)
	}
}

func TestInertSchedulerKeysAreIgnored(t *testing.T) {
	for _, config := range []string{
		`{"_class_name": "UniPCMultistepScheduler", "shift_terminal": null}`,
		`{"_class_name": "DDIMScheduler", "timestep_values": null, "original_inference_steps": 50, "timestep_scaling": 10.0}`,
		`{"_class_name": "SASolverScheduler", "predictor_order": 2, "corrector_order": 2, "tau_func": null, "noise_sampler_seed": 3}`,
	} {
		if got := must(ParseSchedule([]byte(config))); !reflect.DeepEqual(got, DefaultSchedule()) {
			t.Errorf("%s gives %+v", config, got)
		}
	}
	for key, value := range map[string]string{"snr_shift_scale": "3.0", "invert_sigmas": "true", "sigma_data": "0.5", "use_flow_sigmas": "true"} {
		_, err := ParseSchedule([]byte(`{"` + key + `": ` + value + `}`))
		wantError(t, err, key)
	}
}
