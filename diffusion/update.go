package diffusion

// update is one run of the network in any sampler, as two weighted sums:
//
//	image = clip(the prediction of x₀, from x and the network's output at level)
//	x     = keepImages·(image, earlier images…) + keepX·x + addNoise·noise
//
// The second has no term for the predicted noise, which is stale after clipping.
type update struct {
	level           Level
	after           Level // that of the next update, or the clean one
	keepImages      [1 + maxOrder]float64
	keepX, addNoise float64
	// remember, unless it is zero, weighs the image and x in what later steps get in place of the image.
	remember [2]float64
	// varianceRange, if it is not 0, is that within which the network sets the noise's variance: see variance.go.
	varianceRange float64
	// stays marks a step within one noise level, whose image is not remembered.
	stays bool
}

// along returns a resolved solver's updates down some levels. The network runs at all but the last.
func (s Solver) along(o Objective, levels []Level) []update {
	schedule, _ := o.(Schedule)
	large := s.Method == DDPM && schedule.Variance == LargeVariance && len(levels) == schedule.Timesteps+1
	endsWithoutSignal := s.Method == Heun && o.Level(1).Signal == 0

	var updates []update
	add := func(at Level, u update) {
		if n := len(updates); n > 0 {
			updates[n-1].after = at
		}
		u.level, u.after = at, cleanLevel
		updates = append(updates, u)
	}
	for i, now := range levels[:len(levels)-1] {
		next := levels[i+1]
		for range min(i, 1) * s.Correctors { // the start needs no correcting
			add(now, langevinStep(now, s.SNR))
		}
		switch s.Method {
		case DDIM, Euler, Heun:
			add(now, ddimStep(now, next, s.Eta, false))
		case DDPM:
			u := ddimStep(now, next, 1, large)
			if schedule.Variance == LearntVariance {
				u.varianceRange = varianceRange(now, next)
			}
			add(now, u)
		case EulerAncestral:
			add(now, ddimStep(now, next, 1, false))
		case LCM:
			add(now, consistencyStep(now, next))
		case PNDM:
			add(now, plmsStep(now, next, i))
			if i == 0 && len(levels) > 2 {
				add(next, plmsCorrection(now, next))
			}
		default:
			add(now, multistep{s, levels}.step(i))
		}
		if s.Method == Heun && next.Noise > 0 {
			add(next, heunCorrection(now, next, endsWithoutSignal))
		}
	}
	return updates
}

// firstOrder is a step that holds the predicted image fixed. It keeps a share of x, and the image makes up the rest of the signal.
func firstOrder(now, next Level, keepX, addNoise float64) update {
	u := update{keepX: keepX, addNoise: addNoise}
	u.keepImages[0] = next.Signal - keepX*now.Signal
	return u
}
