package diffusion

// PNDM's pseudo linear multistep method, PLMS (Liu et al., 2022), takes DDIM's step with the Adams-Bashforth mean
// of the network's last outputs, for an even grid:
//
//	ō = (55·o - 59·o₁ + 37·o₂ - 9·o₃)/24
//
// As in Stable Diffusion, the order grows as outputs are gathered, and the first step is taken again with the mean
// of the outputs at its two ends. That runs the network once more.

var adamsBashforth = [1 + maxOrder][]float64{{1}, {3. / 2, -1. / 2}, {23. / 12, -16. / 12, 5. / 12}, {55. / 24, -59. / 24, 37. / 24, -9. / 24}}

// plmsStep returns step i. One that leaves no noise ends on the predicted image itself.
func plmsStep(now, next Level, i int) update {
	u := ddimStep(now, next, 0, false)
	if next.Noise == 0 {
		return u
	}
	_, fromOutput := now.imageWeights()
	gain, weights := u.keepImages[0]*fromOutput, adamsBashforth[min(i, maxOrder)]
	u.remember = outputWeights(now)
	u.addOutput(now, gain*(weights[0]-1))
	for age := 1; age < len(weights); age++ {
		u.keepImages[age] = gain * weights[age]
	}
	return u
}

// plmsCorrection returns the second pass of the first step, whose output is not remembered.
func plmsCorrection(now, next Level) update {
	_, fromOutput := now.imageWeights()
	gain := ddimStep(now, next, 0, false).keepImages[0] * fromOutput
	u := update{keepX: 1, stays: true}
	u.addOutput(next, gain/2)
	u.keepImages[1] = -gain / 2
	return u
}

// outputWeights returns the weights that give the network's output from the predicted image and x.
func outputWeights(l Level) [2]float64 {
	fromX, fromOutput := l.imageWeights()
	return [2]float64{1 / fromOutput, -fromX / fromOutput}
}

// addOutput adds a multiple of the network's output at a level to the next x.
func (u *update) addOutput(l Level, multiple float64) {
	weights := outputWeights(l)
	u.keepImages[0] += multiple * weights[0]
	u.keepX += multiple * weights[1]
}
