package diffusion

import (
	"fmt"
	"math"

	"github.com/mote/mote/internal/numeric"
)

// Every objective noises a clean example x₀ with standard normal noise ε, and fits a network to a mix of the two:
//
//	x    = α·x₀ + σ·ε
//	loss = E[w(t)·‖network(x, t) - (a·x₀ + b·ε)‖²]
//
// So the network implies a denoiser, x̂₀ = (b·x - σ·network)/(α·b - σ·a), and that is all that a solver sees.
// A scaling of the network's input is a part of α and σ, since no solver depends on the scale of x.

// Objective is a path from clean examples to noise, and what the network predicts along it.
// [Schedule], [Flow] and [EDM] are the built-in ones.
type Objective interface {
	// Level returns the point at t, from 0, which has a little noise, to 1, where sampling starts.
	// The ratio of noise to signal must grow with t.
	Level(t float64) Level
	// Draw turns a uniform number in (0, 1) into the t of a training example, and the weight on its squared error.
	Draw(quantile float64) (t, weight float64)
}

// Level is a point on the path of an [Objective].
type Level struct {
	// The network sees Signal·x₀ + Noise·ε, which should have about unit variance.
	Signal, Noise float64
	// It is trained to return TargetSignal·x₀ + TargetNoise·ε.
	TargetSignal, TargetNoise float64
	// Timestep is what it is told of the level.
	Timestep float64
}

// cleanLevel is where sampling ends. The network never sees it.
var cleanLevel = Level{Signal: 1}

// imageWeights returns the weights that give the predicted x₀ from x and the network's output.
func (l Level) imageWeights() (x, output float64) {
	determinant := l.Signal*l.TargetNoise - l.Noise*l.TargetSignal
	return l.TargetNoise / determinant, -l.Noise / determinant
}

// logSigma is the log of the noise's size over the signal's: minus the half log-SNR.
func (l Level) logSigma() float64 { return math.Log(l.Noise / l.Signal) }

// pureNoise is the level from which sampling starts in place of l: it has no signal, and as much variance.
func (l Level) pureNoise() Level { return Level{Noise: math.Hypot(l.Signal, l.Noise)} }

// checkObjective says why an objective cannot work, if a few of its levels show that.
func checkObjective(o Objective) error {
	if s, ok := o.(Schedule); ok {
		return s.Check()
	}
	if c, ok := o.(interface{ Check() error }); ok {
		if err := c.Check(); err != nil {
			return err
		}
	}
	const probes = 16
	below := math.Inf(-1)
	for i := range probes + 1 {
		t := float64(i) / probes
		l := o.Level(t)
		if !(l.logSigma() > below) || l.Noise < 0 {
			return fmt.Errorf("the objective's noise must be positive, and grow against its signal: at t = %g they are %g and %g", t, l.Noise, l.Signal)
		}
		if x, output := l.imageWeights(); numeric.NotFinite(x) || numeric.NotFinite(output) {
			return fmt.Errorf("the objective's target at t = %g is a multiple of the network's input, so it says nothing of the example", t)
		}
		below = l.logSigma()
	}
	return nil
}

// mostly returns a t from a bell-shaped law, given by its quantile function, or a quarter of the time a uniform one.
// The network then knows the ends of the path too, where modes get their weights and examples their last detail.
func mostly(bell func(quantile float64) float64, quantile float64) float64 {
	if quantile <= uniformShare {
		return quantile / uniformShare
	}
	return max(0, min(1, bell((quantile-uniformShare)/(1-uniformShare))))
}
