package diffusion

import (
	"cmp"
	"math"
	"sort"

	"github.com/mote/mote/advice"
)

// Spacing is how a sampler picks its timesteps.
type Spacing string

// These grids begin at the noisiest timestep that is worth starting from.
const (
	Spanning  Spacing = "spanning"  // even in t
	Quadratic Spacing = "quadratic" // even in √t (Song et al., 2021)
	LogSNR    Spacing = "logsnr"    // even in log σ, down to t = 0 (Lu et al., 2022)
	Karras    Spacing = "karras"    // even in σ^(1/7), down to t = 0 (Karras et al., 2022)
)

// These are diffusers' grids of the same names.
const (
	Trailing Spacing = "trailing"
	Leading  Spacing = "leading"
	Linspace Spacing = "linspace"
)

func (s Spacing) ofDiffusers() bool { return s == Trailing || s == Leading || s == Linspace }

// logSigma is the log of the noise's size over the signal's: minus the half log-SNR.
func logSigma(alphaBar float64) float64 { return math.Log((1-alphaBar)/alphaBar) / 2 }

// highestUsable returns the last timestep whose half log-SNR is above -5.1. Beyond
// it, an error in the predicted noise swamps the predicted image.
func highestUsable(alphaBars []float64) int {
	t := len(alphaBars) - 1
	for t > 0 && logSigma(alphaBars[t]) > 5.1 {
		t--
	}
	return t
}

// Grid returns distinct timesteps for a sampler to visit, noisiest first. The zero Spacing is [Spanning].
func (s Schedule) Grid(spacing Spacing, steps int) ([]int, error) {
	if err := s.checkGrid(spacing, steps); err != nil {
		return nil, err
	}
	return s.gridBelow(s.Timesteps, spacing, steps), nil
}

func (s Schedule) checkGrid(spacing Spacing, steps int) error {
	return cmp.Or(
		s.Check(),
		advice.CheckChoice("the spacing", spacing, Spanning, Quadratic, LogSNR, Karras, Trailing, Leading, Linspace, ""),
		advice.CheckRange("the number of sampling steps", steps, 1, s.Timesteps))
}

// gridBelow returns a grid over the first total timesteps, which are no fewer than its steps.
func (s Schedule) gridBelow(total int, spacing Spacing, steps int) []int {
	alphaBars, grid := s.AlphaBars()[:total], make([]int, steps)
	if !spacing.ofDiffusers() {
		total = max(highestUsable(alphaBars)+1, steps)
	}
	// The floats round as NumPy's do, since halves decide some timesteps.
	for i := range grid {
		top, fromEnd := float64(total), steps-1-i
		switch spacing {
		case Leading:
			stride := total / steps
			grid[i] = fromEnd*stride + min(s.StepsOffset, total-1-(steps-1)*stride)
		case Linspace:
			grid[i] = int(math.RoundToEven(float64(fromEnd) * ((top - 1) / float64(max(steps-1, 1)))))
		case Quadratic:
			grid[i] = int(math.Round(top*math.Pow(float64(steps-i)/float64(steps), 2))) - 1
		case LogSNR, Karras:
			grid[i] = timestepAlong(alphaBars[:total], spacing, float64(i)/float64(max(steps-1, 1)))
		default:
			stride := top - (top - top/float64(steps))
			grid[i] = int(math.RoundToEven(top-float64(float64(i)*stride))) - 1
		}
	}
	spread(grid)
	return grid
}

// timestepAlong returns the timestep that lies a fraction of the way from the last to the first.
func timestepAlong(alphaBars []float64, spacing Spacing, fraction float64) int {
	const rho = 7
	top := len(alphaBars) - 1
	from, to := logSigma(max(alphaBars[top], 1e-300)), logSigma(alphaBars[0])
	want := from + fraction*(to-from)
	if spacing == Karras {
		want = rho * math.Log((1-fraction)*math.Exp(from/rho)+fraction*math.Exp(to/rho))
	}
	return sort.Search(top, func(t int) bool { return (logSigma(alphaBars[t])+logSigma(alphaBars[t+1]))/2 > want })
}

// spread moves apart the timesteps that rounded to the same one: a repeat would be a step of no length.
func spread(grid []int) {
	top, below := grid[0], -1
	for i := len(grid) - 1; i >= 0; i-- {
		grid[i] = min(max(grid[i], below+1), top-i)
		below = grid[i]
	}
}
