package diffusion

import (
	"cmp"
	"math"

	"github.com/mote/mote/internal/config"
)

// Spacing is how a sampler picks its timesteps.
type Spacing string

// Spanning, the default, is even steps down from the noisiest timestep that is worth
// starting from. The others are diffusers' grids of those names.
const (
	Spanning Spacing = ""
	Trailing Spacing = "trailing"
	Leading  Spacing = "leading"
	Linspace Spacing = "linspace"
)

// highestUsable returns the last timestep whose half log-SNR is above -5.1. Beyond
// it, an error in the predicted noise swamps the predicted image.
func highestUsable(alphaBars []float64) int {
	t := len(alphaBars) - 1
	for t > 0 && math.Log(alphaBars[t]/(1-alphaBars[t]))/2 < -5.1 {
		t--
	}
	return t
}

// Grid returns the timesteps that a sampler visits, noisiest first.
func (s Schedule) Grid(spacing Spacing, steps int) ([]int, error) {
	if err := cmp.Or(
		s.Check(),
		config.OneOf("the spacing", spacing, Trailing, Leading, Linspace, Spanning),
		config.Within("the number of sampling steps", steps, 1, s.Timesteps),
	); err != nil {
		return nil, err
	}
	total, grid := s.Timesteps, make([]int, steps)
	if spacing == Spanning {
		total = max(highestUsable(s.AlphaBars())+1, steps)
	}
	// The floats round as NumPy's do, since halves decide some timesteps.
	for i := range grid {
		switch fromEnd := steps - 1 - i; spacing {
		case Leading:
			stride := total / steps
			grid[i] = fromEnd*stride + min(s.StepsOffset, total-1-(steps-1)*stride)
		case Linspace:
			grid[i] = int(math.RoundToEven(float64(fromEnd) * (float64(total-1) / float64(max(steps-1, 1)))))
		default:
			top := float64(total)
			stride := top - (top - top/float64(steps))
			grid[i] = int(math.RoundToEven(top-float64(float64(i)*stride))) - 1
		}
	}
	return grid, nil
}
