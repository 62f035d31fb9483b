package diffusion

import (
	"math"

	"github.com/mote/mote/kernels"
	"github.com/mote/mote/nn"
)

// With learnt variances (Nichol and Dhariwal, 2021, equations 15 and 16), the network has a second output v for each value.
// It places the variance of an ancestral step between the small one, β̃, and the large one, β:
//
//	log variance = log β̃ + z,  z = (v + 1)/2 · log(β/β̃)
//
// The loss gains the divergence of that step from the true one, whose mean is d away. No gradient of it reaches the mean.
//
//	KL = ½·(z + e⁻ᶻ·(1 + d²/β̃) - 1)

// learnsVariance reports whether the network has that second output.
func (m *Model) learnsVariance() bool {
	s, _ := m.Process().(Schedule)
	return s.Variance == LearntVariance
}

// varianceRange returns log(β/β̃) for an ancestral step, or 0 for one that adds no noise.
func varianceRange(now, next Level) float64 {
	if next.Noise == 0 {
		return 0
	}
	return 2 * math.Log(now.Noise/next.Noise)
}

// logVariance returns z, given the range for each row as [batch, 1, 1, 1].
func logVariance(g *nn.Graph, v nn.Value, ranges *feed) nn.Value {
	return g.Multiply(g.Affine(0.5, 0.5, v), ranges.Value)
}

// varianceLoss is the divergence, as a part of a graph.
type varianceLoss struct {
	schedule              Schedule
	alphaBars             []float64
	ranges, gains, shares *feed // gains turn the network's squared error into d²/β̃
}

func newVarianceLoss(g *nn.Graph, f *feeds, s Schedule, rows int) *varianceLoss {
	perRow := func(name string) *feed { return f.input(g, name, rows, 1, 1, 1) }
	return &varianceLoss{s, s.AlphaBars(), perRow("variance ranges"), perRow("variance gains"), perRow("variance shares")}
}

func (l *varianceLoss) build(g *nn.Graph, v, predicted, target nn.Value) nn.Value {
	z, miss := logVariance(g, v, l.ranges), g.Subtract(g.StopGradient(predicted), target)
	spread := g.Affine(1, 1, g.Multiply(g.Multiply(miss, miss), l.gains.Value))
	divergence := g.Affine(0.5, -0.5, g.Add(z, g.Multiply(g.Map(kernels.Exp, g.Affine(-1, 0, z)), spread)))
	return g.Mean(g.Multiply(divergence, l.shares.Value))
}

// set gives a row its level, and its share of the batch. The step from timestep 0 adds no noise, so it has no loss.
func (l *varianceLoss) set(row int, now Level, share float64) {
	l.ranges.values[row], l.gains.values[row], l.shares.values[row] = 0, 0, float32(share)
	if t := int(now.Timestep); t > 0 {
		next := l.schedule.level(t-1, l.alphaBars[t-1])
		step := ddimStep(now, next, 1, false)
		_, fromOutput := now.imageWeights()
		l.ranges.values[row] = float32(varianceRange(now, next))
		gain := step.keepImages[0] * fromOutput / step.addNoise
		l.gains.values[row] = float32(gain * gain)
	}
}
