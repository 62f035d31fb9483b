package diffusion

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
)

// EDM preconditioning (Karras et al., 2022, table 1) gives the network's input and its target unit variance.
// For y = x₀ + σ·ε and data of deviation σ_d:
//
//	x̂₀ = c_skip·y + c_out·network(c_in·y, log(σ)/4)
//	c_in = 1/√(σ² + σ_d²),  c_skip = σ_d²·c_in²,  c_out = σ·σ_d·c_in
//
// t is even in σ^(1/ρ), and training draws σ mostly from a log-normal law.

// EDM is the objective of Karras et al. Its levels are those of diffusers' EDMEulerScheduler.
type EDM struct {
	// SigmaData is the data's deviation. Zero stands for 0.5, but training sets it to 1 for examples that are not pictures.
	SigmaData float64 `json:"sigma_data"`
	// Zeros stand for the paper's 0.002, 160·SigmaData and 7.
	SigmaMin float64 `json:"sigma_min"`
	SigmaMax float64 `json:"sigma_max"`
	Rho      float64 `json:"rho"`
}

const edmClass = "EDMEulerScheduler"

// filled returns the objective with its defaults in place of zeros.
func (e EDM) filled() EDM {
	data := cmp.Or(e.SigmaData, 0.5)
	return EDM{data, cmp.Or(e.SigmaMin, 0.002), cmp.Or(e.SigmaMax, 160*data), cmp.Or(e.Rho, 7)}
}

func (e EDM) root(sigma float64) float64 { return math.Pow(sigma, 1/e.Rho) }

// Level implements [Objective].
func (e EDM) Level(t float64) Level {
	e = e.filled()
	sigma := math.Pow((1-t)*e.root(e.SigmaMin)+t*e.root(e.SigmaMax), e.Rho)
	in := 1 / math.Hypot(sigma, e.SigmaData)
	// The target is (x₀ - c_skip·y)/c_out.
	return Level{Signal: in, Noise: sigma * in, TargetSignal: sigma * in / e.SigmaData, TargetNoise: -e.SigmaData * in, Timestep: math.Log(sigma) / 4}
}

// Draw implements [Objective].
func (e EDM) Draw(quantile float64) (t, weight float64) {
	e = e.filled()
	sigmas := distuv.LogNormal{Mu: -1.2 + math.Log(e.SigmaData/0.5), Sigma: 1.2}
	logNormal := func(q float64) float64 {
		return (e.root(sigmas.Quantile(q)) - e.root(e.SigmaMin)) / (e.root(e.SigmaMax) - e.root(e.SigmaMin))
	}
	return mostly(logNormal, quantile), 1
}

// Check says why the settings cannot work, if they cannot.
func (e EDM) Check() error {
	e = e.filled()
	return cmp.Or(
		advice.CheckRange("sigma_data", e.SigmaData, 1e-6, 1e6),
		advice.CheckRange("sigma_min", e.SigmaMin, 1e-6, 1e6),
		advice.CheckRange("sigma_max", e.SigmaMax, 2*e.SigmaMin, 1e9),
		advice.CheckRange("rho", e.Rho, 1, 100))
}

func parseEDM(data []byte) (EDM, error) {
	keys := solverKeys(config.Keys{"num_train_timesteps": config.Ignored, "prediction_type": {PredictNoise}, "thresholding": {false}})
	for _, key := range []string{"sigma_min", "sigma_max", "rho"} {
		delete(keys, key)
	}
	var e EDM
	if err := config.Parse(data, &e, keys); err != nil {
		return e, err
	}
	return e, e.Check()
}
