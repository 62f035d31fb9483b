package diffusion

import "math"

// update is one run of the network in any sampler, as two weighted sums:
//
//	image = clip(imageFromX·x + imageFromOutput·network(x, timestep))
//	x     = keepImages·(image, earlier images…) + keepX·x + addNoise·noise
//
// The second has no term for the predicted noise, which is stale after clipping.
type update struct {
	timestep                    int
	imageFromX, imageFromOutput float64
	keepImages                  [1 + maxOrder]float64
	keepX, addNoise             float64
	// stays marks a step within one noise level, whose image is not remembered.
	stays bool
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

// along returns a resolved solver's updates down a grid, and on to the ᾱ of end.
func (s Solver) along(schedule Schedule, grid []int, end float64) []update {
	alphaBars := schedule.AlphaBars()
	var levels []float64
	for _, t := range grid {
		levels = append(levels, alphaBars[t])
	}
	levels = append(levels, end)
	large := s.Method == DDPM && schedule.Variance == LargeVariance && len(grid) == schedule.Timesteps

	var updates []update
	for i, t := range grid {
		now, next := levels[i], levels[i+1]
		add := func(u update) {
			u.timestep = t
			u.imageFromX, u.imageFromOutput = imageWeights(schedule.Prediction, now)
			updates = append(updates, u)
		}
		for range min(i, 1) * s.Correctors { // the start needs no correcting
			add(langevinStep(now, s.SNR))
		}
		switch s.Method {
		case DDIM:
			add(ddimStep(now, next, s.Eta, false))
		case DDPM:
			add(ddimStep(now, next, 1, large))
		default:
			add(multistep{s, levels}.step(i))
		}
	}
	return updates
}

// firstOrder is a step from ᾱ = now to ᾱ = next that holds the predicted image fixed. It keeps a share
// of x, and the image makes up the rest of the signal √next.
func firstOrder(now, next, keepX, addNoise float64) update {
	u := update{keepX: keepX, addNoise: addNoise}
	u.keepImages[0] = math.Sqrt(next) - keepX*math.Sqrt(now)
	return u
}
