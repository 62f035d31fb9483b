package diffusion

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/mote/mote/advice"
	"github.com/mote/mote/internal/config"
)

// Flow matching (Lipman et al., 2023), or rectified flow (Liu et al., 2023), goes to noise in a straight line:
//
//	x = (1 - σ)·x₀ + σ·ε,  and the network predicts the velocity ε - x₀
//
// As in Esser et al. (2024), training draws t mostly from a logit-normal law, and σ = s·t/(1 + (s - 1)·t) for a shift s.

// Flow is the objective of flow matching. Its levels are those of diffusers' FlowMatchEulerDiscreteScheduler.
type Flow struct {
	// Shift multiplies the ratio of noise to signal at each t, as large images need. Zero stands for 1.
	Shift float64 `json:"shift,omitzero"`
}

const (
	flowClass     = "FlowMatchEulerDiscreteScheduler"
	flowTimesteps = 1000
)

// Level implements [Objective].
func (f Flow) Level(t float64) Level {
	shift := cmp.Or(f.Shift, 1)
	shifted := func(t float64) float64 { return shift * t / (shift*t + (1 - t)) }
	least := shifted(1.0 / flowTimesteps)
	sigma := shifted(t + least*(1-t))
	return Level{Signal: 1 - sigma, Noise: sigma, TargetSignal: -1, TargetNoise: 1, Timestep: flowTimesteps * sigma}
}

// Draw implements [Objective].
func (Flow) Draw(quantile float64) (t, weight float64) {
	logitNormal := func(q float64) float64 { return 1 / (1 + math.Exp(-distuv.UnitNormal.Quantile(q))) }
	return mostly(logitNormal, quantile), 1
}

// Check says why the settings cannot work, if they cannot.
func (f Flow) Check() error { return advice.CheckRange("shift", cmp.Or(f.Shift, 1), 0.01, 100) }

func parseFlow(data []byte) (f Flow, err error) {
	keys := solverKeys(config.Keys{"num_train_timesteps": {float64(flowTimesteps)}, "invert_sigmas": {false}})
	delete(keys, "shift")
	if err := config.Parse(data, &f, keys); err != nil {
		return f, err
	}
	return f, f.Check()
}
