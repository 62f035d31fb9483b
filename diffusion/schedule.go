package diffusion

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
	"github.com/mote/mote/nn"
)

// Values of the fields of [Schedule], as diffusers spells them.
const (
	LinearBetas       = "linear"
	ScaledLinearBetas = "scaled_linear"
	CosineBetas       = "squaredcos_cap_v2"
	SigmoidBetas      = "sigmoid"

	PredictNoise    = "epsilon"
	PredictVelocity = "v_prediction"
	PredictImage    = "sample"

	SmallVariance  = "fixed_small"
	LargeVariance  = "fixed_large"
	LearntVariance = "learned_range"
)

const maxTimesteps = 1 << 20

// Schedule is the [Objective] of DDPM: a table of noise levels, and what the network predicts. It reads and
// writes diffusers' scheduler config. Start from [DefaultSchedule].
type Schedule struct {
	Timesteps    int       `json:"num_train_timesteps"`
	Betas        string    `json:"beta_schedule"`
	BetaStart    float64   `json:"beta_start"`
	BetaEnd      float64   `json:"beta_end"`
	TrainedBetas []float64 `json:"trained_betas"` // if set, replaces the three above
	// ZeroTerminalSNR rescales the betas so that the last timestep has no signal (Lin et al., 2024).
	ZeroTerminalSNR bool    `json:"rescale_betas_zero_snr,omitzero"`
	Prediction      string  `json:"prediction_type"`
	Clip            bool    `json:"clip_sample"` // the predicted image, to ±ClipRange
	ClipRange       float64 `json:"clip_sample_range"`
	SetAlphaToOne   bool    `json:"set_alpha_to_one"` // otherwise DDIM ends at t = 0
	StepsOffset     int     `json:"steps_offset"`     // of the leading grid
	// Variance is that of ancestral steps over all timesteps. Fewer steps always take
	// the small one, since the large one then ruins the images. A learnt one serves any number.
	Variance nn.OptionalName `json:"variance_type"`
}

// DefaultSchedule returns the linear schedule of Ho et al., as diffusers' DDPMScheduler does.
func DefaultSchedule() Schedule {
	return Schedule{
		Timesteps: 1000, Betas: LinearBetas, BetaStart: 1e-4, BetaEnd: 0.02, Prediction: PredictNoise,
		Clip: true, ClipRange: 1, SetAlphaToOne: true, Variance: SmallVariance,
	}
}

// schedulerKeys holds the keys of diffusers' schedulers that Schedule has no field for.
var schedulerKeys = solverKeys(config.Keys{
	"_class_name": { // all of these reverse the same process
		"DDPMScheduler", "DDIMScheduler", "PNDMScheduler", "DPMSolverMultistepScheduler", "DPMSolverSinglestepScheduler", "UniPCMultistepScheduler",
		"DEISMultistepScheduler", "EulerDiscreteScheduler", "EulerAncestralDiscreteScheduler", "HeunDiscreteScheduler", "LMSDiscreteScheduler",
		"KDPM2DiscreteScheduler", "KDPM2AncestralDiscreteScheduler", "DPMSolverSDEScheduler", "SASolverScheduler", "RePaintScheduler",
		"DDPMParallelScheduler", "DDIMParallelScheduler", "LCMScheduler",
	},
	"predict_epsilon": {true},
	"timestep_type":   {"discrete"},
	"thresholding":    {false},
	"use_flow_sigmas": {false},
	"invert_sigmas":   {false},
	"snr_shift_scale": {1.0},
})

// solverKeys adds the keys that choose a solver or its grid, which is the caller's choice here.
// Any class may have any of them, since diffusers keeps the old keys when it swaps one scheduler for another.
func solverKeys(keys config.Keys) config.Keys {
	for _, key := range []string{
		"timestep_spacing", "dynamic_thresholding_ratio", "sample_max_value", "skip_prk_steps", "tensor_format",
		"solver_order", "solver_type", "solver_p", "algorithm_type", "predict_x0", "disable_corrector",
		"lower_order_final", "euler_at_final", "final_sigmas_type", "lambda_min_clipped", "flow_shift",
		"use_karras_sigmas", "use_exponential_sigmas", "use_beta_sigmas", "use_lu_lambdas", "use_dynamic_shifting", "time_shift_type",
		"interpolation_type", "sigma_min", "sigma_max", "sigma_schedule", "rho", "timestep_values",
		"shift", "shift_terminal", "base_shift", "max_shift", "base_image_seq_len", "max_image_seq_len", "stochastic_sampling",
		"noise_sampler_seed", "eta", "predictor_order", "corrector_order", "tau_func", "original_inference_steps", "timestep_scaling",
	} {
		keys[key] = config.Ignored
	}
	return keys
}

// ParseSchedule reads scheduler_config.json, and refuses by name what mote does not implement.
func ParseSchedule(data []byte) (Schedule, error) {
	s := DefaultSchedule()
	if err := config.Parse(data, &s, schedulerKeys); err != nil {
		return Schedule{}, err
	}
	return s, s.Check()
}

