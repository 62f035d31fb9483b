package diffusion

// Heun's method (Karras et al., 2022, algorithm 1) takes Euler's step, runs the network at its end, and takes the step
// again with the mean of the two slopes. The ODE is in y = x/c and the time n = σ/c, and its slope is (y - x₀)/n. So with
// x₀′ predicted at the end of Euler's step, the second pass adds
//
//	c′ · (n - n′)/(2n′) · (x₀′ - x₀)
//
// Karras et al. have c = α. That is no use on a path that ends without signal, which takes a flow's c = α + σ.

// heunCorrection returns the second pass of the step from now to next.
func heunCorrection(now, next Level, endsWithoutSignal bool) update {
	scale := func(l Level) float64 {
		if endsWithoutSignal {
			return l.Signal + l.Noise
		}
		return l.Signal
	}
	from, to := now.Noise/scale(now), next.Noise/scale(next)
	weight := scale(next) * (from - to) / (2 * to)
	return update{keepX: 1, keepImages: [1 + maxOrder]float64{weight, -weight}}
}
