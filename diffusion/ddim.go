package diffusion

import "math"

// DDIM (Song, Meng and Ermon, 2021, equations 12 and 16) steps from signal α and noise σ to α′ and σ′, given the predicted x₀:
//
//	s² = η² · σ′² · (1 - (α·σ′)²/(α′·σ)²)
//	x′ = α′·x₀ + √(σ′² - s²) · (x - α·x₀)/σ + s·z
//
// At η = 1 that is the ancestral step of DDPM (Ho, Jain and Abbeel, 2020, algorithm 2). At η = 0 it is
// Euler's step, both on the ODE of Karras et al. (2022) and on that of a flow.

// ddimStep returns that step. With largeVariance, the fresh noise has DDPM's variance β and not s².
func ddimStep(now, next Level, eta float64, largeVariance bool) update {
	kept := now.Signal * next.Noise / (next.Signal * now.Noise)
	renewed := math.Sqrt(max(1-kept*kept, 0))
	keepX, addNoise := next.Noise/now.Noise*math.Sqrt(1-eta*eta*renewed*renewed), eta*next.Noise*renewed
	if largeVariance && next.Noise > 0 {
		addNoise = now.Noise * renewed
	}
	return firstOrder(now, next, keepX, addNoise)
}

// consistencyStep noises the predicted image afresh (Song et al., 2023, algorithm 1). It leaves out the
// boundary condition of Luo et al. (2023), which moves that image by under 1e-5 of x at their least timestep.
func consistencyStep(now, next Level) update { return firstOrder(now, next, 0, next.Noise) }

// renewNoise is a step that lets the noise in x decay by e^-decay, and makes up for that with fresh noise.
func renewNoise(now, next Level, decay float64) update {
	return firstOrder(now, next, next.Noise/now.Noise*math.Exp(-decay), next.Noise*math.Sqrt(-math.Expm1(-2*decay)))
}

// langevinStep follows the score for a time 2·(snr·σ)², as the annealed Langevin corrector of
// Song et al. (2021) does. It is solved exactly for a fixed image, so that no size of step is unstable.
func langevinStep(now Level, snr float64) update {
	u := renewNoise(now, now, 2*snr*snr)
	u.stays = true
	return u
}
