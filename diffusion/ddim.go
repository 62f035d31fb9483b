package diffusion

import "math"

// DDIM (Song, Meng and Ermon, 2021, equations 12 and 16) steps from ᾱ to ᾱ′, given the predicted image x₀:
//
//	σ² = η² · (1 - ᾱ′)/(1 - ᾱ) · (1 - ᾱ/ᾱ′)
//	x′ = √ᾱ′·x₀ + √(1 - ᾱ′ - σ²) · (x - √ᾱ·x₀)/√(1 - ᾱ) + σ·z
//
// At η = 1 that is the ancestral step of DDPM (Ho, Jain and Abbeel, 2020, algorithm 2).

// ddimStep returns that step. With largeVariance, the fresh noise has DDPM's variance β and not σ².
func ddimStep(now, next, eta float64, largeVariance bool) update {
	beta := 1 - now/next
	variance := eta * eta * (1 - next) / (1 - now) * beta
	keepX := math.Sqrt(max(1-next-variance, 0) / (1 - now))
	if largeVariance && next < 1 {
		variance = beta
	}
	return firstOrder(now, next, keepX, math.Sqrt(variance))
}

// renewNoise is a step that lets the noise in x decay by e^-decay, and makes up for that with fresh noise.
func renewNoise(now, next, decay float64) update {
	keepX := math.Sqrt((1-next)/(1-now)) * math.Exp(-decay)
	return firstOrder(now, next, keepX, math.Sqrt((1-next)*-math.Expm1(-2*decay)))
}

// langevinStep follows the score for a time 2·(snr·σ)², as the annealed Langevin corrector of
// Song et al. (2021) does. It is solved exactly for a fixed image, so that no size of step is unstable.
func langevinStep(alphaBar, snr float64) update {
	u := renewNoise(alphaBar, alphaBar, 2*snr*snr)
	u.stays = true
	return u
}