// JSON returns the schedule as the config of diffusers' DDPMScheduler.
func (s Schedule) JSON() ([]byte, error) {
	// The trailing grid is mote's own, unless the schedule ends too noisy to start from.
	spacing := Trailing
	if !s.ZeroTerminalSNR && highestUsable(s.AlphaBars()) < s.Timesteps-1 {
		spacing = Leading
	}
	return config.Format("DDPMScheduler", struct {
		Schedule
		Spacing Spacing `json:"timestep_spacing"`
	}{s, spacing})
}

// Check says why the schedule cannot work, if it cannot.
func (s Schedule) Check() error {
	if err := cmp.Or(
		advice.CheckRange("num_train_timesteps", s.Timesteps, 2, maxTimesteps),
		advice.CheckRange("steps_offset", s.StepsOffset, 0, s.Timesteps-1),
		advice.CheckRange("clip_sample_range", s.ClipRange, 1e-6, 1e6),
		advice.CheckChoice("beta_schedule", s.Betas, LinearBetas, ScaledLinearBetas, CosineBetas, SigmoidBetas),
		advice.CheckChoice("prediction_type", s.Prediction, PredictNoise, PredictVelocity, PredictImage),
		advice.CheckChoice("variance_type", s.Variance, SmallVariance, "fixed_small_log", LargeVariance, LearntVariance, ""),
	); err != nil {
		return err
	}
	if s.ZeroTerminalSNR && s.Prediction == PredictNoise {
		return errors.New("with a zero terminal SNR the noise says nothing of the example: predict v or x0, or turn rescale_betas_zero_snr off")
	}
	betas := s.betas()
	if len(betas) != s.Timesteps {
		return fmt.Errorf("trained_betas has %d values, and num_train_timesteps is %d", len(betas), s.Timesteps)
	}
	if slices.ContainsFunc(betas, func(beta float64) bool { return !(1-beta < 1 && beta < 1) }) {
		return errors.New("every beta must lie between 0 and 1: check beta_start, beta_end and trained_betas")
	}
	return nil
}

func (s Schedule) betas() []float64 {
	if s.TrainedBetas != nil {
		return s.TrainedBetas
	}
	betas, total := make([]float64, s.Timesteps), float64(s.Timesteps)
	// Nichol & Dhariwal, 2021.
	cosine := func(t int) float64 { return math.Pow(math.Cos((float64(t)/total+0.008)/1.008*math.Pi/2), 2) }
	for t := range betas {
		between := func(a, b float64) float64 { return a + (b-a)*float64(t)/(total-1) }
		switch s.Betas {
		case LinearBetas:
			betas[t] = between(s.BetaStart, s.BetaEnd)
		case ScaledLinearBetas:
			betas[t] = math.Pow(between(math.Sqrt(s.BetaStart), math.Sqrt(s.BetaEnd)), 2)
		case SigmoidBetas: // Xu et al., 2022
			betas[t] = s.BetaStart + (s.BetaEnd-s.BetaStart)/(1+math.Exp(-between(-6, 6)))
		case CosineBetas:
			betas[t] = min(1-cosine(t+1)/cosine(t), 0.999)
		}
	}
	return betas
}

// AlphaBars returns ᾱ for each timestep: the forward process is √ᾱ·image + √(1-ᾱ)·noise.
func (s Schedule) AlphaBars() []float64 {
	alphaBars, product := slices.Clone(s.betas()), 1.0
	for t, beta := range alphaBars {
		product *= 1 - beta
		alphaBars[t] = product
	}
	if s.ZeroTerminalSNR {
		first, last := math.Sqrt(alphaBars[0]), math.Sqrt(product)
		for t, alphaBar := range alphaBars {
			alphaBars[t] = math.Pow((math.Sqrt(alphaBar)-last)*first/(first-last), 2)
		}
	}
	return alphaBars
}

// Level implements [Objective], at the nearest timestep.
func (s Schedule) Level(t float64) Level {
	return s.levels(int(math.Round(t * float64(s.Timesteps-1))))[0]
}

// Draw implements [Objective]. It goes through all the timesteps, so training makes a table once.
func (s Schedule) Draw(quantile float64) (t, weight float64) {
	w := newWeighting(Recipe{Schedule: s})
	timestep := w.timestep(quantile)
	return float64(timestep) / float64(s.Timesteps-1), w.weights[timestep]
}

func (s Schedule) levels(timesteps ...int) (levels []Level) {
	alphaBars := s.AlphaBars()
	for _, t := range timesteps {
		levels = append(levels, s.level(t, alphaBars[t]))
	}
	return levels
}

func (s Schedule) level(timestep int, alphaBar float64) Level {
	return s.LevelOf(float64(timestep), alphaBar)
}

// LevelOf returns the level of any timestep and ᾱ, which need not be those of the table.
// It has as its target the noise ε, the image x₀, or the velocity v = √ᾱ·ε - √(1 - ᾱ)·x₀ (Salimans and Ho, 2022).
func (s Schedule) LevelOf(timestep, alphaBar float64) Level {
	l := Level{Signal: math.Sqrt(alphaBar), Noise: math.Sqrt(1 - alphaBar), Timestep: timestep}
	switch s.Prediction {
	case PredictVelocity:
		l.TargetSignal, l.TargetNoise = -l.Noise, l.Signal
	case PredictImage:
		l.TargetSignal = 1
	default:
		l.TargetNoise = 1
	}
	return l
}
