package diffusion

import (
	"cmp"
	"errors"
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

// logSigma is [Level.logSigma] for a schedule's ᾱ.
func logSigma(alphaBar float64) float64 { return math.Log((1-alphaBar)/alphaBar) / 2 }

// mostLogSigma is where an error in the predicted noise begins to swamp the predicted image.
const mostLogSigma = 5.1

// highestUsable returns the last timestep within mostLogSigma.
func highestUsable(alphaBars []float64) int {
	t := len(alphaBars) - 1
	for t > 0 && logSigma(alphaBars[t]) > mostLogSigma {
		t--
	}
	return t
}

// Grid returns distinct timesteps for a sampler to visit, noisiest first. The zero Spacing is [Spanning].
func (s Schedule) Grid(spacing Spacing, steps int) ([]int, error) {
	if err := checkGrid(s, spacing, steps); err != nil {
		return nil, err
	}
	return s.gridBelow(s.Timesteps, spacing, steps), nil
}

func checkGrid(o Objective, spacing Spacing, steps int) error {
	schedule, discrete := o.(Schedule)
	if !discrete && spacing == Leading {
		return errors.New("the leading grid needs a schedule of whole timesteps, and this model's are continuous: choose another")
	}
	return cmp.Or(
		checkObjective(o),
		advice.CheckChoice("the spacing", spacing, Spanning, Quadratic, LogSNR, Karras, Trailing, Leading, Linspace, ""),
		advice.CheckRange("the number of sampling steps", steps, 1, cmp.Or(schedule.Timesteps, maxTimesteps)))
}

// continuousGrid returns the levels of a grid that starts at t = top.
func continuousGrid(o Objective, top float64, spacing Spacing, steps int) (levels []Level) {
	if top == 0 {
		return nil
	}
	from, to := o.Level(top).logSigma(), o.Level(0).logSigma()
	if math.IsInf(from, 1) {
		from = mostLogSigma
	}
	for i := range steps {
		t, fraction := 1-float64(i)/float64(steps), float64(i)/float64(max(steps-1, 1))
		switch {
		case i == 0:
		case spacing == Quadratic:
			t *= t
		case spacing == Linspace:
			t = 1 - fraction
		case spacing == LogSNR || spacing == Karras:
			const fine = 1 << 30
			want := logSigmaAlong(from, to, spacing, fraction)
			t = float64(sort.Search(fine, func(k int) bool { return o.Level(top*float64(k)/fine).logSigma() >= want })) / fine
		}
		levels = append(levels, o.Level(top*t))
	}
	return levels
}

// gridBelow returns a grid over the first total timesteps, which are no fewer than its steps.
func (s Schedule) gridBelow(total int, spacing Spacing, steps int) []int {
	alphaBars, grid := s.AlphaBars()[:total], make([]int, steps)
	last := total - 1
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
	if alphaBars[last] == 0 && !spacing.ofDiffusers() { // The point of a zero terminal SNR is to start there.
		grid[0] = last
	}
	spread(grid)
	return grid
}

// timestepAlong returns the timestep that lies a fraction of the way from the last to the first.
func timestepAlong(alphaBars []float64, spacing Spacing, fraction float64) int {
	top := len(alphaBars) - 1
	want := logSigmaAlong(logSigma(max(alphaBars[top], 1e-300)), logSigma(alphaBars[0]), spacing, fraction)
	return sort.Search(top, func(t int) bool { return (logSigma(alphaBars[t])+logSigma(alphaBars[t+1]))/2 > want })
}

// logSigmaAlong returns the log σ that lies a fraction of the way along the LogSNR or the Karras grid.
func logSigmaAlong(from, to float64, spacing Spacing, fraction float64) float64 {
	const rho = 7
	if spacing == Karras {
		return rho * math.Log((1-fraction)*math.Exp(from/rho)+fraction*math.Exp(to/rho))
	}
	return from + fraction*(to-from)
}

// Between returns the σ that lies a fraction of the way between two others, on the [LogSNR] or the [Karras] grid.
func (s Spacing) Between(from, to, fraction float64) float64 {
	return math.Exp(logSigmaAlong(math.Log(from), math.Log(to), s, fraction))
}

// spread moves apart the timesteps that rounded to the same one: a repeat would be a step of no length.
func spread(grid []int) {
	top, below := grid[0], -1
	for i := len(grid) - 1; i >= 0; i-- {
		grid[i] = min(max(grid[i], below+1), top-i)
		below = grid[i]
	}
}
