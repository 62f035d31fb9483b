package diffusion

import (
	"cmp"
	"errors"
	"math"

	"github.com/mote/mote/internal/config"
)

// Method is a way to reverse the forward process.
type Method string

// The methods.
const (
	DDIM Method = "ddim" // Song et al., 2021
	DDPM Method = "ddpm" // ancestral sampling, over all timesteps or fewer
)

// Solver chooses how to sample. Its zero value is DDIM in 20 steps, without noise.
type Solver struct {
	Method  Method
	Steps   int // 0 for 20 with DDIM, and all timesteps with DDPM
	Spacing Spacing
	Eta     float64 // DDIM's share of ancestral noise, from 0 to 1
}

// StepCount returns the number of steps that the solver takes, or says why it cannot work.
func (s Solver) StepCount(schedule Schedule) (int, error) {
	updates, err := s.updates(schedule)
	return len(updates), err
}

// update is one step of a sampler, as two weighted sums:
//
//	image = clip(imageFromX·x + imageFromOutput·network(x, timestep))
//	x     = keepImage·image + keepX·x + addNoise·noise
//
// The second has no term for the predicted noise, which is stale after clipping.
type update struct {
	timestep                    int
	imageFromX, imageFromOutput float64
	keepImage, keepX, addNoise  float64
}

func (s Solver) updates(schedule Schedule) ([]update, error) {
	steps, eta, last := min(20, schedule.Timesteps), s.Eta, 1.0
	if s.Method == DDPM {
		steps, eta = schedule.Timesteps, 1
	}
	grid, err := schedule.Grid(s.Spacing, cmp.Or(s.Steps, steps))
	if s.Method == DDPM && s.Eta != 0 {
		err = errors.New("eta belongs to the ddim sampler")
	}
	if err := cmp.Or(config.OneOf("the sampler", s.Method, DDIM, DDPM, ""), config.Within("eta", s.Eta, 0, 1), err); err != nil {
		return nil, err
	}
	alphaBars := schedule.AlphaBars()
	if s.Method != DDPM && !schedule.SetAlphaToOne {
		last = alphaBars[0]
	}
	large := s.Method == DDPM && schedule.Variance == LargeVariance && len(grid) == schedule.Timesteps
	updates := make([]update, len(grid))
	for i, t := range grid {
		now, next := alphaBars[t], last
		if i+1 < len(grid) {
			next = alphaBars[grid[i+1]]
		}
		u, beta := &updates[i], 1-now/next
		variance := eta * eta * (1 - next) / (1 - now) * beta
		u.timestep, u.addNoise = t, math.Sqrt(variance)
		u.imageFromX, u.imageFromOutput = imageWeights(schedule.Prediction, now)
		u.keepX = math.Sqrt(max(1-next-variance, 0) / (1 - now))
		u.keepImage = math.Sqrt(next) - u.keepX*math.Sqrt(now)
		if large && next < 1 {
			u.addNoise = math.Sqrt(beta)
		}
	}
	return updates, nil
}

// imageWeights returns the weights that give the predicted image from x and the network's output.
func imageWeights(prediction string, alphaBar float64) (x, output float64) {
	signal, noise := math.Sqrt(alphaBar), math.Sqrt(1-alphaBar)
	switch prediction {
	case PredictVelocity:
		return signal, -noise
	case PredictImage:
		return 0, 1
	}
	return 1 / signal, -noise / signal
}
