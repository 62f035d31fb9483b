package diffusion

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/integrate/quad"
)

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
	alphaBars, levels := schedule.AlphaBars(), make([]float64, 0, len(grid)+1)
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
			add(langevin(now, s.SNR))
		}
		switch s.Method {
		case DDIM:
			add(ancestral(now, next, s.Eta, false))
		case DDPM:
			add(ancestral(now, next, 1, large))
		default:
			add(s.multistep(levels, i))
		}
	}
	return updates
}

// toward is a step between two values of ᾱ that keeps a share of the noise in x, and holds the image fixed.
func toward(now, next, keepX, addNoise float64) update {
	return update{keepImages: [1 + maxOrder]float64{math.Sqrt(next) - keepX*math.Sqrt(now)}, keepX: keepX, addNoise: addNoise}
}

// ancestral is a step of DDIM, which at an eta of 1 is one of DDPM.
func ancestral(now, next, eta float64, largeVariance bool) update {
	beta := 1 - now/next
	variance := eta * eta * (1 - next) / (1 - now) * beta
	keepX := math.Sqrt(max(1-next-variance, 0) / (1 - now))
	if largeVariance && next < 1 {
		variance = beta
	}
	return toward(now, next, keepX, math.Sqrt(variance))
}

// renew is a step that lets the noise in x decay by e^-decay, and makes up for that with fresh noise.
func renew(now, next, decay float64) update {
	return toward(now, next, math.Sqrt((1-next)/(1-now))*math.Exp(-decay), math.Sqrt((1-next)*-math.Expm1(-2*decay)))
}

// langevin follows the score for a time 2·(snr·σ)², as Song et al.'s annealed corrector does.
// It is solved exactly for a fixed image, so that no size of step is unstable.
func langevin(alphaBar, snr float64) update {
	u := renew(alphaBar, alphaBar, 2*snr*snr)
	u.stays = true
	return u
}

// multistep is step i of DPM-Solver++ or UniPC through levels of ᾱ. Both take a first-order
// step, with a mean of the predicted image over the step in place of its value at the start.
func (s Solver) multistep(levels []float64, i int) update {
	now, next := levels[i], levels[i+1]
	if next == 1 { // the log-SNR is infinite here, so nothing can be extrapolated to it
		return toward(now, next, 0, 0)
	}
	order := func(i int) int {
		if s.Method == UniPC {
			return min(s.Order, i+1, len(levels)-1-i)
		}
		return min(s.Order, i+1)
	}
	// step leaves level from, with the images of count levels, of which the newest is given.
	step := func(from, newest, count int) update {
		start := logSigma(levels[from])
		h, nodes := start-logSigma(levels[from+1]), make([]float64, count)
		for j := range nodes {
			nodes[j] = (start - logSigma(levels[newest-j])) / h
		}
		u := renew(levels[from], levels[from+1], s.Eta*h)
		total := u.keepImages[0]
		for j := range nodes {
			u.keepImages[j] = total * meanWeight(nodes, j, (1+s.Eta)*h)
		}
		return u
	}
	u := step(i, i, order(i))
	if s.Method == UniPC && i > 0 {
		// The new image lets the last step be taken again at one order more. The two differ only in their images.
		predicted, corrected := step(i-1, i-1, order(i-1)), step(i-1, i, order(i-1)+1)
		for j, taken := range slices.Concat([]float64{0}, predicted.keepImages[:maxOrder]) {
			u.keepImages[j] += u.keepX * (corrected.keepImages[j] - taken)
		}
	}
	return u
}

// meanWeight returns the weight of node j in the mean over [0, 1], under a density that
// grows as e^(rate·u), of the polynomial through the nodes.
func meanWeight(nodes []float64, j int, rate float64) float64 {
	basis := func(u float64) float64 {
		product := 1.0
		for k, node := range nodes {
			if k != j {
				product *= (u - node) / (nodes[j] - node)
			}
		}
		return product
	}
	if len(nodes) <= 2 { // the midpoint rule has the same order, and both papers prefer it
		return basis(0.5)
	}
	// The closed form cancels badly on short steps.
	integral := quad.Fixed(func(u float64) float64 { return basis(u) * math.Exp(rate*(u-1)) }, 0, 1, 20, quad.Legendre{}, 0)
	return integral * rate / -math.Expm1(-rate)
}
