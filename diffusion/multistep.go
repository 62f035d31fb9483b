package diffusion

import (
	"math"

	"gonum.org/v1/gonum/integrate/quad"
)

// DPM-Solver++ (Lu et al., 2022) and UniPC (Zhao et al., 2023) are exponential integrators. With signal α,
// noise σ and half log-SNR λ = log(α/σ), a step of h = λ′ - λ is exactly
//
//	x′ = σ′/σ · x + α′·(1 - e⁻ʰ) · (the mean of x₀ over the step, under a density ∝ e^λ)
//
// where x₀ is the predicted image. Both take x₀ to be the polynomial in λ through its last few values.
//
//   - The predictor extrapolates that polynomial over the step. It is all of DPM-Solver++, and UniPC's UniP.
//   - The UniPC corrector, UniC, waits for the network's x₀ at the end of the step, and then takes the step
//     again with that value among the nodes. It gains an order, and costs no run of the network.

// multistep is such a solver on its way through some levels.
type multistep struct {
	Solver
	levels []Level
}

// step returns the update that leaves level i.
func (m multistep) step(i int) update {
	switch now, next := m.levels[i], m.levels[i+1]; {
	case next.Noise == 0: // λ is infinite here, so nothing can be extrapolated to it.
		return firstOrder(now, next, 0, 0)
	case now.Signal == 0: // Nor can anything be from here, and any decay leaves none of the noise.
		return ddimStep(now, next, math.Ceil(m.Eta), false)
	case m.levels[0].Signal == 0:
		return multistep{m.Solver, m.levels[1:]}.step(i - 1)
	}
	u := m.predictor(i)
	if m.Method == UniPC && i > 0 {
		for age, change := range m.correction(i) {
			u.keepImages[age] += u.keepX * change
		}
	}
	return u
}

// predictor is the step from level i that knows the images up to that level's.
func (m multistep) predictor(i int) update { return m.integrate(i, i, m.order(i)) }

// correction returns what the UniPC corrector adds to the x that the predictor brought to level i, as weights
// of the images by age. The two steps differ only in those, so the x of the level before need not be kept.
func (m multistep) correction(i int) [1 + maxOrder]float64 {
	change := m.integrate(i-1, i, m.order(i-1)+1).keepImages
	predicted := m.predictor(i - 1).keepImages
	for age, weight := range predicted[:maxOrder] {
		change[age+1] -= weight // Each of the predictor's images is a step older by now.
	}
	return change
}

// order grows as images are gathered. UniPC lowers it again in its last steps, as diffusers' lower_order_final does.
func (m multistep) order(i int) int {
	if m.Method == UniPC {
		return min(m.Order, i+1, len(m.levels)-1-i)
	}
	return min(m.Order, i+1)
}

// integrate steps from one level to the next, with the polynomial through the images of count levels up to newest.
func (m multistep) integrate(from, newest, count int) update {
	start := m.levels[from].logSigma() // -λ
	h := start - m.levels[from+1].logSigma()
	nodes := make([]float64, count) // The step runs from 0 to 1.
	for age := range nodes {
		nodes[age] = (start - m.levels[newest-age].logSigma()) / h
	}
	u := renewNoise(m.levels[from], m.levels[from+1], m.Eta*h)
	total := u.keepImages[0]
	for age := range nodes {
		u.keepImages[age] = total * meanWeight(nodes, age, (1+m.Eta)*h)
	}
	return u
}

// meanWeight returns the mean over [0, 1] of node j's Lagrange basis polynomial, under a density ∝ e^(rate·u).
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
	if len(nodes) <= 2 { // The midpoint rule has the same order, and both papers prefer it.
		return basis(0.5)
	}
	// The closed form cancels badly on short steps, and 20 Gauss-Legendre points are exact to rounding.
	weighted := func(u float64) float64 { return basis(u) * math.Exp(rate*(u-1)) }
	return quad.Fixed(weighted, 0, 1, 20, quad.Legendre{}, 0) * rate / -math.Expm1(-rate)
}
